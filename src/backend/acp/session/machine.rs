//! One session's turns, one at a time: what is shown of them, what they ask, and how they end.

use std::{collections::BTreeMap, sync::Arc};

use agent_client_protocol::v1::schema::{
    CreateElicitationRequest, ElicitationId, RequestPermissionRequest, StopReason,
};
use qwenaudio_config::backend::{BackendSettings, Cancel, PermissionMode, Proof};
use qwenaudio_protocol::{
    Millis,
    backend::{BackendError, Consent, Outcome, Update},
    ids::{QuestionId, TaskId},
    input::Attachment,
    question::{InputAnswer, Question},
    task::Artifact,
};
use serde_json::{Value, json};

use super::{
    elicitation::Elicitation,
    permission::{self, Options, PermissionRequest},
    transcript::Transcript,
};
use crate::backend::acp::{observation::Observation, open::Listed, peer::PromptEnd, tools::ToolCall, trouble::Trouble};

const MAX_PENDING: usize = 64;
const MAX_REFUSALS_NAMED: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    /// None for a turn that nobody watches: nothing of it is shown, and it can ask nothing.
    pub task: Option<TaskId>,
    /// Keeps the activity of one task's several turns apart.
    pub tag: &'static str,
    pub paragraphs: Vec<String>,
    pub attachments: Vec<Attachment>,
    /// Sent as far as the agent takes them.
    pub artifacts: Vec<Artifact>,
}

pub enum Request {
    Permission(Box<PermissionRequest>),
    Input(Elicitation),
}

impl Request {
    pub fn permission(request: RequestPermissionRequest, proof: Proof) -> Self {
        Self::Permission(Box::new(PermissionRequest::new(request, proof)))
    }

    pub fn input(request: CreateElicitationRequest) -> Result<Self, &'static str> {
        Elicitation::new(request).map(Self::Input)
    }

    /// The response for a request that ends without an answer.
    pub fn cancelled(&self) -> Value {
        match self {
            Self::Permission(_) => json!({ "outcome": { "outcome": "cancelled" } }),
            Self::Input(_) => json!({ "action": "cancel" }),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Answer {
    Consent(Consent),
    Input(InputAnswer),
}

pub enum Event {
    Prompt(Prompt),
    /// The prompt was not sent, because of the attachment with this name.
    Unsendable(String),
    Stop,
    Observed(Vec<Observation>),
    Asked(QuestionId, Box<Request>),
    Withdrawn(QuestionId),
    Visited(ElicitationId),
    Ended(PromptEnd),
    Timeout,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Prompt),
    Cancel,
    /// None says that the request was cancelled.
    Respond(QuestionId, Option<Value>),
    Publish(TaskId, Update),
    Report(Report),
    /// A prompt came while a turn was open, so the agent actor has lost track of this session.
    Overlap,
}

/// What the agent actor is told.
#[derive(Debug, PartialEq)]
pub enum Report {
    Opened(Result<Listed, Trouble>),
    /// The turn shows a call of a coordination tool.
    Calling(ToolCall),
    Ended(Result<Outcome, BackendError>, Aftermath),
}

/// What the end of a turn means for its session or process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aftermath {
    None,
    /// The agent does not know the session, and did nothing.
    Forgotten,
    NeedsLogin,
    /// It was cancelled, but a command of its own may still run.
    CommandsLeft,
}

enum Pending {
    Permission { options: Options, summary: String },
    Input(Elicitation),
}

struct Turn {
    /// None once it has been told to stop, too.
    watched_as: Option<TaskId>,
    is_stopping: bool,
    transcript: Transcript,
    pending: BTreeMap<QuestionId, Pending>,
    refused: Vec<String>,
}

pub struct Machine {
    settings: Arc<BackendSettings>,
    turn: Option<Turn>,
    effects: Vec<Effect>,
}

impl Machine {
    pub fn new(settings: Arc<BackendSettings>) -> Self {
        Self { settings, turn: None, effects: Vec::new() }
    }

    pub fn is_busy(&self) -> bool {
        self.turn.is_some()
    }

    pub fn summary(&self) -> String {
        match &self.turn {
            None => "idle".into(),
            Some(turn) if turn.is_stopping => "stopping".into(),
            Some(turn) => format!("in a turn, {} questions open", turn.pending.len()),
        }
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.turn.as_ref()?.transcript.deadline()
    }

