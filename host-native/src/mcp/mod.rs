//! Tools from Model Context Protocol servers, over stdio or streamable HTTP.
//!
//! ```no_run
//! use turnkeep::{Rule, mcp};
//!
//! # async fn example() -> turnkeep::Result<()> {
//! let files = mcp::Server::command("mcp-server-filesystem", ["."]);
//! let toolbox = mcp::connect([("files", files)]).await?;
//!
//! let config = toolbox.add_to(turnkeep::config_from_env()).rule("files_read_*", Rule::Allow);
//! let agent = turnkeep::open(config).await?;
//! println!("{}", agent.chat("Summarise README.md")?.result().await.into_result()?.text);
//!
//! agent.shutdown().await?;
//! toolbox.close().await;
//! # Ok(()) }
//! ```
//!
//! A person is asked about every call unless a rule says otherwise. What a server claims of its
//! tools, such as that they only read, has no effect.

mod client;
mod connection;
mod http;
mod http_client;
mod link;
mod messages;
mod names;
mod output;
mod server;
mod stdio;

use std::{fmt, sync::Arc};

use futures_util::future::{join_all, try_join_all};
use serde_json::Value;
use turnkeep_core::{Config, Error, ErrorKind, Result, Tool, backend::with_secrets};

use self::client::Client;
#[cfg(feature = "cli")]
pub(crate) use self::names::valid_name;
#[cfg(feature = "acp")]
pub(crate) use self::server::Address;
pub use self::server::Server;

/// Connects to all `servers` at once and lists their tools. If one fails, none is left running.
///
/// A tool is named `{server}_{tool}`, so the rule `{server}_*` covers a server. A character that
/// Gemini does not allow becomes `_`, and a name that is then taken gets `_2`, `_3` and so on.
/// The list is read once, since a conversation's tools do not change. A tool whose schema is
/// invalid is left out, with a warning.
pub async fn connect(
    servers: impl IntoIterator<Item = (impl Into<String>, Server)>,
) -> Result<Toolbox> {
    let servers = Vec::from_iter(servers.into_iter().map(|(name, server)| (name.into(), server)));
    let required = servers.len();
    Ok(connect_some(servers, required).await?.0)
}

/// Like [`connect`], but only the first `required` servers must connect. Gives the others' errors.
pub(crate) async fn connect_some(
    servers: Vec<(String, Server)>,
    required: usize,
) -> Result<(Toolbox, Vec<Error>)> {
    crate::tokio_host::runtime()?;
    for (index, (name, _)) in servers.iter().enumerate() {
        if servers[..index].iter().any(|(earlier, _)| earlier == name) {
            let message = format!("two MCP servers are named `{name}`; rename one");
            return Err(Error::new(ErrorKind::Config, message));
        }
    }
    let connections = servers.into_iter().enumerate().map(|(index, (name, server))| async move {
        match Client::connect(name, server).await {
            Err(error) if index < required => Err(error),
            connection => Ok(connection),
        }
    });
    let connections = try_join_all(connections).await?;
    let failures = connections.iter().filter_map(|it| it.as_ref().err().cloned()).collect();
    let (clients, lists): (Vec<_>, Vec<_>) = connections.into_iter().flatten().unzip();

    let offers = clients.iter().zip(lists);
    let offers: Vec<_> = offers
        .flat_map(|(client, list)| list.into_iter().map(move |tool| (client, tool)))
        .collect();
    let wanted = offers.iter().map(|(client, tool)| format!("{}_{}", client.name, tool.name));
    let names = names::assign(wanted.collect());
    let tools = offers.into_iter().zip(names);
    let tools = tools.map(|((client, offer), name)| tool(name, client.clone(), offer));
    Ok((Toolbox { tools: tools.filter(is_usable).collect(), clients }, failures))
}

/// The user cannot mend a server's schema, so a bad one costs only its own tool.
fn is_usable(tool: &Tool) -> bool {
    let checked = Config::new().tool(tool.clone()).check();
    checked.inspect_err(|error| tracing::warn!(%error, "an MCP tool is left out")).is_ok()
}

fn tool(name: String, client: Arc<Client>, offer: rmcp::model::Tool) -> Tool {
    let description = offer.description.map(String::from).or(offer.title);
    let description = description.unwrap_or_else(|| offer.name.to_string());
    // Some servers give `{}` for a tool with no arguments.
    let mut parameters = Arc::unwrap_or_clone(offer.input_schema);
    parameters.insert("type".into(), "object".into());
    let secrets = client.secrets.clone();
    let tool = Tool::new(name, description, Value::Object(parameters), move |args, context| {
        let (client, name) = (client.clone(), offer.name.clone());
        async move { output::read(client.call(name, args, &context).await?, &context) }
    });
    with_secrets(tool, secrets).ask_by_default()
}

/// Connected servers, and their tools. Several conversations may share one.
///
/// A server's process is killed when the toolbox and all the server's tools have been dropped.
/// [`close`](Self::close) stops it sooner, and lets it tidy up.
#[derive(Clone)]
pub struct Toolbox {
    tools: Vec<Tool>,
    clients: Vec<Arc<Client>>,
}

impl Toolbox {
    /// The tools, in the order that the servers list them.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// Adds all the tools to `config`.
    pub fn add_to(&self, config: Config) -> Config {
        self.tools.iter().cloned().fold(config, Config::tool)
    }

    /// Ends every connection and waits until no process is left. Later calls give error results.
    pub async fn close(&self) {
        join_all(self.clients.iter().map(|client| client.close())).await;
    }
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.tools.iter().map(Tool::name)).finish()
    }
}
