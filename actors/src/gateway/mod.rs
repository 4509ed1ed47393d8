//! The way into the actor tree.

mod holds;
mod root;

use std::sync::Arc;

use arc_swap::ArcSwap;
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
pub use holds::HoldChange;
use jiff::tz::TimeZone;
use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    debug::{ActorTree, TurnTiming},
    health::BackendHealth,
    ids::{OwnerId, QuestionId, SessionId, TaskId},
    memory::{Document, Draft},
    notes::{NotesCall, NotesOutput},
    presence::{SuspendRequest, Suspension},
    question::{Decision, Grant, InputAnswer, Question},
    realtime::{Provider, RealtimePort, WakePort},
    task::Task,
    tools::{ErrorCode, ToolError},
    wire::{HistoryMessage, NewReminder},
};

use self::root::Root;
use crate::{
    Clock, Ids, backend,
    client::{self, Outgoing},
    history::History,
    keeper::{self, Documents, TextModel, Warrant},
    lane::{self, Pick, Request, When},
    locale::Locale,
    nursery::BackendFactory,
    owner::{self, Notification},
    permission::{Ruling, Submission},
    records::Plan,
    scheduler,
    store::{Storage, Store},
    supervision::{Addr, Gone, Reply, spawn_root},
    toolbox::Toolbox,
};

/// Shows news that has nobody listening. Must return at once.
pub type Notifier = Arc<dyn Fn(Notification) + Send + Sync>;

/// All that a gateway is made of.
#[derive(Clone)]
pub struct Parts {
    pub limits: Limits,
    pub storage: Arc<dyn Storage>,
    pub realtime: Arc<dyn RealtimePort>,
    /// Without one, no phrase wakes a sleeping session.
    pub wake: Option<Arc<dyn WakePort>>,
    pub notify: Option<Notifier>,
    /// Without one, the assistant can only chat.
    pub backend: Option<BackendFactory>,
    pub documents: Arc<dyn Documents>,
    /// Without one, only what the voice model saves is remembered.
    pub extractor: Option<Arc<dyn TextModel>>,
    pub toolbox: Arc<dyn Toolbox>,
    pub clock: Clock,
    pub ids: Ids,
}

/// What every owner's actors share.
#[derive(Clone)]
pub(crate) struct Services {
    pub limits: Limits,
    pub clock: Clock,
    pub ids: Ids,
    /// Names this run of the gateway.
    pub boot: String,
    pub store: Store,
    pub realtime: Arc<dyn RealtimePort>,
    pub wake: Option<Arc<dyn WakePort>>,
    pub notify: Option<Notifier>,
    /// Written by the root alone. A voice session reads it as it starts, before any audio.
    pub suspension: Arc<ArcSwap<Suspension>>,
    pub documents: Arc<dyn Documents>,
    pub extractor: Option<Arc<dyn TextModel>>,
    pub toolbox: Arc<dyn Toolbox>,
    pub has_agent: bool,
    pub backend: Addr<backend::Msg>,
    pub scheduler: Addr<scheduler::Msg>,
}

impl Services {
    pub async fn backend_health(&self) -> Result<BackendHealth, Gone> {
        self.backend.ask(backend::Msg::Health).await
    }
}

/// A running actor tree.
#[derive(Clone)]
pub struct Gateway {
    root: Addr<root::Msg>,
    services: Services,
    ended: Shared<BoxFuture<'static, ()>>,
}

/// The answer to a question, which is not the one given if the question had already ended.
pub type Answered = Result<Question, ToolError>;

impl Gateway {
    pub async fn start(parts: Parts) -> Result<Self, Gone> {
        let (root, ended) = spawn_root(parts.clock, Root::new(parts));
        let services = root.request(root::Msg::Services).await?;
        Ok(Self { root, services, ended: ended.boxed().shared() })
    }

    /// Closes the backend, syncs the store, and ends every actor.
    pub async fn shutdown(&self) {
        self.root.send(root::Msg::Shutdown);
        self.ended().await;
    }

    /// Unless [`Gateway::shutdown`] was called, the tree has failed for good.
    pub async fn ended(&self) {
        self.ended.clone().await;
    }

    pub fn provider(&self) -> Provider {
        self.services.realtime.describe()
    }

    pub async fn backend_health(&self) -> Result<BackendHealth, ToolError> {
        Ok(self.services.backend_health().await?)
    }

    pub fn suspension(&self) -> Suspension {
        Suspension::clone(&self.services.suspension.load())
    }

    /// Takes or releases every client's microphone on behalf of another program.
    pub async fn hold_input(&self, change: HoldChange, request: SuspendRequest) -> Result<Suspension, ToolError> {
        self.root.request(|reply| root::Msg::Hold(change, request, reply)).await??;
        Ok(self.suspension())
    }

    pub async fn actors(&self) -> ActorTree {
        ActorTree { actors: self.root.node().inspect(self.services.clock.now()).await }
    }

    /// Unlike [`Gateway::actors`], without waiting for any of them.
    #[cfg(test)]
    pub(crate) fn actor_ids(&self) -> Vec<String> {
        self.root.node().labels()
    }

    /// Makes an actor fail. False if there is none with this id.
    pub fn crash(&self, actor: &str) -> bool {
        self.root.node().crash(actor)
    }

    pub(crate) async fn owner(&self, id: &OwnerId) -> Result<Addr<owner::Msg>, ToolError> {
        let owner = self.root.request(|reply| root::Msg::Owner(id.clone(), reply)).await?;
        owner.ok_or_else(|| ToolError::new(ErrorCode::QueueFull, "Too many people are connected. Try again later."))
    }

