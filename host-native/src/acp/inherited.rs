//! Keeps the secrets of our environment from an agent.
//!
//! What an agent's commands print goes straight to its model, where we cannot hide anything.

use std::{env, ffi::OsString, path::Path};

use super::{AgentCommand, known::KnownAgent};
use crate::process::Secrets;

/// This variable lists, with commas, the variables that an agent may see unhidden.
const GIVEN: &str = "TURNKEEP_AGENT_ENV";
/// Programs that only start other programs. A variable that is named after a launcher, as
/// `NODE_AUTH_TOKEN` is, does not belong to the agent.
const LAUNCHERS: &str = "BASH BUN BUNDLE CARGO CONDA DENO DOCKER DOTNET ENV GO JAVA KUBECTL MISE NIX \
    NODE NPM NPX PIP PIPX PIXI PNPM PODMAN POETRY PYTHON RUBY SH SSH SUDO UV UVX YARN";

/// The inherited variables that hold a secret which is not the agent's own, each with the secret
/// hidden in its value.
///
/// They are not removed, since a program that misses a variable may fall back on another account or
/// database.
pub(super) fn hidden_from(command: &AgentCommand) -> Vec<(OsString, String)> {
    let given = command.env.get(GIVEN).unwrap_or_default().to_string_lossy().into_owned();
    let own = own_prefixes(command);
    let is_passed = |name: &str| {
        let capitals = name.to_ascii_uppercase();
        given.split(|c: char| c == ',' || c.is_whitespace()).any(|it| it == name)
            || own.iter().any(|prefix| capitals.starts_with(prefix))
            || capitals.ends_with("_PROXY")
    };
    let text = |it: &OsString| it.to_string_lossy().into_owned();
    let others = Vec::from_iter(env::vars_os().filter(|(name, _)| !is_passed(&text(name))));
    let all = Secrets::default();
    others.iter().for_each(|(name, value)| all.add_named(&text(name), &text(value)));
    let hide = |(name, value): (OsString, OsString)| {
        let (its_own, value) = (Secrets::default(), text(&value));
        its_own.add_named(&text(&name), &value);
        // A secret may have been copied into any other variable. Paths are spared, since a folder's
        // name may match a secret by chance.
        let is_place = name.eq_ignore_ascii_case("PATH") || Path::new(&value).is_absolute();
        let hidden = its_own.hide_printed(value.clone());
        let hidden = if is_place { hidden } else { all.hide(hidden) };
        (hidden != value).then_some((name, hidden))
    };
    others.into_iter().filter_map(hide).collect()
}

/// The prefixes of the variables that the agent needs to reach its model.
fn own_prefixes(command: &AgentCommand) -> Vec<String> {
    let known = KnownAgent::started_by(command);
    let is_set = |name| command.env.get(name).is_some_and(|value| !value.is_empty());
    let chosen = known.clouds.iter().filter(|(switch, _)| is_set(switch)).map(|it| &it.1);
    let program = command.program.file_stem().unwrap_or_default().to_string_lossy();
    let name = program.split(['-', '_']).next().unwrap_or_default().to_ascii_uppercase();
    let is_launcher = LAUNCHERS.split(' ').any(|it| it == name);
    let named = (known.is_unknown() && !is_launcher).then(|| format!("{name}_"));
    known.keys.iter().chain(chosen).map(|prefix| prefix.to_string()).chain(named).collect()
}
