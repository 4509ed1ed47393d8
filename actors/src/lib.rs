//! The supervised actors of the qwenaudio gateway.
