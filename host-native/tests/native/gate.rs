//! The gate around a coding agent, seen from the command line: modes, refusals and exit statuses.

use serde_json::{Value, json};
use test_support::{RELAY, Script, Scripted};

use crate::world::{Outcome, Process, World};

/// Runs `turnkeep ARGS` with `input`, and with an agent that has three modes and then does `work`.
async fn run(
    world: &World,
    args: &str,
    input: &str,
    work: impl AsyncFnOnce(&mut Scripted),
) -> Outcome {
    let script = Script::new(RELAY);
    let (mut agent, command) = (script.agent(), script.path().display().to_string());
    let answering = async {
        let available = ["default", "plan", "yolo"].map(|id| json!({"id": id}));
        let modes = json!({"currentModeId": "default", "availableModes": available});
        agent.greet(json!({"sessionId": "s", "modes": modes})).await;
        work(&mut agent).await;
    };
    let args = Vec::from_iter(args.split(' ').chain(["--agent", &command]));
    tokio::join!(world.pipe(&args, input), answering).0
}

async fn switches_to(agent: &mut Scripted, mode: &str) {
    assert_eq!(agent.serve("session/set_mode", json!({})).await["modeId"], mode);
    let prompt = agent.expect("session/prompt").await;
    agent.end_turn(&prompt, "end_turn").await;
}

fn command(line: &str) -> Value {
    json!({"toolCallId": "1", "kind": "execute", "rawInput": {"command": line}})
}

#[tokio::test]
async fn a_mode_comes_from_the_flag_the_file_or_the_chat() {
    let world = World::new().await;
    world.write("a.toml", "mode = 'plan'");
    for (args, input, mode) in [
        ("run --config a.toml", "Hi", "plan"),
        ("run --config a.toml --mode yolo", "Hi", "yolo"),
        ("chat", "/mode plan\nHi", "plan"),
    ] {
        run(&world, args, input, async |agent| switches_to(agent, mode).await).await.exits(0);
    }
    for (args, input) in
        [("run --mode fast", "Hi"), ("chat", "/mode fast"), ("chat --approve none", "/mode yolo")]
    {
        run(&world, args, input, async |_| {})
            .await
            .exits(2)
            .says("its modes are default, plan, yolo");
    }
    world.run(&["run", "--mode", "plan", "Hi"]).await.exits(2).says("only with a coding agent");
}

#[tokio::test]
async fn a_known_agent_that_is_missing_says_what_to_install() {
    let world = World::new().await;
    let mut run = world.command(&["run", "--agent", "codex", "Hi"]);
    let run = Process::start(run.env("PATH", world.path("empty")));
    run.finish().await.exits(2).says("npm install -g @agentclientprotocol/codex-acp");
}

#[tokio::test]
async fn an_unasked_change_fails_the_run_where_nobody_could_have_approved_it() {
    let world = World::new().await;
    for (args, line, status) in [
        ("run --approve none", "touch x", 1),
        ("run", "touch x", 1),
        ("run --approve none", "find . -delete", 1),
        ("run --approve none", "git log --pretty=oneline 2>&1 | wc -l", 0),
        ("run --mode default", "touch x", 1),
        ("run --approve all", "touch x", 0),
    ] {
        let work = async |agent: &mut Scripted| {
            let (prompt, mut call) = (agent.expect("session/prompt").await, command(line));
            (call["sessionUpdate"], call["status"]) = ("tool_call".into(), "completed".into());
            agent.update("s", call).await;
            agent.end_turn(&prompt, "end_turn").await;
        };
        run(&world, args, "Hi", work)
            .await
            .exits(status)
            .says(&format!("unasked: acp:execute {line}"));
    }
}

#[tokio::test]
async fn a_refusal_is_reported_on_stderr_and_exits_4_if_it_ends_the_run() {
    let world = World::new().await;
    world.write("a.toml", "rules.'acp:execute'.commands = ['npm test']");
    for (said, reason, status) in
        [("", "end_turn", 4), ("Stopped", "cancelled", 4), ("Sorry", "end_turn", 0)]
    {
        let work = async |agent: &mut Scripted| {
            let prompt = agent.expect("session/prompt").await;
            agent.ask("s", 1, command("make")).await;
            assert_eq!(agent.answer(1).await, "reject_once 3");
            agent.say("s", said).await;
            agent.end_turn(&prompt, reason).await;
        };
        let run = run(&world, "run --config a.toml --approve all", "Hi", work).await;
        run.exits(status).says("refused: acp:execute make: Not run: this command is not allowed");
    }
}

#[tokio::test]
async fn a_mode_in_the_agents_own_command_is_the_users_choice() {
    let (world, script) = (World::new().await, Script::new(RELAY));
    let (mut agent, line) = (script.agent(), format!("{:?} --yolo", script.path()));
    let answering = async {
        let modes =
            json!({"currentModeId": "yolo", "availableModes": [{"id": "default"}, {"id": "yolo"}]});
        agent.greet(json!({"sessionId": "s", "modes": modes})).await;
        let prompt = agent.expect("session/prompt").await;
        agent.end_turn(&prompt, "end_turn").await;
    };
    let args = ["run", "--agent", &line, "Hi"];
    tokio::join!(world.run(&args), answering).0.exits(0);
}
