//! Which voice is used, and how it is reached.

use url::Url;

use crate::{
    ConfigError, Environment, Secret,
    kind::{Key, Optional},
    table::{self, Setting},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VoiceSettings {
    Embedded,
    DashScope(Hosted),
    OpenAi(Hosted),
    SpeechToSpeech { url: Url, key: Option<Secret> },
}

/// A model that a vendor runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hosted {
    /// The endpoint, without the model.
    pub url: Url,
    pub key: Secret,
    /// The variable that `key` came from, for the message when it is refused.
    pub key_name: &'static str,
    pub model: String,
    /// `None` leaves the choice to the model.
    pub voice: Option<String>,
}

#[derive(Clone, Copy)]
pub enum ProviderName {
    Embedded,
    DashScope,
    OpenAi,
    SpeechToSpeech,
}

impl ProviderName {
    pub(crate) const SPELLINGS: &[(&str, Self)] = &[
        ("embedded", Self::Embedded),
        ("dashscope", Self::DashScope),
        ("qwen", Self::DashScope),
        ("openai", Self::OpenAi),
        ("gpt-live", Self::OpenAi),
        ("speech-to-speech", Self::SpeechToSpeech),
        ("s2s", Self::SpeechToSpeech),
    ];
}

/// Whether a DashScope model is of the Qwen-Omni family, rather than Qwen-Audio.
pub fn is_omni(model: &str) -> bool {
    model.contains("-omni")
}

impl VoiceSettings {
    pub(crate) fn read(environment: &Environment) -> Result<Self, ConfigError> {
        let provider = match environment.read(&table::PROVIDER)? {
            Some(chosen) => chosen,
            None if key(environment, &table::DASHSCOPE_KEY)?.is_some() => ProviderName::DashScope,
            None => ProviderName::Embedded,
        };
        Ok(match provider {
            ProviderName::Embedded => Self::Embedded,
            ProviderName::DashScope => Self::DashScope(dashscope(environment)?),
            ProviderName::OpenAi => {
                let endpoint = "wss://api.openai.com/v1/realtime";
                let mut hosted = hosted(environment, "OpenAI", &table::OPENAI_KEY, endpoint, "gpt-realtime")?;
                hosted.voice.get_or_insert_with(|| "marin".into());
                Self::OpenAi(hosted)
            }
            ProviderName::SpeechToSpeech => Self::SpeechToSpeech {
                url: environment.read(&table::SPEECH_TO_SPEECH_URL)?,
                key: environment.read(&table::SPEECH_TO_SPEECH_KEY)?,
            },
        })
    }
}

fn dashscope(environment: &Environment) -> Result<Hosted, ConfigError> {
    let host = match environment.read(&table::DASHSCOPE_WORKSPACE)? {
        Some(workspace) => format!("{workspace}.cn-beijing.maas.aliyuncs.com"),
        None => "dashscope.aliyuncs.com".into(),
    };
    let endpoint = format!("wss://{host}/api-ws/v1/realtime");
    let mut hosted =
        hosted(environment, "DashScope", &table::DASHSCOPE_KEY, &endpoint, "qwen-audio-3.0-realtime-plus")?;
    // The two families share no voice.
    if is_omni(&hosted.model) {
        let usual = hosted.model.starts_with("qwen3.5-").then(|| "Ethan".into());
        hosted.voice = environment.read(&table::OMNI_VOICE)?.or(usual);
    }
    Ok(hosted)
}

type KeySetting = Setting<Optional<Key>>;

fn hosted(
    environment: &Environment,
    vendor: &str,
    vendor_key: &KeySetting,
    usual_endpoint: &str,
    usual_model: &str,
) -> Result<Hosted, ConfigError> {
    let missing = || environment.missing(vendor_key, format!("the {vendor} voice"));
    let (key_name, key) = key(environment, vendor_key)?.ok_or_else(missing)?;
    let url = match environment.read(&table::REALTIME_URL)? {
        Some(url) => url,
        // The workspace is the only part that a user supplies.
        None => Url::parse(usual_endpoint).map_err(|error| {
            environment.invalid(table::DASHSCOPE_WORKSPACE.names[0], format!("does not make a host name: {error}"))
        })?,
    };
    let model = environment.read(&table::REALTIME_MODEL)?.unwrap_or_else(|| usual_model.into());
    Ok(Hosted { url, key, key_name, model, voice: environment.read(&table::REALTIME_VOICE)? })
}

fn key(environment: &Environment, vendor_key: &KeySetting) -> Result<Option<(&'static str, Secret)>, ConfigError> {
    for setting in [&table::REALTIME_KEY, vendor_key] {
        if let Some(key) = environment.read(setting)? {
            return Ok(Some((setting.names[0], key)));
        }
    }
    Ok(None)
}
