//! Settings, paths, the backend catalog and prompt templates of qwenaudio.

mod limits;

pub use limits::Limits;
