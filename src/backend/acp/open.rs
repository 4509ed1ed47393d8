//! Finding, opening and setting up the agent's sessions.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    AGENT_METHOD_NAMES as METHOD, ListSessionsRequest, ListSessionsResponse, LoadSessionRequest, McpServer,
    NewSessionRequest, ResumeSessionRequest, SessionId,
};
use qwenaudio_config::backend::{ModeRule, ModelBy};
use qwenaudio_protocol::{ids::OwnerId, text};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Shared, launch,
    peer::Peer,
    records::{Role, SessionRecord},
    tools::{MAX_LISTED, ToolResult},
    trouble::{Trouble, quote},
};

const MAX_LIST_PAGES: usize = 10;
pub const MAX_TITLE_CHARS: usize = 120;

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Coordinator,
    StandIn,
    NewProject { title: String },
    Project(SessionId),
}

impl Target {
    pub fn role(&self) -> Role {
        match self {
            Self::Coordinator => Role::Coordinator,
            Self::StandIn => Role::StandIn,
            Self::NewProject { .. } | Self::Project(_) => Role::Project,
        }
    }
}

/// A session as the coordinator is told of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listed {
    pub session_id: SessionId,
    pub title: String,
    pub directory: PathBuf,
    /// RFC 3339.
    pub updated_at: Option<String>,
}

/// One owner's view of the agent's sessions.
pub struct Sessions<'a> {
    pub shared: &'a Shared,
    pub peer: &'a Peer,
    pub owner: &'a OwnerId,
}

