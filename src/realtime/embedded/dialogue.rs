//! Decides the assistant's next move, from the user's words and what the gateway has told it.

use std::collections::HashMap;

use qwenaudio_protocol::{
    ids::{CallId, QuestionId},
    question::{Decision, InputRequest, Permission, Question, QuestionStatus},
    realtime::{Fact, Medium, Purpose},
    tools::{ErrorCode, ToolCall, ToolOutput},
};
use qwenaudio_speech::router::{self, Intent, Verdict};

use super::{form, listener::Flaw, wording};

#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    Say(String),
    /// Nothing is said until the output is known, so that no work is claimed before it is stored.
    Call(ToolCall),
    Pass,
}

pub struct Dialogue {
    medium: Medium,
    /// The user's latest words.
    turn: String,
    /// Pending, oldest first.
    questions: Vec<Question>,
    /// The one last put to the user.
    asked: Option<QuestionId>,
    /// Calls with no output yet, and the question that each answers.
    open_calls: HashMap<CallId, Option<QuestionId>>,
    latest: Latest,
    last_said: String,
}

/// Where the latest exchange stands.
enum Latest {
    Unanswered,
    Called(CallId),
    Returned(ToolOutput),
    Said,
    Passed,
}

impl Dialogue {
    pub fn new(medium: Medium) -> Self {
        Self {
            medium,
            turn: String::new(),
            questions: Vec::new(),
            asked: None,
            open_calls: HashMap::new(),
            latest: Latest::Passed,
            last_said: String::new(),
        }
    }

    pub fn learn(&mut self, fact: Fact) {
        match fact {
            Fact::Typed { text, .. } => (self.turn, self.latest) = (text, Latest::Unanswered),
            Fact::Question(question) => self.track(question),
            Fact::ToolOutput { call, output } => self.returned(&call, output),
            // The gateway passes a turn's files on by itself, and results come again with their announcement.
            Fact::Staged(_) | Fact::Results(_) => {}
        }
    }

    pub fn serve(&mut self, purpose: Purpose) -> Move {
        let next = match purpose {
            Purpose::Answer => self.decide(),
            Purpose::AfterTools | Purpose::Resume => match (&self.latest, purpose) {
                (Latest::Unanswered | Latest::Returned(ToolOutput::Superseded), Purpose::Resume) => self.decide(),
                // These messages instruct a model, so the user hears the question again instead.
                (Latest::Returned(ToolOutput::Failed(error)), _)
                    if matches!(error.error_code, ErrorCode::ConsentNotShown | ErrorCode::InvalidAnswer) =>
                {
                    let again = |question| Move::Say(wording::ask_again(&wording::question(question)));
                    self.open_question().map_or(Move::Pass, again)
                }
                (Latest::Returned(output), _) => {
                    wording::tool_output(output, router::route(&self.turn)).map_or(Move::Pass, Move::Say)
                }
                (Latest::Said, Purpose::Resume) => Move::Say(self.last_said.clone()),
                // An output that is still to come must find its call.
                _ => return Move::Pass,
            },
            // It promises only what a tool has accepted.
            Purpose::KeepPromise => return Move::Pass,
            Purpose::Announce(tasks) => Move::Say(wording::results(&tasks, self.medium)),
            Purpose::Recap(tasks) => Move::Say(wording::recap(&tasks)),
            Purpose::Progress(task) => Move::Say(wording::progress(&task)),
            Purpose::Ask(question) => {
                self.asked = Some(question.id().clone());
                let text = wording::question(&question);
                self.track(question);
                Move::Say(text)
            }
        };
        self.note(next)
    }

    pub fn answer(&mut self, spoken: &str) -> Move {
        self.turn = spoken.into();
        self.serve(Purpose::Answer)
    }

    pub fn decline(&mut self, flaw: Flaw) -> Move {
        self.turn.clear();
        self.note(Move::Say(wording::flaw(flaw)))
    }

    /// A [`Move::Call`] has been made under this id.
    pub fn called(&mut self, id: CallId, call: ToolCall) {
        let question = match call {
            ToolCall::RespondPermission { permission_id, .. } => Some(permission_id),
            ToolCall::RespondAgentInput { .. } => self.asked.clone(),
            _ => None,
        };
        self.open_calls.insert(id.clone(), question);
        self.latest = Latest::Called(id);
    }

