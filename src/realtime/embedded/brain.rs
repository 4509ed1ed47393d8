//! The user's own model as the mind. It is given the prompt, the tools and the facts that a cloud voice is given.

use std::collections::VecDeque;

use qwenaudio_protocol::{
    Millis,
    ids::CallId,
    realtime::{Fact, Purpose, Setup},
    text,
    tools::{ToolCall, ToolError},
};
use serde_json::{Value, json};

use super::{
    listener::Patience,
    mind::{self, Mind, Move, Request, Vetted},
};
use crate::realtime::cloud::{briefing::Briefing, render};

/// Beyond this the older half is forgotten, all at once, so that a server's prompt cache mostly stays valid.
const MAX_HISTORY_BYTES: usize = 24_000;
const MAX_REPLY_BYTES: usize = 8_000;
const SPOKEN_CHARS_PER_SECOND: usize = 15;

pub struct Brain {
    briefing: Briefing,
    context: Vec<String>,
    history: VecDeque<Entry>,
}

enum Entry {
    /// Something typed, or a fact.
    Told(String),
    Heard(String),
    Reply {
        words: String,
        calls: Vec<Call>,
    },
}

struct Call {
    id: CallId,
    name: String,
    arguments: String,
    output: Option<String>,
}

impl Entry {
    /// A call is left out until it has its output, without which servers refuse it.
    fn messages(&self) -> Vec<Value> {
        let (words, calls) = match self {
            Self::Told(text) | Self::Heard(text) => return vec![message("user", text)],
            Self::Reply { words, calls } => (words, calls.iter().filter(|call| call.output.is_some())),
        };
        let mut reply = message("assistant", words);
        if calls.clone().next().is_some() {
            let function = |call: &Call| json!({ "name": call.name, "arguments": call.arguments });
            let listed = |call: &Call| json!({ "id": short(&call.id), "type": "function", "function": function(call) });
            reply["tool_calls"] = calls.clone().map(listed).collect();
        } else if words.trim().is_empty() {
            return Vec::new();
        }
        let output = |call: &Call| json!({ "role": "tool", "tool_call_id": short(&call.id), "content": call.output });
        [reply].into_iter().chain(calls.map(output)).collect()
    }

    fn bytes(&self) -> usize {
        self.messages().iter().map(|message| message.to_string().len()).sum::<usize>().max(1)
    }
}

fn message(role: &str, content: &str) -> Value {
    json!({ "role": role, "content": content })
}

/// Some servers take only nine letters and digits.
fn short(id: &CallId) -> String {
    format!("{:0>9}", id.as_str().rsplit('_').next().unwrap_or_default())
}

/// The texts of a realtime model's items.
fn texts(items: Vec<Value>) -> impl Iterator<Item = String> {
    items.into_iter().filter_map(|item| Some(item["content"][0]["text"].as_str().or(item["output"].as_str())?.into()))
}

impl Brain {
    pub fn new(setup: &Setup) -> Self {
        Self {
            briefing: Briefing::of(setup),
            context: texts(render::context(setup)).collect(),
            history: VecDeque::new(),
        }
    }

    fn tell(&mut self, items: Vec<Value>) {
        texts(items).for_each(|text| self.note(Entry::Told(text)));
    }

    /// Makes room first, so that the newest entry is always whole.
    fn note(&mut self, entry: Entry) {
        let mut bytes: usize = self.history.iter().map(Entry::bytes).sum();
        if bytes > MAX_HISTORY_BYTES && !matches!(entry, Entry::Reply { .. }) {
            while let Some(oldest) = self.history.pop_front_if(|_| bytes > MAX_HISTORY_BYTES / 2) {
                bytes -= oldest.bytes();
            }
        }
        self.history.push_back(entry);
    }

    fn calls(&mut self) -> impl Iterator<Item = &mut Call> {
        let calls = self.history.iter_mut().filter_map(|entry| match entry {
            Entry::Reply { calls, .. } => Some(calls),
            _ => None,
        });
        calls.flatten()
    }

