//! Finds where speech begins and pauses. Whether a pause ends the turn depends on the words, so the caller decides.

use std::collections::VecDeque;

use super::{FRAME_MS, FRAME_SAMPLES, Frame, Sound};

/// Speech begins once a burst of sound has lasted this long, with this much pitch in it.
const ONSET_MS: u32 = 144;
const ONSET_PITCH_MS: u32 = 48;
/// A burst survives a gap this long, such as the closure of a "t".
const ONSET_GAP_MS: u32 = 48;
/// A burst that has shown no pitch by now is noise.
const MAX_ONSET_MS: u32 = 480;
/// Kept from before a burst, so that a soft first sound is not lost.
const PRE_ROLL_MS: u32 = 192;
/// Sound that has had no pitch for this long is noise that has outlasted the speech.
const MAX_UNPITCHED_MS: u32 = 960;
const PAUSE_MS: u32 = 240;
/// An eager clip is cut after this much silence, so that its words are known by the time that it proves a pause.
const EAGER_PAUSE_MS: u32 = 64;
/// Speech with no silence in it is shown this often, or less as it grows and takes longer to recognise.
const GLIMPSE_MS: u32 = 640;
/// The recogniser is slow and unsure on long clips. A part ends at the first pause after the shorter time, or else
/// at the longer one.
const PART_MS: u32 = 10_000;
const MAX_PART_MS: u32 = 25_000;

/// One part of an utterance so far. It replaces any earlier clip of the same part.
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    pub part: usize,
    pub samples: Vec<i16>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edge {
    /// An utterance has begun. It lasts until [`Endpointer::close`].
    Began,
    Clip(Clip),
    /// The utterance has passed [`Endpointer::MAX_UTTERANCE_MS`], and gives no more clips.
    Overran,
}

/// How often clips are cut.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// At each pause.
    #[default]
    Sparing,
    /// Also during speech, and as soon as a pause may have begun.
    Eager,
}

#[derive(Default)]
pub struct Endpointer {
    pace: Pace,
    state: State,
    pre_roll: VecDeque<[i16; FRAME_SAMPLES]>,
    burst: Burst,
    /// Since the last frame of speech.
    silence_ms: u32,
    unpitched_ms: u32,
    /// Of the whole utterance, without its pauses.
    speech_ms: u32,
    part: usize,
    samples: Vec<i16>,
    /// Since the last clip.
    unclipped_ms: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Idle,
    Speaking,
    Paused,
}

/// Sound that may turn out to be speech.
#[derive(Default)]
struct Burst {
    /// With its gaps.
    ms: u32,
    pitch_ms: u32,
    gap_ms: u32,
}

impl Burst {
    fn add(&mut self, sound: Sound) {
        match sound {
            Sound::Background if self.ms == 0 => return,
            Sound::Background => self.gap_ms += FRAME_MS,
            Sound::Unpitched => self.gap_ms = 0,
            Sound::Pitched => (self.gap_ms, self.pitch_ms) = (0, self.pitch_ms + FRAME_MS),
        }
        self.ms += FRAME_MS;
        if self.gap_ms > ONSET_GAP_MS || self.ms > MAX_ONSET_MS {
            *self = Self::default();
        }
    }

    fn is_speech(&self) -> bool {
        self.ms >= ONSET_MS && self.pitch_ms >= ONSET_PITCH_MS && self.gap_ms == 0
    }
}

impl Endpointer {
    pub const MAX_UTTERANCE_MS: u32 = 120_000;

    pub fn new(pace: Pace) -> Self {
        Self { pace, ..Self::default() }
    }

    pub fn push(&mut self, frame: &Frame) -> Option<Edge> {
        self.silence_ms = self.silence_ms.saturating_add(FRAME_MS);
        self.unpitched_ms = if frame.sound == Sound::Pitched { 0 } else { self.unpitched_ms.saturating_add(FRAME_MS) };
        if self.state == State::Speaking { self.record(frame) } else { self.await_speech(frame) }
    }

    /// How long the open utterance has been paused. `None` while a sound may yet prove to be more of it.
    pub fn paused_ms(&self) -> Option<u32> {
        (self.state == State::Paused && self.burst.ms == 0).then_some(self.silence_ms)
    }

    /// Whether the last frame was no part of an utterance's speech.
    pub fn is_silent(&self) -> bool {
        self.silence_ms > 0
    }

    /// Ends the utterance: the next speech begins a new one.
    pub fn close(&mut self) {
        *self = Self { pre_roll: std::mem::take(&mut self.pre_roll), ..Self::new(self.pace) };
    }

    fn await_speech(&mut self, frame: &Frame) -> Option<Edge> {
        if self.pre_roll.len() as u32 >= (PRE_ROLL_MS + MAX_ONSET_MS) / FRAME_MS {
            self.pre_roll.pop_front();
        }
        self.pre_roll.push_back(frame.samples);
        self.burst.add(frame.sound);
        if !self.burst.is_speech() {
            return None;
        }
        let surplus = self.pre_roll.len().saturating_sub(((PRE_ROLL_MS + self.burst.ms) / FRAME_MS) as usize);
        self.samples.extend(self.pre_roll.drain(..).skip(surplus).flatten());
        self.burst = Burst::default();
        self.silence_ms = 0;
        (std::mem::replace(&mut self.state, State::Speaking) == State::Idle).then_some(Edge::Began)
    }

