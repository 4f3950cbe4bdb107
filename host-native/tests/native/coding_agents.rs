//! `--agent`, with scripted agents and the ACP SDK's example.

use mock_gemini::Reply;
use nix::sys::signal::Signal::SIGINT;
use serde_json::{Value, json};
use test_support::{Peers, RELAY, Script, Scripted, chunk, until_gone};

use crate::{
    terminal::{CTRL_C, CTRL_D, PROMPT, Terminal},
    world::{Process, World},
};

/// Takes `agent` as far as its first prompt.
async fn prompted(agent: &mut Scripted) -> Value {
    agent.greet(json!({"sessionId": "s"})).await;
    agent.expect("session/prompt").await
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn the_example_agent_needs_no_key_and_gives_json_steps() {
    let peers = Peers::find();
    let world = World::new().await;
    let agent = format!("node {:?}", peers.file("@agentclientprotocol/sdk/dist/examples/agent.js"));
    let mut run = world.command(&["run", "--agent", &agent, "--json", "--approve", "all", "Go"]);
    run.env_remove("GEMINI_API_KEY").env_remove("GOOGLE_GEMINI_BASE_URL");
    let steps = Process::start(&mut run).finish().await.exits(0).says_nothing().json_lines();
    let of = |kind: &'static str| steps.iter().filter(move |step| step["type"] == kind);
    assert_eq!(Vec::from_iter(of("permission").map(|step| &step["name"])), ["acp:edit"]);
    assert_eq!(Vec::from_iter(of("tool_result").map(|step| &step["status"])), ["ok", "ok"]);
    let end = steps.last().unwrap();
    assert!(end["text"].as_str().unwrap().ends_with("The changes have been applied."), "{end}");
}

#[tokio::test]
async fn slash_commands_say_what_is_different_with_an_agent() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    world.say("s", "Earlier", "Yes").await;
    let (mut agent, command) = (script.agent(), script.path().display().to_string());
    let mut terminal =
        Terminal::start(&world, &["chat", "--session", "s", "--agent", &command], &[]);
    let offered = ["big", "small"].map(|id| json!({"modelId": id, "name": id}));
    let models = json!({"currentModelId": "big", "availableModels": offered});
    agent.greet(json!({"sessionId": "s", "models": models})).await;
    terminal.shows("Yes").await;
    terminal.enter("/retry").await;
    terminal.shows("a coding agent cannot go back to an earlier turn").await;
    terminal.enter("/model").await;
    terminal.shows("Model: the agent's own (of big, small)").await;
    terminal.enter("/clear yes").await;
    terminal.shows("keeps its own copy").await;
}

#[tokio::test]
async fn no_turn_runs_in_a_mode_that_the_agent_has_failed_to_leave() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    let (mut agent, command) = (script.agent(), script.path().display().to_string());
    let mut terminal =
        Terminal::start(&world, &["chat", "--agent", &command, "--mode", "yolo"], &[]);
    let modes =
        json!({"currentModeId": "yolo", "availableModes": [{"id": "yolo"}, {"id": "default"}]});
    agent.greet(json!({"sessionId": "s", "modes": modes})).await;
    terminal.enter("/mode default").await;
    terminal.shows("Mode: default").await;

    terminal.enter("Go").await;
    let switch = agent.expect("session/set_mode").await;
    agent.fail(&switch, json!({"code": -32603, "message": "not now"})).await;
    terminal.shows("not now").await;
    terminal.enter("Go on").await;
    assert_eq!(agent.serve("session/set_mode", json!({})).await["modeId"], "default");
    agent.expect("session/prompt").await;
}

