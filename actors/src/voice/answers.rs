//! The answer that the user's latest turn is owed: who starts it, and what becomes of it when it is cut or lost.

use qwenaudio_protocol::{Millis, realtime::Purpose, wire::Origin};

use super::{
    machine::Voice,
    replies::{Cause, Reply},
    turns::{Content, Generation},
};

/// How long a turn waits for a connection, after which acting on it would surprise the user.
const STALE_TURN_MS: Millis = 120_000;
/// Bounds a model that calls tools for ever, and a reply that its own echo keeps cutting.
const MAX_REQUESTS_PER_TURN: u32 = 8;
pub(super) const NO_ANSWER: &str = "The voice service did not answer. Please say that again.";

#[derive(Clone, Debug, PartialEq)]
enum Owed {
    /// The provider starts it by itself.
    ByProvider { turn: Generation, until: Millis, is_wanted: bool },
    /// We are to ask for it.
    ByRequest { turn: Generation, purpose: Purpose, until: Millis },
}

#[derive(Default)]
pub(super) struct Answers {
    owed: Option<Owed>,
    /// A turn whose answer was cut by speech that may prove to be noise.
    suspended: Option<Generation>,
    /// The last turn to be given to a new connection, so that no turn goes round for ever.
    retold: Option<Generation>,
    /// The last turn to be held to a promise, likewise.
    corrected: Option<Generation>,
}

impl Answers {
    pub fn expect(&mut self, turn: Generation, until: Millis) {
        self.owed = Some(Owed::ByProvider { turn, until, is_wanted: true });
    }

    pub fn expect_none(&mut self, to: Generation) {
        self.owed.take_if(|owed| matches!(owed, Owed::ByProvider { turn, .. } if *turn <= to));
    }

    pub fn forget_turns_before(&mut self, turn: Generation) {
        self.suspended.take_if(|suspended| *suspended < turn);
    }

    pub fn are_settled(&self) -> bool {
        self.owed.is_none() && self.suspended.is_none()
    }

    pub fn need_a_request(&self) -> bool {
        matches!(self.owed, Some(Owed::ByRequest { .. }))
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.owed.as_ref().map(|(Owed::ByProvider { until, .. } | Owed::ByRequest { until, .. })| *until)
    }
}

impl Voice {
    /// The turn whose answer is due, or being prepared.
    pub fn unanswered_turn(&self) -> Option<Generation> {
        let owed = self.answers.owed.as_ref().and_then(|owed| match owed {
            Owed::ByProvider { turn, is_wanted, .. } => is_wanted.then_some(*turn),
            Owed::ByRequest { turn, .. } => Some(*turn),
        });
        let is_unfinished = |reply: &&Reply| {
            reply.is_live() && (!reply.is_generated || self.calls.are_open(&reply.context.response_id))
        };
        let mut causes =
            self.replies.iter().filter(is_unfinished).map(|reply| &reply.cause).chain(self.floor.requested());
        owed.or(causes.find_map(Cause::turn))
    }

    fn is_real(&self, turn: Generation) -> bool {
        self.turns.get(turn).is_some_and(|turn| turn.content != Content::Noise)
    }

    pub fn owe(&mut self, turn: Generation, purpose: Purpose) {
        self.answers.owed = Some(Owed::ByRequest { turn, purpose, until: self.now + STALE_TURN_MS });
    }

    /// Once a turn, and only if nothing has been done for it.
    pub fn hold_to_promise(&mut self, turn: Generation) {
        let has_acted = self.turns.get(turn).is_none_or(|turn| turn.has_acted);
        if !has_acted && self.answers.corrected.replace(turn) != Some(turn) {
            self.owe(turn, Purpose::KeepPromise);
        }
    }

    /// The user has begun a turn.
    pub fn suspend_turn_in_hand(&mut self) {
        let in_hand = self.unanswered_turn().or(self.replies.live_turn()).filter(|turn| self.is_real(*turn));
        let suspended = in_hand.or(self.answers.suspended);
        self.drop_turn_in_hand();
        self.answers.suspended = suspended;
    }

    /// If the turn that cut it has ended without a real word, its answer is owed again.
    pub fn resume_suspended_turn(&mut self) {
        let may_resume = self.answers.owed.is_none() && self.turns.latest().is_none_or(|turn| !turn.is_undecided());
        if let Some(turn) = self.answers.suspended.take_if(|_| may_resume) {
            self.owe(turn, Purpose::Resume);
        }
    }

    /// Nothing more is to be said of the latest turn, nor of what was about to be said.
    pub fn drop_turn_in_hand(&mut self) {
        self.answers.suspended = None;
        match &mut self.answers.owed {
            Some(Owed::ByProvider { is_wanted, .. }) => *is_wanted = false,
            owed => *owed = None,
        }
        self.disown_request();
    }

    /// Why the provider has started a response by itself. None if nobody wants it any more.
    pub fn cause_of_own_response(&mut self) -> Option<Cause> {
        let turn = match self.answers.owed.take_if(|owed| matches!(owed, Owed::ByProvider { .. })) {
            Some(Owed::ByProvider { turn, is_wanted, .. }) => is_wanted.then_some(turn)?,
            _ if self.turns.is_speaking() || self.answers.owed.is_some() => return None,
            _ => match self.turns.latest() {
                Some(turn) if turn.content == Content::Unintelligible && turn.requests == 0 => turn.generation,
                Some(turn) if turn.content == Content::Noise => return None,
                _ => return Some(Cause::Unprompted),
            },
        };
        let turn = self.turns.get_mut(turn).filter(|turn| turn.content != Content::Noise)?;
        turn.requests += 1;
        if turn.content == Content::Unintelligible {
            self.answers.suspended = None;
        }
        Some(Cause::Turn(turn.generation, Origin::Model))
    }

    /// The answer that is to be asked for now.
    pub fn take_owed_answer(&mut self) -> Option<(Cause, Purpose)> {
        let Some(Owed::ByRequest { turn, purpose, .. }) = self.answers.owed.take() else { return None };
        self.turns.get_mut(turn).filter(|turn| turn.requests < MAX_REQUESTS_PER_TURN)?.requests += 1;
        let origin = if purpose == Purpose::AfterTools { Origin::Agent } else { Origin::Model };
        Some((Cause::Turn(turn, origin), purpose))
    }

    /// The connection is gone. `unanswered` is asked of the next one, unless that could do anything twice.
    pub fn carry_over(&mut self, unanswered: Option<Generation>) {
        self.answers.suspended = None;
        let was_owed = self.answers.owed.take();
        match unanswered.and_then(|turn| self.turns.get_mut(turn)) {
            Some(turn) if !turn.is_told => self.answers.owed = was_owed,
            Some(turn) if turn.said().is_some() && !turn.has_acted && self.answers.retold != Some(turn.generation) => {
                turn.is_told = false;
                let generation = turn.generation;
                self.answers.retold = Some(generation);
                self.owe(generation, Purpose::Answer);
            }
            Some(turn) if !turn.has_acted => self.complain(NO_ANSWER),
            _ => self.flush_untold(false),
        }
    }

    pub fn answers_timeout(&mut self) {
        match self.answers.owed {
            _ if self.answers.deadline().is_none_or(|until| until > self.now) => {}
            Some(Owed::ByProvider { turn, is_wanted: true, .. }) if self.is_real(turn) => self.reset_link(),
            Some(Owed::ByRequest { .. }) => {
                self.answers.owed = None;
                self.flush_untold(false);
                self.complain("Your message could not reach the voice service. Send it again once it is connected.");
            }
            _ => self.answers.owed = None,
        }
    }
}
