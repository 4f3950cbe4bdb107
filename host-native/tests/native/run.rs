//! `turnkeep run`.

use std::io::{self, Read, Write};

use mock_gemini::Reply;
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::world::{Process, World, encodings, soon};

#[tokio::test]
async fn streams_the_answer_and_saves_nothing() {
    let world = World::new().await;
    world.mock.push(Reply::stream().text("Hello").hold("rest").text(" there").stop());
    let mut run = Process::start(&mut world.command(&["run", "Say", "hello"]));
    run.child.stdin.take();
    run.prints("Hello").await;
    world.mock.release("rest");

    run.finish().await.exits(0).prints("Hello there\n").says_nothing();
    assert_eq!(world.context(), ["Say hello"]);
    assert_eq!(world.last_request().model, "gemini-flash-latest");
    assert_eq!(world.files("."), [""; 0]);
}

#[tokio::test]
async fn options_reach_the_request() {
    let world = World::new().await;
    world.mock.push(Reply::text("Oui"));
    let args = "run --backend gemini --api generate-content --model gemini-helium --thinking low \
                --system French --search --url-context --code-execution Hi";
    world.run(&args.split_whitespace().collect::<Vec<_>>()).await.exits(0);

    let request = world.last_request();
    assert_eq!(request.model, "gemini-helium");
    assert_eq!(request.json["systemInstruction"]["parts"][0]["text"], "French");
    let level = &request.json["generationConfig"]["thinkingConfig"]["thinkingLevel"];
    assert_eq!(level.as_str().unwrap().to_lowercase(), "low");
    let tools = json!([{"googleSearch": {}}, {"urlContext": {}}, {"codeExecution": {}}]);
    assert_eq!(request.json["tools"], tools);
}

#[tokio::test]
async fn the_api_comes_from_the_flag_or_else_the_agent_file_and_a_session_can_change_it() {
    let world = World::new().await;
    world.write("agent.toml", "api = 'interactions'");
    world.mock.respond_with(|_| Reply::text("Ok"));
    for (options, is_interactions) in [
        ("--api interactions", true),
        ("--config agent.toml --api generate-content", false),
        ("--config agent.toml", true),
    ] {
        let args = format!("run --session trip {options} Hi");
        world.run(&args.split(' ').collect::<Vec<_>>()).await.exits(0).prints("Ok\n");
        assert_eq!(world.last_request().path == "/v1beta/interactions", is_interactions);
    }
    let request = world.last_request();
    assert_eq!(request.generate_content()["contents"].as_array().unwrap().len(), 5);
}

