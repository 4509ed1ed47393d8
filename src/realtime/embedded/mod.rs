//! The voice that needs no cloud: local ears and speech, with rules in place of a model.
//!
//! `session` is the only part that waits for anything. It runs `conversation`, which keeps the port's order of
//! events, with `listener` for the user's turn and `dialogue` for what to do about it.

mod conversation;
mod dialogue;
mod form;
mod listener;
mod loader;
mod session;
#[cfg(test)]
mod tests;
mod wording;

use async_trait::async_trait;
use qwenaudio_protocol::realtime::{Closed, Command, Event, Medium, Provider, RealtimePort, Setup};
use qwenaudio_speech::SAMPLE_RATE;
use tokio::sync::mpsc;

use conversation::Conversation;
use loader::Loader;

/// Its models load when the first spoken conversation opens, and serve every later one.
#[derive(Default)]
pub struct Embedded {
    loader: Loader,
}

impl Embedded {
    pub fn new() -> Self {
        Self::default()
    }
}

#[async_trait]
impl RealtimePort for Embedded {
    fn describe(&self) -> Provider {
        Provider {
            key: "embedded".into(),
            label: "Embedded voice".into(),
            model: "moonshine-base + piper-ljspeech-medium".into(),
            input_sample_rate: SAMPLE_RATE,
            patience_ms: 12_000,
        }
    }

    async fn converse(&self, setup: Setup, commands: mpsc::Receiver<Command>, events: mpsc::Sender<Event>) -> Closed {
        let engines = match setup.medium {
            Medium::Text => None,
            Medium::Speech => match self.loader.engines(&events).await {
                Ok(engines) => Some(engines),
                Err(closed) => return closed,
            },
        };
        let conversation = Conversation::new(setup.medium, uuid::Uuid::new_v4().simple().to_string());
        let Err(closed) = session::run(conversation, engines.as_deref(), commands, events).await;
        closed
    }
}
