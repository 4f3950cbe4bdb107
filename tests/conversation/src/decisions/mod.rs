//! Questions, guards, consent and flows.

mod answers;
mod ask;
mod bank;
mod chat_judge;
mod checks;
mod confirmed;
mod decisions_api;
mod evidence;
mod failures;
mod flows;
mod guards;
mod judged;
mod ledger;
mod once;
mod options;
mod property;
mod router;
mod rules;
mod sharing;
mod spec;
mod superseded;
pub mod support;
mod timing;
mod unsure;
