//! All that one turn has said and done, and what of it is still to be shown.

use std::collections::VecDeque;

use agent_client_protocol::v1::schema::{MessageId, ToolCallId, ToolKind};
use qwenaudio_protocol::{
    Millis,
    backend::{Outcome, Update},
    question::Category,
    task::{Activity, ActivityKind, Artifact, Progress},
    text,
};

use super::speech::Speech;
use crate::backend::acp::{
    observation::{Edits, Observation, PLAN, ToolFacts, ToolNews},
    tools::{ToolCall, ToolName},
    trouble::quote,
};

/// However chatty the agent, its news is passed on in batches this far apart.
pub const SHOW_EVERY_MS: Millis = 100;
const MAX_TOOLS: usize = 128;
const MAX_UNSHOWN: usize = 20;
const MAX_ARTIFACTS: usize = 64;
const MAX_ARTIFACT_BYTES: usize = 16 << 20;
const MAX_LABEL_CHARS: usize = 200;

pub struct Tool {
    native: ToolCallId,
    number: usize,
    ours: Option<ToolName>,
    writes_plan: bool,
    /// Calls of different tools have begun under its id, so a request that gives only the id may be about either.
    pub is_shared: bool,
    status: Progress,
    pub facts: ToolFacts,
    /// Proposed until the call completes.
    edits: Edits,
    call: Option<ToolCall>,
}

impl Tool {
    /// A model can give two calls one id, and a command any title. So whatever shows a command or a file is taken
    /// for just that, whichever tool it is named as.
    fn is_as_named(&self) -> bool {
        self.facts.command.is_none() && self.facts.paths.is_empty()
    }

    pub fn coordination(&self) -> Option<ToolName> {
        self.ours.filter(|_| self.is_as_named())
    }

    fn activity(&self) -> ActivityKind {
        let ToolFacts { title, name, command, paths, .. } = &self.facts;
        let category = category(&self.facts);
        let kind = || format!("{:?}", self.facts.kind.unwrap_or_default()).to_lowercase();
        let line = |words: Option<&String>| words.map_or_else(String::new, |words| text::line(words, MAX_LABEL_CHARS));
        match self.coordination() {
            // Their titles may quote arguments, which hold native ids.
            Some(tool) => ActivityKind::Tool {
                tool: "project".into(),
                label: tool.label().into(),
                category,
                detail: String::new(),
            },
            None => ActivityKind::Tool {
                tool: name.clone().unwrap_or_else(kind),
                label: line(title.as_ref()),
                category,
                detail: line(command.as_ref().or(paths.first())),
            },
        }
    }
}

pub fn category(facts: &ToolFacts) -> Category {
    let is_about_images = facts.name.as_ref().is_some_and(|name| name.to_lowercase().contains("image"));
    match facts.kind.unwrap_or_default() {
        _ if facts.command.is_some() => Category::Run,
        ToolKind::Read | ToolKind::Think => Category::Read,
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => Category::Write,
        ToolKind::Search | ToolKind::Fetch => Category::Search,
        _ if is_about_images => Category::Image,
        _ => Category::Run,
    }
}

#[derive(Default)]
pub struct Transcript {
    tag: &'static str,
    speech: Speech,
    message: Option<MessageId>,
    /// After it hands work over, the coordinator's words are no result, and may quote native ids.
    is_muted: bool,
    tools: VecDeque<Tool>,
    tools_seen: usize,
    ran_commands: bool,
    artifacts: Vec<Artifact>,
    artifacts_shown: usize,
    artifacts_lost: usize,
    is_thinking: bool,
    has_failed: bool,
    unshown: VecDeque<Activity>,
    next_showing: Millis,
}

impl Transcript {
    pub fn new(tag: &'static str) -> Self {
        Self { tag, ..Self::default() }
    }

    /// Gives the call of a coordination tool, the first time that its arguments are seen.
    pub fn observe(&mut self, observation: Observation) -> Option<ToolCall> {
        match observation {
            Observation::Thought => self.think(true),
            Observation::Text(words, message) => {
                self.think(false);
                if message.is_some() && std::mem::replace(&mut self.message, message) != self.message {
                    self.speech.pause();
                }
                self.speech.say(&words);
            }
            Observation::File(artifact) => self.keep(artifact),
            Observation::State(id, kind) => self.note_state(id, kind),
            Observation::Failure => self.has_failed = true,
            Observation::Tool(news) => return self.follow(*news),
        }
        None
    }

    fn think(&mut self, is_thinking: bool) {
        if std::mem::replace(&mut self.is_thinking, is_thinking) != is_thinking {
            let status = if is_thinking { Progress::Running } else { Progress::Completed };
            self.note("thinking".into(), status, ActivityKind::Thinking);
        }
    }

    fn note_state(&mut self, id: &str, kind: ActivityKind) {
        let goes_on = matches!(kind, ActivityKind::Plan { completed, total, .. } if completed < total);
        self.note(id.into(), if goes_on { Progress::Running } else { Progress::Completed }, kind);
    }

    fn note(&mut self, id: String, status: Progress, kind: ActivityKind) {
        self.unshown.retain(|activity| activity.id != id);
        if self.unshown.len() == MAX_UNSHOWN {
            // Tools make way first: a plan, mode or title is not sent again.
            let oldest_tool = self.unshown.iter().position(|old| matches!(old.kind, ActivityKind::Tool { .. }));
            self.unshown.remove(oldest_tool.unwrap_or(0));
        }
        self.unshown.push_back(Activity { id, status, kind });
    }

