//! The `lane` actor: one owner's tasks. It supervises an actor for each open question.

mod approval;
mod commands;
mod desk;
mod entry;
mod machine;
mod plan;

use std::collections::BTreeMap;

pub(crate) use approval::describe_call;
pub(crate) use commands::{Pick, Request, unknown_task};
pub(crate) use entry::holds_a_slot;
pub(crate) use machine::{Event, MAX_ARTIFACTS, News, RESTARTED};
pub(crate) use plan::When;
use qwenaudio_protocol::{
    Millis,
    backend::{self as port, BackendError, TaskRef, Work},
    ids::{OwnerId, QuestionId, SessionId, TaskId},
    input::Attachment,
    question::{Grant, Question},
    task::{Task, TaskStatus},
    tools::{ErrorCode, TaskBrief, Timed, ToolError},
};

use self::{
    commands::Intake,
    entry::Change,
    machine::{Effect, Lane},
};
use crate::{
    backend,
    gateway::Services,
    outbox, owner,
    permission::{self, PermissionActor, Ruling, Submission},
    records::{self, Notice, TaskFiles, TaskRecord},
    scheduler,
    store::{Durability, StoreError, Write},
    supervision::{ActorId, Addr, Behavior, Context, Exit, Fault, Kind, Reply},
    toolbox,
};

const NO_AGENT: &str = "No coding agent is connected, so I can talk but not do work. To add one, set AGENT_PROTOCOL \
                        in config.env, for example to opencode, and restart the gateway.";

pub(crate) type Outcome<T> = Reply<Result<T, ToolError>>;

pub(crate) enum Msg {
    Event(Event),
    /// The reply is the task that stands for the request: another one, if the request is a repeat.
    Submit(Request, Vec<Attachment>, Outcome<TaskId>),
    Retry {
        task: TaskId,
        id: TaskId,
        reply: Outcome<TaskId>,
    },
    Cancel(Pick, Reply<Vec<TaskId>>),
    Tasks(Pick, Reply<Vec<Task>>),
    Briefs(Pick, Reply<Vec<TaskBrief>>),
    /// Replies when the task has ended, or at once if it is unknown.
    AwaitEnd(TaskId, Reply<()>),
    Answer(QuestionId, Submission, Outcome<Settled>),
    Ruled(QuestionId, Ruling, Outcome<Settled>),
    /// Revokes the conversation's standing grant, if one is named, and lists the others.
    Grants {
        revoke: Option<SessionId>,
        reply: Reply<Vec<Grant>>,
    },
    IsIdle(Reply<bool>),
    QuestionFailed(ActorId),
}

pub(crate) struct Settled {
    pub question: Question,
    /// None if the question had ended before this answer.
    pub ruling: Option<Ruling>,
}

pub(crate) struct LaneActor {
    lane: Lane,
    services: Services,
    owner: Addr<owner::Msg>,
    outbox: Addr<outbox::Msg>,
    questions: BTreeMap<QuestionId, Addr<permission::Msg>>,
    awaiting_end: Vec<(TaskId, Reply<()>)>,
}

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        Self::new(ErrorCode::Unavailable, error.to_string())
    }
}

impl LaneActor {
    pub fn new(id: OwnerId, services: Services, owner: Addr<owner::Msg>, outbox: Addr<outbox::Msg>) -> Self {
        let lane = Lane::new(id, services.boot.clone(), services.limits);
        Self { lane, services, owner, outbox, questions: BTreeMap::new(), awaiting_end: Vec::new() }
    }

    fn task_ref(&self, id: TaskId) -> TaskRef {
        TaskRef { owner: self.lane.owner.clone(), id }
    }

    async fn files(&self, task: &TaskId) -> Result<Vec<Attachment>, StoreError> {
        let files = self.services.store.get::<TaskFiles>(&[self.lane.owner.as_str(), task.as_str()]).await?;
        Ok(files.unwrap_or_default().0)
    }

    /// A task's state, its notice and its files are one write.
    async fn store(&mut self, change: Change, files: Vec<Attachment>) -> Result<(), StoreError> {
        let TaskRecord { owner, id, status, .. } = &change.record;
        let path = [owner.as_str(), id.as_str()];
        let mut writes: Vec<_> =
            [&change.record].into_iter().chain(&change.successor).flat_map(records::put_task).collect();
        writes.extend(change.notice.clone().map(|notice| Write::put(&path, notice)));
        writes.extend((!files.is_empty()).then(|| Write::put(&path, TaskFiles(files))));
        writes.extend((*status == TaskStatus::Completed).then(|| Write::delete::<TaskFiles>(&path)));
        // After a power cut these fail just as the state before them does, so they need not wait for the disk.
        let is_passing = matches!(status, TaskStatus::Running | TaskStatus::Finalizing | TaskStatus::Cancelling);
        self.services.store.commit(writes, if is_passing { Durability::Written } else { Durability::Synced }).await?;
        tracing::info!(task = %id, ?status, "a task changed");
        self.lane.stored(change, self.services.clock.now());
        Ok(())
    }

