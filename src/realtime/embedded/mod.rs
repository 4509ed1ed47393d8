//! The voice that runs on this machine.
