//! OpenAI's Realtime API, as generally available.

use qwenaudio_config::voice::Hosted;
use qwenaudio_protocol::{audio::OUTPUT_SAMPLE_RATE, realtime::Medium, tools::Manual};
use serde_json::{Value, json};

use super::cloud::{Correlation, Cut, Dialect, ReadyOn, Service};

/// The only rate at which it takes PCM.
const INPUT_SAMPLE_RATE: u32 = 24_000;

/// The other dialects are stated as differences from this one.
pub const DIALECT: Dialect = Dialect {
    key: "openai",
    label: "OpenAI",
    input_sample_rate: INPUT_SAMPLE_RATE,
    session,
    output,
    ready_on: ReadyOn::Updated,
    items_in_flight: usize::MAX,
    correlation: Correlation::Metadata,
    cut: Cut::Truncate,
    patience_ms: 12_000,
};

pub fn service(settings: &Hosted) -> Service {
    Service::hosted(&DIALECT, settings)
}

fn session(service: &Service, tools: &[Manual]) -> Value {
    let input = json!({
        "format": pcm(INPUT_SAMPLE_RATE),
        // Off unless asked for, and consent is checked against the transcript.
        "transcription": { "model": "gpt-4o-mini-transcribe" },
        "turn_detection": { "type": "semantic_vad", "create_response": true, "interrupt_response": true },
    });
    let mut session = session_with_input(input, tools);
    if let Some(voice) = &service.voice {
        session["audio"]["output"]["voice"] = json!(voice);
    }
    session
}

pub fn session_with_input(input: Value, tools: &[Manual]) -> Value {
    let tools = tools.iter().map(|tool| {
        json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters })
    });
    json!({
        "type": "realtime",
        "audio": { "input": input, "output": { "format": pcm(OUTPUT_SAMPLE_RATE) } },
        "tools": tools.collect::<Value>(),
    })
}

fn pcm(rate: u32) -> Value {
    json!({ "type": "audio/pcm", "rate": rate })
}

/// Never both: audio comes with its transcript.
fn output(medium: Medium) -> (&'static str, &'static [&'static str]) {
    match medium {
        Medium::Speech => ("output_modalities", &["audio"]),
        Medium::Text => ("output_modalities", &["text"]),
    }
}
