//! One owner's tasks: the task state machine, first in first out.
//!
//! A change of status is first asked of the store. It takes effect, and is told, only once it is stored.

use std::{collections::VecDeque, sync::Arc};

use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    Millis,
    backend::{BackendError, CANCEL_TIMEOUT_MS, Outcome, Update},
    external::ExternalCall,
    ids::{OwnerId, QuestionId, TaskId},
    question::{Grant, Question},
    task::TaskStatus,
    text,
    tools::TaskBrief,
    wire::{TaskChange, TaskEvent},
};

use super::{
    desk::Desk,
    entry::{Change, Entry, holds_a_slot},
};
use crate::{
    backend::{Answer, Started},
    records::{Notice, NoticeState, TaskRecord},
    scheduler::Demand,
};

pub(crate) const RESTARTED: &str =
    "The gateway restarted before this task was finished. Check what was done, and ask again if need be.";
const DID_NOT_STOP: &str = "The agent did not confirm that it had stopped. Check what it has done.";
const STOPPED_BY_ITSELF: &str = "The agent stopped before it had finished.";

pub(crate) const MAX_ARTIFACTS: usize = 100;
const MAX_ACTIVITY: usize = 20;
const MESSAGE_CHARS: usize = 1000;
/// A chatty agent costs clients at most ten events a second; a silent one still ticks each second.
const NEWS_INTERVAL_MS: Millis = 100;
const TICK_MS: Millis = 1000;
const STORE_RETRY_MS: Millis = 1000;

#[derive(Debug)]
pub(crate) enum Event {
    Admitted(TaskId),
    /// The time of something scheduled has come.
    Due,
    Backend(TaskId, News),
    Notice(TaskId, NoticeState),
    /// A neighbour has restarted, and knows nothing of this lane.
    Resync,
}

#[derive(Debug)]
pub(crate) enum News {
    Update(Update),
    Ended(Result<Outcome, BackendError>),
}

#[derive(Debug)]
pub(super) enum Effect {
    /// To be answered with [`Lane::stored`] or [`Lane::not_stored`] before any other event.
    Store(Box<Change>),
    Forget(Vec<TaskId>),
    Publish(Arc<TaskEvent>),
    Demand(Demand),
    Run(TaskId, Arc<str>),
    Call(TaskId, ExternalCall),
    Reconcile(Vec<Started>),
    Cancel(TaskId),
    Release(TaskId),
    Announce(Notice),
    Note(TaskBrief),
    OpenQuestion(Question),
    /// Ends the question's actor, which answers `cancelled` unless an [`Effect::Answer`] came first.
    CloseQuestion(QuestionId),
    Answer(TaskId, QuestionId, Answer),
    Questions {
        settled: Option<Question>,
    },
    Grants(Vec<Grant>),
}

pub(super) struct Lane {
    pub owner: OwnerId,
    pub boot: String,
    pub limits: Limits,
    /// Oldest first.
    pub entries: Vec<Entry>,
    pub desk: Desk,
    pub effects: VecDeque<Effect>,
    demanded: Option<Demand>,
    store_again_at: Option<Millis>,
    prune_at: Option<Millis>,
}

impl Lane {
    pub fn new(owner: OwnerId, boot: String, limits: Limits) -> Self {
        let (entries, desk, effects) = Default::default();
        Self { owner, boot, limits, entries, desk, effects, demanded: None, store_again_at: None, prune_at: None }
    }

    /// Takes up what is stored. Work of an earlier process fails, unless its backend can still vouch for it.
    pub fn recover(&mut self, mut records: Vec<TaskRecord>, notices: &[Notice], now: Millis) {
        records.sort_by_key(|record| record.place);
        for record in records {
            let notice = notices.iter().find(|notice| notice.task == record.id).map(|notice| notice.state);
            let (id, status) = (record.id.clone(), record.status);
            let is_orphan = record.boot != self.boot && record.delegation.is_none() && record.due_at().is_none();
            // Nobody else knows whether a call was made, so it is never taken up again.
            let is_orphan = is_orphan || record.call.is_some();
            let cancel_by = (status == TaskStatus::Cancelling).then_some(now + 2 * CANCEL_TIMEOUT_MS);
            self.entries.push(Entry { cancel_by, ..Entry::new(record, notice, now) });
            if is_orphan {
                self.end(&id, Err(BackendError::Failed(RESTARTED.into())), now);
            }
        }
        self.prune(now);
        self.handle(Event::Resync, now);
    }

