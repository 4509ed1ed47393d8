//! Text to speech, by Piper.

mod clause;
mod guess;
mod normalise;
mod phonemes;

use std::{collections::HashMap, fs, ops::ControlFlow};

pub use clause::{Phraser, clauses};
pub use normalise::spell_out;
use phonemes::Phonemiser;
use rten::{Model, NodeId, Value};
use serde::Deserialize;

use crate::{
    Error, Fault, attempt,
    models::{Cache, ModelFile, catalog},
    pcm,
};

const MAX_TEXT_CHARS: usize = 10_000;
/// The silence after each clause, as a share of a second.
const BREATH: usize = 8;
/// Noise in the sound, slowness, and noise in the timing. With no noise a text always sounds the same, and it is
/// recognised at least as well as with the voice's own settings.
const SCALES: [f32; 3] = [0.0, 1.0, 0.0];
/// The model first plans a whole clause, as frames, and then spends most of its time turning them into sound. That
/// half is run on a stretch at a time, so the first sound hardly waits for the clause's length.
const PLAN_NODE: &str = "/Mul_7_output_0";
const FRAME_SAMPLES: usize = 256;
/// About 0.4 s. Each later stretch is longer by half, so that it is ready long before it is due.
const FIRST_STRETCH: usize = 36;
/// Frames on either side of a stretch that shape its sound.
const CONTEXT: usize = 8;
/// Resampled sound this near its end still depends on what follows.
const UNSETTLED_SAMPLES: usize = 256;
/// The voice's loudest sounds come to about two thirds of full scale.
const GAIN: f32 = 1.3;

pub struct Synthesiser {
    phonemiser: Phonemiser,
    model: Model,
    plan: NodeId,
    settings: Settings,
}

#[derive(Deserialize)]
struct Settings {
    audio: AudioSettings,
    phoneme_id_map: HashMap<char, Vec<i32>>,
}

#[derive(Deserialize)]
struct AudioSettings {
    sample_rate: u32,
}

impl Synthesiser {
    /// Downloads the model if need be.
    pub fn load(cache: &Cache) -> Result<Self, Error> {
        Self::load_voice(cache, catalog::VOICE, catalog::VOICE_SETTINGS)
    }

    /// Any of Piper's English voices that has one speaker.
    pub fn load_voice(cache: &Cache, model: ModelFile, settings: ModelFile) -> Result<Self, Error> {
        let [model, settings] = cache.fetch([model, settings], drop)?;
        attempt("load its synthesiser", || {
            let model = Model::load_file(model)?;
            Ok(Self {
                phonemiser: Phonemiser::new(),
                plan: model.node_id(PLAN_NODE)?,
                model,
                settings: serde_json::from_slice(&fs::read(settings)?)?,
            })
        })
    }

    /// Up to 10,000 characters of plain text, as mono sound. The same text gives the same sound.
    pub fn say(&self, text: &str, sample_rate: u32) -> Result<Vec<i16>, Error> {
        let mut sound = Vec::new();
        self.stream(text, sample_rate, |piece| {
            sound.extend(piece);
            ControlFlow::Continue(())
        })?;
        Ok(sound)
    }

    /// [`Self::say`], a piece at a time, for as long as `play` wants more.
    pub fn stream(
        &self,
        text: &str,
        sample_rate: u32,
        mut play: impl FnMut(Vec<i16>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let clauses = self.symbols(text)?;
        attempt("speak", || {
            for symbols in clauses {
                if self.voice(symbols, sample_rate, &mut play)?.is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    /// The model's input for each clause of a text.
    pub fn symbols(&self, text: &str) -> Result<Vec<Vec<i32>>, Error> {
        attempt("speak", || {
            if text.chars().nth(MAX_TEXT_CHARS).is_some() {
                return Err(format!("the text is longer than {MAX_TEXT_CHARS} characters").into());
            }
            let ids = &self.settings.phoneme_id_map;
            let symbols = |clause| {
                let phonemes = self.phonemiser.phonemes(clause)?;
                // Piper's marks: `^` begins, `$` ends, and `_` follows every symbol but the last.
                let known = phonemes.chars().filter(|symbol| ids.contains_key(symbol));
                let symbols = ['^'].into_iter().chain(known).flat_map(|symbol| [symbol, '_']).chain(['$']);
                Ok(symbols.filter_map(|symbol| ids.get(&symbol)).flatten().copied().collect())
            };
            // Split after spelling out, which can make a clause many times longer.
            let words = spell_out(text);
            clauses(&words).into_iter().filter(|clause| clause.contains(char::is_alphabetic)).map(symbols).collect()
        })
    }

    fn voice(
        &self,
        symbols: Vec<i32>,
        sample_rate: u32,
        play: &mut impl FnMut(Vec<i16>) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Fault> {
        let node = |name| self.model.node_id(name);
        let inputs = vec![
            (node("input_lengths")?, Value::from_shape([1], vec![symbols.len() as i32])?.into()),
            (node("input")?, Value::from_shape([1, symbols.len()], symbols)?.into()),
            (node("scales")?, Value::from_shape([3], SCALES.to_vec())?.into()),
        ];
        let [plan] = self.model.run_n(inputs, [self.plan], None)?;
        let ([_, channels, frames], plan) = plan.into_shape_vec::<f32, 3>()?;
        let own_rate = self.settings.audio.sample_rate;
        let (mut sound, mut played) = (Vec::new(), 0);
        let (mut start, mut stretch) = (0, FIRST_STRETCH);
        while start < frames {
            let end = frames.min(start + stretch);
            let (from, to) = (start.saturating_sub(CONTEXT), frames.min(end + CONTEXT));
            let part: Vec<f32> = plan.chunks(frames).flat_map(|channel| &channel[from..to]).copied().collect();
            let part = Value::from_shape([1, channels, to - from], part)?;
            let [output] = self.model.run_n(vec![(self.plan, part.into())], [node("output")?], None)?;
            let (_, output) = output.into_shape_vec::<f32, 4>()?;
            let own = &output[(start - from) * FRAME_SAMPLES..(end - from) * FRAME_SAMPLES];
            sound.extend(own.iter().map(|sample| sample * GAIN));
            let (breath, unsettled) =
                if end == frames { (own_rate as usize / BREATH, 0) } else { (0, UNSETTLED_SAMPLES) };
            sound.resize(sound.len() + breath, 0.0);
            // From the clause's start each time, which costs little and leaves no seams.
            let resampled = pcm::resample(sound.clone(), own_rate, sample_rate)?;
            let settled = resampled.len().saturating_sub(unsettled).max(played);
            if play(pcm::from_float(&resampled[played..settled])).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            (start, stretch, played) = (end, stretch * 3 / 2, settled);
        }
        Ok(ControlFlow::Continue(()))
    }
}
