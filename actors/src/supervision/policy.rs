//! The restart class and budget of each kind of actor.

use std::collections::VecDeque;

use qwenaudio_protocol::Millis;

use crate::backoff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Gateway,
    Store,
    Scheduler,
    Backend,
    Agent,
    AcpSession,
    Owner,
    Lane,
    Permission,
    Outbox,
    Lease,
    Keeper,
    Voice,
    Link,
}

#[derive(Clone, Copy)]
enum Class {
    /// Restarted; past its budget the parent fails too, since it cannot do without.
    Essential,
    /// Restarted; past its budget the parent goes on without it.
    Replaceable,
    /// Never restarted: it stands for one attempt, and its parent knows what a failed attempt means.
    Temporary,
}

impl Kind {
    fn row(self) -> (&'static str, Class) {
        match self {
            Self::Gateway => ("gateway", Class::Temporary),
            Self::Store => ("store", Class::Essential),
            Self::Scheduler => ("scheduler", Class::Essential),
            Self::Backend => ("backend", Class::Essential),
            Self::Agent => ("agent", Class::Replaceable),
            Self::AcpSession => ("acp_session", Class::Temporary),
            Self::Owner => ("owner", Class::Replaceable),
            Self::Lane => ("lane", Class::Essential),
            Self::Permission => ("permission", Class::Temporary),
            Self::Outbox => ("outbox", Class::Essential),
            Self::Lease => ("lease", Class::Temporary),
            Self::Keeper => ("keeper", Class::Essential),
            Self::Voice => ("voice", Class::Replaceable),
            Self::Link => ("link", Class::Essential),
        }
    }

    pub fn name(self) -> &'static str {
        self.row().0
    }
}

const BUDGET: usize = 10;
const BUDGET_WINDOW_MS: Millis = 30_000;
const FIRST_BACKOFF_MS: Millis = 10;
const MAX_BACKOFF_MS: Millis = 1000;

pub(super) enum Ruling {
    RestartAfter(Millis),
    Abandon,
    Escalate,
}

/// One child's recent failures.
#[derive(Default)]
pub(super) struct Budget(VecDeque<Millis>);

impl Budget {
    pub fn spend(&mut self, kind: Kind, now: Millis) -> Ruling {
        self.0.retain(|failed| failed + BUDGET_WINDOW_MS > now);
        self.0.push_back(now);
        match (kind.row().1, self.0.len()) {
            (Class::Temporary, _) => Ruling::Abandon,
            (_, 1) => Ruling::RestartAfter(0),
            (_, n @ ..=BUDGET) => Ruling::RestartAfter(backoff(n as u32 - 1, FIRST_BACKOFF_MS, MAX_BACKOFF_MS)),
            (Class::Replaceable, _) => Ruling::Abandon,
            (Class::Essential, _) => Ruling::Escalate,
        }
    }
}
