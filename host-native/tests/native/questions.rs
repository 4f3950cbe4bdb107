//! Questions that outlast their process, and turns that are resumed.

use mock_gemini::Reply;
use nix::sys::signal::Signal::SIGKILL;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use turnkeep::{AnswerOptions, Tool, TurnStatus, store::Store};

use crate::{
    terminal::{CTRL_D, PROMPT, Terminal},
    world::{Outcome, Process, World, soon},
};

const TOOL: &str = "parameters = { type = 'object', properties = { time = { type = 'string' } } }
describe = 'Book a table at {time}'";
const CHAT: &[&str] = &["chat", "--session", "s", "--config", "agent.toml"];

pub async fn world_with(keys: &str) -> World {
    let world = World::new().await;
    world.agent(&format!("{TOOL}\n{keys}"), "cat >>ran");
    world
}

pub fn runs(world: &World) -> usize {
    std::fs::read_to_string(world.path("ran")).unwrap_or_default().lines().count()
}

async fn run(world: &World, line: &str) -> Outcome {
    world.run(&Vec::from_iter(line.split(' '))).await
}

async fn pending(world: &World) -> Vec<Value> {
    run(world, "sessions pending --json").await.exits(0).json_lines()
}

/// Leaves a question to the user in session `s`, and gives its id.
async fn park(world: &World) -> String {
    world.mock.push(Reply::call("book", json!({"time": "7"})));
    run(world, "run --session s --config agent.toml --approve later Book").await.exits(5);
    pending(world).await[0]["id"].as_str().unwrap().into()
}

#[tokio::test]
async fn a_question_waits_and_a_yes_runs_the_stored_call_once() {
    let world = world_with("rule = 'ask'").await;
    world.mock.push(Reply::call("book", json!({"time": "7"})));
    let asked = run(&world, "run --session s --config agent.toml --approve later Book").await;
    let [question] = &pending(&world).await[..] else { panic!("one question waits") };
    let id = question["id"].as_str().unwrap();
    assert_eq!((&question["session"], &question["args"]), (&json!("s"), &json!({"time": "7"})));
    let shown = "Tool: book\nTitle: Book a table at \"7\"\nArguments: {\n  \"time\": \"7\"\n}\n";
    let hint = format!("turnkeep sessions answer s {id} YES_OR_NO --config agent.toml\n");
    asked.exits(5).prints("").says(shown).says(&hint);
    assert!(run(&world, "sessions pending s").await.stdout.contains(shown));
    let waiting = format!("[question] {id} waits for the user: Book a table at \"7\"\n");
    assert!(run(&world, "sessions show s").await.stdout.ends_with(&waiting));

    let answer = async |rest| run(&world, &format!("sessions answer s {id} {rest}")).await;
    answer("yes").await.exits(2).says("no tool `book`").says("--config");
    answer("yes --reason but --config agent.toml").await.exits(2).says("only with no");
    answer("yes --as staff --config agent.toml").await.exits(2).says("leave out --as\n");
    assert_eq!((runs(&world), pending(&world).await.len()), (0, 1));

    world.mock.push(Reply::text("Booked"));
    for _ in 0..2 {
        answer("yes --by u1 --config agent.toml").await.exits(0).prints("Booked\n").says_nothing();
    }
    answer("no --config agent.toml").await.exits(1).says("already answered yes by u1");
    assert_eq!(world.read("ran"), b"{\"time\":\"7\"}\n");
    assert!(run(&world, "sessions show s").await.stdout.contains("(answered by u1)"));
    run(&world, "sessions pending").await.exits(0).prints("").says("No question waits");
}

#[tokio::test]
async fn a_yes_runs_its_call_only_in_the_folder_that_it_was_asked_in() {
    let world = world_with("rule = 'ask'").await;
    let yes = format!("sessions answer s {} yes --config agent.toml", park(&world).await);
    std::fs::create_dir(world.path("other")).unwrap();
    let message = "run --session s --config agent.toml --cwd other Yes";
    for line in [&format!("{yes} --cwd other"), message] {
        run(&world, line).await.exits(2).says("a question about a call in the folder");
    }

    world.mock.respond_with(|_| Reply::text("Booked"));
    run(&world, &yes).await.exits(0);
    assert_eq!((runs(&world), world.files("other").len()), (1, 0));
    run(&world, message).await.exits(0);
}