    pub fn handle(&mut self, event: Event, now: Millis) -> Vec<Effect> {
        let out = &mut self.effects;
        match (event, &mut self.turn) {
            (Event::Prompt(_), Some(_)) => out.push(Effect::Overlap),
            (Event::Prompt(prompt), None) => {
                self.turn = Some(Turn::new(&prompt));
                out.push(Effect::Send(prompt));
            }
            (Event::Asked(id, _), None) => out.push(Effect::Respond(id, None)),
            // Between turns come replayed history and stray words, which are nobody's result.
            (_, None) => {}
            (Event::Observed(observations), Some(turn)) => {
                let calls = observations.into_iter().filter_map(|observation| turn.transcript.observe(observation));
                out.extend(calls.map(|call| Effect::Report(Report::Calling(call))));
                turn.show_due(now, out);
            }
            (Event::Timeout, Some(turn)) => turn.show_due(now, out),
            (Event::Asked(id, request), Some(turn)) => turn.ask(id, *request, &self.settings, now, out),
            (Event::Withdrawn(id), Some(turn)) => turn.withdraw(id, None, out),
            (Event::Visited(page), Some(turn)) => {
                let is_it = |pending: &Pending| matches!(pending, Pending::Input(asked) if asked.is_page(&page));
                if let Some(id) = turn.pending.iter().find_map(|(id, pending)| is_it(pending).then(|| id.clone())) {
                    turn.withdraw(id, Some(json!({ "action": "accept" })), out);
                }
            }
            (Event::Stop, Some(turn)) if turn.is_stopping => {}
            (Event::Stop, Some(turn)) => {
                out.push(Effect::Cancel);
                turn.fall_silent(now, out);
                turn.is_stopping = true;
            }
            (Event::Unsendable(name), Some(_)) => {
                self.turn = None;
                let label = &self.settings.label;
                let words =
                    format!("{label} does not take files like {name}. Put it in the workspace and name it instead.");
                out.push(Effect::Report(Report::Ended(Err(BackendError::Failed(words)), Aftermath::None)));
            }
            (Event::Ended(end), Some(turn)) => {
                turn.fall_silent(now, out);
                out.extend(self.turn.take().map(|turn| Effect::Report(turn.conclude(end, &self.settings))));
            }
        }
        std::mem::take(out)
    }

    /// A question is answered once.
    pub fn answer(&mut self, id: &QuestionId, answer: Answer) -> Result<Effect, BackendError> {
        let turn = self.turn.as_mut().ok_or(BackendError::NotFound)?;
        let response = match (turn.pending.get(id), answer) {
            (Some(Pending::Permission { options, summary }), Answer::Consent(consent)) => {
                let response = options.response(consent);
                if consent != Consent::AllowOnce || response.is_none() {
                    turn.refused.push(summary.clone());
                }
                response
            }
            (Some(Pending::Input(asked)), Answer::Input(answer)) => Some(asked.response(answer)),
            _ => return Err(BackendError::NotFound),
        };
        turn.pending.remove(id);
        Ok(Effect::Respond(id.clone(), response))
    }
}

impl Turn {
    fn new(prompt: &Prompt) -> Self {
        Self {
            watched_as: prompt.task.clone(),
            is_stopping: false,
            transcript: Transcript::new(prompt.tag),
            pending: BTreeMap::new(),
            refused: Vec::new(),
        }
    }

    fn publish(&self, updates: impl IntoIterator<Item = Update>, out: &mut Vec<Effect>) {
        if let Some(task) = &self.watched_as {
            out.extend(updates.into_iter().map(|update| Effect::Publish(task.clone(), update)));
        }
    }

    fn show_due(&mut self, now: Millis, out: &mut Vec<Effect>) {
        let updates = self.transcript.take_due(now);
        self.publish(updates, out);
    }

    fn show_all(&mut self, now: Millis, out: &mut Vec<Effect>) {
        let updates = self.transcript.take_all(now);
        self.publish(updates, out);
    }

    /// Publishes the turn's last events, and cancels all that it has asked.
    fn fall_silent(&mut self, now: Millis, out: &mut Vec<Effect>) {
        self.show_all(now, out);
        while let Some(id) = self.pending.keys().next().cloned() {
            self.withdraw(id, None, out);
        }
        self.watched_as = None;
    }

    fn withdraw(&mut self, id: QuestionId, response: Option<Value>, out: &mut Vec<Effect>) {
        if self.pending.remove(&id).is_some() {
            out.push(Effect::Respond(id.clone(), response));
            self.publish([Update::Withdrawn(id)], out);
        }
    }

