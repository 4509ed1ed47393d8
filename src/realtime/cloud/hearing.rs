//! The user's speech, put in the order that the port promises: start, stop, then one transcript.

use std::collections::VecDeque;

use qwenaudio_protocol::{ids::UtteranceId, realtime::Event, text};

use super::Effects;

/// A transcript may come after the next few utterances have begun.
const REMEMBERED: usize = 8;
const MAX_TRANSCRIPT_CHARS: usize = 20_000;

#[derive(Default)]
pub struct Hearing {
    /// Newest last.
    utterances: VecDeque<Utterance>,
    /// The utterance that the provider has yet to answer by itself.
    unanswered: Option<UtteranceId>,
}

struct Utterance {
    id: UtteranceId,
    stage: Stage,
    /// The pieces so far, from a provider that sends only what is new.
    words: String,
}

enum Stage {
    /// A transcript that comes this early is held back, as the speech may still turn out to be noise.
    Speaking {
        transcript: Option<String>,
    },
    Stopped,
    Noise,
}

impl Hearing {
    pub fn is_speaking(&self) -> bool {
        self.speaking().is_some()
    }

    /// Whether the provider's own answer to speech was due. It no longer is.
    pub fn take_answer_due(&mut self) -> bool {
        self.unanswered.take().is_some()
    }

    pub fn started(&mut self, id: &str, effects: &mut Effects) {
        if let Some(open) = self.speaking().cloned() {
            if open.as_str() == id {
                return;
            }
            self.stopped(open.as_str(), effects);
        }
        let resumed = self.utterances.iter().position(|utterance| utterance.id.as_str() == id);
        let words = resumed.and_then(|place| self.utterances.remove(place)).map(|utterance| utterance.words);
        if self.utterances.len() == REMEMBERED {
            self.utterances.pop_front();
        }
        let stage = Stage::Speaking { transcript: None };
        self.utterances.push_back(Utterance { id: id.into(), stage, words: words.unwrap_or_default() });
        effects.emit(Event::SpeechStarted(id.into()));
    }

    pub fn stopped(&mut self, id: &str, effects: &mut Effects) {
        let Some((id, early)) = self.end_speech(id, Stage::Stopped) else { return };
        effects.emit(Event::SpeechStopped(id.clone()));
        self.unanswered = Some(id.clone());
        if let Some(transcript) = early {
            self.transcript(id.as_str(), &transcript, effects);
        }
    }

    pub fn noise(&mut self, id: &str, effects: &mut Effects) {
        if let Some((id, _)) = self.end_speech(id, Stage::Noise) {
            effects.emit(Event::Noise(id));
        }
    }

    /// `whole` is all the words so far, unless the provider sends `more` instead.
    pub fn partial(&mut self, id: &str, whole: &str, more: &str, effects: &mut Effects) {
        let Some(utterance) = self.find(id).filter(|utterance| !matches!(utterance.stage, Stage::Noise)) else {
            return;
        };
        let words = if more.is_empty() { whole.to_owned() } else { format!("{}{more}", utterance.words) };
        utterance.words = text::clip(&words, MAX_TRANSCRIPT_CHARS).into_owned();
        effects.emit(Event::PartialTranscript { utterance: utterance.id.clone(), text: utterance.words.clone() });
    }

    pub fn transcript(&mut self, id: &str, words: &str, effects: &mut Effects) {
        let text = text::clip(words.trim(), MAX_TRANSCRIPT_CHARS).into_owned();
        match self.find(id).map(|utterance| &mut utterance.stage) {
            Some(Stage::Speaking { transcript }) => *transcript = Some(text),
            Some(Stage::Noise) => {}
            Some(Stage::Stopped) | None => {
                self.unanswered.take_if(|unanswered| text.is_empty() && unanswered.as_str() == id);
                effects.emit(Event::Transcript { utterance: id.into(), text });
            }
        }
    }

    fn speaking(&self) -> Option<&UtteranceId> {
        let last = self.utterances.back()?;
        matches!(last.stage, Stage::Speaking { .. }).then_some(&last.id)
    }

    /// Ends the speech under way, and gives any transcript that was held back. A stop that names some other, known
    /// utterance is a late repeat.
    fn end_speech(&mut self, id: &str, end: Stage) -> Option<(UtteranceId, Option<String>)> {
        let utterance = if self.find(id).is_some() { self.find(id) } else { self.utterances.back_mut() }?;
        let Stage::Speaking { transcript } = &mut utterance.stage else { return None };
        let early = transcript.take();
        utterance.stage = end;
        Some((utterance.id.clone(), early))
    }

    fn find(&mut self, id: &str) -> Option<&mut Utterance> {
        self.utterances.iter_mut().find(|utterance| utterance.id.as_str() == id)
    }
}
