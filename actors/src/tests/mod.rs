//! The real actors in virtual time, with the test playing every client, provider, agent and disk.

mod delivery;
mod keeping;
mod own_tools;
mod permissions;
mod presence;
mod reminders;
mod simulation;
mod store;
mod tasks;
mod turns;
mod world;