    fn ask(
        &mut self,
        id: QuestionId,
        request: Request,
        settings: &BackendSettings,
        now: Millis,
        out: &mut Vec<Effect>,
    ) {
        let task = self.watched_as.clone().filter(|_| self.pending.len() < MAX_PENDING);
        let (question, pending) = match request {
            _ if self.is_stopping => return out.push(Effect::Respond(id, None)),
            Request::Permission(request) => {
                let PermissionRequest { news, options, can_be_ours } = *request;
                let names_ours = news.ours.is_some();
                let tool = self.transcript.requested(news);
                let is_ours = can_be_ours && tool.coordination().is_some() && (names_ours || !tool.is_shared);
                if is_ours || task.is_some() && settings.permission_mode == PermissionMode::Full {
                    return out.push(Effect::Respond(id, options.response(Consent::AllowOnce)));
                }
                let Some(task) = task else { return out.push(Effect::Respond(id, None)) };
                let permission = permission::describe(id.clone(), task, &tool.facts);
                let summary = permission.summary.clone();
                (Question::Permission(permission), Pending::Permission { options, summary })
            }
            Request::Input(asked) => {
                let Some(task) = task else { return out.push(Effect::Respond(id, None)) };
                (Question::Input(asked.describe(id.clone(), task)), Pending::Input(asked))
            }
        };
        self.pending.insert(id, pending);
        self.show_all(now, out);
        self.publish([Update::Asked(question)], out);
    }

    fn conclude(self, end: PromptEnd, settings: &BackendSettings) -> Report {
        let Self { is_stopping, transcript, refused, .. } = self;
        let aftermath = match &end {
            PromptEnd::UnknownSession if transcript.is_blank() => Aftermath::Forgotten,
            PromptEnd::Failed(Trouble::NeedsLogin) => Aftermath::NeedsLogin,
            _ if is_stopping && settings.profile.cancel == Cancel::LeavesCommands && transcript.ran_commands() => {
                Aftermath::CommandsLeft
            }
            _ => Aftermath::None,
        };
        let end = match end {
            PromptEnd::Stopped(_) if transcript.has_failed() => {
                PromptEnd::Failed(Trouble::Refused(transcript.last_words()))
            }
            end => end,
        };
        let (label, refusal) = (&settings.label, refusal(&refused));
        let failed = |words| Err(BackendError::Failed(words));
        let result = match (end, transcript.outcome()) {
            // An answer that crossed the cancellation on its way is the truth about the work.
            (PromptEnd::Stopped(StopReason::EndTurn), Some(mut outcome)) => {
                outcome.content.extend(refusal.map(|refusal| format!("\n\n{refusal}")));
                Ok(outcome)
            }
            _ if is_stopping => Err(BackendError::Cancelled),
            (PromptEnd::Stopped(reason), _) => failed(format!("{label} {}", unfinished(reason, refusal))),
            (PromptEnd::UnknownSession, _) => {
                failed(format!("{label} has lost its session. Check what was done, then retry."))
            }
            (PromptEnd::Failed(trouble), _) => Err(trouble.error(settings)),
        };
        Report::Ended(result, aftermath)
    }
}

fn refusal(refused: &[String]) -> Option<String> {
    // A backtick would end the code span, and let a command pass for our own words.
    let named: Vec<_> =
        refused.iter().take(MAX_REFUSALS_NAMED).map(|what| format!("`{}`", what.replace('`', "'"))).collect();
    let more = if refused.len() > named.len() { ", and more" } else { "" };
    (!named.is_empty()).then(|| format!("Permission was refused for {}{more}.", named.join(", ")))
}

/// Goes on from the agent's name.
fn unfinished(reason: StopReason, refusal: Option<String>) -> String {
    match (reason, refusal) {
        (StopReason::EndTurn | StopReason::Cancelled, Some(refusal)) => format!("stopped without finishing. {refusal}"),
        (StopReason::EndTurn, None) => "ended its turn with no answer. Check that its model works, then retry.".into(),
        (StopReason::MaxTokens, _) => "reached its model's length limit. Ask for a smaller part of the work.".into(),
        (StopReason::MaxTurnRequests, _) => "reached its limit of steps for one turn. Ask it to go on.".into(),
        (StopReason::Refusal, _) => "declined the request. Try putting it differently.".into(),
        _ => "broke off the work by itself. Check what was done, then retry.".into(),
    }
}
