//! How to reach a server.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use reqwest::Url;
use serde::Deserialize;

use crate::{environment, process::Secrets};

/// An MCP server: a command to start, or a URL. Nothing happens until you
/// [`connect`](super::connect) to it, or give it to a coding agent. An agent connects by itself,
/// so there a [`cwd`](Self::cwd) or a [`connect_timeout`](Self::connect_timeout) is an error.
///
/// It deserialises from a table with `command` (the program and its arguments), `cwd` and `env`,
/// or with `url` and `headers`. Either may have `connectTimeoutMs`. `Debug` shows only the program.
///
/// ```
/// use turnkeep::mcp::Server;
///
/// let local = Server::command("mcp-server-filesystem", ["."]).env("NO_COLOR", "1");
/// let remote = Server::url("https://example.com/mcp").header("authorization", "Bearer secret");
/// assert!(!format!("{remote:?}").contains("secret"));
/// ```
#[derive(Clone, Deserialize)]
#[serde(try_from = "Table")]
#[must_use]
pub struct Server {
    pub(crate) address: Address,
    pub(super) cwd: Option<PathBuf>,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) headers: Vec<(String, String)>,
    pub(super) connect_timeout: Option<Duration>,
}

#[derive(Clone)]
pub(crate) enum Address {
    Command { program: PathBuf, args: Vec<OsString> },
    Url(String),
}

impl Server {
    /// A program that speaks MCP on stdio. No shell is involved.
    ///
    /// When we start it, it inherits our environment, apart from the providers' keys that
    /// [`config_from_env`](crate::config_from_env) reads. Give it one with [`env`](Self::env).
    pub fn command(
        program: impl Into<PathBuf>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self::at(Address::Command { program: program.into(), args })
    }

    /// A server that speaks streamable HTTP. A 301, 302, 307 or 308 to the same origin is followed.
    pub fn url(url: impl Into<String>) -> Self {
        Self::at(Address::Url(url.into()))
    }

    fn at(address: Address) -> Self {
        let (cwd, env, headers, connect_timeout) = Default::default();
        Self { address, cwd, env, headers, connect_timeout }
    }

    /// Sets the folder that a command runs in, and that a path such as `./server` starts from.
    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cwd = Some(folder.into());
        self
    }

    /// Makes `folder` the default for a command's [`cwd`](Self::cwd), and the base of a relative
    /// one. A URL is unaffected.
    pub fn within(mut self, folder: impl AsRef<Path>) -> Self {
        if let Address::Command { .. } = self.address {
            let folder = folder.as_ref();
            self.cwd = Some(self.cwd.map_or_else(|| folder.into(), |cwd| folder.join(cwd)));
        }
        self
    }

    /// Sets a variable for a command.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Adds a header to every request to a URL.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets how long starting, the handshake and listing the tools may take. 30 s by default.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = Some(timeout);
        self
    }

    /// A command's program, and its `cwd`.
    #[cfg(feature = "cli")]
    pub(crate) fn program_mut(&mut self) -> Option<(&mut PathBuf, Option<&Path>)> {
        match &mut self.address {
            Address::Command { program, .. } => Some((program, self.cwd.as_deref())),
            Address::Url(_) => None,
        }
    }

    /// Refuses what ACP cannot pass on.
    #[cfg(feature = "acp")]
    pub(crate) fn check_for_agent(&self) -> Result<(), &'static str> {
        if self.cwd.is_some() || self.connect_timeout.is_some() {
            return Err(
                "a coding agent starts its servers itself, and takes no `cwd` or connect timeout",
            );
        }
        self.check()
    }

    /// The credentials that it knows, which are hidden in all that it says.
    pub(crate) fn secrets(&self) -> Secrets {
        let secrets =
            environment::secrets(self.env.iter().map(|(name, value)| (&**name, &**value)));
        self.headers.iter().for_each(|(name, value)| secrets.add_named(name, value));
        match &self.address {
            Address::Url(url) => secrets.add_named("url", url),
            Address::Command { args, .. } => {
                let mut flag = "";
                for arg in args.iter().filter_map(|arg| arg.to_str()) {
                    secrets.add_named(flag, arg);
                    flag = if arg.starts_with("--") && !arg.contains('=') { arg } else { "" };
                }
            }
        }
        secrets
    }

    /// Notes all that could be a credential, so that no error quotes it. An error loses little by
    /// a wrong guess.
    pub(crate) fn add_credentials(&self, secrets: &Secrets) {
        self.env.iter().for_each(|(_, value)| _ = secrets.add(&value.to_string_lossy()));
        for (_, value) in &self.headers {
            secrets.add(value);
            // A token may follow a scheme, such as `Bearer`.
            secrets.add(value.split_whitespace().last().unwrap_or_default());
        }
        if let Address::Url(url) = &self.address
            && let Ok(mut url) = Url::parse(url)
        {
            // A server quotes the query after the path.
            let target = url.query().map(|query| format!("{}?{query}", url.path()));
            let parts = [Some(url.as_str()), target.as_deref(), url.query(), url.password()];
            parts.into_iter().flatten().for_each(|part| _ = secrets.add(part));
            // reqwest quotes the URL without its user.
            let _ = (url.set_password(None), url.set_username(""));
            secrets.add(url.as_str());
        }
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        Err(match self.address {
            Address::Command { .. } if !self.headers.is_empty() => {
                "`headers` go with a `url`, not with a `command`"
            }
            Address::Url(_) if self.cwd.is_some() || !self.env.is_empty() => {
                "`cwd` and `env` go with a `command`, not with a `url`"
            }
            _ if self.connect_timeout == Some(Duration::ZERO) => {
                "the connect timeout must be above zero"
            }
            _ => return Ok(()),
        })
    }
}

impl fmt::Debug for Server {
    /// Shows only the program, since arguments, variables, URLs and headers may all carry tokens.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut server = f.debug_struct("Server");
        if let Address::Command { program, .. } = &self.address {
            server.field("program", program);
        }
        server.finish_non_exhaustive()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Table {
    command: Option<Vec<String>>,
    cwd: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(alias = "connect_timeout_ms")]
    connect_timeout_ms: Option<u64>,
}

impl TryFrom<Table> for Server {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        let mut server = match (table.command.as_deref(), table.url) {
            (Some([program, args @ ..]), None) => Self::command(program, args),
            (Some([]), None) => return Err("`command` is empty; start it with the program"),
            (None, Some(url)) => Self::url(url),
            _ => return Err("an MCP server needs either a `command` or a `url`"),
        };
        server.cwd = table.cwd;
        server.env.extend(table.env.into_iter().map(|(name, value)| (name.into(), value.into())));
        server.headers.extend(table.headers);
        server.connect_timeout = table.connect_timeout_ms.map(Duration::from_millis);
        server.check().map(|()| server)
    }
}
