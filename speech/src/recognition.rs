//! Speech to text, by Moonshine.

use std::{collections::HashMap, fs, path::Path};

use rten::{Model, ModelOptions, NodeId, Value, ValueOrView};
use serde::Deserialize;

use crate::{
    Error, Fault, SAMPLE_RATE, attempt,
    models::{Cache, catalog},
    pcm,
};

const START_TOKEN: i32 = 1;
const END_TOKEN: i32 = 2;
const LAYERS: usize = 8;
const EMPTY_MEMORY: [usize; 4] = [1, 8, 0, 52];
const SECOND: usize = SAMPLE_RATE as usize;
const MAX_SECONDS: usize = 60;
/// More than anyone says; it ends a decoder that has begun to repeat itself.
const TOKENS_PER_SECOND: usize = 8;
/// The model fails on a very short clip, and may say a tightly trimmed one twice. Silence goes only at the end:
/// after a silent opening it hears nothing at all in a single word.
const PADDING: usize = SECOND / 4;

pub struct Recogniser {
    encoder: Model,
    decoder: Model,
    /// The bytes of each token that stands for text.
    vocabulary: HashMap<i32, Vec<u8>>,
}

/// What was heard in a clip. Given with a longer clip of the same speech, its tokens are checked all at once instead
/// of being decoded one by one.
#[derive(Clone, Debug, Default)]
pub struct Heard {
    pub text: String,
    tokens: Vec<i32>,
    samples: usize,
}

impl From<String> for Heard {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// Keys or values that the decoder carries from one step to the next.
struct Memory {
    input: NodeId,
    output: NodeId,
    value: Value,
}

impl Memory {
    fn keep_first(&mut self, tokens: usize) -> Result<(), Fault> {
        let ([_, heads, held, width], values) = self.value.clone().into_shape_vec::<f32, 4>()?;
        let kept: Vec<f32> = values.chunks(held * width).flat_map(|head| &head[..tokens * width]).copied().collect();
        self.value = Value::from_shape([1, heads, tokens, width], kept)?;
        Ok(())
    }
}

impl Recogniser {
    /// Downloads the model if need be.
    pub fn load(cache: &Cache) -> Result<Self, Error> {
        let [encoder, decoder, vocabulary] =
            cache.fetch([catalog::ENCODER, catalog::DECODER, catalog::VOCABULARY], drop)?;
        // Otherwise every step of the decoder lays all its weights out again.
        let mut options = ModelOptions::with_all_ops();
        options.prepack_weights(true);
        attempt("load its recogniser", || {
            Ok(Self {
                encoder: options.load_file(encoder)?,
                decoder: options.load_file(decoder)?,
                vocabulary: read_vocabulary(&vocabulary)?,
            })
        })
    }

    /// The words in up to a minute of mono sound; empty if there are none.
    pub fn recognise(&self, samples: &[i16], sample_rate: u32) -> Result<String, Error> {
        self.hear(samples, sample_rate, &Heard::default(), &|| true).map(|heard| heard.text)
    }

