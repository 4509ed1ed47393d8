//! The bounds and timings that a user may set.

use qwenaudio_protocol::Millis;

use crate::{ConfigError, Environment, table};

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
    /// Reminders and scheduled tasks that are still to come.
    pub max_scheduled_per_owner: usize,
    /// How long news may have nobody listening before the desktop is notified.
    pub offline_notification_delay_ms: Millis,
}

impl Limits {
    pub(crate) fn read(environment: &Environment) -> Result<Self, ConfigError> {
        Ok(Self {
            max_concurrent: environment.read(&table::MAX_CONCURRENT)?,
            max_concurrent_per_owner: environment.read(&table::MAX_CONCURRENT_PER_OWNER)?,
            terminal_ttl_ms: environment.read(&table::TERMINAL_TTL_MS)?,
            notification_ttl_ms: environment.read(&table::NOTIFICATION_TTL_MS)?,
            max_terminal_tasks_per_owner: environment.read(&table::MAX_TERMINAL_TASKS)?,
            progress_check_ms: environment.read(&table::PROGRESS_CHECK_MS)?,
            session_ttl_ms: environment.read(&table::SESSION_TTL_MS)?,
            max_sessions: environment.read(&table::MAX_SESSIONS)?,
            result_context_max_chars: environment.read(&table::RESULT_CONTEXT_MAX_CHARS)?,
            max_batch_items: environment.read(&table::MAX_BATCH_ITEMS)?,
            quiet_ms: environment.read(&table::QUIET_MS)?,
            ack_timeout_ms: environment.read(&table::ACK_TIMEOUT_MS)?,
            max_retries: environment.read(&table::MAX_RETRIES)?,
            max_scheduled_per_owner: environment.read(&table::MAX_SCHEDULED)?,
            offline_notification_delay_ms: environment.read(&table::OFFLINE_NOTIFICATION_DELAY_MS)?,
        })
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::read(&Environment::default()).expect("a test checks every default")
    }
}
