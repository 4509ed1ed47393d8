//! A call to one of the user's own tools that needs their approval.
//!
//! It is a task, so it is asked about, shown, cancelled and announced as an agent's work is. But it waits in no
//! queue, and the lane stands in for the backend.

use qwenaudio_protocol::{
    Millis,
    backend::{BackendError, Consent},
    external::ExternalCall,
    ids::TaskId,
    question::{Category, Operation, Permission, Question, QuestionStatus},
    task::TaskStatus,
    text,
};

use super::machine::{Effect, Lane};
use crate::{backend::Answer, records::TaskRecord};

/// Unlike an agent, nothing checks whether an old call is still wanted.
const APPROVAL_MS: Millis = 600_000;
const SUMMARY_CHARS: usize = 300;
const NOT_APPROVED: &str = "The tool was not called, because it got no approval. Ask again if you still want it.";

/// Names the tool and all of its arguments.
pub(crate) fn describe_call(label: &str, call: &ExternalCall) -> String {
    let arguments = call.arguments.iter().map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>();
    let with = if arguments.is_empty() { "" } else { " with " };
    text::printable(&text::mask_secrets(&format!("Use {label}{with}{}", arguments.join(", "))))
}

fn permission(record: &TaskRecord, call: &ExternalCall) -> Question {
    let digits: String = record.id.as_str().chars().filter(char::is_ascii_hexdigit).collect();
    Question::Permission(Permission {
        id: format!("auth_{digits}").into(),
        work_id: record.id.clone(),
        status: QuestionStatus::Pending,
        category: Category::Run,
        summary: text::line(&record.objective, SUMMARY_CHARS),
        operation: Operation {
            title: call.name.clone(),
            description: record.objective.chars().nth(SUMMARY_CHARS).map(|_| record.objective.to_string()),
            ..Operation::default()
        },
    })
}

impl Lane {
    fn call_of(&self, id: &TaskId) -> Option<(&TaskRecord, &ExternalCall)> {
        let record = &self.entry(id)?.record;
        Some((record, record.call.as_ref()?))
    }

    /// Carries out an effect that would have gone to the backend, if it is about a call. Gives back any other.
    pub fn divert(&mut self, effect: Effect, now: Millis) -> Option<Effect> {
        match effect {
            Effect::Run(id, _) if let Some((record, call)) = self.call_of(&id) => {
                self.open_question(&id, permission(record, call), now);
            }
            Effect::Answer(id, _, answer) if let Some((_, call)) = self.call_of(&id) => {
                let (call, entry) = (call.clone(), self.entry_mut(&id)?);
                match answer {
                    Answer::Permission(Consent::AllowOnce) => {
                        entry.is_calling = true;
                        return Some(Effect::Call(id, call));
                    }
                    // The user needs no announcement of their own refusal.
                    Answer::Permission(Consent::RejectOnce) => self.drop_call(&id, now),
                    _ => self.end(&id, Err(BackendError::Failed(NOT_APPROVED.into())), now),
                }
            }
            // A call that has been made cannot be taken back, so its outcome is awaited and told.
            Effect::Cancel(id) if self.call_of(&id).is_some() => {
                if !self.entry(&id)?.is_calling {
                    self.drop_call(&id, now);
                }
            }
            Effect::Reconcile(mut started) => {
                started.retain(|started| self.call_of(&started.task).is_none());
                return Some(Effect::Reconcile(started));
            }
            effect => return Some(effect),
        }
        None
    }

    fn drop_call(&mut self, id: &TaskId, now: Millis) {
        self.change(id, TaskStatus::Cancelled, |record| record.ended_at = Some(now));
    }

    /// Ends a call whose question has been lost, or has gone unanswered for too long.
    pub fn expire_call(&mut self, id: &TaskId, now: Millis) {
        let Some(entry) = self.entry(id).filter(|entry| entry.record.call.is_some() && !entry.is_calling) else {
            return;
        };
        let is_asked = self.desk.pending.iter().any(|question| question.task() == id);
        if !is_asked || entry.record.created_at + APPROVAL_MS <= now {
            self.end(id, Err(BackendError::Failed(NOT_APPROVED.into())), now);
        }
    }
}
