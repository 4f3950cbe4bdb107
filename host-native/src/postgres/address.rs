//! A Postgres URL. The driver reads most of it, but knows nothing of checking certificates.

use std::{borrow::Cow, env};

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;
use turnkeep_core::{Error, ErrorKind, Result, backend::Secrets};

use super::tls;
use crate::http::causes;

pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// The URL without its password.
    pub shown: String,
    pub secrets: Secrets,
}

impl Address {
    /// No error quotes the URL, since a mistake in it can put the password anywhere.
    pub fn parse(url: &str) -> Result<Self> {
        let url = url.trim();
        let rest = ["postgres://", "postgresql://"].iter().find_map(|it| url.strip_prefix(it));
        let rest = rest.ok_or_else(|| invalid("it must start with postgres://"))?;
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        if login.contains('?') {
            return Err(invalid("write ? as %3F in its password, and @ as %40 in its options"));
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let pairs = Vec::from_iter(query.split('&').filter(|pair| !pair.is_empty()));
        let name = |pair: &str| decoded(pair.split('=').next().unwrap_or_default()).into_owned();
        let value = |wanted: &str| {
            pairs.iter().rfind(|pair| name(pair) == wanted)?.split_once('=').map(|it| it.1)
        };
        let url_without = |names: &[&str]| {
            let kept = pairs.iter().copied().filter(|pair| !names.contains(&&*name(pair)));
            let (user, query) = (user.replace('@', "%40"), Vec::from_iter(kept).join("&"));
            let at = if user.is_empty() { "" } else { "@" };
            format!("postgres://{user}{at}{place}?{query}").trim_end_matches('?').to_owned()
        };
        let setting = |name, variable| {
            let given = value(name).map(|value| decoded(value).into_owned());
            given.or_else(|| env::var(variable).ok()).filter(|value| !value.is_empty())
        };

        let shown = url_without(&["password"]);
        if shown.to_ascii_lowercase().contains("password=") {
            return Err(invalid("put ? before its first option, and & before each other"));
        }

        let config = url_without(&["password", "sslmode", "sslrootcert"]).parse::<Config>();
        let mut config = config.map_err(|error| {
            let cause = causes(&error);
            // What follows a stray & in a password is taken for an option's name.
            let is_safe = value("password").is_none();
            invalid(if is_safe {
                cause.trim_start_matches("invalid connection string: ")
            } else {
                "one of its options is wrong or unknown"
            })
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(invalid("it names no host, as postgres://USER@HOST/DATABASE does"));
        }
        if config.get_application_name().is_none() {
            config.application_name("turnkeep");
        }

        let (password, secrets) = (value("password").unwrap_or(password), Secrets::default());
        if password.is_empty() {
            env::var("PGPASSWORD").into_iter().for_each(|it| _ = config.password(it));
        } else {
            config.password(Vec::from_iter(percent_decode_str(password)));
            [password, &decoded(password)].iter().for_each(|it| secrets.add_named("password", it));
            // `add_named` passes over common passwords such as `postgres`, and does not know the
            // form in a URL. In their places they can still be told from other text.
            secrets.add(&format!("://{user}:{password}@"));
            secrets.add(&format!("password={password}"));
        }

        let (mode, roots) =
            (setting("sslmode", "PGSSLMODE"), setting("sslrootcert", "PGSSLROOTCERT"));
        let (mode, tls) = tls::connector(mode.as_deref(), roots.as_deref()).map_err(invalid)?;
        config.ssl_mode(mode);
        Ok(Self { config, tls, shown, secrets })
    }
}

fn decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

fn invalid(problem: impl AsRef<str>) -> Error {
    Error::new(ErrorKind::Config, format!("the Postgres URL is wrong: {}", problem.as_ref()))
}
