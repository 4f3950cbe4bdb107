//! Keeps the secrets of our environment from an agent.
//!
//! What an agent's commands print goes straight to its model, where we cannot hide anything.

use std::{env, ffi::OsString};

use super::{AgentCommand, known::KnownAgent};
use crate::process::Secrets;

/// The variable that lists, with commas, the others whose secrets an agent may have.
const GIVEN: &str = "TURNKEEP_AGENT_ENV";

/// The inherited variables that hold a secret which is not the agent's own, with that hidden.
///
/// They stay set, since without one a program may fall back on another account or database.
pub(super) fn hidden_from(command: &AgentCommand) -> Vec<(OsString, String)> {
    let given = command.env.get(GIVEN).unwrap_or_default().to_string_lossy().into_owned();
    let own = own_prefixes(command);
    let is_passed = |name: &str| {
        let capitals = name.to_ascii_uppercase();
        given.split([',', ' ']).any(|it| it == name)
            || own.iter().any(|prefix| capitals.starts_with(prefix))
            || capitals.ends_with("_PROXY")
    };
    let hide = |(name, value): (OsString, OsString)| {
        let (secrets, value) = (Secrets::default(), value.to_string_lossy());
        secrets.add_named(name.to_str().filter(|name| !is_passed(name))?, &value);
        let hidden = secrets.hide(value.to_string());
        (hidden != value).then_some((name, hidden))
    };
    env::vars_os().filter_map(hide).collect()
}

/// How the names of the variables begin with which the agent reaches its model.
fn own_prefixes(command: &AgentCommand) -> Vec<String> {
    let known = KnownAgent::started_by(command);
    let is_set = |name| command.env.get(name).is_some_and(|value| !value.is_empty());
    let chosen = known.clouds.iter().filter(|(switch, _)| is_set(switch)).map(|it| &it.1);
    let program = command.program.file_stem().unwrap_or_default().to_string_lossy();
    let name = program.split(['-', '_']).next().unwrap_or_default().to_ascii_uppercase();
    let named = known.is_unknown().then(|| format!("{name}_"));
    known.keys.iter().chain(chosen).map(|prefix| prefix.to_string()).chain(named).collect()
}
