//! Conversations that run in the server, which the page drives with commands and events.

use mock_gemini::Reply;
use reqwest::Method;
use serde_json::{Value, json};
use test_support::{RELAY, Script, Scripted};

use super::{Served, ask};
use crate::world::{KEY, World};

/// The session of a [`Script`], whose program is called `gemini`.
pub const SCRIPTED: &str = "web-gemini-1";
const API: &str = "web-gemini-agent-1";

/// Sends the first message, and takes `agent` as far as that prompt.
pub async fn prompt(served: &Served, agent: &mut Scripted) -> Value {
    let starting = agent.greet(json!({"sessionId": "s"}));
    tokio::join!(served.say(SCRIPTED, "Go"), starting).0.ok();
    agent.expect("session/prompt").await
}

pub fn edit(id: &str) -> Value {
    let diff = json!({"type": "diff", "path": "menu", "oldText": "soup", "newText": "fish"});
    json!({"toolCallId": id, "kind": "edit", "title": "Edit", "content": [diff]})
}

#[tokio::test]
async fn a_question_outlasts_a_reload_and_takes_one_answer_from_any_tab() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    let served = Served::start(&world, &["--agent", script.path().to_str().unwrap()]).await;
    let (mut agent, mut first) = (script.agent(), served.open(SCRIPTED).await);
    let request = prompt(&served, &mut agent).await;
    agent.say("s", "Let me see").await;
    agent.ask("s", 1, edit("a")).await;
    let question = first.question().await;
    assert_eq!(question["diffs"], json!([{"path": "menu", "oldText": "soup", "newText": "fish"}]));
    first.until(|tab| tab.steps.len() >= 2).await;
    assert_eq!(first.steps[0]["type"], "turn_start");
    assert_eq!(
        first.steps[1],
        json!({"turn": 1, "index": 1, "type": "text", "text": "Let me see"})
    );
    drop(first);

    let (mut reloaded, mut second) = (served.open(SCRIPTED).await, served.open(SCRIPTED).await);
    assert_eq!(reloaded.question().await, question);
    assert_eq!(reloaded.texts(), ["Go", "Let me see"]);
    let answer =
        |id, allow| served.command(SCRIPTED, json!({"type": "answer", "id": id, "allow": allow}));
    answer("a", true).await.ok();
    assert_eq!(agent.answer(1).await, "allow_once 1");

    agent.ask("s", 2, edit("b")).await;
    second.until(|tab| tab.view["status"]["permission"]["id"] == "b").await;
    answer("a", true).await.is(400, "no longer waits");
    answer("b", false).await.ok();
    assert_eq!(agent.answer(2).await, "reject_once 3");
    agent.end_turn(&request, "end_turn").await;
    tokio::join!(reloaded.ended(1), second.ended(1));
    assert_eq!(reloaded.entries, second.entries);

    // The agent never said how the first call came out.
    assert_eq!(second.view["unsettled"][0]["id"], "a");
    let settle = json!({"type": "settle", "id": "a", "outcome": {"output": "Edited"}});
    served.command(SCRIPTED, settle).await.ok();
    second.until(|tab| tab.view["unsettled"] == json!([])).await;
    let regenerate = json!({"type": "regenerate", "turn": 1});
    served.command(SCRIPTED, regenerate).await.is(400, "unsupported");
    let choice = json!({"type": "choose", "model": "any"});
    served.command(SCRIPTED, choice).await.is(400, "does not offer");
}

#[tokio::test]
async fn stop_withdraws_the_question() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    let served = Served::start(&world, &["--agent", script.path().to_str().unwrap()]).await;
    let (mut agent, mut tab) = (script.agent(), served.open(SCRIPTED).await);
    prompt(&served, &mut agent).await;
    agent.ask("s", 1, edit("a")).await;
    tab.question().await;
    served.command(SCRIPTED, json!({"type": "stop"})).await.ok();
    assert_eq!(tab.ended(1).await["status"], "cancelled");
    let late = json!({"type": "answer", "id": "a", "allow": true});
    served.command(SCRIPTED, late).await.is(400, "no longer waits");
}

#[tokio::test]
async fn the_flags_reach_the_agent_and_its_words_do_not_give_the_key_away() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    world.write("rules.toml", "rules.'acp:execute' = 'deny'");
    let (program, folder) = (script.path(), script.folder().canonicalize().unwrap());
    let (program, folder) = (program.to_str().unwrap(), folder.to_str().unwrap());
    let args = ["--agent", program, "--cwd", folder, "--config", "rules.toml", "--approve", "all"];
    let (served, mut agent) = (Served::start(&world, &args).await, script.agent());
    let request = prompt(&served, &mut agent).await;
    assert_eq!(agent.received[1]["params"]["cwd"], folder);
    agent.ask("s", 1, edit("a")).await;
    assert_eq!(agent.answer(1).await, "allow_once 1");
    agent.ask("s", 2, json!({"toolCallId": "b", "kind": "execute"})).await;
    assert_eq!(agent.answer(2).await, "reject_once 3");
    agent.say("s", &format!("It is {KEY}")).await;
    agent.end_turn(&request, "end_turn").await;
    assert_eq!(served.open(SCRIPTED).await.ended(1).await["text"], "It is [hidden]");
}

