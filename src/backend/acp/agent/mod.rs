//! The `agent` actor: one owner's process, sessions and tasks. Its decisions are in [`machine`].

mod delegation;
mod lifecycle;
mod machine;
mod state;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use agent_client_protocol::v1::schema::{ElicitationId, SessionId};
use machine::Machine;
use qwenaudio_actors::supervision::{ActorId, Addr, Behavior, Context, Exit, Fault, Kind, Reply};
use qwenaudio_protocol::{
    Millis,
    backend::{BackendError, Outcome, TaskRef, Work},
    ids::{OwnerId, TaskId},
};
pub use state::Key;
use state::{CallId, Effect, Event};
use tokio::sync::oneshot;

use super::{
    Shared, launch,
    open::Sessions,
    peer::Peer,
    session::{self, Report, Session},
    tools::{ToolCall, ToolResult},
    trouble::Trouble,
    wire::Inbound,
};

type Ending = Reply<Result<Outcome, BackendError>>;

pub enum Msg {
    /// The last reply is given before anything is done. Without it, the work has not been taken.
    Submit(Work, Ending, Reply<()>),
    /// Answers whether the task is known.
    Cancel(TaskId, Reply<bool>),
    Knows(TaskId, Reply<bool>),
    /// The sessions in which the task has a turn open.
    SessionsOf(TaskId, Reply<Vec<Addr<session::Msg>>>),
    /// Another owner needs a process. Answers whether this one is idle, and so ends.
    MakeRoom(Reply<bool>),
    /// Answers once the process is gone.
    Close(Reply<()>),
    Started(Box<Peer>),
    Exited(Option<Trouble>),
    Inbound(SessionId, Inbound),
    Visited(ElicitationId),
    Tool(ToolCall, Reply<ToolResult>),
    Report(Key, Report),
    SessionFailed(ActorId),
}

pub struct Agent {
    shared: Arc<Shared>,
    owner: OwnerId,
    machine: Machine,
    /// The process is ended by dropping this.
    running: Option<oneshot::Sender<()>>,
    peer: Option<Peer>,
    sessions: BTreeMap<Key, Addr<session::Msg>>,
    endings: BTreeMap<TaskId, Ending>,
    calls: BTreeMap<CallId, Reply<ToolResult>>,
    closers: Vec<Reply<()>>,
    /// It has asked to be stopped, and so takes nothing on.
    is_leaving: bool,
}

impl Agent {
    pub fn new(shared: Arc<Shared>, owner: OwnerId) -> Self {
        Self {
            machine: Machine::new(shared.settings.clone(), shared.nursery.clock.now()),
            shared,
            owner,
            running: None,
            peer: None,
            sessions: BTreeMap::new(),
            endings: BTreeMap::new(),
            calls: BTreeMap::new(),
            closers: Vec::new(),
            is_leaving: false,
        }
    }

    fn task(&self, id: TaskId) -> TaskRef {
        TaskRef { owner: self.owner.clone(), id }
    }

    fn tell(&self, key: Key, msg: session::Msg) {
        if let Some(session) = self.sessions.get(&key) {
            session.send(msg);
        }
    }

    /// Serves what needs no decision, and turns the rest into an event.
    fn event_of(&mut self, msg: Msg) -> Option<Event> {
        match msg {
            Msg::Inbound(native, inbound) => self.tell(self.machine.key_of(&native)?, session::Msg::Inbound(inbound)),
            Msg::Visited(page) => {
                for key in self.sessions.keys() {
                    self.tell(*key, session::Msg::Inbound(Inbound::Visited(page.clone())));
                }
            }
            Msg::Knows(task, reply) => drop(reply.send(self.endings.contains_key(&task))),
            Msg::SessionsOf(task, reply) => {
                let sessions = self.machine.turns_of(&task).filter_map(|(key, _)| self.sessions.get(&key).cloned());
                let _ = reply.send(sessions.collect());
            }
            Msg::Submit(work, reply, taken) => {
                let _ = taken.send(());
                if self.endings.contains_key(&work.task.id) {
                    let _ = reply.send(Err(BackendError::Duplicate));
                    return None;
                }
                self.endings.insert(work.task.id.clone(), reply);
                return Some(Event::Submit(work));
            }
            Msg::Cancel(task, reply) => {
                let _ = reply.send(self.endings.contains_key(&task));
                return Some(Event::Cancel(task));
            }
            Msg::MakeRoom(reply) => {
                let is_idle = self.machine.is_idle();
                let _ = reply.send(is_idle);
                return is_idle.then_some(Event::Rest);
            }
            Msg::Close(reply) => {
                self.closers.push(reply);
                return Some(Event::Close);
            }
            Msg::Started(peer) => {
                let has_tools = self.peer.insert(*peer).tools.is_some();
                return Some(Event::Started { has_tools });
            }
            Msg::Exited(trouble) => {
                (self.running, self.peer) = (None, None);
                return Some(Event::Exited(trouble));
            }
            Msg::Tool(call, reply) => {
                let id = CallId(self.shared.nursery.ids.next());
                self.calls.insert(id, reply);
                return Some(Event::Tool(id, call));
            }
            Msg::Report(key, report) => return Some(Event::Report(key, report)),
            Msg::SessionFailed(actor) => {
                return self
                    .sessions
                    .iter()
                    .find_map(|(key, addr)| (addr.id() == actor).then_some(Event::SessionFailed(*key)));
            }
        }
        None
    }

