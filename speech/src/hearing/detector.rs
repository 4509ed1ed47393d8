//! Judges each frame of sound.

use super::{FRAME_SAMPLES, Frame, Sound};

const SPEECH_SCORE: f32 = 0.5;
/// Pitch is sought at a quarter of the rate, which also averages hiss away.
const DECIMATION: usize = 4;
/// 48 ms.
const PITCH_WINDOW: usize = 3 * FRAME_SAMPLES / DECIMATION;
/// 400 Hz down to 65 Hz.
const PERIODS: std::ops::RangeInclusive<usize> = 10..=61;
const PITCHED_CORRELATION: f32 = 0.5;

/// One for each stream of 16 kHz sound.
pub struct Detector {
    network: Box<earshot::Detector>,
    /// Less than a frame.
    leftover: Vec<i16>,
    recent: [f32; PITCH_WINDOW],
}

impl Default for Detector {
    fn default() -> Self {
        Self { network: Box::default(), leftover: Vec::new(), recent: [0.0; PITCH_WINDOW] }
    }
}

impl Detector {
    /// The frames that `samples` complete.
    pub fn push(&mut self, samples: &[i16]) -> Vec<Frame> {
        let sound = [&self.leftover, samples].concat();
        let (frames, leftover) = sound.as_chunks();
        self.leftover = leftover.to_vec();
        frames.iter().map(|samples| Frame { sound: self.judge(samples), samples: *samples }).collect()
    }

    fn judge(&mut self, samples: &[i16; FRAME_SAMPLES]) -> Sound {
        const FRESH: usize = FRAME_SAMPLES / DECIMATION;
        self.recent.copy_within(FRESH.., 0);
        for (slot, group) in self.recent[PITCH_WINDOW - FRESH..].iter_mut().zip(samples.chunks(DECIMATION)) {
            *slot = group.iter().copied().map(f32::from).sum();
        }
        if self.network.predict_i16(samples) < SPEECH_SCORE {
            Sound::Background
        } else if has_pitch(&self.recent) {
            Sound::Pitched
        } else {
            Sound::Unpitched
        }
    }
}

/// Whether the sound repeats at the period of a voice. The network alone takes the onset of any noise for speech.
fn has_pitch(sound: &[f32]) -> bool {
    let mean = sound.iter().sum::<f32>() / sound.len() as f32;
    let sound: Vec<f32> = sound.iter().map(|sample| sample - mean).collect();
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let likeness = |lag: usize| {
        let (early, late) = (&sound[..sound.len() - lag], &sound[lag..]);
        (lag, dot(early, late) / (dot(early, early) * dot(late, late)).sqrt())
    };
    // Rumble resembles itself at every short lag; a voice first differs, then comes round again.
    let mut after_dip = (1..=*PERIODS.end()).map(likeness).skip_while(|(_, likeness)| *likeness > 0.0);
    after_dip.any(|(lag, likeness)| PERIODS.contains(&lag) && likeness > PITCHED_CORRELATION)
}
