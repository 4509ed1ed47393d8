//! Voices other than the product's, to speak to it.

use anyhow::Result;
use qwenaudio_speech::{
    SAMPLE_RATE, Synthesiser,
    models::{Cache, ModelFile, catalog},
};

/// Quieter than this, the end of a clip is no longer speech.
const AUDIBLE: u16 = 300;

/// An American man.
pub const JOHN: [ModelFile; 2] = [
    ModelFile {
        path: "en/en_US/john/medium/en_US-john-medium.onnx",
        sha256: "789c6c875726e627ddee93d51d8727859abe9c091c3d141591f4b83c2072e988",
        ..catalog::VOICE
    },
    ModelFile {
        path: "en/en_US/john/medium/en_US-john-medium.onnx.json",
        bytes: 4_965,
        sha256: "af60f177b6b550f3d7a302720c0fb89e7f94a82b5dca464775ef63b1c69ba09a",
        git_id: Some("dc2a9b58e311033bb24d6cee2d8ec5be2e8c3c9d"),
        ..catalog::VOICE
    },
];

/// A British woman.
pub const CORI: [ModelFile; 2] = [
    ModelFile {
        path: "en/en_GB/cori/high/en_GB-cori-high.onnx",
        bytes: 114_219_352,
        sha256: "470b4dd634c98f8a4850d7626ffc3dfc90774628eeef6605a6dd8f88f30a5903",
        ..catalog::VOICE
    },
    ModelFile {
        path: "en/en_GB/cori/high/en_GB-cori-high.onnx.json",
        bytes: 4_963,
        sha256: "9e7fb5b5671612c22f3c81cbe46c1ae87b031a4632bcb509e499dad6f1e2adec",
        git_id: Some("ec08ff84191b2e7fe7dd91928b6068bca12ff81b"),
        ..catalog::VOICE
    },
];

pub fn load(cache: &Cache, [model, settings]: [ModelFile; 2]) -> Result<Synthesiser> {
    Ok(Synthesiser::load_voice(cache, model, settings)?)
}

/// With no silence at its end.
pub fn say(speaker: &Synthesiser, text: &str) -> Result<Vec<i16>> {
    let sound = speaker.say(text, SAMPLE_RATE)?;
    let end = sound.iter().rposition(|sample| sample.unsigned_abs() > AUDIBLE).unwrap_or_default();
    Ok(sound[..end].into())
}