#[tokio::test]
async fn piped_text_joins_the_prompt_however_it_was_saved() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    for input in encodings("  café 🙂\nsecond line\n") {
        world.pipe(&["run", "Translate"], input).await.exits(0);
        assert_eq!(world.context(), [r#"[Attached file: "standard input"]"#, "Translate"]);
        let piped = turnkeep::Media::inline("text/plain", "  café 🙂\nsecond line\n");
        assert!(world.last_request().json.to_string().contains(piped.base64().unwrap()));
    }
    world.pipe(&["run"], "Only this\n").await.exits(0);
    assert_eq!(world.context(), ["Only this"]);
}

#[tokio::test]
async fn wrong_usage_exits_2_before_any_request() {
    let world = World::new().await;
    world.pipe(&["run"], " \n").await.exits(2).says("no prompt");
    world.pipe(&["run"], b"ok\ncaf\xE9\n").await.exits(2).says("line 2 is not UTF-8");
    world.run(&["run", "--thinking", "hard", "Hi"]).await.exits(2).says("minimal, low");
    world.run(&["run", "--backend", "other", "Hi"]).await.exits(2).says("gemini");
    world.run(&["run", "--api", "other", "Hi"]).await.exits(2).says("generate-content");
    world.run(&["run", "--model", "a b", "Hi"]).await.exits(2).says("not a model name");
    assert!(world.mock.requests().is_empty());
}

#[tokio::test]
async fn the_status_tells_how_the_turn_ended() {
    let world = World::new().await;
    let half = || Reply::stream().text("Half");
    let endings = [
        (half().finish("MAX_TOKENS"), 3),
        (half().finish("SAFETY"), 3),
        (half().finish("OTHER"), 1),
    ];
    for (reply, code) in endings {
        world.mock.push(reply);
        world.run(&["run", "Hi"]).await.exits(code).prints("Half\n").says("error: ");
    }
    world.run(&["run", "--model", "gemini-1.5-pro", "Hi"]).await.exits(2).says("gemini-1.5-pro");
}

#[tokio::test]
async fn json_prints_each_step_on_its_own_line() {
    let world = World::new().await;
    world.mock.push(Reply::stream().thought("Hm").text("Hi").stop());
    let steps = world.run(&["run", "--json", "Hi"]).await.exits(0).says_nothing().json_lines();

    let types: Vec<_> = steps.iter().map(|step| step["type"].as_str().unwrap()).collect();
    assert_eq!(types, ["turn_start", "thought", "text", "turn_end"]);
    assert_eq!([&steps[3]["status"], &steps[3]["text"]], ["done", "Hi"]);
}

#[tokio::test]
async fn a_pipe_gets_the_answer_and_its_sources_but_no_progress() {
    let world = World::new().await;
    let grounding = json!({"candidates": [{"groundingMetadata": {
        "webSearchQueries": ["tallest tower"],
        "groundingChunks": [{"web": {"uri": "https://example.com/towers", "title": "Towers"}}],
    }}]});
    let code = json!({"executableCode": {"language": "PYTHON", "code": "print(828)"}});
    let reply = Reply::stream().thought("Hm").text("Let me see.").part(code).text("828 m");
    world.mock.push(reply.event(grounding).stop());

    let outcome = world.run(&["run", "--search", "--code-execution", "How tall?"]).await;
    let outcome = outcome.exits(0).prints("Let me see.\n828 m\n");
    assert_eq!(outcome.stderr, "[search] tallest tower\n[1] Towers https://example.com/towers\n");
}

#[tokio::test]
async fn a_closed_pipe_ends_the_turn_quietly_and_keeps_the_session() {
    let world = World::new().await;
    world.mock.push(Reply::stream().text("One\n").hold("more").text("Two\n").hang());
    let (mut reader, mut writer) = io::pipe().unwrap();
    let args = ["run", "--session", "s", "Count"];
    let mut run = Process::start(world.command(&args).stdout(writer.try_clone().unwrap()));
    run.child.stdin.take();
    soon(spawn_blocking(move || reader.read_exact(&mut [0; 4]))).await.unwrap().unwrap();
    // A child that another test is starting holds a copy of the reader until its `exec`.
    while writer.write_all(b"still open").is_ok() {}
    world.mock.release("more");

    run.finish().await.exits(0).says_nothing();
    soon(world.mock.wait_for_disconnects(1)).await;
    world.say("s", "Go on", "Three").await;
    assert_eq!(world.context(), ["Count", "One\nTwo\n", "Go on"]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_under_stdout_is_a_failure() {
    let world = World::new().await;
    world.mock.push(Reply::text("Hi"));
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let run = Process::start(world.command(&["run", "Hi"]).stdout(full));
    run.finish().await.exits(1).says("could not write to standard output");
}

#[tokio::test]
async fn escape_sequences_are_made_visible_and_json_keeps_them_exact() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::stream().text("a\x1b").text("[2Jb\u{9b}c\x07").stop());
    world.run(&["run", "--session", "s", "Hi"]).await.exits(0).prints("a␛[2Jb\u{fffd}c␇\n");
    let shown = world.run(&["sessions", "show", "s"]).await;
    shown.prints("user: Hi\n\nassistant: a␛[2Jb\u{fffd}c␇\n");

    let json = world.run(&["run", "--json", "Hi"]).await.exits(0);
    assert!(!json.stdout.contains(['\x1b', '\u{9b}', '\x07']));
    assert_eq!(json.json_lines().pop().unwrap()["text"], "a\x1b[2Jb\u{9b}c\x07");
}
