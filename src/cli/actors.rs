//! `qwenaudio actors`: a running gateway's supervision tree.

use std::{
    io::{IsTerminal, Write},
    time::Duration,
};

use anyhow::Context;
use qwenaudio_config::Environment;
use qwenaudio_protocol::{
    debug::{ActorInfo, ActorStatus, ActorTree},
    text,
};
use url::Url;

use crate::app::Lease;

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

pub fn run(environment: &Environment, url: Option<Url>, watch: bool) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout();
    loop {
        let shown = match fetch(environment, url.as_ref()) {
            Ok(tree) => render(&tree),
            // A gateway that is restarting is just what one watches for.
            Err(error) if watch => format!("{}\n", text::printable(&format!("{error:#}"))),
            Err(error) => return Err(error),
        };
        let clear = if watch && stdout.is_terminal() { CLEAR_SCREEN } else { "" };
        if write!(stdout, "{clear}{shown}").is_err() || !watch {
            return Ok(());
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}

fn fetch(environment: &Environment, url: Option<&Url>) -> anyhow::Result<ActorTree> {
    let running = || Lease::read(environment.paths()).and_then(|lease| lease.origin.parse().ok());
    let origin =
        url.cloned().or_else(running).context("No gateway is running. Start one with `qwenaudio`, or give --url.")?;
    anyhow::ensure!(origin.scheme() == "http", "--url must be an http address, such as http://127.0.0.1:3101.");
    let agent =
        ureq::Agent::config_builder().proxy(None).timeout_global(Some(Duration::from_secs(5))).build().new_agent();
    let reply = agent.get(origin.join("/api/debug/actors")?.as_str()).call();
    reply.and_then(|mut reply| reply.body_mut().read_json()).with_context(|| format!("No gateway answers at {origin}"))
}

/// Each actor below `parent`, with the branches that lead to it.
fn branches<'a>(tree: &'a ActorTree, parent: Option<&str>, indent: &str, rows: &mut Vec<(String, &'a ActorInfo)>) {
    let mut children = tree.actors.iter().filter(|actor| actor.parent.as_deref() == parent).peekable();
    while let Some(actor) = children.next().filter(|_| rows.len() < tree.actors.len()) {
        let (branch, below) = match (parent, children.peek()) {
            (None, _) => ("", ""),
            (_, Some(_)) => ("├─ ", "│  "),
            (_, None) => ("└─ ", "   "),
        };
        let name = if actor.name == actor.kind { String::new() } else { format!(" {}", actor.name) };
        rows.push((format!("{indent}{branch}{}", text::line(&format!("{}{name}", actor.id), 36)), actor));
        branches(tree, Some(&actor.id), &format!("{indent}{below}"), rows);
    }
}

fn render(tree: &ActorTree) -> String {
    let mut rows = Vec::new();
    branches(tree, None, "", &mut rows);
    let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or_default();
    let row = |(label, actor): &(String, &ActorInfo)| {
        let ActorInfo { mailbox, handled, restarts, .. } = actor;
        let up = match actor.uptime_ms / 1000 {
            seconds @ ..120 => format!("{seconds}s"),
            seconds @ ..7200 => format!("{}m", seconds / 60),
            seconds => format!("{}h", seconds / 3600),
        };
        let state = match actor.status {
            ActorStatus::Running => text::line(&actor.state, 80),
            ActorStatus::Starting => "starting".into(),
            ActorStatus::Stuck => "not answering".into(),
        };
        format!("{label:width$}  {mailbox:>7}  {handled:>7}  {restarts:>8}  {up:>4}  {state}\n")
    };
    format!("{:width$}  MAILBOX  HANDLED  RESTARTS    UP  STATE\n", "ACTOR") + &rows.iter().map(row).collect::<String>()
}
