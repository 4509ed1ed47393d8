//! A thread that owns an engine and takes jobs in turn.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
    thread,
};

use futures::channel::oneshot;

use crate::{Error, attempt};

type Job<E> = Box<dyn FnOnce(&mut E) + Send>;

/// Its thread ends when it is dropped.
pub struct Worker<E> {
    doing: &'static str,
    jobs: mpsc::Sender<Job<E>>,
}

impl<E: Send + 'static> Worker<E> {
    pub fn start(doing: &'static str, mut engine: E) -> Result<Self, Error> {
        let (jobs, queue) = mpsc::channel::<Job<E>>();
        let serve = move || {
            for job in queue {
                // The job's caller learns of a panic from its dropped reply; other callers must not suffer it.
                let _ = catch_unwind(AssertUnwindSafe(|| job(&mut engine)));
            }
        };
        attempt(doing, || Ok(thread::Builder::new().name(doing.into()).spawn(serve)?))?;
        Ok(Self { doing, jobs })
    }

    /// `job` is skipped if the future has been dropped by its turn, and can ask whether it has been since.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut E, &dyn Fn() -> bool) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (reply, outcome) = oneshot::channel();
        let job = Box::new(move |engine: &mut E| {
            if !reply.is_canceled() {
                let outcome = job(engine, &|| !reply.is_canceled());
                let _ = reply.send(outcome);
            }
        });
        self.jobs.send(job).map_err(|_| crashed(self.doing))?;
        outcome.await.map_err(|_| crashed(self.doing))?
    }
}

pub fn crashed(doing: &'static str) -> Error {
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
        let error = block_on(worker.run::<()>(|_, _| panic!("on purpose"))).unwrap_err();
        assert_eq!(error.to_string(), "The embedded voice failed to count: the engine crashed");
        assert_eq!(block_on(worker.run(|number, _| Ok(*number))).unwrap(), 7);
    }

    #[test]
    fn a_job_that_nobody_waits_for_is_skipped() {
        let worker = Worker::start("count", Cell::new(0)).unwrap();
        let (release, gate) = mpsc::channel::<()>();
        let mut blocker = worker.run(move |_, _| Ok(gate.recv())).boxed_local();
        assert!((&mut blocker).now_or_never().is_none());
        assert!(worker.run(|runs, _| Ok(runs.replace(1))).now_or_never().is_none());
        drop(release);
        assert_eq!(block_on(worker.run(|runs, _| Ok(runs.get()))).unwrap(), 0);
    }
}
