//! Values that must not be logged or shown.

use std::fmt;

/// A key, token or password. It has no `Display`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// Whether it can be scrubbed from a text. A shorter value would garble ordinary words.
    pub fn is_distinctive(&self) -> bool {
        self.0.len() >= 8
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(***)")
    }
}
