//! The Llama network, which remembers what it has worked out for the last text that it read.

use rayon::prelude::*;

use super::{
    matrix::dot,
    weights::{HEAD, Layer, Shape, Weights},
};

const EPSILON: f32 = 1e-5;

type Head = [f32; HEAD];
/// The sine and cosine by which a position turns each pair of a head's values.
type Turn = [(f32, f32); HEAD / 2];

pub struct Transformer {
    shape: Shape,
    weights: Weights,
    tokens: Vec<u32>,
    /// For each layer and key head.
    memories: Vec<Vec<Memory>>,
}

/// An entry for each of [`Transformer::tokens`].
#[derive(Clone, Default)]
struct Memory {
    keys: Vec<Head>,
    values: Vec<Head>,
}

impl Transformer {
    pub fn new(shape: Shape, weights: Weights) -> Self {
        let memories = vec![vec![Memory::default(); shape.key_heads]; shape.layers];
        Self { shape, weights, tokens: Vec::new(), memories }
    }

    /// How many of `tokens` need no reading.
    pub fn known(&self, tokens: &[u32]) -> usize {
        self.tokens.iter().zip(tokens).take_while(|(a, b)| a == b).count()
    }

    /// A score for each token that could follow `tokens`, of which there is at least one.
    pub fn scores(&mut self, tokens: &[u32]) -> Vec<f32> {
        let known = self.known(&tokens[..tokens.len() - 1]);
        self.tokens.truncate(known);
        let turns: Vec<_> = (known..tokens.len()).map(|position| turn(position, self.shape.rope_theta)).collect();
        let Weights { embedding, layers, final_gains } = &self.weights;
        let mut state: Vec<f32> = tokens[known..].iter().flat_map(|token| embedding.row(*token as usize)).collect();
        for (layer, memories) in layers.iter().zip(&mut self.memories) {
            for Memory { keys, values } in memories.iter_mut() {
                keys.truncate(known);
                values.truncate(known);
            }
            let attended = attend(layer, memories, &state, &turns);
            add(&mut state, &attended);
            let fed = feed(layer, &state);
            add(&mut state, &fed);
        }
        self.tokens.extend(&tokens[known..]);
        embedding.apply(&normalise(&state[state.len() - final_gains.len()..], final_gains))
    }
}

fn attend(layer: &Layer, memories: &mut [Memory], state: &[f32], turns: &[Turn]) -> Vec<f32> {
    let (heads, known) = (layer.attention_gains.len() / HEAD, memories[0].keys.len());
    let projected = layer.attention_in.apply(&normalise(state, &layer.attention_gains));
    let mut queries = Vec::new();
    for (token, turn) in projected.as_chunks().0.chunks(heads + 2 * memories.len()).zip(turns) {
        let (keys, values) = token[heads..].split_at(memories.len());
        queries.extend(token[..heads].iter().map(|query| rotate(query, turn)));
        for ((memory, key), value) in memories.iter_mut().zip(keys).zip(values) {
            memory.keys.push(rotate(key, turn));
            memory.values.push(*value);
        }
    }
    let recall = |(at, query): (usize, &Head)| {
        let memory = &memories[at % heads * memories.len() / heads];
        mix(query, &memory.keys[..=known + at / heads], &memory.values)
    };
    let mixed: Vec<Head> = queries.par_iter().enumerate().map(recall).collect();
    layer.attention_out.apply(mixed.as_flattened())
}

/// The values, weighted by how well their keys match the query.
fn mix(query: &Head, keys: &[Head], values: &[Head]) -> Head {
    let matches: Vec<f32> = keys.iter().map(|key| dot(query, key) / (HEAD as f32).sqrt()).collect();
    let best = matches.iter().copied().fold(f32::MIN, f32::max);
    let shares: Vec<f32> = matches.iter().map(|score| (score - best).exp()).collect();
    let total: f32 = shares.iter().sum();
    let mut mixed = [0.0; HEAD];
    for (share, value) in shares.iter().zip(values) {
        mixed.iter_mut().zip(value).for_each(|(sum, value)| *sum += share * value);
    }
    mixed.map(|sum| sum / total)
}