    fn returned(&mut self, call: &CallId, output: ToolOutput) {
        let is_settled = match &output {
            ToolOutput::Failed(error) => matches!(error.error_code, ErrorCode::NotFound | ErrorCode::NotPending),
            output => matches!(output, ToolOutput::Decided { .. } | ToolOutput::Answered { .. }),
        };
        if let Some(Some(id)) = self.open_calls.remove(call)
            && is_settled
        {
            self.questions.retain(|question| *question.id() != id);
        }
        if matches!(&self.latest, Latest::Called(latest) if latest == call) {
            self.latest = Latest::Returned(output);
        }
    }

    fn track(&mut self, question: Question) {
        if question.status() != QuestionStatus::Pending {
            self.questions.retain(|known| known.id() != question.id());
        } else if self.questions.iter().all(|known| known.id() != question.id()) {
            self.questions.push(question);
        }
    }

    fn note(&mut self, next: Move) -> Move {
        self.latest = Latest::Passed;
        if let Move::Say(text) = &next {
            (self.latest, self.last_said) = (Latest::Said, text.clone());
        }
        next
    }

    /// The question that the user's words would answer.
    fn open_question(&self) -> Option<&Question> {
        let asked = self.questions.iter().find(|question| Some(question.id()) == self.asked.as_ref());
        // A permission can be answered from the screen before it is asked aloud; the gateway judges that.
        let shown = || self.questions.iter().find(|question| matches!(question, Question::Permission(_)));
        asked.or_else(shown)
    }

    fn decide(&self) -> Move {
        let intent = router::route(&self.turn);
        let is_command = matches!(
            intent,
            Intent::Time | Intent::Date | Intent::Status | Intent::Cancel | Intent::CancelAll | Intent::Repeat
        );
        let reaction = match self.open_question().filter(|_| !is_command) {
            Some(Question::Permission(permission)) => self.to_permission(permission, intent),
            Some(Question::Input(request)) => self.to_input(request, intent),
            None => None,
        };
        reaction.unwrap_or_else(|| self.to_intent(intent))
    }

    fn to_permission(&self, permission: &Permission, intent: Intent) -> Option<Move> {
        let question = wording::permission(permission);
        // "Okay, thanks" after some other reply is about that reply.
        if matches!(intent, Intent::Acknowledgement | Intent::Thanks) && !self.last_said.ends_with(&question) {
            return None;
        }
        let decision = match router::verdict(&self.turn) {
            Some(Verdict::Once) => Decision::Once,
            Some(Verdict::Always) => Decision::Always,
            Some(Verdict::Refuse) => Decision::Reject,
            None if intent != Intent::Fragment => return None,
            Some(Verdict::Unsure) | None => return Some(Move::Say(wording::ask_again(&question))),
        };
        let (permission_id, evidence) = (permission.id.clone(), self.turn.clone());
        Some(Move::Call(ToolCall::RespondPermission { permission_id, decision, evidence }))
    }

    fn to_input(&self, request: &InputRequest, intent: Intent) -> Option<Move> {
        let answer = form::answer(request, &self.turn, intent);
        match answer {
            Some(answer) => Some(Move::Call(ToolCall::RespondAgentInput { task_id: request.task_id.clone(), answer })),
            None if matches!(intent, Intent::Work | Intent::YesOrNo | Intent::Fragment) => {
                Some(Move::Say(wording::ask_again(&wording::input_request(request))))
            }
            None => None,
        }
    }

    fn to_intent(&self, intent: Intent) -> Move {
        let say = |text: &str| Move::Say(text.into());
        match intent {
            Intent::Work => {
                Move::Call(ToolCall::SpawnThinking { objective: self.turn.clone(), input_refs: Vec::new() })
            }
            Intent::Time | Intent::Date => Move::Call(ToolCall::GetCurrentTime {}),
            Intent::Status => Move::Call(ToolCall::GetAgentTaskStatus { task_id: None, list_all: true }),
            Intent::Cancel | Intent::CancelAll => {
                Move::Call(ToolCall::CancelAgentTask { task_id: None, all: intent == Intent::CancelAll })
            }
            Intent::UnsureCancel => say(wording::UNSURE_CANCEL),
            Intent::Repeat if self.last_said.is_empty() => say(wording::NOTHING_SAID),
            Intent::Repeat => say(&self.last_said),
            Intent::Help => say(wording::HELP),
            Intent::Greeting => say(wording::GREETING),
            Intent::Thanks => say(wording::WELCOME),
            Intent::Farewell => say(wording::FAREWELL),
            Intent::YesOrNo => say(wording::NOTHING_ASKED),
            Intent::Fragment | Intent::Hesitation => say(wording::NOT_CAUGHT),
            Intent::Acknowledgement => Move::Pass,
        }
    }
}
