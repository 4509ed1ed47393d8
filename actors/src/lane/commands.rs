//! What users ask of a lane. Each command may be repeated without harm.

use qwenaudio_protocol::{
    Millis,
    backend::CANCEL_TIMEOUT_MS,
    external::ExternalCall,
    ids::{SessionId, TaskId, TurnId},
    task::{Task, TaskStatus},
    tools::{ErrorCode, TaskBrief, Timed, ToolError},
};

use super::{
    entry::{Change, Entry},
    machine::{Effect, Lane},
};
use crate::{
    records::{Plan, TaskRecord},
    words::Words,
};

const MAX_QUEUED: usize = 100;
const MAX_OBJECTIVE_CHARS: usize = qwenaudio_protocol::input::MAX_TEXT_CHARS;
const MAX_LISTED: usize = 20;
const MAX_LISTED_OPEN: usize = 60;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Request {
    /// Chosen by the caller, so that a request that is sent twice is one task.
    pub id: TaskId,
    pub session: SessionId,
    pub turn: Option<TurnId>,
    pub retry_of: Option<TaskId>,
    pub objective: String,
    pub plan: Option<Plan>,
    pub call: Option<ExternalCall>,
}

/// Which tasks a command is about.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Pick {
    One(TaskId),
    /// The newest active task, or else the newest.
    Latest,
    Active,
    All,
}

pub(super) enum Intake {
    /// The task is new, and accepted once this is stored.
    New(Box<Change>),
    Known(TaskId),
}

pub(crate) fn unknown_task() -> ToolError {
    ToolError::new(ErrorCode::NotFound, "There is no such task.")
}

impl Lane {
    pub fn intake(&self, request: Request, now: Millis) -> Result<Intake, ToolError> {
        let objective = request.objective.trim();
        if objective.is_empty() || objective.chars().nth(MAX_OBJECTIVE_CHARS).is_some() {
            let message = format!("The objective must say what to do, in at most {MAX_OBJECTIVE_CHARS} characters.");
            return Err(ToolError::new(ErrorCode::InvalidCall, message));
        }
        let due_at = request.plan.as_ref().map(|plan| plan.at);
        let is_same = |Entry { record, .. }: &&Entry| {
            let is_same_turn = record.turn.is_some()
                && record.turn == request.turn
                && record.call == request.call
                && record.plan.as_ref().map(|plan| plan.at) == due_at;
            let is_running_retry = record.retry_of.is_some() && record.retry_of == request.retry_of;
            record.id == request.id
                || (is_same_turn && Words::same_text(&record.objective, objective))
                || (is_running_retry && !record.status.has_ended())
        };
        if let Some(entry) = self.entries.iter().rfind(is_same) {
            return Ok(Intake::Known(entry.record.id.clone()));
        }
        let (status, limit, noun) = match due_at {
            None => (TaskStatus::Queued, MAX_QUEUED, "tasks"),
            Some(_) => (TaskStatus::Scheduled, self.limits.max_scheduled_per_owner, "reminders"),
        };
        if self.entries.iter().filter(|entry| entry.record.status == status).count() >= limit {
            let message = format!("{limit} {noun} are already waiting. Cancel some first.");
            return Err(ToolError::new(ErrorCode::QueueFull, message));
        }
        let record = TaskRecord {
            id: request.id,
            owner: self.owner.clone(),
            session: request.session,
            turn: request.turn,
            retry_of: request.retry_of,
            objective: objective.into(),
            place: self.next_place(),
            boot: self.boot.clone(),
            status,
            created_at: now,
            started_at: None,
            ended_at: None,
            result: None,
            error: None,
            artifacts: Vec::new(),
            activity: Vec::new(),
            delegation: None,
            plan: request.plan,
            call: request.call,
        };
        Ok(Intake::New(Box::new(Change { record, notice: None, successor: None })))
    }

    /// The request that does a failed or cancelled task again.
    pub fn retry(&self, task: &TaskId, id: TaskId) -> Result<Request, ToolError> {
        let record = &self.entry(task).ok_or_else(unknown_task)?.record;
        let is_reminder = record.plan.as_ref().is_some_and(|plan| plan.action == Timed::Reminder);
        if is_reminder || !matches!(record.status, TaskStatus::Failed | TaskStatus::Cancelled) {
            return Err(ToolError::new(ErrorCode::NotPending, "Only failed or cancelled work can be retried."));
        }
        let (session, objective) = (record.session.clone(), record.objective.to_string());
        Ok(Request {
            id,
            session,
            turn: None,
            retry_of: Some(task.clone()),
            objective,
            plan: None,
            call: record.call.clone(),
        })
    }

    /// Newest first.
    fn pick(&self, pick: &Pick) -> Vec<&Entry> {
        let newest = self.entries.iter().rev();
        match pick {
            Pick::One(id) => self.entry(id).into_iter().collect(),
            Pick::Latest => {
                newest.clone().find(|entry| entry.is_active()).or(self.entries.last()).into_iter().collect()
            }
            Pick::Active => newest.filter(|entry| entry.is_active()).collect(),
            Pick::All => newest.collect(),
        }
    }

    pub fn tasks(&self, pick: &Pick, now: Millis) -> Vec<Task> {
        self.pick(pick).iter().map(|entry| entry.view(&self.desk.pending, now)).collect()
    }

    pub fn briefs(&self, pick: &Pick, now: Millis) -> Vec<TaskBrief> {
        let (ended, open): (Vec<_>, Vec<_>) = self.pick(pick).into_iter().partition(|entry| entry.has_ended());
        let listed = open.iter().take(MAX_LISTED_OPEN).chain(ended.iter().take(MAX_LISTED.saturating_sub(open.len())));
        listed.map(|entry| entry.brief(&self.desk.pending, now)).collect()
    }

    /// Gives the tasks that had not ended. One that has not started is cancelled here;
    /// any other only when its agent confirms.
    pub fn cancel(&mut self, pick: &Pick, now: Millis) -> Vec<TaskId> {
        let mut open: Vec<_> = self.pick(pick).into_iter().filter(|entry| !entry.has_ended()).collect();
        if let (Pick::One(id), true) = (pick, open.is_empty()) {
            let series = self.entry(id).and_then(|entry| entry.record.series()).unwrap_or(id);
            open.extend(
                self.entries.iter().filter(|entry| !entry.has_ended() && entry.record.series() == Some(series)),
            );
        }
        let ids: Vec<_> = open.iter().map(|entry| entry.record.id.clone()).collect();
        for id in &ids {
            let Some(entry) = self.entry_mut(id) else { continue };
            if !entry.is_started() {
                self.change(id, TaskStatus::Cancelled, |record| record.ended_at = Some(now));
            } else if entry.cancel_by.is_none() {
                // The adapter's own deadline comes first; this one is for an adapter that has none.
                entry.cancel_by = Some(now + 2 * CANCEL_TIMEOUT_MS);
                // Before the write, so that even a full disk cannot keep an agent running.
                self.effects.push_back(Effect::Cancel(id.clone()));
                self.withdraw_questions(id, now);
                self.change(id, TaskStatus::Cancelling, |_| {});
            }
        }
        ids
    }
}
