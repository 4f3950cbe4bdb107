//! Starts the Gemini CLI or another ACP agent.

use turnkeep::{
    Agent, Config, Result,
    acp::{self, AgentCommand},
    gemini_cli::{self, ClientConfig, GeminiTransport},
    internal::{self, KnownAgent, Modes},
    mcp,
};

use super::setup::Setup;
use crate::{exit::usage, input::words};

/// Finds what would keep the agent from starting, short of starting it.
pub fn check(setup: &Setup, config: &Config) -> Result<()> {
    turnkeep_core::backend::peer_settings(config)?;
    match &setup.options.command {
        Some(line) => command(line).and(servers(setup)).map(drop),
        None => cli_config(setup).map(drop),
    }
}

pub async fn gemini_cli(setup: &Setup, modes: Modes, config: Config) -> Result<Agent> {
    internal::open_gemini_cli(cli_config(setup)?, modes, config).await
}

fn cli_config(setup: &Setup) -> Result<ClientConfig> {
    let (options, servers) = (&setup.options, servers(setup)?);
    if !servers.is_empty() && !options.trust_folder {
        return Err(usage(
            "the Gemini CLI ignores MCP servers in a folder that it does not trust; \
             add --trust-folder",
        ));
    }
    let cli = ClientConfig::new().trust_folder(options.trust_folder);
    let cli = options.cwd.iter().fold(cli, ClientConfig::cwd);
    let cli = servers.into_iter().fold(cli, |cli, (name, server)| cli.mcp_server(name, server));
    if let Err(gemini_cli::Error::CliNotFound) = GeminiTransport::from_config(&cli) {
        return Err(usage(
            "the Gemini CLI was not found; install it with `npm install -g @google/gemini-cli`, \
             or name it with --agent '/path/to/gemini --acp'",
        ));
    }
    Ok(cli)
}

pub async fn any(line: &str, setup: &Setup, modes: Modes, config: Config) -> Result<Agent> {
    let command = setup.options.cwd.iter().fold(command(line)?, AgentCommand::cwd);
    let mut agent = acp::AgentOptions::new(command);
    for (name, server) in servers(setup)? {
        agent = agent.mcp_server(name, server);
    }
    internal::open_agent(agent, modes, config).await
}

fn command(line: &str) -> Result<AgentCommand> {
    let known = KnownAgent::ALL.iter().find(|known| known.short_name == line.trim());
    let line = known.map_or(line, |known| known.command);
    let words = words::split(line).ok_or_else(|| usage("--agent: a quote is not closed"))?;
    let [program, args @ ..] = words.as_slice() else {
        return Err(usage("--agent needs a command, as in --agent 'qwen --acp'"));
    };
    // This also finds the `.cmd` that npm installs on Windows.
    let path = which::which(program).map_err(|_| {
        let advice = match known {
            Some(known) => format!("install it with `npm install -g {}`", known.package),
            None if program.contains(['=', '$', '~']) => {
                "no shell is involved, so variables and `~` mean nothing here".into()
            }
            None => {
                let names = Vec::from_iter(KnownAgent::ALL.iter().map(|known| known.short_name));
                format!(
                    "install it, give the path of an executable file, or use a short name ({})",
                    names.join(", ")
                )
            }
        };
        usage(format!("--agent: there is no program `{program}`; {advice}"))
    })?;
    Ok(AgentCommand::new(path).args(args))
}

fn servers(setup: &Setup) -> Result<Vec<(String, mcp::Server)>> {
    setup.file.as_ref().map_or(Ok(Vec::new()), |file| file.servers.for_agent())
}
