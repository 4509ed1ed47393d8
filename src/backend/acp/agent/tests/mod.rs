//! The agent's machine in a small world with virtual time, which checks its invariants at every step.

mod delegation;
mod lane;
mod random;

use std::collections::{BTreeMap, VecDeque};

use qwenaudio_protocol::{
    Millis,
    backend::{BackendError, Health, Outcome, TaskRef, Update, Work},
};

use super::{
    machine::Machine,
    state::{CallId, Effect, Ending, Event, Key},
};
use crate::backend::acp::{
    open::{Listed, Target},
    records::Role,
    session::{Aftermath, Prompt, Report},
    testing::settings,
    tools::{ToolCall, ToolResult},
    trouble::Trouble,
};

struct Sent {
    key: Key,
    role: Role,
    text: String,
    is_open: bool,
    is_stopped: bool,
}

struct World {
    machine: Machine,
    now: Millis,
    /// What the process and the sessions will report by themselves.
    due: VecDeque<Event>,
    /// When set, `due` waits for the test.
    is_held: bool,
    start_fails: Option<Trouble>,
    open_fails: Option<Trouble>,
    is_up: bool,
    launches: Vec<Millis>,
    sessions: BTreeMap<Key, Role>,
    prompts: Vec<Sent>,
    updates: Vec<Update>,
    endings: BTreeMap<String, Ending>,
    replies: BTreeMap<CallId, Option<ToolResult>>,
    kept: BTreeMap<String, Outcome>,
    health: Option<Health>,
}

fn said(content: &str) -> Ending {
    Ok(Outcome { content: content.into(), artifacts: Vec::new() })
}

fn start(prompt: &str) -> ToolCall {
    ToolCall::Start { prompt: prompt.into(), title: Some("Port".into()) }
}

impl World {
    fn of(agent: &str) -> Self {
        Self {
            machine: Machine::new(settings(agent, "ask"), 0),
            now: 0,
            due: VecDeque::new(),
            is_held: false,
            start_fails: None,
            open_fails: None,
            is_up: false,
            launches: Vec::new(),
            sessions: BTreeMap::new(),
            prompts: Vec::new(),
            updates: Vec::new(),
            endings: BTreeMap::new(),
            replies: BTreeMap::new(),
            kept: BTreeMap::new(),
            health: None,
        }
    }

    fn feed(&mut self, event: Event) {
        if let Event::Exited(_) = event {
            self.is_up = false;
            self.due.clear();
            self.prompts.iter_mut().for_each(|sent| sent.is_open = false);
        }
        for effect in self.machine.handle(event, self.now) {
            self.perform(effect);
        }
        if !self.is_held {
            self.step();
        }
    }