#[tokio::test]
async fn a_no_reaches_the_model_with_its_reason() {
    let world = world_with("rule = 'ask'").await;
    let id = park(&world).await;
    world.mock.push(Reply::text("Then not"));
    let line = format!("sessions answer s {id} no --reason=too-late --config agent.toml --json");
    let steps = run(&world, &line).await.exits(0).says("refused: book").json_lines();
    assert_eq!((&steps[0]["origin"], runs(&world)), (&json!("answer"), 0));
    assert!(world.last_request().json.to_string().contains("too-late"));
}

#[tokio::test]
async fn only_its_role_answers_for_an_approver() {
    let world = world_with("approver = 'staff'\nrule = 'ask'").await;
    world.will_call(json!({"time": "7"}));
    let asked = run(&world, "run --session s --config agent.toml --approve all Book").await;
    asked.exits(0).prints("Done\n").says("It waits for staff until").says("YES_OR_NO --as staff");
    world.say("s", "Hurry, please", "I will").await;
    run(&world, "sessions pending --approver legal").await.exits(0).prints("");
    let listed = run(&world, "sessions pending --approver staff").await.stdout;
    assert!(listed.contains("The user has said since: Hurry, please\n"), "{listed}");

    let id = pending(&world).await[0]["id"].as_str().unwrap().to_owned();
    let yes = format!("sessions answer s {id} yes --config agent.toml --approve all");
    run(&world, &yes).await.exits(2).says("give --as staff");
    world.pipe(CHAT, "/answer yes").await.exits(2).says("give --as staff");
    assert_eq!(runs(&world), 0);
    world.mock.push(Reply::text("Approved"));
    run(&world, &format!("{yes} --as staff")).await.exits(0).prints("Approved\n");
    assert_eq!(runs(&world), 1);
}

#[tokio::test]
async fn the_users_yes_can_be_repeated_while_the_approver_is_asked() {
    let world = world_with("approver = 'staff'\nrule = 'ask'").await;
    let id = park(&world).await;
    world.mock.push(Reply::text("Passed on"));
    world.pipe(CHAT, "/answer yes").await.exits(0).says("It waits for staff until");
    let answer = async |word| {
        run(&world, &format!("sessions answer s {id} {word} --config agent.toml")).await
    };
    answer("yes").await.exits(0).prints("Passed on\n").says("give --as staff");
    answer("no").await.exits(1).says("already answered yes").says("give --as staff");
    assert_eq!(runs(&world), 0);
}

#[tokio::test]
async fn an_approvers_yes_does_not_replace_consent_that_became_required_meanwhile() {
    const STAFF: &str = "approver = 'staff'";
    const BOTH: &str = "approver = 'staff'\nwhen = 'confirmed'";
    for (at_first, expected) in [(STAFF, 0), (BOTH, 1)] {
        let world = world_with(at_first).await;
        world.will_call(json!({"time": "7"}));
        if at_first == BOTH {
            world.mock.push_decision(Reply::noul(0.99));
        }
        run(&world, "run --session s --config agent.toml Book").await.exits(0);
        let id = pending(&world).await[0]["id"].as_str().unwrap().to_owned();
        world.agent(&format!("{TOOL}\n{BOTH}"), "cat >>ran");
        world.mock.push(Reply::text("So"));
        let yes = format!("sessions answer s {id} yes --as staff --config agent.toml");
        let said = run(&world, &yes).await.exits(0).stderr;
        assert_eq!((runs(&world), said.contains("has not agreed")), (expected, expected == 0));
    }
}

#[tokio::test]
async fn a_repeated_answer_says_what_has_become_of_its_turn() {
    let world = world_with("rule = 'ask'").await;
    let calls = ["7", "8"].map(|time| ("book", json!({"time": time})));
    world.mock.push(Reply::calls(calls));
    run(&world, "run --session s --config agent.toml --approve later Book").await.exits(5);
    let questions = pending(&world).await;
    let yes = async |place: usize| {
        let id = questions[place]["id"].as_str().unwrap();
        run(&world, &format!("sessions answer s {id} yes --by= --config agent.toml")).await
    };
    yes(0).await.exits(5);
    world.mock.push(Reply::api_error(403, "No"));
    yes(1).await.exits(2);
    yes(0).await.exits(0);
    assert!(!run(&world, "sessions show s").await.exits(0).stdout.contains("answered by )"));
    world.pipe(CHAT, "/clear").await.exits(0);
    yes(1).await.exits(130).says("had been given already");
    assert_eq!(runs(&world), 2);
}

