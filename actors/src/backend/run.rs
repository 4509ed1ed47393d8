//! What is kept of one task's run, so that a lane which has lost its mailbox can be told again.

use qwenaudio_protocol::{
    backend::{BackendError, Outcome, Update},
    ids::QuestionId,
};

use crate::lane;

#[derive(Default)]
pub(super) struct Journal {
    /// The updates that still hold. Activity and text are not kept: more will come.
    standing: Vec<Update>,
    outcome: Option<Result<Outcome, BackendError>>,
}

impl Journal {
    pub fn note(&mut self, update: &Update) {
        match update {
            Update::Activity(_) | Update::Message(_) => {}
            Update::Withdrawn(id) => drop(self.close_question(id)),
            Update::Artifact(artifact) => {
                self.standing.retain(|kept| !matches!(kept, Update::Artifact(kept) if kept.id == artifact.id));
                if self.standing.len() < lane::MAX_ARTIFACTS {
                    self.standing.push(update.clone());
                }
            }
            Update::Asked(_) | Update::Delegated { .. } | Update::Finalizing => self.standing.push(update.clone()),
        }
    }

    /// Takes the question, if it is still open. This is why an agent gets exactly one answer.
    pub fn close_question(&mut self, id: &QuestionId) -> Option<Update> {
        let index = self.standing.iter().position(|kept| matches!(kept, Update::Asked(asked) if asked.id() == id))?;
        Some(self.standing.remove(index))
    }

    pub fn end(&mut self, outcome: Result<Outcome, BackendError>) {
        self.outcome = Some(outcome);
    }

    pub fn has_ended(&self) -> bool {
        self.outcome.is_some()
    }

    pub fn replay(&self) -> impl Iterator<Item = lane::News> {
        self.standing.iter().cloned().map(lane::News::Update).chain(self.outcome.clone().map(lane::News::Ended))
    }
}
