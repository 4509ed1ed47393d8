//! The `backend` actor. It calls the [`BackendPort`], keeps each outcome until the lane has stored it, and
//! supervises the adapter's own actors.

mod run;

use std::{collections::BTreeMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use qwenaudio_protocol::{
    backend::{BackendError, BackendEvent, BackendPort, Consent, Listener, Outcome, TaskRef, Update, Work, WorkStatus},
    health::BackendHealth,
    ids::{OwnerId, QuestionId, TaskId},
    question::{InputAction, InputAnswer, Question},
};

use self::run::Journal;
use crate::{
    Clock, Ids,
    lane::{self, News},
    nursery::{BackendFactory, Children, Errand, Nursery},
    store::Store,
    supervision::{ActorId, Addr, Behavior, Context, Exit, Fault, Job, Kind, Reply},
};

const CANCEL_RETRY: Duration = Duration::from_millis(20);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(4);
const LOST: &str = "The gateway lost track of this task when a part of it restarted, and did not run it again. \
                    Check what was done, and ask again if need be.";

pub(crate) enum Msg {
    Run(Work, Addr<lane::Msg>),
    /// A lane's started tasks. It is told again all that is known of them; its other runs are dropped.
    Reconcile {
        owner: OwnerId,
        lane: Addr<lane::Msg>,
        started: Vec<Started>,
    },
    Cancel(TaskRef),
    Answer(TaskRef, QuestionId, Answer),
    /// The task's end is stored.
    Release(TaskRef),
    Health(Reply<BackendHealth>),
    Close(Reply<()>),
    Event(BackendEvent),
    Finished(TaskRef, Result<Outcome, BackendError>),
    Errand(Errand),
    ChildGone(ActorId),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Started {
    pub task: TaskId,
    pub instruction: Arc<str>,
    pub delegated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Answer {
    Permission(Consent),
    Input(InputAnswer),
    /// The question ended without a decision.
    None,
}

struct Run {
    lane: Addr<lane::Msg>,
    journal: Journal,
    /// The calls to the port that are under way for it.
    calls: Vec<Job>,
}

impl Run {
    fn tell(&self, task: &TaskRef, news: News) {
        self.lane.send(lane::Msg::Event(lane::Event::Backend(task.id.clone(), news)));
    }
}

pub(crate) struct Backend {
    factory: Option<BackendFactory>,
    lent: (Store, Clock, Ids),
    port: Option<(Arc<dyn BackendPort>, Listener)>,
    runs: BTreeMap<TaskRef, Run>,
    children: Children,
    closing: bool,
}

/// A panic in an adapter fails one call.
async fn shielded<T>(call: impl Future<Output = Result<T, BackendError>>) -> Result<T, BackendError> {
    let panicked =
        |_| Err(BackendError::Failed("The agent's adapter crashed. The gateway's log has the cause.".into()));
    AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(panicked)
}

impl Backend {
    pub fn new(factory: Option<BackendFactory>, store: Store, clock: Clock, ids: Ids) -> Self {
        let (runs, children) = Default::default();
        Self { factory, lent: (store, clock, ids), port: None, runs, children, closing: false }
    }

    fn port(&self) -> Option<Arc<dyn BackendPort>> {
        self.port.as_ref().map(|(port, _)| port.clone())
    }

    fn run(&mut self, work: Work, lane: Addr<lane::Msg>, ctx: &mut Context<Self>) {
        if self.closing || self.runs.contains_key(&work.task) {
            return;
        }
        let (task, port) = (work.task.clone(), self.port());
        let call = ctx.job(async move {
            let task = work.task.clone();
            let outcome = shielded(async {
                match port {
                    Some(port) if !work.reattach || port.status(&task).await == WorkStatus::Running => {
                        port.submit(work).await
                    }
                    _ => Err(BackendError::Failed(lane::RESTARTED.into())),
                }
            });
            let outcome = outcome.await;
            Some(Msg::Finished(task, outcome))
        });
        self.runs.insert(task, Run { lane, journal: Journal::default(), calls: vec![call] });
    }

    fn reconcile(&mut self, owner: OwnerId, lane: Addr<lane::Msg>, started: Vec<Started>, ctx: &mut Context<Self>) {
        self.runs.retain(|run, _| run.owner != owner || started.iter().any(|started| started.task == run.id));
        for Started { task, instruction, delegated } in started {
            let task = TaskRef { owner: owner.clone(), id: task };
            match self.runs.get_mut(&task) {
                Some(run) => {
                    run.lane = lane.clone();
                    run.journal.replay().for_each(|news| run.tell(&task, news));
                }
                None if delegated => {
                    self.run(Work { task, instruction, attachments: Vec::new(), reattach: true }, lane.clone(), ctx);
                }
                None => {
                    let lost = News::Ended(Err(BackendError::Failed(LOST.into())));
                    lane.send(lane::Msg::Event(lane::Event::Backend(task.id, lost)));
                }
            }
        }
    }

    fn cancel(&mut self, task: TaskRef, ctx: &mut Context<Self>) {
        let (Some(port), Some(run)) = (self.port(), self.runs.get_mut(&task)) else { return };
        if run.journal.has_ended() {
            return;
        }
        run.calls.push(ctx.job(async move {
            // The adapter may not have seen `submit` yet. The end of the run ends this too.
            while shielded(port.cancel(&task)).await == Err(BackendError::NotFound) {
                tokio::time::sleep(CANCEL_RETRY).await;
            }
            None
        }));
    }

    fn answer(&mut self, task: TaskRef, id: QuestionId, answer: Answer, ctx: &mut Context<Self>) {
        let (Some(port), Some(run)) = (self.port(), self.runs.get_mut(&task)) else { return };
        let Some(Update::Asked(question)) = run.journal.close_question(&id) else { return };
        if answer == Answer::None {
            run.tell(&task, News::Update(Update::Withdrawn(id.clone())));
        }
        ctx.spawn(async move {
            let cancel = InputAnswer { action: InputAction::Cancel, text: None, values: None };
            let call = match (answer, question) {
                (Answer::Permission(consent), _) => port.respond_authorization(&task, &id, consent),
                (Answer::Input(answer), _) => port.respond_input(&task, &id, answer),
                (Answer::None, Question::Permission(_)) => port.respond_authorization(&task, &id, Consent::Cancelled),
                (Answer::None, Question::Input(_)) => port.respond_input(&task, &id, cancel),
            };
            if let Err(error) = shielded(call).await {
                tracing::debug!(task = %task.id, %error, "the agent did not take an answer");
            }
            None
        });
    }

    fn finish(&mut self, task: TaskRef, outcome: Result<Outcome, BackendError>) {
        // Work that a shutdown cuts short is left for the next start, which may be able to reattach it.
        let Some(run) = self.runs.get_mut(&task).filter(|_| outcome.is_ok() || !self.closing) else { return };
        run.calls.clear();
        run.journal.end(outcome.clone());
        run.tell(&task, News::Ended(outcome));
    }
}

impl Behavior for Backend {
    type Msg = Msg;
    const KIND: Kind = Kind::Backend;

    async fn start(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let Some(factory) = &self.factory else { return Ok(()) };
        let ((store, clock, ids), host) = (self.lent.clone(), ctx.addr().clone());
        let port = factory(Nursery { store, clock, ids, host: host.clone() });
        let listener: Listener = Arc::new(move |event| host.send(Msg::Event(event)));
        port.subscribe(&listener);
        self.port = Some((port.clone(), listener));
        ctx.spawn(async move {
            if let Err(error) = shielded(port.start()).await {
                tracing::warn!(%error, "the backend did not start");
            }
            None
        });
        Ok(())
    }

    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        match msg {
            Msg::Run(work, lane) => self.run(work, lane, ctx),
            Msg::Reconcile { owner, lane, started } => self.reconcile(owner, lane, started, ctx),
            Msg::Cancel(task) => self.cancel(task, ctx),
            Msg::Answer(task, id, answer) => self.answer(task, id, answer, ctx),
            Msg::Release(task) => drop(self.runs.remove(&task)),
            Msg::Health(reply) => drop(reply.send(BackendHealth::of(self.port().as_deref()))),
            Msg::Event(BackendEvent { task, update }) => {
                if let Some(run) = self.runs.get_mut(&task) {
                    run.journal.note(&update);
                    run.tell(&task, News::Update(update));
                }
            }
            Msg::Finished(task, outcome) => self.finish(task, outcome),
            Msg::Errand(errand) => errand(&mut self.children, ctx),
            Msg::ChildGone(child) => self.children.forget(child),
            Msg::Close(reply) => {
                self.closing = true;
                let port = self.port();
                ctx.spawn(async move {
                    if let Some(port) = port {
                        let _ = tokio::time::timeout(CLOSE_TIMEOUT, port.close()).await;
                    }
                    let _ = reply.send(());
                    None
                });
            }
        }
        Ok(())
    }

    fn child_exited(child: ActorId, exit: Exit) -> Option<Msg> {
        (exit != Exit::Restarted).then_some(Msg::ChildGone(child))
    }

    fn summary(&self) -> String {
        match &self.port {
            Some((port, _)) => format!("{}, {} runs", port.describe().protocol, self.runs.len()),
            None => "no agent".into(),
        }
    }
}
