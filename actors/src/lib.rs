//! The supervised actors of the qwenaudio gateway. They know no HTTP, agent protocol or voice vendor.
//!
//! Each actor is a pure state machine, `(event, now) -> effects`, inside a thin shell that performs the effects.
//! [`Gateway`] is the way in.

mod backend;
pub mod client;
mod clock;
mod gateway;
mod history;
mod keeper;
mod lane;
mod link;
mod locale;
pub mod nursery;
mod outbox;
mod owner;
mod permission;
mod records;
mod scheduler;
mod stopwatch;
pub mod store;
pub mod supervision;
mod toolbox;
mod voice;
mod words;

pub use clock::{Clock, Ids, backoff};
pub use gateway::{Gateway, HoldChange, Notifier, Parts};
pub use keeper::{AuditEntry, Documents, Finding, TextModel};
pub use owner::Notification;
pub use toolbox::Toolbox;

#[cfg(test)]
mod tests;
