//! Where the gateway keeps its files.

use std::{
    fs::{DirBuilder, OpenOptions},
    path::{Path, PathBuf},
};

use crate::{ConfigError, Environment, table};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Paths {
    /// What belongs to one gateway: its store, lock and logs.
    pub config_dir: PathBuf,
    /// What belongs to the user, and may be shared between gateways: settings and workspace.
    pub data_dir: PathBuf,
}

impl Paths {
    pub(crate) fn locate(environment: &Environment) -> Result<Self, ConfigError> {
        // The XDG specification has a relative value ignored.
        let xdg = environment.get("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let usual = xdg.or_else(|| Some(environment.home()?.join(".config"))).map(|base| base.join("qwaudio"));
        let config_dir = environment.path(&table::CONFIG_DIR)?.or(usual).ok_or(ConfigError::NoHome)?;
        let data_dir = environment.path(&table::DATA_DIR)?.unwrap_or_else(|| config_dir.clone());
        Ok(Self { config_dir, data_dir })
    }

    pub fn settings_file(&self) -> PathBuf {
        self.data_dir.join("config.env")
    }

    /// Values that the gateway generates.
    pub fn state_file(&self) -> PathBuf {
        self.data_dir.join("state.env")
    }

    pub fn store(&self) -> PathBuf {
        self.config_dir.join("store")
    }

    /// Tells clients, and qwen-audio-agent, which gateway runs here.
    pub fn lease(&self) -> PathBuf {
        self.config_dir.join("gateway.lock")
    }

    /// Locked for as long as a gateway runs here.
    pub fn lock(&self) -> PathBuf {
        self.config_dir.join("qwenaudio.lock")
    }

    pub fn logs(&self) -> PathBuf {
        self.config_dir.join("logs")
    }

    /// Where the agent works, unless it is given another folder.
    pub fn workspace(&self) -> PathBuf {
        self.data_dir.join("workspace")
    }

    /// Makes the folders that are missing, for this user only.
    pub fn create(&self) -> Result<(), ConfigError> {
        [self.store(), self.logs(), self.workspace()].iter().try_for_each(|path| create_private(path))
    }
}

/// Options with which a new file is for this user only.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

pub(crate) fn create_private(folder: &Path) -> Result<(), ConfigError> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(|problem| ConfigError::Unwritable { path: folder.into(), problem })
}
