//! Sample formats and rates.

use rubato::{
    Async, FixedAsync, Resampler, SincInterpolationParameters, WindowFunction,
    audioadapter_buffers::direct::InterleavedSlice,
};

use crate::Fault;

const CHUNK: usize = 512;
const FULL_SCALE: f32 = 32_768.0;

pub fn to_float(samples: &[i16]) -> Vec<f32> {
    samples.iter().map(|&sample| f32::from(sample) / FULL_SCALE).collect()
}

pub fn from_float(samples: &[f32]) -> Vec<i16> {
    samples.iter().map(|sample| (sample * FULL_SCALE) as i16).collect()
}

/// Scales a clip so that its loudest sample is `peak`, but never up by more than `max_gain`.
pub fn level(samples: &mut [f32], peak: f32, max_gain: f32) {
    let loudest = samples.iter().fold(0.0, |loudest, sample| sample.abs().max(loudest));
    let gain = (peak / loudest).min(max_gain);
    samples.iter_mut().for_each(|sample| *sample *= gain);
}

pub fn resample(samples: Vec<f32>, from: u32, to: u32) -> Result<Vec<f32>, Fault> {
    if from == 0 {
        return Err("a sample rate cannot be 0".into());
    }
    if from == to || samples.is_empty() {
        return Ok(samples);
    }
    let mut resampler = sinc(from, to)?;
    let input = InterleavedSlice::new(&samples, 1, samples.len())?;
    Ok(resampler.process_all(&input, samples.len(), None)?.take_data())
}

fn sinc(from: u32, to: u32) -> Result<Async<f32>, Fault> {
    let filter = SincInterpolationParameters::new(64, WindowFunction::BlackmanHarris2);
    Ok(Async::new_sinc(f64::from(to) / f64::from(from), 1.0, &filter, CHUNK, 1, FixedAsync::Input)?)
}

/// For sound that comes a piece at a time.
pub struct StreamResampler {
    resampler: Box<Async<f32>>,
    /// Less than a chunk.
    leftover: Vec<f32>,
}

impl StreamResampler {
    pub fn new(from: u32, to: u32) -> Result<Self, Fault> {
        if !(8_000..=96_000).contains(&from) {
            return Err(format!("{from} Hz is not between 8 and 96 kHz").into());
        }
        Ok(Self { resampler: Box::new(sinc(from, to)?), leftover: Vec::new() })
    }

    pub fn push(&mut self, samples: &[i16]) -> Vec<i16> {
        self.leftover.extend(to_float(samples));
        let whole: Vec<f32> = self.leftover.drain(..self.leftover.len() / CHUNK * CHUNK).collect();
        let convert = |chunk| {
            let input = InterleavedSlice::new(chunk, 1, CHUNK).expect("the chunk is whole");
            from_float(&self.resampler.process(&input, None).expect("the chunk is whole").take_data())
        };
        whole.chunks(CHUNK).flat_map(convert).collect()
    }
}
