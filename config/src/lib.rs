//! Settings, paths, the backend catalog and prompt templates of qwenaudio.
