//! Supervision on top of ractor, shared by every actor.
//!
//! Guaranteed: messages from one sender arrive in order; an [`Addr`] survives restarts; children and
//! [spawned](Context::spawn) work end with their actor; a parent hears of each exit of a child.
//!
//! Not guaranteed: a failure drops the mailbox, and so does the moment before the restart. No fact may live
//! only in a message, and whatever is [asked](Addr::ask) must be idempotent. Clean up in `Drop`.

mod addr;
mod context;
mod node;
mod policy;
mod shell;

pub use addr::{Addr, Gone, Reply};
pub use context::{Context, Exit, Job, spawn_root};
pub use node::{ActorId, Node};
pub use policy::Kind;
use qwenaudio_protocol::Millis;

/// Ends the actor, as a panic does.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// What an actor does. No method awaits the network, a model or an agent: [`Context::spawn`] is for that.
pub trait Behavior: Sized + Send + 'static {
    type Msg: Send + 'static;
    const KIND: Kind;

    /// Runs before the first message, and again after each restart.
    fn start(&mut self, _ctx: &mut Context<Self>) -> impl Future<Output = Result<(), Fault>> + Send {
        async { Ok(()) }
    }

    fn handle(&mut self, msg: Self::Msg, ctx: &mut Context<Self>) -> impl Future<Output = Result<(), Fault>> + Send;

    /// When [`Behavior::timeout`] is next due. Asked after every message.
    fn deadline(&self) -> Option<Millis> {
        None
    }

    /// Must move or clear the deadline.
    fn timeout(&mut self, _ctx: &mut Context<Self>) -> impl Future<Output = Result<(), Fault>> + Send {
        async { Ok(()) }
    }

    /// Turns a child's exit into a message. It overtakes those in the mailbox.
    fn child_exited(_child: ActorId, _exit: Exit) -> Option<Self::Msg> {
        None
    }

    /// A few words for the debug endpoint: no user text, secret or native id.
    fn summary(&self) -> String;
}

#[cfg(test)]
mod tests;
