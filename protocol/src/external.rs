//! The user's own tools, which servers outside the gateway carry out.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Millis, tools::Manual};

/// Each is offered as `mcp__<server>__<tool>`.
pub const PREFIX: &str = "mcp__";

#[derive(Clone, Debug, PartialEq)]
pub struct ExternalTool {
    /// Its description and schema are foreign text.
    pub manual: Manual,
    /// What the user is asked about: "add_event of calendar".
    pub label: String,
    pub policy: Policy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    pub approval: Approval,
    pub timeout_ms: Millis,
    pub max_result_bytes: usize,
    pub max_calls_per_turn: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    #[default]
    Ask,
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExternalCall {
    pub name: String,
    pub arguments: Map<String, Value>,
}
