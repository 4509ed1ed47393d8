//! Agents, each behind [`BackendPort`](qwenaudio_protocol::backend::BackendPort).

use std::sync::Arc;

use qwenaudio_actors::nursery::BackendFactory;
use qwenaudio_config::backend::BackendSettings;

mod acp;

pub(crate) use acp::process::{Group, LastWords, Pipes, Program};

/// The adapter for the configured agent. It starts no process until there is work.
pub fn factory(settings: BackendSettings) -> BackendFactory {
    let settings = Arc::new(settings);
    Arc::new(move |nursery| Arc::new(acp::AcpBackend::new(settings.clone(), nursery)))
}
