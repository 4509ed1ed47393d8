//! Loads the engines once, on a thread of its own, however many conversations wait for them.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
};

use qwenaudio_protocol::realtime::{Closed, Event};
use qwenaudio_speech::{
    Engines, Error,
    models::{Cache, FetchError, Progress},
};
use tokio::sync::{mpsc, watch};

const LOADING: &str = "Loading the voice";

#[derive(Default)]
pub struct Loader(watch::Sender<State>);

#[derive(Clone, Default)]
enum State {
    #[default]
    Unneeded,
    Preparing(String),
    Ready(Arc<Engines>),
    Failed(Closed),
}

impl Loader {
    /// Reports to `events` while it waits. After a failure, the next call tries again.
    pub async fn engines(&self, events: &mpsc::Sender<Event>) -> Result<Arc<Engines>, Closed> {
        self.start();
        let mut states = self.0.subscribe();
        loop {
            let state = states.borrow_and_update().clone();
            match state {
                State::Ready(engines) => return Ok(engines),
                State::Failed(closed) => return Err(closed),
                State::Preparing(note) => events.send(Event::Preparing(note)).await.map_err(|_| Closed::Expired)?,
                State::Unneeded => {}
            }
            states.changed().await.map_err(|_| Closed::Expired)?;
        }
    }

    fn start(&self) {
        let is_first = self.0.send_if_modified(|state| {
            let is_due = matches!(state, State::Unneeded | State::Failed(_));
            if is_due {
                *state = State::Preparing(LOADING.into());
            }
            is_due
        });
        if !is_first {
            return;
        }
        // Not tokio's blocking pool, which would hold up shutdown until a download had ended.
        let state = self.0.clone();
        let spawned = thread::Builder::new().name("load the voice".into()).spawn(move || {
            let crashed = || State::Failed(Closed::Fatal("The embedded voice crashed while loading.".into()));
            state.send_replace(catch_unwind(AssertUnwindSafe(|| load(&state))).unwrap_or_else(|_| crashed()));
        });
        if let Err(error) = spawned {
            self.0.send_replace(State::Failed(Closed::Dropped(format!("The embedded voice could not start: {error}"))));
        }
    }
}

fn load(state: &watch::Sender<State>) -> State {
    let mut reported = None;
    let report = |progress: Progress| {
        let percent = progress.percent();
        if reported.replace(percent) != Some(percent) {
            let note = if percent < 100 { format!("Downloading the voice: {percent}%") } else { LOADING.into() };
            state.send_replace(State::Preparing(note));
        }
    };
    match Cache::from_env().map_err(Error::from).and_then(|cache| Engines::load(&cache, report)) {
        Ok(engines) => State::Ready(Arc::new(engines)),
        Err(error @ Error::Fetch(FetchError::Network { .. })) => State::Failed(Closed::Dropped(error.to_string())),
        Err(error) => State::Failed(Closed::Fatal(error.to_string())),
    }
}
