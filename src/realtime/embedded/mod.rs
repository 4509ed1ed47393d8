//! The voice that needs no cloud: local ears and speech, with rules and a small chat model or the user's own model.
//!
//! `session` waits for things: the gateway, and the `faculties`. It runs `conversation`, which keeps the port's order
//! of events, with `listener` for the user's turn and a `mind` for what to do about it: `dialogue` or `brain`.

mod brain;
mod conversation;
mod dialogue;
mod errands;
mod faculties;
mod form;
mod listener;
mod loader;
mod mind;
mod session;
#[cfg(test)]
mod tests;
mod wake;
mod wording;

use async_trait::async_trait;
use qwenaudio_config::embedded::EmbeddedSettings;
use qwenaudio_protocol::realtime::{Closed, Command, Event, Medium, Provider, RealtimePort, Setup};
use qwenaudio_speech::{SAMPLE_RATE, chat::Size, hearing::Pace, router};
use tokio::sync::mpsc;

use brain::Brain;
use conversation::Conversation;
use dialogue::{Dialogue, Helpers};
use faculties::Faculties;
use mind::Mind;

/// Its models load when the first spoken conversation opens, and serve every later one.
pub struct Embedded {
    faculties: Faculties,
    provider: Provider,
    wake_phrase: String,
}

impl Embedded {
    pub fn new(settings: &EmbeddedSettings) -> Self {
        let faculties = Faculties::new(settings);
        let EmbeddedSettings { brain, transcription, speech, .. } = settings;
        let models = [
            Some(transcription.as_ref().map_or("moonshine-base", |endpoint| &endpoint.model)),
            brain.as_ref().map(|endpoint| endpoint.model.as_str()).or(faculties.chat_size.map(Size::name)),
            Some(speech.as_ref().map_or("piper-ljspeech-medium", |(endpoint, _)| &endpoint.model)),
        ];
        let has_other_languages = brain.is_some() && transcription.is_some() && speech.is_some();
        let provider = Provider {
            key: "embedded".into(),
            label: if has_other_languages { "Embedded voice" } else { "Embedded voice (English only)" }.into(),
            model: models.into_iter().flatten().collect::<Vec<_>>().join(" + "),
            input_sample_rate: SAMPLE_RATE,
            // A response begins before any model has been asked for its words.
            patience_ms: 12_000,
        };
        Self { faculties, provider, wake_phrase: settings.wake_phrase.clone().unwrap_or_default() }
    }

    fn conversation(&self, setup: &Setup) -> Conversation {
        let Faculties { brain, chat_size, transcription, .. } = &self.faculties;
        let mind: Box<dyn Mind> = match brain {
            Some(_) => Box::new(Brain::new(setup)),
            None => Box::new(Dialogue::new(
                setup.medium,
                Helpers { agent: setup.agent.is_some(), chat: chat_size.is_some() },
            )),
        };
        // A service is paid for each clip.
        let pace = if transcription.is_some() { Pace::Sparing } else { Pace::Eager };
        Conversation::new(setup.medium, uuid::Uuid::new_v4().simple().to_string(), mind, pace)
    }
}

#[async_trait]
impl RealtimePort for Embedded {
    fn describe(&self) -> Provider {
        self.provider.clone()
    }

    async fn converse(&self, setup: Setup, commands: mpsc::Receiver<Command>, events: mpsc::Sender<Event>) -> Closed {
        let faculties = &self.faculties;
        let report = |percent| events.send(Event::Preparing(wording::preparing(percent, faculties.chat_size)));
        let engines = match setup.medium {
            // Compiling the rules would hold up the gateway's thread. Loading the engines does it too.
            Medium::Text => tokio::task::spawn_blocking(router::prepare).await.ok().and(None),
            Medium::Speech => match faculties.engines(report).await {
                Ok(engines) => Some(engines).inspect(|_| faculties.prepare_chat()),
                Err(closed) => return closed,
            },
        };
        let Err(closed) =
            session::run(self.conversation(&setup), faculties, engines.as_deref(), commands, events).await;
        closed
    }
}
