//! Gives the Gemini CLI a task in the working folder. It may edit only `src` and run only `npm test`.
//!
//! ```sh
//! npm install -g @google/gemini-cli
//! echo 'Make npm test pass' | GEMINI_API_KEY=… cargo run -p turnkeep --example coding_agent
//! ```

use std::io;

use turnkeep::{
    BoxError, Config, Rule, StepKind,
    acp::{self, AgentCommand},
};

/// Runs the task on standard input, and prints how each call came out.
#[tokio::main]
pub async fn main() -> Result<(), BoxError> {
    let config = Config::new()
        .rule("acp:edit", Rule::Paths(vec!["src".into()]))
        .rule("acp:execute", Rule::Commands(vec!["npm test".into()]))
        .rule("acp:*", Rule::Deny);
    // Any agent that speaks ACP can take its place.
    let agent = acp::open(AgentCommand::new("gemini").arg("--acp"), config).await?;

    let mut turn = agent.chat(io::read_to_string(io::stdin())?)?;
    while let Some(step) = turn.next().await {
        if let StepKind::ToolResult(result) = step?.kind {
            println!("{}: {:?}", result.name, result.status);
        }
    }
    let end = turn.result().await;
    agent.shutdown().await?;

    println!("{}", end.into_result()?.text);
    Ok(())
}
