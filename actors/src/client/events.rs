//! The registry of events that a client may publish. Each has a fixed effect: none carries text to the model.

use std::collections::VecDeque;

use qwenaudio_protocol::{
    presence::{PublishResult, Published, Rejection},
    text,
};

use crate::voice::Input;

const REGISTRY: [(&str, Input); 2] =
    [("desktop.presence.sleep_requested", Input::SleepRequested), ("desktop.presence.wake_requested", Input::Wake)];
const MAX_ID_BYTES: usize = 128;
const REMEMBERED: usize = 64;

/// The ids of a client's latest events.
#[derive(Default)]
pub(super) struct Events(VecDeque<String>);

impl Events {
    pub fn take(&mut self, Published { event_id, name, data }: Published) -> (PublishResult, Option<Input>) {
        let rejection = |code: &str, message| Rejection { code: code.into(), message };
        let is_valid =
            data.is_none_or(|data| data.is_object()) && event_id.as_ref().is_none_or(|id| id.len() <= MAX_ID_BYTES);
        let input = match REGISTRY.into_iter().find(|(registered, _)| *registered == name) {
            Some((_, input)) if is_valid => Ok(input),
            Some(_) => Err(rejection(
                "client_event_invalid",
                format!("data must be an object, and event_id at most {MAX_ID_BYTES} bytes."),
            )),
            None => Err(rejection(
                "client_event_unsupported",
                format!("The events are: {}.", REGISTRY.map(|(name, _)| name).join(", ")),
            )),
        };
        let duplicate = input.is_ok() && event_id.as_ref().is_some_and(|id| self.0.contains(id));
        if let Some(id) = event_id.clone().filter(|_| input.is_ok() && !duplicate) {
            self.0.truncate(REMEMBERED - 1);
            self.0.push_front(id);
        }
        let result = PublishResult {
            request_event_id: event_id.map(|id| text::clip(&id, MAX_ID_BYTES).into()),
            name: text::line(&name, MAX_ID_BYTES),
            accepted: input.is_ok(),
            duplicate,
            error: input.as_ref().err().cloned(),
        };
        (result, input.ok().filter(|_| !duplicate))
    }
}
