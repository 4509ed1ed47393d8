//! The standing instructions and the tools of one connection.

use qwenaudio_config::prompt::Reach;
use qwenaudio_protocol::{external::Approval, memory::Document, realtime::Setup, tools::Manual};
use serde_json::json;

use super::render::escape;

pub struct Briefing {
    pub instructions: String,
    pub tools: Vec<Manual>,
}

impl Briefing {
    /// Memory is among the instructions, not the conversation, from which providers drop the oldest items.
    pub fn of(setup: &Setup) -> Self {
        let own = &setup.personal;
        let reach = Reach {
            agent: setup.agent.is_some(),
            own_tools: !own.tools.is_empty(),
            approvals: own.tools.iter().any(|tool| tool.policy.approval == Approval::Ask),
        };
        let tag = |document| if document == Document::User { "user_preferences" } else { "memory" };
        let persona = own.persona.iter().map(|text| ("persona", text));
        let documents = persona.chain(own.documents.iter().map(|page| (tag(page.document), &page.content)));
        let documents: String =
            documents.map(|(tag, text)| format!("\n<{tag}>\n{}\n</{tag}>\n", escape(text))).collect();
        // JSON has a less-than sign only inside strings, so it is still JSON.
        let own_tools =
            own.tools.iter().filter_map(|tool| serde_json::from_str(&escape(&json!(tool.manual).to_string())).ok());
        Self {
            instructions: reach.instructions() + &documents,
            tools: reach.tools().cloned().chain(own_tools).collect(),
        }
    }
}
