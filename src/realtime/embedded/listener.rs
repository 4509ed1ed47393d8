//! The user's spoken turn: its words so far, and when it is over. Time is the length of the sound heard.
//!
//! A turn ends in two steps. After a short silence it is answered. Until a longer one it may still be reopened, and
//! only then is it settled, so that anything can be done about it.

use std::collections::{BTreeMap, VecDeque};

use qwenaudio_speech::{
    hearing::{Clip, Edge, Endpointer, Frame, Pace},
    router,
};

/// The silences after which a turn is answered, and settled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Patience {
    pub answer_ms: u32,
    pub settle_ms: u32,
}

impl Patience {
    /// A whole sentence that can be answered at no risk.
    pub const BRISK: Self = Self { answer_ms: 256, settle_ms: 1500 };
    /// A word or two, which often open a longer sentence.
    pub const MEASURED: Self = Self { answer_ms: 560, ..Self::BRISK };
    pub const CONSENT: Self = Self::once(800);
    /// There is nothing to say until it is done.
    pub const DEED: Self = Self::once(1200);
    pub const UNFINISHED: Self = Self::once(2200);
    const NO_WORDS: Self = Self::once(480);

    const fn once(ms: u32) -> Self {
        Self { answer_ms: ms, settle_ms: ms }
    }
}

pub struct Listener {
    endpointer: Endpointer,
    turn: Option<Turn>,
}

#[derive(Default)]
struct Turn {
    stage: Stage,
    /// The words of each part.
    parts: BTreeMap<usize, String>,
    unrecognised: VecDeque<Clip>,
    /// The part that the recogniser has now.
    recognising: Option<usize>,
    flaw: Option<Flaw>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Open,
    /// It is settled after this much silence.
    Answered(u32),
    /// A speaker who has been answered too soon once is not interrupted again.
    Reopened,
}

/// Why a turn's words are incomplete, and must not be acted on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    TooLong,
    Unrecognised,
}

pub enum Opening {
    New,
    /// The next ending has all the words of the last one again.
    Reopened,
}

pub enum Ending {
    Noise,
    Words(String),
    Flawed(String, Flaw),
}

impl Listener {
    pub fn new(pace: Pace) -> Self {
        Self { endpointer: Endpointer::new(pace), turn: None }
    }

    /// Whether a turn has been answered, but may yet be reopened.
    pub fn is_unsettled(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| matches!(turn.stage, Stage::Answered(_)))
    }

    pub fn push(&mut self, frame: &Frame) -> Option<Opening> {
        match (self.endpointer.push(frame), &mut self.turn) {
            (Some(Edge::Began), turn) => {
                *turn = Some(Turn::default());
                return Some(Opening::New);
            }
            (Some(Edge::Clip(clip)), Some(turn)) => {
                turn.unrecognised.retain(|older| older.part != clip.part);
                turn.unrecognised.push_back(clip);
            }
            (Some(Edge::Overran), Some(turn)) => turn.flaw = Some(Flaw::TooLong),
            _ => {}
        }
        let turn = self.turn.as_mut()?;
        let Stage::Answered(settle_ms) = turn.stage else { return None };
        if !self.endpointer.is_silent() {
            turn.stage = Stage::Reopened;
            return Some(Opening::Reopened);
        }
        if self.endpointer.paused_ms() >= Some(settle_ms) {
            self.settle();
        }
        None
    }

    /// Lets an answered turn stand as it is.
    pub fn settle(&mut self) {
        if self.is_unsettled() {
            self.turn = None;
            self.endpointer.close();
        }
    }

    /// Sound for the recogniser, which has one clip at a time. A clip that may be the turn's last does not wait for
    /// an older one of the same part, but replaces it.
    pub fn next_clip(&mut self) -> Option<Vec<i16>> {
        let turn = self.turn.as_mut()?;
        let is_due =
            |clip: &mut Clip| turn.recognising.is_none_or(|part| part == clip.part && self.endpointer.is_silent());
        let clip = turn.unrecognised.pop_front_if(is_due)?;
        turn.recognising = Some(clip.part);
        Some(clip.samples)
    }

    /// Takes the words of the last clip, or `None` if recognition failed, and gives all the turn's words so far.
    pub fn recognised(&mut self, words: Option<String>) -> Option<String> {
        let turn = self.turn.as_mut()?;
        let part = turn.recognising.take()?;
        let Some(words) = words else {
            turn.flaw = Some(Flaw::Unrecognised);
            return None;
        };
        turn.parts.insert(part, words);
        Some(turn.text()).filter(|text| !text.is_empty())
    }

    /// Ends the turn, if all of it has been recognised and it has been silent for as long as its words need.
    pub fn take_ending(&mut self, patience: impl FnOnce(&str) -> Patience) -> Option<Ending> {
        let paused_ms = self.endpointer.paused_ms()?;
        let turn = self.turn.as_mut().filter(|turn| turn.recognising.is_none() && turn.unrecognised.is_empty())?;
        if matches!(turn.stage, Stage::Answered(_)) {
            return None;
        }
        let text = turn.text();
        let is_wordless = router::words(&text).is_empty();
        let Patience { answer_ms, settle_ms } = match turn.flaw {
            None if text.is_empty() => Patience::NO_WORDS,
            None if !is_wordless && !router::sounds_unfinished(&text) => patience(&text),
            _ => Patience::UNFINISHED,
        };
        if paused_ms < if turn.stage == Stage::Reopened { settle_ms } else { answer_ms } {
            return None;
        }
        let flaw = turn.flaw;
        turn.stage = Stage::Answered(settle_ms);
        if paused_ms >= settle_ms {
            self.settle();
        }
        Some(match flaw {
            Some(flaw) => Ending::Flawed(text, flaw),
            None if is_wordless => Ending::Noise,
            None => Ending::Words(text),
        })
    }
}

impl Turn {
    fn text(&self) -> String {
        self.parts.values().flat_map(|part| part.split_whitespace()).collect::<Vec<_>>().join(" ")
    }
}
