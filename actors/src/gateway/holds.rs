//! Other programs' claims on the microphone. Each expires, so that a program that dies cannot keep it.

use qwenaudio_protocol::{
    Millis,
    presence::{Hold, SuspendRequest, Suspension},
    text,
    tools::{ErrorCode, ToolError},
};

const DEFAULT_TTL_MS: Millis = 15_000;
const MAX_TTL_MS: Millis = 300_000;
const MAX_HOLDS: usize = 32;

#[derive(Default)]
pub(super) struct Holds(Vec<Hold>);

#[derive(Clone, Copy)]
pub enum HoldChange {
    /// Begins a hold, or renews it.
    Take,
    Release,
}

impl Holds {
    pub fn change(&mut self, change: HoldChange, request: &SuspendRequest, now: Millis) -> Result<(), ToolError> {
        let owner = text::line(&request.owner, 80);
        if owner.is_empty() {
            return Err(ToolError::new(ErrorCode::InvalidCall, "Give the name of your program as `owner`."));
        }
        let ttl_ms = request.ttl_ms.filter(|ttl| *ttl > 0).unwrap_or(DEFAULT_TTL_MS).min(MAX_TTL_MS);
        let hold =
            Hold { reason: text::line(&request.reason, 200), ttl_ms, since: now, expires_at: now + ttl_ms, owner };
        match (change, self.0.iter().position(|held| held.owner == hold.owner)) {
            (HoldChange::Release, _) => self.0.retain(|held| held.owner != hold.owner),
            (HoldChange::Take, Some(index)) => self.0[index] = Hold { since: self.0[index].since, ..hold },
            (HoldChange::Take, None) if self.0.len() < MAX_HOLDS => self.0.push(hold),
            (HoldChange::Take, None) => {
                return Err(ToolError::new(
                    ErrorCode::QueueFull,
                    "Too many programs hold the microphone. Try again later.",
                ));
            }
        }
        Ok(())
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.0.iter().map(|hold| hold.expires_at).min()
    }

    pub fn expire(&mut self, now: Millis) {
        self.0.retain(|hold| hold.expires_at > now);
    }

    pub fn view(&self) -> Suspension {
        Suspension {
            suspended: !self.0.is_empty(),
            holders: self.0.clone(),
            owner: self.0.first().map(|hold| hold.owner.clone()),
            reason: self.0.first().map(|hold| hold.reason.clone()),
            expires_at: self.0.iter().map(|hold| hold.expires_at).max(),
        }
    }
}
