//! Which agent does the work, and how it is started.

mod catalog;
mod codex;
pub mod opencode;
mod profile;
#[cfg(test)]
mod tests;
mod variables;

use std::path::PathBuf;

pub use catalog::CATALOG;
pub use profile::{AskBy, Cancel, Full, ModelBy, Profile, Proof, Reach, RulesIn, Tools};
use qwenaudio_protocol::text;
pub use variables::Variables;

use crate::{
    ConfigError, Environment, Paths,
    kind::{Optional, Text},
    table::{self, Setting},
};

#[derive(Clone, Debug, PartialEq)]
pub struct BackendSettings {
    pub profile: &'static Profile,
    pub label: String,
    /// An absolute path, or a name to look up on `PATH`.
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// The whole environment of the process.
    pub variables: Variables,
    pub workspace: PathBuf,
    /// None leaves the choice to the agent.
    pub model: Option<String>,
    /// The mode in force, which is `native` where `ask` cannot be imposed.
    pub permission_mode: PermissionMode,
    pub coordinator_mode: ModeRule,
    pub project_mode: ModeRule,
    pub max_processes: usize,
    /// What the user should know about this set-up.
    pub notices: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PermissionMode {
    /// The agent's own policy, tightened so that shell commands and writes outside the workspace ask.
    Ask,
    Native,
    /// Nothing is asked.
    Full,
}

impl PermissionMode {
    pub const SPELLINGS: &[(&str, Self)] = &[("ask", Self::Ask), ("native", Self::Native), ("full", Self::Full)];

    pub fn name(self) -> &'static str {
        Self::SPELLINGS[self as usize].0
    }
}

/// The agent's own mode, in which a session must be before it is given work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModeRule {
    Any,
    Set(String),
    /// The first of these, unless it is in one already.
    OneOf(&'static [&'static str]),
}

impl BackendSettings {
    /// None when there is to be no agent. Runs nothing, and does not look for the program.
    pub fn read(environment: &Environment, paths: &Paths) -> Result<Option<Self>, ConfigError> {
        let Some(profile) = chosen_profile(environment)? else { return Ok(None) };
        let label = environment.read(&table::ACP_LABEL)?.filter(|_| profile.command.is_empty());
        let mut settings = Self {
            profile,
            label: label.map_or(profile.label.into(), |label| text::line(&label, 60)),
            program: program(environment, profile)?,
            arguments: arguments(environment, profile)?,
            variables: Variables::select(environment, profile)?,
            workspace: workspace(environment, profile)?.unwrap_or_else(|| paths.workspace()),
            model: environment.read(&table::BACKEND_MODEL)?.filter(|model| model != "auto"),
            permission_mode: environment.read(&table::PERMISSION_MODE)?,
            coordinator_mode: ModeRule::Any,
            project_mode: ModeRule::Any,
            max_processes: environment.read(&table::MAX_AGENTS)?,
            notices: Vec::new(),
        };
        settings.apply_model(environment)?;
        settings.apply_permission_mode(environment)?;
        settings.apply_named_modes(environment)?;
        Ok(Some(settings))
    }

    fn apply_model(&mut self, environment: &Environment) -> Result<(), ConfigError> {
        // A provider's prefix means something only to an agent that offers its models with one.
        let name = self.model.as_deref().map(|model| model.split_once('/').map_or(model, |(_, name)| name));
        match self.profile.model {
            ModelBy::Session => {}
            ModelBy::Argument(option) => {
                self.arguments.extend(name.into_iter().flat_map(|name| [option.to_owned(), name.to_owned()]));
            }
            ModelBy::CodexConfig => {
                let config =
                    self.variables.object(codex::CONFIG).ok_or_else(|| not_json(environment, codex::CONFIG))?;
                codex::configure(&mut self.variables, config, name);
            }
        }
        Ok(())
    }

    fn apply_permission_mode(&mut self, environment: &Environment) -> Result<(), ConfigError> {
        let label = &self.label;
        let refuse = |problem| Err(environment.invalid(table::PERMISSION_MODE.names[0], problem));
        match (self.permission_mode, self.profile.ask, self.profile.full) {
            (PermissionMode::Full, _, None) => {
                return refuse(format!("is full, but the gateway cannot tell what that means for {label}. Use native"));
            }
            (PermissionMode::Full, _, Some(full)) => {
                self.arguments.extend(full.arguments.iter().map(|argument| argument.to_string()));
                full.variables.iter().for_each(|(name, value)| self.variables.set(name, *value));
                self.project_mode = full.mode.map_or(ModeRule::Any, |mode| ModeRule::Set(mode.into()));
                self.notices.push(format!("The permission mode is full: {label} acts without asking."));
            }
            (mode, AskBy::Never, _) => {
                return refuse(format!("is {}, but {label} never asks. Set it to full to accept that", mode.name()));
            }
            (PermissionMode::Native, ..) => {}
            (PermissionMode::Ask, AskBy::Modes(strict), _) => self.project_mode = ModeRule::OneOf(strict),
            (PermissionMode::Ask, AskBy::OpenCodeRules, _) => {
                self.variables.object(opencode::CONTENT).ok_or_else(|| not_json(environment, opencode::CONTENT))?;
            }
            (PermissionMode::Ask, AskBy::Nothing, _) => {
                self.permission_mode = PermissionMode::Native;
                self.notices.push(format!(
                    "The permission mode ask runs as native: the gateway cannot set the policy of {label}, \
                     which asks only when its own settings say so."
                ));
            }
        }
        self.coordinator_mode = self.project_mode.clone();
        Ok(())
    }