    fn record(&mut self, frame: &Frame) -> Option<Edge> {
        if frame.sound != Sound::Background && self.unpitched_ms <= MAX_UNPITCHED_MS {
            self.silence_ms = 0;
        }
        if self.silence_ms >= PAUSE_MS {
            self.state = State::Paused;
        }
        let was_within_limit = self.speech_ms <= Self::MAX_UTTERANCE_MS;
        self.speech_ms = self.speech_ms.saturating_add(FRAME_MS);
        if self.speech_ms > Self::MAX_UTTERANCE_MS {
            self.samples.clear();
            return was_within_limit.then_some(Edge::Overran);
        }
        self.samples.extend(frame.samples);
        let part_ms = (self.samples.len() / FRAME_SAMPLES) as u32 * FRAME_MS;
        self.unclipped_ms += FRAME_MS;
        let is_full = part_ms >= if self.state == State::Paused { PART_MS } else { MAX_PART_MS };
        let is_due = match self.pace {
            Pace::Sparing => self.state == State::Paused,
            Pace::Eager if self.silence_ms > 0 => self.silence_ms == EAGER_PAUSE_MS,
            Pace::Eager => self.unclipped_ms >= GLIMPSE_MS.max(part_ms / 3),
        };
        if !is_due && !is_full {
            return None;
        }
        self.unclipped_ms = 0;
        let clip = Clip { part: self.part, samples: self.samples.clone() };
        if is_full {
            self.part += 1;
            self.samples.clear();
        }
        Some(Edge::Clip(clip))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Sound::*, *};

    fn play(endpointer: &mut Endpointer, script: &[(Sound, u32)]) -> Vec<Edge> {
        let frames = script.iter().flat_map(|&(sound, ms)| {
            let frame = Frame { samples: [i16::from(sound != Background); FRAME_SAMPLES], sound };
            std::iter::repeat_n(frame, (ms / FRAME_MS) as usize)
        });
        frames.filter_map(|frame| endpointer.push(&frame)).collect()
    }

    /// Each clip is shown as its part and the milliseconds of sound in it.
    #[track_caller]
    fn check(script: &[(Sound, u32)], expected: &str) {
        check_at(Pace::Sparing, script, expected);
    }

    #[track_caller]
    fn check_at(pace: Pace, script: &[(Sound, u32)], expected: &str) {
        let describe = |edge| match edge {
            Edge::Clip(Clip { part, samples }) => {
                format!("{part}:{}", samples.iter().filter(|s| **s != 0).count() / 16)
            }
            edge => format!("{edge:?}"),
        };
        let edges: Vec<_> = play(&mut Endpointer::new(pace), script).into_iter().map(describe).collect();
        assert_eq!(edges.join(" "), expected);
    }

    #[test]
    fn noise_and_blips_begin_nothing() {
        check(&[(Unpitched, 8000), (Background, 800), (Pitched, 96), (Background, 800)], "");
    }

    #[test]
    fn a_clip_holds_the_sound_from_before_speech_was_sure() {
        check(&[(Background, 1600), (Unpitched, 160), (Pitched, 320), (Background, 800)], "Began 0:480");
    }

    #[test]
    fn speech_after_a_pause_joins_the_same_clip() {
        check(&[(Pitched, 800), (Background, 960), (Pitched, 800), (Background, 320)], "Began 0:800 0:1600");
    }

    #[test]
    fn eager_clips_come_during_speech_and_early_in_a_pause() {
        check_at(Pace::Eager, &[(Pitched, 1600), (Background, EAGER_PAUSE_MS)], "Began 0:784 0:1424 0:1600");
        check_at(Pace::Eager, &[(Pitched, 320), (Background, 2000)], "Began 0:320");
    }

    #[test]
    fn noise_that_outlasts_speech_does_not_hold_the_turn() {
        check(&[(Pitched, 800), (Unpitched, 60_000)], "Began 0:2000");
    }

    #[test]
    fn a_long_utterance_comes_in_parts() {
        check(&[(Pitched, 12_000), (Background, 480), (Pitched, 800), (Background, 320)], "Began 0:12000 1:800");
    }

    #[test]
    fn a_monologue_overruns_once() {
        check(&[(Pitched, 600_000), (Background, 800)], "Began 0:25008 1:25008 2:25008 3:25008 Overran");
    }

    #[test]
    fn a_doubtful_sound_holds_the_pause_without_restarting_it() {
        let mut endpointer = Endpointer::default();
        play(&mut endpointer, &[(Pitched, 480), (Background, 480), (Unpitched, 96)]);
        assert_eq!(endpointer.paused_ms(), None);
        play(&mut endpointer, &[(Background, 160)]);
        assert_eq!(endpointer.paused_ms(), Some(736));
        endpointer.close();
        assert_eq!(play(&mut endpointer, &[(Pitched, 480)]), [Edge::Began]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn clips_are_bounded_and_follow_one_beginning(
            script in prop::collection::vec((prop::sample::select(&[Background, Unpitched, Pitched][..]), 0..9000u32), 0..20),
        ) {
            for (index, edge) in play(&mut Endpointer::default(), &script).into_iter().enumerate() {
                prop_assert_eq!(edge == Edge::Began, index == 0);
                if let Edge::Clip(clip) = edge {
                    prop_assert!(clip.samples.len() as u32 / 16 <= MAX_PART_MS + FRAME_MS);
                }
            }
        }
    }
}