    fn reply(&mut self) -> Option<(&mut String, &mut Vec<Call>)> {
        self.history.iter_mut().rev().find_map(|entry| match entry {
            Entry::Reply { words, calls } => Some((words, calls)),
            _ => None,
        })
    }
}

impl Mind for Brain {
    fn learn(&mut self, fact: Fact) {
        let items = render::fact(&fact);
        let Fact::ToolOutput { call: id, .. } = &fact else { return self.tell(items) };
        if let Some(call) = self.calls().find(|call| call.id == *id) {
            call.output = texts(items).next();
        }
    }

    /// No call that does anything is made before the turn settles, which is later than consent needs.
    fn patience(&self, _: &str) -> Patience {
        Patience::MEASURED
    }

    fn hear(&mut self, words: &str) {
        self.note(Entry::Heard(render::escape(words)));
    }

    fn retract(&mut self) {
        let Some(turn) = self.history.iter().rposition(|entry| matches!(entry, Entry::Heard(_))) else { return };
        let since = self.history.split_off(turn);
        self.history.extend(since.into_iter().filter(|entry| matches!(entry, Entry::Told(_))));
    }

    fn serve(&mut self, purpose: Purpose) -> Move {
        if let Purpose::Progress(task) = &purpose {
            self.tell(render::progress(task));
        }
        let mut messages = vec![message("system", &self.briefing.instructions)];
        messages.extend(self.context.iter().map(|text| message("user", text)));
        messages.extend(self.history.iter().flat_map(Entry::messages));
        // A cue goes last, and without the standing instructions, so that the prompt's start never changes.
        if let Some((cue, ids)) = render::cue(&purpose) {
            messages.push(message("user", &cue.instructions("", &ids)));
        }
        let tools: Value =
            self.briefing.tools.iter().map(|tool| json!({ "type": "function", "function": tool })).collect();
        let may_call = mind::is_about_the_turn(&purpose);
        self.note(Entry::Reply { words: String::new(), calls: Vec::new() });
        let choice = if may_call { "auto" } else { "none" };
        Move::Think(Request::Completion(json!({ "messages": merged(messages), "tools": tools, "tool_choice": choice })))
    }

    fn vet(&mut self, clause: String) -> Vetted {
        let Some((words, _)) = self.reply() else { return Vetted::Last(clause) };
        words.push_str(&clause);
        if words.len() < MAX_REPLY_BYTES { Vetted::More(clause) } else { Vetted::Last(clause) }
    }

    fn parse(&mut self, id: &CallId, name: &str, arguments: &str) -> Result<ToolCall, ToolError> {
        // Servers refuse a history with arguments that are not JSON.
        let is_json = serde_json::from_str::<Value>(arguments).is_ok();
        let kept = if is_json { arguments } else { "{}" }.into();
        if let Some((_, calls)) = self.reply() {
            calls.push(Call { id: id.clone(), name: name.into(), arguments: kept, output: None });
        }
        ToolCall::parse(name, &render::unescape(arguments))
    }

    fn interrupted(&mut self, played_ms: Millis) {
        let chars = (played_ms as usize).saturating_mul(SPOKEN_CHARS_PER_SECOND) / 1000;
        if let Some(Entry::Reply { words, .. }) = self.history.back() {
            let items = render::interruption(played_ms, text::tail(&text::clip(words, chars), 80));
            self.tell(items);
        }
    }
}

/// Many chat templates refuse two user messages in a row.
fn merged(mut messages: Vec<Value>) -> Vec<Value> {
    messages.dedup_by(|later, earlier| {
        let is_run = later["role"] == "user" && earlier["role"] == "user";
        if let (true, Value::String(text), Some(more)) = (is_run, &mut earlier["content"], later["content"].as_str()) {
            text.extend(["\n\n", more]);
        }
        is_run
    });
    messages
}
