//! The file that lists the user's own MCP servers, and which of their tools the voice model gets.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use qwenaudio_protocol::{
    Millis,
    external::{Approval, PREFIX, Policy},
    text,
};
use serde::Deserialize;
use url::{Host, Url};

use crate::{ConfigError, Environment, Secret, backend::Variables, environment::read_text, table};

const MAX_SERVERS: usize = 16;
const MAX_TOOLS: usize = 32;
/// The most that voice providers take.
const NAME_CHARS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub name: String,
    pub transport: Transport,
    pub connect_timeout_ms: Millis,
    pub tools: Vec<EnabledTool>,
    /// Its headers' values, and whatever was filled in from a variable.
    pub secrets: Vec<Secret>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Stdio { command: PathBuf, arguments: Vec<String>, variables: Variables, directory: PathBuf },
    Http { url: Url, headers: Vec<(String, Secret)> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct EnabledTool {
    /// What its server calls it.
    pub name: String,
    /// What the voice model calls it.
    pub offered_as: String,
    /// In place of the server's own.
    pub description: Option<String>,
    pub policy: Policy,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    servers: BTreeMap<String, ServerEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ServerEntry {
    #[serde(default)]
    enabled: bool,
    transport: TransportEntry,
    connect_timeout_ms: Option<Millis>,
    #[serde(default)]
    tools: BTreeMap<String, ToolEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, tag = "type", rename_all = "kebab-case")]
enum TransportEntry {
    Stdio {
        command: String,
        #[serde(default)]
        args: Vec<String>,
        #[serde(default)]
        env: BTreeMap<String, String>,
        cwd: Option<String>,
    },
    StreamableHttp {
        url: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ToolEntry {
    #[serde(default)]
    enabled: bool,
    #[serde(default)]
    approval: Approval,
    timeout_ms: Option<Millis>,
    max_result_bytes: Option<usize>,
    max_calls_per_turn: Option<usize>,
    description: Option<String>,
}

/// The servers that are enabled and have an enabled tool.
pub(crate) fn read(environment: &Environment) -> Result<Vec<Server>, ConfigError> {
    let Some(path) = environment.path(&table::MCP_CONFIG)? else { return Ok(Vec::new()) };
    let unreadable =
        |problem: std::io::Error| ConfigError::Unreadable { path: path.clone(), problem: problem.to_string() };
    let json = read_text(&path).map_err(unreadable)?;
    servers(&json, path.parent().unwrap_or(&path), environment)
        .map_err(|problem| ConfigError::Tools { problem: text::line(&text::mask_secrets(&problem), 400), path })
}

fn servers(json: &str, folder: &Path, environment: &Environment) -> Result<Vec<Server>, String> {
    let file: File = serde_json::from_str(json).map_err(|error| error.to_string())?;
    if file.version != 1 {
        return Err("version must be 1".into());
    }
    let mut servers = Vec::new();
    for (name, entry) in file.servers {
        if entry.enabled && entry.tools.values().any(|tool| tool.enabled) {
            let filler = Filler { environment, folder, secrets: Vec::new() };
            servers.push(entry.check(&name, filler).map_err(|problem| format!("server {name}: {problem}"))?);
        }
    }
    let mut names = BTreeSet::new();
    if let Some(tool) = servers.iter().flat_map(|server| &server.tools).find(|tool| !names.insert(&tool.offered_as)) {
        return Err(format!("two tools would both be called {}", tool.offered_as));
    }
    if servers.len() > MAX_SERVERS || names.len() > MAX_TOOLS {
        return Err(format!("at most {MAX_SERVERS} servers and {MAX_TOOLS} tools may be enabled"));
    }
    Ok(servers)
}

fn within<N: PartialOrd + Display>(name: &str, value: N, range: RangeInclusive<N>) -> Result<N, String> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(format!("{name} is {value}, and must be from {} to {}", range.start(), range.end()))
}

/// Fills in `${NAME}` and `~`.
struct Filler<'a> {
    environment: &'a Environment,
    folder: &'a Path,
    secrets: Vec<Secret>,
}

impl Filler<'_> {
    fn text(&mut self, written: String) -> Result<String, String> {
        match written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
            Some(name) => {
                let value = self.environment.get(name).ok_or_else(|| format!("the variable {name} is not set"))?;
                self.secrets.push(Secret::new(value));
                Ok(value.into())
            }
            None if written.contains("${") => Err("a ${NAME} must be the whole of its value".into()),
            None => Ok(written),
        }
    }

    fn path(&self, written: &str) -> PathBuf {
        match (Path::new(written).strip_prefix("~"), self.environment.home()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.folder.join(written),
        }
    }
}

impl ServerEntry {
    fn check(self, name: &str, mut filler: Filler) -> Result<Server, String> {
        let enabled = self.tools.into_iter().filter(|(_, tool)| tool.enabled);
        let tools = enabled.map(|(tool, entry)| entry.check(name, &tool).map_err(|it| format!("tool {tool}: {it}")));
        Ok(Server {
            name: name.into(),
            tools: tools.collect::<Result<_, _>>()?,
            transport: self.transport.check(&mut filler)?,
            connect_timeout_ms: within("connectTimeoutMs", self.connect_timeout_ms.unwrap_or(30_000), 100..=300_000)?,
            secrets: filler.secrets,
        })
    }
}

impl TransportEntry {
    fn check(self, filler: &mut Filler) -> Result<Transport, String> {
        match self {
            Self::Stdio { command, args, env, cwd } => {
                let mut variables = Variables::of_system(filler.environment);
                for (name, value) in env {
                    variables.set(&name, filler.text(value)?);
                }
                let (command, cwd) = (filler.text(command)?, filler.text(cwd.unwrap_or_default())?);
                Ok(Transport::Stdio {
                    command: if command.contains('/') { filler.path(&command) } else { command.into() },
                    arguments: args.into_iter().map(|argument| filler.text(argument)).collect::<Result<_, _>>()?,
                    variables,
                    directory: filler.path(&cwd),
                })
            }
            Self::StreamableHttp { url, headers: written } => {
                let url = Url::parse(&filler.text(url)?).ok();
                let url = url.filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)));
                let mut headers = Vec::new();
                for (name, value) in written {
                    let value = Secret::new(filler.text(value)?);
                    filler.secrets.push(value.clone());
                    headers.push((name, value));
                }
                Ok(Transport::Http { url: url.ok_or("url must be https, or http on this machine")?, headers })
            }
        }
    }
}

impl ToolEntry {
    fn check(self, server: &str, name: &str) -> Result<EnabledTool, String> {
        let offered_as =
            format!("{PREFIX}{server}__{name}").replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        if offered_as.len() > NAME_CHARS {
            return Err(format!("{offered_as} is over {NAME_CHARS} characters, so give the server a shorter name"));
        }
        let policy = Policy {
            approval: self.approval,
            timeout_ms: within("timeoutMs", self.timeout_ms.unwrap_or(10_000), 100..=120_000)?,
            max_result_bytes: within("maxResultBytes", self.max_result_bytes.unwrap_or(8192), 64..=32_768)?,
            max_calls_per_turn: within("maxCallsPerTurn", self.max_calls_per_turn.unwrap_or(2), 1..=16)?,
        };
        Ok(EnabledTool { name: name.into(), offered_as, description: self.description, policy })
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