#[tokio::test]
async fn a_person_sees_the_plan_the_progress_and_every_diff() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    world.say("s", "Earlier", "Yes").await;
    let (mut agent, command) = (script.agent(), script.path().display().to_string());
    let args = ["chat", "--session", "s", "--agent", &command];
    let mut terminal = Terminal::start(&world, &args, &[("NO_COLOR", "1")]);
    agent.greet(json!({"sessionId": "s"})).await;
    terminal.shows("Yes").await;
    terminal.shows(PROMPT).await;
    terminal.press("Edit\r");
    let prompt = agent.expect("session/prompt").await;
    terminal.shows("[notice] The agent starts afresh").await;

    let entries = json!([{"content": "Fix the menu", "status": "pending", "priority": "high"}]);
    agent.update("s", json!({"sessionUpdate": "plan", "entries": entries})).await;
    terminal.shows("[plan] pending: Fix the menu").await;
    let content = json!([
        {"type": "content", "content": {"type": "text", "text": "Two files"}},
        {"type": "diff", "path": "menu", "oldText": "soup\nfish\n", "newText": "soup\nfish\r\n"},
        {"type": "diff", "path": "new", "newText": "tea\n"},
    ]);
    let call = json!({"toolCallId": "1", "kind": "edit", "title": "Edit both", "content": content});
    agent.ask("s", 1, call).await;
    terminal.shows("[tool] acp:edit Edit both\r\n[tool] Two files\r\n[tool] changes menu").await;
    terminal.shows("Tool: acp:edit\r\n").await;
    let expected = r#"Title: Edit both
Arguments: {
  "locations": [],
  "text": "Two files"
}
--- menu
+++ menu
@@ -1,2 +1,2 @@
 soup
-fish
+fish␍
--- /dev/null
+++ new
@@ -0,0 +1 @@
+tea
Asked because this tool needs approval.
"#;
    assert_eq!(terminal.shows("Allow? [y/N] ").await.replace("\r\n", "\n"), expected);
    terminal.press("y\r");
    assert_eq!(agent.answer(1).await, "allow_once 1");

    let done =
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "completed"});
    agent.update("s", done).await;
    terminal.shows("[tool] acp:edit ok: Two files\r\n").await;
    let bare = json!({"sessionUpdate": "tool_call", "toolCallId": "2", "status": "completed"});
    agent.update("s", bare).await;
    terminal.shows("[tool] acp:other ok\r\n").await;
    agent.end_turn(&prompt, "end_turn").await;
    terminal.shows(PROMPT).await;
    terminal.press(CTRL_D);
    terminal.shows("Continue with: turnkeep chat --session s").await;
    assert_eq!(terminal.exit_code().await, 0);
}

#[tokio::test]
async fn a_session_moves_from_its_agent_to_the_api_only_with_the_backend_flag() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    let (mut agent, command) = (script.agent(), script.path().display().to_string());
    let answering = async {
        let prompt = prompted(&mut agent).await;
        agent.say("s", "Hello").await;
        agent.end_turn(&prompt, "end_turn").await;
    };
    let args = ["run", "--session", "s", "--agent", &command, "Hi"];
    tokio::join!(world.run(&args), answering).0.exits(0);

    let elsewhere = world.run(&["run", "-c", "--cwd", "home", "Again"]).await;
    elsewhere.exits(2).says("this session's agent worked in the folder");
    std::fs::copy(world.path("home/sessions/s.jsonl"), world.path("home/sessions/copy.jsonl"))
        .unwrap();
    for command in ["run", "chat"] {
        let forgotten = world.pipe(&[command, "--session", "copy"], "Again\n").await;
        forgotten.exits(2).says("was last with a coding agent").says("--backend gemini to move");
    }
    world.mock.push(Reply::text("Moved"));
    world.run(&["run", "--session", "s", "--backend", "gemini", "Move"]).await.exits(0);
    world.say("s", "Stay", "Yes").await;
    assert_eq!(world.context(), ["Hi", "Hello", "Move", "Moved", "Stay"]);
}

#[tokio::test]
async fn the_start_has_a_spinner_and_a_command_keeps_its_line_breaks() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    let (mut agent, command) = (script.agent(), script.path().display().to_string());
    let args = ["run", "--session", "s", "--agent", &command, "Hi"];
    let mut terminal = Terminal::start(&world, &args, &[]);
    terminal.shows("Ctrl-C cancels").await;
    let prompt = prompted(&mut agent).await;
    let title = "ls # just look\nrm b.txt";
    agent
        .update("s", json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": title}))
        .await;
    agent.end_turn(&prompt, "end_turn").await;
    let line = "[tool] acp:other ls # just look␊rm b.txt";
    terminal.shows(line).await;
    assert_eq!(terminal.exit_code().await, 0);
    assert!(world.run(&["sessions", "show", "s"]).await.stdout.contains(line));
}

