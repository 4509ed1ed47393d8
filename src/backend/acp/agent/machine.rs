//! Which turn runs in which session, and when a task has ended. Hand-overs are in [`delegation`](super::delegation).
//!
//! No prompt is sent to a session unless it is idle, and no prompt that the agent may have acted on is sent again.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use agent_client_protocol::v1::schema::SessionId;
use qwenaudio_config::backend::{BackendSettings, RulesIn};
use qwenaudio_protocol::{
    Millis,
    backend::{BackendError, CANCEL_TIMEOUT_MS, Health, HealthCode, Work},
    ids::TaskId,
};

use super::{
    delegation::Ledger,
    lifecycle::{Lifecycle, Phase, Then},
    state::{Effect, Ending, Event, Job, Key, Limit, ProjectProgress, Purpose, Session, SessionState, Stage, Turn},
};
use crate::backend::acp::{
    open::{Listed, Target},
    prompts,
    records::Role,
    session::{Aftermath, Prompt, Report},
    trouble::{self, Trouble},
};

pub struct Machine {
    pub(super) settings: Arc<BackendSettings>,
    pub(super) now: Millis,
    pub(super) effects: Vec<Effect>,
    pub(super) jobs: BTreeMap<TaskId, Job>,
    pub(super) sessions: BTreeMap<Key, Session>,
    /// Tasks that wait for a turn of the coordinator.
    pub(super) queue: VecDeque<TaskId>,
    pub(super) ledger: Ledger,
    process: Lifecycle,
    has_tools: bool,
    is_closed: bool,
    last_key: u64,
}

impl Machine {
    pub fn new(settings: Arc<BackendSettings>, now: Millis) -> Self {
        Self {
            settings,
            now,
            effects: Vec::new(),
            jobs: BTreeMap::new(),
            sessions: BTreeMap::new(),
            queue: VecDeque::new(),
            ledger: Ledger::default(),
            process: Lifecycle::new(now),
            has_tools: false,
            is_closed: false,
            last_key: 0,
        }
    }

    pub fn handle(&mut self, event: Event, now: Millis) -> Vec<Effect> {
        self.now = now;
        match event {
            Event::Submit(work) => self.submit(work),
            Event::Cancel(task) => self.cancel(&task),
            Event::Rest => {
                self.end_process(Then::WaitForWork);
            }
            Event::Close => self.close(),
            Event::Started { has_tools } if self.process.phase == Phase::Starting => {
                (self.process.phase, self.has_tools) = (Phase::Ready { since: now }, has_tools);
                self.set_health(HealthCode::Ready);
            }
            Event::Started { .. } => {}
            Event::Exited(trouble) => self.exited(trouble),
            Event::Report(key, Report::Opened(Ok(listed))) => self.opened(key, listed),
            Event::Report(key, Report::Opened(Err(trouble))) => self.not_opened(key, &trouble),
            Event::Report(key, Report::Calling(call)) => self.witness(key, call),
            Event::Report(key, Report::Ended(result, aftermath)) => self.turn_ended(key, result, aftermath),
            Event::SessionFailed(key) => self.session_failed(key),
            Event::Tool(id, call) => self.receive(id, call),
            Event::Timeout => self.expire(),
        }
        self.advance();
        std::mem::take(&mut self.effects)
    }

    pub fn deadline(&self) -> Option<Millis> {
        let limits = self.sessions.values().filter_map(|session| match session.turn()?.limit {
            Limit::None => None,
            Limit::Until(time) | Limit::StopBy(time) => Some(time),
        });
        limits.chain(self.ledger.deadline()).chain(self.process.launch_time(!self.queue.is_empty())).min()
    }

    /// When the actor may stop, if it has no process, no work and nothing to tell the coordinator.
    pub fn leave_time(&self) -> Option<Millis> {
        self.process.expiry().filter(|_| self.jobs.is_empty() && !self.ledger.has_notes())
    }

    pub fn key_of(&self, native: &SessionId) -> Option<Key> {
        self.sessions.iter().find_map(|(key, session)| session.is(&native.0).then_some(*key))
    }

    /// The open turns that must end before the task can.
    pub fn turns_of(&self, task: &TaskId) -> impl Iterator<Item = (Key, &Turn)> {
        let turns = self.sessions.iter().filter_map(|(key, session)| Some((*key, session.turn()?)));
        turns.filter(move |(_, turn)| turn.task == *task && turn.purpose != Purpose::Recall)
    }

