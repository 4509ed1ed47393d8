//! Where the persona and memory are kept, and which model, if any, reviews conversations for them.

use std::path::PathBuf;

use url::Url;

use crate::{ConfigError, Environment, Secret, VoiceSettings, table};

const DASHSCOPE_CHAT: &str = "https://dashscope.aliyuncs.com/compatible-mode/v1";

#[derive(Clone, Debug, PartialEq)]
pub struct MemorySettings {
    pub persona: PathBuf,
    /// The documents of the owner of `personal` mode.
    pub user: PathBuf,
    pub memory: PathBuf,
    /// Holds a folder for each other owner.
    pub others: PathBuf,
    pub audit: PathBuf,
    pub extractor: Option<ChatEndpoint>,
}

/// A model behind OpenAI's chat API.
#[derive(Clone, Debug, PartialEq)]
pub struct ChatEndpoint {
    /// Without `/chat/completions`.
    pub url: Url,
    pub key: Option<Secret>,
    pub model: String,
}

impl MemorySettings {
    pub(crate) fn read(environment: &Environment, voice: &VoiceSettings) -> Result<Self, ConfigError> {
        let paths = environment.paths();
        let file = |setting, name| Ok(environment.path(setting)?.unwrap_or_else(|| paths.data_dir.join(name)));
        Ok(Self {
            persona: file(&table::PERSONA_PATH, "ASSISTANT.md")?,
            user: file(&table::USER_PATH, "USER.md")?,
            memory: file(&table::MEMORY_PATH, "MEMORY.md")?,
            others: paths.data_dir.join("users"),
            audit: paths.config_dir.join("memory-audit.jsonl"),
            extractor: if environment.read(&table::MEMORY_AUTO)? { extractor(environment, voice)? } else { None },
        })
    }
}

/// With no address given, transcripts go only to the service that has already heard them.
fn extractor(environment: &Environment, voice: &VoiceSettings) -> Result<Option<ChatEndpoint>, ConfigError> {
    let talks_to_dashscope =
        matches!(voice, VoiceSettings::DashScope(_)) && environment.read(&table::REALTIME_URL)?.is_none();
    let own_key = environment.read(&table::MEMORY_KEY)?;
    let url = match environment.read(&table::MEMORY_URL)? {
        Some(url) => url,
        None if talks_to_dashscope => Url::parse(DASHSCOPE_CHAT).expect("the address is a constant"),
        None if own_key.is_some() => return Err(environment.missing(&table::MEMORY_URL, table::MEMORY_KEY.names[0])),
        None => return Ok(None),
    };
    let is_dashscope = url.scheme() == "https"
        && url.domain().is_some_and(|host| {
            ["dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"].contains(&host)
                || host.ends_with(".maas.aliyuncs.com")
        });
    let key = own_key.or(environment.read(&table::DASHSCOPE_KEY)?.filter(|_| is_dashscope));
    let model = environment.read(&table::MEMORY_MODEL)?;
    Ok((key.is_some() || !is_dashscope).then_some(ChatEndpoint { url, key, model }))
}
