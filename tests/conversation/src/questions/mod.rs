//! Turns that outlive a process: message ids, questions that wait, and resuming.

mod copies;
mod edits;
mod ids;
mod parked;
mod resuming;
mod staff;
mod support;
mod typed;
