//! Starts the CLI.

use std::{
    ffi::OsString,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use super::{ClientConfig, Error, PermissionMode, Result, search::find_cli};
use crate::acp::{self, AgentCommand, AgentProcess, Events, lock};

const ACP: &str = "--acp";
const OLD_ACP: &str = "--experimental-acp";

/// How to start the CLI, and a handle to it once a [`Client`](super::Client) has.
///
/// ```
/// use std::sync::Arc;
///
/// use turnkeep::{acp::AgentCommand, gemini_cli::{Client, ClientConfig, GeminiTransport}};
///
/// let command = AgentCommand::new("node").args(["gemini.js", "--acp"]);
/// let transport = Arc::new(GeminiTransport::new(command));
/// let client = Client::with_gemini_transport(ClientConfig::new(), transport.clone());
/// assert_eq!(transport.process_id(), None);
/// ```
#[derive(Debug)]
pub struct GeminiTransport {
    command: AgentCommand,
    started: Mutex<Weak<AgentProcess>>,
}

impl GeminiTransport {
    /// Runs `command` with exactly its arguments, so they have to include `--acp`.
    pub fn new(command: AgentCommand) -> Self {
        Self { command, started: Mutex::default() }
    }

    /// Finds the CLI and works out its arguments, as [`Client::new`](super::Client::new) does.
    pub fn from_config(config: &ClientConfig) -> Result<Self> {
        config.check()?;
        let directory = config.directory()?;
        let program = config.cli_path.clone().or_else(|| find_cli(&config.env, directory.as_ref()));
        Ok(Self::new(AgentCommand::new(program.ok_or(Error::CliNotFound)?).args(arguments(config))))
    }

    /// The id of the process that was last started, while it runs.
    pub fn process_id(&self) -> Option<u32> {
        lock(&self.started).upgrade().filter(|agent| agent.is_running()).map(|agent| agent.id())
    }

    /// Puts the command's own directory and environment over those of `config`.
    pub(crate) fn apply_to(&self, mut config: ClientConfig) -> ClientConfig {
        config.cwd = self.command.cwd.clone().or(config.cwd);
        config.env.is_cleared |= self.command.env.is_cleared;
        config.env.vars.extend(self.command.env.vars.clone());
        config
    }

    /// Starts the CLI in the directory and environment of `config`, and initializes it.
    pub(crate) async fn start(&self, config: &ClientConfig) -> Result<(Arc<AgentProcess>, Events)> {
        config.check()?;
        let mut command = self.command.clone().cwd(config.directory()?);
        command.env = config.env.clone();
        if config.trust_folder {
            command.env.vars.insert("GEMINI_CLI_TRUST_WORKSPACE".into(), "true".into());
        }
        let (agent, events) = launch(command, config.connect_timeout).await?;
        let agent = Arc::new(agent);
        *lock(&self.started) = Arc::downgrade(&agent);
        Ok((agent, events))
    }
}

/// Asking for the version first would double the start-up time, so an old CLI is known by its
/// complaint.
async fn launch(command: AgentCommand, timeout: Duration) -> acp::Result<(AgentProcess, Events)> {
    let mut command = command.timeout(timeout);
    let flag = command.args.iter().position(|arg| arg == ACP);
    let (agent, updates, requests) = match (AgentProcess::start(&command).await, flag) {
        (Err(acp::Error::Exited(exit)), Some(flag)) if rejects_acp(&exit.stderr) => {
            command.args[flag] = OLD_ACP.into();
            AgentProcess::start(&command).await?
        }
        (started, _) => started?,
    };
    Ok((agent, Events::new(updates, requests)))
}

/// The complaint is followed by the help text, which may push it out of the tail that we have.
fn rejects_acp(stderr: &str) -> bool {
    stderr.contains("Unknown argument: acp") || (stderr.contains(OLD_ACP) && !stderr.contains(ACP))
}

fn arguments(config: &ClientConfig) -> Vec<OsString> {
    let approval_mode = match config.permission_mode {
        PermissionMode::Default => None,
        PermissionMode::AcceptEdits => Some("auto_edit"),
        PermissionMode::Plan => Some("plan"),
        PermissionMode::BypassPermissions => Some("yolo"),
    };
    let mut args = vec![ACP];
    args.extend(config.model.iter().flat_map(|model| ["--model", model]));
    args.extend(approval_mode.into_iter().flat_map(|mode| ["--approval-mode", mode]));
    args.extend(config.sandbox.then_some("--sandbox"));
    args.extend(config.verbose.then_some("--debug"));
    args.into_iter().map(OsString::from).chain(config.extra_args.clone()).collect()
}
