//! Text to speech, by Piper.

mod clause;
mod guess;
mod normalise;
mod phonemes;

use std::{collections::HashMap, fs};

pub use clause::clauses;
use phonemes::Phonemiser;
use rten::{Model, Value};
use serde::Deserialize;

use crate::{
    Error, Fault, attempt,
    models::{Cache, catalog},
    pcm,
};

const MAX_TEXT_CHARS: usize = 10_000;
/// The silence after each clause, as a share of a second.
const BREATH: usize = 8;
/// Noise in the sound, slowness, and noise in the timing. With no noise a text always sounds the same, and it is
/// recognised at least as well as with the voice's own settings.
const SCALES: [f32; 3] = [0.0, 1.0, 0.0];

pub struct Synthesiser {
    phonemiser: Phonemiser,
    model: Model,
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
        let [model, settings] = cache.fetch([catalog::VOICE, catalog::VOICE_SETTINGS], drop)?;
        attempt("load its synthesiser", || {
            Ok(Self {
                phonemiser: Phonemiser::new(),
                model: Model::load_file(model)?,
                settings: serde_json::from_slice(&fs::read(settings)?)?,
            })
        })
    }

    /// Up to 10,000 characters of plain text, as mono sound. The same text gives the same sound.
    pub fn say(&self, text: &str, sample_rate: u32) -> Result<Vec<i16>, Error> {
        attempt("speak", || {
            if text.chars().nth(MAX_TEXT_CHARS).is_some() {
                return Err(format!("the text is longer than {MAX_TEXT_CHARS} characters").into());
            }
            let own_rate = self.settings.audio.sample_rate;
            let mut sound = Vec::new();
            // Split after spelling out, which can make a clause many times longer.
            let words = normalise::spell_out(text);
            for clause in clauses(&words).into_iter().filter(|clause| clause.contains(char::is_alphabetic)) {
                sound.extend(self.voice(&self.phonemiser.phonemes(clause)?)?);
                sound.resize(sound.len() + own_rate as usize / BREATH, 0.0);
            }
            Ok(pcm::from_float(&pcm::resample(sound, own_rate, sample_rate)?))
        })
    }

    fn voice(&self, phonemes: &str) -> Result<Vec<f32>, Fault> {
        // Piper's marks: `^` begins, `$` ends, and `_` follows every symbol but the last.
        let known = phonemes.chars().filter(|symbol| self.settings.phoneme_id_map.contains_key(symbol));
        let symbols = ['^'].into_iter().chain(known).flat_map(|symbol| [symbol, '_']).chain(['$']);
        let ids: Vec<i32> =
            symbols.filter_map(|symbol| self.settings.phoneme_id_map.get(&symbol)).flatten().copied().collect();
        let node = |name| self.model.node_id(name);
        let inputs = vec![
            (node("input_lengths")?, Value::from_shape([1], vec![ids.len() as i32])?.into()),
            (node("input")?, Value::from_shape([1, ids.len()], ids)?.into()),
            (node("scales")?, Value::from_shape([3], SCALES.to_vec())?.into()),
        ];
        let [output] = self.model.run_n(inputs, [node("output")?], None)?;
        let (_, mut sound) = output.into_shape_vec::<f32, 4>()?;
        pcm::level(&mut sound, 0.8, 4.0);
        Ok(sound)
    }
}
