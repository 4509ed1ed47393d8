//! What the gateway stores. Every later version must read these, so a new field needs a default, and any
//! other change a new [`Record::VERSION`].

use std::sync::Arc;

use qwenaudio_protocol::{
    Millis,
    external::ExternalCall,
    ids::{OwnerId, SessionId, TaskId, TurnId},
    input::Attachment,
    task::{Activity, Artifact, Delivery, Recurrence, TaskStatus},
    tools::{Timed, Timing},
    wire::HistoryMessage,
};
use serde::{Deserialize, Serialize};

use crate::store::{Record, Write};

/// At `[owner, task]`. Only the owner's lane writes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TaskRecord {
    pub id: TaskId,
    pub owner: OwnerId,
    pub session: SessionId,
    pub turn: Option<TurnId>,
    pub retry_of: Option<TaskId>,
    pub objective: Arc<str>,
    /// Its place among the owner's tasks.
    pub place: u64,
    /// The gateway process that accepted it.
    pub boot: String,
    pub status: TaskStatus,
    pub created_at: Millis,
    pub started_at: Option<Millis>,
    pub ended_at: Option<Millis>,
    pub result: Option<Arc<str>>,
    pub error: Option<String>,
    pub artifacts: Vec<Artifact>,
    pub activity: Vec<Activity>,
    /// The title under which it was delegated.
    pub delegation: Option<String>,
    #[serde(default)]
    pub plan: Option<Plan>,
    /// In place of work for the agent.
    #[serde(default)]
    pub call: Option<ExternalCall>,
}

/// When a reminder or scheduled task is due, and how its next time is found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub action: Timed,
    pub at: Millis,
    pub recurrence: Recurrence,
    /// The time on the user's clock, which an occurrence misses only if daylight saving skips it.
    pub time: jiff::civil::Time,
    /// An IANA name; none for the machine's own zone.
    pub zone: Option<String>,
    /// The first occurrence.
    pub series: TaskId,
}

impl Record for TaskRecord {
    const TABLE: &'static str = "task";
}

/// At `[owner, task]` until the task ends, so that a start need not read every result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ActiveTask {
    pub owner: OwnerId,
    pub status: TaskStatus,
}

impl Record for ActiveTask {
    const TABLE: &'static str = "active";
}

/// At `[owner, task]` for as long as the task may still run or be retried.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TaskFiles(pub Vec<Attachment>);

impl Record for TaskFiles {
    const TABLE: &'static str = "files";
}

/// At `[owner, task]`. The lane writes it with the task's end; from then on only the outbox changes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub task: TaskId,
    pub session: SessionId,
    pub task_status: TaskStatus,
    pub objective: String,
    /// As much of the result or error as a voice model is ever shown.
    pub excerpt: String,
    pub artifacts: Vec<String>,
    #[serde(default)]
    pub timing: Option<Timing>,
    pub elapsed_ms: Millis,
    pub ended_at: Millis,
    pub state: NoticeState,
    /// Announcements that came to nothing.
    pub failures: u32,
    /// Announcements that began to play and are not known to have ended. One earns a recap.
    pub begun: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NoticeState {
    Pending,
    /// Never stored: a lease does not outlive the process.
    Delivering,
    Delivered {
        how: Delivery,
        at: Millis,
    },
    Unheard,
}

impl Record for Notice {
    const TABLE: &'static str = "notice";
}

/// At `[owner, session, time, message]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Said {
    pub message: HistoryMessage,
    /// A provider's filter refused it, so it is shown but never sent again.
    pub withheld: bool,
}

impl Record for Said {
    const TABLE: &'static str = "said";
}

pub(crate) fn put_task(record: &TaskRecord) -> [Write; 2] {
    let path = [record.owner.as_str(), record.id.as_str()];
    let index = match record.status {
        status if status.has_ended() => Write::delete::<ActiveTask>(&path),
        status => Write::put(&path, ActiveTask { owner: record.owner.clone(), status }),
    };
    [Write::put(&path, record.clone()), index]
}

/// Removes all that is stored of a task.
pub(crate) fn forget_task(owner: &OwnerId, task: &TaskId) -> [Write; 3] {
    let path = [owner.as_str(), task.as_str()];
    [Write::delete::<TaskRecord>(&path), Write::delete::<Notice>(&path), Write::delete::<TaskFiles>(&path)]
}
