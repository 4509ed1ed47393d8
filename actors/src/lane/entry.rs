//! One task as its lane holds it, and the forms in which others see it.

use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    Millis,
    question::Question,
    task::{ActivityKind, Delegation, NotificationStatus, Recurrence, Schedule, Task, TaskKind, TaskStatus},
    text,
    tools::{TaskBrief, Timed},
};

use crate::records::{Notice, NoticeState, Plan, TaskRecord};

const BRIEF_OBJECTIVE_CHARS: usize = 300;
const BRIEF_OUTCOME_CHARS: usize = 500;
const BRIEF_UPDATES: usize = 5;
const BRIEF_ARTIFACTS: usize = 10;

pub(super) struct Entry {
    /// As stored, except that activity and artifacts are written only with a change of status.
    pub record: TaskRecord,
    /// A change of status that is not stored yet. Nobody has been told of it.
    pub unstored: Option<Change>,
    pub notice: Option<NoticeState>,
    pub message: String,
    pub shown_at: Millis,
    pub has_news: bool,
    pub noted_at: Millis,
    pub cancel_by: Option<Millis>,
    /// Its call has been approved, and made.
    pub is_calling: bool,
}

/// A task's next state, with all that is written with it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Change {
    pub record: TaskRecord,
    pub notice: Option<Notice>,
    /// The next occurrence of a series.
    pub successor: Option<TaskRecord>,
}

/// Whether a task counts against the scheduler's limits. A delegated one does not: its owner's next request
/// must not wait for a long project.
pub(crate) fn holds_a_slot(status: TaskStatus) -> bool {
    matches!(status, TaskStatus::Running | TaskStatus::Finalizing | TaskStatus::Cancelling)
}

impl TaskRecord {
    fn elapsed(&self, now: Millis) -> Millis {
        let waiting_since = self.plan.as_ref().map_or(self.created_at, |plan| plan.at);
        self.ended_at.unwrap_or(now).saturating_sub(self.started_at.unwrap_or(waiting_since))
    }

    fn outcome(&self, max_chars: usize) -> Option<String> {
        let outcome = self.result.as_deref().or(self.error.as_deref())?;
        Some(text::mask_secrets(&text::excerpt(outcome, max_chars)).into_owned())
    }

    fn artifact_names(&self) -> Vec<String> {
        self.artifacts.iter().take(BRIEF_ARTIFACTS).map(|artifact| text::line(&artifact.name, 120)).collect()
    }

    pub(super) fn notice(&self, limits: &Limits, now: Millis) -> Notice {
        Notice {
            task: self.id.clone(),
            session: self.session.clone(),
            task_status: self.status,
            objective: text::line(&self.objective, BRIEF_OBJECTIVE_CHARS),
            excerpt: self.outcome(limits.result_context_max_chars).unwrap_or_default(),
            artifacts: self.artifact_names(),
            timing: self.plan.as_ref().map(Plan::timing),
            elapsed_ms: self.elapsed(now),
            ended_at: now,
            state: NoticeState::Pending,
            failures: 0,
            begun: 0,
        }
    }
}

impl Entry {
    pub fn new(record: TaskRecord, notice: Option<NoticeState>, now: Millis) -> Self {
        let message = String::new();
        Self {
            record,
            unstored: None,
            notice,
            message,
            shown_at: now,
            has_news: false,
            noted_at: now,
            cancel_by: None,
            is_calling: false,
        }
    }

    /// The record as it will be once the store has caught up. Decisions are made on this.
    pub fn intended(&self) -> &TaskRecord {
        self.unstored.as_ref().map_or(&self.record, |change| &change.record)
    }

    pub fn has_ended(&self) -> bool {
        self.record.status.has_ended()
    }

    /// Queued or started.
    pub fn is_active(&self) -> bool {
        !self.has_ended() && self.record.status != TaskStatus::Scheduled
    }

    pub fn is_started(&self) -> bool {
        self.is_active() && self.record.status != TaskStatus::Queued
    }

