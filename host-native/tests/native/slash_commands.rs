//! `/model`, `/thinking`, `/attach` and `/retry`, typed in a pseudo-terminal.

use mock_gemini::Reply;

use crate::{terminal::Terminal, world::World};

async fn exchange(terminal: &mut Terminal, line: &str, reply: &str) {
    terminal.enter(line).await;
    terminal.shows(reply).await;
}

#[tokio::test]
async fn a_model_and_a_level_hold_until_they_are_taken_back() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Fine"));
    world.write("agent.toml", "thinking = 'low'");
    let terminal = &mut Terminal::start(&world, &["chat", "--config", "agent.toml"], &[]);
    let assert_sent = |model: &str, level: &str| {
        let request = world.last_request();
        let sent = &request.json["generationConfig"]["thinkingConfig"]["thinkingLevel"];
        assert_eq!((&*request.model, &*sent.as_str().unwrap().to_lowercase()), (model, level));
    };
    exchange(terminal, "/model gemini-pro-latest", "Model: gemini-pro-latest").await;
    exchange(terminal, "/thinking high", "Thinking: high").await;
    exchange(terminal, "/thinking hard", "`hard` is not a thinking level").await;
    for line in ["One", "Two", "/retry"] {
        exchange(terminal, line, "Fine").await;
        assert_sent("gemini-pro-latest", "high");
    }
    exchange(terminal, "/model default", "Model: gemini-flash-latest").await;
    exchange(terminal, "/thinking default", "Thinking: low").await;
    exchange(terminal, "Three", "Fine").await;
    assert_sent("gemini-flash-latest", "low");
}

#[tokio::test]
async fn retry_sends_the_same_message_with_its_own_attachments() {
    let world = World::new().await;
    world.write("my plan.pdf", "%PDF-1.4");
    world.write("later.pdf", "%PDF-1.5");
    ["First", "Second", "Third"].into_iter().for_each(|text| world.mock.push(Reply::text(text)));
    let terminal = &mut Terminal::start(&world, &["chat"], &[]);
    exchange(terminal, "/retry", "there is no message to retry").await;
    exchange(terminal, "/attach absent.pdf", "absent.pdf: No such file").await;
    exchange(terminal, "/attach 'my plan.pdf'", "With your next message: my plan.pdf").await;
    exchange(terminal, "Read it", "First").await;
    let first = world.last_request().json["contents"].clone();
    assert!(first.to_string().contains("JVBERi0xLjQ="), "{first}");

    exchange(terminal, "/attach later.pdf", "With your next message: later.pdf").await;
    exchange(terminal, "/retry", "Second").await;
    assert_eq!(world.last_request().json["contents"], first);
    exchange(terminal, "And this", "Third").await;
    let [plan, later] = ["my plan", "later"].map(|it| format!("[Attached file: \"{it}.pdf\"]"));
    assert_eq!(world.context(), [&plan, "Read it", "Second", &later, "And this"]);
    assert!(world.last_request().json.to_string().contains("JVBERi0xLjU="));
}

#[tokio::test]
async fn a_retry_that_fails_loses_no_answer() {
    let world = World::new().await;
    world.say("s", "Where?", "Kyoto").await;
    world.mock.push(Reply::api_error(403, "No"));
    world.pipe(&["chat", "--session", "s"], "/retry").await.exits(2);
    world.say("s", "When?", "May").await;
    assert_eq!(world.context(), ["Where?", "Kyoto", "When?"]);
}
