//! The gateway's settings, checked and typed.

use std::{net::IpAddr, path::PathBuf};

use tracing::level_filters::LevelFilter;
use url::Url;

use crate::{
    ConfigError, Environment, Identity, Limits, MemorySettings, Paths, Secret, VoiceSettings,
    embedded::EmbeddedSettings, mcp, notices, table,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub paths: Paths,
    pub host: IpAddr,
    pub port: u16,
    pub allowed_origins: Vec<Url>,
    pub identity: Identity,
    pub limits: Limits,
    pub log: LogSettings,
    pub debug_faults: bool,
    pub desktop_notifications: bool,
    pub voice: VoiceSettings,
    pub memory: MemorySettings,
    pub mcp_servers: Vec<mcp::Server>,
    pub embedded: EmbeddedSettings,
    /// To be shown at start-up: variables that are misspelt, ignored, or treated differently than they were.
    pub notices: Vec<String>,
    secrets: Vec<Secret>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LogSettings {
    pub level: LevelFilter,
    pub dir: PathBuf,
    pub max_bytes: usize,
    pub max_files: usize,
    pub console: bool,
    pub file: bool,
}

impl Settings {
    /// Writes nothing, except the secret of `browser` mode the first time that it is needed.
    pub fn read(environment: &Environment) -> Result<Self, ConfigError> {
        let identity = Identity::read(environment)?;
        let mut secrets = environment.secrets();
        if let Identity::Browser { secret } = &identity {
            secrets.push(secret.clone());
        }
        let (voice, mcp_servers) = (VoiceSettings::read(environment)?, mcp::read(environment)?);
        secrets.extend(mcp_servers.iter().flat_map(|server| server.secrets.clone()).filter(Secret::is_distinctive));
        Ok(Self {
            paths: environment.paths().clone(),
            host: environment.read(&table::HOST)?,
            port: environment.read(&table::PORT)?,
            allowed_origins: environment.read(&table::ALLOWED_ORIGINS)?,
            identity,
            limits: Limits::read(environment)?,
            log: LogSettings::read(environment)?,
            debug_faults: environment.read(&table::DEBUG_FAULTS)?,
            desktop_notifications: environment.read(&table::DESKTOP_NOTIFICATIONS)?,
            memory: MemorySettings::read(environment, &voice)?,
            voice,
            mcp_servers,
            embedded: EmbeddedSettings::read(environment)?,
            notices: notices::about(environment),
            secrets,
        })
    }

    /// Every value to scrub from logs, the agent's keys among them. None is shorter than 8 bytes.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.secrets.iter().map(Secret::expose)
    }
}

impl LogSettings {
    fn read(environment: &Environment) -> Result<Self, ConfigError> {
        Ok(Self {
            level: environment.read(&table::LOG_LEVEL)?,
            dir: environment.path(&table::LOG_DIR)?.unwrap_or_else(|| environment.paths().logs()),
            max_bytes: environment.read(&table::LOG_MAX_BYTES)?,
            max_files: environment.read(&table::LOG_MAX_FILES)?,
            console: environment.read(&table::LOG_CONSOLE)?,
            file: environment.read(&table::LOG_FILE)?,
        })
    }
}
