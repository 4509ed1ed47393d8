//! Work that the coordinator hands to a project session: the tools' answers, and the way back to the user.
//!
//! A task is delegated because a tool call succeeded, and complete because that project's turn ended. Nothing that a
//! model writes can do either.

use std::collections::VecDeque;

use agent_client_protocol::v1::schema::SessionId;
use qwenaudio_config::backend::Reach;
use qwenaudio_protocol::{
    Millis,
    backend::{BackendError, CANCEL_TIMEOUT_MS, Outcome, Update},
    ids::TaskId,
};
use serde_json::{Value, json};

use super::{
    machine::Machine,
    state::{
        CallId, Effect, Ending, Key, Limit, Project, ProjectProgress, Purpose, Session, SessionState, Stage, Turn,
    },
};
use crate::backend::acp::{
    observation::shown,
    open::{MAX_TITLE_CHARS, Target},
    prompts,
    records::Role,
    session::Prompt,
    tools::{ToolCall, ToolResult, Which},
};

/// How long the coordinator has to cancel a project before the gateway does.
pub const RECALL_MS: Millis = 5000;
/// A call comes over HTTP, and can overtake the update that shows it.
pub const WITNESS_MS: Millis = 3000;
pub const MAX_PROJECTS: usize = 8;
const MAX_IDLE_PROJECTS: usize = 2;
const MAX_REMEMBERED: usize = 32;
const BUSY: &str = "That session is busy. Say so, or start a new one.";
const CANCELLED: &str = "The request was cancelled.";
const NOT_COORDINATOR: &str = "You are not the coordinator of an open request. Do the work yourself.";

/// What is remembered of delegations beside the tasks themselves.
#[derive(Default)]
pub struct Ledger {
    /// Calls that the coordinator's turn has yet to show, each with the time at which it is refused.
    unwitnessed: VecDeque<(Millis, CallId, ToolCall)>,
    /// What the coordinator is to be told, once.
    notes: VecDeque<String>,
    /// The last report on each delegation that has ended.
    ended: VecDeque<Value>,
}

fn push_bounded<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == MAX_REMEMBERED {
        list.pop_front();
    }
    list.push_back(item);
}

impl Ledger {
    pub fn deadline(&self) -> Option<Millis> {
        self.unwitnessed.front().map(|(until, ..)| *until)
    }

    pub fn has_notes(&self) -> bool {
        !self.notes.is_empty()
    }

    pub fn take_notes(&mut self) -> Vec<String> {
        self.notes.drain(..).collect()
    }
}

impl Which {
    fn matches(&self, report: &Value) -> bool {
        let fits = |wanted: &Option<String>, key| wanted.as_ref().is_none_or(|id| id.is_empty() || report[key] == **id);
        fits(&self.delegation_id, "delegation_id") && fits(&self.session_id, "session_id")
    }
}

impl Machine {
    fn reply(&mut self, call: CallId, result: ToolResult) {
        self.effects.push(Effect::Reply(call, result));
    }

    fn coordinating_turn(&mut self) -> Option<&mut Turn> {
        self.sessions.values_mut().filter(|session| session.role != Role::Project).find_map(Session::turn_mut)
    }

    pub(super) fn receive(&mut self, id: CallId, call: ToolCall) {
        let must_be_shown = self.settings.profile.tools.is_some_and(|tools| tools.reach == Reach::SameDirectory);
        let has_room = self.ledger.unwitnessed.len() < MAX_REMEMBERED;
        let Some(turn) = self.coordinating_turn() else { return self.reply(id, Err(NOT_COORDINATOR.into())) };
        let shown = turn.calling.iter().position(|shown| *shown == call).map(|index| turn.calling.remove(index));
        match shown {
            None if must_be_shown && has_room => self.ledger.unwitnessed.push_back((self.now + WITNESS_MS, id, call)),
            None if must_be_shown => self.reply(id, Err(NOT_COORDINATOR.into())),
            _ => self.serve(id, call),
        }
    }

    /// The turn in session `key` shows that it makes this call.
    pub(super) fn witness(&mut self, key: Key, call: ToolCall) {
        let session = self.sessions.get_mut(&key).filter(|session| session.role != Role::Project);
        let Some(turn) = session.and_then(Session::turn_mut) else { return };
        let held = &mut self.ledger.unwitnessed;
        match held.iter().position(|(_, _, held)| *held == call).and_then(|index| held.remove(index)) {
            Some((_, id, call)) => self.serve(id, call),
            None if turn.calling.len() < MAX_REMEMBERED => turn.calling.push(call),
            None => {}
        }
    }

