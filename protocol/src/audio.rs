//! Mono 16-bit little-endian PCM, kept in the form in which it arrived.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use serde::{Deserialize, Serialize, Serializer};

/// The rate of all audio that is sent to clients.
pub const OUTPUT_SAMPLE_RATE: u32 = 24_000;

/// A piece of sound. It is converted only if its receiver needs the other form.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Audio(Form);

#[derive(Clone, Debug, PartialEq)]
enum Form {
    Base64(String),
    Pcm(Bytes),
}

#[derive(Debug, thiserror::Error)]
#[error("audio must be padded base64")]
pub struct NotBase64;

/// Whether `text` is padded base64 in the standard alphabet, found without decoding it.
pub fn is_base64(text: &str) -> bool {
    let digits = text.strip_suffix("==").or(text.strip_suffix('=')).unwrap_or(text);
    // No early exit, so that the loop vectorises.
    let valid = digits.bytes().fold(true, |ok, b| ok & (b.is_ascii_alphanumeric() | (b == b'+') | (b == b'/')));
    valid && text.len().is_multiple_of(4)
}

/// How many bytes `base64` stands for.
pub fn decoded_len(base64: &str) -> usize {
    base64.trim_end_matches('=').len() * 3 / 4
}

impl Audio {
    pub fn from_pcm(pcm: impl Into<Bytes>) -> Self {
        Self(Form::Pcm(pcm.into()))
    }

    pub fn from_samples(samples: impl IntoIterator<Item = i16>) -> Self {
        Self::from_pcm(samples.into_iter().flat_map(i16::to_le_bytes).collect::<Vec<_>>())
    }

    pub fn byte_len(&self) -> usize {
        match &self.0 {
            Form::Base64(text) => decoded_len(text),
            Form::Pcm(pcm) => pcm.len(),
        }
    }

    pub fn base64(&self) -> Cow<'_, str> {
        match &self.0 {
            Form::Base64(text) => text.into(),
            Form::Pcm(pcm) => BASE64_STANDARD.encode(pcm).into(),
        }
    }

    pub fn pcm(&self) -> Bytes {
        match &self.0 {
            Form::Base64(text) => BASE64_STANDARD.decode(text).unwrap_or_default().into(),
            Form::Pcm(pcm) => pcm.clone(),
        }
    }

    pub fn samples(&self) -> Vec<i16> {
        self.pcm().as_chunks().0.iter().copied().map(i16::from_le_bytes).collect()
    }
}

impl TryFrom<String> for Audio {
    type Error = NotBase64;

    fn try_from(text: String) -> Result<Self, NotBase64> {
        if is_base64(&text) { Ok(Self(Form::Base64(text))) } else { Err(NotBase64) }
    }
}

impl Serialize for Audio {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.base64())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_forms_hold_the_same_sound(samples: Vec<i16>) {
            let raw = Audio::from_samples(samples.clone());
            let encoded = Audio::try_from(raw.base64().into_owned()).unwrap();
            prop_assert_eq!(encoded.byte_len(), raw.byte_len());
            prop_assert_eq!(encoded.samples(), samples);
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["AAA", "AA\"A", "A=AA", "AA A", "A==="] {
            assert!(Audio::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
