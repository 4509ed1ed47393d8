//! A permission request: what the user is shown, and which of the agent's options an answer picks.

use agent_client_protocol::v1::schema::{PermissionOptionId, PermissionOptionKind, RequestPermissionRequest, ToolKind};
use qwenaudio_config::backend::Proof;
use qwenaudio_protocol::{
    backend::Consent,
    ids::{QuestionId, TaskId},
    question::{Operation, Permission, QuestionStatus},
    text,
};
use serde_json::{Value, json};

use super::transcript::category;
use crate::backend::acp::observation::{ToolFacts, ToolNews, at};

const MAX_SUMMARY_CHARS: usize = 400;
const MAX_TITLE_CHARS: usize = 160;

pub struct PermissionRequest {
    pub news: ToolNews,
    pub options: Options,
    /// False if the request itself rules out that it is about a coordination tool.
    pub can_be_ours: bool,
}

/// Only the options that cover one operation: any other would leave a rule behind in the agent.
pub struct Options {
    allow: Option<PermissionOptionId>,
    reject: Option<PermissionOptionId>,
}

impl PermissionRequest {
    pub fn new(request: RequestPermissionRequest, proof: Proof) -> Self {
        // Ids and order differ between agents.
        let first =
            |kind| request.options.iter().find(|option| option.kind == kind).map(|option| option.option_id.clone());
        let options =
            Options { allow: first(PermissionOptionKind::AllowOnce), reject: first(PermissionOptionKind::RejectOnce) };
        let is_unnamed = match proof {
            Proof::MetaName(pointer) => at(&request.tool_call.meta, pointer).is_null(),
            Proof::GeminiMeta => false,
            _ => true,
        };
        let is_about_mcp = proof != Proof::CodexApproval || at(&request.meta, "/is_mcp_tool_approval") == true;
        let news = ToolNews::of(request.tool_call, proof);
        Self { options, can_be_ours: is_about_mcp && (is_unnamed || news.ours.is_some()), news }
    }
}

impl Options {
    /// None cancels the request.
    pub fn response(&self, consent: Consent) -> Option<Value> {
        let option = match consent {
            Consent::AllowOnce => self.allow.as_ref(),
            Consent::RejectOnce => self.reject.as_ref(),
            Consent::Cancelled => None,
        };
        option.map(|option| json!({ "outcome": { "outcome": "selected", "optionId": option } }))
    }
}

pub fn describe(id: QuestionId, task: TaskId, facts: &ToolFacts) -> Permission {
    let whole_title = facts.title.as_deref().or(facts.name.as_deref()).unwrap_or("An unnamed tool");
    let title = text::line(whole_title, MAX_TITLE_CHARS);
    let kind = facts.kind.unwrap_or_default();
    let is_known_kind = !matches!(kind, ToolKind::Other | ToolKind::Execute);
    // Some agents give a command only as the title.
    let command =
        facts.command.as_deref().or((kind == ToolKind::Execute && facts.arguments.is_none()).then_some(whole_title));
    let summary = match (command, &facts.arguments) {
        (Some(command), _) if kind == ToolKind::Execute || whole_title.contains(command) => command.to_owned(),
        _ if is_known_kind && !facts.paths.is_empty() && command.is_none() => {
            format!("{kind:?} {}", facts.paths.join(", "))
        }
        // An unknown tool may mean anything by its arguments, so they are all shown.
        (_, Some(arguments)) => format!("{title}: {arguments}"),
        _ if !facts.paths.is_empty() => format!("{title}: {}", facts.paths.join(", ")),
        _ => whole_title.to_owned(),
    };
    Permission {
        id,
        work_id: task,
        status: QuestionStatus::Pending,
        category: category(facts),
        summary: one_line(&summary),
        operation: Operation {
            title,
            description: facts.description.clone(),
            command: command.map(String::from),
            paths: facts.paths.clone(),
        },
    }
}

/// Keeps line breaks visible, since each begins another command, and keeps the end of a long one.
fn one_line(summary: &str) -> String {
    let marked = summary.trim().replace('\n', " ⏎ ");
    let squeezed = marked.split_whitespace().collect::<Vec<_>>().join(" ");
    text::line(&text::excerpt(&squeezed, MAX_SUMMARY_CHARS), MAX_SUMMARY_CHARS)
}