    async fn ask_lane<T: Send>(
        &self,
        owner: &OwnerId,
        msg: impl Fn(Reply<T>) -> lane::Msg + Send + Sync,
    ) -> Result<T, ToolError> {
        Ok(self.owner(owner).await?.ask(|reply| owner::Msg::Lane(msg(reply))).await?)
    }

    /// Newest first.
    pub async fn tasks(&self, owner: &OwnerId) -> Result<Vec<Task>, ToolError> {
        self.ask_lane(owner, |reply| lane::Msg::Tasks(Pick::All, reply)).await
    }

    pub async fn task(&self, owner: &OwnerId, id: &TaskId) -> Result<Task, ToolError> {
        let mut tasks = self.ask_lane(owner, |reply| lane::Msg::Tasks(Pick::One(id.clone()), reply)).await?;
        tasks.pop().ok_or_else(lane::unknown_task)
    }

    /// Waits until the task has ended, one way or another.
    pub async fn cancel(&self, owner: &OwnerId, id: &TaskId) -> Result<Task, ToolError> {
        self.ask_lane(owner, |reply| lane::Msg::Cancel(Pick::One(id.clone()), reply)).await?;
        self.ask_lane(owner, |reply| lane::Msg::AwaitEnd(id.clone(), reply)).await?;
        self.task(owner, id).await
    }

    /// Does a failed or cancelled task again, as a new one.
    pub async fn retry(&self, owner: &OwnerId, task: &TaskId) -> Result<Task, ToolError> {
        let id = self.services.ids.task();
        let retry = self.ask_lane(owner, |reply| lane::Msg::Retry { task: task.clone(), id: id.clone(), reply });
        self.task(owner, &retry.await??).await
    }

    /// Sets a reminder or a scheduled task, as the voice model's tool does.
    pub async fn schedule(&self, owner: &OwnerId, session: SessionId, new: NewReminder) -> Result<Task, ToolError> {
        let NewReminder { reminder, execute_at, time_zone, action, recurrence } = new;
        let unknown = |_| ToolError::new(ErrorCode::InvalidTime, "timeZone must be an IANA name such as Europe/Paris.");
        let locale = Locale { zone: Some(TimeZone::get(&time_zone).map_err(unknown)?), language: None };
        let (id, when) =
            (self.services.ids.task(), When { execute_at: Some(execute_at), delay_seconds: None, recurrence });
        let plan = Some(Plan::new(&when, action, id.clone(), &locale, self.services.clock.now())?);
        let request = Request { id, session, turn: None, retry_of: None, objective: reminder, plan, call: None };
        let id = self.ask_lane(owner, |reply| lane::Msg::Submit(request.clone(), Vec::new(), reply)).await??;
        self.task(owner, &id).await
    }

    pub async fn turn_timings(&self, owner: &OwnerId) -> Result<Vec<TurnTiming>, ToolError> {
        Ok(self.owner(owner).await?.ask(owner::Msg::Timings).await?)
    }

    /// The task's events from now on.
    pub async fn watch(&self, owner: &OwnerId, task: &TaskId) -> Result<Outgoing, ToolError> {
        let (sink, events) = client::channel();
        let watched = self.owner(owner).await?.ask(|reply| owner::Msg::Watch(task.clone(), sink.clone(), reply));
        let refusal = || ToolError::new(ErrorCode::QueueFull, "Too many event streams are open. Close one first.");
        watched.await?.then_some(events).ok_or_else(refusal)
    }

    pub async fn decide(&self, owner: &OwnerId, permission: &QuestionId, decision: Decision) -> Answered {
        self.answer(owner, permission, Ruling::Permission(decision)).await
    }

    pub async fn provide_input(&self, owner: &OwnerId, request: &QuestionId, answer: InputAnswer) -> Answered {
        self.answer(owner, request, Ruling::Input(answer)).await
    }

    async fn answer(&self, owner: &OwnerId, id: &QuestionId, ruling: Ruling) -> Answered {
        let settled =
            self.ask_lane(owner, |reply| lane::Msg::Answer(id.clone(), Submission::Direct(ruling.clone()), reply));
        Ok(settled.await??.question)
    }

    /// The standing grants, after revoking that of `revoke`.
    pub async fn grants(&self, owner: &OwnerId, revoke: Option<SessionId>) -> Result<Vec<Grant>, ToolError> {
        self.ask_lane(owner, |reply| lane::Msg::Grants { revoke: revoke.clone(), reply }).await
    }

    pub async fn notes(&self, owner: &OwnerId, call: NotesCall) -> Result<NotesOutput, ToolError> {
        let owner = self.owner(owner).await?;
        owner.request(|reply| owner::Msg::Keeper(keeper::Msg::Notes(call, Warrant::Direct, reply))).await?
    }

    /// A memory document, after saving `draft` in its place.
    pub async fn document(&self, owner: &OwnerId, which: Document, draft: Option<Draft>) -> Result<Draft, ToolError> {
        self.owner(owner).await?.request(|reply| owner::Msg::Keeper(keeper::Msg::Draft(which, draft, reply))).await?
    }

    /// Oldest first.
    pub async fn history(&self, owner: OwnerId, session: SessionId) -> Result<Vec<HistoryMessage>, ToolError> {
        Ok(History { store: self.services.store.clone(), owner, session }.messages().await?)
    }
}
