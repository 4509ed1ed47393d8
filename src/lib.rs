//! The qwenaudio gateway.

pub mod backend;
pub mod realtime;