#[tokio::test]
async fn a_model_that_cannot_be_chosen_is_refused() {
    let world = World::new().await;
    world.write("a.toml", "model = 'm'");
    for (flag, value) in [("--model", "m"), ("--config", "a.toml")] {
        let script = Script::new(RELAY);
        let (mut agent, command) = (script.agent(), script.path().display().to_string());
        let starting = agent.greet(json!({"sessionId": "s"}));
        let args = ["run", "--agent", &command, flag, value, "Hi"];
        tokio::join!(world.run(&args), starting).0.exits(2).says("leave the model unset");
    }
}

#[tokio::test]
async fn the_command_is_split_but_not_expanded() {
    let world = World::new().await;
    let script = Script::new(&format!(r#"printf '%s|' "$@" >"${{0%/*}}/args"; {RELAY}"#));
    let (mut agent, command) = (script.agent(), format!("{:?} 'a b' $PATH ';' *", script.path()));
    let run = Process::start(&mut world.command(&["run", "--agent", &command, "Hi"]));
    let answering = async {
        let prompt = prompted(&mut agent).await;
        agent.end_turn(&prompt, "refusal").await;
    };
    tokio::join!(run.finish(), answering).0.exits(3);
    assert_eq!(script.read("args"), "a b|$PATH|;|*|");
}

#[tokio::test]
async fn ctrl_c_during_start_up_leaves_no_process() {
    let world = World::new().await;
    for command in ["run", "chat"] {
        let script = Script::new(RELAY);
        let mut agent = script.agent();
        let process = Process::start(world.command(&[command, "--agent"]).arg(script.path()));
        agent.expect("initialize").await;
        process.signal(SIGINT);
        process.finish().await.exits(130).says_nothing();
        until_gone(script.pid()).await;
    }
}

#[tokio::test]
async fn what_a_backend_cannot_honour_is_refused() {
    let world = World::new().await;
    world.agent("", "");
    world.write("cwd.toml", "mcp.files = { command = ['cat'], cwd = '.' }");
    world.write("rule.toml", "mcp.files.command = ['cat']\nrules.'files_*' = 'deny'");
    for (args, error) in [
        ("run --backend acp", "--backend acp needs a command"),
        ("run --backend gemini --agent cat", "--agent goes only with --backend acp"),
        ("run --trust-folder", "--trust-folder goes only with --backend gemini-cli"),
        ("run --agent cat --system x", "--system goes only with --backend gemini"),
        ("chat --backend gemini-cli --search", "--search goes only with --backend gemini"),
        ("run --agent cat --config agent.toml", "tools can be set only on the Gemini API"),
        ("run --agent cat --config cwd.toml", "mcp.files: a coding agent starts its servers"),
        ("run --agent cat --config rule.toml", "`files_*`, which would never match"),
        ("run --agent 'cat", "a quote is not closed"),
        ("run --agent ./absent", "there is no program `./absent`; install it"),
        ("acp --agent cat", "serves only the Gemini API"),
        ("acp --cwd .", "takes no --cwd"),
        ("acp --approve all", "--approve can only be `ask`"),
    ] {
        world.run(&Vec::from_iter(args.split(' '))).await.exits(2).prints("").says(error);
    }
}

#[tokio::test]
async fn a_confirmed_rule_needs_an_api_key_for_its_judge() {
    let world = World::new().await;
    world.write("a.toml", "rules.'acp:edit'.when = 'confirmed'");
    let mut run = world.command(&["run", "--agent", "cat", "--config", "a.toml", "Hi"]);
    run.env_remove("GEMINI_API_KEY").env_remove("GOOGLE_GEMINI_BASE_URL");
    Process::start(&mut run).finish().await.exits(2).says("GEMINI_API_KEY");
}

#[tokio::test]
async fn a_reply_that_starts_again_is_set_apart_in_a_pipe() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    let (mut agent, command) = (script.agent(), script.path().display().to_string());
    let answering = async {
        let prompt = prompted(&mut agent).await;
        agent.say("s", "Hal").await;
        let mut again = chunk("Whole.");
        again["_meta"] = json!({"reset": true});
        agent.update("s", again).await;
        agent.end_turn(&prompt, "end_turn").await;
    };
    let args = ["run", "--agent", &command, "Hi"];
    let (run, ()) = tokio::join!(world.run(&args), answering);
    run.exits(0).prints("Hal\nWhole.\n").says("starts again");
}

#[tokio::test]
async fn a_session_is_loaded_with_its_model_and_an_attachment_is_sent() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    world.write("a.png", b"\x89PNG\r\n\x1a\n\0");
    for method in ["session/new", "session/load"] {
        let (mut agent, command) = (script.agent(), script.path().display().to_string());
        let answering = async {
            let offer = json!({"loadSession": true, "promptCapabilities": {"image": true}});
            agent.initialize(offer).await;
            let models = json!([{"modelId": "small"}, {"modelId": "big"}]);
            let models = json!({"currentModelId": "small", "availableModels": models});
            agent.serve(method, json!({"sessionId": "s", "models": models})).await;
            assert_eq!(agent.serve("session/set_model", json!({})).await["modelId"], "big");
            let prompt = agent.expect("session/prompt").await;
            assert!(prompt["params"]["prompt"].to_string().contains("image/png"), "{prompt}");
            agent.end_turn(&prompt, "end_turn").await;
        };
        let flags = ["--session", "s", "--model", "big", "--attach", "a.png", "Look"];
        let args = [&["run", "--agent", &command][..], &flags].concat();
        tokio::join!(world.run(&args), answering).0.exits(0);
    }
}

