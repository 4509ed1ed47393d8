//! The real binary, driven from outside as its clients, its voice provider and its agent would drive it.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod access;
mod agents;
mod lifecycle;
mod main_job;
mod memory;
mod own_tools;
mod presence;
mod support;
mod work;