impl Sessions<'_> {
    /// Opens a session, records it, and gives it the configured model and mode.
    pub async fn open(&self, target: Target) -> Result<Listed, Trouble> {
        let Shared { settings, records, nursery, .. } = self.shared;
        let role = target.role();
        let tools: Vec<_> = self.peer.tools.iter().filter(|_| role != Role::Project).cloned().collect();
        let (mut title, mut directory) = (String::new(), settings.workspace.clone());
        let restored = match target {
            Target::Coordinator => self.restore_coordinator(&directory, &tools).await?,
            Target::StandIn => None,
            Target::NewProject { title: given } => {
                title = given;
                None
            }
            Target::Project(id) => {
                let known = self.projects().await?.into_iter().find(|listed| listed.session_id == id);
                Listed { title, directory, .. } = known.ok_or(Trouble::UnknownSession)?;
                self.check_rules_of(&directory).await?;
                Some((id.clone(), self.restore(id, &directory, &tools).await?))
            }
        };
        let (id, state) = match restored {
            Some(restored) => restored,
            None => {
                let state =
                    self.peer.call(METHOD.session_new, NewSessionRequest::new(&directory).mcp_servers(tools)).await?;
                let id = state["sessionId"].as_str().filter(|id| (1..=1024).contains(&id.len()));
                (SessionId::new(id.ok_or(Trouble::OtherProtocol)?), state)
            }
        };
        let (owner, opened_at) = (self.owner.clone(), nursery.clock.now());
        let record = SessionRecord { id: id.clone(), owner, role, directory, title, opened_at };
        records.remember(record.clone()).await?;
        self.set_mode(
            &id,
            &state,
            if role == Role::Project { &settings.project_mode } else { &settings.coordinator_mode },
        )
        .await?;
        // After the mode, which on OpenCode can bring a model of its own.
        if let (ModelBy::Session, Some(model)) = (settings.profile.model, &settings.model) {
            self.choose(&id, Choice::of(&MODEL, &state), model).await?;
        }
        Ok(record.into())
    }

    /// Refuses a folder in which the rules that the process was started with would loosen the user's, or not ask.
    async fn check_rules_of(&self, folder: &Path) -> Result<(), Trouble> {
        let settings = &self.shared.settings;
        let Some(laid) = self.peer.overlay.as_ref().filter(|_| folder != settings.workspace) else { return Ok(()) };
        match laid.shortfall(&launch::opencode_overlay(settings, folder).await?) {
            Some(how) => Err(Trouble::OtherRules { folder: quote(&folder.to_string_lossy()), how: quote(&how) }),
            None => Ok(()),
        }
    }

    async fn restore_coordinator(
        &self,
        cwd: &Path,
        tools: &[McpServer],
    ) -> Result<Option<(SessionId, Value)>, Trouble> {
        let Some(id) = self.shared.records.coordinator(self.owner, cwd).await? else { return Ok(None) };
        match self.restore(id.clone(), cwd, tools).await {
            Ok(state) => Ok(Some((id, state))),
            // Agents do not agree on a code for a session that they have forgotten.
            Err(Trouble::Refused(why)) => {
                tracing::warn!(why, "the agent's session is gone, and a new one replaces it");
                Ok(None)
            }
            Err(trouble) => Err(trouble),
        }
    }

    /// What `session/load` replays comes before its answer, when no turn is open to take it for a result.
    async fn restore(&self, id: SessionId, cwd: &Path, tools: &[McpServer]) -> Result<Value, Trouble> {
        let capabilities = &self.peer.capabilities;
        if capabilities.session_capabilities.resume.is_some() {
            self.peer.call(METHOD.session_resume, ResumeSessionRequest::new(id, cwd).mcp_servers(tools.into())).await
        } else if capabilities.load_session {
            self.peer.call(METHOD.session_load, LoadSessionRequest::new(id, cwd).mcp_servers(tools.into())).await
        } else {
            Err(Trouble::Refused("it cannot reopen a session".into()))
        }
    }

    async fn set_mode(&self, id: &SessionId, state: &Value, rule: &ModeRule) -> Result<(), Trouble> {
        let choice = Choice::of(&MODE, state);
        match rule {
            ModeRule::Set(mode) => self.choose(id, choice, mode).await,
            ModeRule::OneOf(strict @ [first, ..]) if !strict.contains(&choice.current) => {
                self.choose(id, choice, first).await
            }
            ModeRule::Any | ModeRule::OneOf(_) => Ok(()),
        }
    }

    async fn choose(&self, id: &SessionId, choice: Choice<'_>, wanted: &str) -> Result<(), Trouble> {
        let Choice { dial, option, current, .. } = choice;
        let offered = if choice.offered.is_empty() { "no choice".into() } else { quote(&choice.offered.join(", ")) };
        let unoffered = Trouble::Unoffered { what: dial.category, wanted: quote(wanted), offered };
        let Some(value) = choice.find(wanted) else { return Err(unoffered) };
        match option {
            _ if value == current => {}
            Some(option) => {
                let params = json!({ "sessionId": id, "configId": option, "value": value });
                let echo = self.peer.call(METHOD.session_set_config_option, params).await?;
                if Choice::of(dial, &echo).current != value {
                    return Err(unoffered);
                }
            }
            None => drop(self.peer.call(dial.method, json!({ "sessionId": id, dial.parameter: value })).await?),
        }
        Ok(())
    }

    /// What this owner may continue: their own projects, and sessions begun outside the gateway.
    async fn projects(&self) -> Result<Vec<Listed>, Trouble> {
        let records = self.shared.records.sessions().await?;
        let mut found = self.listed_by_agent().await?;
        found.retain(|listed| records.iter().all(|record| record.id != listed.session_id));
        let own = records.into_iter().filter(|record| record.owner == *self.owner && record.role == Role::Project);
        found.extend(own.map(Listed::from));
        found.sort_by_cached_key(|listed| {
            std::cmp::Reverse(listed.updated_at.as_ref().and_then(|time| time.parse::<jiff::Timestamp>().ok()))
        });
        Ok(found)
    }

    async fn listed_by_agent(&self) -> Result<Vec<Listed>, Trouble> {
        let (mut found, mut cursor) = (Vec::new(), None);
        let pages = if self.peer.capabilities.session_capabilities.list.is_some() { MAX_LIST_PAGES } else { 0 };
        for _ in 0..pages {
            let page = self.peer.call(METHOD.session_list, ListSessionsRequest::new().cursor(cursor)).await?;
            let page: ListSessionsResponse = serde_json::from_value(page).map_err(|_| Trouble::OtherProtocol)?;
            found.extend(page.sessions.into_iter().take(MAX_LISTED).map(|info| Listed {
                session_id: info.session_id,
                title: text::line(&quote(&info.title.unwrap_or_default()), MAX_TITLE_CHARS),
                directory: info.cwd,
                updated_at: info.updated_at,
            }));
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        Ok(found)
    }

    pub async fn search(&self, query: Option<String>, limit: Option<usize>) -> ToolResult {
        let query = query.unwrap_or_default().to_lowercase();
        let mut found = self.projects().await.map_err(|trouble| trouble.words(&self.shared.settings))?;
        found.retain(|listed| {
            format!("{} {}", listed.title, listed.directory.display()).to_lowercase().contains(&query)
        });
        found.truncate(limit.unwrap_or(20).clamp(1, MAX_LISTED));
        Ok(json!({ "sessions": serde_json::to_value(found).map_err(|error| error.to_string())? }))
    }
}

