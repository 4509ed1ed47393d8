//! What the assistant says next, and when.
//!
//! An answer to the user goes as soon as the provider can take it. Anything else waits until the floor is
//! free: the user is silent, no reply is due or under way, and playback has been over for the quiet gap.
//! Then a question goes before results, and results before a note of progress.

use qwenaudio_protocol::{
    Millis,
    ids::TaskId,
    realtime::{Command, Fact, Purpose, Refusal},
    tools::TaskBrief,
};

use super::{
    answers::NO_ANSWER,
    io::{Effect, Part},
    machine::{Link, Voice},
    replies::{Cause, Fate},
    turns::Generation,
};
use crate::{
    backoff,
    outbox::{Batch, LeaseId, Receipt},
};

/// Longer than most providers' patience, since what was told before the request must be acknowledged first.
const REQUEST_LIMIT_MS: Millis = 30_000;
const STALE_NOTE_MS: Millis = 15_000;
const MAX_BUSY: u32 = 4;
const REMEMBERED_RESULTS: usize = 64;

/// A [`Command::Respond`] that has had no reply yet.
struct Request {
    /// None once it is no longer wanted.
    cause: Option<Cause>,
    purpose: Purpose,
    until: Millis,
}

#[derive(Default)]
pub(super) struct Floor {
    request: Option<Request>,
    pub results_due: bool,
    is_claiming: bool,
    /// The end of a lease can overtake its offer.
    ended_lease: Option<LeaseId>,
    /// Those that this connection's model has.
    results_told: Vec<TaskId>,
    results_heard: Vec<TaskId>,
    note: Option<(TaskBrief, Millis)>,
    busy_refusals: u32,
    pub not_before: Millis,
    wake_at: Option<Millis>,
}

impl Floor {
    pub fn requested(&self) -> Option<&Cause> {
        self.request.as_ref()?.cause.as_ref()
    }

    /// The requested response has started. None if nobody wants it any more.
    pub fn granted(&mut self) -> Option<Cause> {
        self.busy_refusals = 0;
        self.request.take()?.cause
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.request.iter().map(|request| request.until).chain(self.wake_at).min()
    }
}

fn remember(list: &mut Vec<TaskId>, tasks: impl IntoIterator<Item = TaskId>) {
    list.extend(tasks);
    list.drain(..list.len().saturating_sub(REMEMBERED_RESULTS));
}

impl Voice {
    /// Whether there is a question to ask, or a result to tell.
    pub fn has_news(&self) -> bool {
        self.floor.results_due || self.questions.is_due()
    }

    pub fn note_progress(&mut self, brief: TaskBrief) {
        self.floor.note = Some((brief, self.now + STALE_NOTE_MS));
    }

    fn can_request(&self) -> bool {
        let is_waiting = self.floor.request.is_some() || self.replies.is_generating() || self.calls.are_running();
        self.link == Link::Up && !is_waiting && !self.turns.is_speaking()
    }

    fn is_nothing_under_way(&self) -> bool {
        let may_speak = self.part != Part::Observer && self.presence.is_attentive();
        may_speak && self.can_request() && self.answers.are_settled() && self.replies.iter().next().is_none()
    }

    fn quiet_from(&self) -> Millis {
        self.floor.not_before.max(self.replies.quiet_since.saturating_add(self.limits.quiet_ms))
    }

    /// If not, the session is woken when it has.
    fn has_come(&mut self, time: Millis) -> bool {
        self.floor.wake_at = Some(time).filter(|time| *time > self.now);
        self.floor.wake_at.is_none()
    }

    pub fn take_floor(&mut self) {
        self.floor.wake_at = None;
        if self.link != Link::Up {
            return;
        }
        if let Some(question) = self.questions.take_untold() {
            self.command(Command::Tell(Fact::Question(question)));
        }
        self.flush_untold(true);
        self.resume_suspended_turn();
        if self.answers.need_a_request()
            && self.can_request()
            && self.has_come(self.floor.not_before)
            && let Some((cause, purpose)) = self.take_owed_answer()
        {
            self.request(cause, purpose);
        }
        self.floor.note.take_if(|(_, until)| *until <= self.now);
        let has_more = self.has_news() || self.floor.note.is_some();
        if has_more && !self.floor.is_claiming && self.is_nothing_under_way() && self.has_come(self.quiet_from()) {
            self.volunteer();
        }
    }

