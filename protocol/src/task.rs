//! The public record of a request: a receipt for its delivery, not a mirror of the agent's work.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    Millis,
    ids::{OwnerId, SessionId, TaskId, TurnId},
    question::{Category, InputRequest, Permission},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: TaskId,
    /// The same as `id`.
    pub work_id: TaskId,
    pub kind: TaskKind,
    pub status: TaskStatus,
    pub work_state: WorkState,
    pub objective: Arc<str>,
    pub owner_id: OwnerId,
    pub session_id: SessionId,
    pub turn_id: Option<TurnId>,
    /// The task of which this one is a retry.
    pub parent_work_id: Option<TaskId>,
    /// When a reminder or scheduled task is, or was, due.
    pub schedule: Option<Schedule>,
    /// The first occurrence of a recurring one.
    pub series_id: Option<TaskId>,
    pub created_at: Millis,
    pub started_at: Option<Millis>,
    pub completed_at: Option<Millis>,
    pub elapsed_ms: Millis,
    /// The end of what the agent has written so far; `null` once the task has ended.
    pub message: Option<String>,
    /// Markdown.
    pub result: Option<Arc<str>>,
    pub error: Option<String>,
    pub artifacts: Vec<Artifact>,
    /// The latest 20, oldest first.
    pub activity: Vec<Activity>,
    pub delegation: Option<Delegation>,
    /// The oldest pending permission request.
    pub authorization: Option<Permission>,
    /// The oldest pending input request.
    pub input_request: Option<InputRequest>,
    pub notification_status: NotificationStatus,
    /// How a `delivered` result was delivered.
    pub notification_outcome: Option<Delivery>,
    pub notification_delivered_at: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    Work,
    /// Words to be said at a time.
    Reminder,
    /// Work to be started at a time.
    ScheduledTask,
    /// A call to one of the user's own tools, which needs their approval.
    ToolCall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Schedule {
    At { at: Millis, recurrence: Recurrence },
}

/// A recurring time is a time on the user's clock, whatever daylight saving does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Recurrence {
    #[default]
    Once,
    Daily,
    Weekly,
    Weekdays,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Scheduled,
    Queued,
    Running,
    Delegated,
    Finalizing,
    Cancelling,
    Completed,
    Failed,
    Cancelled,
}

impl TaskStatus {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }

    /// The whole state machine.
    pub fn may_become(self, next: Self) -> bool {
        match next {
            Self::Scheduled => false,
            Self::Queued => self == Self::Scheduled,
            Self::Running => self == Self::Queued,
            Self::Delegated => self == Self::Running,
            Self::Finalizing => self == Self::Delegated,
            Self::Cancelling => matches!(self, Self::Running | Self::Delegated | Self::Finalizing),
            Self::Completed => self != Self::Queued && !self.has_ended(),
            Self::Failed | Self::Cancelled => !self.has_ended(),
        }
    }
}

/// A status as a user sees it: where a task stands in the queue is not their concern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum WorkState {
    Scheduled,
    Active,
    Completed,
    Failed,
    Cancelled,
}

impl From<TaskStatus> for WorkState {
    fn from(status: TaskStatus) -> Self {
        match status {
            TaskStatus::Scheduled => Self::Scheduled,
            TaskStatus::Completed => Self::Completed,
            TaskStatus::Failed => Self::Failed,
            TaskStatus::Cancelled => Self::Cancelled,
            _ => Self::Active,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum NotificationStatus {
    /// There is nothing to announce: the task is active, or its user cancelled it.
    None,
    Pending,
    Delivering,
    Delivered,
    /// Announcing it was given up.
    Unheard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// Played to its end, or sent as text to a client that has no sound.
    Heard,
    /// It had begun to play, and the user cut it short.
    Dismissed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Delegation {
    pub status: TaskStatus,
    pub title: String,
}

/// Something that the agent is doing. A later one with the same `id` replaces it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Activity {
    pub id: String,
    pub status: Progress,
    #[serde(flatten)]
    pub kind: ActivityKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Pending,
    Running,
    Completed,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ActivityKind {
    Tool {
        tool: String,
        label: String,
        category: Category,
        detail: String,
    },
    /// `detail` is the step under way.
    Plan {
        detail: String,
        completed: usize,
        total: usize,
        steps: Vec<PlanStep>,
    },
    /// The agent is reasoning; what about is never shown.
    Thinking,
    Mode {
        mode: String,
    },
    Session {
        title: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PlanStep {
    pub text: String,
    pub status: Progress,
}

/// Something other than words that a task produced. A later one with the same `id` replaces it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Artifact {
    pub id: String,
    pub name: String,
    pub mime: String,
    #[serde(flatten)]
    pub body: ArtifactBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ArtifactBody {
    /// Text; an edit is a unified diff of type `text/x-diff`.
    Text {
        text: Arc<str>,
    },
    Data {
        base64: Arc<str>,
    },
    Link {
        uri: Arc<str>,
    },
}

impl Artifact {
    pub fn byte_len(&self) -> usize {
        let (ArtifactBody::Text { text } | ArtifactBody::Data { base64: text } | ArtifactBody::Link { uri: text }) =
            &self.body;
        text.len()
    }
}
