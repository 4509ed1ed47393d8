//! A conversation in virtual time, with scripted engines.

mod dialogue;
mod errands;
mod port;
mod services;
mod turns;

use qwenaudio_protocol::{
    ids::CallId,
    question::{Category, Operation, Permission, Question, QuestionStatus},
    realtime::{Command, Event, Fact, Medium, Purpose},
    task::TaskStatus,
    tools::{TaskBrief, ToolCall, ToolOutput},
};
use qwenaudio_speech::{
    hearing::{FRAME_MS, FRAME_SAMPLES, Frame, Pace, Sound},
    remote::Delta,
};

use super::{
    conversation::{Conversation, Effect, Input},
    dialogue::{Dialogue, Helpers},
    mind::{Mind, Request},
};

struct World {
    conversation: Conversation,
    /// Since they were last taken.
    events: Vec<Event>,
    /// What the recogniser makes of any clip; `None` keeps it busy.
    words: Option<String>,
    synthesiser: Synthesiser,
    latest_call: Option<CallId>,
    /// The latest for a model.
    request: Option<Request>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Synthesiser {
    Instant,
    /// It answers only when a test does so for it.
    Slow,
    Hushed,
}

impl World {
    fn new(medium: Medium) -> Self {
        Self::of(medium, Dialogue::new(medium, Helpers { agent: true, chat: true }))
    }

    fn of(medium: Medium, mind: impl Mind + 'static) -> Self {
        Self {
            conversation: Conversation::new(medium, "test".into(), Box::new(mind), Pace::Eager),
            events: Vec::new(),
            words: None,
            synthesiser: Synthesiser::Instant,
            latest_call: None,
            request: None,
        }
    }

    fn feed(&mut self, input: Input) -> &mut Self {
        let mut answers = Vec::new();
        for effect in self.conversation.handle(input) {
            match effect {
                Effect::Emit(event) => {
                    if let Event::ToolCall { id, .. } = &event {
                        self.latest_call = Some(id.clone());
                    }
                    self.events.push(event);
                }
                Effect::Recognise(_) => answers.extend(self.words.clone().map(|words| Input::Recognised(Ok(words)))),
                Effect::Say(_) if self.synthesiser == Synthesiser::Instant => answers.extend(a_clause()),
                Effect::Say(_) | Effect::StopThinking => {}
                Effect::Think(request) => self.request = Some(request),
                Effect::Hush => self.synthesiser = Synthesiser::Hushed,
            }
        }
        answers.into_iter().fold(self, Self::feed)
    }

    fn sound(&mut self, sound: Sound, ms: u32) -> &mut Self {
        let frame = Frame { samples: [0; FRAME_SAMPLES], sound };
        (0..ms / FRAME_MS).fold(self, |world, _| world.feed(Input::Frames(vec![frame.clone()])))
    }

    /// `words` are all of the utterance so far.
    fn speak(&mut self, words: &str, then_silence_ms: u32) -> &mut Self {
        self.words = Some(words.into());
        self.sound(Sound::Pitched, 640).sound(Sound::Background, then_silence_ms)
    }

    fn tell(&mut self, fact: Fact) -> &mut Self {
        self.feed(Input::Command(Command::Tell(fact)))
    }

    fn respond(&mut self, purpose: Purpose) -> &mut Self {
        self.feed(Input::Command(Command::Respond(purpose)))
    }

    fn ask(&mut self, question: Question) -> &mut Self {
        self.tell(Fact::Question(question.clone())).respond(Purpose::Ask(question))
    }

    fn typed(&mut self, text: &str) -> &mut Self {
        self.events.clear();
        self.tell(Fact::Typed { text: text.into(), files: Vec::new() }).respond(Purpose::Answer)
    }

    fn output(&mut self, output: ToolOutput) -> &mut Self {
        let call = self.latest_call.clone().unwrap();
        self.tell(Fact::ToolOutput { call, output })
    }

    /// Answers the latest call, and asks for the follow-up.
    fn after(&mut self, output: ToolOutput) -> &mut Self {
        self.events.clear();
        self.output(output).respond(Purpose::AfterTools)
    }

    /// The model's whole answer, a word at a time.
    fn think(&mut self, answer: &str) -> &mut Self {
        let words = answer.split_inclusive(' ').map(|word| Some(Ok(Delta::Words(word.into()))));
        words.chain([None]).map(Input::Thought).fold(self, Self::feed)
    }

    fn finish_clause(&mut self) -> &mut Self {
        a_clause().into_iter().fold(self, Self::feed)
    }

    /// Takes the events, as their names.
    fn trace(&mut self) -> String {
        let name = |event| match event {
            Event::ResponseDone { end, .. } => format!("{end:?}"),
            event => format!("{event:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
        };
        self.events.drain(..).map(name).collect::<Vec<String>>().join(" ")
    }

    /// Takes the events, and gives their words.
    fn said(&mut self) -> String {
        self.events
            .drain(..)
            .filter_map(|event| if let Event::Text { delta, .. } = event { Some(delta) } else { None })
            .collect()
    }

    /// Takes the events, and gives their calls.
    fn calls(&mut self) -> Vec<ToolCall> {
        self.events
            .drain(..)
            .filter_map(|event| if let Event::ToolCall { call, .. } = event { call.ok() } else { None })
            .collect()
    }
}

fn a_clause() -> [Input; 2] {
    [Input::Sound(Some(Ok(vec![1]))), Input::Sound(None)]
}

fn work(objective: &str) -> ToolCall {
    ToolCall::SpawnThinking { objective: objective.into(), input_refs: Vec::new() }
}

fn task(objective: &str, task_status: TaskStatus, outcome: Option<&str>) -> TaskBrief {
    TaskBrief {
        task_id: "task".into(),
        task_status,
        objective: objective.into(),
        elapsed_ms: 130_000,
        timing: None,
        waiting_for: None,
        recent_updates: Vec::new(),
        outcome: outcome.map(Into::into),
        artifacts: Vec::new(),
    }
}

/// Its id is its command.
fn permission(command: &str) -> Question {
    Question::Permission(Permission {
        id: command.into(),
        work_id: "task".into(),
        status: QuestionStatus::Pending,
        category: Category::Run,
        summary: format!("bash: {command}"),
        operation: Operation { command: Some(command.into()), ..Operation::default() },
    })
}
