//! Text to the chat model's tokens and back, by byte-pair encoding.

use std::{collections::HashMap, fs, path::Path};

use regex::Regex;
use serde::Deserialize;

use crate::Fault;

/// No token spans two of these. Each digit stands alone.
const PIECES: &str = r"'(s|t|re|ve|m|ll|d)| ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s";

pub struct Tokenizer {
    pieces: Regex,
    bytes: HashMap<u32, Vec<u8>>,
    singles: HashMap<u8, u32>,
    /// The rank of each pair that merges, and the token that it becomes.
    merges: HashMap<(u32, u32), (usize, u32)>,
}

#[derive(Deserialize)]
struct Published {
    model: Vocabulary,
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, u32>,
    merges: Vec<String>,
}

impl Tokenizer {
    pub fn read(path: &Path) -> Result<Self, Fault> {
        Self::parse(&fs::read(path)?)
    }

    fn parse(json: &[u8]) -> Result<Self, Fault> {
        let Vocabulary { vocab, merges } = serde_json::from_slice::<Published>(json)?.model;
        // The file writes a byte that prints as itself, and the others as the characters from U+0100 on.
        let unprintable: Vec<u8> = (0..=255).filter(|byte| matches!(byte, 0..=32 | 127..=160 | 173)).collect();
        let byte = |symbol: char| u8::try_from(symbol).ok().or_else(|| unprintable.get(symbol as usize - 256).copied());
        let bytes: HashMap<u32, Vec<u8>> =
            vocab.iter().map(|(piece, token)| (*token, piece.chars().filter_map(byte).collect())).collect();
        let singles =
            bytes.iter().filter(|(_, bytes)| bytes.len() == 1).map(|(token, bytes)| (bytes[0], *token)).collect();
        let merge = |(rank, pair): (usize, &String)| {
            let (left, right) = pair.split_once(' ')?;
            Some(((*vocab.get(left)?, *vocab.get(right)?), (rank, *vocab.get(&[left, right].concat())?)))
        };
        let merges = merges.iter().enumerate().filter_map(merge).collect();
        Ok(Self { pieces: Regex::new(PIECES)?, bytes, singles, merges })
    }

    /// No text gives one of the marks that open and close a message, since no pair merges into them.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        self.pieces.find_iter(text).flat_map(|piece| self.merged(piece.as_str())).collect()
    }

    fn merged(&self, piece: &str) -> Vec<u32> {
        let mut tokens: Vec<u32> = piece.bytes().filter_map(|byte| self.singles.get(&byte).copied()).collect();
        let merge_at = |tokens: &[u32], at: usize| Some((*self.merges.get(&(tokens[at - 1], tokens[at]))?, at));
        while let Some(((_, token), at)) = (1..tokens.len()).filter_map(|at| merge_at(&tokens, at)).min() {
            tokens.splice(at - 1..=at, [token]);
        }
        tokens
    }

    /// `None` if the tokens end inside a character.
    pub fn decode(&self, tokens: &[u32]) -> Option<String> {
        String::from_utf8(tokens.iter().filter_map(|token| self.bytes.get(token)).flatten().copied().collect()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_merge_in_order_of_rank_and_characters_come_back_whole() {
        let vocab = r#"{"a":1,"b":2,"Ġ":3,"ab":4,"Ġa":5,"Ã":6,"©":7,"1":8,"11":9}"#;
        let json = format!(r#"{{"model":{{"vocab":{vocab},"merges":["a b","Ġ a","1 1"]}}}}"#);
        let tokenizer = Tokenizer::parse(json.as_bytes()).unwrap();
        let tokens = tokenizer.encode("b ab a11é");
        assert_eq!(tokens, [2, 3, 4, 5, 8, 8, 6, 7]);
        assert_eq!(tokenizer.decode(&tokens).unwrap(), "b ab a11é");
        assert_eq!(tokenizer.decode(&[6]), None);
    }
}
