//! Rules on commands. No shell is parsed: what could be more than one plain command is refused.

use serde_json::Value;

/// With these a shell would run, write or substitute something more.
const SPECIAL: [char; 12] = [';', '&', '|', '<', '>', '$', '`', '(', ')', '{', '}', '\\'];
/// The commands that agents run unasked to look around.
const LOOKING: [&str; 13] = [
    "cat",
    "find",
    "grep",
    "head",
    "ls",
    "pwd",
    "rg",
    "tail",
    "wc",
    "git diff",
    "git log",
    "git show",
    "git status",
];
/// The prefixes of the options that make those commands write, or run another program.
const ACTING: [&str; 9] = [
    "-delete",
    "-exec",
    "-fls",
    "-fprint",
    "-ok",
    "--ext-diff",
    "--hostname-bin",
    "--output",
    "--pre",
];

/// A command line, from a string or from a list of words.
pub(super) fn read(command: &Value) -> Option<String> {
    let Value::Array(words) = command else { return command.as_str().map(String::from) };
    match words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?[..] {
        ["sh" | "bash" | "zsh" | "/bin/sh" | "/bin/bash" | "/bin/zsh", "-c" | "-lc", line] => {
            Some(line.into())
        }
        ref words => shlex::try_join(words.iter().copied()).ok(),
    }
}

pub(super) fn check_pattern(pattern: &str) -> Result<(), &'static str> {
    let words = words(pattern).ok_or("only one plain command is ever admitted")?;
    let fixed = words.strip_suffix(&["*".into()]).unwrap_or(&words);
    match fixed.iter().any(|word| word.contains('*')) {
        true => Err("`*` can only be the last word, for any further arguments"),
        false => Ok(()),
    }
}

pub(super) fn check(line: &str, patterns: &[String]) -> Result<(), String> {
    let given = words(line).ok_or("this is not one plain command")?;
    let fits = |wanted: Vec<String>| match wanted.strip_suffix(&["*".into()]) {
        Some(start) => given.starts_with(start),
        None => given == wanted,
    };
    match patterns.iter().filter_map(|pattern| words(pattern)).any(fits) {
        true => Ok(()),
        false => Err("this command is not allowed".into()),
    }
}

/// Whether `line` is made only of commands that are known to change nothing.
pub(super) fn only_looks(line: &str) -> bool {
    let line = line.replace(" 2>/dev/null ", " ").replace(" 2>&1 ", " ");
    let line = line.trim_end_matches(" 2>/dev/null").trim_end_matches(" 2>&1");
    let acts = |word: &String| {
        !word.starts_with("--pretty") && ACTING.iter().any(|it| word.starts_with(it))
    };
    let looks = |words: Vec<String>| {
        LOOKING
            .iter()
            .any(|known| words.starts_with(&Vec::from_iter(known.split(' ').map(String::from))))
            && !words.iter().any(acts)
    };
    line.split("&&").flat_map(|it| it.split(['|', ';'])).all(|it| words(it).is_some_and(looks))
}

/// `None` unless `line` is one plain command.
fn words(line: &str) -> Option<Vec<String>> {
    let line = line.trim_matches([' ', '\n']);
    if line.contains(SPECIAL) || line.contains(char::is_control) {
        return None;
    }
    shlex::split(line).filter(|words| !words.is_empty())
}