    pub fn handle(&mut self, event: Event, now: Millis) {
        match event {
            Event::Admitted(id) if self.demand().next.as_ref() == Some(&id) => {
                self.change(&id, TaskStatus::Running, |record| record.started_at = Some(now));
            }
            Event::Admitted(_) => {}
            Event::Due => {
                // The scheduler has forgotten the time, even if a clock that was set back makes nothing fire.
                self.demanded = None;
                self.fire(now);
            }
            Event::Backend(id, News::Update(update)) => self.update(&id, update, now),
            Event::Backend(id, News::Ended(outcome)) => self.end(&id, outcome, now),
            Event::Notice(id, state) => self.note_delivery(&id, state, now),
            Event::Resync => self.resync(),
        }
    }

    pub fn poll(&mut self) -> Option<Effect> {
        self.effects.pop_front().or_else(|| {
            let demand = self.demand();
            (self.demanded.replace(demand.clone()).as_ref() != Some(&demand)).then_some(Effect::Demand(demand))
        })
    }

    pub fn entry(&self, id: &TaskId) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.record.id == *id)
    }

    pub fn entry_mut(&mut self, id: &TaskId) -> Option<&mut Entry> {
        self.entries.iter_mut().rfind(|entry| entry.record.id == *id)
    }

    pub fn next_place(&self) -> u64 {
        self.entries.iter().map(|entry| entry.intended().place + 1).max().unwrap_or(0)
    }

    fn demand(&self) -> Demand {
        let records = || self.entries.iter().map(Entry::intended).filter(|record| record.call.is_none());
        let is_busy = records().any(|record| holds_a_slot(record.status) && record.delegation.is_none());
        let next = records().find(|record| record.status == TaskStatus::Queued).filter(|_| !is_busy);
        Demand {
            holding: records().filter(|record| holds_a_slot(record.status)).count(),
            next: next.map(|record| record.id.clone()),
            due_at: records().filter_map(TaskRecord::due_at).min(),
        }
    }

    fn resync(&mut self) {
        self.demanded = None;
        let started = || self.entries.iter().filter(|entry| entry.is_started());
        let runs = started().map(|Entry { record, .. }| Started {
            task: record.id.clone(),
            instruction: record.objective.clone(),
            delegated: record.delegation.is_some(),
        });
        self.effects.push_back(Effect::Reconcile(runs.collect()));
        let cancels = started().filter(|entry| entry.cancel_by.is_some());
        self.effects.extend(cancels.map(|entry| Effect::Cancel(entry.record.id.clone())));
        self.effects.extend([Effect::Questions { settled: None }, Effect::Grants(self.desk.grants.clone())]);
    }

    /// Asks for a change of status, if the state machine allows it.
    pub fn change(&mut self, id: &TaskId, status: TaskStatus, edit: impl FnOnce(&mut TaskRecord)) {
        self.change_with(id, status, None, edit);
    }

    pub fn change_with(
        &mut self,
        id: &TaskId,
        status: TaskStatus,
        successor: Option<TaskRecord>,
        edit: impl FnOnce(&mut TaskRecord),
    ) {
        let limits = self.limits;
        let Some(entry) = self.entry_mut(id).filter(|entry| entry.intended().status.may_become(status)) else {
            return;
        };
        let (activity, artifacts) = (entry.record.activity.clone(), entry.record.artifacts.clone());
        let mut record = TaskRecord { status, activity, artifacts, ..entry.intended().clone() };
        edit(&mut record);
        let has_outcome = record.result.is_some() || record.error.is_some();
        let notice = record.ended_at.filter(|_| has_outcome).map(|now| record.notice(&limits, now));
        let successor = successor.or_else(|| entry.unstored.take()?.successor);
        let change = Change { record, notice, successor };
        entry.unstored = Some(change.clone());
        self.effects.push_back(Effect::Store(Box::new(change)));
    }

    pub fn end(&mut self, id: &TaskId, outcome: Result<Outcome, BackendError>, now: Millis) {
        let was_asked_to_stop = self.entry(id).is_some_and(|entry| entry.cancel_by.is_some());
        let (status, outcome, error) = match outcome {
            Ok(outcome) => (TaskStatus::Completed, Some(outcome), None),
            Err(BackendError::Cancelled) => {
                (TaskStatus::Cancelled, None, (!was_asked_to_stop).then(|| STOPPED_BY_ITSELF.to_owned()))
            }
            Err(error) => (TaskStatus::Failed, None, Some(error.to_string())),
        };
        self.withdraw_questions(id, now);
        self.change(id, status, |record| {
            (record.ended_at, record.error) = (Some(now), error);
            if let Some(Outcome { content, artifacts }) = outcome {
                record.result = Some(content.into());
                record.artifacts.retain(|earlier| artifacts.iter().all(|artifact| artifact.id != earlier.id));
                record.artifacts.extend(artifacts);
            }
        });
    }

    fn update(&mut self, id: &TaskId, update: Update, now: Millis) {
        let Some(entry) = self.entry_mut(id).filter(|entry| entry.is_started()) else { return };
        let record = &mut entry.record;
        match update {
            Update::Activity(activity) => {
                record.activity.retain(|earlier| earlier.id != activity.id);
                record.activity.drain(..record.activity.len().saturating_sub(MAX_ACTIVITY - 1));
                record.activity.push(activity);
                entry.has_news = true;
            }
            Update::Message(more) => {
                entry.message.push_str(&more);
                entry.message.drain(..entry.message.len() - text::tail(&entry.message, MESSAGE_CHARS).len());
                entry.has_news = true;
            }
            Update::Artifact(artifact) => {
                record.artifacts.retain(|earlier| earlier.id != artifact.id);
                if record.artifacts.len() < MAX_ARTIFACTS {
                    record.artifacts.push(artifact);
                }
            }
            Update::Asked(question) => self.open_question(id, question, now),
            Update::Withdrawn(question) => self.withdraw_question(&question, now),
            Update::Delegated { title } => {
                self.change(id, TaskStatus::Delegated, |record| record.delegation = Some(title));
            }
            Update::Finalizing => self.change(id, TaskStatus::Finalizing, |_| {}),
        }
    }

    pub fn stored(&mut self, Change { record, notice, successor }: Change, now: Millis) {
        let (id, status, objective) = (record.id.clone(), record.status, record.objective.clone());
        let state = notice.as_ref().map(|notice| notice.state);
        match self.entry_mut(&id) {
            Some(entry) => {
                entry.unstored.take_if(|change| change.record.status == status);
                (entry.record, entry.notice, entry.noted_at) = (record, state, now);
            }
            None => self.entries.push(Entry::new(record, state, now)),
        }
        self.entries.sort_by_key(|entry| entry.record.place);
        // First, because this is the path from a result to its first sound.
        self.effects.extend(notice.map(Effect::Announce));
        let change = match status {
            TaskStatus::Scheduled => TaskChange::Scheduled,
            TaskStatus::Queued => TaskChange::Accepted,
            TaskStatus::Running => TaskChange::Running,
            TaskStatus::Delegated => TaskChange::Delegated,
            TaskStatus::Finalizing => TaskChange::Finalizing,
            TaskStatus::Cancelling => TaskChange::Cancelling,
            TaskStatus::Completed => TaskChange::Completed,
            TaskStatus::Failed => TaskChange::Failed,
            TaskStatus::Cancelled => TaskChange::Cancelled,
        };
        self.publish(&id, change, None, now);
        if status == TaskStatus::Running {
            self.effects.push_back(Effect::Run(id, objective));
        } else if status == TaskStatus::Queued && self.entry(&id).is_some_and(|entry| entry.record.call.is_some()) {
            self.change(&id, TaskStatus::Running, |record| record.started_at = Some(now));
        } else if status.has_ended() {
            self.effects.push_back(Effect::Release(id));
            self.prune(now);
        }
        if let Some(record) = successor {
            self.stored(Change { record, notice: None, successor: None }, now);
        }
    }

    pub fn not_stored(&mut self, now: Millis) {
        self.store_again_at.get_or_insert(now + STORE_RETRY_MS);
    }

    pub fn publish(&mut self, id: &TaskId, change: TaskChange, settled: Option<&Question>, now: Millis) {
        let Some(entry) = self.entries.iter_mut().rfind(|entry| entry.record.id == *id) else { return };
        (entry.shown_at, entry.has_news) = (now, false);
        self.effects.push_back(Effect::Publish(Arc::new(TaskEvent {
            change,
            task: entry.view(&self.desk.pending, now),
            permission: settled.and_then(Question::as_permission).cloned(),
            input_request: settled.and_then(Question::as_input).cloned(),
        })));
    }

    fn note_delivery(&mut self, id: &TaskId, state: NoticeState, now: Millis) {
        let Some(entry) = self.entry_mut(id).filter(|entry| entry.notice.is_some_and(|known| known != state)) else {
            return;
        };
        entry.notice = Some(state);
        match state {
            NoticeState::Delivered { .. } => self.publish(id, TaskChange::Delivered, None, now),
            NoticeState::Unheard => self.publish(id, TaskChange::Unheard, None, now),
            NoticeState::Pending | NoticeState::Delivering => return,
        }
        self.prune(now);
    }

    /// Drops ended tasks that are too old or too many. One whose result is still to be spoken is never too many.
    fn prune(&mut self, now: Millis) {
        let limits = self.limits;
        let expiry = |entry: &Entry| {
            let ttl = if entry.is_unheard() { limits.notification_ttl_ms } else { limits.terminal_ttl_ms };
            Some(entry.record.ended_at?.saturating_add(ttl))
        };
        let ended = self.entries.iter().filter(|entry| entry.has_ended()).count();
        let mut excess = ended.saturating_sub(limits.max_terminal_tasks_per_owner);
        let dropped = self.entries.extract_if(.., |entry| {
            let is_waiting = matches!(entry.notice, Some(NoticeState::Pending | NoticeState::Delivering));
            let is_dropped = expiry(entry).is_some_and(|at| at <= now || (excess > 0 && !is_waiting));
            excess = excess.saturating_sub(is_dropped.into());
            is_dropped
        });
        let dropped: Vec<_> = dropped.map(|entry| entry.record.id).collect();
        self.effects.extend((!dropped.is_empty()).then_some(Effect::Forget(dropped)));
        self.prune_at = self.entries.iter().filter_map(expiry).min();
    }

    fn show_at(entry: &Entry) -> Millis {
        entry.shown_at + if entry.has_news { NEWS_INTERVAL_MS } else { TICK_MS }
    }

    pub fn deadline(&self) -> Option<Millis> {
        // The tick of each started task also serves its slower timers.
        let ticks = self.entries.iter().filter(|entry| entry.is_started()).map(Self::show_at);
        ticks.chain(self.store_again_at).chain(self.prune_at).chain(self.desk.next_expiry()).min()
    }

    pub fn handle_timeout(&mut self, now: Millis) {
        if self.store_again_at.take_if(|at| *at <= now).is_some() {
            let unstored = self.entries.iter().filter_map(|entry| entry.unstored.clone());
            self.effects.extend(unstored.map(|change| Effect::Store(Box::new(change))));
        }
        if self.prune_at.is_some_and(|at| at <= now) {
            self.prune(now);
        }
        self.expire_grants(now);
        let due = self.entries.iter().filter(|entry| entry.is_started() && Self::show_at(entry) <= now);
        for id in due.map(|entry| entry.record.id.clone()).collect::<Vec<_>>() {
            self.tick(&id, now);
        }
    }

    fn tick(&mut self, id: &TaskId, now: Millis) {
        self.publish(id, TaskChange::Progress, None, now);
        self.expire_call(id, now);
        let Some(entry) = self.entries.iter_mut().rfind(|entry| entry.record.id == *id) else { return };
        let interval = self.limits.progress_check_ms;
        if entry.cancel_by.is_some_and(|by| by <= now) {
            self.end(id, Err(BackendError::Failed(DID_NOT_STOP.into())), now);
        } else if interval > 0 && entry.noted_at.saturating_add(interval) <= now {
            entry.noted_at = now;
            self.effects.push_back(Effect::Note(entry.brief(&self.desk.pending, now)));
        }
    }
}
