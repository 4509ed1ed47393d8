//! The qwenaudio gateway.
