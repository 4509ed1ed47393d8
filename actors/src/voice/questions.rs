//! The one question that is before the user: telling the model of it, asking it aloud, and withdrawing it.

use qwenaudio_protocol::{
    ids::QuestionId,
    question::{Question, QuestionStatus},
    realtime::{Command, Fact},
};

use super::{
    machine::Voice,
    replies::{Cause, Fate},
};
use crate::backoff;

struct Open {
    question: Question,
    /// Whether this session is the one to ask it aloud.
    is_ours: bool,
    is_due: bool,
    /// Whether this connection's model has it.
    is_told: bool,
    failures: u32,
}

#[derive(Default)]
pub(super) struct Questions {
    open: Option<Open>,
    /// The last one that began to play.
    pub put: Option<QuestionId>,
}

impl Questions {
    pub fn on_screen(&self) -> Option<QuestionId> {
        self.open.as_ref().map(|open| open.question.id().clone())
    }

    pub fn is_due(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.is_due)
    }

    pub fn take_due(&mut self) -> Option<Question> {
        let open = self.open.as_mut()?;
        std::mem::take(&mut open.is_due).then(|| open.question.clone())
    }

    pub fn ask_again(&mut self) {
        self.open.iter_mut().for_each(|open| open.is_due = open.is_ours);
    }

    pub fn take_untold(&mut self) -> Option<Question> {
        let open = self.open.as_mut()?;
        (!std::mem::replace(&mut open.is_told, true)).then(|| open.question.clone())
    }

    pub fn forget_telling(&mut self) {
        self.open.iter_mut().for_each(|open| open.is_told = false);
    }
}

impl Voice {
    pub fn set_question(&mut self, first: Option<Question>, ask: bool, settled: Option<Question>) {
        let is_current = |open: &Open| Some(open.question.id()) == first.as_ref().map(Question::id);
        if let Some(Open { question, is_told, .. }) = self.questions.open.take_if(|open| !is_current(open)) {
            let id = question.id().clone();
            self.withdraw(|cause| matches!(cause, Cause::Question(asked, _) if *asked == id));
            if is_told && !self.calls.have_answered(&id) {
                let settled = settled.filter(|settled| *settled.id() == id);
                self.command(Command::Tell(Fact::Question(
                    settled.unwrap_or(question.with_status(QuestionStatus::Cancelled)),
                )));
            }
        }
        let Some(question) = first else { return };
        let new = Open { question, is_ours: false, is_due: false, is_told: false, failures: 0 };
        let open = self.questions.open.get_or_insert(new);
        if std::mem::replace(&mut open.is_ours, ask) != ask {
            open.is_due = ask;
        }
    }

    /// An attempt to ask it has ended. Unless the user has heard it, there is another.
    pub fn question_asked(&mut self, id: &QuestionId, fate: Fate, has_begun: bool) {
        let was_heard = fate == Fate::Complete || (fate == Fate::Dismissed && has_begun);
        let Some(open) = self.questions.open.as_mut().filter(|open| open.question.id() == id && !was_heard) else {
            return;
        };
        open.failures += u32::from(fate != Fate::Dismissed);
        open.is_due = open.is_ours && open.failures <= self.limits.max_retries;
        if fate == Fate::Failed {
            self.floor.not_before = self.now + backoff(open.failures, 1000, 10_000);
        }
    }
}
