//! The qwenaudio gateway: talk with one assistant, full duplex, while your coding agent works.

pub mod app;
pub mod backend;
pub mod cli;
mod http;
pub mod realtime;
