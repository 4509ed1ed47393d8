//! What the agent's [machine](super::machine) hears, says and remembers.

use agent_client_protocol::v1::schema::SessionId;
use qwenaudio_protocol::{
    Millis,
    backend::{BackendError, Health, Outcome, Update, Work},
    ids::TaskId,
};

use crate::backend::acp::{
    open::{Listed, Target},
    records::Role,
    session::{Prompt, Report},
    tools::{ToolCall, ToolResult},
    trouble::Trouble,
};

pub type Ending = Result<Outcome, BackendError>;

/// Names a session actor. Never used again, so a late report cannot be taken for another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub u64);

/// Names one call of a coordination tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallId(pub uuid::Uuid);

#[derive(Debug)]
pub enum Event {
    Submit(Work),
    Cancel(TaskId),
    /// End the idle process, and start none until there is work.
    Rest,
    Close,
    Started {
        has_tools: bool,
    },
    Exited(Option<Trouble>),
    Report(Key, Report),
    SessionFailed(Key),
    Tool(CallId, ToolCall),
    Timeout,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Launch,
    Kill,
    Health(Health),
    Open(Key, Target),
    Prompt(Key, Prompt),
    Stop(Key),
    /// Tell the agent that it may put this session away.
    Release(SessionId),
    Retire(Key),
    Publish(TaskId, Update),
    KeepResult(TaskId, Outcome),
    ForgetResult(TaskId),
    Finish(TaskId, Ending),
    Reply(CallId, ToolResult),
    Search {
        call: CallId,
        query: Option<String>,
        limit: Option<usize>,
    },
}

pub struct Session {
    pub role: Role,
    /// None while it opens.
    pub listed: Option<Listed>,
    pub state: SessionState,
}

pub enum SessionState {
    Opening,
    Idle,
    Busy(Turn),
    /// In a turn that nobody waits for any more. It takes no prompt until that ends, or its process does.
    Stuck,
}

impl Session {
    pub fn turn(&self) -> Option<&Turn> {
        if let SessionState::Busy(turn) = &self.state { Some(turn) } else { None }
    }

    pub fn turn_mut(&mut self) -> Option<&mut Turn> {
        if let SessionState::Busy(turn) = &mut self.state { Some(turn) } else { None }
    }

    pub fn is_working(&self) -> bool {
        matches!(self.state, SessionState::Opening | SessionState::Busy(_))
    }

    pub fn is(&self, native: &str) -> bool {
        self.listed.as_ref().is_some_and(|listed| &*listed.session_id.0 == native)
    }
}

pub struct Turn {
    pub task: TaskId,
    pub purpose: Purpose,
    pub limit: Limit,
    /// Calls of coordination tools that it has shown, and that have not yet arrived.
    pub calling: Vec<ToolCall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The coordinator is given the request.
    Work,
    Project,
    /// The coordinator puts the project's result into words.
    Finalize,
    /// The coordinator is asked to cancel the project.
    Recall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Work takes as long as it takes.
    None,
    /// It is told to stop at this time.
    Until(Millis),
    /// It has been told to stop, and counts as stuck at this time.
    StopBy(Millis),
}

pub struct Job {
    pub work: Work,
    pub stage: Stage,
    pub project: Option<Project>,
    /// How the coordinator's latest turn for it ended.
    pub answer: Option<Ending>,
    /// Set once it has been cancelled.
    pub stop_by: Option<Millis>,
    pub was_resent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Coordinating,
    Delegated,
    Finalizing,
}

pub struct Project {
    /// The delegation's id, which only the coordinator is told.
    pub id: String,
    pub session: Key,
    pub title: String,
    pub progress: ProjectProgress,
}

pub enum ProjectProgress {
    /// The tool call is answered once the session is open.
    Opening {
        call: CallId,
        prompt: String,
    },
    Running,
    Ended(Ending),
}
