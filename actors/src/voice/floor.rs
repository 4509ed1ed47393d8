//! What the assistant says next, and when.
//!
//! An answer to the user goes as soon as the provider can take it. Anything else waits until the floor is
//! free: the user is silent, no reply is due or under way, and playback has been over for the quiet gap.
//! Then a question goes before results, and results before a note of progress.

use qwenaudio_protocol::{
    Millis,
    ids::{QuestionId, TaskId},
    question::Question,
    realtime::{Command, Fact, Purpose, Refusal},
    tools::TaskBrief,
    wire::Origin,
};

use super::{
    io::{Effect, Part},
    machine::{Link, Voice},
    replies::{Cause, Fate},
    turns::{Content, Generation},
};
use crate::{
    backoff,
    outbox::{Batch, LeaseId, Receipt},
};

/// Longer than most providers' patience, since what was told before the request must be acknowledged first.
const REQUEST_LIMIT_MS: Millis = 30_000;
/// How long a turn waits for a connection, after which acting on it would surprise the user.
const STALE_TURN_MS: Millis = 120_000;
const STALE_NOTE_MS: Millis = 15_000;
/// Bounds a model that calls tools for ever, and a reply that its own echo keeps cutting.
const MAX_REQUESTS_PER_TURN: u32 = 8;
const MAX_BUSY: u32 = 4;
const REMEMBERED_RESULTS: usize = 64;
const NO_ANSWER: &str = "The voice service did not answer. Please say that again.";

/// An answer that the user's latest turn is still to get.
#[derive(Clone, Debug, PartialEq)]
enum Owed {
    /// The provider starts it by itself.
    ByProvider {
        turn: Generation,
        until: Millis,
        is_wanted: bool,
    },
    ByRequest {
        turn: Generation,
        purpose: Purpose,
        until: Millis,
    },
}

/// A [`Command::Respond`] that has had no reply yet.
struct Request {
    /// None once it is no longer wanted.
    cause: Option<Cause>,
    purpose: Purpose,
    until: Millis,
}

struct Asking {
    question: Question,
    /// False once it has been asked aloud, or if another session is to ask it.
    is_due: bool,
    is_ours: bool,
    is_told: bool,
    failures: u32,
}

#[derive(Default)]
pub(super) struct Floor {
    owed: Option<Owed>,
    request: Option<Request>,
    /// A turn whose answer was cut by speech that may prove to be noise.
    suspended: Option<Generation>,
    /// The last turn to be given to a new connection, so that no turn goes round for ever.
    retold: Option<Generation>,
    corrected: Option<Generation>,
    asking: Option<Asking>,
    question_put: Option<QuestionId>,
    pub results_due: bool,
    is_claiming: bool,
    results_told: Vec<TaskId>,
    results_heard: Vec<TaskId>,
    note: Option<(TaskBrief, Millis)>,
    busy_refusals: u32,
    not_before: Millis,
    wake_at: Option<Millis>,
}

impl Floor {
    pub fn expect_answer(&mut self, turn: Generation, until: Millis) {
        self.owed = Some(Owed::ByProvider { turn, until, is_wanted: true });
    }

    pub fn expect_no_answer(&mut self, to: Generation) {
        self.owed.take_if(|owed| matches!(owed, Owed::ByProvider { turn, .. } if *turn <= to));
    }

    pub fn forget_turns_before(&mut self, turn: Generation) {
        self.suspended.take_if(|suspended| *suspended < turn);
    }

    /// Whether there is a question to ask, or a result to tell.
    pub fn has_news(&self) -> bool {
        self.results_due || self.asking.as_ref().is_some_and(|asking| asking.is_due)
    }

    pub fn question_put(&self) -> Option<QuestionId> {
        self.question_put.clone()
    }

    pub fn question_on_screen(&self) -> Option<QuestionId> {
        self.asking.as_ref().map(|asking| asking.question.id().clone())
    }

    pub fn note_question_put(&mut self, question: QuestionId) {
        self.question_put = Some(question);
    }

    pub fn deadline(&self) -> Option<Millis> {
        let owed = self.owed.as_ref().map(|(Owed::ByProvider { until, .. } | Owed::ByRequest { until, .. })| *until);
        [owed, self.request.as_ref().map(|request| request.until), self.wake_at].into_iter().flatten().min()
    }
}

fn remember(list: &mut Vec<TaskId>, tasks: impl IntoIterator<Item = TaskId>) {
    list.extend(tasks);
    list.drain(..list.len().saturating_sub(REMEMBERED_RESULTS));
}

