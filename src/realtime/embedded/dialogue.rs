//! The mind that is made of rules: it decides the next move from the user's words and what the gateway has told it.

use std::collections::HashMap;

use qwenaudio_protocol::{
    Millis,
    ids::{CallId, QuestionId},
    question::{Decision, InputRequest, Permission, Question, QuestionStatus},
    realtime::{Fact, Medium, Purpose},
    tools::{ErrorCode, ToolCall, ToolOutput},
};
use qwenaudio_speech::{
    chat::{self, Prompt},
    router::{self, Errand, Intent, Verdict},
    speakable,
};

use super::{
    errands::{self, Awaited, Step},
    form,
    listener::Patience,
    mind::{self, Mind, Move, Request, Vetted},
    wording,
};

/// A small model that goes on for longer wanders off.
const MAX_CHAT_SENTENCES: usize = 2;

/// Who else there is to answer.
#[derive(Clone, Copy)]
pub struct Helpers {
    pub agent: bool,
    pub chat: bool,
}

pub struct Dialogue {
    medium: Medium,
    helpers: Helpers,
    /// The user's latest words.
    turn: String,
    /// Pending, oldest first.
    questions: Vec<Question>,
    /// The one last put to the user.
    asked: Option<QuestionId>,
    /// Calls with no output yet, and the question that each answers.
    open_calls: HashMap<CallId, Option<QuestionId>>,
    latest: Latest,
    /// Whether the last reply was cut while it played.
    was_cut: bool,
    thread: Thread,
    /// As it was before the latest turn, which may be taken back.
    thread_before: Thread,
}

/// What the user's next words may refer to.
#[derive(Clone, Default)]
struct Thread {
    last_said: String,
    /// The rest of the last result.
    unread: String,
    /// Questions and the chat model's answers, since the last word to or from the agent.
    talk: Vec<(String, String)>,
    /// The last words that did not go to the agent, but might have.
    kept_back: Option<String>,
    /// What the latest turn's calls are for.
    errand: Option<Errand>,
    /// The answer to a question of our own.
    awaited: Option<Awaited>,
}

/// Where the latest exchange stands.
enum Latest {
    Unanswered,
    Called(Vec<(CallId, Option<ToolOutput>)>),
    Said,
    Passed,
}

impl Mind for Dialogue {
    fn learn(&mut self, fact: Fact) {
        match fact {
            Fact::Typed { text, .. } => self.hear(&text),
            Fact::Question(question) => self.track(question),
            Fact::ToolOutput { call, output } => self.returned(&call, output),
            // The gateway passes a turn's files on by itself, and results come again with their announcement.
            Fact::Staged(_) | Fact::Results(_) => {}
        }
    }

    fn patience(&self, words: &str) -> Patience {
        let is_answer = self.open_question().is_some() || self.thread.awaited.is_some();
        match router::route(words) {
            _ if is_answer && router::verdict(words).is_some() && router::after_refusal(words).is_none() => {
                Patience::CONSENT
            }
            Intent::Hesitation | Intent::Fragment => Patience::UNFINISHED,
            Intent::Cancel | Intent::CancelAll | Intent::UnsureCancel | Intent::Errand(_) => Patience::DEED,
            Intent::Time | Intent::Date | Intent::Status | Intent::More => Patience::BRISK,
            Intent::Work | Intent::Chat | Intent::FollowUp if words.split(' ').count() > 2 => Patience::BRISK,
            _ => Patience::MEASURED,
        }
    }

    fn hear(&mut self, words: &str) {
        (self.turn, self.latest, self.thread_before) = (words.into(), Latest::Unanswered, self.thread.clone());
    }

    fn retract(&mut self) {
        (self.latest, self.thread) = (Latest::Unanswered, self.thread_before.clone());
    }

