//! An address that leads to whichever incarnation of an actor is alive.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use arc_swap::ArcSwapOption;
use ractor::ActorRef;
use tokio::sync::oneshot;

use super::node::{ActorId, Control, Node};
use crate::backoff;

const ASK_ATTEMPTS: u32 = 12;
/// The mailbox depth at which a paced sender waits.
const CROWDED: usize = 256;

pub type Reply<T> = oneshot::Sender<T>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("A part of the gateway is restarting. Try again in a moment.")]
pub struct Gone;

pub(super) enum Envelope<M> {
    Message(M),
    Control(Control),
}

pub struct Addr<M> {
    pub(super) node: Arc<Node>,
    current: Arc<ArcSwapOption<ActorRef<Envelope<M>>>>,
}

impl<M> Clone for Addr<M> {
    fn clone(&self) -> Self {
        Self { node: self.node.clone(), current: self.current.clone() }
    }
}

impl<M: Send + 'static> Addr<M> {
    pub(super) fn new(node: Node) -> Self {
        Self { node: Arc::new(node), current: Arc::default() }
    }

    pub(super) fn point_to(&self, actor: ActorRef<Envelope<M>>) {
        self.node.mailbox.store(0, Relaxed);
        self.node.started_at.store(0, Relaxed);
        self.node.children.store(Arc::default());
        self.current.store(Some(Arc::new(actor.clone())));
        let controller = move |control| drop(actor.cast(Envelope::Control(control)));
        self.node.controller.store(Some(Arc::new(Box::new(controller))));
    }

    pub fn id(&self) -> ActorId {
        self.node.id
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    /// The message is lost if the actor is down.
    pub fn send(&self, msg: M) {
        self.node.mailbox.fetch_add(1, Relaxed);
        let sent = self.current.load().as_ref().is_some_and(|actor| actor.cast(Envelope::Message(msg)).is_ok());
        if !sent {
            self.took_one();
        }
    }

    pub(super) fn took_one(&self) {
        let _ = self.node.mailbox.fetch_update(Relaxed, Relaxed, |depth| depth.checked_sub(1));
    }

    /// Waits until the mailbox is short. Whoever feeds an actor from outside the tree does this first, which
    /// is what bounds ractor's mailboxes.
    pub async fn room(&self) {
        while self.node.mailbox.load(Relaxed) >= CROWDED
            && self.current.load().as_ref().is_some_and(|actor| actor.get_status() < ractor::ActorStatus::Stopping)
        {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    /// Sends at once, so that requests keep their order; only the reply is awaited.
    pub fn request<T, F>(&self, msg: F) -> impl Future<Output = Result<T, Gone>> + Send + use<M, T, F>
    where
        T: Send,
        F: FnOnce(Reply<T>) -> M,
    {
        let (reply, answer) = oneshot::channel();
        self.send(msg(reply));
        async { answer.await.map_err(|_| Gone) }
    }

    /// A [request](Self::request) that is made again, for a few seconds, if a failure drops it.
    pub fn ask<T, F>(&self, msg: F) -> impl Future<Output = Result<T, Gone>> + Send + use<M, T, F>
    where
        T: Send,
        F: Fn(Reply<T>) -> M + Send + Sync,
    {
        let (reply, first) = oneshot::channel();
        self.send(msg(reply));
        let addr = self.clone();
        async move {
            let mut answer = first.await.map_err(|_| Gone);
            for attempt in 1..ASK_ATTEMPTS {
                if answer.is_ok() {
                    break;
                }
                tokio::time::sleep(Duration::from_millis(backoff(attempt, 2, 1000))).await;
                answer = addr.request(&msg).await;
            }
            answer
        }
    }
}
