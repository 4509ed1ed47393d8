//! The user's own tools: the port that reaches them, and the bounds that the gateway puts on each call.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use qwenaudio_protocol::{
    external::{ExternalCall, ExternalTool},
    ids::TurnId,
    text,
    tools::{ErrorCode, ToolError},
};
use serde_json::{Map, Value};

/// Few enough for a person to read before they approve.
const MAX_ARGUMENT_BYTES: usize = 8192;
const MAX_CALLS_PER_TURN: usize = 16;
const ERROR_CHARS: usize = 500;
/// How long a new connection waits for servers that are on their first attempt.
const STARTING: Duration = Duration::from_secs(2);

#[async_trait]
pub trait Toolbox: Send + Sync + 'static {
    /// Those that the user has enabled and that their servers offer.
    fn tools(&self) -> Vec<ExternalTool>;

    /// Returns once each server has been tried.
    async fn started(&self);

    /// The tool's output as text, or what went wrong. The gateway ends the wait by dropping the future.
    async fn call(&self, call: &ExternalCall) -> Result<String, String>;
}

pub(crate) async fn on_offer(toolbox: &dyn Toolbox) -> Vec<ExternalTool> {
    let _ = tokio::time::timeout(STARTING, toolbox.started()).await;
    toolbox.tools()
}

pub(crate) fn find(toolbox: &dyn Toolbox, name: &str) -> Result<ExternalTool, ToolError> {
    let unknown = || ToolError::new(ErrorCode::NotFound, format!("There is no tool {}.", text::line(name, 80)));
    toolbox.tools().into_iter().find(|tool| tool.manual.name == name).ok_or_else(unknown)
}

/// Makes the call once, within the tool's time and size.
pub(crate) async fn run(toolbox: &dyn Toolbox, call: &ExternalCall) -> Result<String, ToolError> {
    let ExternalTool { label, policy, .. } = find(toolbox, &call.name)?;
    let safe = |foreign: &str, max_bytes| {
        // Masked before the last cut, which could leave half of a secret unrecognised.
        let readable = text::printable(&foreign[..foreign.floor_char_boundary(2 * max_bytes + 256)]);
        let masked = text::mask_secrets(&readable);
        let kept = &masked[..masked.floor_char_boundary(max_bytes)];
        let is_whole = kept.len() == masked.len() && foreign.len() <= 2 * max_bytes + 256;
        format!("{kept}{}", if is_whole { "" } else { "\n[The rest was cut.]" })
    };
    let problem = match tokio::time::timeout(Duration::from_millis(policy.timeout_ms), toolbox.call(call)).await {
        Ok(Ok(output)) => return Ok(safe(&output, policy.max_result_bytes)),
        Ok(Err(problem)) => format!("The tool {label} failed: {}", safe(&problem, ERROR_CHARS)),
        Err(_) => {
            format!("The tool {label} did not answer in time. It may still have acted, so check before trying again.")
        }
    };
    Err(ToolError::new(ErrorCode::ToolFailed, problem))
}

/// The calls that the present turn has made, so that a model cannot loop on a tool.
#[derive(Default)]
pub(crate) struct Allowance {
    turn: Option<TurnId>,
    calls: BTreeMap<String, usize>,
}

impl Allowance {
    /// Counts a call, if it is well formed and within the turn's limits.
    pub fn admit(&mut self, turn: &TurnId, tool: &ExternalTool, call: &ExternalCall) -> Result<(), ToolError> {
        check(&tool.manual.parameters, &call.arguments).map_err(|it| ToolError::new(ErrorCode::InvalidCall, it))?;
        if self.turn.replace(turn.clone()).as_ref() != Some(turn) {
            self.calls.clear();
        }
        let all: usize = self.calls.values().sum();
        let made = self.calls.entry(call.name.clone()).or_default();
        if *made >= tool.policy.max_calls_per_turn || all >= MAX_CALLS_PER_TURN {
            let message = "That tool has been called as often as one turn allows. Answer with what you have.";
            return Err(ToolError::new(ErrorCode::TooManyCalls, message));
        }
        *made += 1;
        Ok(())
    }
}

/// Catches the usual slips before the user is asked to approve one. The whole schema is the server's to enforce.
fn check(schema: &Value, arguments: &Map<String, Value>) -> Result<(), String> {
    if Value::from(arguments.clone()).to_string().len() > MAX_ARGUMENT_BYTES {
        return Err(format!("The arguments may have at most {MAX_ARGUMENT_BYTES} bytes."));
    }
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    if let Some(missing) = required.find(|name| !arguments.contains_key(*name)) {
        return Err(format!("The argument {} is needed.", text::line(missing, 80)));
    }
    for (name, value) in arguments {
        let (property, name) = (&schema["properties"][name], text::line(name, 80));
        if property.is_null() && schema["additionalProperties"] == false && schema["patternProperties"].is_null() {
            return Err(format!("There is no argument {name}."));
        }
        if let Some(kind) = property["type"].as_str().filter(|kind| !is_of_type(value, kind)) {
            return Err(format!("The argument {name} must be of type {kind}."));
        }
        if property["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
            return Err(format!(
                "The argument {name} must be one of {}.",
                text::line(&property["enum"].to_string(), 300)
            ));
        }
    }
    Ok(())
}

fn is_of_type(value: &Value, kind: &str) -> bool {
    match kind {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    }
}
