//! What a cloud voice model is told about its job. The texts are in `config/prompts/`.
//!
//! Nothing that a user or an agent wrote goes into them.

use std::sync::LazyLock;

use qwenaudio_protocol::{memory::Document, tools::Manual};

/// `ASSISTANT.md` until the user edits it.
pub const PERSONA: &str = include_str!("../prompts/ASSISTANT.md");
/// The instructions of the text model that reviews a conversation for things to remember.
pub const EXTRACTOR: &str = include_str!("../prompts/EXTRACTOR.md");

/// A memory document with nothing in it yet.
pub fn blank(document: Document) -> &'static str {
    match document {
        Document::User => include_str!("../prompts/USER.md"),
        Document::Memory => include_str!("../prompts/MEMORY.md"),
    }
}

/// What the assistant has at its disposal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    pub agent: bool,
    pub own_tools: bool,
    /// Whether any of the user's own tools asks first.
    pub approvals: bool,
}

impl Reach {
    fn asks_permission(self) -> bool {
        self.agent || self.approvals
    }

    /// The persona and the user's documents are to follow.
    pub fn instructions(self) -> String {
        let sections = [
            (true, include_str!("../prompts/PROMPT.md")),
            (self.agent, include_str!("../prompts/WITH_AGENT.md")),
            (!self.agent, include_str!("../prompts/WITHOUT_AGENT.md")),
            (self.own_tools, include_str!("../prompts/OWN_TOOLS.md")),
            (self.asks_permission(), include_str!("../prompts/PERMISSIONS.md")),
            (true, include_str!("../prompts/REMEMBERING.md")),
        ];
        sections.iter().filter(|(applies, _)| *applies).map(|(_, text)| *text).collect::<Vec<_>>().join("\n")
    }

    /// The gateway's own.
    pub fn tools(self) -> impl Iterator<Item = &'static Manual> {
        static TOOLS: LazyLock<Vec<Manual>> =
            LazyLock::new(|| serde_json::from_str(include_str!("../prompts/tools.json")).expect("a test reads it"));
        TOOLS.iter().filter(move |tool| match tool.name.as_str() {
            "spawn_thinking" | "respond_agent_input" => self.agent,
            "respond_permission" => self.asks_permission(),
            _ => true,
        })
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
    pub fn instructions(self, standing: &str, ids: &[&str]) -> String {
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
        format!("{standing}\n# This reply\n\n{cue}{named}")
    }
}
