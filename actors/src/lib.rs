//! The supervised actors of the qwenaudio gateway. They know no HTTP, agent protocol or voice vendor.
//!
//! Each actor is a pure state machine, `(event, now) -> effects`, inside a thin shell that performs the effects.

mod backend;
mod clock;
pub mod nursery;
pub mod store;
pub mod supervision;

pub use clock::{Clock, Ids, backoff};