impl Voice {
    /// The turn whose answer is due, or being prepared.
    pub fn unanswered_turn(&self) -> Option<Generation> {
        let owed = self.floor.owed.as_ref().and_then(|owed| match owed {
            Owed::ByProvider { turn, is_wanted, .. } => is_wanted.then_some(*turn),
            Owed::ByRequest { turn, .. } => Some(*turn),
        });
        let is_unfinished = |reply: &&super::replies::Reply| {
            reply.is_live() && (!reply.is_generated || self.calls.are_open(&reply.context.response_id))
        };
        let requested = self.floor.request.as_ref().and_then(|request| request.cause.as_ref());
        let mut causes = self.replies.iter().filter(is_unfinished).map(|reply| &reply.cause).chain(requested);
        owed.or(causes.find_map(Cause::turn))
    }

    fn owe(&mut self, turn: Generation, purpose: Purpose) {
        self.floor.owed = Some(Owed::ByRequest { turn, purpose, until: self.now + STALE_TURN_MS });
    }

    pub fn owe_answer(&mut self, turn: Generation) {
        self.owe(turn, Purpose::Answer);
    }

    pub fn owe_follow_up(&mut self, turn: Generation) {
        self.owe(turn, Purpose::AfterTools);
    }

    /// Once a turn, and only if nothing has been done for it.
    pub fn hold_to_promise(&mut self, turn: Generation) {
        let has_acted = self.turns.get(turn).is_none_or(|turn| turn.has_acted);
        if !has_acted && self.floor.corrected.replace(turn) != Some(turn) {
            self.owe(turn, Purpose::KeepPromise);
        }
    }

    /// The user has begun a turn.
    pub fn suspend_floor(&mut self) {
        let is_real = |turn: &Generation| self.turns.get(*turn).is_some_and(|turn| turn.content != Content::Noise);
        let suspended = self.unanswered_turn().or(self.replies.live_turn()).filter(is_real).or(self.floor.suspended);
        self.drop_turn_in_hand();
        self.floor.suspended = suspended;
    }

    /// Nothing more is to be said of the latest turn, nor of what was about to be said.
    pub fn drop_turn_in_hand(&mut self) {
        self.floor.suspended = None;
        match &mut self.floor.owed {
            Some(Owed::ByProvider { is_wanted, .. }) => *is_wanted = false,
            owed => *owed = None,
        }
        if let Some(cause) = self.floor.request.as_mut().and_then(|request| request.cause.take()) {
            self.account_for(cause, Fate::Dismissed, false);
        }
    }

    /// Why the response that has just started exists. None if nobody wants it any more.
    pub fn cause_of_response(&mut self, requested: bool) -> Option<Cause> {
        if requested {
            self.floor.busy_refusals = 0;
            return self.floor.request.take()?.cause;
        }
        let latest = self.turns.latest();
        let turn = match self.floor.owed.take_if(|owed| matches!(owed, Owed::ByProvider { .. })) {
            Some(Owed::ByProvider { turn, is_wanted, .. }) => is_wanted.then_some(turn)?,
            _ if self.turns.is_speaking() || self.floor.owed.is_some() => return None,
            _ => match latest {
                Some(turn) if turn.content == Content::Unintelligible && turn.requests == 0 => turn.generation,
                Some(turn) if turn.content == Content::Noise => return None,
                _ => return Some(Cause::Unprompted),
            },
        };
        let turn = self.turns.get_mut(turn).filter(|turn| turn.content != Content::Noise)?;
        turn.requests += 1;
        if turn.content == Content::Unintelligible {
            self.floor.suspended = None;
        }
        Some(Cause::Turn(turn.generation, Origin::Model))
    }

    pub fn refused(&mut self, refusal: Refusal) {
        let Some(Request { cause: Some(cause), purpose, .. }) = self.floor.request.take() else { return };
        self.floor.busy_refusals += 1;
        self.floor.not_before = self.now + backoff(self.floor.busy_refusals, 300, 5000);
        let may_retry = refusal == Refusal::Busy && self.floor.busy_refusals <= MAX_BUSY;
        match cause {
            Cause::Turn(turn, _) if may_retry => self.owe(turn, purpose),
            Cause::Turn(..) => self.complain(if let Refusal::Failed(why) = refusal { why } else { NO_ANSWER.into() }),
            Cause::Announcement(lease, _) if may_retry => {
                self.effects.push_back(Effect::Report(lease, Receipt::Unused))
            }
            Cause::Question(..) if may_retry => self.account_for(cause, Fate::Dismissed, false),
            cause => self.account_for(cause, Fate::Failed, false),
        }
    }

