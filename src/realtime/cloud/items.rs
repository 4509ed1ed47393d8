//! Our conversation items, from the gateway's word to the provider's acknowledgement.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{Effects, frame::string};

const ID_PREFIX: &str = "qwenaudio";

pub struct Items {
    max_in_flight: usize,
    queued: VecDeque<Value>,
    /// The event ids of those that await an answer, oldest first.
    in_flight: VecDeque<String>,
    sent: u64,
}

impl Items {
    pub fn new(max_in_flight: usize) -> Self {
        Self { max_in_flight, queued: VecDeque::new(), in_flight: VecDeque::new(), sent: 0 }
    }

    pub fn unacknowledged(&self) -> usize {
        self.queued.len() + self.in_flight.len()
    }

    pub fn add(&mut self, items: Vec<Value>, effects: &mut Effects) {
        self.queued.extend(items);
        self.send_queued(effects);
    }

    /// The provider has added an item, which may be one of its own. Ours are known by their id or, since some
    /// providers replace that, by their shape.
    pub fn handle_added(&mut self, item: &Value, effects: &mut Effects) {
        let is_typed = item["role"] == "user" && matches!(string(&item["content"][0]["type"]), "input_text" | "text");
        if is_typed || item["type"] == "function_call_output" || string(&item["id"]).contains(ID_PREFIX) {
            self.in_flight.pop_front();
            self.send_queued(effects);
        }
    }

    /// Gives up on the item that an error names, or on the oldest if it names none. False if there is no such item.
    pub fn handle_error(&mut self, event_id: Option<&str>, effects: &mut Effects) -> bool {
        let place = self.in_flight.iter().position(|id| event_id.is_none_or(|named| named == id));
        let was_ours = place.and_then(|place| self.in_flight.remove(place)).is_some();
        self.send_queued(effects);
        was_ours
    }

    fn send_queued(&mut self, effects: &mut Effects) {
        while self.in_flight.len() < self.max_in_flight
            && let Some(mut item) = self.queued.pop_front()
        {
            self.sent += 1;
            // speech-to-speech has insisted on these prefixes.
            let prefix = if item["type"] == "message" { "msg" } else { "fco" };
            item["id"] = json!(format!("{prefix}_{ID_PREFIX}_{}", self.sent));
            let event_id = format!("event_item_{}", self.sent);
            effects.send(json!({ "type": "conversation.item.create", "event_id": event_id, "item": item }));
            self.in_flight.push_back(event_id);
        }
    }
}
