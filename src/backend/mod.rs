//! Agents, each behind [`BackendPort`](qwenaudio_protocol::backend::BackendPort).

pub mod acp;
