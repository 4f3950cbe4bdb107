//! The environment variables that Google's SDKs read, and those that hold secrets.

use std::{env, ffi::OsStr};

use turnkeep_core::{
    Config,
    backend::{Secrets, hiding, with_key_variable},
};

/// The default settings, with the key and the base URL taken from the environment as Google's SDKs
/// take them.
///
/// The key is `GOOGLE_API_KEY`, or else `GEMINI_API_KEY`; when the two differ, a warning is logged
/// with `tracing`. The base URL is `GOOGLE_GEMINI_BASE_URL`. An empty variable counts as unset, and
/// whatever you set on the result wins. A missing key is reported when the conversation opens, and
/// an error about the key names its variable.
///
/// The values of variables that hold credentials, such as `GITHUB_TOKEN`, are kept out of the
/// history and from the model.
pub fn config_from_env() -> Config {
    let (google, gemini) = (variable("GOOGLE_API_KEY"), variable("GEMINI_API_KEY"));
    if google.is_some() && gemini.is_some() && google != gemini {
        tracing::warn!("GOOGLE_API_KEY and GEMINI_API_KEY are both set; using GOOGLE_API_KEY");
    }
    let mut config = hiding(Config::new(), &secrets([]));
    if let Some(key) = api_key() {
        config = config.api_key(key);
    }
    if let Some(url) = base_url() {
        config = config.base_url(url);
    }
    with_key_variable(config, if google.is_some() { "GOOGLE_API_KEY" } else { "GEMINI_API_KEY" })
}

/// The key, if one is set.
pub fn api_key() -> Option<String> {
    variable("GOOGLE_API_KEY").or_else(|| variable("GEMINI_API_KEY"))
}

/// The base URL, if one is set.
pub fn base_url() -> Option<String> {
    variable("GOOGLE_GEMINI_BASE_URL")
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
