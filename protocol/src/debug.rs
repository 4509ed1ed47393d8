//! The bodies of `GET /api/debug/actors` and `GET /api/debug/turns`.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Millis, ids::TurnId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ActorTree {
    /// Parents come before their children.
    pub actors: Vec<ActorInfo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ActorInfo {
    /// It survives a restart.
    pub id: String,
    pub kind: String,
    pub name: String,
    pub parent: Option<String>,
    pub status: ActorStatus,
    pub mailbox: usize,
    pub handled: u64,
    pub restarts: u32,
    pub uptime_ms: Millis,
    /// A short summary with no user text, secret or native id.
    pub state: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ActorStatus {
    /// Starting, or backing off before a restart.
    Starting,
    Running,
    /// Its current message has taken over a second.
    Stuck,
}

/// When a turn first reached each stage, by the gateway's clock. The route gives `{turns}` of these, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TurnTiming {
    pub turn_id: TurnId,
    pub started_at: Millis,
    /// In the order in which they were reached.
    pub marks: Vec<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Mark {
    pub stage: Stage,
    /// Since the turn began.
    pub after_ms: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Started,
    /// The user has finished speaking.
    Processing,
    Transcribed,
    ResponseStarted,
    ToolCalled,
    FirstAudio,
    Playing,
}
