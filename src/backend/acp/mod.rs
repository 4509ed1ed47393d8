//! Agents that speak the Agent Client Protocol over stdio.
//!
//! Each owner has an [`agent`] actor, which decides what runs where and owns at most one process ([`launch`]).
//! Below it, a [`session`] actor stands for each open ACP session and turns its turns into events and outcomes.
//! All that the process writes passes through the agent's mailbox, so it reaches a session in the order written.

mod agent;
mod content;
mod launch;
mod mcp;
mod observation;
mod open;
mod peer;
pub(super) mod process;
mod prompts;
mod records;
mod session;
#[cfg(test)]
mod testing;
mod tools;
mod trouble;
mod wire;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use arc_swap::ArcSwap;
use async_trait::async_trait;
use futures::future::join_all;
use qwenaudio_actors::{nursery::Nursery, supervision::Addr};
use qwenaudio_config::backend::{BackendSettings, PermissionMode};
use qwenaudio_protocol::{
    backend::{
        BackendError, BackendPort, Capabilities, Consent, Description, Health, HealthCode, Listener, Listeners,
        Outcome, TaskRef, Work, WorkStatus,
    },
    ids::{OwnerId, QuestionId, TaskId},
    question::InputAnswer,
};
use tokio::sync::{Semaphore, oneshot};

use self::{
    agent::{Agent, Msg},
    records::Records,
    session::Answer,
    trouble::Trouble,
};

/// An idle agent actor may stop just as it is offered work, which is then offered to its successor.
const MAX_OFFERS: usize = 3;

/// What the port and all its actors have in common.
struct Shared {
    settings: Arc<BackendSettings>,
    nursery: Nursery,
    records: Records,
    listeners: Listeners,
    /// The latest news from any owner's process: they all run the same program.
    health: ArcSwap<Health>,
    /// One permit for each process that may run.
    slots: Semaphore,
}

impl Shared {
    fn set_health(&self, health: Health) {
        self.health.store(Arc::new(health));
    }

    async fn agents(&self) -> impl Iterator<Item = Addr<Msg>> + use<> {
        self.nursery.children().await.unwrap_or_default().into_values()
    }
}

/// Cancels a task whose `submit` is dropped. Nobody would answer its questions, and it would block the next.
struct Interest(Option<(Addr<Msg>, TaskId)>);

impl Drop for Interest {
    fn drop(&mut self) {
        if let Some((agent, task)) = self.0.take() {
            drop(agent.request(|reply| Msg::Cancel(task, reply)));
        }
    }
}

pub struct AcpBackend {
    shared: Arc<Shared>,
    closed: AtomicBool,
}

impl AcpBackend {
    pub fn new(settings: Arc<BackendSettings>, nursery: Nursery) -> Self {
        let shared = Shared {
            records: Records::new(nursery.store.clone(), settings.profile.id),
            listeners: Listeners::default(),
            health: ArcSwap::from_pointee(Health { code: HealthCode::NotStarted, error: None }),
            slots: Semaphore::new(settings.max_processes),
            settings,
            nursery,
        };
        Self { shared: Arc::new(shared), closed: AtomicBool::new(false) }
    }

    async fn agent_of(&self, owner: &OwnerId) -> Result<Addr<Msg>, BackendError> {
        let mut agents = self.shared.nursery.children().await.unwrap_or_default();
        agents.remove(owner.as_str()).ok_or(BackendError::NotFound)
    }

    async fn run(&self, work: Work) -> Result<Outcome, BackendError> {
        for _ in 0..MAX_OFFERS {
            let (shared, owner) = (self.shared.clone(), work.task.owner.clone());
            let make = move || Agent::new(shared.clone(), owner.clone());
            let agent = self.shared.nursery.child(work.task.owner.as_str(), make).await;
            if self.closed.load(Relaxed) {
                return Err(trouble::shutting_down());
            }
            let agent = agent.map_err(|_| trouble::lost_track())?;
            let mut interest = Interest(Some((agent.clone(), work.task.id.clone())));
            let (ending, ended) = oneshot::channel();
            let is_taken = agent.request(|taken| Msg::Submit(work.clone(), ending, taken)).await.is_ok();
            let ended = ended.await;
            interest.0 = None;
            // Once taken it is never offered again, even after a crash: it may have begun, and no task runs twice.
            if is_taken {
                return ended.unwrap_or_else(|_| Err(trouble::lost_track()));
            }
        }
        Err(trouble::lost_track())
    }

