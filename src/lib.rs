//! The qwenaudio gateway: talk with one assistant, full duplex, while your coding agent works.

pub mod app;
pub mod backend;
pub mod cli;
mod http;
mod memory;
pub mod realtime;
mod toolbox;
mod web_client;
