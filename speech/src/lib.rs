//! The embedded voice's engines: speech detection, recognition, intent, chat and synthesis. English only.
//!
//! | Step | Where |
//! |---|---|
//! | Models, downloaded on first use | [`models::Cache`] |
//! | Sound to utterances | [`hearing::Detector`], then [`hearing::Endpointer`] |
//! | Utterance to words | [`Recogniser`] |
//! | Words to intent | [`router::route`] |
//! | A question to an answer | [`chat::Chat`] |
//! | Markdown to a few sentences | [`speakable::summary`] |
//! | Words to sound | [`clauses`], then [`Synthesiser`] |
//!
//! The models block their caller. [`Engines`] and [`ChatEngine`] run them on threads of their own, for any async
//! runtime.
//!
//! ```no_run
//! use qwenaudio_speech::{Recogniser, SAMPLE_RATE, Synthesiser, models::Cache};
//!
//! let cache = Cache::from_env()?;
//! let sound: Vec<i16> = Synthesiser::load(&cache)?.say("Run the tests.", SAMPLE_RATE)?;
//! let words: String = Recogniser::load(&cache)?.recognise(&sound, SAMPLE_RATE)?;
//! # Ok::<(), qwenaudio_speech::Error>(())
//! ```

pub mod chat;
mod engines;
pub mod hearing;
mod http;
pub mod models;
mod pcm;
mod recognition;
pub mod remote;
pub mod router;
pub mod speakable;
mod synthesis;
mod worker;

pub use engines::{ChatEngine, Engines};
pub use recognition::{Heard, Recogniser};
pub use synthesis::{Phraser, Synthesiser, clauses, spell_out};

/// The rate at which speech is detected and recognised.
pub const SAMPLE_RATE: u32 = 16_000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Fetch(#[from] models::FetchError),
    #[error("The embedded voice failed to {doing}: {cause}")]
    Engine { doing: &'static str, cause: String },
}

/// Whatever a model, or a library around it, may fail with.
type Fault = Box<dyn std::error::Error + Send + Sync>;

/// Runs one step of an engine, and names it if it fails.
fn attempt<T>(doing: &'static str, step: impl FnOnce() -> Result<T, Fault>) -> Result<T, Error> {
    step().map_err(|cause| Error::Engine { doing, cause: cause.to_string() })
}