    fn step(&mut self) {
        if let Some(event) = self.due.pop_front() {
            self.feed(event);
        }
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Launch => {
                assert!(!std::mem::replace(&mut self.is_up, true), "two processes for one owner");
                self.launches.push(self.now);
                let failure = self.start_fails.clone().map(|trouble| Event::Exited(Some(trouble)));
                self.due.push_back(failure.unwrap_or(Event::Started { has_tools: true }));
            }
            Effect::Kill => {
                let is_wanted = |sent: &Sent| sent.is_open && !sent.is_stopped;
                assert!(!self.prompts.iter().any(is_wanted), "running work was killed");
                self.due.push_back(Event::Exited(None));
            }
            Effect::Open(key, target) => {
                self.sessions.insert(key, target.role());
                let (session_id, title) = match target {
                    Target::Project(native) => (native, String::new()),
                    Target::NewProject { title } => (format!("native-{}", key.0).into(), title),
                    lane => (format!("{}-{}", lane.role().name(), key.0).into(), String::new()),
                };
                let listed = Listed { session_id, title, directory: "/w".into(), updated_at: None };
                self.due.push_back(Event::Report(key, Report::Opened(self.open_fails.clone().map_or(Ok(listed), Err))));
            }
            Effect::Prompt(key, Prompt { paragraphs, .. }) => {
                assert!(
                    !self.prompts.iter().any(|sent| sent.key == key && sent.is_open),
                    "a prompt entered an open turn"
                );
                let (role, text) = (self.sessions[&key], paragraphs.join("\n"));
                self.prompts.push(Sent { key, role, text, is_open: true, is_stopped: false });
            }
            Effect::Stop(key) => {
                self.prompts.iter_mut().filter(|sent| sent.key == key).for_each(|sent| sent.is_stopped |= sent.is_open)
            }
            Effect::Retire(key) => assert!(self.sessions.remove(&key).is_some()),
            Effect::Publish(task, update) => {
                assert!(!self.endings.contains_key(task.as_str()), "an event after the end");
                self.updates.push(update);
            }
            Effect::Finish(task, ending) => {
                assert!(self.endings.insert(task.to_string(), ending).is_none(), "ended twice")
            }
            Effect::Reply(call, result) => {
                assert_eq!(self.replies.insert(call, Some(result)), Some(None), "answered twice")
            }
            Effect::Search { call, .. } => drop(self.replies.remove(&call)),
            Effect::KeepResult(task, outcome) => drop(self.kept.insert(task.to_string(), outcome)),
            Effect::ForgetResult(task) => drop(self.kept.remove(task.as_str())),
            Effect::Health(health) => self.health = Some(health),
            Effect::Release(_) => {}
        }
    }

    fn wait(&mut self, span: Millis) {
        let end = self.now + span;
        while let Some(due) = self.machine.deadline().filter(|due| *due <= end) {
            self.now = self.now.max(due);
            self.feed(Event::Timeout);
            assert!(self.machine.deadline().is_none_or(|next| next > self.now), "a deadline did not move");
        }
        self.now = end;
    }

    /// The task's name is also its instruction.
    fn submit(&mut self, name: &str) {
        let task = TaskRef { owner: "me".into(), id: name.into() };
        self.feed(Event::Submit(Work { task, instruction: name.into(), attachments: Vec::new(), reattach: false }));
    }

    fn cancel(&mut self, name: &str) {
        self.feed(Event::Cancel(name.into()));
    }

    /// The latest prompt that ends with `text`.
    fn turn(&self, text: &str) -> &Sent {
        self.prompts.iter().rfind(|sent| sent.text.ends_with(text)).unwrap_or_else(|| panic!("no prompt has {text}"))
    }

    fn end_in(&mut self, key: Key, ending: Ending, aftermath: Aftermath) {
        self.prompts.iter_mut().filter(|sent| sent.key == key).for_each(|sent| sent.is_open = false);
        self.feed(Event::Report(key, Report::Ended(ending, aftermath)));
    }

    fn end(&mut self, text: &str, ending: Ending) {
        self.end_in(self.turn(text).key, ending, Aftermath::None);
    }

    fn call(&mut self, call: ToolCall) -> CallId {
        let id = CallId(uuid::Uuid::from_u128(self.replies.keys().last().map_or(0, |last| last.0.as_u128() + 1)));
        self.replies.insert(id, None);
        self.feed(Event::Tool(id, call));
        id
    }

    fn result_of(&mut self, call: ToolCall) -> ToolResult {
        let id = self.call(call);
        self.replies[&id].clone().expect("the call is unanswered")
    }

    /// Task "port" is delegated, and its project's prompt is "project work".
    fn delegated() -> Self {
        let mut world = Self::of("acp");
        world.submit("port");
        world.result_of(start("project work")).unwrap();
        world.end("port", said("Started."));
        world
    }

    fn crash(&mut self) {
        self.feed(Event::Exited(Some(Trouble::Exited("signal 9".into()))));
    }

    fn failure(&self, task: &str) -> String {
        let Some(Err(BackendError::Failed(words))) = self.endings.get(task) else { panic!("{task} has not failed") };
        words.clone()
    }
}
