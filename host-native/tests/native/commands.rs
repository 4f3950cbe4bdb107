//! Tools that are programs.

use std::fs;

use mock_gemini::Reply;
use nix::sys::signal::Signal::{SIGINT, SIGKILL};
use serde_json::{Value, json};
use test_support::Lifeline;

use crate::world::{KEY, KEY_VARIABLES, Process, World};

const RUN: &[&str] = &["run", "--config", "agent.toml", "--session", "s", "--json", "Yes"];
const CHAT: &[&str] = &["chat", "--config", "agent.toml", "--session", "s"];
/// Starts a grandchild that ignores SIGTERM, and waits for it.
const STUBBORN: &str = "echo $TURNKEEP_IDEMPOTENCY_KEY >>runs
exec 3>lifeline
(trap '' TERM; printf . >&3; exec sleep 600) &
wait";

fn start(world: &World) -> Process {
    let mut run = Process::start(&mut world.command(RUN));
    run.child.stdin.take();
    run
}

fn result_in(steps: Vec<Value>) -> Value {
    steps.into_iter().find(|step| step["type"] == "tool_result").unwrap()
}

/// The `tool_result` step of a turn that calls the tool.
async fn call(world: &World, args: Value) -> Value {
    world.will_call(args);
    result_in(world.run(RUN).await.exits(0).json_lines())
}

#[tokio::test]
async fn arguments_go_in_as_json_and_stdout_is_the_result() {
    let world = World::new().await;
    // More than a pipe holds, in both directions at once.
    let args = json!({"name": "$(touch x); 'é'", "note": "x".repeat(200_000)});
    world.agent("", "cat");
    assert_eq!(call(&world, args.clone()).await["output"], args);

    let world = World::new().await;
    world.agent("", "echo Booked; echo noise >&2");
    assert_eq!(call(&world, args).await["output"], "Booked");
}

