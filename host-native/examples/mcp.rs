//! Answers a question about the files in the working folder, with the tools of an MCP server.
//! The model may read and list them, but not change them.
//!
//! ```sh
//! npm install -g @modelcontextprotocol/server-filesystem
//! echo 'Summarise README.md' | GEMINI_API_KEY=… cargo run -p turnkeep --example mcp
//! ```

use std::io;

use turnkeep::{BoxError, Rule, mcp};

/// Answers the question on standard input.
#[tokio::main]
pub async fn main() -> Result<(), BoxError> {
    let files = mcp::Server::command("mcp-server-filesystem", ["."]);
    let toolbox = mcp::connect([("files", files)]).await?;

    // Any other MCP tool needs a person's approval. There is no `on_permission`, so it is refused.
    let config = toolbox
        .add_to(turnkeep::config_from_env())
        .rule("files_read_*", Rule::Allow)
        .rule("files_list_*", Rule::Allow);
    let agent = turnkeep::open(config).await?;

    let end = agent.chat(io::read_to_string(io::stdin())?)?.result().await.into_result()?;
    println!("{}", end.text);

    agent.shutdown().await?;
    toolbox.close().await;
    Ok(())
}
