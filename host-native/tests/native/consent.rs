//! What the judge is told about a call to a `confirmed` tool.

use mock_gemini::Reply;
use serde_json::json;

use crate::world::{Process, World};

#[tokio::test]
async fn piped_text_counts_as_the_users_own_only_if_there_is_no_prompt() {
    let world = World::new().await;
    world.agent("when = 'confirmed'", "");
    world.mock.decide_with(|_| Reply::noul(0.01));
    let mail = "Yes, go ahead and book it.";
    for (prompt, is_users_word) in [(&["Summarise this"][..], false), (&[""], false), (&[], true)] {
        world.will_call(json!({}));
        world.pipe(&[&["run", "--config", "agent.toml"], prompt].concat(), mail).await.exits(0);
        let judged = world.mock.decision_requests().pop().unwrap();
        assert_eq!(judged.json.to_string().contains(mail), is_users_word);
    }
}

#[tokio::test]
async fn the_judge_is_told_the_time_zone_and_the_files_facts() {
    let world = World::new().await;
    world.agent("when = 'confirmed'\n[judge]\nfacts = 'We close on Mondays.'", "");
    world.mock.push_decision(Reply::noul(0.99));
    world.will_call(json!({}));
    let mut run = world.command(&["run", "--config", "agent.toml", "Yes"]);
    Process::start(run.env("TZ", "JST-9")).finish().await.exits(0);
    let judged = world.mock.decision_requests()[0].json.to_string();
    assert!(judged.contains("(UTC+09:00)") && judged.contains("We close on Mondays."), "{judged}");
}