    async fn submit(&mut self, request: Request, files: Vec<Attachment>, now: Millis) -> Result<TaskId, ToolError> {
        let is_work = request.call.is_none() && request.plan.as_ref().is_none_or(|plan| plan.action == Timed::Task);
        if is_work && !self.services.has_agent {
            return Err(ToolError::new(ErrorCode::BackendUnavailable, NO_AGENT));
        }
        match self.lane.intake(request, now)? {
            Intake::Known(id) => Ok(id),
            Intake::New(change) => {
                let id = change.record.id.clone();
                self.store(*change, files).await?;
                Ok(id)
            }
        }
    }

    async fn retry(&mut self, task: TaskId, id: TaskId, now: Millis) -> Result<TaskId, ToolError> {
        let request = self.lane.retry(&task, id)?;
        let files = self.files(&task).await?;
        self.submit(request, files, now).await
    }

    fn settled_before(&self, id: &QuestionId) -> Result<Settled, ToolError> {
        let question = self.lane.desk.settled(id).cloned();
        let unknown = || ToolError::new(ErrorCode::NotFound, "There is no such request. It may have ended.");
        Ok(Settled { question: question.ok_or_else(unknown)?, ruling: None })
    }

    async fn perform(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        while let Some(effect) = self.lane.poll() {
            if let Some(effect) = self.lane.divert(effect, ctx.now()) {
                self.perform_one(effect, ctx).await?;
            }
        }
        let is_over = |(task, reply): &mut (TaskId, Reply<()>)| {
            reply.is_closed() || self.lane.entry(task).is_none_or(entry::Entry::has_ended)
        };
        self.awaiting_end.extract_if(.., is_over).for_each(|(_, reply)| _ = reply.send(()));
        Ok(())
    }

    async fn perform_one(&mut self, effect: Effect, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let (backend, owner, lane) = (&self.services.backend, &self.lane.owner, ctx.addr());
        match effect {
            Effect::Store(change) => {
                if self.store(*change, Vec::new()).await.is_err() {
                    self.lane.not_stored(ctx.now());
                }
            }
            Effect::Forget(tasks) => {
                let writes = tasks.iter().flat_map(|task| records::forget_task(owner, task)).collect();
                // What cannot be deleted now is pruned again at the next start.
                let _ = self.services.store.commit(writes, Durability::Written).await;
                self.outbox.send(outbox::Msg::Event(outbox::Event::Forgotten(tasks)));
            }
            Effect::Run(id, instruction) => {
                let attachments = self.files(&id).await?;
                let work = Work { task: self.task_ref(id), instruction, attachments, reattach: false };
                backend.send(backend::Msg::Run(work, lane.clone()));
            }
            Effect::Call(id, call) => {
                let tools = self.services.toolbox.clone();
                ctx.spawn(async move {
                    let outcome = match toolbox::run(&*tools, &call).await {
                        Ok(content) => Ok(port::Outcome { content, artifacts: Vec::new() }),
                        Err(error) => Err(BackendError::Failed(error.user_message)),
                    };
                    Some(Msg::Event(Event::Backend(id, News::Ended(outcome))))
                });
            }
            Effect::Reconcile(started) => {
                backend.send(backend::Msg::Reconcile { owner: owner.clone(), lane: lane.clone(), started });
            }
            Effect::Cancel(id) => backend.send(backend::Msg::Cancel(self.task_ref(id))),
            Effect::Release(id) => backend.send(backend::Msg::Release(self.task_ref(id))),
            Effect::Answer(task, id, answer) => backend.send(backend::Msg::Answer(self.task_ref(task), id, answer)),
            Effect::Demand(demand) => {
                self.services.scheduler.send(scheduler::Msg { owner: owner.clone(), demand, lane: lane.clone() });
            }
            Effect::Announce(notice) => self.outbox.send(outbox::Msg::Event(outbox::Event::Added(notice))),
            Effect::Publish(event) => self.owner.send(owner::Msg::Publish(event)),
            Effect::Grants(grants) => self.owner.send(owner::Msg::Grants(grants)),
            Effect::Note(brief) => {
                if let Some(entry) = self.lane.entry(&brief.task_id) {
                    self.owner.send(owner::Msg::Note(entry.record.session.clone(), brief));
                }
            }
            Effect::Questions { settled } => {
                let first = self.lane.desk.pending.first().and_then(|question| {
                    Some((self.lane.entry(question.task())?.record.session.clone(), question.clone()))
                });
                self.owner.send(owner::Msg::Question { first, settled });
            }
            Effect::OpenQuestion(question) => {
                let (id, task) = (question.id().clone(), self.task_ref(question.task().clone()));
                let (lane, backend) = (lane.clone(), backend.clone());
                let make = move || PermissionActor::new(question.clone(), task.clone(), lane.clone(), backend.clone());
                self.questions.insert(id.clone(), ctx.supervise(id.as_str(), make));
            }
            Effect::CloseQuestion(id) => {
                if let Some(question) = self.questions.remove(&id) {
                    ctx.stop(question.id());
                }
            }
        }
        Ok(())
    }
}

