//! An agent's process lasts no longer than it is needed.

use nix::sys::signal::Signal::SIGKILL;
use reqwest::Method;
use serde_json::json;
use test_support::{RELAY, Script, until_gone};

use super::{
    Served, ask,
    bridge::{SCRIPTED, edit, prompt},
};
use crate::world::{World, kill};

async fn start(args: &[&str]) -> (World, Script, Served) {
    let script = Script::new(RELAY);
    let (world, program) = (World::new().await, script.path());
    let args = [&["--agent", program.to_str().unwrap()], args].concat();
    let served = Served::start(&world, &args).await;
    (world, script, served)
}

#[tokio::test]
async fn ctrl_c_in_a_turn_saves_it_and_leaves_no_process() {
    let (world, script, served) = start(&[]).await;
    let (mut agent, mut tab) = (script.agent(), served.open(SCRIPTED).await);
    let request = prompt(&served, &mut agent).await;
    agent.say("s", "Once upon").await;
    tab.until(|tab| tab.texts() == ["Go", "Once upon"]).await;
    tokio::join!(served.interrupt(), async {
        agent.expect("session/cancel").await;
        agent.end_turn(&request, "cancelled").await;
    });
    until_gone(script.pid()).await;
    let saved = world.run(&["sessions", "show", SCRIPTED, "--json"]).await.json_lines();
    assert_eq!([&saved[1]["text"], &saved[1]["status"]], ["Once upon", "cancelled"]);
}

#[tokio::test]
async fn ctrl_c_while_it_starts_leaves_no_process() {
    let (_world, script, served) = start(&[]).await;
    let (mut agent, mut tab) = (script.agent(), served.open(SCRIPTED).await);
    tokio::select! {
        answer = served.say(SCRIPTED, "Go") => panic!("{answer:?}"),
        _ = agent.expect("initialize") => {}
    }
    tab.until(|tab| tab.view["isStarting"] == true).await;
    served.interrupt().await;
    until_gone(script.pid()).await;
}

#[tokio::test]
async fn a_reload_while_it_starts_loses_no_message() {
    let (_world, script, served) = start(&[]).await;
    let mut agent = script.agent();
    tokio::select! {
        answer = served.say(SCRIPTED, "Go") => panic!("{answer:?}"),
        () = agent.initialize(json!({})) => {}
    }
    assert_eq!(served.open(SCRIPTED).await.view["isStarting"], true);
    agent.serve("session/new", json!({"sessionId": "s"})).await;
    assert_eq!(agent.expect("session/prompt").await["params"]["prompt"][0]["text"], "Go");
}

#[tokio::test]
async fn an_idle_agent_stops_and_the_next_message_starts_it_again() {
    let (_world, script, served) = start(&["--idle", "0"]).await;
    let (mut agent, mut tab) = (script.agent(), served.open(SCRIPTED).await);
    for turn in [1, 2] {
        let request = prompt(&served, &mut agent).await;
        agent.end_turn(&request, "end_turn").await;
        assert_eq!(tab.ended(turn).await["status"], "done");
        until_gone(script.pid()).await;
    }
}

#[tokio::test]
async fn a_question_that_no_tab_shows_does_not_keep_the_agent_running() {
    let (_world, script, served) = start(&["--idle", "0"]).await;
    let (mut agent, mut tab) = (script.agent(), served.open(SCRIPTED).await);
    prompt(&served, &mut agent).await;
    agent.ask("s", 1, edit("a")).await;
    tab.question().await;
    drop(tab);
    until_gone(script.pid()).await;
    assert_eq!(served.open(SCRIPTED).await.ended(1).await["status"], "cancelled");
}

#[tokio::test]
async fn an_agent_that_dies_fails_its_turn_and_deleting_stops_the_next() {
    let (_world, script, served) = start(&[]).await;
    let (mut agent, mut tab) = (script.agent(), served.open(SCRIPTED).await);
    prompt(&served, &mut agent).await;
    kill(script.pid(), SIGKILL);
    assert_eq!(tab.ended(1).await["error"]["kind"], "process");
    until_gone(script.pid()).await;

    let request = prompt(&served, &mut agent).await;
    agent.end_turn(&request, "end_turn").await;
    assert_eq!(tab.ended(2).await["status"], "done");
    ask(served.request(Method::DELETE, &format!("/api/sessions/{SCRIPTED}"))).await.ok();
    until_gone(script.pid()).await;
    tab.until(|tab| tab.entries.is_empty()).await;
}
