//! What differs between providers, and between one user's account and another's.

use qwenaudio_config::{Secret, table, voice::Hosted};
use qwenaudio_protocol::{Millis, realtime::Medium, tools::Manual};
use serde_json::Value;
use url::Url;

pub struct Dialect {
    /// As in `QWEN_AUDIO_REALTIME_PROVIDER`.
    pub key: &'static str,
    pub label: &'static str,
    pub input_sample_rate: u32,
    /// The body of `session.update`, but for the instructions and the output.
    pub session: fn(&Service, &[Manual]) -> Value,
    /// The field that chooses between speech and text, and its value.
    pub output: fn(Medium) -> (&'static str, &'static [&'static str]),
    pub ready_on: ReadyOn,
    /// How many conversation items may await their acknowledgement at once.
    pub items_in_flight: usize,
    pub correlation: Correlation,
    pub cut: Cut,
    /// How long it may take to begin a response.
    pub patience_ms: Millis,
}

/// The session event after which the provider may be spoken to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadyOn {
    Created,
    Updated,
}

/// How a response that we asked for is told from one that the provider began by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Correlation {
    /// It echoes the request's metadata.
    Metadata,
    /// It is the next one, unless the user's speech is still to be answered.
    Order,
}

/// How the model learns that the end of a reply went unheard.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    Truncate,
    Note,
}

/// A provider as the user has set it up.
pub struct Service {
    pub dialect: &'static Dialect,
    pub url: Url,
    pub key: Option<Secret>,
    /// The settings that an error message points to.
    pub url_name: &'static str,
    pub key_name: &'static str,
    pub model: String,
    pub voice: Option<String>,
}

impl Service {
    pub fn hosted(dialect: &'static Dialect, settings: &Hosted) -> Self {
        let mut url = settings.url.clone();
        let others = settings.url.query_pairs().filter(|(name, _)| name != "model");
        url.query_pairs_mut().clear().extend_pairs(others).append_pair("model", &settings.model);
        Self {
            dialect,
            url,
            key: Some(settings.key.clone()),
            url_name: table::REALTIME_URL.names[0],
            key_name: settings.key_name,
            model: settings.model.clone(),
            voice: settings.voice.clone(),
        }
    }
}
