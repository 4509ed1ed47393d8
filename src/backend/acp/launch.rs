//! The life of one agent process, from waiting for a slot to its last child being gone.

use std::{future::pending, path::Path, sync::Arc, time::Duration};

use qwenaudio_actors::supervision::Addr;
use qwenaudio_config::backend::{
    AskBy, BackendSettings, PermissionMode, Proof, Variables,
    opencode::{self, Overlay},
};
use qwenaudio_protocol::{
    backend::{Health, HealthCode},
    text,
};
use tokio::{
    io::AsyncReadExt,
    sync::{SemaphorePermit, oneshot},
    time::{sleep, timeout},
};

use super::{
    Shared,
    agent::Msg,
    mcp::ToolServer,
    peer::{CONTROL_TIMEOUT, Peer},
    process::{Group, LastWords, Pipes, Program},
    trouble::{Trouble, quote},
    wire::{self, MAX_LINE_BYTES},
};

const SLOW_START: Duration = Duration::from_secs(10);
/// A child of the agent can hold its pipes open, so their end is not waited for.
const DRAIN: Duration = Duration::from_millis(200);
const SLOT_RETRY: Duration = Duration::from_secs(2);

/// Runs the agent until it fails, or `stop` is dropped. Sends [`Msg::Started`] once it has answered.
pub async fn run(shared: Arc<Shared>, agent: Addr<Msg>, mut stop: oneshot::Receiver<()>) -> Option<Trouble> {
    let start = async {
        let slot = take_slot(&shared).await;
        let started = watch_start(&shared, start(&shared.settings)).await;
        started.map(|started| (slot, started))
    };
    let (_slot, (mut group, pipes, server, overlay)) = tokio::select! {
        started = start => match started {
            Ok(started) => started,
            Err(trouble) => return Some(trouble),
        },
        _ = &mut stop => return None,
    };
    let Pipes { stdin, stdout, mut stderr } = pipes;
    let tools = server.as_ref().map(ToolServer::address);
    let proof = shared.settings.profile.tools.map_or(Proof::Unknown, |tools| tools.proof);
    let connection = wire::connect(stdin, stdout, proof, &agent, async |connection| {
        let peer = watch_start(&shared, Peer::initialize(connection, tools, overlay)).await?;
        agent.send(Msg::Started(Box::new(peer)));
        Ok(())
    });
    let mut last_words = LastWords::default();
    let beside = async {
        let serve = async {
            if let Some(server) = server {
                server.serve(agent.clone()).await;
            }
        };
        tokio::join!(last_words.follow(&mut stderr), serve);
        pending().await
    };
    let exited = async {
        group.exited().await;
        sleep(DRAIN).await;
    };
    let trouble = tokio::select! {
        trouble = connection => trouble,
        () = exited => None,
        () = beside => None,
        _ = &mut stop => None,
    };
    let status = group.end().await;
    let _ = timeout(DRAIN, last_words.follow(&mut stderr)).await;
    Some(trouble.unwrap_or_else(|| Trouble::Exited(account(&status, &last_words))))
}

fn account(status: &str, last_words: &LastWords) -> String {
    let words = last_words.text();
    if words.is_empty() { status.into() } else { quote(&format!("{status}; it last wrote: {words}")) }
}

/// Waits for a free slot, and meanwhile asks other owners' idle agents to give theirs up.
async fn take_slot(shared: &Shared) -> Option<SemaphorePermit<'_>> {
    let make_room = async {
        loop {
            let mut made = false;
            for agent in shared.agents().await {
                made = made || agent.request(Msg::MakeRoom).await == Ok(true);
            }
            if !made {
                let error = "Every agent process is busy, so a task waits. Raise QWEN_AUDIO_AGENT_MAX_AGENTS for more.";
                shared.set_health(Health { code: HealthCode::Starting, error: Some(error.into()) });
            }
            sleep(SLOT_RETRY).await;
        }
    };
    tokio::select! {
        biased;
        slot = shared.slots.acquire() => slot.ok(),
        never = make_room => never,
    }
}

/// Says so in the health report if a step of the start takes long.
async fn watch_start<T>(shared: &Shared, step: impl Future<Output = T>) -> T {
    let warn = async {
        sleep(SLOW_START).await;
        shared.set_health(Trouble::SlowStart.health(&shared.settings));
        pending().await
    };
    tokio::select! {
        done = step => done,
        never = warn => never,
    }
}

async fn start(settings: &BackendSettings) -> Result<(Group, Pipes, Option<ToolServer>, Option<Overlay>), Trouble> {
    // Its pattern is compiled on first use, which takes too long for the thread that carries audio.
    tokio::task::spawn_blocking(|| text::mask_secrets(""));
    let overlay = match (settings.profile.ask, settings.permission_mode) {
        (AskBy::OpenCodeRules, PermissionMode::Ask) => Some(opencode_overlay(settings, &settings.workspace).await?),
        _ => None,
    };
    let variables = overlay.as_ref().map_or_else(|| settings.variables.clone(), |overlay| overlay.variables(settings));
    let server = match settings.profile.tools {
        Some(_) => Some(ToolServer::bind().await.map_err(cannot_start)?),
        None => None,
    };
    let (group, pipes) = spawn(settings, &settings.workspace, settings.arguments.clone(), variables).await?;
    Ok((group, pipes, server, overlay))
}

async fn spawn(
    settings: &BackendSettings,
    directory: &Path,
    arguments: Vec<String>,
    variables: Variables,
) -> Result<(Group, Pipes), Trouble> {
    let path = settings.locate().ok_or(Trouble::NotInstalled)?;
    let directory = directory.to_owned();
    if !directory.is_dir() {
        return Err(cannot_start(format!("its workspace, {}, is gone", directory.display())));
    }
    Group::start(Program { path, arguments, variables, directory }).await.map_err(cannot_start)
}

fn cannot_start(why: impl ToString) -> Trouble {
    Trouble::CannotStart(quote(&why.to_string()))
}

/// The rules that `folder` needs. Without the user's own, ours could loosen them, so no answer means no work there.
pub async fn opencode_overlay(settings: &BackendSettings, folder: &Path) -> Result<Overlay, Trouble> {
    let arguments = opencode::SHOW_CONFIG.map(String::from).into();
    let (group, Pipes { stdout, mut stderr, .. }) =
        spawn(settings, folder, arguments, settings.variables.clone()).await?;
    let (mut printed, mut last_words) = (Vec::new(), LastWords::default());
    let mut stdout = stdout.take(MAX_LINE_BYTES as u64);
    let read = async { tokio::join!(stdout.read_to_end(&mut printed), last_words.follow(&mut stderr)) };
    let in_time = timeout(CONTROL_TIMEOUT, read).await.is_ok();
    let status = group.end().await;
    // Plugins may print before and after it.
    let object = printed.starts_with(b"{").then_some(0).or_else(|| printed.windows(2).position(|pair| pair == b"\n{"));
    let config =
        object.and_then(|start| serde_json::Deserializer::from_slice(&printed[start..]).into_iter().next()?.ok());
    config.map(|merged| Overlay::over(settings, &merged)).ok_or_else(|| match in_time {
        true => cannot_start(format!("it did not show its settings ({})", account(&status, &last_words))),
        false => Trouble::Silent,
    })
}
