//! The events of `WS /api/realtime`, and the bodies of the HTTP API.
//!
//! Text frames are JSON. A binary frame from a client is microphone PCM. A client that connects with
//! `binaryAudio` gets, in place of each `audio.delta`, a binary frame: one byte with the length of the
//! response id, that id, then PCM at 24 kHz.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    Millis,
    audio::Audio,
    ids::{ResponseId, TaskId, TurnId},
    input::Part,
    presence::{ActionRequest, ActionResult, PublishResult, Published},
    question::{Decision, Grant, InputRequest, Permission},
    task::{Artifact, Recurrence, Task},
    tools::Timed,
};

pub const MAX_FRAME_BYTES: usize = 20 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum ClientEvent {
    #[serde(rename = "connect")]
    Connect(Hello),
    #[serde(rename = "audio.append")]
    Audio {
        #[ts(type = "string")]
        audio: Audio,
    },
    #[serde(rename = "input.message", alias = "text.message")]
    Message {
        #[ts(optional)]
        parts: Option<Vec<Part>>,
        #[ts(optional)]
        text: Option<String>,
    },
    /// Files for the next spoken turn; none clears them.
    #[serde(rename = "input.parts")]
    Stage { parts: Vec<Part> },
    #[serde(rename = "interrupt")]
    Interrupt,
    #[serde(rename = "playback.started")]
    PlaybackStarted { response_id: ResponseId },
    #[serde(rename = "playback.ended")]
    PlaybackEnded { response_id: ResponseId },
    #[serde(rename = "playback.cancelled")]
    PlaybackCancelled {
        response_id: ResponseId,
        #[ts(optional)]
        played_ms: Option<f64>,
    },
    /// Gives up the voice.
    #[serde(rename = "mute")]
    Mute,
    /// Claims the voice.
    #[serde(rename = "unmute")]
    Unmute {
        #[serde(default)]
        takeover: bool,
    },
    /// Turns off the microphone alone.
    #[serde(rename = "input.mute")]
    InputMute,
    #[serde(rename = "input.unmute")]
    InputUnmute {
        #[serde(default)]
        takeover: bool,
    },
    #[serde(rename = "input.suspend.ack")]
    SuspendAck,
    /// Closes the connection to the provider. Tasks go on.
    #[serde(rename = "sleep")]
    Sleep,
    #[serde(rename = "wake")]
    Wake,
    /// Something has happened around the client. Only registered names are taken.
    #[serde(rename = "client.event.publish")]
    Publish(Published),
    #[serde(rename = "client.action.result")]
    ActionResult(ActionResult),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Hello {
    pub voice_enabled: Option<bool>,
    /// By default `voiceEnabled`.
    pub output_enabled: Option<bool>,
    /// By default `outputEnabled`.
    pub input_enabled: Option<bool>,
    /// Replies and results come as text, and the voice is not claimed.
    pub text_only: Option<bool>,
    pub takeover: Option<bool>,
    pub binary_audio: Option<bool>,
    /// Start asleep.
    pub wake_word_only: Option<bool>,
    /// With `sleeping`, the client gets `client.state`, and can wake the session.
    pub client_states: Option<Vec<String>>,
    /// `client.actions.` and the name of each action that the client performs.
    pub capabilities: Option<Vec<String>>,
    /// If given, it must be the gateway's.
    pub provider: Option<String>,
    pub client_type: Option<String>,
    pub client_label: Option<String>,
    pub client_instance_id: Option<String>,
    pub time_zone: Option<String>,
    pub locale: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum ServerEvent {
    #[serde(rename = "voice.state")]
    State { state: VoiceState, turn_id: Option<TurnId>, origin: Option<Origin> },
    #[serde(rename = "voice.ownership")]
    Ownership { state: Ownership, holder: Option<Holder> },
    /// Another client has taken over.
    #[serde(rename = "voice.deactivated")]
    Deactivated { holder: Holder },
    #[serde(rename = "voice.connection")]
    Connection { state: ConnectionState, provider: String, message: Option<String> },
    #[serde(rename = "voice.ready")]
    Ready { input_sample_rate: u32, provider: String, provider_label: String },
    #[serde(rename = "turn.started")]
    TurnStarted { turn_id: TurnId },
    #[serde(rename = "transcript.delta")]
    TranscriptDelta(Transcript),
    #[serde(rename = "transcript.final")]
    TranscriptFinal(Transcript),
    #[serde(rename = "transcript.discard")]
    TranscriptDiscard { role: Role, turn_id: TurnId, reason: Option<DiscardReason> },
    #[serde(rename = "response.started")]
    ResponseStarted(ReplyContext),
    #[serde(rename = "response.interrupted")]
    ResponseInterrupted(ReplyContext),
    #[serde(rename = "audio.delta")]
    Audio {
        #[ts(type = "string")]
        audio: Audio,
        sample_rate: u32,
        response_id: ResponseId,
        turn_id: Option<TurnId>,
    },
    /// No more audio will come for this response. Also sent for one that had none.
    #[serde(rename = "audio.done")]
    AudioDone { response_id: ResponseId, turn_id: Option<TurnId> },
    /// Stop playing, and send `playback.cancelled` for each response that was playing or queued.
    #[serde(rename = "playback.clear")]
    PlaybackClear { reason: Option<ClearReason> },
    #[serde(rename = "voice.sleep")]
    Sleep { state: SleepState, wake_word: Option<String>, message: Option<String> },
    #[serde(rename = "client.state")]
    ClientState { state: SleepState },
    /// Another program wants the microphone: stop capturing.
    #[serde(rename = "input.suspend")]
    Suspend { owner: String, reason: String, expires_at: Millis },
    #[serde(rename = "input.resume")]
    Resume,
    #[serde(rename = "client.event.publish.result")]
    PublishResult(PublishResult),
    /// To be answered with `client.action.result`.
    #[serde(rename = "client.action.request")]
    Action(ActionRequest),
    #[serde(rename = "timeline.inline")]
    Inline { item: InlineItem },
    /// All of the owner's standing grants, whenever they change.
    #[serde(rename = "grants.changed")]
    Grants { grants: Vec<Grant> },
    #[serde(rename = "error")]
    Error { message: String },
    #[serde(untagged)]
    Task(Arc<TaskEvent>),
}

impl ServerEvent {
    /// Roughly the size of the parts that can be large.
    pub fn payload_bytes(&self) -> usize {
        match self {
            Self::Audio { audio, .. } => audio.byte_len(),
            Self::Task(event) => {
                let Task { objective, result, artifacts, activity, .. } = &event.task;
                let artifacts: usize = artifacts.iter().map(Artifact::byte_len).sum();
                objective.len() + result.as_deref().map_or(0, str::len) + artifacts + 512 * activity.len()
            }
            Self::Inline { item } => item.content.len(),
            Self::TranscriptDelta(said) | Self::TranscriptFinal(said) => {
                let (Transcript::User { content, .. } | Transcript::Assistant { content, .. }) = said;
                content.len()
            }
            _ => 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TaskEvent {
    #[serde(rename = "type")]
    pub change: TaskChange,
    pub task: Task,
    /// The request that `task.permission.resolved` is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub permission: Option<Permission>,
    /// The request that `task.input.resolved` is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub input_request: Option<InputRequest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub enum TaskChange {
    #[serde(rename = "task.snapshot")]
    Snapshot,
    #[serde(rename = "task.accepted")]
    Accepted,
    #[serde(rename = "task.scheduled")]
    Scheduled,
    #[serde(rename = "task.running")]
    Running,
    #[serde(rename = "task.progress")]
    Progress,
    #[serde(rename = "task.delegated")]
    Delegated,
    #[serde(rename = "task.finalizing")]
    Finalizing,
    #[serde(rename = "task.cancelling")]
    Cancelling,
    #[serde(rename = "task.completed")]
    Completed,
    #[serde(rename = "task.failed")]
    Failed,
    #[serde(rename = "task.cancelled")]
    Cancelled,
    #[serde(rename = "task.permission.requested")]
    PermissionRequested,
    #[serde(rename = "task.permission.resolved")]
    PermissionResolved,
    #[serde(rename = "task.input.requested")]
    InputRequested,
    #[serde(rename = "task.input.resolved")]
    InputResolved,
    #[serde(rename = "task.notification.delivered")]
    Delivered,
    #[serde(rename = "task.notification.unheard")]
    Unheard,
}

/// A user's delta has `replace` and all the words so far; the assistant's deltas add up. A final is whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "role", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Transcript {
    User {
        content: String,
        turn_id: TurnId,
        replace: bool,
    },
    Assistant {
        content: String,
        #[serde(flatten)]
        context: ReplyContext,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ReplyContext {
    pub response_id: ResponseId,
    pub origin: Origin,
    /// The turn that it answers, if any.
    pub turn_id: Option<TurnId>,
    pub turn_generation: u64,
    /// The first of `taskIds`.
    pub task_id: Option<TaskId>,
    pub task_ids: Vec<TaskId>,
}

macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($(#[$word_doc:meta])* $word:ident),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($(#[$word_doc])* $word),* }
    )*};
}

words! {
    Role { User, Assistant }
    VoiceState { Idle, Listening, Processing, Speaking }
    /// Whether this client holds the voice, another does, or none.
    Ownership { Active, Busy, Available }
    ConnectionState { Connecting, Connected, Unavailable, Sleeping }
    SleepState { Sleeping, Detected, Awake }
    /// Why the assistant speaks: to answer, after a tool, with a result, with a question, or of progress.
    Origin { Model, Agent, Announcement, Permission, Progress }
    ClearReason { UserInterruption, InputSuspended }
    DiscardReason { TurnInvalid }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    #[serde(rename = "type")]
    pub client_type: String,
    pub label: Option<String>,
    pub instance_id: Option<String>,
}

/// A result, for the screen. `GET /api/timeline` gives `{items}` of these, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct InlineItem {
    pub id: String,
    pub task_id: TaskId,
    pub turn_id: Option<TurnId>,
    pub created_at: Millis,
    pub title: String,
    pub format: String,
    pub content: Arc<str>,
}

impl InlineItem {
    pub fn of(task: &Task) -> Option<Self> {
        Some(Self {
            id: format!("inline_{}", task.id),
            task_id: task.id.clone(),
            turn_id: task.turn_id.clone(),
            created_at: task.completed_at?,
            title: crate::text::line(&task.objective, 120),
            format: "markdown".into(),
            content: task.result.clone()?,
        })
    }
}

/// Something that was said. `GET /api/history` gives `{messages}` of these, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct HistoryMessage {
    /// The turn id of a user's message, the response id of the assistant's.
    pub id: String,
    pub role: Role,
    pub content: String,
    pub origin: Option<Origin>,
    pub interrupted: bool,
    pub created_at: Millis,
}

/// The body of `POST /api/permissions/:id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PermissionAnswer {
    pub decision: Decision,
}

/// The body of `POST /api/reminders`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct NewReminder {
    pub reminder: String,
    /// ISO 8601. Without an offset, it is a time in `timeZone`.
    pub execute_at: String,
    /// An IANA name.
    pub time_zone: String,
    #[serde(default, rename = "type")]
    pub action: Timed,
    #[serde(default)]
    pub recurrence: Recurrence,
}
