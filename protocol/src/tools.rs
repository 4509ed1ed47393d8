//! The voice model's tools: what it may ask of the gateway, and what it is told.

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    external::{self, ExternalCall},
    ids::{InputId, QuestionId, TaskId},
    memory::{MemoryCall, MemoryOutput},
    notes::{NotesCall, NotesOutput},
    question::{Decision, InputAnswer},
    task::{Recurrence, TaskStatus},
};

/// A tool as it is described to a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manual {
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: serde_json::Value,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum ToolCall {
    SpawnThinking {
        objective: String,
        /// Files of earlier turns. Those of this turn go along by themselves.
        #[serde(default)]
        input_refs: Vec<InputId>,
    },
    GetAgentTaskStatus {
        /// By default the newest active task, or else the newest.
        task_id: Option<TaskId>,
        #[serde(default)]
        list_all: bool,
    },
    CancelAgentTask {
        /// By default the newest active task. Any occurrence stands for the next of its series.
        task_id: Option<TaskId>,
        /// All work that is under way or queued, but nothing that is scheduled.
        #[serde(default)]
        all: bool,
    },
    GetCurrentTime {},
    ScheduleReminder {
        /// What to say, or to do.
        reminder: String,
        /// ISO 8601. Without an offset, it is a time on the user's clock.
        execute_at: Option<String>,
        /// In place of `execute_at`.
        delay_seconds: Option<u32>,
        #[serde(default, rename = "type")]
        action: Timed,
        #[serde(default)]
        recurrence: Recurrence,
    },
    EnterSleep {},
    RespondPermission {
        permission_id: QuestionId,
        decision: Decision,
        /// Whole clauses of what the user has just said. A refusal needs none.
        #[serde(default)]
        evidence: String,
    },
    RespondAgentInput {
        task_id: TaskId,
        #[serde(flatten)]
        answer: InputAnswer,
    },
    Memory(MemoryCall),
    Notes(NotesCall),
    #[serde(skip)]
    External(ExternalCall),
}

/// What happens when a time comes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "snake_case")]
pub enum Timed {
    #[default]
    Reminder,
    Task,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    #[serde(rename = "type")]
    pub action: Timed,
    /// RFC 3339, with the user's offset.
    pub execute_at: String,
    pub recurrence: Recurrence,
}

impl ToolCall {
    /// Reads a model's call. The error tells the model what to correct.
    pub fn parse(name: &str, arguments: &str) -> Result<Self, ToolError> {
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        serde_json::from_str::<serde_json::Map<_, _>>(arguments)
            .and_then(|mut arguments| {
                if name.starts_with(external::PREFIX) {
                    return Ok(Self::External(ExternalCall { name: name.into(), arguments }));
                }
                // Models write an optional argument that they do not need as null or "". An empty `new_text` deletes.
                arguments.retain(|name, value| !value.is_null() && (value != "" || name == "new_text"));
                serde_json::from_value(serde_json::json!({ "name": name, "arguments": arguments }))
            })
            .map_err(|error| {
                let problem = crate::text::line(&error.to_string(), 400);
                ToolError::new(ErrorCode::InvalidCall, format!("The call was not understood: {problem}."))
            })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum ToolOutput {
    /// The task is stored. Its result is announced later.
    Accepted {
        task_id: TaskId,
    },
    /// This turn has already asked for the same thing.
    Duplicate {
        task_id: TaskId,
    },
    Scheduled {
        task_id: TaskId,
        #[serde(flatten)]
        timing: Timing,
    },
    /// Sleep begins when this response is over. No follow-up is asked for.
    Sleeping,
    /// Those that have not ended first, then newest first; empty when there is no such task.
    #[serde(rename = "ok")]
    Tasks {
        tasks: Vec<TaskBrief>,
    },
    /// The tasks that were told to stop, each `cancelled` or, until its agent confirms, `cancelling`.
    /// Empty when nothing was active.
    CancelRequested {
        tasks: Vec<TaskBrief>,
    },
    #[serde(rename = "ok")]
    Time {
        iso_utc: String,
        /// RFC 3339, with the user's offset.
        local_time: String,
        weekday: String,
        time_zone: String,
        locale: String,
    },
    /// The decision that took effect, which may be narrower than the one asked for.
    #[serde(rename = "submitted")]
    Decided {
        task_id: TaskId,
        decision: Decision,
    },
    #[serde(rename = "submitted")]
    Answered {
        task_id: TaskId,
    },
    /// The user has spoken again since, so nothing was done.
    Superseded,
    Failed(ToolError),
    /// What one of the user's own tools gave back. It is foreign text.
    #[serde(rename = "ok")]
    External {
        content: String,
    },
    /// One of the user's own tools waits for their approval. Its result is announced later.
    AuthorizationPending {
        task_id: TaskId,
    },
    #[serde(untagged)]
    Memory(MemoryOutput),
    #[serde(untagged)]
    Notes(NotesOutput),
}

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[error("{user_message}")]
pub struct ToolError {
    pub error_code: ErrorCode,
    /// The cause and the next step, fit to be said to the user.
    pub user_message: String,
}

impl ToolError {
    pub fn new(error_code: ErrorCode, user_message: impl Into<String>) -> Self {
        Self { error_code, user_message: user_message.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    InvalidCall,
    /// The call came from a reply that answers nothing the user said.
    NoUserTurn,
    BackendUnavailable,
    InvalidInputRef,
    InvalidTime,
    /// Nothing could wake the session again.
    CannotSleep,
    QueueFull,
    /// The gateway could not store or reach something; trying again may help.
    Unavailable,
    NotFound,
    /// It has already ended, or been answered.
    NotPending,
    /// The user's words do not amount to consent. The request is still pending.
    ConsentNotShown,
    InvalidAnswer,
    /// The user's words in this turn do not ask for a whole list to go.
    IntentNotShown,
    /// It looks like a key or a password.
    Sensitive,
    /// A document, a list or the set of lists is at its limit.
    Full,
    EditNotFound,
    AmbiguousEdit,
    /// The document has changed since it was read.
    StaleDocument,
    TooManyCalls,
    /// One of the user's own tools failed, or did not answer.
    ToolFailed,
}

/// A task in a few words.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskBrief {
    pub task_id: TaskId,
    pub task_status: TaskStatus,
    pub objective: String,
    pub elapsed_ms: Millis,
    /// Of a reminder or scheduled task. A reminder's words are its objective.
    #[serde(flatten)]
    pub timing: Option<Timing>,
    /// The permission or input that it waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    /// Up to five, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recent_updates: Vec<String>,
    /// An excerpt of the result or the error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    /// The names of its artifacts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_optional_arguments_count_as_absent() {
        for arguments in ["", "{}", r#"{"task_id":"","all":null}"#] {
            let call = ToolCall::parse("cancel_agent_task", arguments);
            assert_eq!(call, Ok(ToolCall::CancelAgentTask { task_id: None, all: false }));
        }
    }

    #[test]
    fn a_bad_call_names_its_fault() {
        for (name, arguments, fault) in [
            ("spawn_thinking", "{}", "objective"),
            ("format_disk", "{}", "format_disk"),
            ("respond_permission", r#"{"permission_id":"a","decision":"sure"}"#, "`once`"),
            ("get_current_time", "[", "not understood"),
        ] {
            assert!(ToolCall::parse(name, arguments).unwrap_err().user_message.contains(fault), "{name}");
        }
    }
}
