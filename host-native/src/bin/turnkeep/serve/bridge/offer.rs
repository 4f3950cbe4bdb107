//! The agents that the page may choose from. It knows them by name, and never sees a command.

use std::{path::Path, sync::OnceLock};

use serde::Serialize;
use turnkeep::Result;

use super::choices::Choices;
use crate::{
    args::{AgentOptions, Backend},
    backend,
    input::words,
};

/// Programs whose first argument says more about the agent than their own name does.
const LAUNCHERS: [&str; 8] = ["bun", "bunx", "deno", "node", "npx", "python", "python3", "uvx"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    /// Part of the names of its sessions, which is how a later run finds their agent.
    pub id: String,
    pub name: String,
    /// Whether the agent keeps its own context, in which case it can be neither rewound nor
    /// compacted.
    pub keeps_context: bool,
    #[serde(skip)]
    pub options: AgentOptions,
    /// Known once the agent has been started.
    #[serde(skip)]
    pub choices: OnceLock<Choices>,
}

/// Fails on an agent that could never start, so that the terminal says so and not the page.
pub async fn all(agents: Vec<AgentOptions>) -> Result<Vec<Offer>> {
    let mut offers = Vec::<Offer>::new();
    for options in agents {
        backend::check(&options).await?;
        let backend = options.backend()?;
        let plain = match backend {
            Backend::Gemini => "Gemini agent".into(),
            Backend::GeminiCli => "Gemini CLI".into(),
            Backend::Acp => name_of(options.command.as_deref().unwrap_or_default()),
        };
        let mut names = [plain.clone()].into_iter().chain((2..).map(|n| format!("{plain} {n}")));
        let name = names.find(|name| offers.iter().all(|offer| offer.id != id_of(name)));
        let name = name.expect("the numbers do not run out");
        let keeps_context = backend != Backend::Gemini;
        offers.push(Offer {
            id: id_of(&name),
            name,
            keeps_context,
            options,
            choices: OnceLock::new(),
        });
    }
    Ok(offers)
}

fn name_of(command: &str) -> String {
    let words = words::split(command).unwrap_or_default();
    let words = words.iter().filter(|word| !word.starts_with('-'));
    let mut names = words.filter_map(|word| Path::new(word).file_stem()?.to_str());
    let program = names.next().unwrap_or("agent");
    let launched = names.next().filter(|_| LAUNCHERS.contains(&program));
    // What follows an `@` is a package's version.
    launched.unwrap_or(program).chars().take_while(|&c| c != '@').take(40).collect()
}

fn id_of(name: &str) -> String {
    name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}
