//! The values that cross qwenaudio's boundaries, and the two ports behind which agents and voices plug in.
//!
//! Nothing here does I/O or reads a clock.

pub mod audio;
pub mod backend;
pub mod debug;
pub mod external;
pub mod health;
pub mod ids;
pub mod input;
pub mod memory;
pub mod notes;
pub mod presence;
pub mod question;
pub mod realtime;
pub mod task;
pub mod text;
pub mod tools;
pub mod wire;

/// Milliseconds since the Unix epoch, or a span of them.
pub type Millis = u64;
