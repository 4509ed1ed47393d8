//! When an owner's process starts, ends and starts again.

use qwenaudio_actors::backoff;
use qwenaudio_protocol::Millis;

const FIRST_BACKOFF_MS: Millis = 250;
const MAX_BACKOFF_MS: Millis = 8000;
/// After this many failures in a row it is started only for a task.
const CRASH_LOOP: u32 = 3;
/// A process that has lived this long was no part of a loop.
const STEADY_MS: Millis = 60_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Down,
    Starting,
    Ready {
        since: Millis,
    },
    /// We have ended it, so its exit is no failure.
    Ending,
}

/// What follows the end of a process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Then {
    #[default]
    WaitForWork,
    /// So that the next task does not wait for it.
    Restart,
}

#[derive(Default)]
pub struct Lifecycle {
    pub phase: Phase,
    /// Set when the process must end as soon as that harms no work.
    pub spoiled: Option<Then>,
    then: Then,
    failures: u32,
    not_before: Millis,
    /// Until then a first task may be on its way, or a failure may prove to be part of a loop.
    matters_until: Millis,
}

impl Lifecycle {
    pub fn new(now: Millis) -> Self {
        Self { matters_until: now + STEADY_MS, ..Self::default() }
    }

    /// When nothing is lost by forgetting all this, if there is no process and none is due.
    pub fn expiry(&self) -> Option<Millis> {
        (self.phase == Phase::Down && self.then == Then::WaitForWork).then_some(self.matters_until)
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.phase, Phase::Ready { .. })
    }

    pub fn is_in_crash_loop(&self) -> bool {
        self.failures >= CRASH_LOOP
    }

    /// When a process is to be started, if there is none and one is wanted.
    pub fn launch_time(&self, has_work: bool) -> Option<Millis> {
        (self.phase == Phase::Down && (has_work || self.then == Then::Restart)).then_some(self.not_before)
    }

    pub fn launched(&mut self) {
        (self.phase, self.spoiled, self.then) = (Phase::Starting, None, Then::WaitForWork);
    }

    /// False if there is no process to end.
    pub fn end(&mut self, then: Then) -> bool {
        self.then = then;
        let is_up = !matches!(self.phase, Phase::Down | Phase::Ending);
        if is_up {
            self.phase = Phase::Ending;
        }
        is_up
    }

    pub fn did_work(&mut self) {
        (self.failures, self.matters_until) = (0, 0);
    }

    /// True if that was a failure.
    pub fn exited(&mut self, now: Millis) -> bool {
        let lived = match std::mem::take(&mut self.phase) {
            Phase::Down | Phase::Ending => return false,
            Phase::Starting => None,
            Phase::Ready { since } => Some(now.saturating_sub(since)),
        };
        self.failures = if lived >= Some(STEADY_MS) { 1 } else { self.failures + 1 };
        self.not_before = now + backoff(self.failures, FIRST_BACKOFF_MS, MAX_BACKOFF_MS);
        self.matters_until = now + STEADY_MS;
        // What could not start will not start now either.
        self.then = if lived.is_some() && !self.is_in_crash_loop() { Then::Restart } else { Then::WaitForWork };
        true
    }
}
