//! An owner's results that have not been heard, and which of them to announce next.

use std::collections::VecDeque;

use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    Millis,
    ids::{SessionId, TaskId},
    task::Delivery,
    text,
    tools::TaskBrief,
};

use super::lease::Verdict;
use crate::{
    backoff,
    records::{Notice, NoticeState},
};

const FIRST_RETRY_MS: Millis = 1000;
const MAX_RETRY_MS: Millis = 10_000;
const SAVE_RETRY_MS: Millis = 1000;
/// After this many failures a result goes alone, so that a bad one cannot spend the others' retries.
const SUSPECT_AFTER: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LeaseId(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Batch {
    pub lease: LeaseId,
    pub results: Vec<TaskBrief>,
    pub is_recap: bool,
}

#[derive(Debug)]
pub(crate) enum Event {
    Added(Notice),
    /// These tasks have expired.
    Forgotten(Vec<TaskId>),
    Verdict(LeaseId, Verdict),
    /// The lease's actor has failed.
    LeaseLost(LeaseId),
    /// Who may be listening has changed.
    AudienceChanged,
}

#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    /// To be answered with [`Outbox::saved`] or [`Outbox::not_saved`] before any other event.
    Save(Vec<Notice>),
    Show(TaskId, NoticeState),
    /// There is something to claim, from this conversation.
    Nudge(SessionId),
    EndLease,
}

struct Waiting {
    notice: Notice,
    not_before: Option<Millis>,
    is_leased: bool,
    is_saved: bool,
}

impl Waiting {
    fn is_due(&self) -> bool {
        self.notice.state == NoticeState::Pending && self.not_before.is_none()
    }
}

struct Out {
    id: LeaseId,
    has_begun: bool,
}

pub(super) struct Outbox {
    limits: Limits,
    /// Oldest first. One that has been delivered stays until that is saved.
    waiting: Vec<Waiting>,
    out: Option<Out>,
    save_again_at: Option<Millis>,
    effects: VecDeque<Effect>,
}

