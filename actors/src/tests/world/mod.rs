//! A gateway on fakes. Each `async` step lets the actors run until they have nothing left to do.

mod caller;
pub mod fakes;
pub mod personal;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use caller::Caller;
use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    Millis,
    backend::{BackendError, Consent, Outcome, TaskRef, Update, Work},
    ids::{QuestionId, TaskId},
    question::{Category, InputAnswer, Permission, Question, QuestionStatus},
    task::Task,
    wire::Hello,
};
use tokio::sync::mpsc;

use self::fakes::{Call, FakeAgent, Finish, MemoryDisk, Switchboard};
use self::personal::{FakeFiles, FakeModel, FakeTools};
use crate::{Clock, Gateway, Ids, Notification, Parts};

/// 2030-03-08T12:00:00Z, a Friday.
pub const EPOCH: Millis = 1_899_201_600_000;
pub const OWNER: &str = "owner";

pub async fn pass(ms: Millis) {
    tokio::time::sleep(Duration::from_millis(ms)).await;
}

/// Paused time moves only when every task is waiting.
pub async fn settle() {
    pass(1).await;
}

pub struct Run {
    pub work: Work,
    pub finish: Option<Finish>,
    pub is_told_to_stop: bool,
}

impl Run {
    pub fn is_open(&self) -> bool {
        self.finish.as_ref().is_some_and(|finish| !finish.is_closed())
    }

    pub fn end(&mut self, outcome: Result<&str, BackendError>) {
        let outcome = outcome.map(|content| Outcome { content: content.into(), artifacts: Vec::new() });
        self.finish.take().map(|finish| finish.send(outcome));
    }
}

pub struct World {
    pub gateway: Gateway,
    pub parts: Parts,
    pub disk: Arc<MemoryDisk>,
    pub agent: Arc<FakeAgent>,
    pub files: Arc<FakeFiles>,
    pub extractor: Arc<FakeModel>,
    pub tools: Arc<FakeTools>,
    switchboard: Arc<Switchboard>,
    calls: mpsc::UnboundedReceiver<Call>,
    pub notifications: mpsc::UnboundedReceiver<Notification>,
    /// Every `submit` so far.
    pub runs: Vec<Run>,
    pub consents: Vec<(QuestionId, Consent)>,
    pub inputs: Vec<(QuestionId, InputAnswer)>,
}

pub fn permission(task: &TaskId, id: &str) -> Question {
    Question::Permission(Permission {
        id: id.into(),
        work_id: task.clone(),
        status: QuestionStatus::Pending,
        category: Category::Run,
        summary: "run make".into(),
        operation: Default::default(),
    })
}

impl World {
    pub async fn new() -> Self {
        Self::with(Limits::default()).await
    }

    pub async fn with(limits: Limits) -> Self {
        let (disk, switchboard) = (Arc::<MemoryDisk>::default(), Arc::<Switchboard>::default());
        let (sender, calls) = mpsc::unbounded_channel();
        let agent = Arc::new(FakeAgent { calls: sender, listeners: Default::default(), remembers: false.into() });
        let (port, (desktop, notifications)) = (agent.clone(), mpsc::unbounded_channel());
        let (files, extractor, tools): (Arc<FakeFiles>, Arc<FakeModel>, Arc<FakeTools>) = Default::default();
        let parts = Parts {
            limits,
            storage: disk.clone(),
            realtime: switchboard.clone(),
            wake: None,
            notify: Some(Arc::new(move |notification| drop(desktop.send(notification)))),
            backend: Some(Arc::new(move |_| port.clone())),
            documents: files.clone(),
            extractor: Some(extractor.clone()),
            toolbox: tools.clone(),
            clock: Clock::virtual_from(EPOCH),
            ids: Ids::counted(),
        };
        let gateway = Gateway::start(parts.clone()).await.unwrap();
        let (runs, consents, inputs) = Default::default();
        Self {
            gateway,
            parts,
            disk,
            agent,
            files,
            extractor,
            tools,
            switchboard,
            calls,
            notifications,
            runs,
            consents,
            inputs,
        }
    }

