//! Loads a model once, on a thread of its own, however many conversations wait for it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
};

use qwenaudio_protocol::realtime::Closed;
use qwenaudio_speech::{
    Error,
    models::{Cache, FetchError, Progress},
};
use tokio::sync::watch;

pub struct Loader<T>(watch::Sender<Option<State<T>>>);

pub enum State<T> {
    /// Per cent.
    Downloading(u64),
    Loading,
    Ready(Arc<T>),
    Failed(Closed),
}

impl<T> Clone for State<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Downloading(percent) => Self::Downloading(*percent),
            Self::Loading => Self::Loading,
            Self::Ready(model) => Self::Ready(model.clone()),
            Self::Failed(closed) => Self::Failed(closed.clone()),
        }
    }
}

impl<T: Send + Sync + 'static> Loader<T> {
    pub fn new() -> Self {
        Self(watch::Sender::new(None))
    }

    pub fn state(&self) -> State<T> {
        self.0.borrow().clone().unwrap_or(State::Loading)
    }

    /// Waits for the end of the load, and tells `report` of each step on the way.
    pub async fn finished<F: Future>(&self, report: impl Fn(Option<u64>) -> F) -> Result<Arc<T>, Closed> {
        let mut changes = self.0.subscribe();
        loop {
            match self.state() {
                State::Ready(model) => return Ok(model),
                State::Failed(closed) => return Err(closed),
                State::Downloading(percent) => _ = report(Some(percent)).await,
                State::Loading => _ = report(None).await,
            }
            changes.changed().await.map_err(|_| Closed::Expired)?;
        }
    }

    /// Does nothing unless this is the first call, or the last load failed.
    pub fn start(&self, load: impl FnOnce(&Cache, &mut dyn FnMut(Progress)) -> Result<T, Error> + Send + 'static) {
        let is_first = self.0.send_if_modified(|state| {
            let is_due = matches!(state, None | Some(State::Failed(_)));
            if is_due {
                *state = Some(State::Loading);
            }
            is_due
        });
        if !is_first {
            return;
        }
        // Not tokio's blocking pool, which would hold up shutdown until a download had ended.
        let state = self.0.clone();
        let spawned = thread::Builder::new().name("load a model".into()).spawn(move || {
            let crashed = || State::Failed(Closed::Fatal("The embedded voice crashed while loading.".into()));
            state
                .send_replace(Some(catch_unwind(AssertUnwindSafe(|| run(load, &state))).unwrap_or_else(|_| crashed())));
        });
        if let Err(error) = spawned {
            let closed = Closed::Dropped(format!("The embedded voice could not start: {error}"));
            self.0.send_replace(Some(State::Failed(closed)));
        }
    }
}

fn run<T>(
    load: impl FnOnce(&Cache, &mut dyn FnMut(Progress)) -> Result<T, Error>,
    state: &watch::Sender<Option<State<T>>>,
) -> State<T> {
    let mut reported = None;
    let mut report = |progress: Progress| {
        let percent = progress.percent();
        if reported.is_none() {
            tracing::info!(bytes = progress.total, "downloading a model for the embedded voice");
        }
        if reported.replace(percent) != Some(percent) {
            state.send_replace(Some(if percent < 100 { State::Downloading(percent) } else { State::Loading }));
        }
    };
    let loaded = Cache::from_env().map_err(Error::from).and_then(|cache| load(&cache, &mut report));
    match loaded.inspect_err(|error| tracing::warn!(%error, "a model of the embedded voice did not load")) {
        Ok(model) => State::Ready(Arc::new(model)),
        Err(error @ Error::Fetch(FetchError::Network { .. })) => State::Failed(Closed::Dropped(error.to_string())),
        Err(error) => State::Failed(Closed::Fatal(error.to_string())),
    }
}