impl Outbox {
    pub fn new(limits: Limits) -> Self {
        Self { limits, waiting: Vec::new(), out: None, save_again_at: None, effects: VecDeque::new() }
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn poll(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    pub fn handle(&mut self, event: Event, now: Millis) {
        match event {
            Event::Added(notice) => self.add(notice),
            Event::Forgotten(tasks) => self.waiting.retain(|waiting| !tasks.contains(&waiting.notice.task)),
            Event::Verdict(lease, verdict) => self.judge(lease, verdict, now),
            Event::LeaseLost(lease) => {
                let has_begun = self.out.as_ref().is_some_and(|out| out.has_begun);
                self.judge(lease, if has_begun { Verdict::CutShort } else { Verdict::Failed }, now);
            }
            Event::AudienceChanged => {}
        }
        self.nudge();
    }

    /// Takes up a stored notice, unless more is known of it here.
    pub fn add(&mut self, notice: Notice) {
        if self.waiting.iter().any(|waiting| waiting.notice.task == notice.task) {
            return;
        }
        // The last outbox may have failed between saving it and telling of it.
        self.effects.push_back(Effect::Show(notice.task.clone(), notice.state));
        if notice.state == NoticeState::Pending {
            let place = self.waiting.partition_point(|waiting| waiting.notice.ended_at <= notice.ended_at);
            let mut waiting = Waiting { notice, not_before: None, is_leased: false, is_saved: true };
            give_up_if_spent(&mut waiting, &self.limits);
            self.waiting.insert(place, waiting);
            self.save();
        }
    }

    fn nudge(&mut self) {
        if let Some(due) = self.waiting.iter().find(|waiting| waiting.is_due()).filter(|_| self.out.is_none()) {
            self.effects.push_back(Effect::Nudge(due.notice.session.clone()));
        }
    }

    /// Leases whatever is due. `heard` is what the claimant has seen played out, in case that news was lost.
    pub fn claim(&mut self, lease: LeaseId, heard: &[TaskId], now: Millis) -> Option<Batch> {
        if self.out.is_some() {
            return None;
        }
        for waiting in self.waiting.iter_mut().filter(|waiting| heard.contains(&waiting.notice.task)) {
            if waiting.notice.state == NoticeState::Pending {
                waiting.notice.state = NoticeState::Delivered { how: Delivery::Heard, at: now };
                waiting.is_saved = false;
            }
        }
        self.save();
        let first = &self.waiting.iter().find(|waiting| waiting.is_due())?.notice;
        let (is_recap, goes_alone) = (first.begun > 0, first.failures >= SUSPECT_AFTER);
        let fits = |waiting: &&mut Waiting| {
            let Notice { begun, failures, .. } = waiting.notice;
            waiting.is_due() && (begun > 0) == is_recap && (failures >= SUSPECT_AFTER) == goes_alone
        };
        let size = if goes_alone { 1 } else { self.limits.max_batch_items.max(1) };
        let batch: Vec<_> = self.waiting.iter_mut().filter(fits).take(size).collect();
        let share = self.limits.result_context_max_chars / batch.len();
        let mut results = Vec::new();
        for waiting in batch {
            waiting.is_leased = true;
            self.effects.push_back(Effect::Show(waiting.notice.task.clone(), NoticeState::Delivering));
            results.push(brief(&waiting.notice, share));
        }
        self.out = Some(Out { id: lease, has_begun: false });
        Some(Batch { lease, results, is_recap })
    }

    fn judge(&mut self, lease: LeaseId, verdict: Verdict, now: Millis) {
        let Some(out) = self.out.as_mut().filter(|out| out.id == lease) else { return };
        for waiting in self.waiting.iter_mut().filter(|waiting| waiting.is_leased) {
            let notice = &mut waiting.notice;
            match verdict {
                Verdict::Begun => notice.begun += 1,
                Verdict::Delivered(how) => notice.state = NoticeState::Delivered { how, at: now },
                Verdict::Again | Verdict::Failed => {
                    notice.begun -= u32::from(out.has_begun);
                    notice.failures += 1;
                    let pause = backoff(notice.failures, FIRST_RETRY_MS, MAX_RETRY_MS);
                    waiting.not_before = (verdict == Verdict::Failed).then_some(now + pause);
                }
                Verdict::CutShort | Verdict::Unused => {}
            }
            waiting.is_saved &= matches!(verdict, Verdict::CutShort | Verdict::Unused);
            if verdict != Verdict::Begun {
                waiting.is_leased = false;
                give_up_if_spent(waiting, &self.limits);
                if waiting.notice.state == NoticeState::Pending {
                    self.effects.push_back(Effect::Show(waiting.notice.task.clone(), NoticeState::Pending));
                }
            }
        }
        if verdict == Verdict::Begun {
            out.has_begun = true;
        } else {
            self.out = None;
            self.effects.push_back(Effect::EndLease);
        }
        self.save();
    }

    fn save(&mut self) {
        let unsaved: Vec<_> = self.waiting.iter().filter(|w| !w.is_saved).map(|w| w.notice.clone()).collect();
        self.effects.retain(|effect| !matches!(effect, Effect::Save(_)));
        self.effects.extend((!unsaved.is_empty()).then_some(Effect::Save(unsaved)));
    }

    pub fn saved(&mut self) {
        self.waiting.iter_mut().for_each(|waiting| waiting.is_saved = true);
        let done = self.waiting.extract_if(.., |waiting| waiting.notice.state != NoticeState::Pending);
        self.effects.extend(done.map(|Waiting { notice, .. }| Effect::Show(notice.task, notice.state)));
    }

    pub fn not_saved(&mut self, now: Millis) {
        self.save_again_at = Some(now + SAVE_RETRY_MS);
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.waiting.iter().filter_map(|waiting| waiting.not_before).chain(self.save_again_at).min()
    }

    pub fn handle_timeout(&mut self, now: Millis) {
        for waiting in &mut self.waiting {
            waiting.not_before.take_if(|at| *at <= now);
        }
        if self.save_again_at.take_if(|at| *at <= now).is_some() {
            self.save();
        }
        self.nudge();
    }
}

/// A result gets so many retries, and one recap.
fn give_up_if_spent(waiting: &mut Waiting, limits: &Limits) {
    let notice = &mut waiting.notice;
    if notice.state == NoticeState::Pending && (notice.failures > limits.max_retries || notice.begun > 1) {
        notice.state = NoticeState::Unheard;
        waiting.is_saved = false;
    }
}

fn brief(notice: &Notice, max_chars: usize) -> TaskBrief {
    TaskBrief {
        task_id: notice.task.clone(),
        task_status: notice.task_status,
        objective: notice.objective.clone(),
        elapsed_ms: notice.elapsed_ms,
        timing: notice.timing.clone(),
        waiting_for: None,
        recent_updates: Vec::new(),
        outcome: Some(text::excerpt(&notice.excerpt, max_chars).into_owned()),
        artifacts: notice.artifacts.clone(),
    }
}
