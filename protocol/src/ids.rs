//! One type for each kind of name, so that they cannot be mixed up.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self(name.into())
            }
        }

        impl From<String> for $name {
            fn from(name: String) -> Self {
                Self(name.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

names! {
    /// A person. Owners share nothing.
    OwnerId,
    /// One of an owner's conversations, named by the client.
    SessionId,
    TaskId,
    /// One thing that the user said or typed.
    TurnId,
    /// A permission request or an input request.
    QuestionId,
    /// A file that the user attached: `input_N`.
    InputId,
    /// The voice provider's name for one of its responses.
    ResponseId,
    /// The voice provider's name for one stretch of the user's speech.
    UtteranceId,
    /// The voice provider's name for one tool call.
    CallId,
}