    fn volunteer(&mut self) {
        let note = self.floor.note.take().map(|(brief, _)| brief).filter(|_| self.speaks());
        // For a task that waits on its user, the useful news is the question.
        if note.as_ref().is_some_and(|brief| brief.waiting_for.is_some()) {
            self.questions.ask_again();
        }
        if let Some(question) = self.questions.take_due() {
            self.request(Cause::Question(question.id().clone(), question.task().clone()), Purpose::Ask(question));
        } else if std::mem::take(&mut self.floor.results_due) {
            self.floor.is_claiming = true;
            self.effects.push_back(Effect::Claim { heard: self.floor.results_heard.clone() });
        } else if let Some(brief) = note {
            self.request(Cause::Progress(brief.task_id.clone()), Purpose::Progress(brief));
        }
    }

    pub fn offered(&mut self, batch: Option<Batch>) {
        self.floor.is_claiming = false;
        let Some(Batch { lease, results, is_recap }) =
            batch.filter(|batch| Some(batch.lease) != self.floor.ended_lease)
        else {
            return;
        };
        if !self.is_nothing_under_way() || self.quiet_from() > self.now {
            return self.report(lease, Receipt::Unused);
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

    pub fn refused(&mut self, refusal: Refusal) {
        let Some(Request { cause: Some(cause), purpose, .. }) = self.floor.request.take() else { return };
        self.floor.busy_refusals += 1;
        self.floor.not_before = self.now + backoff(self.floor.busy_refusals, 300, 5000);
        let may_retry = refusal == Refusal::Busy && self.floor.busy_refusals <= MAX_BUSY;
        match cause {
            Cause::Turn(turn, _) if may_retry => self.owe(turn, purpose),
            Cause::Turn(..) => self.complain(if let Refusal::Failed(why) = refusal { why } else { NO_ANSWER.into() }),
            Cause::Announcement(lease, _) if may_retry => self.report(lease, Receipt::Unused),
            Cause::Question(..) if may_retry => self.account_for(cause, Fate::Dismissed, false),
            cause => self.account_for(cause, Fate::Failed, false),
        }
    }

    /// The user has overtaken whatever was requested.
    pub fn disown_request(&mut self) {
        if let Some(cause) = self.floor.request.as_mut().and_then(|request| request.cause.take()) {
            self.account_for(cause, Fate::Dismissed, false);
        }
    }

    /// Stops what no longer needs saying, whether or not it has begun.
    pub fn withdraw(&mut self, which: impl Fn(&Cause) -> bool) {
        self.floor.request.as_mut().map(|request| request.cause.take_if(|cause| which(cause)));
        self.stop_replies(Fate::Lost, which);
    }

    pub fn lease_ended(&mut self, lease: LeaseId) {
        self.floor.ended_lease = Some(lease);
        self.withdraw(|cause| matches!(cause, Cause::Announcement(held, _) if *held == lease));
    }

    pub fn report(&mut self, lease: LeaseId, receipt: Receipt) {
        self.effects.push_back(Effect::Report(lease, receipt));
    }

    /// A response, or the request for one, has ended.
    pub fn account_for(&mut self, cause: Cause, fate: Fate, has_begun: bool) {
        match (cause, fate) {
            (Cause::Turn(..), Fate::Failed) => self.complain("The voice service failed to answer. Please try again."),
            (Cause::Turn(turn, _), Fate::Complete) => self.answers.forget_turns_before(Generation(turn.0 + 1)),
            (Cause::Announcement(lease, tasks), Fate::Complete) => {
                remember(&mut self.floor.results_heard, tasks);
                self.report(lease, Receipt::Ended);
            }
            (Cause::Announcement(lease, _), Fate::Dismissed) => self.report(lease, Receipt::Interrupted),
            (Cause::Announcement(lease, _), Fate::Noise) => self.report(lease, Receipt::Noise),
            (Cause::Announcement(lease, _), Fate::Failed) => self.report(lease, Receipt::Failed),
            (Cause::Announcement(lease, _), Fate::Lost) => self.report(lease, Receipt::Lost),
            (Cause::Question(id, _), _) => self.question_asked(&id, fate, has_begun),
            (Cause::Turn(..) | Cause::Progress(_) | Cause::Unprompted, _) => {}
        }
    }

    /// The connection is gone, and the next one starts afresh.
    pub fn reset_floor(&mut self) {
        if let Some(cause) = self.floor.request.take().and_then(|request| request.cause) {
            self.account_for(cause, Fate::Lost, false);
        }
        self.floor.results_told.clear();
        (self.floor.busy_refusals, self.floor.not_before) = (0, 0);
    }

    pub fn floor_timeout(&mut self) {
        if self.floor.request.as_ref().is_some_and(|request| request.until <= self.now) {
            self.reset_link();
        }
    }
}