    fn serve(&mut self, purpose: Purpose) -> Move {
        if !mind::is_about_the_turn(&purpose) {
            // A yes must not be taken for the answer to something that has been talked over.
            self.thread.awaited = None;
        }
        let next = match (purpose, &self.latest) {
            (Purpose::Answer, _) => self.decide(),
            (Purpose::Resume, Latest::Unanswered) => self.decide_again(),
            (Purpose::Resume, Latest::Said) => Move::Say(self.thread.last_said.clone()),
            (purpose @ (Purpose::AfterTools | Purpose::Resume), Latest::Called(calls)) => {
                // An output that is still to come must find its call.
                let Some(outputs) = calls.iter().map(|(_, output)| output.clone()).collect::<Option<Vec<_>>>() else {
                    return Move::Pass;
                };
                let is_undone = outputs.iter().all(|output| *output == ToolOutput::Superseded);
                if is_undone && purpose == Purpose::Resume { self.decide_again() } else { self.report(&outputs) }
            }
            // It promises nothing but the calls that it makes.
            (Purpose::AfterTools | Purpose::Resume | Purpose::KeepPromise, _) => return Move::Pass,
            (Purpose::Announce(tasks), _) => {
                let (text, unread) = wording::results(&tasks, self.medium);
                (self.thread.unread, self.thread.talk) = (unread, Vec::new());
                Move::Say(text)
            }
            (Purpose::Recap(tasks), _) => Move::Say(wording::recap(&tasks)),
            (Purpose::Progress(task), _) => Move::Say(wording::progress(&task)),
            (Purpose::Ask(question), _) => {
                self.asked = Some(question.id().clone());
                let text = wording::question(&question);
                self.track(question);
                Move::Say(text)
            }
        };
        self.was_cut = false;
        self.latest = match &next {
            Move::Say(text) => {
                self.thread.last_said.clone_from(text);
                Latest::Said
            }
            // Until a call has been made, or if chat is cut, the turn can be answered afresh.
            Move::Call(_) | Move::Think(_) => Latest::Unanswered,
            Move::Pass => Latest::Passed,
        };
        next
    }

    fn acknowledge(&self, call: &ToolCall) -> Option<&'static str> {
        (self.helpers.agent && matches!(call, ToolCall::SpawnThinking { .. })).then_some(wording::PASSING_ON)
    }

    fn vet(&mut self, clause: String) -> Vetted {
        let Some((_, answer)) = self.thread.talk.last_mut() else { return Vetted::Last(String::new()) };
        // A second paragraph is a list, or code.
        let (clause, more) = clause.split_once('\n').map_or((clause.as_str(), None), |(line, more)| (line, Some(more)));
        if chat::oversteps(clause) || chat::oversteps(&[answer.as_str(), clause].concat()) {
            self.thread.last_said = wording::BEYOND_CHAT.into();
            self.thread.talk.pop();
            return Vetted::Last(wording::BEYOND_CHAT.into());
        }
        answer.push_str(clause);
        self.thread.last_said.clone_from(answer);
        let sentences = answer.split_whitespace().filter(|word| speakable::ends_sentence(word)).count();
        if more.is_some() || sentences >= MAX_CHAT_SENTENCES {
            Vetted::Last(clause.into())
        } else {
            Vetted::More(clause.into())
        }
    }

    fn interrupted(&mut self, _: Millis) {
        self.was_cut = true;
    }

    fn called(&mut self, id: &CallId, call: &ToolCall) {
        let question = match call {
            ToolCall::RespondPermission { permission_id, .. } => Some(permission_id.clone()),
            ToolCall::RespondAgentInput { .. } => self.asked.clone(),
            _ => None,
        };
        self.open_calls.insert(id.clone(), question);
        match &mut self.latest {
            Latest::Called(calls) => calls.push((id.clone(), None)),
            latest => *latest = Latest::Called(vec![(id.clone(), None)]),
        }
    }
}

