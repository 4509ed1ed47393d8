//! Reads a streamed chat completion.

use std::io::{BufRead, BufReader, Read};

use serde_json::Value;

use super::{Pass, complaint};
use crate::Fault;

const MAX_CALLS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Words(String),
    /// Whole, and after all the words.
    Call {
        name: String,
        arguments: String,
    },
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    name: String,
    arguments: String,
}

pub fn read(body: &mut dyn Read, pass: Pass<Delta>) -> Result<(), Fault> {
    let mut calls: Vec<PartialCall> = Vec::new();
    let mut is_reasoning = false;
    for line in BufReader::new(body).lines() {
        let line = line?;
        let Some(data) = line.strip_prefix("data:").map(str::trim) else { continue };
        let chunk: Value = if data == "[DONE]" { Value::Null } else { serde_json::from_str(data)? };
        if let Some(complaint) = complaint(&chunk) {
            return Err(complaint.into());
        }
        let choice = &chunk["choices"][0];
        let words = choice["delta"]["content"].as_str().unwrap_or_default();
        // Some servers leave a model's reasoning among its words. Each of its tags is one token, so never split.
        is_reasoning |= words.contains("<think>");
        let spoken = words.split_once("</think>").map(|(_, after)| after).inspect(|_| is_reasoning = false);
        // Even with no words, so that a listener who has left is noticed.
        pass(Delta::Words(if is_reasoning { "" } else { spoken.unwrap_or(words) }.into()))?;
        for part in choice["delta"]["tool_calls"].as_array().into_iter().flatten() {
            add(&mut calls, part)?;
        }
        if chunk.is_null() || choice["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty()) {
            return calls
                .into_iter()
                .try_for_each(|PartialCall { name, arguments, .. }| pass(Delta::Call { name, arguments }));
        }
    }
    Err("the answer is not a complete stream of events".into())
}

/// Servers differ: some number every call 0, or none, and then a new name is what begins a new call.
fn add(calls: &mut Vec<PartialCall>, part: &Value) -> Result<(), Fault> {
    let (index, function) = (part["index"].as_u64(), &part["function"]);
    if let Some(name) = function["name"].as_str().filter(|name| !name.is_empty()) {
        if calls.len() == MAX_CALLS {
            return Err(format!("the answer has over {MAX_CALLS} tool calls").into());
        }
        calls.push(PartialCall { index, name: name.into(), arguments: String::new() });
    }
    let call = calls.iter_mut().rfind(|call| call.index == index).ok_or("a tool call has no name")?;
    match &function["arguments"] {
        Value::String(text) => call.arguments.push_str(text),
        Value::Null => {}
        whole => call.arguments = whole.to_string(),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outcome(deltas: &[Value], ending: &str) -> Result<String, String> {
        let events = deltas.iter().map(|delta| format!("data: {}\r\n\r\n", json!({ "choices": [{ "delta": delta }] })));
        let body = format!(": hello\n\n{}{ending}", events.collect::<String>());
        let mut seen = String::new();
        let mut note = |delta| {
            seen += &match delta {
                Delta::Words(words) => words,
                Delta::Call { name, arguments } => format!("[{name} {arguments}]"),
            };
            Ok(())
        };
        read(&mut body.as_bytes(), &mut note).map_err(|error| error.to_string())?;
        Ok(seen)
    }

    fn call(index: u8, name: Option<&str>, arguments: Value) -> Value {
        json!({ "tool_calls": [{ "index": index, "function": { "name": name, "arguments": arguments } }] })
    }

    #[test]
    fn reasoning_is_left_out_and_calls_are_joined() {
        let words = ["<think>", "hm", "</think>Yes", "."].map(|words| json!({ "content": words }));
        let calls = [
            call(0, Some("a"), json!("{")),
            call(1, Some("b"), json!({ "x": 1 })),
            call(0, None, json!("}")),
            call(0, Some("c"), json!(null)),
        ];
        assert_eq!(outcome(&[words, calls].concat(), "data: [DONE]\n").unwrap(), r#"Yes.[a {}][b {"x":1}][c ]"#);
    }

    #[test]
    fn a_broken_stream_makes_no_call() {
        let calls = [call(0, Some("a"), json!("{}"))];
        assert!(outcome(&calls, "").unwrap_err().contains("not a complete stream"));
        assert_eq!(outcome(&calls, "data: {\"error\":{\"message\":\"overloaded\"}}\n").unwrap_err(), "overloaded");
        assert!(outcome(&vec![calls[0].clone(); 17], "data: [DONE]\n").unwrap_err().contains("over 16"));
    }
}