    fn run(&mut self, event: Event, ctx: &mut Context<Self>) -> Result<(), Fault> {
        for effect in self.machine.handle(event, ctx.now()) {
            self.perform(effect, ctx)?;
        }
        if self.machine.is_down() {
            for closer in self.closers.drain(..) {
                let _ = closer.send(());
            }
        }
        Ok(())
    }

    fn perform(&mut self, effect: Effect, ctx: &mut Context<Self>) -> Result<(), Fault> {
        let (shared, owner) = (self.shared.clone(), self.owner.clone());
        let peer = self.peer.clone().ok_or("there is no process");
        match effect {
            Effect::Launch => {
                let (running, stop) = oneshot::channel();
                self.running = Some(running);
                let process = launch::run(shared, ctx.addr().clone(), stop);
                ctx.spawn(async { Some(Msg::Exited(process.await)) });
            }
            Effect::Kill => self.running = None,
            Effect::Health(health) => {
                tracing::info!(code = ?health.code, error = health.error, "the agent's health changed");
                shared.set_health(health);
            }
            Effect::Open(key, target) => {
                let name = target.role().name();
                let start = session::Start { shared, owner, agent: ctx.addr().clone(), key, peer: peer?, target };
                self.sessions.insert(key, ctx.supervise(name, move || Session::new(start.clone())));
            }
            Effect::Prompt(key, prompt) => self.tell(key, session::Msg::Prompt(prompt)),
            Effect::Stop(key) => self.tell(key, session::Msg::Stop),
            Effect::Release(native) => peer?.close(&native),
            Effect::Retire(key) => self.sessions.remove(&key).iter().for_each(|session| ctx.stop(session.id())),
            Effect::Publish(task, update) => shared.listeners.publish(&self.task(task), update),
            Effect::KeepResult(task, outcome) => shared.records.keep_result(&self.task(task), outcome),
            Effect::ForgetResult(task) => shared.records.forget_result(&self.task(task)),
            Effect::Finish(task, result) => drop(self.endings.remove(&task).map(|reply| reply.send(result))),
            Effect::Reply(call, result) => drop(self.calls.remove(&call).map(|reply| reply.send(result))),
            Effect::Search { call, query, limit } => {
                let (reply, peer) = (self.calls.remove(&call), peer?);
                ctx.spawn(async move {
                    let _ = reply?
                        .send(Sessions { shared: &shared, peer: &peer, owner: &owner }.search(query, limit).await);
                    None
                });
            }
        }
        Ok(())
    }
}

impl Behavior for Agent {
    type Msg = Msg;
    const KIND: Kind = Kind::Agent;

    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        if self.is_leaving {
            return Ok(());
        }
        self.event_of(msg).map_or(Ok(()), |event| self.run(event, ctx))
    }

    fn deadline(&self) -> Option<Millis> {
        self.machine.deadline().into_iter().chain(self.machine.leave_time()).min().filter(|_| !self.is_leaving)
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        self.run(Event::Timeout, ctx)?;
        self.is_leaving = self.machine.leave_time().is_some_and(|time| time <= ctx.now());
        if self.is_leaving {
            // Awaited, so that whoever is turned away from now on finds the name free.
            self.shared.nursery.stop(self.owner.as_str()).await?;
        }
        Ok(())
    }

    fn child_exited(child: ActorId, exit: Exit) -> Option<Msg> {
        (exit == Exit::Abandoned).then_some(Msg::SessionFailed(child))
    }

    fn summary(&self) -> String {
        self.machine.summary()
    }
}