    pub fn is_unheard(&self) -> bool {
        !matches!(self.notice, None | Some(NoticeState::Delivered { .. }))
    }

    pub fn view(&self, questions: &[Question], now: Millis) -> Task {
        let record = &self.record;
        let own = || questions.iter().filter(|question| *question.task() == record.id);
        let (notification_status, delivery) = match self.notice {
            None => (NotificationStatus::None, None),
            Some(NoticeState::Pending) => (NotificationStatus::Pending, None),
            Some(NoticeState::Delivering) => (NotificationStatus::Delivering, None),
            Some(NoticeState::Delivered { how, at }) => (NotificationStatus::Delivered, Some((how, at))),
            Some(NoticeState::Unheard) => (NotificationStatus::Unheard, None),
        };
        Task {
            id: record.id.clone(),
            work_id: record.id.clone(),
            kind: match record.plan.as_ref().map(|plan| plan.action) {
                None if record.call.is_some() => TaskKind::ToolCall,
                None => TaskKind::Work,
                Some(Timed::Reminder) => TaskKind::Reminder,
                Some(Timed::Task) => TaskKind::ScheduledTask,
            },
            schedule: record.plan.as_ref().map(|plan| Schedule::At { at: plan.at, recurrence: plan.recurrence }),
            series_id: record
                .plan
                .as_ref()
                .filter(|plan| plan.recurrence != Recurrence::Once)
                .map(|plan| plan.series.clone()),
            status: record.status,
            work_state: record.status.into(),
            objective: record.objective.clone(),
            owner_id: record.owner.clone(),
            session_id: record.session.clone(),
            turn_id: record.turn.clone(),
            parent_work_id: record.retry_of.clone(),
            created_at: record.created_at,
            started_at: record.started_at,
            completed_at: record.ended_at,
            elapsed_ms: record.elapsed(now),
            message: (self.is_active() && !self.message.is_empty()).then(|| self.message.clone()),
            result: record.result.clone(),
            error: record.error.clone(),
            // They can be large, and an active task is sent up to ten times a second.
            artifacts: if self.is_active() { Vec::new() } else { record.artifacts.clone() },
            activity: record.activity.clone(),
            delegation: record.delegation.clone().map(|title| Delegation { status: record.status, title }),
            authorization: own().find_map(|question| question.as_permission().cloned()),
            input_request: own().find_map(|question| question.as_input().cloned()),
            notification_status,
            notification_outcome: delivery.map(|(how, _)| how),
            notification_delivered_at: delivery.map(|(_, at)| at),
        }
    }

    pub fn brief(&self, questions: &[Question], now: Millis) -> TaskBrief {
        let record = &self.record;
        let steps = record.activity.iter().filter_map(|activity| match &activity.kind {
            ActivityKind::Tool { label, .. } => Some(label.clone()),
            ActivityKind::Plan { detail, completed, total, .. } => Some(format!("{detail} ({completed} of {total})")),
            ActivityKind::Thinking | ActivityKind::Mode { .. } | ActivityKind::Session { .. } => None,
        });
        let said = (!self.message.is_empty()).then(|| text::mask_secrets(text::tail(&self.message, 200)).into_owned());
        let mut recent_updates: Vec<_> = steps.chain(said).filter(|_| self.is_active()).collect();
        recent_updates.drain(..recent_updates.len().saturating_sub(BRIEF_UPDATES));
        TaskBrief {
            task_id: record.id.clone(),
            task_status: record.status,
            objective: text::line(&record.objective, BRIEF_OBJECTIVE_CHARS),
            elapsed_ms: record.elapsed(now),
            waiting_for: questions.iter().find(|question| *question.task() == record.id).map(
                |question| match question {
                    Question::Permission(permission) => permission.summary.clone(),
                    Question::Input(request) => text::line(&request.prompt, BRIEF_OBJECTIVE_CHARS),
                },
            ),
            timing: record.plan.as_ref().map(Plan::timing),
            recent_updates,
            outcome: record.outcome(BRIEF_OUTCOME_CHARS),
            artifacts: record.artifact_names(),
        }
    }
}
