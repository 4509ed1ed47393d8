//! Wire events, tasks and the two ports of the qwenaudio gateway.
