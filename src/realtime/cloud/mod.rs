//! One implementation for every voice that is reached over a realtime WebSocket.
//!
//! [`session::Session`] is the protocol, as a state machine with no I/O and no clock. [`socket`] runs it.
//! A [`Dialect`] holds all that differs between providers.

pub(super) mod briefing;
mod dialect;
mod fault;
mod frame;
mod hearing;
mod items;
pub(super) mod render;
mod replies;
mod session;
mod socket;
#[cfg(test)]
pub mod tests;

pub use dialect::{Correlation, Cut, Dialect, ReadyOn, Service};
use qwenaudio_protocol::realtime::Event;
use serde_json::Value;
pub use socket::Cloud;

/// What the state machine wants done. The shell empties it after each step, and uses it again.
#[derive(Default)]
struct Effects {
    /// For the provider.
    frames: Vec<String>,
    /// For the gateway.
    events: Vec<Event>,
}

impl Effects {
    fn send(&mut self, frame: Value) {
        self.frames.push(frame.to_string());
    }

    fn emit(&mut self, event: Event) {
        self.events.push(event);
    }
}
