//! The three ports, each handing whatever it is asked to the test.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use qwenaudio_protocol::{
    audio::Audio,
    backend::*,
    ids::QuestionId,
    question::InputAnswer,
    realtime::{Closed, Command, Event, Provider, RealtimePort, Setup, WakePort},
};
use tokio::sync::{mpsc, oneshot};

use crate::store::{Durability, Storage, StoreError, Write};

#[derive(Default)]
pub struct MemoryDisk {
    written: ArcSwap<BTreeMap<String, Arc<Vec<u8>>>>,
    synced: ArcSwap<BTreeMap<String, Arc<Vec<u8>>>>,
    pub is_full: AtomicBool,
}

impl MemoryDisk {
    pub fn cut_power(&self) {
        self.written.store(self.synced.load_full());
    }
}

#[async_trait]
impl Storage for MemoryDisk {
    async fn scan(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        let entries = self.written.load();
        Ok(entries
            .iter()
            .filter(|(key, _)| key.starts_with(prefix))
            .map(|(key, value)| (key.clone(), value.to_vec()))
            .collect())
    }

    async fn keys(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        Ok(self.written.load().keys().filter(|key| key.starts_with(prefix)).cloned().collect())
    }

    async fn apply(&self, writes: Vec<Write>, durability: Durability) -> Result<(), StoreError> {
        tokio::task::yield_now().await;
        if self.is_full.load(Relaxed) {
            return Err(StoreError::Io("no space left".into()));
        }
        let mut entries = BTreeMap::clone(&self.written.load());
        for Write { key, value } in writes {
            match value {
                Some(encode) => entries.insert(key, Arc::new(encode()?)),
                None => entries.remove(&key),
            };
        }
        self.written.store(Arc::new(entries));
        if durability == Durability::Synced {
            self.synced.store(self.written.load_full());
        }
        Ok(())
    }
}

/// One connection from a voice session.
pub struct Line {
    pub setup: Setup,
    pub commands: mpsc::Receiver<Command>,
    pub events: mpsc::UnboundedSender<Event>,
    pub close: oneshot::Sender<Closed>,
}

/// Hands each connection to the client whose locale it carries.
#[derive(Default)]
pub struct Switchboard(pub ArcSwap<BTreeMap<String, mpsc::UnboundedSender<Line>>>);

#[async_trait]
impl RealtimePort for Switchboard {
    fn describe(&self) -> Provider {
        Provider {
            key: "fake".into(),
            label: "Fake".into(),
            model: "fake".into(),
            input_sample_rate: 16_000,
            patience_ms: 12_000,
        }
    }

    async fn converse(&self, setup: Setup, commands: mpsc::Receiver<Command>, out: mpsc::Sender<Event>) -> Closed {
        let ((close, closed), (events, mut queued)) = (oneshot::channel(), mpsc::unbounded_channel());
        let client = setup.locale.as_ref().and_then(|name| self.0.load().get(name).cloned());
        client.map(|client| client.send(Line { setup, commands, events, close }).ok());
        while let Some(event) = queued.recv().await {
            let _ = out.send(event).await;
        }
        closed.await.unwrap_or(Closed::Dropped("The line went dead.".into()))
    }
}

/// Hears its phrase in any frame that is not silent.
pub struct KeenEar;

#[async_trait]
impl WakePort for KeenEar {
    fn phrase(&self) -> String {
        "hey there".into()
    }

    async fn listen(&self, _: u32, mut microphone: mpsc::Receiver<Audio>) -> Result<(), String> {
        while microphone.recv().await.ok_or("no more audio")?.pcm().iter().all(|byte| *byte == 0) {}
        Ok(())
    }
}

pub type Finish = oneshot::Sender<Result<Outcome, BackendError>>;

pub enum Call {
    Submit(Work, Finish),
    Cancel(TaskRef),
    Consent(QuestionId, Consent),
    Input(QuestionId, InputAnswer),
}

pub struct FakeAgent {
    pub calls: mpsc::UnboundedSender<Call>,
    pub listeners: Listeners,
    /// Whether it vouches for delegated work after a restart.
    pub remembers: AtomicBool,
}

impl FakeAgent {
    fn hand_over(&self, call: Call) -> Result<(), BackendError> {
        self.calls.send(call).map_err(|_| BackendError::NotFound)
    }
}

#[async_trait]
impl BackendPort for FakeAgent {
    fn describe(&self) -> Description {
        Description::default()
    }

    async fn start(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn health(&self) -> Health {
        Health { code: HealthCode::Ready, error: None }
    }

    async fn submit(&self, work: Work) -> Result<Outcome, BackendError> {
        let (finish, outcome) = oneshot::channel();
        self.hand_over(Call::Submit(work, finish))?;
        outcome.await.expect("a run that the test drops stands for an adapter that panics")
    }

    async fn status(&self, _: &TaskRef) -> WorkStatus {
        if self.remembers.load(Relaxed) { WorkStatus::Running } else { WorkStatus::Unknown }
    }

    async fn cancel(&self, task: &TaskRef) -> Result<(), BackendError> {
        self.hand_over(Call::Cancel(task.clone()))
    }

    async fn respond_authorization(&self, _: &TaskRef, id: &QuestionId, answer: Consent) -> Result<(), BackendError> {
        self.hand_over(Call::Consent(id.clone(), answer))
    }

    async fn respond_input(&self, _: &TaskRef, id: &QuestionId, answer: InputAnswer) -> Result<(), BackendError> {
        self.hand_over(Call::Input(id.clone(), answer))
    }

    fn subscribe(&self, listener: &Listener) {
        self.listeners.add(listener);
    }

    async fn close(&self) {}
}
