//! The model's responses: the one being generated, and the last few, which may still be playing.

use std::collections::VecDeque;

use qwenaudio_protocol::{
    Millis,
    audio::{Audio, OUTPUT_SAMPLE_RATE},
    ids::ResponseId,
    realtime::{Event, ResponseEnd},
};
use serde_json::{Value, json};

use super::{Cut, Effects, render};

const REMEMBERED: usize = 8;
const MAX_PARTS: usize = 64;
const MAX_WORDS_BYTES: usize = 16 << 10;
/// Enough of the last words heard for the model to find the place.
const QUOTED_CHARS: usize = 80;
const BYTES_PER_MS: usize = OUTPUT_SAMPLE_RATE as usize * 2 / 1000;

#[derive(Default)]
pub struct Replies {
    current: Option<Reply>,
    /// Newest last.
    ended: VecDeque<(Reply, ResponseEnd)>,
}

pub struct Reply {
    pub id: ResponseId,
    /// When the provider must have confirmed our cancel.
    pub cancel_by: Option<Millis>,
    /// The bytes of audio in each of its items.
    parts: Vec<(String, usize)>,
    words: String,
    passage: Passage,
}

/// A response may have several passages of text. Each comes in pieces and then whole, or only whole.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passage {
    NoneYet,
    Open,
    Closed,
}

impl Replies {
    pub fn current(&mut self) -> Option<&mut Reply> {
        self.current.as_mut()
    }

    pub fn cancel_by(&self) -> Option<Millis> {
        self.current.as_ref()?.cancel_by
    }

    pub fn is_known(&self, id: &str) -> bool {
        self.current.iter().chain(self.ended.iter().map(|(reply, _)| reply)).any(|reply| reply.id.as_str() == id)
    }

    pub fn start(&mut self, id: &str, requested: bool, effects: &mut Effects) {
        self.end(ResponseEnd::Cancelled, effects);
        let id = ResponseId::from(id);
        effects.emit(Event::ResponseStarted { response: id.clone(), requested });
        self.current =
            Some(Reply { id, cancel_by: None, parts: Vec::new(), words: String::new(), passage: Passage::NoneYet });
    }

    pub fn end(&mut self, end: ResponseEnd, effects: &mut Effects) {
        let Some(reply) = self.current.take() else { return };
        effects.emit(Event::ResponseDone { response: reply.id.clone(), end });
        if self.ended.len() == REMEMBERED {
            self.ended.pop_front();
        }
        self.ended.push_back((reply, end));
    }

    /// Takes the unheard end of a reply out of the model's memory, or gives the items that tell the model of it.
    pub fn cut(&mut self, id: &ResponseId, played_ms: Millis, how: Cut, effects: &mut Effects) -> Vec<Value> {
        let ended = self.ended.iter_mut().map(|(reply, end)| (reply, *end == ResponseEnd::Completed));
        let mut replies = ended.chain(self.current.iter_mut().map(|reply| (reply, false)));
        let Some((reply, is_whole)) = replies.find(|(reply, _)| reply.id == *id) else { return Vec::new() };
        // Taken, because audio that has been truncated cannot be truncated again at a later point.
        let parts = std::mem::take(&mut reply.parts);
        let lengths = || parts.iter().map(|(item, bytes)| (item, (bytes / BYTES_PER_MS) as Millis));
        let sent_ms: Millis = lengths().map(|(_, ms)| ms).sum();
        if sent_ms == 0 || (is_whole && played_ms >= sent_ms) {
            return Vec::new();
        }
        let played_ms = played_ms.min(sent_ms);
        if how == Cut::Truncate && truncate(lengths(), played_ms, effects) {
            return Vec::new();
        }
        let heard_chars = reply.words.chars().count() as u64 * played_ms / sent_ms;
        let heard: String = reply.words.chars().take(heard_chars as usize).collect();
        render::interruption(played_ms, qwenaudio_protocol::text::tail(&heard, QUOTED_CHARS))
    }
}

/// Truncates the item that was playing. False if that leaves an item of which nothing was heard, since the provider
/// refuses a truncation at 0.
fn truncate<'a>(items: impl Iterator<Item = (&'a String, Millis)>, played_ms: Millis, effects: &mut Effects) -> bool {
    let mut items = items.peekable();
    let mut left_ms = played_ms;
    while left_ms > 0
        && let Some((item, length_ms)) = items.next()
    {
        if left_ms <= length_ms {
            effects.send(json!({
                "type": "conversation.item.truncate",
                "event_id": "event_truncate",
                "item_id": item,
                "content_index": 0,
                "audio_end_ms": left_ms,
            }));
        }
        left_ms = left_ms.saturating_sub(length_ms);
    }
    items.peek().is_none()
}

impl Reply {
    pub fn audio(&mut self, item: &str, audio: Audio, effects: &mut Effects) {
        let has_room = self.parts.len() < MAX_PARTS;
        match self.parts.last_mut() {
            Some((last, bytes)) if last == item => *bytes += audio.byte_len(),
            _ if has_room => self.parts.push((item.into(), audio.byte_len())),
            _ => {}
        }
        effects.emit(Event::Audio { response: self.id.clone(), audio });
    }

    pub fn words(&mut self, piece: &str, effects: &mut Effects) {
        if piece.is_empty() {
            return;
        }
        let gap = if self.passage == Passage::Closed && !piece.starts_with(char::is_whitespace) { " " } else { "" };
        let delta = format!("{gap}{piece}");
        if self.words.len() + delta.len() <= MAX_WORDS_BYTES {
            self.words.push_str(&delta);
        }
        self.passage = Passage::Open;
        effects.emit(Event::Text { response: self.id.clone(), delta });
    }

    pub fn passage_done(&mut self, whole: &str, effects: &mut Effects) {
        if self.passage != Passage::Open {
            self.words(whole, effects);
        }
        if self.passage == Passage::Open {
            self.passage = Passage::Closed;
        }
    }
}