impl From<SessionRecord> for Listed {
    fn from(SessionRecord { id, title, directory, opened_at, .. }: SessionRecord) -> Self {
        let updated_at = jiff::Timestamp::from_millisecond(opened_at as i64).ok().map(|time| time.to_string());
        Self { session_id: id, title, directory, updated_at }
    }
}

/// A setting of a session: its category among the configuration options, and the older way to read and set it.
struct Dial {
    category: &'static str,
    current: &'static str,
    available: &'static str,
    method: &'static str,
    parameter: &'static str,
}

const MODE: Dial = Dial {
    category: "mode",
    current: "/modes/currentModeId",
    available: "/modes/availableModes",
    method: METHOD.session_set_mode,
    parameter: "modeId",
};

const MODEL: Dial = Dial {
    category: "model",
    current: "/models/currentModelId",
    available: "/models/availableModels",
    method: "session/set_model",
    parameter: "modelId",
};

struct Choice<'a> {
    dial: &'static Dial,
    /// The id of the configuration option, if it is one.
    option: Option<&'a str>,
    current: &'a str,
    offered: Vec<&'a str>,
}

impl<'a> Choice<'a> {
    fn of(dial: &'static Dial, state: &'a Value) -> Self {
        let items = |list: Option<&'a Value>| list.and_then(Value::as_array).into_iter().flatten();
        let option = items(state.get("configOptions")).find(|option| option["category"] == dial.category);
        let (current, available) = match option {
            Some(option) => (option.get("currentValue"), option.get("options")),
            None => (state.pointer(dial.current), state.pointer(dial.available)),
        };
        // Options may come in groups.
        let entries = items(available).flat_map(|entry| items(entry.get("options")).chain([entry]));
        let offered = entries.filter_map(|entry| ["value", "id", "modelId"].iter().find_map(|key| entry[key].as_str()));
        Self {
            dial,
            option: option.and_then(|option| option["id"].as_str()),
            current: current.and_then(Value::as_str).unwrap_or_default(),
            offered: offered.collect(),
        }
    }

    /// Agents write a model as `provider/name` or `name(provider)`; the user need only give the name.
    fn find(&self, wanted: &str) -> Option<&'a str> {
        fn name(model: &str) -> &str {
            let model = model.split_once('/').map_or(model, |(_, name)| name);
            model.split_once('(').map_or(model, |(name, _)| name)
        }
        let offered = || [self.current].into_iter().chain(self.offered.iter().copied());
        // A provider that the user named is not swapped for another.
        let fits = |value: &&str| name(value) == name(wanted) && !(value.contains('/') && wanted.contains('/'));
        offered().find(|value| *value == wanted).or_else(|| offered().find(fits))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_found_by_name_in_either_form() {
        let grouped = json!([{ "group": "g", "options": [{ "value": "cloud/big" }, { "value": "small(openai)" }] }]);
        let options = json!({ "configOptions": [{ "id": "m", "category": "model", "options": grouped }] });
        let choice = Choice::of(&MODEL, &options);
        assert_eq!(choice.option, Some("m"));
        let found = ["big", "cloud/big", "other/big", "cloud/small", "huge"].map(|wanted| choice.find(wanted));
        assert_eq!(found, [Some("cloud/big"), Some("cloud/big"), None, Some("small(openai)"), None]);

        let older = json!({ "models": { "currentModelId": "a", "availableModels": [{ "modelId": "b" }] } });
        let choice = Choice::of(&MODEL, &older);
        assert_eq!((choice.option, choice.current, choice.find("b")), (None, "a", Some("b")));
    }
}
