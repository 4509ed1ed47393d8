//! Time and chance, injected so that a simulation can own both.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{SystemTime, UNIX_EPOCH},
};

use qwenaudio_protocol::{Millis, ids::TaskId};
use tokio::time::Instant;

#[derive(Clone, Copy, Debug)]
pub enum Clock {
    System,
    /// Follows tokio's clock, which a test can pause.
    Virtual {
        origin: Instant,
        epoch: Millis,
    },
}

impl Clock {
    pub fn virtual_from(epoch: Millis) -> Self {
        Self::Virtual { origin: Instant::now(), epoch }
    }

    pub fn now(&self) -> Millis {
        match self {
            Self::System => SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as Millis,
            Self::Virtual { origin, epoch } => epoch + origin.elapsed().as_millis() as Millis,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Ids {
    Random,
    Counted(Arc<AtomicU64>),
}

impl Ids {
    pub fn counted() -> Self {
        Self::Counted(Arc::default())
    }

    pub fn next(&self) -> uuid::Uuid {
        match self {
            Self::Random => uuid::Uuid::new_v4(),
            Self::Counted(count) => uuid::Uuid::from_u64_pair(0, count.fetch_add(1, Ordering::Relaxed)),
        }
    }

    pub(crate) fn task(&self) -> TaskId {
        format!("work_{}", self.next()).into()
    }

    pub(crate) fn number(&self) -> u64 {
        self.next().as_u64_pair().1
    }

    /// A source of chance for one state machine.
    pub(crate) fn rng(&self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.number())
    }
}

/// Doubles from `first` with each failure after the first, up to `max`.
pub fn backoff(failures: u32, first: Millis, max: Millis) -> Millis {
    first.saturating_mul(1 << failures.saturating_sub(1).min(32)).min(max)
}
