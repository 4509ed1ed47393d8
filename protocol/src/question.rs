//! What an agent may ask its user in the middle of a task.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::{
    Millis,
    ids::{QuestionId, SessionId, TaskId},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    Permission(Permission),
    Input(InputRequest),
}

impl Question {
    pub fn id(&self) -> &QuestionId {
        match self {
            Self::Permission(permission) => &permission.id,
            Self::Input(request) => &request.id,
        }
    }

    pub fn task(&self) -> &TaskId {
        match self {
            Self::Permission(permission) => &permission.work_id,
            Self::Input(request) => &request.task_id,
        }
    }

    pub fn as_permission(&self) -> Option<&Permission> {
        if let Self::Permission(permission) = self { Some(permission) } else { None }
    }

    pub fn as_input(&self) -> Option<&InputRequest> {
        if let Self::Input(request) = self { Some(request) } else { None }
    }

    pub fn with_status(mut self, status: QuestionStatus) -> Self {
        match &mut self {
            Self::Permission(permission) => permission.status = status,
            Self::Input(request) => request.status = status,
        }
        self
    }

    pub fn status(&self) -> QuestionStatus {
        match self {
            Self::Permission(permission) => permission.status,
            Self::Input(request) => request.status,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum QuestionStatus {
    Pending,
    Approved,
    Denied,
    Cancelled,
}

impl From<Decision> for QuestionStatus {
    fn from(decision: Decision) -> Self {
        if decision == Decision::Reject { Self::Denied } else { Self::Approved }
    }
}

impl From<InputAction> for QuestionStatus {
    fn from(action: InputAction) -> Self {
        match action {
            InputAction::Accept => Self::Approved,
            InputAction::Decline => Self::Denied,
            InputAction::Cancel => Self::Cancelled,
        }
    }
}

/// A request to perform one operation. All its text is bounded and has secrets masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Permission {
    /// `auth_` and 32 hex digits, made by the adapter: never the agent's own id.
    pub id: QuestionId,
    pub work_id: TaskId,
    pub status: QuestionStatus,
    pub category: Category,
    /// One line with the real command or path, never only the agent's description of it.
    pub summary: String,
    pub operation: Operation,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Operation {
    pub title: String,
    pub description: Option<String>,
    pub command: Option<String>,
    pub paths: Vec<String>,
}

/// What kind of thing a tool does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Image,
    Search,
    Read,
    Write,
    Run,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Once,
    /// This operation, and the rest of this conversation's. The agent is only ever told "once".
    Always,
    Reject,
}

/// A conversation in which the user has said "always".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub session_id: SessionId,
    pub granted_at: Millis,
    pub expires_at: Millis,
}

/// A request for information that the agent needs in order to go on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct InputRequest {
    /// `ask_` and 32 hex digits, made by the adapter.
    pub id: QuestionId,
    pub task_id: TaskId,
    pub status: QuestionStatus,
    pub prompt: String,
    #[serde(flatten)]
    pub mode: InputMode,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "mode", rename_all = "snake_case")]
pub enum InputMode {
    /// Answered with `text`.
    Text,
    /// Answered with `values`, keyed by field name.
    Form { fields: Vec<Field> },
    /// The user is to visit an http(s) page, then accept.
    Url { url: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub kind: FieldKind,
    pub required: bool,
    /// The values allowed for a `text` or `list` field; empty when any will do.
    pub choices: Vec<String>,
    /// The least that a number, the characters of a text or the items of a list may be.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub min: Option<f64>,
    /// The most, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub max: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    Text,
    Number,
    Integer,
    Boolean,
    /// An array of strings.
    List,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct InputAnswer {
    pub action: InputAction,
    pub text: Option<String>,
    pub values: Option<Map<String, Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum InputAction {
    Accept,
    Decline,
    Cancel,
}
