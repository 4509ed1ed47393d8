//! Hugging Face's speech-to-speech server, which speaks a subset of OpenAI's protocol.

use qwenaudio_config::{Secret, table};
use qwenaudio_protocol::tools::Manual;
use serde_json::{Value, json};
use url::Url;

use super::{
    cloud::{Cut, Dialect, ReadyOn, Service},
    openai,
};

const DIALECT: Dialect = Dialect {
    key: "speech-to-speech",
    label: "speech-to-speech",
    input_sample_rate: 16_000,
    session,
    // Its earlier releases do not confirm an update.
    ready_on: ReadyOn::Created,
    // It accepts a truncation, and does nothing about it.
    cut: Cut::Note,
    // Its models may run on a laptop, and it says nothing of a reply until the first sound is made.
    patience_ms: 60_000,
    ..openai::DIALECT
};

pub fn service(url: &Url, key: Option<&Secret>) -> Service {
    Service {
        dialect: &DIALECT,
        url: url.clone(),
        url_name: table::SPEECH_TO_SPEECH_URL.names[0],
        key: key.cloned(),
        key_name: table::SPEECH_TO_SPEECH_KEY.names[0],
        model: "the server's own".into(),
        voice: None,
    }
}

/// With no input format it takes 16 kHz, which the protocol has no way to state.
fn session(_: &Service, tools: &[Manual]) -> Value {
    openai::session_with_input(json!({ "turn_detection": { "type": "server_vad", "interrupt_response": true } }), tools)
}