    pub fn is_idle(&self) -> bool {
        self.process.is_ready() && self.jobs.is_empty()
    }

    pub fn is_down(&self) -> bool {
        self.process.phase == Phase::Down
    }

    pub fn summary(&self) -> String {
        let phase = match self.process.phase {
            Phase::Down => "no process",
            Phase::Starting => "starting",
            Phase::Ready { .. } if self.must_end().is_some() => "draining",
            Phase::Ready { .. } => "ready",
            Phase::Ending => "ending",
        };
        format!("{phase}, {} tasks, {} sessions", self.jobs.len(), self.sessions.len())
    }

    fn set_health(&mut self, code: HealthCode) {
        self.effects.push(Effect::Health(Health { code, error: None }));
    }

    fn submit(&mut self, work: Work) {
        let task = work.task.id.clone();
        if self.is_closed {
            return self.effects.push(Effect::Finish(task, Err(trouble::shutting_down())));
        }
        let job =
            Job { work, stage: Stage::Coordinating, project: None, answer: None, stop_by: None, was_resent: false };
        self.jobs.insert(task.clone(), job);
        self.queue.push_back(task);
    }

    fn cancel(&mut self, task: &TaskId) {
        if self.mark_cancelled(task) && !self.recall(task) {
            self.stop_directly(task);
        }
    }

    /// False if the task is unknown, or was cancelled before.
    pub(super) fn mark_cancelled(&mut self, task: &TaskId) -> bool {
        let Some(job) = self.jobs.get_mut(task).filter(|job| job.stop_by.is_none()) else { return false };
        job.stop_by = Some(self.now + CANCEL_TIMEOUT_MS);
        self.queue.retain(|queued| queued != task);
        true
    }

    /// Tells each of the task's turns to stop.
    pub(super) fn stop_turns(&mut self, task: &TaskId) {
        let by = self.jobs.get(task).and_then(|job| job.stop_by).unwrap_or(self.now + CANCEL_TIMEOUT_MS);
        for key in self.turns_of(task).map(|(key, _)| key).collect::<Vec<_>>() {
            self.stop_turn(key, by);
        }
    }

    pub(super) fn stop_turn(&mut self, key: Key, by: Millis) {
        let turn = self.sessions.get_mut(&key).and_then(Session::turn_mut);
        if let Some(turn) = turn.filter(|turn| !matches!(turn.limit, Limit::StopBy(_))) {
            turn.limit = Limit::StopBy(by);
            self.effects.push(Effect::Stop(key));
        }
    }

    fn close(&mut self) {
        self.is_closed = true;
        for task in self.jobs.keys().cloned().collect::<Vec<_>>() {
            // Not `finish`: a finished project's result stays stored, for the next gateway to deliver.
            self.stop_turns(&task);
            self.effects.push(Effect::Finish(task, Err(trouble::shutting_down())));
        }
        self.jobs.clear();
        self.queue.clear();
        self.end_process(Then::WaitForWork);
    }

    fn end_process(&mut self, then: Then) {
        self.retire_all();
        if self.process.end(then) {
            self.effects.push(Effect::Kill);
        }
    }

    fn retire_all(&mut self) {
        self.effects.extend(std::mem::take(&mut self.sessions).into_keys().map(Effect::Retire));
    }

    pub(super) fn retire(&mut self, key: Key) -> Option<Session> {
        self.sessions.remove(&key).inspect(|_| self.effects.push(Effect::Retire(key)))
    }

    fn exited(&mut self, trouble: Option<Trouble>) {
        // A task that was next in line when the start failed would only make it fail again.
        let is_opening = |session: &Session| session.role != Role::Project && session.listed.is_none();
        let was_starting = self.process.phase == Phase::Starting || self.sessions.values().any(is_opening);
        let trouble = match (self.process.exited(self.now), trouble) {
            (true, Some(Trouble::Exited(how))) if self.process.is_in_crash_loop() => Trouble::CrashLoop(how),
            (true, Some(Trouble::Exited(how))) if was_starting => Trouble::CannotStart(how),
            (true, Some(trouble)) => trouble,
            _ => return,
        };
        self.effects.push(Effect::Health(trouble.health(&self.settings)));
        let error = trouble.error(&self.settings);
        for key in self.sessions.keys().copied().collect::<Vec<_>>() {
            self.project_not_opened(key, error.to_string());
            self.lose_turn(key, error.clone());
        }
        self.retire_all();
        if was_starting {
            self.fail_queue(&error);
        }
    }

