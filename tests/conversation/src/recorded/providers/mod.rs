//! Recordings of chat completions and Messages, from the folder `recorded-providers` beside
//! `TURNKEEP_RECORDED`.

mod bodies;
mod corpus;
mod follow_ups;
mod reading;