#[tokio::test]
async fn an_agent_that_cannot_start_says_why_and_leaves_no_session() {
    let (world, script) = (World::new().await, Script::new("echo 'Log in first' >&2; exit 3"));
    let served = Served::start(&world, &["--agent", script.path().to_str().unwrap()]).await;
    served.say(SCRIPTED, "Go").await.is(500, "Log in first");
    assert_eq!(served.open(SCRIPTED).await.view["isStarting"], false);
    assert_eq!(world.files("home/sessions"), [""; 0]);
}

#[tokio::test]
async fn the_choice_of_api_is_for_the_api_backend_alone() {
    let world = World::new().await;
    let args = ["--backend", "gemini", "--api", "interactions", "--agent", "cat"];
    let served = Served::start(&world, &args).await;
    let mut tab = served.open(API).await;
    world.mock.push(Reply::text("Hello"));
    served.say(API, "Hi").await.ok();
    assert_eq!(tab.ended(1).await["text"], "Hello");
    assert_eq!(world.last_request().path, "/v1beta/interactions");
}

#[tokio::test]
async fn an_api_session_is_edited_exported_cleared_and_deleted() {
    let world = World::new().await;
    let served =
        Served::start(&world, &["--backend", "gemini", "--model", "gemini-pro-latest"]).await;
    let mut tab = served.open(API).await;
    for (turn, text) in [(1, "One"), (2, "Two")] {
        world.mock.push(Reply::text(text));
        served.say(API, "Count").await.ok();
        tab.ended(turn).await;
    }
    assert_eq!(world.last_request().model, "gemini-pro-latest");
    let edit =
        |after| json!({"type": "send", "content": [{"text": "Add"}], "replace": 1, "after": after});
    served.command(API, edit(1)).await.is(409, "has not seen");
    world.mock.push(Reply::text("Sum"));
    served.command(API, edit(2)).await.ok();
    tab.ended(3).await;
    assert_eq!(tab.texts(), ["Add", "Sum"]);
    world.mock.push(Reply::text("More"));
    served.command(API, json!({"type": "send", "content": [{"text": "Go on"}]})).await.ok();
    tab.ended(4).await;
    served.command(API, json!({"type": "rewind", "turn": 4})).await.ok();
    tab.until(|tab| tab.texts() == ["Add", "Sum"]).await;
    assert_eq!(served.command(API, json!({"type": "compact"})).await.ok()["compacted"], false);

    let path = format!("/api/sessions/{API}");
    assert_eq!(ask(served.get("/api/sessions")).await.ok(), json!([API]));
    world.run(&["sessions", "export", API]).await.prints(&ask(served.get(&path)).await.body);
    served.command(API, json!({"type": "clear"})).await.ok();
    tab.until(|tab| tab.entries.is_empty()).await;
    ask(served.request(Method::DELETE, &path)).await.ok();
    ask(served.get(&path)).await.is(404, "there is no session");
    assert_eq!(world.files("home/sessions"), [""; 0]);
}

#[tokio::test]
async fn the_page_and_the_terminal_take_turns_at_a_session() {
    let world = World::new().await;
    let served = Served::start(&world, &["--backend", "gemini"]).await;
    world.say(API, "From the terminal", "One").await;
    let elsewhere = turnkeep::open(world.config(API)).await.unwrap();
    let mut tab = served.open(API).await;
    assert_eq!(tab.texts(), ["From the terminal", "One"]);
    assert_eq!(tab.view["isElsewhere"], true);
    served.say(API, "Too soon").await.is(409, "in use elsewhere");
    elsewhere.shutdown().await.unwrap();
    tab.until(|tab| tab.view["isElsewhere"] == false).await;

    world.mock.push(Reply::text("Two"));
    served.say(API, "From the page").await.ok();
    tab.ended(2).await;
    world.run(&["run", "--session", API, "Too soon"]).await.exits(1).says("in use elsewhere");
    served.interrupt().await;
    world.say(API, "Again", "Three").await;
    assert_eq!(world.context(), ["From the terminal", "One", "From the page", "Two", "Again"]);
}

#[tokio::test]
async fn a_damaged_session_names_its_file() {
    let world = World::new().await;
    world.say(API, "Hi", "Hello").await;
    world.write(&format!("home/sessions/{API}.jsonl"), "milk\neggs\n");
    let error = Served::start(&world, &[]).await.open(API).await.error;
    assert_eq!(error["kind"], "corrupt");
    assert!(error["message"].as_str().unwrap().contains("web-gemini-agent-1.jsonl"), "{error}");
}
