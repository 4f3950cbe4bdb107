//! The commands that go on with a session. They repeat the options that a session does not remember.

use std::path::PathBuf;

use turnkeep::PendingQuestion;

use crate::args::{AgentOptions, Approve, Options, spelling};

pub fn chat(session: &str, options: &Options) -> String {
    let approve = Some(options.agent.approve).filter(|it| *it != Approve::default());
    format!("turnkeep chat{}{}", with_value("session", session), flags(options, approve))
}

pub fn answer(session: &str, question: &PendingQuestion, options: &Options) -> String {
    let role = String::from_iter(question.approver.iter().map(|role| with_value("as", role)));
    let flags = role + &flags(options, None);
    // The placeholder is not `yes|no`, which a shell would run as a yes if it were pasted
    // unchanged.
    let words = format!("{} {} YES_OR_NO", quoted(session), quoted(&question.id));
    match session.starts_with('-') || question.id.starts_with('-') {
        true => format!("turnkeep sessions answer{flags} -- {words}"),
        false => format!("turnkeep sessions answer {words}{flags}"),
    }
}

fn flags(options: &Options, approve: Option<Approve>) -> String {
    // No `..`, so that a new option cannot be forgotten here.
    let AgentOptions {
        config,
        cwd,
        approve: _,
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
    } = &options.agent;
    let path = |path: &PathBuf| path.display().to_string();
    // The agent file may name another provider, so with `--config` the provider is repeated.
    let provider = place.provider.filter(|_| config.is_some());
    let values = [
        ("store", options.store.shown()),
        ("provider", provider.map(|it| it.to_string())),
        ("base-url", provider.and(place.base_url.clone())),
        ("context-window", provider.and(place.context_window).map(|it| it.to_string())),
        ("model", provider.and(model.clone())),
        ("mode", mode.clone()),
        ("api", api.map(spelling)),
        ("config", config.as_ref().map(path)),
        ("cwd", cwd.as_ref().map(path)),
        ("approve", approve.map(spelling)),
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
    values.chain(switches).collect()
}

fn with_value(flag: &str, value: &str) -> String {
    // After a space, such a value would be taken for another flag.
    let separator = if value.starts_with('-') { '=' } else { ' ' };
    format!(" --{flag}{separator}{}", quoted(value))
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into()
}
