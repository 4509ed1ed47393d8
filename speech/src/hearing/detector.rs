//! Judges each frame of sound.

use super::{FRAME_SAMPLES, Frame, Sound};
use crate::{Error, SAMPLE_RATE, attempt, pcm::StreamResampler};

const SPEECH_SCORE: f32 = 0.5;
/// Pitch is sought at a quarter of the rate, which also averages hiss away.
const DECIMATION: usize = 4;
/// 48 ms.
const PITCH_WINDOW: usize = 3 * FRAME_SAMPLES / DECIMATION;
/// 400 Hz down to 65 Hz.
const PERIODS: std::ops::RangeInclusive<usize> = 10..=61;
const PITCHED_CORRELATION: f32 = 0.5;
/// A hum is still the same after 64 to 84 ms, which covers any period down to 50 Hz. No voice is that steady.
const HUM_LAGS: std::ops::RangeInclusive<usize> = 256..=336;
/// 32 ms.
const HUM_WINDOW: usize = 128;
const HUM_CORRELATION: f32 = 0.95;
const RECENT: usize = HUM_WINDOW + *HUM_LAGS.end();

/// One for each stream of sound, which by default is at [`SAMPLE_RATE`].
pub struct Detector {
    resampler: Option<StreamResampler>,
    network: Box<earshot::Detector>,
    /// Less than a frame.
    leftover: Vec<i16>,
    recent: [f32; RECENT],
}

impl Default for Detector {
    fn default() -> Self {
        Self { resampler: None, network: Box::default(), leftover: Vec::new(), recent: [0.0; RECENT] }
    }
}

impl Detector {
    /// For sound at 8 to 96 kHz. Its frames are at [`SAMPLE_RATE`] all the same.
    pub fn at_rate(sample_rate: u32) -> Result<Self, Error> {
        let resampler = (sample_rate != SAMPLE_RATE).then(|| StreamResampler::new(sample_rate, SAMPLE_RATE));
        attempt("detect speech", || Ok(Self { resampler: resampler.transpose()?, ..Self::default() }))
    }

    /// The frames that `samples` complete.
    pub fn push(&mut self, samples: &[i16]) -> Vec<Frame> {
        let resampled = self.resampler.as_mut().map(|resampler| resampler.push(samples));
        let sound = [&self.leftover, resampled.as_deref().unwrap_or(samples)].concat();
        let (frames, leftover) = sound.as_chunks();
        self.leftover = leftover.to_vec();
        frames.iter().map(|samples| Frame { sound: self.judge(samples), samples: *samples }).collect()
    }

    fn judge(&mut self, samples: &[i16; FRAME_SAMPLES]) -> Sound {
        const FRESH: usize = FRAME_SAMPLES / DECIMATION;
        self.recent.copy_within(FRESH.., 0);
        for (slot, group) in self.recent[RECENT - FRESH..].iter_mut().zip(samples.chunks(DECIMATION)) {
            *slot = group.iter().copied().map(f32::from).sum();
        }
        if self.network.predict_i16(samples) < SPEECH_SCORE || is_hum(&self.recent) {
            Sound::Background
        } else if has_pitch(&self.recent[RECENT - PITCH_WINDOW..]) {
            Sound::Pitched
        } else {
            Sound::Unpitched
        }
    }
}

/// Whether the sound repeats at the period of a voice. The network alone takes the onset of any noise for speech.
fn has_pitch(sound: &[f32]) -> bool {
    let sound = centred(sound);
    let likeness = |lag: usize| (lag, correlation(&sound[..sound.len() - lag], &sound[lag..]));
    // Rumble resembles itself at every short lag; a voice first differs, then comes round again.
    let mut after_dip = (1..=*PERIODS.end()).map(likeness).skip_while(|(_, likeness)| *likeness > 0.0);
    after_dip.any(|(lag, likeness)| PERIODS.contains(&lag) && likeness > PITCHED_CORRELATION)
}

fn is_hum(sound: &[f32; RECENT]) -> bool {
    let sound = centred(sound);
    let window = |lag: usize| &sound[RECENT - HUM_WINDOW - lag..RECENT - lag];
    HUM_LAGS.into_iter().any(|lag| correlation(window(0), window(lag)) > HUM_CORRELATION)
}

fn centred(sound: &[f32]) -> Vec<f32> {
    let mean = sound.iter().sum::<f32>() / sound.len() as f32;
    sound.iter().map(|sample| sample - mean).collect()
}

fn correlation(a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}