fn feed(layer: &Layer, state: &[f32]) -> Vec<f32> {
    let projected = layer.feed_in.apply(&normalise(state, &layer.feed_gains));
    let mut gated = Vec::with_capacity(projected.len() / 2);
    for token in projected.chunks(layer.feed_in.rows()) {
        let (gates, values) = token.split_at(token.len() / 2);
        gated.extend(gates.iter().zip(values).map(|(gate, value)| gate / (1.0 + (-gate).exp()) * value));
    }
    layer.feed_out.apply(&gated)
}

fn normalise(state: &[f32], gains: &[f32]) -> Vec<f32> {
    let mut normal = Vec::with_capacity(state.len());
    for token in state.chunks(gains.len()) {
        let scale = (dot(token, token) / token.len() as f32 + EPSILON).sqrt().recip();
        normal.extend(token.iter().zip(gains).map(|(value, gain)| value * scale * gain));
    }
    normal
}

fn add(state: &mut [f32], change: &[f32]) {
    state.iter_mut().zip(change).for_each(|(value, change)| *value += change);
}

fn turn(position: usize, theta: f32) -> Turn {
    std::array::from_fn(|pair| (position as f32 * theta.powf(-2.0 * pair as f32 / HEAD as f32)).sin_cos())
}

fn rotate(head: &Head, turn: &Turn) -> Head {
    let mut turned = [0.0; HEAD];
    for (pair, (sin, cos)) in turn.iter().enumerate() {
        let (a, b) = (head[pair], head[pair + HEAD / 2]);
        (turned[pair], turned[pair + HEAD / 2]) = (a * cos - b * sin, b * cos + a * sin);
    }
    turned
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::{Map, json};

    use super::{super::weights, *};

    const SHAPE: Shape = Shape { layers: 2, heads: 2, key_heads: 1, inner: 96, vocabulary: 32, rope_theta: 1e4 };

    /// Random weights, by way of a safetensors file.
    fn transformer() -> Transformer {
        let mut tensors = vec![("embed_tokens".to_owned(), vec![32, 128]), ("norm".to_owned(), vec![128])];
        for layer in 0..SHAPE.layers {
            let shapes: [&[usize]; 9] =
                [&[128], &[128, 128], &[64, 128], &[64, 128], &[128, 128], &[128], &[96, 128], &[96, 128], &[128, 96]];
            let named = weights::LAYER_TENSORS.iter().zip(shapes);
            tensors.extend(named.map(|(name, shape)| (format!("layers.{layer}.{name}"), shape.to_vec())));
        }
        let (mut header, mut data, mut random) = (Map::new(), Vec::new(), fastrand::Rng::with_seed(1));
        for (name, shape) in tensors {
            let start = data.len();
            (0..shape.iter().product()).for_each(|_: usize| data.extend(&(random.f32() - 0.5).to_le_bytes()[2..]));
            header
                .insert(format!("model.{name}.weight"), json!({ "shape": shape, "data_offsets": [start, data.len()] }));
        }
        let header = serde_json::to_vec(&header).unwrap();
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&[&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()).unwrap();
        let mut converted = Vec::new();
        weights::convert(SHAPE, file.path(), &mut converted).unwrap();
        let mut unread = &converted[..];
        let weights = Weights::read(SHAPE, &mut unread).unwrap();
        assert!(unread.is_empty());
        Transformer::new(SHAPE, weights)
    }

    #[test]
    fn what_is_remembered_never_changes_an_answer() {
        let mut reused = transformer();
        let texts: [&[u32]; 5] = [&[3, 1, 4], &[3, 1, 4, 1], &[3, 1, 4, 1], &[3, 9, 4, 1], &[3]];
        let scores = texts.map(|text| reused.scores(text));
        for (text, scores) in texts.iter().zip(&scores) {
            assert_eq!(*scores, transformer().scores(text), "{text:?}");
        }
        assert_ne!(scores[1], scores[3], "earlier tokens count for nothing");
    }
}