    /// Ends every actor where it stands, forgets all that was not synced, and starts again after `downtime`.
    pub async fn cut_power(&mut self, downtime: Millis) {
        self.gateway.crash("gateway-1");
        self.gateway.ended().await;
        settle().await;
        self.disk.cut_power();
        pass(downtime).await;
        self.gateway = Gateway::start(self.parts.clone()).await.unwrap();
        self.settle().await;
    }

    pub async fn crash(&mut self, kind: &str) {
        let actor = self.gateway.actors().await.actors.into_iter().find(|actor| actor.kind == kind).unwrap();
        self.gateway.crash(&actor.id);
        self.settle().await;
    }

    pub async fn settle(&mut self) {
        settle().await;
        while self.take_call().is_some() {}
    }

    /// Records the agent's next call. Gives the index of the run, if that call began one.
    pub fn take_call(&mut self) -> Option<Option<usize>> {
        match self.calls.try_recv().ok()? {
            Call::Submit(work, finish) => {
                self.runs.push(Run { work, finish: Some(finish), is_told_to_stop: false });
                return Some(Some(self.runs.len() - 1));
            }
            Call::Cancel(task) => {
                self.runs.iter_mut().filter(|run| run.work.task == task).for_each(|run| run.is_told_to_stop = true);
            }
            Call::Consent(id, consent) => self.consents.push((id, consent)),
            Call::Input(id, answer) => self.inputs.push((id, answer)),
        }
        Some(None)
    }

    pub fn dial(&self, owner: &str, session: &str, hello: Hello) -> Caller {
        let (name, (sender, lines)) = (format!("c{}", self.parts.ids.number()), mpsc::unbounded_channel());
        let mut callers = BTreeMap::clone(&self.switchboard.0.load());
        callers.insert(name.clone(), sender);
        self.switchboard.0.store(Arc::new(callers));
        Caller::new(&self.gateway, owner, session, Hello { locale: Some(name), ..hello }, lines)
    }

    /// A client that holds the voice, connected to its provider.
    pub async fn caller(&self) -> Caller {
        let time_zone = Some("America/New_York".into());
        self.connect("main", Hello { voice_enabled: Some(true), takeover: Some(true), time_zone, ..Hello::default() })
            .await
    }

    pub async fn reader(&self, session: &str) -> Caller {
        self.connect(session, Hello { text_only: Some(true), ..Hello::default() }).await
    }

    pub async fn connect(&self, session: &str, hello: Hello) -> Caller {
        let mut caller = self.dial(OWNER, session, hello);
        caller.reconnect().await;
        caller
    }

    /// A caller whose one request is with the agent, in a room that has gone quiet.
    pub async fn working() -> (Self, Caller, TaskId) {
        let mut world = Self::new().await;
        let mut caller = world.caller().await;
        let task = caller.request("build it").await;
        pass(1000).await;
        world.settle().await;
        (world, caller, task)
    }

    pub async fn started(&mut self) -> Vec<&str> {
        self.settle().await;
        self.runs.iter().map(|run| &*run.work.instruction).collect()
    }

    pub async fn end(&mut self, task: &TaskId, outcome: Result<&str, BackendError>) {
        self.settle().await;
        self.runs.iter_mut().rfind(|run| run.work.task.id == *task).expect("it has not started").end(outcome);
        self.settle().await;
    }

    pub async fn publish(&mut self, task: &TaskId, update: Update) {
        self.agent.listeners.publish(&TaskRef { owner: OWNER.into(), id: task.clone() }, update);
        self.settle().await;
    }

    pub async fn task(&self, id: &TaskId) -> Task {
        self.gateway.task(&OWNER.into(), id).await.unwrap()
    }
}
