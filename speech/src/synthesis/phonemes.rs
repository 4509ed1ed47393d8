//! Words to the British phonemes that the voice was trained on.

use misaki_rs::{G2P, Language, MToken};

use super::guess;
use crate::Fault;

/// From misaki's symbols to Piper's, in order.
const SYMBOLS: [(&str, &str); 10] = [
    ("A", "eɪ"),
    ("I", "aɪ"),
    ("W", "aʊ"),
    ("Y", "ɔɪ"),
    ("Q", "əʊ"),
    ("ʤ", "dʒ"),
    ("ʧ", "tʃ"),
    ("ᵊ", "ə"),
    ("ɪə", "iə"),
    ("ɛː", "eə"),
];

pub struct Phonemiser(G2P);

impl Phonemiser {
    pub fn new() -> Self {
        Self(G2P::new(Language::EnglishGB))
    }

    /// `words` has been through [`spell_out`](super::normalise::spell_out).
    pub fn phonemes(&self, words: &str) -> Result<String, Fault> {
        let (_, tokens) = self.0.g2p(words.trim())?;
        let phonemes: String =
            tokens.iter().flat_map(|token| [self.pronounce(token), token.whitespace.clone()]).collect();
        Ok(SYMBOLS.iter().fold(phonemes, |phonemes, (from, to)| phonemes.replace(from, to)))
    }

    fn pronounce(&self, token: &MToken) -> String {
        if !token.text.contains(char::is_alphabetic) {
            return token.text.clone();
        }
        let is_known =
            |phonemes: &&str| !phonemes.is_empty() && (self.0.unk.is_empty() || !phonemes.contains(&self.0.unk));
        match guess::jargon(&token.text).or(token.phonemes.as_deref().filter(is_known)) {
            Some(phonemes) => in_the_voices_accent(&token.text.to_lowercase(), phonemes),
            None => guess::pronounce(&token.text, |word| Some(self.0.lexicon.get_word(word, "NN", None, None)?.0)),
        }
    }
}

/// The voice learnt "pass" with the vowel of "cat", without which it says "parse", and "about" with its own first vowel.
fn in_the_voices_accent(spelling: &str, phonemes: &str) -> String {
    let mut phonemes = phonemes.to_owned();
    if !spelling.contains("ar") && !spelling.contains("alm") {
        for consonant in ['s', 'f', 'θ', 'n', 'm'] {
            phonemes = phonemes.replace(&format!("ɑː{consonant}"), &format!("a{consonant}"));
        }
    }
    if spelling.starts_with('a') && phonemes.starts_with('ə') {
        phonemes = phonemes.replacen('ə', "ɐ", 1);
    }
    phonemes
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;

    use super::*;

    static PHONEMISER: LazyLock<Phonemiser> = LazyLock::new(Phonemiser::new);

    #[test]
    fn words_acronyms_and_jargon_are_all_pronounced() {
        let phonemes = PHONEMISER.phonemes("Hello, JSON changelog npm!").unwrap();
        assert_eq!(phonemes, "həlˈəʊ, dʒˈeɪsən tʃˈeɪndʒlˌɒɡ ˌɛnpˌiːˈɛm!");
    }

    #[test]
    fn pass_does_not_sound_like_parse() {
        assert_eq!(PHONEMISER.phonemes("pass, parse").unwrap(), "pˈas, pˈɑːz");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_word_is_dropped(words in prop::collection::vec("[A-Z]?[a-z]{1,12}('s)?|[A-Z]{1,6}", 1..5)) {
            let phonemes = PHONEMISER.phonemes(&words.join(" ")).unwrap();
            prop_assert!(phonemes.split_whitespace().count() >= words.len(), "{phonemes}");
            prop_assert!(phonemes.chars().all(|c| c == ' ' || c.is_alphabetic() && !c.is_uppercase()), "{phonemes}");
        }
    }
}