impl Behavior for LaneActor {
    type Msg = Msg;
    const KIND: Kind = Kind::Lane;

    async fn start(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let (store, path) = (&self.services.store, [self.lane.owner.as_str()]);
        let (records, notices) = (store.load::<TaskRecord>(&path), store.load::<Notice>(&path));
        let (records, notices) = (records.await?, notices.await?);
        self.lane.recover(records, &notices, ctx.now());
        // The last lane may have failed between storing a result and telling of it.
        self.outbox.send(outbox::Msg::Reload);
        self.perform(ctx).await
    }

    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let now = ctx.now();
        match msg {
            Msg::Event(event) => self.lane.handle(event, now),
            Msg::Submit(request, files, reply) => drop(reply.send(self.submit(request, files, now).await)),
            Msg::Retry { task, id, reply } => drop(reply.send(self.retry(task, id, now).await)),
            Msg::Cancel(pick, reply) => {
                let cancelled = self.lane.cancel(&pick, now);
                self.perform(ctx).await?;
                let _ = reply.send(cancelled);
            }
            Msg::Tasks(pick, reply) => drop(reply.send(self.lane.tasks(&pick, now))),
            Msg::Briefs(pick, reply) => drop(reply.send(self.lane.briefs(&pick, now))),
            Msg::AwaitEnd(task, reply) => self.awaiting_end.push((task, reply)),
            Msg::Answer(id, submission, reply) => match self.questions.get(&id) {
                Some(question) => question.send(permission::Msg { submission, reply }),
                None => drop(reply.send(self.settled_before(&id))),
            },
            Msg::Ruled(id, ruling, reply) => {
                let settled = self.lane.settle(&id, ruling.clone(), now);
                self.perform(ctx).await?;
                let settled = settled.map(|question| Settled { question, ruling: Some(ruling) });
                let _ = reply.send(settled.map_or_else(|| self.settled_before(&id), Ok));
            }
            Msg::Grants { revoke, reply } => {
                self.lane.revoke(|grant| Some(&grant.session_id) == revoke.as_ref());
                let _ = reply.send(self.lane.desk.grants.clone());
            }
            Msg::IsIdle(reply) => {
                let is_idle = self.lane.desk.grants.is_empty() && self.lane.entries.iter().all(entry::Entry::has_ended);
                let _ = reply.send(is_idle);
            }
            Msg::QuestionFailed(child) => {
                if let Some((id, _)) = self.questions.iter().find(|(_, question)| question.id() == child) {
                    self.lane.withdraw_question(id, now);
                }
            }
        }
        self.perform(ctx).await
    }

    fn deadline(&self) -> Option<Millis> {
        self.lane.deadline()
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        self.lane.handle_timeout(ctx.now());
        self.perform(ctx).await
    }

    fn child_exited(child: ActorId, exit: Exit) -> Option<Msg> {
        (exit == Exit::Abandoned).then_some(Msg::QuestionFailed(child))
    }

    fn summary(&self) -> String {
        let count = |is: fn(&entry::Entry) -> bool| self.lane.entries.iter().filter(|entry| is(entry)).count();
        let (active, started) = (count(entry::Entry::is_active), count(entry::Entry::is_started));
        let (queued, ended) = (active - started, count(entry::Entry::has_ended));
        format!(
            "{started} started, {queued} queued, {} scheduled, {ended} ended",
            self.lane.entries.len() - active - ended
        )
    }
}