    /// [`Self::recognise`], helped by what was heard `before`, and given up as soon as it is not wanted.
    pub fn hear(
        &self,
        samples: &[i16],
        sample_rate: u32,
        before: &Heard,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Heard, Error> {
        attempt("recognise speech", || {
            if samples.len() > MAX_SECONDS * sample_rate as usize {
                return Err(format!("the sound is longer than {MAX_SECONDS} seconds").into());
            }
            let mut sound = pcm::resample(pcm::to_float(samples), sample_rate, SAMPLE_RATE)?;
            pcm::level(&mut sound, 0.7, 20.0);
            sound.resize(sound.len() + PADDING, 0.0);
            let max_tokens = sound.len().div_ceil(SECOND) * TOKENS_PER_SECOND;
            let encoded = self.encoder.run_one(Value::from_shape([1, sound.len()], sound)?.into(), None)?;
            let guess = if before.samples <= samples.len() { &before.tokens[..] } else { &[] };
            let tokens = self.decode(&encoded, guess, max_tokens, is_wanted)?;
            let bytes: Vec<u8> =
                tokens.iter().filter_map(|token| self.vocabulary.get(token)).flatten().copied().collect();
            let text = modernise(said_once(String::from_utf8_lossy(&bytes).trim()));
            Ok(Heard { text, tokens, samples: samples.len() })
        })
    }

    fn decode(
        &self,
        encoded: &Value,
        guess: &[i32],
        max_tokens: usize,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Vec<i32>, Fault> {
        let node = |name| self.decoder.node_id(name);
        let mut memories = self.memories("decoder")?;
        let growing = memories.len();
        memories.extend(self.memories("encoder")?);
        let mut tokens = Vec::new();
        while tokens.len() < max_tokens && tokens.last() != Some(&END_TOKEN) {
            if !is_wanted() {
                return Err("its result is no longer wanted".into());
            }
            let previous = tokens.last().copied();
            let given = previous.map_or_else(|| [&[START_TOKEN], guess].concat(), |token| vec![token]);
            let mut inputs: Vec<(NodeId, ValueOrView)> = vec![
                (node("input_ids")?, Value::from_shape([1, given.len()], given.clone())?.into()),
                (node("use_cache_branch")?, Value::from_shape([1], vec![i32::from(previous.is_some())])?.into()),
                (node("encoder_hidden_states")?, encoded.into()),
            ];
            inputs.extend(memories.iter().map(|memory| (memory.input, (&memory.value).into())));
            // What the decoder remembers of the sound is worked out in the first step alone.
            let changing = if previous.is_some() { growing } else { memories.len() };
            let outputs: Vec<_> =
                memories[..changing].iter().map(|memory| memory.output).chain([node("logits")?]).collect();
            let mut values = self.decoder.run(inputs, &outputs, None)?;
            let ([.., choices], scores) = values.pop().ok_or("the decoder gave nothing")?.into_shape_vec::<f32, 3>()?;
            memories.iter_mut().zip(values).for_each(|(memory, value)| memory.value = value);
            for (at, scores) in scores.chunks(choices).enumerate() {
                let best = (0..).zip(scores).max_by(|a, b| a.1.total_cmp(b.1)).map_or(END_TOKEN, |(token, _)| token);
                tokens.push(best);
                if given.get(at + 1).is_some_and(|guessed| *guessed != best) {
                    memories[..growing].iter_mut().try_for_each(|memory| memory.keep_first(at + 1))?;
                    break;
                }
            }
        }
        tokens.pop_if(|token| *token == END_TOKEN);
        Ok(tokens)
    }

    fn memories(&self, side: &str) -> Result<Vec<Memory>, Fault> {
        (0..LAYERS)
            .flat_map(|layer| ["key", "value"].map(|part| format!("{layer}.{side}.{part}")))
            .map(|name| {
                Ok(Memory {
                    input: self.decoder.node_id(&format!("past_key_values.{name}"))?,
                    output: self.decoder.node_id(&format!("present.{name}"))?,
                    value: Value::from_shape(EMPTY_MEMORY, Vec::<f32>::new())?,
                })
            })
            .collect()
    }
}

fn read_vocabulary(path: &Path) -> Result<HashMap<i32, Vec<u8>>, Fault> {
    #[derive(Deserialize)]
    struct Tokenizer {
        model: Pieces,
    }
    #[derive(Deserialize)]
    struct Pieces {
        vocab: HashMap<String, i32>,
    }
    let bytes_of = |piece: &str| {
        let raw = piece.strip_prefix("<0x").and_then(|hex| u8::from_str_radix(hex.trim_end_matches('>'), 16).ok());
        raw.map_or_else(|| piece.replace('▁', " ").into_bytes(), |byte| vec![byte])
    };
    let pieces = serde_json::from_slice::<Tokenizer>(&fs::read(path)?)?.model.vocab;
    Ok(pieces.iter().filter(|(_, id)| **id > END_TOKEN).map(|(piece, id)| (*id, bytes_of(piece))).collect())
}

/// The model learnt from old books, and keeps some of their hyphens.
fn modernise(text: &str) -> String {
    let spellings = [("o-day", "oday"), ("o-morrow", "omorrow"), ("o-night", "onight"), ("alf-past", "alf past")];
    spellings.iter().fold(text.into(), |text, (old, new)| text.replace(old, new))
}

/// The first sentence, if all the rest only repeats it.
fn said_once(text: &str) -> &str {
    let mut sentences = text.split_inclusive(['.', '?', '!']);
    let first = sentences.next().unwrap_or_default();
    let bare = |sentence: &str| sentence.trim_end_matches(['.', '?', '!']).trim().to_lowercase();
    let repeats = |sentence: &str| sentence.starts_with(' ') && bare(sentence) == bare(first);
    if sentences.all(repeats) { first } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_spellings_are_brought_up_to_date() {
        assert_eq!(modernise("To-morrow at half-past two, my to-do list"), "Tomorrow at half past two, my to-do list");
    }

    #[test]
    fn only_a_whole_repetition_is_dropped() {
        assert_eq!(said_once("Run the tests. run the tests"), "Run the tests.");
        for text in ["", "Yes.", "Yes. Yes. No.", "Yes. Yes, but wait.", "1.1", "Well..."] {
            assert_eq!(said_once(text), text);
        }
    }
}
