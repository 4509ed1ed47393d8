//! What goes on around a conversation: the client's events and actions, and other programs' claims on the microphone.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::Millis;

/// The action by which a client hides itself, or whatever sleep means to it.
pub const ENTER_SLEEP: &str = "desktop.presence.enter_sleep";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct Published {
    /// An event that is sent again with the same id has no second effect.
    pub event_id: Option<String>,
    pub name: String,
    pub data: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PublishResult {
    pub request_event_id: Option<String>,
    pub name: String,
    pub accepted: bool,
    pub duplicate: bool,
    pub error: Option<Rejection>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Rejection {
    /// `client_event_unsupported` or `client_event_invalid`.
    pub code: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ActionRequest {
    pub event_id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ActionResult {
    pub request_event_id: String,
    pub status: ActionStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ActionStatus {
    Completed,
    Failed,
    Unsupported,
}

/// The body of `POST /api/input/suspend` and, with `owner` alone, of `POST /api/input/resume`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SuspendRequest {
    /// The program that wants the microphone.
    pub owner: String,
    pub reason: String,
    pub ttl_ms: Option<Millis>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Suspension {
    pub suspended: bool,
    pub holders: Vec<Hold>,
    /// Of the oldest hold.
    pub owner: Option<String>,
    pub reason: Option<String>,
    /// Of the hold that lasts longest.
    pub expires_at: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    pub owner: String,
    pub reason: String,
    pub ttl_ms: Millis,
    pub since: Millis,
    pub expires_at: Millis,
}