#[tokio::test]
async fn output_stays_text_unless_it_is_an_object_or_array_that_parses_without_loss() {
    let world = World::new().await;
    world.agent("", "cat printed");
    let texts = ["4521E103", "3.10", "42", "null", r#"{"price": 3.10}"#, r#"{"a": 1, "a": 2}"#];
    for text in texts.into_iter().chain(["[9007199254740993]", "[89014103211118510720]"]) {
        world.write("printed", format!("{text}\n"));
        assert_eq!(call(&world, json!({})).await["output"], text);
    }
    world.write("printed", "{\n  \"name\": \"Zo\\u00eb \\\" 1.0\",\n  \"prices\": [3.5, -2]\n}\n");
    let expected = json!({"name": "Zoë \" 1.0", "prices": [3.5, -2]});
    assert_eq!(call(&world, json!({})).await["output"], expected);
}

#[tokio::test]
async fn output_is_read_by_its_byte_order_mark_and_what_does_not_decode_is_explained() {
    let world = World::new().await;
    world.agent("", "cat printed");
    let units = || "\u{feff}Да\r\n".encode_utf16();
    world.write("printed", Vec::from_iter(units().flat_map(u16::to_le_bytes)));
    assert_eq!(call(&world, json!({})).await["output"], "Да");
    world.write("printed", Vec::from_iter(units().flat_map(u16::to_be_bytes)));
    assert_eq!(call(&world, json!({})).await["output"], "Да");

    world.write("printed", b"caf\xE9 au lait\n");
    let expected = "caf\u{fffd} au lait\n[\u{fffd} stands for bytes that did not decode: the \
        command must print UTF-8, or UTF-16 with a byte order mark]";
    assert_eq!(call(&world, json!({})).await["output"], expected);
}

#[tokio::test]
async fn the_secrets_of_its_environment_are_hidden_even_across_a_cut() {
    let world = World::new().await;
    let secrets = "$AI_API_KEY $GITHUB_TOKEN $DATABASE_URL $KEYBOARD";
    let script = format!("(echo $GITHUB_TOKEN; printf '%4010s'; echo {secrets}) >&2; exit 1");
    world.agent("", &script);
    world.will_call(json!({}));
    let mut run = world.command(RUN);
    run.env("AI_API_KEY", KEY).env("KEYBOARD", "dvorak-intl");
    run.env("GITHUB_TOKEN", format!("ghp_{}", "sesame".repeat(20)));
    run.env("DATABASE_URL", "postgres://app:sesame-sesame@db/shop");
    let result = result_in(Process::start(&mut run).finish().await.exits(0).json_lines());

    let end = "[hidden] [hidden] postgres://app:[hidden]@db/shop dvorak-intl";
    assert!(result["output"].as_str().unwrap().ends_with(end), "{result}");
    let saved = String::from_utf8(world.read("home/sessions/s.jsonl")).unwrap();
    assert!(!(saved + &world.last_request().json.to_string()).contains("sesame"));
}

#[tokio::test]
async fn a_command_is_found_from_the_agent_file_and_runs_in_cwd_without_our_keys() {
    let world = World::new().await;
    ["agent", "data"].iter().for_each(|name| fs::create_dir(world.path(name)).unwrap());
    let keys = KEY_VARIABLES.map(|name| format!("${name}")).concat();
    world.script("agent/book.sh", &format!(r#"echo "$1|$TURNKEEP_CALL_ID|{keys}|$OTHER" >seen"#));
    world.write(
        "agent/a.toml",
        "tools.book = { description = '', command = ['./book.sh', '$X *'] }",
    );
    world.will_call(json!({}));
    let mut run =
        world.command(&["run", "--config", "agent/a.toml", "--cwd", "data", "--json", "Go"]);
    run.envs(KEY_VARIABLES.map(|name| (name, KEY)));
    let run = Process::start(run.env("OTHER", "kept"));
    let result = result_in(run.finish().await.exits(0).json_lines());
    let expected = format!("$X *|{}||kept\n", result["id"].as_str().unwrap());
    assert_eq!(world.read("data/seen"), expected.as_bytes());

    world.run(&["run", "--cwd", "nowhere", "Go"]).await.exits(2).says("no such folder");
}

#[tokio::test]
async fn output_is_capped_and_a_failure_has_the_end_of_stderr() {
    let world = World::new().await;
    world.agent("", "yes a | head -c 1000000 | tr '\\n' b");
    let expected = "ab".repeat(128 << 10) + "\n[cut: 737856 more bytes of output]";
    assert!(call(&world, json!({})).await["output"] == expected);

    world.agent("", "yes | head -c 1000000 >&2; echo Fully booked >&2; exit 3");
    let result = call(&world, json!({})).await;
    let output = result["output"].as_str().unwrap();
    assert_eq!(result["status"], "error");
    assert!(output.starts_with("the command exited with status 3\n…"), "{output}");
    assert!(output.ends_with("Fully booked") && output.len() < 5000, "{output}");
}

#[tokio::test]
async fn a_once_tool_runs_again_only_after_exit_status_75_or_being_settled() {
    for script in ["exit 1", "kill -KILL $$"] {
        let world = World::new().await;
        world.agent("once = true", "exit 75");
        assert_eq!(call(&world, json!({})).await["status"], "error");
        world.agent("once = true", script);
        let killed = call(&world, json!({})).await;
        assert_eq!(killed["status"], "unknown");
        world.agent("once = true", "");
        assert_eq!(call(&world, json!({})).await["status"], "refused");

        world
            .pipe(CHAT, format!("/settle {} failed\n", killed["id"].as_str().unwrap()))
            .await
            .exits(0);
        assert_eq!(call(&world, json!({})).await["status"], "ok");
    }
}

#[tokio::test]
async fn a_cancel_ends_the_tools_whole_process_group() {
    let world = World::new().await;
    let mut lifeline = Lifeline::new(world.path("."));
    world.agent("", &format!("trap 'touch warned; exit 1' TERM\n{STUBBORN}"));
    world.mock.push(Reply::call("book", json!({})));
    let run = start(&world);
    lifeline.started().await;
    run.signal(SIGINT);
    assert_eq!(result_in(run.finish().await.exits(130).json_lines())["status"], "cancelled");
    lifeline.ended().await;
    assert!(world.path("warned").exists());
}

#[tokio::test]
async fn a_timeout_or_the_tools_own_exit_ends_its_whole_process_group() {
    let leaver = "exec 3>lifeline; printf . >&3; sleep 600 & echo Booked";
    for (keys, script, status) in [("timeout_ms = 2000", STUBBORN, "unknown"), ("", leaver, "ok")] {
        let world = World::new().await;
        let mut lifeline = Lifeline::new(world.path("."));
        world.agent(keys, script);
        world.will_call(json!({}));
        // The chat stays open, so it is not turnkeep's own exit that ends the processes.
        let mut chat = Process::start(world.command(CHAT).arg("--json"));
        chat.send("Go\n").await;
        lifeline.started().await;
        lifeline.ended().await;
        assert_eq!(result_in(chat.finish().await.exits(0).json_lines())["status"], status);
    }
}

#[tokio::test]
async fn after_kill_9_a_confirmed_call_is_unknown_and_waits_to_be_settled() {
    let world = World::new().await;
    let mut lifeline = Lifeline::new(world.path("."));
    let table = json!({"time": "19:00"});
    world.agent("when = 'confirmed'", STUBBORN);
    world.mock.decide_with(|_| Reply::noul(0.99));
    world.mock.push(Reply::call("book", table.clone()));
    let run = start(&world);
    lifeline.started().await;
    run.signal(SIGKILL);
    assert_eq!(run.finish().await.code, None);
    lifeline.ended().await;

    let key = String::from_utf8(world.read("runs")).unwrap();
    world.agent("when = 'confirmed'", "echo again >>runs");
    // Neither the same yes nor a new one runs the call again until a person settles it.
    assert_eq!(call(&world, table.clone()).await["status"], "refused");
    world.will_call(table.clone());
    let chat = world.pipe(CHAT, "Please retry\n/settle\n").await.exits(0);
    chat.says("may or may not have taken effect").says(&format!("idempotency key {key}"));
    assert!(world.run(&["sessions", "show", "s"]).await.stdout.contains("[tool] book unknown"));
    assert_eq!(world.read("runs"), key.as_bytes());

    world.will_call(table);
    let chat =
        world.pipe(CHAT, "/settle maybe\n/settle failed No record\n/settle\nBook it\n").await;
    chat.exits(2).says("use /settle [ID] done|failed").says("No call is unsettled");
    assert!(world.last_request().json.to_string().contains("did not take effect. No record"));
    assert_eq!(world.read("runs"), format!("{key}again\n").as_bytes());
}
