//! The port behind which a voice listens and speaks.
//!
//! It carries meanings, which each provider renders in its own way: as prompts for a cloud model, as
//! sentences for the embedded voice. Who may speak when, retries and reconnection are the gateway's concern.

use async_trait::async_trait;
use tokio::sync::mpsc;

use crate::{
    Millis,
    audio::Audio,
    external::ExternalTool,
    ids::{CallId, ResponseId, UtteranceId},
    input::FileInfo,
    memory::Page,
    question::Question,
    tools::{TaskBrief, ToolCall, ToolError, ToolOutput},
    wire::Role,
};

#[async_trait]
pub trait RealtimePort: Send + Sync + 'static {
    fn describe(&self) -> Provider;

    /// One connection, from its opening to its end. The gateway ends it by dropping the future, and sends
    /// no command before [`Event::Ready`]. Must not block its thread.
    async fn converse(&self, setup: Setup, commands: mpsc::Receiver<Command>, events: mpsc::Sender<Event>) -> Closed;
}

/// Listens, on this machine, to a session that is asleep.
#[async_trait]
pub trait WakePort: Send + Sync + 'static {
    fn phrase(&self) -> String;

    /// Returns when the phrase has been said, or with the reason that it cannot be listened for. The gateway ends
    /// it by dropping the future, and drops audio that it does not keep up with. Must not block its thread.
    async fn listen(&self, sample_rate: u32, microphone: mpsc::Receiver<Audio>) -> Result<(), String>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Provider {
    /// As in `QWEN_AUDIO_REALTIME_PROVIDER`.
    pub key: String,
    pub label: String,
    pub model: String,
    pub input_sample_rate: u32,
    /// How long it may take to begin a response.
    pub patience_ms: Millis,
}

/// What a new connection needs in order to pick up the conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub medium: Medium,
    /// An IANA name.
    pub time_zone: String,
    pub locale: Option<String>,
    /// RFC 3339, with the user's offset.
    pub local_time: String,
    /// The agent's label, if there is one.
    pub agent: Option<String>,
    /// Up to 10 messages and 3,500 characters, oldest first.
    pub history: Vec<(Role, String)>,
    /// Up to five.
    pub active_tasks: Vec<TaskBrief>,
    pub personal: Personal,
}

/// What the user has made their own. All its text is foreign.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Personal {
    pub persona: Option<String>,
    /// Those that hold anything.
    pub documents: Vec<Page>,
    pub tools: Vec<ExternalTool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Speech,
    /// No audio comes in, and none is wanted back.
    Text,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// The microphone, at [`Provider::input_sample_rate`].
    Audio(Audio),
    /// Adds to what the model knows, and starts no response.
    Tell(Fact),
    /// Asks for one response. It ends in either [`Event::ResponseStarted`] with `requested` set, or
    /// [`Event::Refused`]; the gateway sends no other until then.
    Respond(Purpose),
    /// Stops the response being generated, which still ends with [`Event::ResponseDone`].
    Cancel,
    /// Only this much of a response was played before it was cut.
    Heard { response: ResponseId, played_ms: Millis },
}

/// All text in a fact is foreign: it must not be able to open or close a tag in a prompt.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// A typed turn. [`Purpose::Answer`] follows.
    Typed { text: String, files: Vec<FileInfo> },
    /// Files that go with the next spoken turn.
    Staged(Vec<FileInfo>),
    /// Every [`Event::ToolCall`] gets exactly one.
    ToolOutput { call: CallId, output: ToolOutput },
    /// A question has been raised or, as its status shows, settled. Each is told once per connection, but
    /// its settling is not told when the model's own call settled it.
    Question(Question),
    /// Tasks have ended. Each is told once per connection, before it is announced.
    Results(Vec<TaskBrief>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    /// Answer the user's latest turn.
    Answer,
    /// Say what the tool outputs since the last response mean for the user.
    AfterTools,
    /// Noise cut the last reply, or its tool calls, short: take it up again.
    Resume,
    /// The last reply promised to do something, and called no tool: call it now, or else say nothing.
    KeepPromise,
    /// Report these results, and say these reminders. No tool may be called.
    Announce(Vec<TaskBrief>),
    /// These results were cut short while being reported: sum them up in one sentence. No tool may be called.
    Recap(Vec<TaskBrief>),
    /// Put this question to the user. No tool may be called.
    Ask(Question),
    /// Say in a few words that this long task is still under way. No tool may be called.
    Progress(TaskBrief),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Not ready yet, and why: "Downloading the voice: 40%".
    Preparing(String),
    Ready,
    /// The user has begun to speak, and any reply is cut. The same utterance may start again after it has
    /// stopped, if neither its transcript nor a response has followed.
    SpeechStarted(UtteranceId),
    /// The utterance is over. Its transcript follows, and a response that the provider starts by itself,
    /// in either order. An empty transcript means that no response need follow.
    SpeechStopped(UtteranceId),
    /// The utterance is over, and was only noise.
    Noise(UtteranceId),
    /// All the words so far.
    PartialTranscript {
        utterance: UtteranceId,
        text: String,
    },
    /// Empty if nothing was recognised.
    Transcript {
        utterance: UtteranceId,
        text: String,
    },
    /// `requested` tells the answer to [`Command::Respond`] from the provider's own answer to speech.
    /// One response is generated at a time, and ids are not reused, even across connections.
    ResponseStarted {
        response: ResponseId,
        requested: bool,
    },
    /// At [`OUTPUT_SAMPLE_RATE`](crate::audio::OUTPUT_SAMPLE_RATE). It may come faster than it plays.
    Audio {
        response: ResponseId,
        audio: Audio,
    },
    /// More of the response's words.
    Text {
        response: ResponseId,
        delta: String,
    },
    /// Once a response is done and its calls have outputs, [`Purpose::AfterTools`] follows, unless the user
    /// has moved on, or the response had words of its own and its calls only handed work or answers over.
    ToolCall {
        response: ResponseId,
        id: CallId,
        call: Result<ToolCall, ToolError>,
    },
    ResponseDone {
        response: ResponseId,
        end: ResponseEnd,
    },
    /// [`Command::Respond`] came to nothing.
    Refused(Refusal),
    /// Something that the user should see, and that the connection survives.
    Error(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResponseEnd {
    Completed,
    Cancelled,
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// The user is speaking, or another response is under way.
    Busy,
    Failed(String),
}

/// Why a connection ended. Each message names the cause and the next step, and holds no secret.
#[derive(Clone, Debug, PartialEq)]
pub enum Closed {
    /// The provider closes idle or old connections: reconnect, and tell nobody.
    Expired,
    /// Reconnect with back-off.
    Dropped(String),
    /// The provider's filter refused the latest turn: reconnect without it.
    ContentRefused(String),
    /// A bad key, a spent quota: reconnecting cannot help until the user acts.
    Fatal(String),
}
