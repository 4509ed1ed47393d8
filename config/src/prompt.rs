//! What a cloud voice model is told about its job. The texts are in `config/prompts/`.
//!
//! Nothing that a user or an agent wrote goes into them.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

const PERSONA: &str = include_str!("../prompts/ASSISTANT.md");
const RULES: &str = include_str!("../prompts/PROMPT.md");

/// What the assistant is able to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    TalkOnly,
    WithAgent,
}

/// A tool as it is described to a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: Value,
}

impl Reach {
    pub fn instructions(self) -> String {
        let work = match self {
            Self::TalkOnly => include_str!("../prompts/WITHOUT_AGENT.md"),
            Self::WithAgent => include_str!("../prompts/WITH_AGENT.md"),
        };
        [PERSONA, RULES, work].join("\n")
    }

    pub fn tools(self) -> impl Iterator<Item = &'static Tool> {
        static TOOLS: LazyLock<Vec<Tool>> =
            LazyLock::new(|| serde_json::from_str(include_str!("../prompts/tools.json")).expect("a test reads it"));
        let needs_agent = ["spawn_thinking", "respond_permission", "respond_agent_input"];
        TOOLS.iter().filter(move |tool| self == Self::WithAgent || !needs_agent.contains(&tool.name.as_str()))
    }
}

/// What one reply is for, when it does not simply answer the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    Announce,
    Recap,
    Permission,
    Question,
    Progress,
    Resume,
    KeepPromise,
}

impl Cue {
    /// The instructions for that reply. They repeat the standing ones, which providers replace with them.
    /// `ids` are the gateway's own names for the tasks or the question concerned.
    pub fn instructions(self, reach: Reach, ids: &[&str]) -> String {
        let cue = match self {
            Self::Announce => include_str!("../prompts/cues/announce.md"),
            Self::Recap => include_str!("../prompts/cues/recap.md"),
            Self::Permission => include_str!("../prompts/cues/permission.md"),
            Self::Question => include_str!("../prompts/cues/question.md"),
            Self::Progress => include_str!("../prompts/cues/progress.md"),
            Self::Resume => include_str!("../prompts/cues/resume.md"),
            Self::KeepPromise => include_str!("../prompts/cues/keep-promise.md"),
        };
        let named: String = ids.iter().map(|id| format!("\n- {id}")).collect();
        format!("{}\n# This reply\n\n{cue}{named}", reach.instructions())
    }
}