impl Dialogue {
    pub fn new(medium: Medium, helpers: Helpers) -> Self {
        Self {
            medium,
            helpers,
            turn: String::new(),
            questions: Vec::new(),
            asked: None,
            open_calls: HashMap::new(),
            latest: Latest::Passed,
            was_cut: false,
            thread: Thread::default(),
            thread_before: Thread::default(),
        }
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
        if let Latest::Called(calls) = &mut self.latest
            && let Some((_, slot)) = calls.iter_mut().find(|(id, _)| id == call)
        {
            *slot = Some(output);
        }
    }

    fn track(&mut self, question: Question) {
        if question.status() != QuestionStatus::Pending {
            self.questions.retain(|known| known.id() != question.id());
        } else if self.questions.iter().all(|known| known.id() != question.id()) {
            self.questions.push(question);
        }
    }

    /// The question that the user's words would answer.
    fn open_question(&self) -> Option<&Question> {
        let asked = self.questions.iter().find(|question| Some(question.id()) == self.asked.as_ref());
        // A permission can be answered from the screen before it is asked aloud; the gateway judges that.
        let shown = || self.questions.iter().find(|question| matches!(question, Question::Permission(_)));
        asked.or_else(shown)
    }

    fn report(&mut self, outputs: &[ToolOutput]) -> Move {
        if let Some(step) =
            self.thread.errand.as_ref().zip(outputs.first()).and_then(|(errand, output)| errands::go_on(errand, output))
        {
            return self.take(step);
        }
        let word = |output: &ToolOutput| match output {
            // These messages instruct a model, so the user hears the question again instead.
            ToolOutput::Failed(error)
                if matches!(error.error_code, ErrorCode::ConsentNotShown | ErrorCode::InvalidAnswer) =>
            {
                self.open_question().map(|question| wording::ask_again(&wording::question(question)))
            }
            output => wording::tool_output(output, &router::route(&self.turn)),
        };
        let sentences: Vec<_> = outputs.iter().filter_map(word).collect();
        if sentences.is_empty() { Move::Pass } else { Move::Say(sentences.join(" ")) }
    }

    fn decide_again(&mut self) -> Move {
        self.retract();
        self.decide()
    }

    fn decide(&mut self) -> Move {
        let intent = router::route(&self.turn);
        self.thread.errand = None;
        if let Some(step) = self.thread.awaited.take().and_then(|awaited| awaited.answer(&self.turn, &intent)) {
            return self.take(step);
        }
        let is_command = matches!(
            intent,
            Intent::Time
                | Intent::Date
                | Intent::Status
                | Intent::Cancel
                | Intent::CancelAll
                | Intent::Repeat
                | Intent::Sleep
                | Intent::Errand(_)
        );
        let reaction = match self.open_question().filter(|_| !is_command) {
            Some(Question::Permission(permission)) => self.answer_permission(permission, &intent),
            Some(Question::Input(request)) => self.answer_input(request, &intent),
            None => None,
        };
        reaction.unwrap_or_else(|| self.follow(intent))
    }

    fn answer_permission(&self, permission: &Permission, intent: &Intent) -> Option<Move> {
        let question = wording::permission(permission);
        // "Okay, thanks" after some other reply is about that reply.
        if matches!(intent, Intent::Acknowledgement | Intent::Thanks) && !self.thread.last_said.ends_with(&question) {
            return None;
        }
        let decision = match router::verdict(&self.turn) {
            Some(Verdict::Once) => Decision::Once,
            Some(Verdict::Always) => Decision::Always,
            Some(Verdict::Refuse) => Decision::Reject,
            None if *intent != Intent::Fragment => return None,
            Some(Verdict::Unsure) | None => return Some(Move::Say(wording::ask_again(&question))),
        };
        let (permission_id, evidence) = (permission.id.clone(), self.turn.clone());
        let answer = ToolCall::RespondPermission { permission_id, decision, evidence };
        Some(Move::Call([answer].into_iter().chain(router::after_refusal(&self.turn).map(work)).collect()))
    }

