//! The user's named lists: shopping, things to do, things to read.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Millis;

/// The arguments of the `notes` tool.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct NotesCall {
    pub action: NotesAction,
    /// Needed for all but [`NotesAction::Lists`].
    pub list: Option<String>,
    /// To add or remove.
    #[serde(default)]
    pub items: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotesAction {
    Lists,
    Show,
    /// Makes the list if there is none.
    Add,
    Remove,
    /// Empties the list.
    Clear,
    /// Deletes the list.
    Drop,
}

impl NotesAction {
    /// Whether the user's own words in this turn must ask for it.
    pub fn is_destructive(self) -> bool {
        matches!(self, Self::Clear | Self::Drop)
    }
}

/// Each `list` is the name of the list that was matched.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum NotesOutput {
    #[serde(rename = "ok")]
    Lists { lists: Vec<ListSummary> },
    #[serde(rename = "ok")]
    Shown { list: String, items: Vec<String> },
    #[serde(rename = "ok")]
    Added { list: String, added: Vec<String>, duplicates: Vec<String> },
    #[serde(rename = "ok")]
    Removed { list: String, removed: Vec<String>, not_found: Vec<String>, ambiguous: Vec<Ambiguity> },
    #[serde(rename = "ok")]
    Cleared { list: String, removed: usize },
    #[serde(rename = "ok")]
    Dropped { list: String },
    /// The name fits several lists, so nothing was done.
    Ambiguous { candidates: Vec<String> },
    /// The name fits none of these, which are all the lists.
    NotFound { candidates: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct ListSummary {
    pub list: String,
    pub count: usize,
    pub updated_at: Millis,
}

/// Words that fit several items, none of which was removed.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Ambiguity {
    pub item: String,
    pub candidates: Vec<String>,
}
