//! Embedded speech detection, recognition, intent and synthesis.
