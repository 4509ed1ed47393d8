//! The crate through its public API. `heard_back` uses the real models, and downloads them if need be.
#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic too")]

mod chat;
mod download;
mod heard_back;
mod signals;
