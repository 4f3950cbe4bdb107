//! Gives each message the cheapest model that will do. A judge scores how hard the message is.
//!
//! ```sh
//! GEMINI_API_KEY=… cargo run -p turnkeep --example router
//! ```

use std::io;

use turnkeep::{
    BoxError, Conversation, DecisionScope, Decisions, Line, Overrides, Prompt, Question, State,
    ThinkingLevel,
};

const DIFFICULTY: &str = "difficulty";

/// Answers each line of standard input.
#[tokio::main]
pub async fn main() -> Result<(), BoxError> {
    let levels = ["Small talk or a simple fact", "An everyday task", "Many steps of reasoning"];
    let question = Question::score("How hard is it to answer the user's message?", levels);
    let bank = Decisions::default().question(DIFFICULTY, question.into()).standing([DIFFICULTY]);
    let judge = turnkeep::config_from_env().decisions(bank).hosted_decisions(&turnkeep::host()?)?;

    // A router can lower the thinking level, but never raise it.
    let config = turnkeep::config_from_env()
        .thinking(ThinkingLevel::High)
        .router(move |prompt| route(judge.clone(), prompt));
    let agent = turnkeep::open(config).await?;

    for line in io::stdin().lines() {
        let line = line?;
        if !line.trim().is_empty() {
            println!("{}", agent.chat(line)?.result().await.into_result()?.text);
        }
    }
    Ok(agent.shutdown().await?)
}

async fn route(judge: Decisions, prompt: Prompt) -> Result<Overrides, BoxError> {
    let conversation = Conversation::from_turns([Line::caller(prompt.content.text())]);
    let state = State::new();
    judge.ask(&judge.select(&DecisionScope::default()), &conversation, &state).await;

    let route = Overrides::new();
    Ok(match judge.answer(DIFFICULTY, &state).and_then(|answer| answer.value.as_f64()) {
        Some(..0.5) => route.model("gemini-flash-lite-latest").thinking(ThinkingLevel::Low),
        Some(..1.5) => route.thinking(ThinkingLevel::Medium),
        Some(_) => route.model("gemini-pro-latest"),
        // The judge is unsure or down, so the configured model answers.
        None => route,
    })
}
