//! A lane's open questions and standing grants. Neither is stored: a restart errs towards asking again.

use std::collections::VecDeque;

use qwenaudio_protocol::{
    Millis,
    backend::Consent,
    ids::{QuestionId, SessionId, TaskId},
    question::{Decision, Grant, Question, QuestionStatus},
    wire::TaskChange,
};

use super::machine::{Effect, Lane};
use crate::{backend::Answer, permission::Ruling};

const MAX_PENDING: usize = 64;
const REMEMBERED: usize = 64;

#[derive(Default)]
pub(super) struct Desk {
    /// Oldest first.
    pub pending: Vec<Question>,
    /// So that an answer which is sent twice gets the same reply.
    settled: VecDeque<Question>,
    pub grants: Vec<Grant>,
}

impl Desk {
    pub fn next_expiry(&self) -> Option<Millis> {
        self.grants.iter().map(|grant| grant.expires_at).min()
    }

    pub fn settled(&self, id: &QuestionId) -> Option<&Question> {
        self.settled.iter().find(|question| question.id() == id)
    }
}

impl Lane {
    fn is_granted(&self, question: &Question, now: Millis) -> bool {
        let session = self.entry(question.task()).map(|entry| &entry.record.session);
        let covers = |grant: &Grant| Some(&grant.session_id) == session && grant.expires_at > now;
        question.as_permission().is_some() && self.desk.grants.iter().any(covers)
    }

    pub fn open_question(&mut self, task: &TaskId, question: Question, now: Millis) {
        let id = question.id().clone();
        if self.desk.pending.iter().any(|pending| *pending.id() == id) {
            return;
        }
        let is_ending = |entry: &super::entry::Entry| entry.cancel_by.is_some() || entry.intended().status.has_ended();
        if question.task() != task || self.entry(task).is_none_or(is_ending) || self.desk.pending.len() >= MAX_PENDING {
            self.effects.push_back(Effect::Answer(task.clone(), id, Answer::None));
        } else if self.is_granted(&question, now) {
            self.desk.pending.push(question);
            self.settle(&id, Ruling::Permission(Decision::Once), now);
        } else {
            let change = match question {
                Question::Permission(_) => TaskChange::PermissionRequested,
                Question::Input(_) => TaskChange::InputRequested,
            };
            self.desk.pending.push(question.clone());
            self.effects.push_back(Effect::OpenQuestion(question));
            self.publish(task, change, None, now);
            self.effects.push_back(Effect::Questions { settled: None });
        }
    }

    /// Passes on what the question's actor has ruled. None if the question had already ended.
    pub fn settle(&mut self, id: &QuestionId, ruling: Ruling, now: Millis) -> Option<Question> {
        let task = self.desk.pending.iter().find(|question| question.id() == id)?.task().clone();
        let is_standing = ruling == Ruling::Permission(Decision::Always);
        let (status, answer) = match ruling {
            Ruling::Permission(decision) => {
                let consent = if decision == Decision::Reject { Consent::RejectOnce } else { Consent::AllowOnce };
                (decision.into(), Answer::Permission(consent))
            }
            Ruling::Input(answer) => (answer.action.into(), Answer::Input(answer)),
        };
        self.effects.push_back(Effect::Answer(task.clone(), id.clone(), answer));
        let settled = self.close_question(id, status, now);
        if is_standing {
            self.grant(self.entry(&task)?.record.session.clone(), now);
        }
        settled
    }

    fn grant(&mut self, session_id: SessionId, now: Millis) {
        self.desk.grants.retain(|grant| grant.session_id != session_id);
        let expires_at = now.saturating_add(self.limits.session_ttl_ms);
        self.desk.grants.push(Grant { session_id, granted_at: now, expires_at });
        self.effects.push_back(Effect::Grants(self.desk.grants.clone()));
        let covered = self.desk.pending.iter().filter(|question| self.is_granted(question, now));
        for id in covered.map(|question| question.id().clone()).collect::<Vec<_>>() {
            self.settle(&id, Ruling::Permission(Decision::Once), now);
        }
    }

    pub fn revoke(&mut self, is_revoked: impl Fn(&Grant) -> bool) {
        if self.desk.grants.extract_if(.., |grant| is_revoked(grant)).count() > 0 {
            self.effects.push_back(Effect::Grants(self.desk.grants.clone()));
        }
    }

    pub fn expire_grants(&mut self, now: Millis) {
        self.revoke(|grant| grant.expires_at <= now);
    }

    pub fn withdraw_question(&mut self, id: &QuestionId, now: Millis) {
        self.close_question(id, QuestionStatus::Cancelled, now);
    }

    pub fn withdraw_questions(&mut self, task: &TaskId, now: Millis) {
        while let Some(question) = self.desk.pending.iter().rfind(|question| question.task() == task) {
            self.withdraw_question(&question.id().clone(), now);
        }
    }

    fn close_question(&mut self, id: &QuestionId, status: QuestionStatus, now: Millis) -> Option<Question> {
        let index = self.desk.pending.iter().position(|question| question.id() == id)?;
        let question = self.desk.pending.remove(index).with_status(status);
        self.desk.settled.truncate(REMEMBERED - 1);
        self.desk.settled.push_front(question.clone());
        let change = match question {
            Question::Permission(_) => TaskChange::PermissionResolved,
            Question::Input(_) => TaskChange::InputResolved,
        };
        self.effects.push_back(Effect::CloseQuestion(id.clone()));
        self.publish(question.task(), change, Some(&question), now);
        self.effects.push_back(Effect::Questions { settled: Some(question.clone()) });
        Some(question)
    }
}