    fn answer_input(&self, request: &InputRequest, intent: &Intent) -> Option<Move> {
        match form::answer(request, &self.turn, intent) {
            Some(answer) => {
                Some(Move::Call(vec![ToolCall::RespondAgentInput { task_id: request.task_id.clone(), answer }]))
            }
            None if form::is_meant_as_answer(intent) => {
                Some(Move::Say(wording::ask_again(&wording::input_request(request))))
            }
            None => None,
        }
    }

    fn follow(&mut self, intent: Intent) -> Move {
        let say = |text: &str| Move::Say(text.into());
        let call = |call| Move::Call(vec![call]);
        let is_chatting = !self.thread.talk.is_empty();
        match intent {
            Intent::Chat if self.helpers.chat => self.chat(),
            Intent::FollowUp | Intent::More if is_chatting => self.chat(),
            Intent::Work | Intent::Chat | Intent::FollowUp => self.delegate(&self.turn.clone()),
            Intent::AskAgent => {
                self.thread.kept_back.take().map_or(say(wording::NOTHING_KEPT), |words| self.delegate(&words))
            }
            Intent::More => {
                let (text, unread) = wording::more(&self.thread.unread);
                self.thread.unread = unread;
                Move::Say(text)
            }
            Intent::Errand(errand) => {
                self.thread.kept_back = Some(self.turn.clone());
                self.take(Step::Begin(errand))
            }
            Intent::Time | Intent::Date => call(ToolCall::GetCurrentTime {}),
            Intent::Status => call(errands::list_tasks()),
            Intent::Cancel | Intent::CancelAll => {
                call(ToolCall::CancelAgentTask { task_id: None, all: intent == Intent::CancelAll })
            }
            // "Stop", said over a reply, has already had its effect.
            Intent::UnsureCancel if self.was_cut && !router::words(&self.turn).contains("cancel") => Move::Pass,
            Intent::UnsureCancel => self.take(errands::offer_to_cancel()),
            Intent::Sleep => call(ToolCall::EnterSleep {}),
            Intent::Retraction => say(wording::DROPPED),
            Intent::Repeat if self.thread.last_said.is_empty() => say(wording::NOTHING_SAID),
            Intent::Repeat => say(&self.thread.last_said),
            Intent::Help => say(wording::HELP),
            Intent::Greeting => say(wording::GREETING),
            Intent::Thanks => say(wording::WELCOME),
            Intent::Farewell => say(wording::FAREWELL),
            Intent::YesOrNo => say(wording::NOTHING_ASKED),
            Intent::Fragment | Intent::Hesitation => say(wording::NOT_CAUGHT),
            Intent::Acknowledgement => Move::Pass,
        }
    }

    fn delegate(&mut self, objective: &str) -> Move {
        (self.thread.talk, self.thread.kept_back) = (Vec::new(), None);
        Move::Call(vec![work(objective)])
    }

    fn chat(&mut self) -> Move {
        let talk = &mut self.thread.talk;
        talk.retain(|(_, answer)| !answer.is_empty());
        // Dropping one exchange each time would make the model read all the others again each time.
        if talk.len() > chat::MAX_EARLIER {
            talk.drain(..talk.len() - 1);
        }
        let prompt = Prompt { earlier: talk.clone(), question: self.turn.clone() };
        talk.push((self.turn.clone(), String::new()));
        self.thread.kept_back = Some(self.turn.clone());
        Move::Think(Request::Chat(prompt))
    }

    fn take(&mut self, step: Step) -> Move {
        match step {
            Step::Begin(errand) => {
                let first = errands::begin(&errand);
                self.thread.errand = Some(errand);
                self.take(first)
            }
            Step::Call(call) => Move::Call(vec![call]),
            Step::Say(text) => Move::Say(text),
            Step::Ask(question, awaited) => {
                self.thread.awaited = Some(awaited);
                Move::Say(question)
            }
        }
    }
}

fn work(objective: &str) -> ToolCall {
    ToolCall::SpawnThinking { objective: objective.into(), input_refs: Vec::new() }
}
