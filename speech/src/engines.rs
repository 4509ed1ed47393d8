//! The engines on threads of their own, so that an async caller never waits for a model.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
    thread,
};

use futures::channel::oneshot;

use crate::{
    Error, Recogniser, SAMPLE_RATE, Synthesiser, attempt,
    hearing::{Detector, Frame},
    models::{Cache, Progress, catalog},
};

/// One copy of each model, for any number of conversations. Each engine takes its jobs in turn, and skips one
/// whose future has been dropped.
pub struct Engines {
    detection: Worker<()>,
    recognition: Worker<Recogniser>,
    synthesis: Worker<Synthesiser>,
}

impl Engines {
    /// Blocks while the models download and load.
    pub fn load(cache: &Cache, report: impl FnMut(Progress)) -> Result<Self, Error> {
        cache.fetch(catalog::ALL, report)?;
        let (recogniser, synthesiser) = thread::scope(|scope| {
            let recogniser = scope.spawn(|| Recogniser::load(cache));
            let synthesiser = Synthesiser::load(cache);
            (recogniser.join().unwrap_or_else(|_| Err(crashed("load its recogniser"))), synthesiser)
        });
        // The router compiles its rules on first use, which must not hold up a conversation.
        crate::router::route("warm up");
        Ok(Self {
            detection: Worker::start("detect speech", ())?,
            recognition: Worker::start("recognise speech", recogniser?)?,
            synthesis: Worker::start("speak", synthesiser?)?,
        })
    }

    /// [`Detector::push`]. The detector comes back with the frames.
    pub async fn detect(&self, mut detector: Detector, samples: Vec<i16>) -> Result<(Vec<Frame>, Detector), Error> {
        self.detection.run(move |()| Ok((detector.push(&samples), detector))).await
    }

    /// [`Recogniser::recognise`], at [`SAMPLE_RATE`].
    pub async fn recognise(&self, samples: Vec<i16>) -> Result<String, Error> {
        self.recognition.run(move |recogniser| recogniser.recognise(&samples, SAMPLE_RATE)).await
    }

    /// [`Synthesiser::say`]. Give it one of [`clauses`](crate::clauses) at a time, and the first sound comes early,
    /// a reply can be cut short, and conversations take turns.
    pub async fn say(&self, text: String, sample_rate: u32) -> Result<Vec<i16>, Error> {
        self.synthesis.run(move |synthesiser| synthesiser.say(&text, sample_rate)).await
    }
}

type Job<E> = Box<dyn FnOnce(&E) + Send>;

/// A thread that owns an engine, and ends when this is dropped.
struct Worker<E> {
    doing: &'static str,
    jobs: mpsc::Sender<Job<E>>,
}

impl<E: Send + 'static> Worker<E> {
    fn start(doing: &'static str, engine: E) -> Result<Self, Error> {
        let (jobs, queue) = mpsc::channel::<Job<E>>();
        let serve = move || {
            for job in queue {
                // The job's caller learns of a panic from its dropped reply; other callers must not suffer it.
                let _ = catch_unwind(AssertUnwindSafe(|| job(&engine)));
            }
        };
        attempt(doing, || Ok(thread::Builder::new().name(doing.into()).spawn(serve)?))?;
        Ok(Self { doing, jobs })
    }

    async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&E) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (reply, outcome) = oneshot::channel();
        let job = Box::new(move |engine: &E| {
            if !reply.is_canceled() {
                let _ = reply.send(job(engine));
            }
        });
        self.jobs.send(job).map_err(|_| crashed(self.doing))?;
        outcome.await.map_err(|_| crashed(self.doing))?
    }
}

fn crashed(doing: &'static str) -> Error {
    Error::Engine { doing, cause: "the engine crashed".into() }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::{FutureExt, executor::block_on};

    use super::*;

    #[test]
    fn a_panic_fails_only_its_own_job() {
        let worker = Worker::start("count", 7).unwrap();
        let error = block_on(worker.run::<()>(|_| panic!("on purpose"))).unwrap_err();
        assert_eq!(error.to_string(), "The embedded voice failed to count: the engine crashed");
        assert_eq!(block_on(worker.run(|number| Ok(*number))).unwrap(), 7);
    }

    #[test]
    fn a_job_that_nobody_waits_for_is_skipped() {
        let worker = Worker::start("count", Cell::new(0)).unwrap();
        let (release, gate) = mpsc::channel::<()>();
        let mut blocker = worker.run(move |_| Ok(gate.recv())).boxed_local();
        assert!((&mut blocker).now_or_never().is_none());
        assert!(worker.run(|runs| Ok(runs.replace(1))).now_or_never().is_none());
        drop(release);
        assert_eq!(block_on(worker.run(|runs| Ok(runs.get()))).unwrap(), 0);
    }
}
