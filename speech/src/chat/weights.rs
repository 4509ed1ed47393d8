//! The chat model's weights: turned from the published 16 bits into 4 bits once, and read back at each start.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    path::Path,
};

use serde::Deserialize;

use super::{
    kernel::{BAND, widen},
    matrix::{self, Matrix},
};

/// The dimensions of a Llama model whose output shares the weights of its embedding.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub layers: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub inner: usize,
    pub vocabulary: usize,
    pub rope_theta: f32,
}

pub const HEAD: usize = 64;

impl Shape {
    pub fn width(self) -> usize {
        self.heads * HEAD
    }
}

pub struct Weights {
    pub embedding: Matrix,
    pub layers: Vec<Layer>,
    pub final_gains: Vec<f32>,
}

pub struct Layer {
    pub attention_gains: Vec<f32>,
    /// Queries, keys and values.
    pub attention_in: Matrix,
    pub attention_out: Matrix,
    pub feed_gains: Vec<f32>,
    /// Gates and values.
    pub feed_in: Matrix,
    pub feed_out: Matrix,
}

pub const LAYER_TENSORS: [&str; 9] = [
    "input_layernorm",
    "self_attn.q_proj",
    "self_attn.k_proj",
    "self_attn.v_proj",
    "self_attn.o_proj",
    "post_attention_layernorm",
    "mlp.gate_proj",
    "mlp.up_proj",
    "mlp.down_proj",
];

#[derive(Deserialize)]
struct Tensor {
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

/// Converts a safetensors file of bfloat16, whose checksum is known to be right, a band at a time and on one thread:
/// the voice is in use meanwhile. The order is the one in which [`Weights::read`] reads.
pub fn convert(shape: Shape, published: &Path, output: &mut dyn Write) -> io::Result<()> {
    let mut file = BufReader::new(File::open(published)?);
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let header = bytes(&mut file, u64::from_le_bytes(length) as usize)?;
    let mut tensors: HashMap<String, serde_json::Value> = serde_json::from_slice(&header)?;
    let layers = (0..shape.layers).flat_map(|layer| LAYER_TENSORS.map(|name| format!("layers.{layer}.{name}")));
    for name in ["embed_tokens".into()].into_iter().chain(layers).chain(["norm".into()]) {
        let tensor = tensors.remove(&format!("model.{name}.weight")).unwrap_or_default();
        let Tensor { shape, data_offsets: [start, end] } = serde_json::from_value(tensor)?;
        file.seek(SeekFrom::Start(8 + header.len() as u64 + start))?;
        match shape[..] {
            [rows, columns] => {
                for _ in 0..rows / BAND {
                    output.write_all(&matrix::quantise(&floats(&mut file, BAND * columns)?, columns))?;
                }
            }
            _ => output.write_all(&bytes(&mut file, (end - start) as usize)?)?,
        }
    }
    Ok(())
}

impl Weights {
    pub fn read(shape: Shape, input: &mut dyn Read) -> io::Result<Self> {
        let width = shape.width();
        let matrix = |input: &mut dyn Read, rows, columns| {
            bytes(input, Matrix::bytes(rows, columns)).map(|tiles| Matrix::new(tiles, columns))
        };
        let embedding = matrix(input, shape.vocabulary, width)?;
        let layer = |_| {
            Ok(Layer {
                attention_gains: floats(input, width)?,
                attention_in: matrix(input, width + 2 * shape.key_heads * HEAD, width)?,
                attention_out: matrix(input, width, width)?,
                feed_gains: floats(input, width)?,
                feed_in: matrix(input, 2 * shape.inner, width)?,
                feed_out: matrix(input, width, shape.inner)?,
            })
        };
        let layers = (0..shape.layers).map(layer).collect::<io::Result<_>>()?;
        Ok(Self { embedding, layers, final_gains: floats(input, width)? })
    }
}

fn bytes(input: &mut dyn Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn floats(input: &mut dyn Read, count: usize) -> io::Result<Vec<f32>> {
    Ok(bytes(input, 2 * count)?.as_chunks().0.iter().copied().map(widen).collect())
}
