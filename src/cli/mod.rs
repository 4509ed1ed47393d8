//! The `qwenaudio` command.

mod actors;
mod gateway;
mod logging;

use std::{path::PathBuf, process::ExitCode};

use clap::{Args, Parser, Subcommand};
use qwenaudio_config::Environment;

/// Talk with one assistant, full duplex, while your coding agent works.
#[derive(Parser)]
#[command(name = "qwenaudio", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    gateway: GatewayFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway in the foreground (the default)
    Gateway(GatewayFlags),
    /// Show a running gateway's actors as a tree
    Actors {
        /// Redraw every second
        #[arg(long)]
        watch: bool,
        /// The gateway's address [default: the one running with this config folder]
        #[arg(long)]
        url: Option<url::Url>,
    },
}

#[derive(Args)]
struct GatewayFlags {
    /// The folder in which the agent works
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// The agent, such as opencode, or none
    #[arg(long, value_name = "ID")]
    backend: Option<String>,
    /// When the agent must ask: ask, native or full
    #[arg(long, value_name = "MODE")]
    backend_permission_mode: Option<String>,
    /// The agent's own profile or mode to use
    #[arg(long, value_name = "NAME")]
    backend_agent: Option<String>,
}

impl GatewayFlags {
    /// The flags as the settings that they override.
    fn overrides(self) -> anyhow::Result<Vec<(String, String)>> {
        let workspace = self.workspace.map(std::path::absolute).transpose()?;
        let flags = [
            ("QWEN_AUDIO_AGENT_WORKSPACE", workspace.map(|folder| folder.to_string_lossy().into_owned())),
            ("AGENT_PROTOCOL", self.backend),
            ("QWEN_AUDIO_AGENT_BACKEND_PERMISSION_MODE", self.backend_permission_mode),
            ("QWEN_AUDIO_AGENT_BACKEND_AGENT", self.backend_agent),
        ];
        Ok(flags.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
    }
}

fn environment(overrides: Vec<(String, String)>) -> anyhow::Result<Environment> {
    let text = |os: std::ffi::OsString| os.into_string().ok();
    let process = std::env::vars_os().filter_map(|(name, value)| Some((text(name)?, text(value)?)));
    Ok(Environment::load(process, overrides)?)
}

fn run(cli: Cli) -> anyhow::Result<()> {
    match cli.command.unwrap_or(Command::Gateway(cli.gateway)) {
        Command::Gateway(flags) => gateway::run(&environment(flags.overrides()?)?),
        Command::Actors { watch, url } => actors::run(&environment(Vec::new())?, url, watch),
    }
}

pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("qwenaudio: {}", qwenaudio_protocol::text::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}
