//! From a microphone's sound to clips that are worth recognising. No I/O and no clock: time is counted in frames.

mod detector;
mod endpointer;

pub use detector::Detector;
pub use endpointer::{Clip, Edge, Endpointer, Pace};

pub const FRAME_MS: u32 = 16;
pub const FRAME_SAMPLES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub samples: [i16; FRAME_SAMPLES],
    pub sound: Sound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sound {
    /// Silence, steady noise or a hum.
    Background,
    /// Like speech, but with no pitch: a consonant, or a noise as it sets in.
    Unpitched,
    /// Speech with the pitch of a voice.
    Pitched,
}
