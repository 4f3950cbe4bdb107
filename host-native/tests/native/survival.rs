//! Signals and crashes.

use mock_gemini::Reply;
use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGKILL, SIGTERM};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use turnkeep::Tool;

use crate::world::{PROGRAM, Process, World, soon};

async fn start_story(world: &World, command: &str, name: &str) -> Process {
    world.mock.push(Reply::stream().text("Once upon").hang());
    // If the tests run under `nohup`, the program would inherit SIGHUP as ignored.
    let heeding = r#"$SIG{HUP} = "DEFAULT"; exec @ARGV"#;
    let args = ["-e", heeding, PROGRAM, command, "--session", name];
    let mut process = Process::start(&mut world.program("perl", &args));
    process.send("A story\n").await;
    process.child.stdin.take_if(|_| command == "run");
    process.prints("Once upon").await;
    process
}

async fn last_entry(world: &World, name: &str) -> Value {
    world.run(&["sessions", "show", "--json", name]).await.json_lines().pop().unwrap()
}

#[tokio::test]
async fn a_signal_cancels_saves_and_exits_130() {
    for (command, signal) in
        ["run", "chat"].into_iter().flat_map(|it| [SIGINT, SIGTERM, SIGHUP].map(|sent| (it, sent)))
    {
        let world = World::new().await;
        let mut process = start_story(&world, command, "s").await;
        let _open_input = process.child.stdin.take();
        process.signal(signal);
        process.finish().await.exits(130).prints("Once upon\n");
        soon(world.mock.wait_for_disconnects(1)).await;

        assert_eq!(last_entry(&world, "s").await["status"], "cancelled");
        world.say("s", "Go on", "a time").await;
        assert_eq!(world.context(), ["A story", "Once upon", "Go on"]);
    }
}

#[tokio::test]
async fn under_nohup_a_hangup_changes_nothing() {
    let world = World::new().await;
    let mut chat = Process::start(&mut world.program("nohup", &[PROGRAM, "chat"]));
    for answer in ["First", "Second"] {
        world.mock.push(Reply::text(answer));
        chat.send("Hi\n").await;
        chat.prints(answer).await;
        chat.signal(SIGHUP);
    }
    chat.finish().await.exits(0);
}

#[tokio::test]
async fn a_signal_ends_the_wait_for_input() {
    let world = World::new().await;
    let mut run = Process::start(&mut world.command(&["run", "Hi"]));
    // More than a pipe holds, so the program is reading by the time this returns.
    run.send("x".repeat(1 << 21)).await;
    let _open_input = run.child.stdin.take();
    run.signal(SIGINT);
    run.finish().await.exits(130);
    assert!(world.mock.requests().is_empty());
}

#[tokio::test]
async fn a_signal_gets_through_while_nobody_drains_the_output() {
    let world = World::new().await;
    world.mock.push(Reply::stream().text("x".repeat(1 << 21)).hang());
    let mut run = Process::start(&mut world.command(&["run", "--session", "s", "Hi"]));
    run.child.stdin.take();
    run.prints("x").await;
    let _undrained = run.child.stdout.take();
    run.signal(SIGTERM);
    run.finish().await.exits(130);
    assert_eq!(last_entry(&world, "s").await["status"], "cancelled");
}

#[tokio::test]
async fn after_kill_9_in_mid_answer_the_session_goes_on() {
    let world = World::new().await;
    let run = start_story(&world, "run", "s").await;
    soon(async { while last_entry(&world, "s").await["text"] != "Once upon" {} }).await;
    run.signal(SIGKILL);
    assert_eq!(run.finish().await.code, None);
    assert_eq!(last_entry(&world, "s").await["status"], Value::Null, "show runs no recovery");

    world.mock.push(Reply::text("a time"));
    let chat = world.pipe(&["chat", "--session", "s"], "Go on\n").await.exits(0);
    chat.says("assistant: Once upon\n[failed] the program stopped before this turn ended");
    assert_eq!(world.context(), ["A story", "Once upon", "Go on"]);
    assert_eq!(world.files("home/sessions"), ["s.jsonl"]);
}

#[tokio::test]
async fn a_call_that_a_crash_left_unsettled_is_reported() {
    let world = World::new().await;
    let (sender, mut snapshots) = mpsc::unbounded_channel();
    let file = world.store().path("live").unwrap();
    // What is on disk while the tool runs is what a crash would leave.
    let book = Tool::new("book", "Book", json!({"type": "object"}), move |_, _| {
        sender.send(std::fs::read(&file).unwrap()).unwrap();
        async { Ok("Booked") }
    });
    world.mock.push(Reply::call("book", json!({"time": "19:00"})));
    world.mock.push(Reply::text("Done"));
    let agent = turnkeep::open(world.config("live").tool(book)).await.unwrap();
    soon(agent.chat("Book it").unwrap().result()).await.into_result().unwrap();
    world.write("home/sessions/s.jsonl", snapshots.try_recv().unwrap());

    let warning = "it will not be run again: [tool] book {\"time\":\"19:00\"}";
    world.run(&["chat", "--session", "s"]).await.exits(0).says(warning);
    world.mock.push(Reply::text("I do not know"));
    world.run(&["run", "--session", "s", "Did it work?"]).await.exits(0).says(warning);
}
