//! DashScope's Qwen-Audio and Qwen-Omni realtime models.

use qwenaudio_config::voice::{Hosted, is_omni};
use qwenaudio_protocol::{realtime::Medium, tools::Manual};
use serde_json::{Value, json};

use super::{
    cloud::{Correlation, Cut, Dialect, Service},
    openai,
};

const AUDIO: Dialect = Dialect {
    key: "dashscope",
    label: "DashScope",
    input_sample_rate: 16_000,
    session,
    output,
    correlation: Correlation::Order,
    cut: Cut::Note,
    ..openai::DIALECT
};

/// Omni renames our items, so an acknowledgement can only be matched with a lone one.
const OMNI: Dialect = Dialect { items_in_flight: 1, ..AUDIO };

pub fn service(settings: &Hosted) -> Service {
    Service::hosted(if is_omni(&settings.model) { &OMNI } else { &AUDIO }, settings)
}

fn session(service: &Service, tools: &[Manual]) -> Value {
    // The best that each family has at telling a turn from a cough or an "mm-hm".
    let turn_detection = match &service.model {
        model if !is_omni(model) => "smart_turn",
        model if model.starts_with("qwen3.5-") => "semantic_vad",
        _ => "server_vad",
    };
    let mut session = json!({
        "input_audio_format": "pcm",
        "output_audio_format": "pcm",
        "turn_detection": { "type": turn_detection },
        "tools": tools.iter().map(|tool| json!({ "type": "function", "function": tool })).collect::<Value>(),
    });
    if let Some(voice) = &service.voice {
        session["voice"] = json!(voice);
    }
    session
}

fn output(medium: Medium) -> (&'static str, &'static [&'static str]) {
    match medium {
        Medium::Speech => ("modalities", &["text", "audio"]),
        Medium::Text => ("modalities", &["text"]),
    }
}