#[tokio::test]
async fn a_call_that_was_approved_just_before_a_kill_runs_on_resume() {
    let world = world_with("rule = 'ask'").await;
    let yes = format!("sessions answer s {} yes --config agent.toml", park(&world).await);
    world.mock.push(Reply::text("Lost"));
    run(&world, &yes).await.exits(0);
    let history = String::from_utf8(world.read("home/sessions/s.jsonl")).unwrap();
    world.write("home/sessions/s.jsonl", history.split_once("{\"tool_start\"").unwrap().0);
    world.write("ran", "");

    run(&world, &yes).await.exits(1).says("type /resume in: turnkeep chat --session s");
    world.mock.push(Reply::text("Booked"));
    world.pipe(CHAT, "/resume").await.exits(0).prints("Booked\n");
    assert_eq!(runs(&world), 1);
}

#[tokio::test]
async fn a_question_spells_out_invisible_characters() {
    let world = world_with("rule = 'ask'").await;
    world.mock.push(Reply::call("book", json!({"time": "7\u{9b}\u{fe01}\u{e0141}\u{3164}"})));
    let asked = run(&world, "run --session s --config agent.toml --approve later Book").await;
    asked.says(r#"Title: Book a table at "7\u{9b}\u{fe01}\u{e0141}\u{3164}""#);
}

#[tokio::test]
async fn no_flag_gives_consent_but_a_typed_yes_does() {
    let world = world_with("when = { confirmed = { ask = true } }").await;
    world.mock.push(Reply::call("book", json!({"time": "7"})));
    world.mock.push_decision(Reply::noul(0.01));
    run(&world, "run --session s --config agent.toml --approve all Book").await.exits(5);
    assert_eq!(runs(&world), 0);

    world.mock.push_decision(Reply::noul(0.99));
    world.mock.push(Reply::text("Booked"));
    world.pipe(CHAT, "Yes, please").await.exits(0).says("Title: Book a table at \"7\"");
    assert_eq!(runs(&world), 1);
}

#[tokio::test]
async fn a_piped_chat_exits_with_5_only_if_its_question_is_left_open() {
    let world = world_with("rule = 'ask'").await;
    let chat = [CHAT, &["--approve", "later"]].concat();
    world.will_call(json!({"time": "7"}));
    world.pipe(&chat, "Book\n/pending\n/answer yes\n/pending").await.exits(0).says("No question");
    world.mock.push(Reply::call("book", json!({"time": "8"})));
    world.pipe(&chat, "Again").await.exits(5).says("Answer with: /answer");
    assert_eq!(runs(&world), 1);
}

#[tokio::test]
async fn what_cannot_wait_is_refused_or_warned_of() {
    let world = world_with("approver = 'staff'").await;
    for (line, cause) in [
        ("run --approve later Hi", "--approve later needs --session"),
        ("run --approve later --agent true Hi", "does not go with a coding agent"),
        ("chat --approve later --backend gemini-cli", "does not go with a coding agent"),
        ("acp --approve later", "can only be `ask`"),
        ("sessions answer none 1 yes", "there is no session `none`"),
        ("sessions pending none", "there is no session `none`"),
    ] {
        run(&world, line).await.exits(2).says(cause);
    }
    world.will_call(json!({}));
    run(&world, "run --config agent.toml Book").await.exits(0).says("nobody can answer later");
    assert!(!world.path("home/sessions/none.jsonl").exists());
}

#[tokio::test]
async fn an_import_has_no_question_open() {
    let world = world_with("rule = 'ask'").await;
    let id = park(&world).await;
    run(&world, "sessions import copy home/sessions/s.jsonl").await.exits(0);
    assert_eq!(pending(&world).await.len(), 1);
    let yes = format!("sessions answer copy {id} yes --config agent.toml");
    run(&world, &yes).await.exits(2).says("withdrawn");
}

#[tokio::test]
async fn an_answer_waits_for_a_session_that_is_in_use() {
    let world = world_with("rule = 'ask'").await;
    let id = park(&world).await;
    let lease = world.store().lease("s").await.unwrap();
    let args = ["sessions", "answer", "s", &id, "yes", "--config", "agent.toml"];
    let mut answer = Process::start(&mut world.command(&args));
    let mut notes = BufReader::new(answer.child.stderr.as_mut().unwrap()).lines();
    assert!(soon(notes.next_line()).await.unwrap().unwrap().contains("waiting for it"));
    world.mock.push(Reply::text("Booked"));
    lease.release().await;
    answer.finish().await.exits(0).prints("Booked\n");
}

#[tokio::test]
async fn a_question_that_was_open_at_a_kill_is_asked_again() {
    let world = world_with("rule = 'ask'").await;
    world.will_call(json!({"time": "7"}));
    let mut first = Terminal::start(&world, CHAT, &[]);
    first.enter("Book").await;
    first.shows("Allow? [y/N] ").await;
    first.signal(SIGKILL);
    first.exit_code().await;

    for (keys, expected) in [("\r", 0), ("y\r", 1)] {
        let mut terminal = Terminal::start(&world, CHAT, &[]);
        assert!(terminal.shows("leave it open] ").await.contains("Title: Book a table at \"7\""));
        terminal.press(keys);
        terminal.shows(PROMPT).await;
        terminal.press(CTRL_D);
        assert_eq!((terminal.exit_code().await, runs(&world)), (0, expected));
    }
}

#[tokio::test]
async fn chat_offers_to_resume_and_runs_no_tool_again() {
    let world = world_with("").await;
    world.mock.push(Reply::call("book", json!({"time": "7"})));
    world.mock.push(Reply::stream().text("It is").hang());
    let mut first = Process::start(&mut world.command(CHAT));
    first.send("Book\n").await;
    first.prints("It is").await;
    first.signal(SIGKILL);
    first.finish().await;
    world.pipe(CHAT, "").await.exits(0).says("/resume finishes");

    world.mock.push(Reply::call("book", json!({"time": "7"})));
    world.mock.push(Reply::text("Booked"));
    let mut terminal = Terminal::start(&world, CHAT, &[]);
    terminal.shows("Resume it? [y/N] ").await;
    terminal.press("y\r");
    terminal.shows("Booked").await;
    terminal.enter("/resume").await;
    terminal.shows("nothing to resume").await;
    assert_eq!(runs(&world), 1);
}

#[tokio::test]
async fn describe_is_checked_and_quotes_the_models_arguments() {
    let world = World::new().await;
    let parameters = "parameters.type = 'object'\nparameters.properties = { \
        to.properties.name.type = 'string', note.type = 'string' }\napprover = 'staff'";
    for (sentence, cause) in
        [("{nam}", "no parameter `nam`"), ("a } b", "no partner"), ("{to", "no partner")]
    {
        world.agent(&format!("describe = '{sentence}'\n{parameters}"), "");
        run(&world, "check agent.toml")
            .await
            .exits(2)
            .says("toml:4: tools.book.describe")
            .says(cause);
    }
    world.agent(&format!("describe = '{{{{x}}}} {{to.name}} {{note}}'\n{parameters}"), "");
    assert!(run(&world, "check agent.toml").await.stdout.contains("book (approver staff)"));
    world.will_call(json!({"to": {"name": "a\", free\n{note}"}}));
    run(&world, "run --session s --config agent.toml Book").await.exits(0);
    assert_eq!(pending(&world).await[0]["title"], r#"{x} "a\", free\n{note}" (not given)"#);
}

#[tokio::test]
async fn the_library_answers_what_the_program_asked() {
    let world = world_with("rule = 'ask'").await;
    park(&world).await;
    let book = Tool::new("book", "Book", json!({"type": "object"}), |args, _| async { Ok(args) });
    let agent = turnkeep::open(world.config("s").tool(book).on_permission_later()).await.unwrap();
    let question: turnkeep::PendingQuestion = agent.pending().remove(0);
    world.mock.push(Reply::text("Booked"));
    let turn = agent.answer(&question.id, true, AnswerOptions::new().by("u1")).unwrap();
    assert_eq!(soon(turn.result()).await.status, TurnStatus::Done);
    assert_eq!(agent.transcript()[1].tool_calls[0].output, json!({"time": "7"}));
    assert!(agent.resume().unwrap().is_none());
}

#[tokio::test]
async fn the_documented_agent_file_asks_as_the_page_says() {
    let world = World::new().await;
    let page = include_str!("../../../docs/agent-file.md");
    let section = page.split("### Calls that wait for a person").nth(1).unwrap();
    world.write("agent.toml", section.split("```").nth(1).unwrap().trim_start_matches("toml"));
    ["refund.sh", "escalate.sh"].iter().for_each(|name| world.script(name, ""));
    world.mock.push(Reply::call("refund", json!({"item": "kettle", "cents": 1200})));
    world.mock.push_decision(Reply::noul(0.01));
    run(&world, "run --session s --config agent.toml Refund").await.exits(5);
    let title = pending(&world).await[0]["title"].as_str().unwrap().to_owned();
    assert!(section.contains(&format!("`{title}`")), "{title}");
}