    pub(super) fn refuse_unwitnessed(&mut self) {
        while let Some((_, id, _)) = self.ledger.unwitnessed.pop_front_if(|(until, ..)| *until <= self.now) {
            self.reply(id, Err(NOT_COORDINATOR.into()));
        }
    }

    fn serve(&mut self, id: CallId, call: ToolCall) {
        let result = match call {
            ToolCall::List { query, limit } => return self.effects.push(Effect::Search { call: id, query, limit }),
            ToolCall::Status(which) => self.status(&which),
            ToolCall::Cancel(which) => self.cancel_by_tool(&which),
            ToolCall::Start { prompt, title } => {
                let title =
                    shown(title.as_ref().filter(|title| !title.trim().is_empty()).unwrap_or(&prompt), MAX_TITLE_CHARS);
                let Err(why) = self.hand_over(id, prompt, Target::NewProject { title }) else { return };
                Err(why.into())
            }
            ToolCall::Send { session_id, prompt } => {
                let Err(why) = self.hand_over(id, prompt, Target::Project(SessionId::new(session_id))) else { return };
                Err(why.into())
            }
        };
        self.reply(id, result);
    }

    fn hand_over(&mut self, call: CallId, prompt: String, target: Target) -> Result<(), &'static str> {
        let turn = self.coordinating_turn().filter(|turn| turn.purpose == Purpose::Work && turn.limit == Limit::None);
        let task = turn.ok_or("This turn cannot hand work over. Give your answer.")?.task.clone();
        if self.jobs.get(&task).is_none_or(|job| job.project.is_some()) {
            return Err("This request has been handed over already. End your turn.");
        }
        if prompt.trim().is_empty() {
            return Err("The prompt is empty. Give the whole instruction.");
        }
        if self.jobs.values().filter(|job| job.project.is_some()).count() >= MAX_PROJECTS {
            return Err("Too many projects are running. Do the work yourself, or say that it must wait.");
        }
        let open = if let Target::Project(native) = &target { self.key_of(native) } else { None };
        let session = match open.and_then(|key| Some((key, self.sessions.get(&key)?))) {
            Some((key, Session { role: Role::Project, state: SessionState::Idle, .. })) => key,
            Some(_) => return Err(BUSY),
            None => self.open(target),
        };
        let (id, progress) = (format!("delegation_{}", call.0.simple()), ProjectProgress::Opening { call, prompt });
        self.jobs
            .entry(task)
            .and_modify(|job| job.project = Some(Project { id, session, title: String::new(), progress }));
        self.begin_project(session);
        Ok(())
    }

    /// The task that waits for this session to open.
    fn opener_of(&self, key: Key) -> Option<TaskId> {
        let waits =
            |project: &Project| project.session == key && matches!(project.progress, ProjectProgress::Opening { .. });
        self.jobs.iter().find_map(|(task, job)| job.project.as_ref().is_some_and(waits).then(|| task.clone()))
    }

    /// Sends the project's prompt, if its session is open.
    pub(super) fn begin_project(&mut self, key: Key) {
        let Some(task) = self.opener_of(key) else { return };
        let Some(listed) = self.sessions.get(&key).and_then(|session| session.listed.as_ref()) else { return };
        // Two requests can each have begun to open one session before either knew of the other.
        if self.sessions.iter().any(|(other, session)| *other != key && session.is(&listed.session_id.0)) {
            self.retire(key);
            return self.project_not_opened(key, BUSY.into());
        }
        let Some(job) = self.jobs.get_mut(&task) else { return };
        let Some(project) = &mut job.project else { return };
        let ProjectProgress::Opening { call, prompt } =
            std::mem::replace(&mut project.progress, ProjectProgress::Running)
        else {
            return;
        };
        project.title = shown(if listed.title.is_empty() { &prompt } else { &listed.title }, MAX_TITLE_CHARS);
        let attachments = job.work.attachments.clone();
        let prompt = Prompt { task: Some(task.clone()), paragraphs: vec![prompt], attachments, ..Prompt::default() };
        let started = self.jobs.get(&task).and_then(|job| Some(self.report(job.project.as_ref()?, "started")));
        self.begin(key, task.clone(), Purpose::Project, Limit::None, prompt);
        self.reply(call, Ok(started.into()));
        self.settle(&task);
    }

    pub(super) fn project_not_opened(&mut self, key: Key, why: String) {
        if let Some(task) = self.opener_of(key) {
            self.abandon_opening(&task, why);
            self.settle(&task);
        }
    }

    fn abandon_opening(&mut self, task: &TaskId, why: String) {
        let is_opening = |project: &mut Project| matches!(project.progress, ProjectProgress::Opening { .. });
        let project = self.jobs.get_mut(task).and_then(|job| job.project.take_if(is_opening));
        if let Some(Project { progress: ProjectProgress::Opening { call, .. }, .. }) = project {
            self.reply(call, Err(why));
        }
    }

    fn report(&self, project: &Project, status: &str) -> Value {
        let listed = self.sessions.get(&project.session).and_then(|session| session.listed.as_ref());
        json!({
            "status": status,
            "delegation_id": project.id,
            "session_id": listed.map(|listed| &listed.session_id),
            "title": project.title,
            "directory": listed.map(|listed| listed.directory.to_string_lossy()),
        })
    }

    /// The delegations that have not ended.
    fn reports(&self, which: &Which) -> Vec<(TaskId, Value)> {
        let reports = self.jobs.iter().filter_map(|(task, job)| {
            let project = job.project.as_ref()?;
            let status = match &project.progress {
                ProjectProgress::Ended(result) => status_of(result),
                _ if job.stop_by.is_some() => "cancelling",
                _ => "running",
            };
            Some((task.clone(), self.report(project, status)))
        });
        reports.filter(|(_, report)| which.matches(report)).collect()
    }

    fn status(&self, which: &Which) -> ToolResult {
        let ended = self.ledger.ended.iter().rev().filter(|report| which.matches(report)).cloned();
        let mut all: Vec<_> = self.reports(which).into_iter().map(|(_, report)| report).chain(ended).collect();
        match (all.is_empty(), which.matches(&Value::Null)) {
            (_, true) => Ok(json!({ "delegations": all })),
            (false, false) => Ok(all.swap_remove(0)),
            (true, false) => Err("No such work is running, or has ended lately.".into()),
        }
    }

    fn cancel_by_tool(&mut self, which: &Which) -> ToolResult {
        let mut running = self.reports(which);
        running.retain(|(_, report)| report["status"] == "running" || report["status"] == "cancelling");
        let (task, mut report) = match running.pop() {
            Some(_) if !running.is_empty() => return Err("Several projects are running. Give a delegation_id.".into()),
            Some(found) => found,
            None => return self.status(which),
        };
        self.abandon_opening(&task, CANCELLED.into());
        if self.coordinating_turn().is_some_and(|turn| turn.task == task && turn.purpose == Purpose::Work) {
            // It has thought better of its own hand-over, so its turn answers the request after all.
            if let Some(project) = self.jobs.get_mut(&task).and_then(|job| job.project.take()) {
                self.stop_turn(project.session, self.now + CANCEL_TIMEOUT_MS);
                self.close_project(Some(project), &Err(BackendError::Cancelled));
            }
        } else {
            self.mark_cancelled(&task);
            self.stop_turns(&task);
            self.settle(&task);
        }
        report["status"] = "cancelling".into();
        Ok(report)
    }

    fn running_project(&self, task: &TaskId) -> Option<&Project> {
        let project = self.jobs.get(task)?.project.as_ref()?;
        let turn = self.sessions.get(&project.session)?.turn()?;
        (turn.task == *task && turn.limit == Limit::None).then_some(project)
    }

    /// Asks the coordinator to cancel the task's project. False if it is not free to.
    pub(super) fn recall(&mut self, task: &TaskId) -> bool {
        let is_free =
            |session: &Session| session.role == Role::Coordinator && matches!(session.state, SessionState::Idle);
        let key = self.sessions.iter().find_map(|(key, session)| is_free(session).then_some(*key));
        let Some(key) = key.filter(|_| self.queue.is_empty() && self.coordinating_turn().is_none()) else {
            return false;
        };
        let Some(project) = self.running_project(task) else { return false };
        let prompt = Prompt { paragraphs: vec![prompts::recall(&project.title, &project.id)], ..Prompt::default() };
        self.begin(key, task.clone(), Purpose::Recall, Limit::Until(self.now + RECALL_MS), prompt);
        true
    }

    /// Stops the task's turns without the coordinator, which is told afterwards if its project was still running.
    pub(super) fn stop_directly(&mut self, task: &TaskId) {
        if let Some(note) = self.running_project(task).map(|project| prompts::was_cancelled(&project.title)) {
            push_bounded(&mut self.ledger.notes, note);
        }
        self.abandon_opening(task, CANCELLED.into());
        self.stop_turns(task);
        self.settle(task);
    }

    /// Moves the task on, if nothing that it waits for is still under way.
    pub(super) fn settle(&mut self, task: &TaskId) {
        let purposes: Vec<_> = self.turns_of(task).map(|(_, turn)| turn.purpose).collect();
        if self.queue.contains(task) || purposes.iter().any(|purpose| *purpose != Purpose::Project) {
            return;
        }
        let Some(job) = self.jobs.get_mut(task) else { return };
        let is_cancelled = job.stop_by.is_some();
        if let Some(Project { title, progress: ProjectProgress::Running | ProjectProgress::Ended(_), .. }) =
            &job.project
            && job.stage == Stage::Coordinating
            && !is_cancelled
        {
            job.stage = Stage::Delegated;
            self.effects.push(Effect::Publish(task.clone(), Update::Delegated { title: title.clone() }));
        }
        let result = match (job.project.as_ref().map(|project| &project.progress), job.stage) {
            _ if !purposes.is_empty() => return,
            (Some(ProjectProgress::Opening { .. } | ProjectProgress::Running), _) => return,
            (None, _) => job.answer.take().unwrap_or(Err(BackendError::Cancelled)),
            (Some(ProjectProgress::Ended(Ok(project))), Stage::Finalizing) => match job.answer.take() {
                Some(Ok(Outcome { content, artifacts })) => {
                    Ok(Outcome { content, artifacts: [project.artifacts.clone(), artifacts].concat() })
                }
                _ if is_cancelled => Err(BackendError::Cancelled),
                _ => Ok(project.clone()),
            },
            (Some(ProjectProgress::Ended(Ok(project))), _) if !is_cancelled => {
                (job.stage, job.answer) = (Stage::Finalizing, None);
                self.effects.push(Effect::KeepResult(task.clone(), project.clone()));
                self.effects.push(Effect::Publish(task.clone(), Update::Finalizing));
                return self.queue.push_back(task.clone());
            }
            (Some(ProjectProgress::Ended(result)), _) => result.clone(),
        };
        if let (Some(project), Err(BackendError::Failed(_)), false) = (&job.project, &result, is_cancelled) {
            push_bounded(&mut self.ledger.notes, prompts::has_failed(&project.title));
        }
        let result = result.map(|outcome| self.without_ids(task, outcome));
        self.finish(task, result);
    }

    /// The coordinator was told the delegation's ids, and may repeat them though it was asked not to.
    fn without_ids(&self, task: &TaskId, mut outcome: Outcome) -> Outcome {
        let project = self.jobs.get(task).and_then(|job| job.project.as_ref());
        let report = project.map(|project| self.report(project, "")).unwrap_or_default();
        // A short id could be any word or number of the answer.
        let ids =
            ["delegation_id", "session_id"].iter().filter_map(|key| report[key].as_str()).filter(|id| id.len() >= 8);
        for id in ids {
            outcome.content = outcome.content.replace(id, "…");
        }
        outcome
    }

    pub(super) fn close_project(&mut self, project: Option<Project>, result: &Ending) {
        if let Some(report) = project.map(|project| self.report(&project, status_of(result))) {
            push_bounded(&mut self.ledger.ended, report);
        }
    }

    /// Each open session costs the agent memory, so only the latest few idle ones are kept.
    pub(super) fn release_spare_projects(&mut self) {
        let is_needed =
            |key: Key| self.jobs.values().any(|job| job.project.as_ref().is_some_and(|project| project.session == key));
        let idle = self.sessions.iter().filter(|(key, session)| {
            session.role == Role::Project && matches!(session.state, SessionState::Idle) && !is_needed(**key)
        });
        for key in idle.rev().skip(MAX_IDLE_PROJECTS).map(|(key, _)| *key).collect::<Vec<_>>() {
            let listed = self.retire(key).and_then(|session| session.listed);
            self.effects.extend(listed.map(|listed| Effect::Release(listed.session_id)));
        }
    }
}

fn status_of(result: &Ending) -> &'static str {
    match result {
        Ok(_) => "completed",
        Err(BackendError::Cancelled) => "cancelled",
        Err(_) => "failed",
    }
}
