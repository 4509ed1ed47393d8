//! The `permission` actor: one open permission or input request.
//!
//! It rules on each answer, and reports to its lane. However it ends, the agent is not left waiting.

mod consent;
mod form;
mod vocabulary;

pub(crate) use consent::{MAX_ANSWER_CHARS, Testimony, ends_clause};
use qwenaudio_protocol::{
    backend::TaskRef,
    question::{Decision, InputAction, InputAnswer, Question},
    tools::{ErrorCode, ToolError},
};

use crate::{
    backend, lane,
    supervision::{Addr, Behavior, Context, Fault, Kind},
};

/// An answer, and who vouches for it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Submission {
    /// The user's own, from a button or a form.
    Direct(Ruling),
    /// The voice model's report of what the user said.
    Relayed { claim: Ruling, evidence: String, testimony: Testimony },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ruling {
    Permission(Decision),
    Input(InputAnswer),
}

fn rule(question: &Question, submission: Submission) -> Result<Ruling, ToolError> {
    let doubted = |doubt: consent::Doubt| ToolError::new(ErrorCode::ConsentNotShown, doubt.to_string());
    let ruling = match submission {
        Submission::Direct(ruling) => ruling,
        Submission::Relayed { claim: Ruling::Permission(decision), evidence, testimony } => {
            Ruling::Permission(testimony.weigh(question.id(), decision, &evidence).map_err(doubted)?)
        }
        Submission::Relayed { claim: Ruling::Input(answer), testimony, .. } => {
            if answer.action == InputAction::Accept {
                testimony.answers(question.id()).map_err(doubted)?;
            }
            Ruling::Input(answer)
        }
    };
    match (question, ruling) {
        (Question::Permission(_), ruling @ Ruling::Permission(_)) => Ok(ruling),
        (Question::Input(request), Ruling::Input(answer)) => form::fit(&request.mode, answer)
            .map(Ruling::Input)
            .map_err(|problem| ToolError::new(ErrorCode::InvalidAnswer, problem)),
        _ => Err(ToolError::new(ErrorCode::NotFound, "That request is of another kind.")),
    }
}

pub(crate) struct Msg {
    pub submission: Submission,
    pub reply: lane::Outcome<lane::Settled>,
}

pub(crate) struct PermissionActor {
    question: Question,
    task: TaskRef,
    lane: Addr<lane::Msg>,
    backend: Addr<backend::Msg>,
}

impl PermissionActor {
    pub fn new(question: Question, task: TaskRef, lane: Addr<lane::Msg>, backend: Addr<backend::Msg>) -> Self {
        Self { question, task, lane, backend }
    }
}

impl Behavior for PermissionActor {
    type Msg = Msg;
    const KIND: Kind = Kind::Permission;

    async fn handle(&mut self, Msg { submission, reply }: Msg, _: &mut Context<Self>) -> Result<(), Fault> {
        match rule(&self.question, submission) {
            Ok(ruling) => self.lane.send(lane::Msg::Ruled(self.question.id().clone(), ruling, reply)),
            Err(error) => {
                tracing::info!(question = %self.question.id(), code = ?error.error_code, "an answer was not taken");
                let _ = reply.send(Err(error));
            }
        }
        Ok(())
    }

    fn summary(&self) -> String {
        if self.question.as_permission().is_some() { "awaiting a decision" } else { "awaiting input" }.into()
    }
}

/// The backend passes on only a question's first answer, and a decision is always sent before this.
impl Drop for PermissionActor {
    fn drop(&mut self) {
        self.backend.send(backend::Msg::Answer(self.task.clone(), self.question.id().clone(), backend::Answer::None));
    }
}
