//! The bounds and timings that a user may set.

use qwenaudio_protocol::Millis;

const HOUR: Millis = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Tasks that run at once, over all owners.
    pub max_concurrent: usize,
    pub max_concurrent_per_owner: usize,
    /// How long an ended task is kept.
    pub terminal_ttl_ms: Millis,
    /// How long it is kept if its result has not been heard.
    pub notification_ttl_ms: Millis,
    pub max_terminal_tasks_per_owner: usize,
    /// The time between spoken notes that a long task is still under way; 0 for none.
    pub progress_check_ms: Millis,
    /// How long an idle conversation keeps its history, attachments and standing grant.
    pub session_ttl_ms: Millis,
    pub max_sessions: usize,
    /// How much of one batch of results the voice model is shown.
    pub result_context_max_chars: usize,
    pub max_batch_items: usize,
    /// The silence after playback before anything is announced.
    pub quiet_ms: Millis,
    /// How long an announcement may take to begin playing.
    pub ack_timeout_ms: Millis,
    pub max_retries: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_concurrent: 4,
            max_concurrent_per_owner: 2,
            terminal_ttl_ms: 24 * HOUR,
            notification_ttl_ms: 7 * 24 * HOUR,
            max_terminal_tasks_per_owner: 100,
            progress_check_ms: 300_000,
            session_ttl_ms: 6 * HOUR,
            max_sessions: 500,
            result_context_max_chars: 6000,
            max_batch_items: 8,
            quiet_ms: 350,
            ack_timeout_ms: 120_000,
            max_retries: 8,
        }
    }
}
