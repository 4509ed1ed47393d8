//! The port behind which an agent does the work.
//!
//! Sessions, remote ids and protocol payloads stay inside the adapter. The gateway calls the port from
//! tasks of its own, keeps each outcome until it is stored, and lets one task per owner run at a time,
//! not counting those that have been [delegated](Update::Delegated).

use std::sync::{Arc, Weak};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    ids::{OwnerId, QuestionId, TaskId},
    input::Attachment,
    question::{InputAnswer, Question},
    task::{Activity, Artifact},
};

#[async_trait]
pub trait BackendPort: Send + Sync + 'static {
    fn describe(&self) -> Description;

    /// Gets ready for work, without waiting for anything slow. Idempotent.
    async fn start(&self) -> Result<(), BackendError>;

    fn health(&self) -> Health;

    /// Does the work, however long it takes. All of the task's events are published before this returns.
    /// A task that is already under way is refused as [`BackendError::Duplicate`].
    async fn submit(&self, work: Work) -> Result<Outcome, BackendError>;

    /// Whether the backend can prove that the task is under way. After a restart, a delegated task for which
    /// it can is submitted again with [`Work::reattach`] set.
    async fn status(&self, task: &TaskRef) -> WorkStatus;

    /// Asks the work to stop. Only `submit` confirms it: with [`BackendError::Cancelled`], or within
    /// [`CANCEL_TIMEOUT_MS`] with a failure that says that the agent did not stop.
    async fn cancel(&self, task: &TaskRef) -> Result<(), BackendError>;

    async fn respond_authorization(&self, task: &TaskRef, id: &QuestionId, answer: Consent)
    -> Result<(), BackendError>;

    async fn respond_input(&self, task: &TaskRef, id: &QuestionId, answer: InputAnswer) -> Result<(), BackendError>;

    /// Calls `listener`, in order, for as long as the caller keeps it alive. See [`Listeners`].
    fn subscribe(&self, listener: &Listener);

    /// Ends all work and every process that the backend started. Idempotent.
    async fn close(&self);
}

/// How long an agent has to stop.
pub const CANCEL_TIMEOUT_MS: u64 = 10_000;

/// A task, as only its owner can name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskRef {
    pub owner: OwnerId,
    pub id: TaskId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Work {
    pub task: TaskRef,
    /// With `attachments`, all that a model may be shown.
    pub instruction: Arc<str>,
    pub attachments: Vec<Attachment>,
    /// Wait for the outcome of work that an earlier gateway process began; start nothing.
    pub reattach: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The facts, in Markdown. How they are spoken is not the backend's concern.
    pub content: String,
    pub artifacts: Vec<Artifact>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkStatus {
    Unknown,
    Running,
}

/// The answer to a permission request. It covers one operation: standing grants live in the gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    AllowOnce,
    RejectOnce,
    /// The request ended without a decision.
    Cancelled,
}

/// Each message is for the user: it names the cause and the next step, and holds no secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BackendError {
    #[error("The work was cancelled.")]
    Cancelled,
    #[error("{0}")]
    Failed(String),
    #[error("The agent does not know this task or request.")]
    NotFound,
    #[error("This task is already under way.")]
    Duplicate,
    #[error("This agent does not support {0}.")]
    Unsupported(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub struct BackendEvent {
    pub task: TaskRef,
    pub update: Update,
}

/// All text is bounded and has secrets masked. None holds thoughts or native ids.
#[derive(Clone, Debug, PartialEq)]
pub enum Update {
    Activity(Activity),
    /// More of what the agent is writing.
    Message(String),
    Artifact(Artifact),
    Asked(Question),
    /// The agent no longer waits for an answer. Not needed for one that was answered, or whose task ends.
    Withdrawn(QuestionId),
    /// The work goes on elsewhere, and the owner's next task may start.
    Delegated {
        title: String,
    },
    /// The delegated work is done, and its result is being put into words.
    Finalizing,
}

/// Must return at once.
pub type Listener = Arc<Callback>;
type Callback = dyn Fn(BackendEvent) + Send + Sync;

/// An adapter's subscribers.
#[derive(Default)]
pub struct Listeners(ArcSwap<Vec<Weak<Callback>>>);

impl Listeners {
    pub fn add(&self, listener: &Listener) {
        self.0.rcu(|listeners| {
            let alive = listeners.iter().filter(|listener| listener.strong_count() > 0).cloned();
            alive.chain([Arc::downgrade(listener)]).collect::<Vec<_>>()
        });
    }

    pub fn publish(&self, task: &TaskRef, update: Update) {
        for listener in self.0.load().iter().filter_map(Weak::upgrade) {
            listener(BackendEvent { task: task.clone(), update: update.clone() });
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    /// The catalog id, such as `opencode`.
    pub protocol: String,
    pub label: String,
    /// Where the agent works.
    pub directory: Option<String>,
    pub model: Option<String>,
    /// The mode in force: `ask`, `native` or `full`.
    pub permission_mode: String,
    /// What the user should know about this set-up, such as that `ask` runs as `native`.
    pub notices: Vec<String>,
    pub capabilities: Capabilities,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub permissions: bool,
    pub input_requests: bool,
    pub delegation: bool,
    pub backend_ui: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    pub code: HealthCode,
    /// What is wrong, and the command that mends it.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum HealthCode {
    NotConfigured,
    NotStarted,
    Starting,
    Ready,
    Stopped,
    NotInstalled,
    ConfigRequired,
    AuthRequired,
    ProtocolMismatch,
    StartTimeout,
    ProcessExited,
    StartFailed,
}
