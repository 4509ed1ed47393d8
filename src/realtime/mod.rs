//! Voices, each behind [`RealtimePort`](qwenaudio_protocol::realtime::RealtimePort).

pub mod dashscope;
pub mod embedded;
