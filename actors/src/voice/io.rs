//! All that a voice session can be told, and all that it can do.

use std::sync::Arc;

use qwenaudio_protocol::{
    Millis,
    audio::Audio,
    ids::{InputId, ResponseId, TaskId, TurnId},
    input::FileInfo,
    presence::{ActionResult, Suspension},
    question::Question,
    realtime::{Command, Event, Medium},
    tools::{TaskBrief, ToolCall, ToolOutput},
    wire::{HistoryMessage, ServerEvent},
};

use super::presence::SleepSupport;
use crate::{
    link::LinkStatus,
    outbox::{Batch, LeaseId, Receipt},
    permission::Testimony,
};

/// What the owner lets a client do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Part {
    /// It sees tasks, and gets text for what it types, but is announced nothing.
    #[default]
    Observer,
    Reader,
    Holder {
        microphone: bool,
    },
}

impl Part {
    pub fn medium(self) -> Medium {
        if matches!(self, Self::Holder { .. }) { Medium::Speech } else { Medium::Text }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Input {
    Part(Part),
    Link(LinkStatus),
    Provider(Event),
    Microphone(Audio),
    Typed {
        text: String,
        files: Vec<FileInfo>,
    },
    Staged(Vec<FileInfo>),
    Interrupt,
    Playback(ResponseId, Playback),
    ToolDone(Ticket, ToolOutput),
    ResultsDue,
    /// The answer to [`Effect::Claim`].
    Offer(Option<Batch>),
    LeaseEnded(LeaseId),
    /// The question that is to be answered next, and whether this session is the one to ask it aloud.
    Question {
        first: Option<Question>,
        ask: bool,
        settled: Option<Question>,
    },
    Progress(TaskBrief),
    SleepSupport(SleepSupport),
    /// From the client's own controls.
    Sleep,
    SleepRequested,
    Wake,
    /// The wake phrase was said, or cannot be listened for.
    WakePhrase(Result<(), String>),
    ActionDone(ActionResult),
    Suspension(Arc<Suspension>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Playback {
    Started,
    Ended,
    Cancelled { played_ms: Option<Millis> },
}

/// Our own name for a tool call: a provider's may recur on another connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Effect {
    Client(ServerEvent),
    Provider(Command),
    OpenLink(Medium),
    CloseLink,
    /// The provider has stopped answering.
    ResetLink,
    Asleep(bool),
    ListenForWake(Audio),
    Record(HistoryMessage),
    Claim {
        heard: Vec<TaskId>,
    },
    Report(LeaseId, Receipt),
    RunTool(Ticket, Box<ToolJob>),
}

/// A tool call, with what is known of the turn that it answers.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ToolJob {
    pub call: ToolCall,
    pub turn: TurnId,
    pub files: Vec<InputId>,
    pub testimony: Testimony,
}
