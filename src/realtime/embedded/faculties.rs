//! What does the hearing, thinking and speaking: a local model, or the service that the user has put in its place.

use std::sync::Arc;

use futures::{
    Stream, StreamExt, TryStreamExt,
    executor::block_on,
    stream::{self, BoxStream},
};
use qwenaudio_config::embedded::{ChatSize, EmbeddedSettings, Endpoint};
use qwenaudio_protocol::{audio::OUTPUT_SAMPLE_RATE, realtime::Closed};
use qwenaudio_speech::{
    ChatEngine, Engines, Error, Heard,
    chat::Size,
    remote::{Delta, SPEECH_SAMPLE_RATE, Service},
};

use super::{
    loader::{Loader, State},
    mind::Request,
    wording,
};

const _: () = assert!(SPEECH_SAMPLE_RATE == OUTPUT_SAMPLE_RATE, "a service's speech is passed on as it is");

pub struct Faculties {
    engines: Loader<Engines>,
    chat: Loader<ChatEngine>,
    pub chat_size: Option<Size>,
    pub brain: Option<Service>,
    pub transcription: Option<Service>,
    speech: Option<(Service, String)>,
}

impl Faculties {
    pub fn new(settings: &EmbeddedSettings) -> Self {
        let service = |Endpoint { url, model, key }: &Endpoint| {
            Service::new(url.as_str(), model, key.as_ref().map(|key| key.expose()))
        };
        let size = |size| match size {
            ChatSize::Small => Size::Small,
            ChatSize::Medium => Size::Medium,
            ChatSize::Large => Size::Large,
        };
        Self {
            engines: Loader::new(),
            chat: Loader::new(),
            chat_size: settings.chat.filter(|_| settings.brain.is_none()).map(size),
            brain: settings.brain.as_ref().map(service),
            transcription: settings.transcription.as_ref().map(service),
            speech: settings.speech.as_ref().map(|(endpoint, voice)| (service(endpoint), voice.clone())),
        }
    }

    /// Loads the local ears and voice if need be. `report` is told how much of them has been downloaded.
    pub async fn engines<F: Future>(&self, report: impl Fn(Option<u64>) -> F) -> Result<Arc<Engines>, Closed> {
        self.engines.start(|cache, report| {
            let engines = Engines::load(cache, report)?;
            wording::REHEARSED.iter().try_for_each(|phrase| block_on(engines.rehearse(phrase, OUTPUT_SAMPLE_RATE)))?;
            Ok(engines)
        });
        self.engines.finished(report).await
    }

    /// Begins to get the chat model ready, if there is to be one.
    pub fn prepare_chat(&self) {
        if let Some(size) = self.chat_size {
            self.chat.start(move |cache, report| ChatEngine::load(cache, size, report));
        }
    }

    pub async fn recognise(&self, engines: &Engines, clip: Vec<i16>, before: Heard) -> Result<Heard, Error> {
        match &self.transcription {
            Some(service) => service.transcribe(&clip).await.map(Heard::from),
            None => engines.recognise(clip, before).await,
        }
    }

    pub fn say<'a>(&self, engines: &'a Engines, text: String) -> impl Stream<Item = Result<Vec<i16>, Error>> + use<'a> {
        match &self.speech {
            Some((service, voice)) => service.speak(&text, voice).left_stream(),
            None => engines.say(text, OUTPUT_SAMPLE_RATE).right_stream(),
        }
    }

    /// The error is what to say instead.
    pub fn think(&self, request: Request) -> Result<BoxStream<'static, Result<Delta, Error>>, String> {
        let prompt = match request {
            Request::Chat(prompt) => prompt,
            Request::Completion(request) => {
                return Ok(stream::iter(self.brain.as_ref().map(|brain| brain.complete(request))).flatten().boxed());
            }
        };
        let state = self.chat.state();
        self.prepare_chat();
        match state {
            State::Ready(chat) => Ok(chat.answer(prompt).map_ok(Delta::Words).boxed()),
            State::Downloading(percent) => Err(wording::chat_not_ready(&format!("is {percent}% downloaded"))),
            State::Loading => Err(wording::chat_not_ready("is still being prepared")),
            State::Failed(Closed::Dropped(why) | Closed::Fatal(why)) => Err(wording::chat_failed(&why)),
            State::Failed(_) => Err(wording::chat_failed("")),
        }
    }
}
