//! `/settle`: the user says what became of a call whose outcome is unknown.

use turnkeep::{Agent, Error, ErrorKind, Result};

use crate::output::describe;

const USAGE: &str = "Say what happened with: /settle [ID] done|failed [NOTE]";

/// Carries out the words after `/settle`, and gives what to tell the user.
pub async fn settle(agent: &Agent, words: &[&str]) -> Result<String> {
    let calls = agent.unsettled();
    let (id, verb, note) = match (words, calls.as_slice()) {
        ([], []) => return Ok("No call is unsettled.".into()),
        ([], _) => return Ok(calls.iter().map(describe::unsettled).collect::<String>() + USAGE),
        ([verb @ ("done" | "failed"), note @ ..], [only]) => (only.id.as_str(), verb, note),
        (["done" | "failed", ..], _) => {
            return Err(misuse("give the call's id; /settle lists them"));
        }
        ([id, verb @ ("done" | "failed"), note @ ..], _) => (*id, verb, note),
        _ => return Err(misuse("use /settle [ID] done|failed [NOTE]")),
    };
    let said = |what| format!("The user says that it {what}. {}", note.join(" ")).trim().to_owned();
    let outcome = match *verb {
        "done" => Ok(said("took effect").into()),
        _ => Err(said("did not take effect")),
    };
    agent.settle(id, outcome).await?;
    Ok(format!("Settled as {verb}. The model is told with your next message."))
}

fn misuse(advice: &str) -> Error {
    Error::new(ErrorKind::InvalidInput, advice)
}
