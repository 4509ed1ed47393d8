//! What providers send. Every dialect's spelling of an event is read, whichever dialect is in use.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

/// The fields of all events side by side, so that a frame is read in one pass and its audio is only borrowed.
#[derive(Deserialize)]
pub struct Frame<'a> {
    #[serde(rename = "type")]
    pub kind: Kind,
    #[serde(borrow, default)]
    pub response_id: Text<'a>,
    #[serde(borrow, default)]
    pub item_id: Text<'a>,
    #[serde(borrow, default)]
    pub delta: Text<'a>,
    #[serde(borrow, default)]
    pub text: Text<'a>,
    /// The tentative end of a transcript whose settled part is `text`.
    #[serde(borrow, default)]
    pub stash: Text<'a>,
    #[serde(borrow, default)]
    pub transcript: Text<'a>,
    #[serde(borrow, default)]
    pub reason: Text<'a>,
    #[serde(borrow, default)]
    pub call_id: Text<'a>,
    #[serde(borrow, default)]
    pub name: Text<'a>,
    #[serde(borrow, default)]
    pub arguments: Text<'a>,
    #[serde(default)]
    pub item: Value,
    #[serde(default)]
    pub response: Value,
    #[serde(default)]
    pub error: Value,
}

/// A string that is empty if it was absent or null.
#[derive(Default, Deserialize)]
pub struct Text<'a>(#[serde(borrow)] Option<Borrowed<'a>>);

/// serde borrows a `Cow` only where it is a field of its own.
#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.as_ref().map_or("", |text| &text.0)
    }
}

/// The string in `value`, or an empty one.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Kind {
    #[serde(rename = "response.output_audio.delta", alias = "response.audio.delta")]
    Audio,
    #[serde(
        rename = "response.output_audio_transcript.delta",
        alias = "response.output_text.delta",
        alias = "response.audio_transcript.delta",
        alias = "response.text.delta"
    )]
    Words,
    #[serde(
        rename = "response.output_audio_transcript.done",
        alias = "response.output_text.done",
        alias = "response.audio_transcript.done",
        alias = "response.text.done"
    )]
    WordsDone,
    #[serde(rename = "response.function_call_arguments.done")]
    ToolCall,
    #[serde(rename = "response.created")]
    ResponseCreated,
    #[serde(rename = "response.done")]
    ResponseDone,
    #[serde(rename = "input_audio_buffer.speech_started")]
    SpeechStarted,
    #[serde(rename = "input_audio_buffer.speech_stopped")]
    SpeechStopped,
    #[serde(
        rename = "conversation.item.input_audio_transcription.delta",
        alias = "conversation.item.input_audio_transcription.text"
    )]
    PartialTranscript,
    #[serde(rename = "conversation.item.input_audio_transcription.completed")]
    Transcript,
    #[serde(rename = "conversation.item.input_audio_transcription.failed")]
    TranscriptFailed,
    #[serde(rename = "conversation.item.added", alias = "conversation.item.created")]
    ItemAdded,
    #[serde(rename = "session.created")]
    SessionCreated,
    #[serde(rename = "session.updated")]
    SessionUpdated,
    #[serde(rename = "error")]
    Error,
    #[serde(other)]
    Other,
}