    fn keep(&mut self, artifact: Option<Artifact>) {
        let room = MAX_ARTIFACT_BYTES - self.artifacts.iter().map(Artifact::byte_len).sum::<usize>();
        match artifact.filter(|artifact| artifact.byte_len() <= room && self.artifacts.len() < MAX_ARTIFACTS) {
            Some(artifact) => {
                self.artifacts
                    .push(Artifact { id: format!("{}-file-{}", self.tag, self.artifacts.len() + 1), ..artifact });
            }
            None => self.artifacts_lost += 1,
        }
    }

    /// Adds `news` to what is known of its call, which becomes the last of the tools.
    fn merge(&mut self, news: ToolNews) -> &mut Tool {
        let is_open = |tool: &Tool| matches!(tool.status, Progress::Pending | Progress::Running);
        let known = self.tools.iter().rposition(|tool| tool.native == news.id && (is_open(tool) || !news.begins));
        let mut tool = known.and_then(|index| self.tools.remove(index)).unwrap_or_else(|| {
            self.tools_seen += 1;
            self.speech.pause();
            let (native, number, ours) = (news.id, self.tools_seen, news.titled);
            Tool {
                native,
                number,
                ours,
                writes_plan: news.writes_plan,
                is_shared: false,
                status: Progress::Pending,
                facts: ToolFacts::default(),
                edits: Edits::Unknown,
                call: None,
            }
        });
        tool.ours = tool.ours.or(news.ours);
        tool.status = news.status.unwrap_or(tool.status);
        tool.facts.update(news.facts);
        tool.edits.update(news.edits);
        self.ran_commands |= tool.facts.command.is_some();
        if self.tools.len() == MAX_TOOLS {
            self.tools.pop_front();
        }
        self.tools.push_back_mut(tool)
    }

    fn follow(&mut self, mut news: ToolNews) -> Option<ToolCall> {
        self.think(false);
        let (tag, input, plan) = (self.tag, news.input.take(), news.plan.take());
        let (named, tools_seen) = (news.begins.then_some(news.titled.or(news.ours)), self.tools_seen);
        let before = self.tools.iter().rfind(|tool| tool.native == news.id).map(|tool| tool.ours);
        let tool = self.merge(news);
        tool.is_shared |= tool.number <= tools_seen && named.is_some() && named != before;
        if tool.writes_plan && tool.is_as_named() && tool.status != Progress::Failed {
            self.note_state(PLAN, plan?);
            return None;
        }
        let call = tool.coordination().zip(input).and_then(|(name, input)| name.call(input).ok());
        let call = call.filter(|call| tool.call.replace(call.clone()).as_ref() != Some(call));
        let is_done = tool.status == Progress::Completed;
        let has_delegated = is_done && matches!(tool.coordination(), Some(ToolName::Start | ToolName::Send));
        let edits = if is_done { tool.edits.take() } else { Vec::new() };
        let (id, status, kind) = (format!("{tag}-tool-{}", tool.number), tool.status, tool.activity());
        self.note(id, status, kind);
        edits.into_iter().for_each(|edit| self.keep(Some(edit)));
        self.is_muted |= has_delegated;
        call
    }

    /// The call that a permission request is about, with all that is known of it.
    pub fn requested(&mut self, news: ToolNews) -> &Tool {
        self.merge(ToolNews { status: None, begins: true, ..news })
    }

    pub fn deadline(&self) -> Option<Millis> {
        let has_news =
            self.speech.has_unshown() || !self.unshown.is_empty() || self.artifacts_shown < self.artifacts.len();
        has_news.then_some(self.next_showing)
    }

    pub fn take_due(&mut self, now: Millis) -> Vec<Update> {
        if self.deadline().is_none_or(|due| due > now) {
            return Vec::new();
        }
        let words = self.speech.take_settled();
        self.take(words, now)
    }

    pub fn take_all(&mut self, now: Millis) -> Vec<Update> {
        self.think(false);
        let words = self.speech.take_rest();
        self.take(words, now)
    }

    fn take(&mut self, words: String, now: Millis) -> Vec<Update> {
        self.next_showing = now + SHOW_EVERY_MS;
        let shown = std::mem::replace(&mut self.artifacts_shown, self.artifacts.len());
        let message = (!words.is_empty() && !self.is_muted).then_some(Update::Message(words));
        let artifacts = self.artifacts[shown..].iter().cloned().map(Update::Artifact);
        message.into_iter().chain(self.unshown.drain(..).map(Update::Activity)).chain(artifacts).collect()
    }

    pub fn is_blank(&self) -> bool {
        self.tools_seen == 0 && self.outcome().is_none()
    }

    pub fn ran_commands(&self) -> bool {
        self.ran_commands
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub fn last_words(&self) -> String {
        quote(self.speech.whole().rsplit("\n\n").next().unwrap_or_default())
    }

    /// None if the turn said and made nothing.
    pub fn outcome(&self) -> Option<Outcome> {
        let mut content = self.speech.whole();
        if content.is_empty() {
            let names: Vec<_> = self.artifacts.iter().map(|artifact| artifact.name.as_str()).collect();
            if names.is_empty() {
                return None;
            }
            content =
                format!("The agent gave no account of its work. It produced: {}.", text::clip(&names.join(", "), 1000));
        }
        if self.artifacts_lost > 0 {
            content += &format!("\n\nFiles or edits that could not be kept with this result: {}.", self.artifacts_lost);
        }
        Some(Outcome { content, artifacts: self.artifacts.clone() })
    }
}
