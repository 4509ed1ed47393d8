//! Settings, paths, the backend catalog and prompt templates of qwenaudio.
//!
//! [`Environment`] holds the variables, [`table`] says what each means, and [`Settings`] is the typed result.

pub mod backend;
pub mod embedded;
mod environment;
mod error;
mod identity;
pub mod kind;
mod limits;
pub mod mcp;
mod memory;
mod notices;
mod paths;
pub mod prompt;
mod secret;
mod settings;
pub mod table;
#[cfg(test)]
mod tests;
pub mod voice;

pub use environment::{Environment, Source};
pub use error::ConfigError;
pub use identity::Identity;
pub use limits::Limits;
pub use memory::{ChatEndpoint, MemorySettings};
pub use paths::{Paths, private_file};
pub use secret::Secret;
pub use settings::{LogSettings, Settings};
pub use voice::VoiceSettings;
