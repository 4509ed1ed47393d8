//! `qwenaudio gateway`: runs until it is told to stop.

use std::{io::Write, time::Duration};

use qwenaudio_config::{ChatEndpoint, Environment, Settings, backend::BackendSettings};
use qwenaudio_protocol::text;

use super::logging;
use crate::app::App;

pub fn run(environment: &Environment) -> anyhow::Result<()> {
    let settings = Settings::read(environment)?;
    let agent = BackendSettings::read(environment, &settings.paths)?;
    // One thread carries all audio, so that a frame never waits for another thread to wake. Disks, models
    // and large documents have threads of their own.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(serve(settings, agent));
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}

async fn serve(settings: Settings, agent: Option<BackendSettings>) -> anyhow::Result<()> {
    let stop = stop_signal()?;
    let mut app = App::build(settings.clone(), agent).await?;
    let _log = logging::start(&settings)?;
    let (listener, origin) = app.listen().await?;

    let (voice, agent) = (app.gateway().provider(), app.gateway().backend_health().await?);
    let mut lines = vec![format!("qwenaudio is ready at {origin}"), format!("  voice      {}", voice.label)];
    if agent.enabled {
        lines.push(format!(
            "  agent      {} (permissions: {})",
            agent.description.label, agent.description.permission_mode
        ));
        lines.extend(agent.description.directory.map(|folder| format!("  workspace  {folder}")));
    } else {
        lines.push("  agent      none, so chat only; add one with --backend opencode".into());
    }
    if let Some(ChatEndpoint { url, model, .. }) = &settings.memory.extractor {
        lines.push(format!(
            "  memory     conversations are reviewed by {model} at {}",
            url.origin().ascii_serialization()
        ));
    }
    if !settings.mcp_servers.is_empty() {
        lines.push(format!("  tools      {origin}/api/tools shows how your MCP servers stand"));
    }
    let notes = settings.notices.iter().chain(&agent.description.notices).chain(&agent.error);
    lines.extend(notes.map(|note| format!("  note       {note}")));
    if !settings.host.is_loopback() {
        lines.push(
            "  warning    HOST is not loopback, and there is no login: whoever reaches this port can run commands"
                .into(),
        );
    }
    tracing::info!(origin, version = env!("CARGO_PKG_VERSION"), "ready");
    // A closed terminal is no reason to stop.
    let _ = writeln!(std::io::stdout(), "{}", text::printable(&lines.join("\n")));

    app.serve(listener, stop).await.inspect(|()| tracing::info!("stopped"))
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let [mut interrupt, mut terminate] = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
