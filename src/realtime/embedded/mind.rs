//! What decides the assistant's moves: rules, or the user's own model.

use qwenaudio_protocol::{
    Millis,
    ids::CallId,
    realtime::{Fact, Purpose},
    tools::{ToolCall, ToolError},
};
use qwenaudio_speech::chat::Prompt;
use serde_json::Value;

use super::listener::Patience;

#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    Say(String),
    /// Nothing is claimed of them until their outputs are known.
    Call(Vec<ToolCall>),
    Think(Request),
    Pass,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// For the built-in model.
    Chat(Prompt),
    /// For the user's model.
    Completion(Value),
}

/// A model's clause, as it may be said.
pub enum Vetted {
    More(String),
    Last(String),
}

pub trait Mind: Send {
    fn learn(&mut self, fact: Fact);

    /// How long a silence these words need.
    fn patience(&self, words: &str) -> Patience;

    /// Takes a spoken turn, which [`Purpose::Answer`] then answers.
    fn hear(&mut self, words: &str);

    /// The last spoken turn was only the start of one: what came of it is undone.
    fn retract(&mut self);

    fn serve(&mut self, purpose: Purpose) -> Move;

    /// What to say while this call is held back.
    fn acknowledge(&self, _call: &ToolCall) -> Option<&'static str> {
        None
    }

    fn vet(&mut self, clause: String) -> Vetted;

    /// Reads a call that a model wrote.
    fn parse(&mut self, _id: &CallId, name: &str, arguments: &str) -> Result<ToolCall, ToolError> {
        ToolCall::parse(name, arguments)
    }

    /// A call has gone to the gateway.
    fn called(&mut self, _id: &CallId, _call: &ToolCall) {}

    /// The last reply was cut after this much had been played.
    fn interrupted(&mut self, _played_ms: Millis) {}
}

/// Whether a response answers the user, and so may call tools.
pub fn is_about_the_turn(purpose: &Purpose) -> bool {
    matches!(purpose, Purpose::Answer | Purpose::AfterTools | Purpose::Resume | Purpose::KeepPromise)
}
