//! The two Markdown documents in which the assistant remembers a person.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// They differ in authority, not in subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Document {
    /// How the user wants the assistant to behave. It outranks the persona.
    User,
    /// Lasting facts and decisions. Never an instruction.
    Memory,
}

impl Document {
    pub const ALL: [Self; 2] = [Self::User, Self::Memory];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::User => "USER.md",
            Self::Memory => "MEMORY.md",
        }
    }

    /// As much as a model is shown.
    pub fn max_chars(self) -> usize {
        match self {
            Self::User => 6000,
            Self::Memory => 8000,
        }
    }
}

/// The arguments of the `memory` tool.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct MemoryCall {
    pub action: MemoryAction,
    /// A change needs `user` or `memory`. A read is of both by default.
    pub document: Option<Scope>,
    /// What to append.
    pub content: Option<String>,
    /// It must occur exactly once.
    pub old_text: Option<String>,
    /// Empty to delete `old_text`.
    pub new_text: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryAction {
    #[default]
    Read,
    Append,
    Replace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    User,
    Memory,
    All,
}

impl Scope {
    pub fn only(self) -> Option<Document> {
        match self {
            Self::User => Some(Document::User),
            Self::Memory => Some(Document::Memory),
            Self::All => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum MemoryOutput {
    /// The documents that hold anything.
    #[serde(rename = "ok")]
    Read { documents: Vec<Page> },
    /// The change is on disk.
    Updated { document: Document },
    /// It already said that.
    Unchanged { document: Document },
}

/// A document as a model sees it: without comments, and within [`Document::max_chars`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Page {
    pub document: Document,
    pub content: String,
}

/// A document as a person edits it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Draft {
    pub content: String,
    /// Names the text that was read, so that saving cannot undo a change made since.
    pub revision: String,
}