    fn fail_queue(&mut self, error: &BackendError) {
        while let Some(task) = self.queue.pop_front() {
            self.jobs.entry(task.clone()).and_modify(|job| job.answer = Some(Err(error.clone())));
            self.settle(&task);
        }
    }

    pub(super) fn open(&mut self, target: Target) -> Key {
        self.last_key += 1;
        let key = Key(self.last_key);
        self.sessions.insert(key, Session { role: target.role(), listed: None, state: SessionState::Opening });
        self.effects.push(Effect::Open(key, target));
        key
    }

    fn opened(&mut self, key: Key, listed: Listed) {
        if let Some(session) = self.sessions.get_mut(&key) {
            (session.listed, session.state) = (Some(listed), SessionState::Idle);
            self.begin_project(key);
        }
    }

    fn not_opened(&mut self, key: Key, trouble: &Trouble) {
        match self.retire(key).map(|session| session.role) {
            None => {}
            Some(Role::Project) => self.project_not_opened(key, trouble.words(&self.settings)),
            Some(_) => {
                self.fail_queue(&trouble.error(&self.settings));
                self.give_up_process(trouble);
            }
        }
    }

    /// Agents read their settings and credentials as they start, so the next task gets a new process.
    fn give_up_process(&mut self, trouble: &Trouble) {
        self.effects.push(Effect::Health(trouble.health(&self.settings)));
        self.process.spoiled = Some(Then::WaitForWork);
    }

    fn session_failed(&mut self, key: Key) {
        match self.sessions.get(&key).map(|session| &session.state) {
            Some(SessionState::Opening) => self.not_opened(key, &Trouble::Gateway(trouble::lost_track().to_string())),
            Some(SessionState::Idle) => drop(self.retire(key)),
            _ => self.lose_turn(key, trouble::lost_track()),
        }
    }

    /// Stops waiting for a turn, whose end will not come or not in time.
    fn lose_turn(&mut self, key: Key, error: BackendError) {
        if let Some(turn) = self.leave_turn(key, SessionState::Stuck) {
            self.record(key, &turn, Err(error));
        }
    }

    fn leave_turn(&mut self, key: Key, next: SessionState) -> Option<Turn> {
        match std::mem::replace(&mut self.sessions.get_mut(&key)?.state, next) {
            SessionState::Busy(turn) => Some(turn),
            _ => None,
        }
    }

    fn turn_ended(&mut self, key: Key, result: Ending, aftermath: Aftermath) {
        let turn = self.leave_turn(key, SessionState::Idle);
        match aftermath {
            Aftermath::None if result.is_ok() => self.process.did_work(),
            Aftermath::None => {}
            Aftermath::Forgotten => drop(self.retire(key)),
            Aftermath::NeedsLogin => self.give_up_process(&Trouble::NeedsLogin),
            Aftermath::CommandsLeft => self.process.spoiled = Some(Then::Restart),
        }
        let Some(turn) = turn else { return };
        if let (Aftermath::Forgotten, Purpose::Work | Purpose::Finalize) = (aftermath, turn.purpose)
            && let Some(job) = self.jobs.get_mut(&turn.task).filter(|job| job.stop_by.is_none())
            && job.project.is_none() == (turn.purpose == Purpose::Work)
            && !std::mem::replace(&mut job.was_resent, true)
        {
            return self.queue.push_front(turn.task);
        }
        self.record(key, &turn, result);
    }

    fn record(&mut self, key: Key, turn: &Turn, result: Ending) {
        let Some(job) = self.jobs.get_mut(&turn.task) else { return };
        match (turn.purpose, &mut job.project) {
            (Purpose::Work | Purpose::Finalize, _) => job.answer = Some(result),
            (Purpose::Project, Some(project)) if project.session == key => {
                project.progress = ProjectProgress::Ended(result);
            }
            (Purpose::Project, _) => {}
            (Purpose::Recall, _) => return self.stop_directly(&turn.task),
        }
        self.settle(&turn.task);
    }