    async fn answer(&self, task: &TaskRef, id: &QuestionId, answer: Answer) -> Result<(), BackendError> {
        let sessions = self.agent_of(&task.owner).await?.request(|reply| Msg::SessionsOf(task.id.clone(), reply));
        for session in sessions.await.unwrap_or_default() {
            match session.request(|reply| session::Msg::Answer(id.clone(), answer.clone(), reply)).await {
                Ok(Err(BackendError::NotFound)) | Err(_) => {}
                Ok(answered) => return answered,
            }
        }
        Err(BackendError::NotFound)
    }
}

#[async_trait]
impl BackendPort for AcpBackend {
    fn describe(&self) -> Description {
        let settings = &self.shared.settings;
        Description {
            protocol: settings.profile.id.into(),
            label: settings.label.clone(),
            directory: Some(settings.workspace.display().to_string()),
            model: settings.model.clone(),
            permission_mode: settings.permission_mode.name().into(),
            notices: settings.notices.clone(),
            capabilities: Capabilities {
                permissions: settings.permission_mode != PermissionMode::Full,
                input_requests: true,
                delegation: settings.profile.tools.is_some(),
                backend_ui: false,
            },
        }
    }

    async fn start(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn health(&self) -> Health {
        let Shared { settings, health, .. } = &*self.shared;
        let health = health.load();
        match health.code {
            _ if self.closed.load(Relaxed) => Health { code: HealthCode::Stopped, error: None },
            // Looked for each time, since the user may be installing it right now.
            HealthCode::NotStarted | HealthCode::NotInstalled => match settings.locate() {
                Some(_) => Health { code: HealthCode::NotStarted, error: None },
                None => Trouble::NotInstalled.health(settings),
            },
            _ => Health::clone(&health),
        }
    }

    async fn submit(&self, work: Work) -> Result<Outcome, BackendError> {
        let task = work.task.clone();
        let ended = if work.reattach { Err(trouble::ended_with_gateway()) } else { self.run(work).await };
        if ended == Err(BackendError::Duplicate) || self.closed.load(Relaxed) {
            return ended;
        }
        match ended {
            Err(BackendError::Failed(_)) => self.shared.records.take_result(&task).await.map_or(ended, Ok),
            _ => ended,
        }
    }

    /// A process ends with its gateway. So after a restart, all that can be proved is that a project had finished.
    async fn status(&self, task: &TaskRef) -> WorkStatus {
        let is_live = match self.agent_of(&task.owner).await {
            Ok(agent) => agent.ask(|reply| Msg::Knows(task.id.clone(), reply)).await.unwrap_or(false),
            Err(_) => false,
        };
        if is_live || self.shared.records.result(task).await.is_some() {
            WorkStatus::Running
        } else {
            WorkStatus::Unknown
        }
    }

    async fn cancel(&self, task: &TaskRef) -> Result<(), BackendError> {
        let known = self.agent_of(&task.owner).await?.ask(|reply| Msg::Cancel(task.id.clone(), reply)).await;
        if known == Ok(true) { Ok(()) } else { Err(BackendError::NotFound) }
    }

    async fn respond_authorization(
        &self,
        task: &TaskRef,
        id: &QuestionId,
        answer: Consent,
    ) -> Result<(), BackendError> {
        self.answer(task, id, Answer::Consent(answer)).await
    }

    async fn respond_input(&self, task: &TaskRef, id: &QuestionId, answer: InputAnswer) -> Result<(), BackendError> {
        self.answer(task, id, Answer::Input(answer)).await
    }

    fn subscribe(&self, listener: &Listener) {
        self.shared.listeners.add(listener);
    }

    async fn close(&self) {
        self.closed.store(true, Relaxed);
        join_all(self.shared.agents().await.map(|agent| agent.request(Msg::Close))).await;
    }
}
