//! What the adapter's unit tests share.

use std::sync::Arc;

use qwenaudio_config::{Environment, backend::BackendSettings};

/// The settings of a catalog agent in a permission mode.
pub fn settings(agent: &str, mode: &str) -> Arc<BackendSettings> {
    let home = tempfile::tempdir().unwrap();
    let variables = [
        ("HOME", home.path().to_str().unwrap()),
        ("AGENT_PROTOCOL", agent),
        ("ACP_COMMAND", "mine"),
        ("QWEN_AUDIO_AGENT_BACKEND_PERMISSION_MODE", mode),
    ];
    let environment = Environment::load(variables.map(|(name, value)| (name.into(), value.into())), []).unwrap();
    Arc::new(BackendSettings::read(&environment, environment.paths()).unwrap().unwrap())
}
