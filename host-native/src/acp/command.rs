//! How to start an agent.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fmt, io,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::process::Command;

use super::{Error, connection::TIMEOUT, inherited};

/// A program that speaks ACP on its stdin and stdout. No shell is involved.
///
/// It inherits our environment with the secrets in it hidden, but for the keys of its own model,
/// the variables that `TURNKEEP_AGENT_ENV` lists, and what [`env`](Self::env) sets.
///
/// `Debug` leaves out the arguments and the values of the environment, which may be credentials.
///
/// ```
/// use turnkeep::acp::AgentCommand;
///
/// let command = AgentCommand::new("qwen").arg("--acp").cwd("/project").env("NO_COLOR", "1");
/// ```
#[derive(Clone)]
#[must_use]
pub struct AgentCommand {
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<OsString>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) env: Environment,
    pub(super) timeout: Duration,
}

impl AgentCommand {
    /// A name to look up on `PATH`, or a path. A relative one starts from our own directory.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let (program, env) = (program.into(), Environment::default());
        Self { program, args: Vec::new(), cwd: None, env, timeout: TIMEOUT }
    }

    /// Adds an argument.
    pub fn arg(self, arg: impl Into<OsString>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// The directory to start in, instead of ours.
    pub fn cwd(mut self, directory: impl Into<PathBuf>) -> Self {
        self.cwd = Some(directory.into());
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.vars.insert(name.into(), value.into());
        self
    }

    /// Passes on none of our own environment: only what [`env`](Self::env) sets, before or after.
    pub fn env_clear(mut self) -> Self {
        self.env.is_cleared = true;
        self
    }

    /// How long the agent has to answer `initialize`, and later requests that have a time limit.
    /// The default is 30 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    pub(super) fn build(&self) -> io::Result<Command> {
        let mut command = crate::process::command(&self.program)?;
        if self.env.is_cleared {
            command.env_clear();
        } else {
            command.envs(inherited::hidden_from(self));
        }
        command.args(&self.args).envs(&self.env.vars);
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        Ok(command)
    }

    pub(super) fn explain(&self, error: &io::Error) -> Error {
        // A missing directory gives the same error as a missing program.
        let advice = match (self.cwd.as_deref().filter(|cwd| !Path::is_dir(cwd)), error.kind()) {
            (Some(cwd), _) => format!("{} is not a directory; choose one that is", cwd.display()),
            (_, io::ErrorKind::NotFound) => "it was not found; install it, or give its path".into(),
            _ => format!("{error}; check that it is a program which you may run"),
        };
        Error::Spawn(format!("could not start `{}`: {advice}", self.program.display()))
    }
}

impl fmt::Debug for AgentCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AgentCommand")
            .field("program", &self.program)
            .field("cwd", &self.cwd)
            .field("env", &self.env)
            .finish_non_exhaustive()
    }
}

/// A child's environment, as changes to ours.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub is_cleared: bool,
    pub vars: BTreeMap<OsString, OsString>,
}

impl Environment {
    /// What the child will see.
    pub fn get(&self, name: &str) -> Option<OsString> {
        let inherited = || env::var_os(name).filter(|_| !self.is_cleared);
        self.vars.get(OsStr::new(name)).cloned().or_else(inherited)
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.vars.keys()).finish()
    }
}