    fn expire(&mut self) {
        self.refuse_unwitnessed();
        for key in self.sessions.keys().copied().collect::<Vec<_>>() {
            let Some(turn) = self.sessions.get(&key).and_then(Session::turn) else { continue };
            let (task, purpose) = (turn.task.clone(), turn.purpose);
            match turn.limit {
                Limit::Until(time) if time <= self.now => {
                    self.stop_turn(key, self.now + CANCEL_TIMEOUT_MS);
                    self.stop_directly(&task);
                }
                Limit::StopBy(time) if time <= self.now => {
                    self.leave_turn(key, SessionState::Stuck);
                    let is_cancelled = self.jobs.get(&task).is_some_and(|job| job.stop_by.is_some());
                    if is_cancelled && purpose != Purpose::Recall {
                        self.finish(&task, Err(trouble::did_not_stop(&self.settings.label)));
                    }
                    self.settle(&task);
                }
                _ => {}
            }
        }
    }

    pub(super) fn finish(&mut self, task: &TaskId, result: Ending) {
        self.stop_turns(task);
        let Some(job) = self.jobs.remove(task) else { return };
        if job.stage == Stage::Finalizing {
            self.effects.push(Effect::ForgetResult(task.clone()));
        }
        self.close_project(job.project, &result);
        self.effects.push(Effect::Finish(task.clone(), result));
    }

    fn must_end(&self) -> Option<Then> {
        let is_stuck = self.sessions.values().any(|session| matches!(session.state, SessionState::Stuck));
        self.process.spoiled.or(is_stuck.then_some(Then::Restart))
    }

    /// Takes whichever step is now possible.
    fn advance(&mut self) {
        if self.process.launch_time(!self.queue.is_empty()).is_some_and(|time| time <= self.now) {
            self.process.launched();
            self.set_health(HealthCode::Starting);
            self.effects.push(Effect::Launch);
        }
        if !self.process.is_ready() {
            return;
        }
        match self.must_end().filter(|_| !self.sessions.values().any(Session::is_working)) {
            Some(then) => self.end_process(then),
            None => {
                self.dispatch();
                self.release_spare_projects();
            }
        }
    }

    fn dispatch(&mut self) {
        let lane = || self.sessions.iter().filter(|(_, session)| session.role != Role::Project);
        if self.queue.is_empty() || lane().any(|(_, session)| session.is_working()) {
            return;
        }
        let idle =
            |role| lane().find(|(_, session)| session.role == role && matches!(session.state, SessionState::Idle));
        let coordinator = lane().find(|(_, session)| session.role == Role::Coordinator);
        match coordinator.and(idle(Role::Coordinator).or(idle(Role::StandIn))) {
            Some((&key, _)) => self.begin_next(key),
            None => drop(self.open(if coordinator.is_some() { Target::StandIn } else { Target::Coordinator })),
        }
    }

    fn begin_next(&mut self, key: Key) {
        let Some(task) = self.queue.pop_front() else { return };
        let Some(job) = self.jobs.get(&task) else { return };
        let mut prompt = Prompt { task: Some(task.clone()), paragraphs: self.ledger.take_notes(), ..Prompt::default() };
        let purpose = match job.project.as_ref().map(|project| &project.progress) {
            Some(ProjectProgress::Ended(Ok(outcome))) => {
                prompt.paragraphs.push(prompts::finalize(&job.work.instruction, &outcome.content));
                prompt.artifacts = outcome.artifacts.clone();
                Purpose::Finalize
            }
            _ => {
                if self.has_tools && self.settings.profile.tools.is_some_and(|tools| tools.rules == RulesIn::EachPrompt)
                {
                    prompt.paragraphs.insert(0, prompts::RULES.into());
                }
                let has_preface = !prompt.paragraphs.is_empty();
                prompt.paragraphs.extend(has_preface.then(|| prompts::REQUEST.into()));
                prompt.paragraphs.push(job.work.instruction.to_string());
                prompt.attachments = job.work.attachments.clone();
                Purpose::Work
            }
        };
        self.begin(key, task, purpose, Limit::None, prompt);
    }

    pub(super) fn begin(&mut self, key: Key, task: TaskId, purpose: Purpose, limit: Limit, prompt: Prompt) {
        let tag = match purpose {
            Purpose::Work | Purpose::Recall => "work",
            Purpose::Project => "project",
            Purpose::Finalize => "final",
        };
        if let Some(session) = self.sessions.get_mut(&key) {
            session.state = SessionState::Busy(Turn { task, purpose, limit, calling: Vec::new() });
            self.effects.push(Effect::Prompt(key, Prompt { tag, ..prompt }));
        }
    }
}