    /// A response, or the request for one, has ended.
    pub fn account_for(&mut self, cause: Cause, fate: Fate, has_begun: bool) {
        match cause {
            Cause::Turn(..) if fate == Fate::Failed => {
                self.complain("The voice service failed to answer. Please try again.")
            }
            Cause::Turn(turn, _) if fate == Fate::Complete => self.floor.forget_turns_before(Generation(turn.0 + 1)),
            Cause::Announcement(lease, tasks) => {
                let receipt = match fate {
                    Fate::Complete => Receipt::Ended,
                    Fate::Dismissed => Receipt::Interrupted,
                    Fate::Noise => Receipt::Noise,
                    Fate::Failed => Receipt::Failed,
                    Fate::Lost => Receipt::Lost,
                };
                remember(&mut self.floor.results_heard, tasks.into_iter().filter(|_| fate == Fate::Complete));
                self.effects.push_back(Effect::Report(lease, receipt));
            }
            Cause::Question(id, _) => {
                let Some(asking) = self.floor.asking.as_mut().filter(|asking| *asking.question.id() == id) else {
                    return;
                };
                if fate == Fate::Complete || (fate == Fate::Dismissed && has_begun) {
                    return;
                }
                asking.failures += u32::from(fate != Fate::Dismissed);
                asking.is_due = asking.is_ours && asking.failures <= self.limits.max_retries;
                if fate == Fate::Failed {
                    self.floor.not_before = self.now + backoff(asking.failures, 1000, 10_000);
                }
            }
            Cause::Turn(..) | Cause::Progress(_) | Cause::Unprompted => {}
        }
    }

    pub fn set_question(&mut self, first: Option<Question>, ask: bool, settled: Option<Question>) {
        let is_current = |asking: &Asking| Some(asking.question.id()) == first.as_ref().map(Question::id);
        if let Some(Asking { question, is_told, .. }) = self.floor.asking.take_if(|asking| !is_current(asking)) {
            let id = question.id();
            self.withdraw(|cause| matches!(cause, Cause::Question(asked, _) if asked == id));
            if is_told && !self.calls.have_answered(id) {
                let cancelled =
                    || question.clone().with_status(qwenaudio_protocol::question::QuestionStatus::Cancelled);
                let settled = settled.filter(|settled| settled.id() == id).unwrap_or_else(cancelled);
                self.command(Command::Tell(Fact::Question(settled)));
            }
        }
        let Some(question) = first else { return };
        let new = Asking { question, is_due: false, is_ours: false, is_told: false, failures: 0 };
        let asking = self.floor.asking.get_or_insert(new);
        if std::mem::replace(&mut asking.is_ours, ask) != ask {
            asking.is_due = ask;
        }
    }

    pub fn lease_ended(&mut self, lease: LeaseId) {
        self.withdraw(|cause| matches!(cause, Cause::Announcement(held, _) if *held == lease));
    }

    fn withdraw(&mut self, which: impl Fn(&Cause) -> bool) {
        self.floor.request.as_mut().map(|request| request.cause.take_if(|cause| which(cause)));
        self.stop_replies(Fate::Lost, which);
    }

    pub fn note_progress(&mut self, brief: TaskBrief) {
        self.floor.note = Some((brief, self.now + STALE_NOTE_MS));
    }

    /// The connection is gone. `unanswered` is asked of the next one, unless that could do anything twice.
    pub fn reset_floor(&mut self, unanswered: Option<Generation>) {
        if let Some(cause) = self.floor.request.take().and_then(|request| request.cause) {
            self.account_for(cause, Fate::Lost, false);
        }
        self.floor.results_told.clear();
        self.floor.asking.iter_mut().for_each(|asking| asking.is_told = false);
        self.floor.suspended = None;
        let was_owed = self.floor.owed.take();
        match unanswered.and_then(|turn| self.turns.get_mut(turn)) {
            Some(turn) if !turn.is_told => self.floor.owed = was_owed,
            Some(turn) if turn.said().is_some() && !turn.has_acted && self.floor.retold != Some(turn.generation) => {
                turn.is_told = false;
                let generation = turn.generation;
                self.floor.retold = Some(generation);
                self.owe_answer(generation);
            }
            Some(turn) if !turn.has_acted => self.complain(NO_ANSWER),
            _ => self.flush_untold(false),
        }
    }

    pub fn brief_new_connection(&mut self) {
        (self.floor.busy_refusals, self.floor.not_before) = (0, 0);
        self.tell_staged();
    }

    fn can_request(&self) -> bool {
        let is_waiting = self.floor.request.is_some() || self.replies.is_generating() || self.calls.are_running();
        self.link == Link::Up && !is_waiting && !self.turns.is_speaking()
    }

    fn is_nothing_under_way(&self) -> bool {
        let is_turn_open = self.floor.owed.is_some() || self.floor.suspended.is_some();
        let may_speak = self.part != Part::Observer && self.presence.is_attentive();
        may_speak && self.can_request() && !is_turn_open && self.replies.iter().next().is_none()
    }

