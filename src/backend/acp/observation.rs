//! A `session/update`, reduced to what may be shown: bounded, masked, and with no thoughts.

use agent_client_protocol::v1::schema::{
    ContentBlock, Diff, MessageId, Meta, PlanEntry, PlanEntryStatus, SessionUpdate, ToolCallContent, ToolCallId,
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

/// The id of the plan's activity.
pub const PLAN: &str = "plan";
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
    /// Whether the title names OpenCode's to-do tool, which it uses in place of ACP's plans.
    pub writes_plan: bool,
    /// The list that such a call has stored.
    pub plan: Option<ActivityKind>,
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
                let writes_plan = proof == Proof::FirstTitle && call.title == "todowrite";
                Self::Tool(Box::new(ToolNews { begins: true, titled, writes_plan, ..ToolNews::of(call.into(), proof) }))
            }
            SessionUpdate::ToolCallUpdate(update) => Self::Tool(Box::new(ToolNews::of(update, proof))),
            SessionUpdate::Plan(plan) => Self::State(PLAN, plan_activity(plan.entries.iter().map(step_of))),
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

fn step_of(entry: &PlanEntry) -> (&str, Progress) {
    let status = match entry.status {
        PlanEntryStatus::Completed => Progress::Completed,
        PlanEntryStatus::InProgress => Progress::Running,
        _ => Progress::Pending,
    };
    (&entry.content, status)
}

/// None for one that has been given up.
fn step_of_todo(todo: &Value) -> Option<(&str, Progress)> {
    let status = match todo["status"].as_str()? {
        "cancelled" => return None,
        "completed" => Progress::Completed,
        "in_progress" => Progress::Running,
        _ => Progress::Pending,
    };
    Some((todo["content"].as_str()?, status))
}

fn plan_activity<'a>(steps: impl Iterator<Item = (&'a str, Progress)> + Clone) -> ActivityKind {
    let step = |(words, status)| PlanStep { text: shown(words, MAX_LABEL_CHARS), status };
    let with = |wanted| steps.clone().filter(move |(_, status)| *status == wanted);
    let current = with(Progress::Running).chain(with(Progress::Pending)).next();
    ActivityKind::Plan {
        detail: current.map(|current| step(current).text).unwrap_or_default(),
        completed: with(Progress::Completed).count(),
        total: steps.clone().count(),
        steps: steps.take(MAX_PLAN_STEPS).map(step).collect(),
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
        let todos = fields.raw_output.as_ref().and_then(|output| output["metadata"]["todos"].as_array());
        let plan = todos.map(|todos| plan_activity(todos.iter().filter_map(step_of_todo)));
        let input = fields.raw_input;
        Self { id, begins: false, titled: None, ours, status, facts, input, edits, writes_plan: false, plan }
    }
}

fn command_in(input: &Value) -> Option<String> {
    COMMAND_KEYS.iter().find_map(|key| match &input[key] {
        Value::String(command) if !command.trim().is_empty() => Some(command.clone()),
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
