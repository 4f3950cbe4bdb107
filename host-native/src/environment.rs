//! The environment variables that providers' SDKs read, and those that hold secrets.

use std::{env, ffi::OsStr};

use turnkeep_core::{
    Config, Credential, ProviderKind,
    backend::{Environment, Secrets, hiding, with_environment},
};

/// The default settings, with each provider's key taken from the environment as its SDKs take it.
/// A key goes only to its own [provider](Config::provider).
///
/// | Provider | Variables |
/// |---|---|
/// | Gemini | `GOOGLE_API_KEY`, or else `GEMINI_API_KEY`; `GOOGLE_GEMINI_BASE_URL` |
/// | Vertex | `GOOGLE_CLOUD_ACCESS_TOKEN`, or else the express key `GOOGLE_VERTEX_API_KEY`; `GOOGLE_CLOUD_PROJECT`, `GOOGLE_CLOUD_LOCATION`, `GOOGLE_VERTEX_BASE_URL` |
/// | Anthropic | `ANTHROPIC_API_KEY`; `ANTHROPIC_BASE_URL` |
/// | OpenAI-compatible | `OPENAI_API_KEY`; `OPENAI_BASE_URL` |
///
/// When Gemini's two keys differ, a warning is logged with `tracing`. An empty variable counts as
/// unset, and whatever you set on the result wins. A missing key is reported when the conversation
/// opens, and an error about the key names its variable.
///
/// The values of variables that hold credentials, such as `GITHUB_TOKEN`, are kept out of the
/// history and from the model.
pub fn config_from_env() -> Config {
    let (google, gemini) = (variable("GOOGLE_API_KEY"), variable("GEMINI_API_KEY"));
    if google.is_some() && gemini.is_some() && google != gemini {
        tracing::warn!("GOOGLE_API_KEY and GEMINI_API_KEY are both set; using GOOGLE_API_KEY");
    }
    let gemini_key = if google.is_some() { "GOOGLE_API_KEY" } else { "GEMINI_API_KEY" };
    let environments = [
        environment(ProviderKind::Gemini, gemini_key, "GOOGLE_GEMINI_BASE_URL"),
        environment(ProviderKind::Anthropic, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        environment(ProviderKind::OpenaiCompatible, "OPENAI_API_KEY", "OPENAI_BASE_URL"),
        vertex(),
    ];
    environments.into_iter().fold(hiding(Config::new(), &secrets([])), with_environment)
}

fn environment(provider: ProviderKind, key: &'static str, base_url: &str) -> Environment {
    Environment {
        provider,
        key: variable(key).map(Credential::ApiKey),
        key_variable: Some(key),
        base_url: variable(base_url).map(|url| url.trim_end_matches('/').into()),
        ..Environment::default()
    }
}

fn vertex() -> Environment {
    const TOKEN: &str = "GOOGLE_CLOUD_ACCESS_TOKEN";
    let mut vertex =
        environment(ProviderKind::Vertex, "GOOGLE_VERTEX_API_KEY", "GOOGLE_VERTEX_BASE_URL");
    if let Some(token) = variable(TOKEN) {
        (vertex.key, vertex.key_variable) = (Some(Credential::Bearer(token)), Some(TOKEN));
    }
    Environment {
        project: variable("GOOGLE_CLOUD_PROJECT"),
        location: variable("GOOGLE_CLOUD_LOCATION"),
        ..vertex
    }
}

/// Keeps the keys that [`config_from_env`] reads from a tool or an MCP server.
#[cfg(feature = "mcp")]
pub fn withhold_keys(command: &mut tokio::process::Command) {
    for name in [
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
        "GOOGLE_VERTEX_API_KEY",
        "GOOGLE_CLOUD_ACCESS_TOKEN",
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
    ] {
        command.env_remove(name);
    }
}

/// The credentials in our environment, which a child inherits, and among those `given` to it.
pub fn secrets<'a>(given: impl IntoIterator<Item = (&'a OsStr, &'a OsStr)>) -> Secrets {
    let secrets = Secrets::default();
    let given = given.into_iter().map(|(name, value)| (name.into(), value.into()));
    for (name, value) in env::vars_os().chain(given) {
        secrets.add_named(&name.to_string_lossy(), &value.to_string_lossy());
    }
    secrets
}

/// A value that was read from a file may bring a line end and a byte order mark.
fn variable(name: &str) -> Option<String> {
    let is_padding = |c: char| c.is_whitespace() || c == '\u{feff}';
    let value = env::var_os(name)?.to_string_lossy().trim_matches(is_padding).to_owned();
    (!value.is_empty()).then_some(value)
}