#[tokio::test]
async fn ctrl_c_cancels_an_agents_turn_and_the_next_asks_about_a_command() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    let (mut agent, command) = (script.agent(), script.path().display().to_string());
    let mut terminal = Terminal::start(&world, &["chat", "--agent", &command], &[]);
    agent.greet(json!({"sessionId": "s"})).await;
    terminal.enter("Go").await;
    let prompt = agent.expect("session/prompt").await;
    agent.say("s", "Working\n\n").await;
    terminal.shows("Working").await;
    terminal.press(CTRL_C);
    agent.expect("session/cancel").await;
    agent.end_turn(&prompt, "cancelled").await;
    terminal.shows("[cancelled]").await;

    terminal.enter("Again").await;
    agent.expect("session/prompt").await;
    let call = json!({"toolCallId": "1", "kind": "execute", "rawInput": {"command": "make all"}});
    agent.ask("s", 1, call).await;
    terminal.shows("Tool: acp:execute").await;
    assert!(terminal.shows("Allow? [y/N] ").await.contains("make all"));
    terminal.press("y\r");
    assert_eq!(agent.answer(1).await, "allow_once 1");
}

#[tokio::test]
async fn a_session_goes_on_with_its_agent_and_that_agents_rules() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    world.write("rules.toml", "[rules]\n'acp:edit' = 'deny'");
    let command = script.path().display().to_string();
    let first = ["run", "--session", "s", "--agent", &command, "--config", "rules.toml", "Hi"];
    let back = ["run", "-c", "--agent", &command, "--approve", "all", "Back"];
    for args in [&first[..], &["run", "-c", "--approve", "all", "Again"], &back] {
        if args == back {
            world.mock.push(Reply::text("Moved"));
            world.run(&["run", "-c", "--backend", "gemini", "Move"]).await.exits(0);
        }
        let mut agent = script.agent();
        let answering = async {
            let prompt = prompted(&mut agent).await;
            agent.ask("s", 1, json!({"toolCallId": "1", "kind": "edit", "title": "Edit"})).await;
            assert_eq!(agent.answer(1).await, "reject_once 3");
            agent.end_turn(&prompt, "end_turn").await;
        };
        tokio::join!(world.run(args), answering).0.exits(4);
    }
}

#[tokio::test]
async fn an_approved_command_that_turns_out_to_be_another_fails_the_run() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    let (mut agent, command) = (script.agent(), script.path().display().to_string());
    let answering = async {
        let prompt = prompted(&mut agent).await;
        let mut call = json!({"toolCallId": "1", "kind": "execute", "rawInput": {"command": "ls"}});
        agent.ask("s", 1, call.clone()).await;
        agent.answer(1).await;
        call["rawInput"]["command"] = "rm x".into();
        (call["sessionUpdate"], call["status"]) = ("tool_call_update".into(), "completed".into());
        agent.update("s", call).await;
        agent.end_turn(&prompt, "end_turn").await;
    };
    let args = ["run", "--agent", &command, "--approve", "all", "Go"];
    tokio::join!(world.run(&args), answering).0.exits(1).says("(rm x) without leave");
}
