//! What can be wrong with the settings.

use std::{io, path::PathBuf};

use crate::Source;

/// Each message names the cause and the next step, and holds no secret.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{name} ({origin}) {problem}.")]
    Invalid { name: String, origin: Source, problem: String },
    #[error("{name} is not set, and {needed_by} needs it. Add it to {}.", file.display())]
    Missing { name: String, needed_by: String, file: PathBuf },
    #[error("{origin}: {problem}. Write each setting as NAME=value, and start comments with #.")]
    Syntax { origin: Source, problem: String },
    #[error("Cannot read {}: {problem}. It must be a readable UTF-8 text file of at most 1 MiB.", path.display())]
    Unreadable { path: PathBuf, problem: String },
    #[error("Cannot create {}: {problem}. Check its permissions, or set QWAUDIO_CONFIG_DIR.", path.display())]
    Unwritable { path: PathBuf, problem: io::Error },
    #[error("{}: {problem}. docs/tools.md describes this file.", path.display())]
    Tools { path: PathBuf, problem: String },
    #[error("There is no folder for the settings, because HOME is not set. Set HOME or QWAUDIO_CONFIG_DIR.")]
    NoHome,
}
