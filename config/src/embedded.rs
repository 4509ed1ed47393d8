//! The parts of the embedded voice: its chat model, and the services that may stand in for its brain, ears and mouth.

use url::Url;

use crate::{
    ConfigError, Environment, Secret,
    kind::{Key, Kind, Name, Optional},
    table::{self, Setting},
};

/// The default has no chat model, no wake phrase and no services.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EmbeddedSettings {
    pub chat: Option<ChatSize>,
    /// For any provider.
    pub wake_phrase: Option<String>,
    pub brain: Option<Endpoint>,
    pub transcription: Option<Endpoint>,
    /// With the name of its voice.
    pub speech: Option<(Endpoint, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChatSize {
    Small,
    Medium,
    Large,
}

impl ChatSize {
    pub(crate) const SPELLINGS: &[(&str, Option<Self>)] =
        &[("135m", Some(Self::Small)), ("360m", Some(Self::Medium)), ("1.7b", Some(Self::Large)), ("off", None)];
}

/// A model behind an OpenAI-compatible API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// What comes before `/chat/completions` and the like.
    pub url: Url,
    pub model: String,
    pub key: Option<Secret>,
}

/// It holds no credential, so it may be shown.
pub struct ApiUrl;

impl Kind for ApiUrl {
    type Value = Url;

    fn parse(&self, text: &str) -> Option<Url> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let is_bare = !url.authority().contains('@') && url.query().is_none() && url.fragment().is_none();
        is_bare.then_some(url)
    }

    fn expected(&self) -> String {
        "an http:// or https:// address with no password or query".into()
    }
}

/// Words that the English recogniser can hear, and long enough not to be heard by chance.
pub struct WakePhrase;

impl Kind for WakePhrase {
    type Value = Option<String>;

    fn parse(&self, text: &str) -> Option<Option<String>> {
        let fits = (6..=60).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphabetic() || " ',".contains(c));
        if text.eq_ignore_ascii_case("off") { Some(None) } else { fits.then(|| Some(text.into())) }
    }

    fn expected(&self) -> String {
        "English words of 6 to 60 letters, or off".into()
    }
}

impl EmbeddedSettings {
    pub(crate) fn read(environment: &Environment) -> Result<Self, ConfigError> {
        let voice = environment.read(&table::TTS_VOICE)?;
        Ok(Self {
            chat: environment.read(&table::EMBEDDED_CHAT)?,
            wake_phrase: environment.read(&table::WAKE_PHRASE)?,
            brain: endpoint(environment, &table::LLM_URL, &table::LLM_MODEL, &table::LLM_KEY)?,
            transcription: endpoint(environment, &table::STT_URL, &table::STT_MODEL, &table::STT_KEY)?,
            speech: endpoint(environment, &table::TTS_URL, &table::TTS_MODEL, &table::TTS_KEY)?.zip(Some(voice)),
        })
    }
}

fn endpoint(
    environment: &Environment,
    address: &Setting<Optional<ApiUrl>>,
    model: &Setting<Optional<Name>>,
    key: &Setting<Optional<Key>>,
) -> Result<Option<Endpoint>, ConfigError> {
    let Some(url) = environment.read(address)? else { return Ok(None) };
    let model = environment.read(model)?.ok_or_else(|| environment.missing(model, address.names[0].to_owned()))?;
    Ok(Some(Endpoint { url, model, key: environment.read(key)? }))
}