    fn apply_named_modes(&mut self, environment: &Environment) -> Result<(), ConfigError> {
        if let Some(mode) = environment.read(&table::BACKEND_AGENT)? {
            if let ModeRule::OneOf(strict) = self.coordinator_mode
                && !strict.contains(&mode.as_str())
            {
                let problem = format!(
                    "names a mode in which {} need not ask. Use {}, or the permission mode native",
                    self.label,
                    strict.join(" or ")
                );
                return Err(environment.invalid(table::BACKEND_AGENT.names[0], problem));
            }
            self.coordinator_mode = ModeRule::Set(mode);
        }
        if let (AskBy::OpenCodeRules, Some(mode)) = (self.profile.ask, environment.read(&table::OPENCODE_TASK_AGENT)?) {
            self.project_mode = ModeRule::Set(mode);
        }
        Ok(())
    }

    /// The program, if it is installed.
    pub fn locate(&self) -> Option<PathBuf> {
        which::which_in(&self.program, self.variables.get("PATH"), "/").ok()
    }
}

fn chosen_profile(environment: &Environment) -> Result<Option<&'static Profile>, ConfigError> {
    let id = environment.read(&table::AGENT_PROTOCOL)?.to_ascii_lowercase();
    if id == "none" {
        return Ok(None);
    }
    let refuse = |problem| environment.invalid(table::AGENT_PROTOCOL.names[0], problem);
    let profile = CATALOG.iter().find(|profile| profile.id == id).ok_or_else(|| {
        let ids: Vec<_> = CATALOG.iter().map(|profile| profile.id).collect();
        refuse(format!("is \"{id}\". It must be none, or one of {}", ids.join(", ")))
    })?;
    if let Some(problem) = profile.contradiction() {
        return Err(refuse(format!("names a catalog entry that {problem}. Please report this fault")));
    }
    environment.read(&table::BACKEND_OWNERSHIP)?;
    Ok(Some(profile))
}

/// A setting of one agent. Those are listed in the catalog, not in the table.
fn own_setting(names: &'static [&'static str]) -> Setting<Optional<Text>> {
    Setting { names, kind: Optional(Text), default: "", about: "" }
}

fn program(environment: &Environment, profile: &Profile) -> Result<PathBuf, ConfigError> {
    let setting = own_setting(profile.program_variables);
    let program = match environment.read(&setting)? {
        Some(written) if written.contains('/') => environment.path(&setting)?,
        written => written.as_deref().or(profile.command.first().copied()).map(PathBuf::from),
    };
    program.ok_or_else(|| environment.missing(&setting, format!("AGENT_PROTOCOL={}", profile.id)))
}

fn arguments(environment: &Environment, profile: &Profile) -> Result<Vec<String>, ConfigError> {
    if let [_, arguments @ ..] = profile.command {
        return Ok(arguments.iter().map(|argument| argument.to_string()).collect());
    }
    let written = environment.read(&table::ACP_ARGS)?.unwrap_or_default();
    let parsed = if written.starts_with('[') { serde_json::from_str(&written).ok() } else { shlex::split(&written) };
    let problem = "cannot be read. It must be a JSON array of strings, or words with their quotes closed";
    parsed.ok_or_else(|| environment.invalid(table::ACP_ARGS.names[0], problem))
}

fn workspace(environment: &Environment, profile: &Profile) -> Result<Option<PathBuf>, ConfigError> {
    for setting in [&table::WORKSPACE, &own_setting(profile.workspace_variables)] {
        if let Some(folder) = environment.path(setting)? {
            let problem = format!("is {}, which is not a folder. Create it, or name another", folder.display());
            let real = folder.canonicalize().ok().filter(|real| real.is_dir());
            return real.map(Some).ok_or_else(|| environment.invalid(setting.names[0], problem));
        }
    }
    Ok(None)
}

fn not_json(environment: &Environment, name: &str) -> ConfigError {
    environment.invalid(name, "cannot be added to. It must be a JSON object, with no comments")
}
