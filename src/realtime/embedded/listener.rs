//! The user's spoken turn: its words so far, and when it is over. Time is the length of the sound heard.

use std::collections::{BTreeMap, VecDeque};

use qwenaudio_speech::{
    hearing::{Clip, Edge, Endpointer, Frame},
    router::{self, Intent},
};

/// The silence that ends a turn grows with the harm of acting on half of it.
const QUICK_WAIT_MS: u32 = 480;
const CONSENT_WAIT_MS: u32 = 800;
const WORK_WAIT_MS: u32 = 1200;
pub const LONGEST_WAIT_MS: u32 = 2200;

#[derive(Default)]
pub struct Listener {
    endpointer: Endpointer,
    turn: Option<Turn>,
}

#[derive(Default)]
struct Turn {
    /// The words of each part.
    parts: BTreeMap<usize, String>,
    unrecognised: VecDeque<Clip>,
    /// The part that the recogniser has now.
    recognising: Option<usize>,
    flaw: Option<Flaw>,
    /// The silence that would end the turn as it stands.
    wait_ms: u32,
}

/// Why a turn's words are incomplete, and must not be acted on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    TooLong,
    Unrecognised,
}

pub enum Ending {
    Noise,
    Words(String),
    Flawed(String, Flaw),
}

impl Listener {
    pub fn has_turn(&self) -> bool {
        self.turn.is_some()
    }

    pub fn push(&mut self, frame: &Frame) {
        match (self.endpointer.push(frame), &mut self.turn) {
            (Some(Edge::Began), turn) => *turn = Some(Turn::default()),
            (Some(Edge::Clip(clip)), Some(turn)) => {
                turn.unrecognised.retain(|older| older.part != clip.part);
                turn.unrecognised.push_back(clip);
            }
            (Some(Edge::Overran), Some(turn)) => turn.flaw = Some(Flaw::TooLong),
            _ => {}
        }
    }

    /// Sound for the recogniser, which gets one clip at a time.
    pub fn next_clip(&mut self) -> Option<Vec<i16>> {
        let turn = self.turn.as_mut().filter(|turn| turn.recognising.is_none())?;
        let clip = turn.unrecognised.pop_front()?;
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
        let text = turn.text();
        turn.wait_ms = wait_ms(&text);
        Some(text).filter(|text| !text.is_empty())
    }

    /// Ends the turn, if it has been silent for long enough and all of it has been recognised.
    pub fn take_ending(&mut self) -> Option<Ending> {
        let paused_ms = self.endpointer.paused_ms()?;
        let turn = self.turn.take_if(|turn| {
            let wait_ms = if turn.flaw.is_some() { LONGEST_WAIT_MS } else { turn.wait_ms };
            turn.recognising.is_none() && turn.unrecognised.is_empty() && paused_ms >= wait_ms
        })?;
        self.endpointer.close();
        let text = turn.text();
        Some(match turn.flaw {
            Some(flaw) => Ending::Flawed(text, flaw),
            None if router::route(&text) == Intent::Hesitation => Ending::Noise,
            None => Ending::Words(text),
        })
    }
}

impl Turn {
    fn text(&self) -> String {
        self.parts.values().flat_map(|part| part.split_whitespace()).collect::<Vec<_>>().join(" ")
    }
}

fn wait_ms(text: &str) -> u32 {
    match router::route(text) {
        _ if text.is_empty() => QUICK_WAIT_MS,
        _ if router::sounds_unfinished(text) => LONGEST_WAIT_MS,
        Intent::Hesitation | Intent::Fragment => LONGEST_WAIT_MS,
        Intent::Work | Intent::Cancel | Intent::CancelAll | Intent::UnsureCancel => WORK_WAIT_MS,
        Intent::Time | Intent::Date | Intent::Status => QUICK_WAIT_MS,
        // Also greetings and the like, which often open a longer sentence.
        _ => CONSENT_WAIT_MS,
    }
}
