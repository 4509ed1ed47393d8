//! The five tools with which a coordinator hands work to project sessions.

use serde::Deserialize;
use serde_json::{Value, json};

use super::trouble::quote;

/// The name of the MCP server.
pub const SERVER: &str = "qwen_audio_agent";
const PREFIX: &str = "qwen_audio_agent_";
pub const MAX_LISTED: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolName {
    List,
    Start,
    Send,
    Status,
    Cancel,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub enum ToolCall {
    #[serde(rename = "sessions_list")]
    List { query: Option<String>, limit: Option<usize> },
    #[serde(rename = "session_start")]
    Start { prompt: String, title: Option<String> },
    #[serde(rename = "session_send")]
    Send { session_id: String, prompt: String },
    #[serde(rename = "session_status")]
    Status(Which),
    #[serde(rename = "session_cancel")]
    Cancel(Which),
}

/// Names a delegation; with neither field, any.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Which {
    pub delegation_id: Option<String>,
    pub session_id: Option<String>,
}

/// JSON for the model, or the reason for refusing the call.
pub type ToolResult = Result<Value, String>;

impl ToolName {
    pub const ALL: [Self; 5] = [Self::List, Self::Start, Self::Send, Self::Status, Self::Cancel];

    /// Its name without the prefix, and what the user is shown while it runs.
    fn row(self) -> (&'static str, &'static str) {
        match self {
            Self::List => ("sessions_list", "Looking through earlier projects"),
            Self::Start => ("session_start", "Starting a project"),
            Self::Send => ("session_send", "Continuing a project"),
            Self::Status => ("session_status", "Checking on a project"),
            Self::Cancel => ("session_cancel", "Stopping a project"),
        }
    }

    pub fn name(self) -> String {
        format!("{PREFIX}{}", self.row().0)
    }

    pub fn label(self) -> &'static str {
        self.row().1
    }

    pub fn parse(name: &str) -> Option<Self> {
        let short = name.strip_prefix(PREFIX)?;
        Self::ALL.into_iter().find(|tool| tool.row().0 == short)
    }

    pub fn call(self, arguments: Value) -> Result<ToolCall, String> {
        serde_json::from_value(json!({ self.row().0: arguments }))
            .map_err(|error| format!("The arguments do not fit the tool's schema: {}.", quote(&error.to_string())))
    }

    /// The description and the JSON Schema of the arguments.
    pub fn manual(self) -> (&'static str, Value) {
        let text = |about: &str| json!({ "type": "string", "description": about });
        let prompt = text("The whole instruction. The session sees nothing else of this conversation.");
        let which = json!({
            "delegation_id": text("As returned when the work was handed over."),
            "session_id": text("The project session, if the delegation's id is not at hand."),
        });
        let (about, properties, required): (_, _, &[&str]) = match self {
            Self::List => (
                "Lists earlier project sessions, newest first, to find one to continue.",
                json!({
                    "query": text("Keeps sessions whose title or directory contains this."),
                    "limit": { "type": "integer", "minimum": 1, "maximum": MAX_LISTED },
                }),
                &[],
            ),
            Self::Start => (
                "Hands long work to a new project session, which runs in the background. End your turn afterwards.",
                json!({ "prompt": prompt, "title": text("A few words that name the work to the user.") }),
                &["prompt"],
            ),
            Self::Send => (
                "Hands further work to an earlier project session, in its own directory. End your turn afterwards.",
                json!({ "session_id": text("From the list of sessions."), "prompt": prompt }),
                &["session_id", "prompt"],
            ),
            Self::Status => ("Tells how delegated work stands, when the user asks. It changes nothing.", which, &[]),
            Self::Cancel => ("Stops delegated work.", which, &[]),
        };
        (about, json!({ "type": "object", "properties": properties, "required": required }))
    }
}