    fn quiet_from(&self) -> Millis {
        self.floor.not_before.max(self.replies.quiet_since.saturating_add(self.limits.quiet_ms))
    }

    pub fn take_floor(&mut self) {
        self.floor.wake_at = None;
        if self.link != Link::Up {
            return;
        }
        if let Some(asking) = self.floor.asking.as_mut().filter(|asking| !asking.is_told) {
            asking.is_told = true;
            self.effects.push_back(Effect::Provider(Command::Tell(Fact::Question(asking.question.clone()))));
        }
        self.flush_untold(true);
        let is_decided = self.turns.latest().is_none_or(|turn| !turn.is_undecided());
        if let Some(turn) = self.floor.suspended.take_if(|_| is_decided && self.floor.owed.is_none()) {
            self.owe(turn, Purpose::Resume);
        }
        if matches!(self.floor.owed, Some(Owed::ByRequest { .. })) && self.can_request() {
            match self.floor.not_before <= self.now {
                true => self.answer(),
                false => self.floor.wake_at = Some(self.floor.not_before),
            }
        }
        self.floor.note.take_if(|(_, until)| *until <= self.now);
        let has_more = self.floor.has_news() || self.floor.note.is_some();
        if has_more && !self.floor.is_claiming && self.is_nothing_under_way() {
            match self.quiet_from() <= self.now {
                true => self.volunteer(),
                false => self.floor.wake_at = Some(self.quiet_from()),
            }
        }
    }

    fn answer(&mut self) {
        let Some(Owed::ByRequest { turn: generation, purpose, .. }) = self.floor.owed.take() else { return };
        let Some(turn) = self.turns.get_mut(generation).filter(|turn| turn.requests < MAX_REQUESTS_PER_TURN) else {
            return;
        };
        turn.requests += 1;
        let origin = if purpose == Purpose::AfterTools { Origin::Agent } else { Origin::Model };
        self.request(Cause::Turn(generation, origin), purpose);
    }

    fn volunteer(&mut self) {
        if let Some(asking) = self.floor.asking.as_mut().filter(|asking| asking.is_due) {
            asking.is_due = false;
            let question = asking.question.clone();
            self.request(Cause::Question(question.id().clone(), question.task().clone()), Purpose::Ask(question));
        } else if std::mem::take(&mut self.floor.results_due) {
            (self.floor.is_claiming, self.floor.note) = (true, None);
            self.effects.push_back(Effect::Claim { heard: self.floor.results_heard.clone() });
        } else if let Some((brief, _)) = self.floor.note.take().filter(|_| self.floor.asking.is_none() && self.speaks())
        {
            self.request(Cause::Progress(brief.task_id.clone()), Purpose::Progress(brief));
        }
    }

    pub fn offered(&mut self, batch: Option<Batch>) {
        self.floor.is_claiming = false;
        let Some(Batch { lease, results, is_recap }) = batch else { return };
        if !self.is_nothing_under_way() || self.quiet_from() > self.now {
            return self.effects.push_back(Effect::Report(lease, Receipt::Unused));
        }
        let untold: Vec<_> =
            results.iter().filter(|new| !self.floor.results_told.contains(&new.task_id)).cloned().collect();
        if !untold.is_empty() {
            remember(&mut self.floor.results_told, untold.iter().map(|result| result.task_id.clone()));
            self.command(Command::Tell(Fact::Results(untold)));
        }
        let cause = Cause::Announcement(lease, results.iter().map(|result| result.task_id.clone()).collect());
        self.request(cause, if is_recap { Purpose::Recap(results) } else { Purpose::Announce(results) });
    }

    fn request(&mut self, cause: Cause, purpose: Purpose) {
        self.command(Command::Respond(purpose.clone()));
        let until = self.now + REQUEST_LIMIT_MS.max(self.provider.patience_ms);
        self.floor.request = Some(Request { cause: Some(cause), purpose, until });
    }

    pub fn floor_timeout(&mut self) {
        let now = self.now;
        match self.floor.owed {
            Some(Owed::ByProvider { until, turn, is_wanted }) if until <= now => {
                let is_real = self.turns.get(turn).is_some_and(|turn| turn.content != Content::Noise);
                if is_wanted && is_real { self.reset_link() } else { self.floor.owed = None }
            }
            Some(Owed::ByRequest { until, .. }) if until <= now => {
                self.floor.owed = None;
                self.flush_untold(false);
                self.complain("Your message could not reach the voice service. Send it again once it is connected.");
            }
            _ => {}
        }
        if self.floor.request.as_ref().is_some_and(|request| request.until <= now) {
            self.reset_link();
        }
    }
}
