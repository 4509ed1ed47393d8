//! A `session/update`, reduced to what may be shown: bounded, masked, and with no thoughts.

use agent_client_protocol::v1::schema::{
    ContentBlock, Diff, MessageId, Meta, Plan, PlanEntry, PlanEntryStatus, SessionUpdate, ToolCallContent, ToolCallId,
    ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use qwenaudio_config::backend::Proof;
use qwenaudio_protocol::{
    task::{ActivityKind, Artifact, PlanStep, Progress},
    text,
};
use serde_json::Value;

use super::{
    content,
    tools::{SERVER, ToolName},
};

const MAX_LABEL_CHARS: usize = 200;
const MAX_COMMAND_CHARS: usize = 8000;
const MAX_PATH_CHARS: usize = 1000;
const MAX_FILES: usize = 16;
const MAX_PLAN_STEPS: usize = 30;
const COMMAND_KEYS: [&str; 2] = ["command", "cmd"];
const PATH_KEYS: [&str; 7] = ["file_path", "filePath", "filepath", "path", "absolute_path", "notebook_path", "url"];

#[derive(Debug)]
pub enum Observation {
    /// Part of the answer, not yet masked.
    Text(String, Option<MessageId>),
    /// None if it cannot be kept.
    File(Option<Artifact>),
    Thought,
    Tool(Box<ToolNews>),
    /// A plan, mode or title, with the activity's id.
    State(&'static str, ActivityKind),
    /// The turn has failed, whatever its stop reason will say.
    Failure,
}

/// What one message says of a tool call.
#[derive(Debug)]
pub struct ToolNews {
    pub id: ToolCallId,
    /// Whether this is about a call that has yet to run, rather than an update that may follow its end.
    pub begins: bool,
    /// The coordination tool that the title names, where that is [`Proof`] if nothing came before it.
    pub titled: Option<ToolName>,
    /// The coordination tool that any other kind of proof shows this to be.
    pub ours: Option<ToolName>,
    pub status: Option<Progress>,
    pub facts: ToolFacts,
    pub input: Option<Value>,
    pub edits: Edits,
}

/// What one message says of the files that a call changes.
#[derive(Debug, Default)]
pub enum Edits {
    #[default]
    Unknown,
    Diffs(Vec<Artifact>),
    /// OpenCode gives no diff for writing a whole file. This is the diff if the file turns out to be new.
    IfNew(Artifact),
    WasNew,
}

impl Edits {
    fn of(diffs: Vec<Artifact>, fields: &ToolCallUpdateFields) -> Self {
        let [input, output] = [&fields.raw_input, &fields.raw_output].map(|raw| raw.as_ref().unwrap_or(&Value::Null));
        match (input["filePath"].as_str(), input["content"].as_str()) {
            _ if !diffs.is_empty() => Self::Diffs(diffs),
            _ if output["metadata"]["exists"] == false => Self::WasNew,
            (Some(path), Some(text)) => Self::IfNew(content::diff_artifact(&Diff::new(path, text))),
            _ => Self::Unknown,
        }
    }

    pub fn update(&mut self, news: Self) {
        *self = match (std::mem::take(self), news) {
            (_, diffs @ Self::Diffs(_)) => diffs,
            (Self::IfNew(diff), Self::WasNew) => Self::Diffs(vec![diff]),
            (known @ Self::Diffs(_), _) | (known, Self::Unknown) => known,
            (_, news) => news,
        };
    }

    pub fn take(&mut self) -> Vec<Artifact> {
        if let Self::Diffs(diffs) = std::mem::take(self) { diffs } else { Vec::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ToolFacts {
    pub title: Option<String>,
    pub name: Option<String>,
    pub kind: Option<ToolKind>,
    pub command: Option<String>,
    pub description: Option<String>,
    pub paths: Vec<String>,
    /// All arguments, as JSON.
    pub arguments: Option<String>,
}

impl ToolFacts {
    pub fn update(&mut self, news: Self) {
        let old = std::mem::take(self);
        *self = Self {
            title: news.title.or(old.title),
            name: news.name.or(old.name),
            kind: news.kind.or(old.kind),
            command: news.command.or(old.command),
            description: news.description.or(old.description),
            paths: if news.paths.is_empty() { old.paths } else { news.paths },
            arguments: news.arguments.or(old.arguments),
        };
    }
}

/// One line that is safe to show.
pub fn shown(foreign: &str, max: usize) -> String {
    text::line(&text::mask_secrets(foreign), max)
}

impl Observation {
    pub fn of(update: SessionUpdate, proof: Proof) -> Option<Self> {
        Some(match update {
            SessionUpdate::AgentMessageChunk(chunk) => match chunk.content {
                ContentBlock::Text(block) if block.text.is_empty() => return None,
                // A chunk can end between the two halves of a line break.
                ContentBlock::Text(block) => {
                    Self::Text(text::printable(block.text.trim_end_matches('\r')), chunk.message_id)
                }
                block => Self::File(content::artifact_of(block)),
            },
            SessionUpdate::AgentThoughtChunk(_) => Self::Thought,
            SessionUpdate::ToolCall(call) => {
                let titled = call.title.strip_prefix(SERVER).and_then(|rest| ToolName::parse(rest.strip_prefix('_')?));
                let titled = titled.filter(|_| proof == Proof::FirstTitle);
                Self::Tool(Box::new(ToolNews { begins: true, titled, ..ToolNews::of(call.into(), proof) }))
            }
            SessionUpdate::ToolCallUpdate(update) => Self::Tool(Box::new(ToolNews::of(update, proof))),
            SessionUpdate::Plan(plan) => Self::State("plan", plan_activity(&plan)),
            SessionUpdate::CurrentModeUpdate(update) => {
                Self::State("mode", ActivityKind::Mode { mode: shown(&update.current_mode_id.0, MAX_LABEL_CHARS) })
            }
            SessionUpdate::Notice(notice) => {
                tracing::info!(notice = shown(&notice.title, MAX_LABEL_CHARS), "the agent gave notice");
                return None;
            }
            // Codex ends a turn whose model call failed with `end_turn`, and gives the error as its answer.
            SessionUpdate::SessionInfoUpdate(info) if at(&info.meta, "/codex/threadStatus/type") == "systemError" => {
                Self::Failure
            }
            SessionUpdate::SessionInfoUpdate(info) => {
                Self::State("session", ActivityKind::Session { title: shown(info.title.value()?, MAX_LABEL_CHARS) })
            }
            _ => return None,
        })
    }
}

/// The value at a JSON pointer into `_meta`.
pub fn at<'a>(meta: &'a Option<Meta>, pointer: &str) -> &'a Value {
    let mut keys = pointer.split('/').skip(1);
    let top = keys.next().and_then(|key| meta.as_ref()?.get(key));
    keys.fold(top.unwrap_or(&Value::Null), |value, key| &value[key])
}

fn plan_activity(plan: &Plan) -> ActivityKind {
    let step = |entry: &PlanEntry| PlanStep {
        text: shown(&entry.content, MAX_LABEL_CHARS),
        status: match entry.status {
            PlanEntryStatus::Completed => Progress::Completed,
            PlanEntryStatus::InProgress => Progress::Running,
            _ => Progress::Pending,
        },
    };
    let with = |status: PlanEntryStatus| plan.entries.iter().filter(move |entry| entry.status == status);
    let current = with(PlanEntryStatus::InProgress).chain(with(PlanEntryStatus::Pending)).next();
    ActivityKind::Plan {
        detail: current.map(|entry| step(entry).text).unwrap_or_default(),
        completed: with(PlanEntryStatus::Completed).count(),
        total: plan.entries.len(),
        steps: plan.entries.iter().take(MAX_PLAN_STEPS).map(step).collect(),
    }
}

impl ToolNews {
    pub fn of(ToolCallUpdate { tool_call_id: id, fields, meta, .. }: ToolCallUpdate, proof: Proof) -> Self {
        let input = fields.raw_input.as_ref().unwrap_or(&Value::Null);
        let edits = fields.content.iter().flatten().filter_map(|content| match content {
            ToolCallContent::Diff(diff) => Some(diff),
            _ => None,
        });
        let located = fields.locations.iter().flatten().map(|location| &location.path);
        let named = PATH_KEYS.iter().filter_map(|key| input[key].as_str().map(String::from));
        let mut paths = Vec::new();
        for path in
            located.chain(edits.clone().map(|diff| &diff.path)).map(|path| path.display().to_string()).chain(named)
        {
            let path = shown(&path, MAX_PATH_CHARS);
            if !paths.contains(&path) && paths.len() < MAX_FILES {
                paths.push(path);
            }
        }
        let whole = |foreign: &str| text::printable(&text::excerpt(&text::mask_secrets(foreign), MAX_COMMAND_CHARS));
        let has_arguments = !input.is_null() && input.as_object().is_none_or(|fields| !fields.is_empty());
        let facts = ToolFacts {
            // Some agents give the command nowhere else.
            title: fields.title.as_deref().filter(|title| !title.is_empty()).map(whole),
            name: fields.name.as_deref().map(|name| shown(name, MAX_LABEL_CHARS)),
            kind: fields.kind,
            command: command_in(input).as_deref().map(whole),
            description: input["description"].as_str().map(|description| shown(description, MAX_LABEL_CHARS)),
            paths,
            arguments: has_arguments.then(|| whole(&input.to_string())),
        };
        let status = fields.status.map(|status| match status {
            ToolCallStatus::InProgress => Progress::Running,
            ToolCallStatus::Completed => Progress::Completed,
            ToolCallStatus::Failed => Progress::Failed,
            _ => Progress::Pending,
        });
        let edits = Edits::of(edits.take(MAX_FILES).map(content::diff_artifact).collect(), &fields);
        let ours = identify(proof, &meta, input);
        Self { id, begins: false, titled: None, ours, status, facts, input: fields.raw_input, edits }
    }
}

fn command_in(input: &Value) -> Option<String> {
    COMMAND_KEYS.iter().find_map(|key| match &input[key] {
        Value::String(command) => Some(command.clone()),
        Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
        _ => None,
    })
}

fn identify(proof: Proof, meta: &Option<Meta>, input: &Value) -> Option<ToolName> {
    let named = |call: &Value, server: &str, tool: &str| {
        call[tool].as_str().filter(|_| call[server] == SERVER).and_then(ToolName::parse)
    };
    match proof {
        Proof::MetaName(pointer) => {
            let name = at(meta, pointer).as_str()?;
            ToolName::parse(name.strip_prefix("mcp__")?.strip_prefix(SERVER)?.strip_prefix("__")?)
        }
        Proof::GeminiMeta => named(at(meta, "/gemini-cli/mcp"), "server_name", "tool_name"),
        Proof::CodexApproval => named(input, "server", "tool"),
        Proof::FirstTitle | Proof::Unknown => None,
    }
}
