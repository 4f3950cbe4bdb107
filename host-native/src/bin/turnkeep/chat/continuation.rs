//! The command that continues a chat. It repeats the options that a session does not remember.

use std::path::PathBuf;

use crate::args::{AgentOptions, Approve, spelling};

pub fn command(session: &str, options: &AgentOptions) -> String {
    // No `..`, so that a new option cannot be forgotten here.
    let AgentOptions {
        config,
        cwd,
        approve,
        place,
        model,
        thinking: _,
        system: _,
        search,
        url_context,
        code_execution,
        backend: _,
        command: _,
        mode,
        trust_folder,
        api,
    } = options;
    let path = |path: &PathBuf| path.display().to_string();
    // Beside a file, which may name another, the provider has to be named again.
    let provider = place.provider.filter(|_| config.is_some());
    let values = [
        ("session", Some(session.to_owned())),
        ("provider", provider.map(|it| it.to_string())),
        ("base-url", provider.and(place.base_url.clone())),
        ("context-window", provider.and(place.context_window).map(|it| it.to_string())),
        ("model", provider.and(model.clone())),
        ("mode", mode.clone()),
        ("api", api.map(spelling)),
        ("config", config.as_ref().map(path)),
        ("cwd", cwd.as_ref().map(path)),
        ("approve", (*approve != Approve::default()).then(|| spelling(*approve))),
    ];
    let switches = [
        ("search", search),
        ("url-context", url_context),
        ("code-execution", code_execution),
        ("trust-folder", trust_folder),
    ];
    let values = values.into_iter().filter_map(|(flag, value)| Some(with_value(flag, &value?)));
    let switches =
        switches.iter().filter(|(_, is_on)| **is_on).map(|(flag, _)| format!(" --{flag}"));
    format!("turnkeep chat{}", String::from_iter(values.chain(switches)))
}

fn with_value(flag: &str, value: &str) -> String {
    // After a space, such a value would be taken for another flag.
    let separator = if value.starts_with('-') { '=' } else { ' ' };
    format!(" --{flag}{separator}{}", shlex::try_quote(value).unwrap_or_default())
}
