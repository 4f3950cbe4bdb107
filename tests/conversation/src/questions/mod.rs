//! Turns that outlive a process: message ids, questions that wait, and resuming.

mod copies;
mod edits;
mod example;
mod ids;
mod manual;
mod parked;
mod rechecks;
mod resuming;
mod staff;
mod support;
mod typed;
