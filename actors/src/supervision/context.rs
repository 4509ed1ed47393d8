//! What a running actor owns besides its state: children, background work and a timer.

use std::{
    collections::BTreeMap,
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::FutureExt;
use qwenaudio_protocol::Millis;
use ractor::{ActorCell, ActorRef, ActorRuntime};
use tokio::task::{AbortHandle, JoinSet};

use super::{
    ActorId, Addr, Behavior, Fault, Node,
    addr::Envelope,
    node::Control,
    policy::{Budget, Ruling},
    shell::{Launch, Shell},
};
use crate::Clock;

/// Timers do not count a machine's sleep, so a far deadline is looked at again this often.
const MAX_NAP_MS: Millis = 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It failed, and a new one has its address. What it knew must be told again.
    Restarted,
    /// It failed, and will not be back.
    Abandoned,
    /// It obeyed [`Context::stop`].
    Stopped,
}

/// Background work, which ends when this is dropped.
pub struct Job(AbortHandle);

impl Drop for Job {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// What all actors of one tree share.
#[derive(Clone)]
pub(super) struct Tree {
    clock: Clock,
    last_id: Arc<AtomicU64>,
}

impl Tree {
    fn address<B: Behavior>(&self, name: String) -> Addr<B::Msg> {
        Addr::new(Node::new(ActorId(self.last_id.fetch_add(1, Relaxed) + 1), B::KIND, name))
    }
}

type Launcher = Box<dyn FnMut(ActorCell, Millis) -> Option<ractor::ActorId> + Send>;

struct Child {
    node: Arc<Node>,
    incarnation: Option<ractor::ActorId>,
    launch: Launcher,
    budget: Budget,
    stopping: bool,
}

pub struct Context<B: Behavior> {
    addr: Addr<B::Msg>,
    myself: ActorRef<Envelope<B::Msg>>,
    tree: Tree,
    children: BTreeMap<ActorId, Child>,
    work: JoinSet<()>,
    timer: Option<(Millis, Job)>,
}

/// Starts the top of a tree. The future ends when it does.
pub fn spawn_root<B: Behavior>(clock: Clock, behavior: B) -> (Addr<B::Msg>, impl Future<Output = ()> + Send + use<B>) {
    let tree = Tree { clock, last_id: Arc::default() };
    let addr = tree.address::<B>(B::KIND.name().into());
    let launch = Launch { behavior, addr: addr.clone(), tree, delay: 0 };
    let spawned = ActorRuntime::spawn_instant(None, Shell::default(), launch).ok();
    let started = spawned.map(|(actor, started)| {
        addr.point_to(actor);
        started
    });
    let ended = async {
        if let Some(started) = started
            && let Ok(Ok(running)) = started.await
        {
            let _ = running.await;
        }
    };
    (addr, ended)
}

impl<B: Behavior> Context<B> {
    pub(super) fn new(addr: Addr<B::Msg>, myself: ActorRef<Envelope<B::Msg>>, tree: Tree) -> Self {
        Self { addr, myself, tree, children: BTreeMap::new(), work: JoinSet::new(), timer: None }
    }

    pub fn now(&self) -> Millis {
        self.tree.clock.now()
    }

    pub fn addr(&self) -> &Addr<B::Msg> {
        &self.addr
    }

    /// Starts a child. `make` is called again for each restart that the child's kind allows.
    pub fn supervise<C: Behavior>(
        &mut self,
        name: impl Into<String>,
        mut make: impl FnMut() -> C + Send + 'static,
    ) -> Addr<C::Msg> {
        let addr = self.tree.address::<C>(name.into());
        let (address, tree) = (addr.clone(), self.tree.clone());
        let mut launch: Launcher = Box::new(move |parent, delay| {
            let launch = Launch { behavior: make(), addr: address.clone(), tree: tree.clone(), delay };
            // Only a name that is taken can be refused, and ours have none.
            let (actor, _) = ActorRuntime::spawn_linked_instant(None, Shell::default(), launch, parent).ok()?;
            let incarnation = actor.get_id();
            address.point_to(actor);
            Some(incarnation)
        });
        let incarnation = launch(self.myself.get_cell(), 0);
        let child = Child { node: addr.node.clone(), incarnation, launch, budget: Budget::default(), stopping: false };
        self.children.insert(addr.id(), child);
        self.publish_children();
        addr
    }

    /// Stops a child once it has handled what is already in its mailbox.
    pub fn stop(&mut self, child: ActorId) {
        if let Some(child) = self.children.get_mut(&child) {
            child.stopping = true;
            child.node.control(Control::Stop);
        }
    }

    /// Ends this actor, and so all below it. For the root: any other exit is a failure to the parent.
    pub fn quit(&self) {
        self.myself.stop(None);
    }

    /// Runs `work` beside the mailbox, and handles the message that it gives. If it panics, the actor fails.
    pub fn spawn(&mut self, work: impl Future<Output = Option<B::Msg>> + Send + 'static) {
        self.start_work(work);
    }

    /// Like [`Context::spawn`], for work that may have to end before the actor does.
    pub fn job(&mut self, work: impl Future<Output = Option<B::Msg>> + Send + 'static) -> Job {
        Job(self.start_work(work))
    }

    fn start_work(&mut self, work: impl Future<Output = Option<B::Msg>> + Send + 'static) -> AbortHandle {
        while self.work.try_join_next().is_some() {}
        let addr = self.addr.clone();
        self.work.spawn(async move {
            match AssertUnwindSafe(work).catch_unwind().await {
                Ok(Some(msg)) => addr.send(msg),
                Ok(None) => {}
                Err(_) => addr.node.control(Control::Crash),
            }
        })
    }

    /// A deadline that only moves later leaves the timer alone, so a stream of messages costs no timer work.
    pub(super) fn arm(&mut self, deadline: Option<Millis>) {
        let Some(due) = deadline.filter(|due| self.timer.as_ref().is_none_or(|(armed, _)| due < armed)) else {
            return;
        };
        let (node, nap) = (self.addr.node.clone(), due.saturating_sub(self.now()).min(MAX_NAP_MS));
        let job = self.job(async move {
            tokio::time::sleep(Duration::from_millis(nap)).await;
            node.control(Control::Timeout);
            None
        });
        self.timer = Some((due, job));
    }

    pub(super) fn disarm(&mut self) {
        self.timer = None;
    }

    pub(super) fn rule_on_exit(&mut self, who: ractor::ActorId, cause: &str) -> Result<Option<B::Msg>, Fault> {
        let now = self.now();
        let Some((&id, child)) = self.children.iter_mut().find(|(_, child)| child.incarnation == Some(who)) else {
            return Ok(None);
        };
        let actor = child.node.label();
        let exit = match (!child.stopping).then(|| child.budget.spend(child.node.kind, now)) {
            None => Exit::Stopped,
            Some(Ruling::Escalate) => return Err(format!("{actor} keeps failing: {cause}").into()),
            Some(Ruling::Abandon) => {
                tracing::warn!(actor, cause, "an actor failed");
                Exit::Abandoned
            }
            Some(Ruling::RestartAfter(delay)) => {
                tracing::warn!(actor, cause, delay, "an actor failed and restarts");
                child.node.restarts.fetch_add(1, Relaxed);
                child.incarnation = (child.launch)(self.myself.get_cell(), delay);
                Exit::Restarted
            }
        };
        if exit != Exit::Restarted {
            self.children.remove(&id);
            self.publish_children();
        }
        Ok(B::child_exited(id, exit))
    }

    fn publish_children(&self) {
        self.addr.node.children.store(Arc::new(self.children.values().map(|child| child.node.clone()).collect()));
    }
}
