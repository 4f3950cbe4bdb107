//! What a call acts on, and whether a rule on paths or commands admits that.

mod command;
mod path;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde_json::Value;
use turnkeep_core::backend;

use super::{ToolCall, known::KnownAgent};
use crate::{Config, Error, ErrorKind, Result, Rule};

const KINDS_WITH_PATHS: [&str; 5] =
    ["acp:read", "acp:search", "acp:edit", "acp:delete", "acp:move"];
/// The keys of an input that name files, besides those that end in `path` or `paths`.
const FILE_KEYS: [&str; 10] =
    ["file", "files", "filename", "source", "src", "from", "destination", "dest", "target", "to"];
const FOLDER_KEYS: [&str; 4] = ["cwd", "workdir", "directory", "dir_path"];
/// The lines of a patch that name a file.
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// All that the reports on one call have said about its target. It accumulates, so that a later
/// report cannot hide a path by leaving it out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Target {
    /// The session's folder.
    root: PathBuf,
    paths: BTreeSet<String>,
    is_move: bool,
    command: Option<String>,
    /// Where the command runs.
    folders: BTreeSet<PathBuf>,
    /// Variables can make any command run another, as `NODE_OPTIONS` does.
    sets_variables: bool,
}

impl Target {
    pub fn new(root: &str) -> Self {
        Self { root: root.into(), ..Self::default() }
    }

    pub fn has_command(&self) -> bool {
        self.command.is_some()
    }

    /// Takes in the call as it now stands.
    pub fn learn(&mut self, call: &ToolCall, agent: &KnownAgent) {
        let input = call.input.as_ref().unwrap_or(&Value::Null);
        self.is_move = call.kind_or_other() == "move";
        self.paths.extend(call.diffs.iter().map(|diff| diff.path.clone()));
        if call.kind_or_other() != "execute" {
            self.command = None;
            self.paths.extend(call.locations.iter().cloned());
            return find_paths("", input, &mut self.paths);
        }
        self.sets_variables |= input["env"].as_object().is_some_and(|all| !all.is_empty());
        let mut folders = Vec::from_iter(FOLDER_KEYS.iter().filter_map(|key| input[key].as_str()));
        self.command = input.get("command").or(input.get("cmd")).and_then(command::read);
        if agent.titles_commands && input.is_null() {
            self.command.clone_from(&call.title);
            let place = call.description.as_deref().and_then(|text| text.strip_prefix("[in "));
            folders.extend(place.and_then(|text| text.split(']').next()));
        }
        let folders = folders.into_iter().map(|folder| self.root.join(folder));
        self.folders.extend(folders.filter(|folder| *folder != self.root));
    }

    /// Whether this target has another command than `approved`, or a path that `approved` lacks.
    /// Naming a command or paths for the first time does not count.
    pub fn exceeds(&self, approved: &Self) -> bool {
        let real = |path: &String| {
            let path = self.root.join(path);
            path.canonicalize().unwrap_or(path)
        };
        let known = BTreeSet::from_iter(approved.paths.iter().map(real));
        let has_other_command = matches!((&self.command, &approved.command), (Some(a), Some(b)) if shlex::split(a).ok_or(a) != shlex::split(b).ok_or(b));
        has_other_command
            || !known.is_empty() && self.paths.iter().any(|it| !known.contains(&real(it)))
    }

    fn check_paths(&self, patterns: &[String]) -> Result<(), String> {
        if self.paths.len() < if self.is_move { 2 } else { 1 } {
            return Err("the agent does not name all the files of this call".into());
        }
        self.paths.iter().try_for_each(|it| path::check(&self.root, Path::new(it), patterns))
    }

    fn check_command(&self, patterns: &[String]) -> Result<(), String> {
        let line = self.command.as_ref().ok_or("the agent does not say which command this is")?;
        command::check(line, patterns)?;
        if self.sets_variables {
            return Err("it sets environment variables".into());
        }
        let root = self.root.canonicalize().ok();
        match self
            .folders
            .iter()
            .find(|folder| root.is_none() || folder.canonicalize().ok() != root)
        {
            Some(folder) => {
                Err(format!("it runs in {}, not in the working folder", folder.display()))
            }
            None => Ok(()),
        }
    }
}

impl backend::Target for Target {
    fn describe(&self) -> Option<String> {
        let paths = self.paths.iter().map(Path::new);
        let paths =
            paths.map(|path| path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy());
        let paths = Vec::from_iter(BTreeSet::from_iter(paths)).join(", ");
        self.command.clone().or((!paths.is_empty()).then_some(paths))
    }

    fn mismatch(&self, rule: &Rule) -> Option<String> {
        let (checked, patterns) = match rule {
            Rule::Paths(patterns) => (self.check_paths(patterns), patterns),
            Rule::Commands(patterns) => (self.check_command(patterns), patterns),
            _ => return None,
        };
        Some(format!("{}; the rule allows only: {}.", checked.err()?, patterns.join(", ")))
    }

    fn only_looks(&self) -> bool {
        self.paths.is_empty() && self.command.as_deref().is_some_and(command::only_looks)
    }
}

/// Finds a rule on paths or commands that could never admit a call.
pub fn check_rules(config: &Config) -> Result<()> {
    for (name, rule) in backend::rules(config) {
        let (key, patterns, kinds, check): (_, _, &[_], fn(&str) -> _) = match rule {
            Rule::Paths(all) => ("paths", all, &KINDS_WITH_PATHS, path::check_pattern),
            Rule::Commands(all) => ("commands", all, &["acp:execute"], command::check_pattern),
            _ => continue,
        };
        let mut mistakes = patterns.iter().filter_map(|it| Some((it, check(it).err()?)));
        let problem = match mistakes.next() {
            _ if !kinds.contains(&name.as_str()) => {
                format!("`{key}` can never match here; it goes with {}", kinds.join(", "))
            }
            _ if patterns.is_empty() => {
                format!("`{key}` is empty, so it can never match; use \"deny\"")
            }
            Some((pattern, why)) => format!("`{pattern}` can never match, since {why}"),
            None => continue,
        };
        return Err(Error::new(ErrorKind::Config, format!("rules.{name}: {problem}")));
    }
    Ok(())
}

fn find_paths(key: &str, value: &Value, paths: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| find_paths(&key.to_lowercase(), value, paths));
        }
        Value::Array(items) => items.iter().for_each(|item| find_paths(key, item, paths)),
        Value::String(text) if text.starts_with("*** Begin Patch") => {
            let named = |line: &str| {
                PATCH_HEADERS
                    .iter()
                    .find_map(|it| line.trim().strip_prefix(it))
                    .map(|it| it.trim().into())
            };
            paths.extend(text.lines().filter_map(named));
        }
        Value::String(text)
            if key.ends_with("path") || key.ends_with("paths") || FILE_KEYS.contains(&key) =>
        {
            paths.insert(text.clone());
        }
        _ => {}
    }
}
