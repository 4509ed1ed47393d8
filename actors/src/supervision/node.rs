//! An actor's place in the tree, with its counters. It outlives restarts.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use arc_swap::{ArcSwap, ArcSwapOption};
use futures::future::join_all;
use qwenaudio_protocol::{
    Millis,
    debug::{ActorInfo, ActorStatus},
};
use tokio::sync::oneshot;

use super::Kind;

const STUCK_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ActorId(pub(super) u64);

/// What can be sent to an actor of any kind. It waits its turn in the mailbox.
pub(super) enum Control {
    Timeout,
    Inspect(oneshot::Sender<String>),
    Crash,
    Stop,
}

pub(super) type Controller = Box<dyn Fn(Control) + Send + Sync>;

pub struct Node {
    pub(super) id: ActorId,
    pub(super) kind: Kind,
    pub(super) name: String,
    pub(super) children: ArcSwap<Vec<Arc<Node>>>,
    pub(super) controller: ArcSwapOption<Controller>,
    pub(super) mailbox: AtomicUsize,
    pub(super) handled: AtomicU64,
    pub(super) restarts: AtomicU32,
    /// 0 while it is starting.
    pub(super) started_at: AtomicU64,
}

impl Node {
    pub(super) fn new(id: ActorId, kind: Kind, name: String) -> Self {
        Self {
            id,
            kind,
            name,
            children: ArcSwap::default(),
            controller: ArcSwapOption::empty(),
            mailbox: AtomicUsize::new(0),
            handled: AtomicU64::new(0),
            restarts: AtomicU32::new(0),
            started_at: AtomicU64::new(0),
        }
    }

    pub(super) fn label(&self) -> String {
        format!("{}-{}", self.kind.name(), self.id.0)
    }

    pub(super) fn control(&self, control: Control) {
        if let Some(controller) = &*self.controller.load() {
            controller(control);
        }
    }

    /// This node and all below it, depth first, each with its parent's label.
    fn walk(self: &Arc<Self>) -> Vec<(Arc<Self>, Option<String>)> {
        let (mut found, mut stack) = (Vec::new(), vec![(self.clone(), None)]);
        while let Some((node, parent)) = stack.pop() {
            stack.extend(node.children.load().iter().rev().map(|child| (child.clone(), Some(node.label()))));
            found.push((node, parent));
        }
        found
    }

    pub async fn inspect(self: &Arc<Self>, now: Millis) -> Vec<ActorInfo> {
        join_all(self.walk().into_iter().map(|(node, parent)| async move { node.info(parent, now).await })).await
    }

    async fn info(&self, parent: Option<String>, now: Millis) -> ActorInfo {
        let (mailbox, started_at) = (self.mailbox.load(Relaxed), self.started_at.load(Relaxed));
        let (status, state) = if started_at == 0 {
            (ActorStatus::Starting, String::new())
        } else {
            let (reply, summary) = oneshot::channel();
            self.control(Control::Inspect(reply));
            match tokio::time::timeout(STUCK_AFTER, summary).await {
                Ok(Ok(summary)) => (ActorStatus::Running, summary),
                Ok(Err(_)) => (ActorStatus::Starting, String::new()),
                Err(_) => (ActorStatus::Stuck, String::new()),
            }
        };
        ActorInfo {
            id: self.label(),
            kind: self.kind.name().into(),
            name: self.name.clone(),
            parent,
            status,
            mailbox,
            handled: self.handled.load(Relaxed),
            restarts: self.restarts.load(Relaxed),
            uptime_ms: if started_at == 0 { 0 } else { now.saturating_sub(started_at) },
            state,
        }
    }

    #[cfg(test)]
    pub(crate) fn labels(self: &Arc<Self>) -> Vec<String> {
        self.walk().iter().map(|(node, _)| node.label()).collect()
    }

    /// Makes the actor with this [`ActorInfo::id`] fail. False if there is none.
    pub fn crash(self: &Arc<Self>, id: &str) -> bool {
        let target = self.walk().into_iter().find(|(node, _)| node.label() == id);
        target.map(|(node, _)| node.control(Control::Crash)).is_some()
    }
}
