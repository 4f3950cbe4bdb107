//! `turnkeep sessions`, and histories as they are found on disk.

use std::fs::File;

use mock_gemini::Reply;

use crate::world::{Process, World, encodings, soon};

const TRIP: &str = "home/sessions/trip.jsonl";

async fn names(world: &World) -> Vec<String> {
    let list = world.run(&["sessions", "list"]).await.exits(0).stdout;
    list.lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn sessions_are_listed_shown_and_deleted() {
    let world = World::new().await;
    assert_eq!(names(&world).await, [""; 0]);
    world.say("older", "Hi", "Hello").await;
    world.say("trip", "Where\nto?", "Kyoto").await;

    assert_eq!(names(&world).await, ["trip", "older"]);
    assert!(world.run(&["sessions", "list"]).await.stdout.contains("\tWhere to?\n"));
    world.run(&["sessions", "show", "older"]).await.prints("user: Hi\n\nassistant: Hello\n");
    let entries = world.run(&["sessions", "show", "--json", "trip"]).await.json_lines();
    assert_eq!([&entries[0]["text"], &entries[1]["status"]], ["Where\nto?", "done"]);

    world.run(&["sessions", "delete", "trip"]).await.exits(0);
    for command in ["show", "export", "delete"] {
        world.run(&["sessions", command, "trip"]).await.exits(2).says("no session `trip`");
    }
    assert_eq!(world.files("home/sessions"), ["older.jsonl"]);
}

#[tokio::test]
async fn a_session_that_is_too_large_to_open_can_be_deleted() {
    let world = World::new().await;
    world.say("trip", "Where?", "Kyoto").await;
    File::options().write(true).open(world.path(TRIP)).unwrap().set_len(500_000_001).unwrap();
    world.run(&["sessions", "show", "trip"]).await.exits(1).says("over the limit");
    world.run(&["sessions", "delete", "trip"]).await.exits(0);
    assert_eq!(world.files("home/sessions"), [""; 0]);
}

#[tokio::test]
async fn an_export_leaves_out_what_was_edited_away() {
    let world = World::new().await;
    world.say("trip", "My password is hunter2", "Oops").await;
    let agent = turnkeep::open(world.config("trip")).await.unwrap();
    agent.rewind(1).await.unwrap();
    agent.shutdown().await.unwrap();
    world.say("trip", "Hi", "Hello").await;

    let export = world.run(&["sessions", "export", "trip"]).await.exits(0).stdout;
    assert!(export.contains("Hello") && !export.contains("hunter2"), "{export}");
}

#[tokio::test]
async fn export_gives_the_bytes_and_overwrites_nothing() {
    let world = World::new().await;
    world.say("trip", "Where?", "Kyoto").await;
    let stdout = world.run(&["sessions", "export", "trip"]).await.exits(0).stdout;
    world.run(&["sessions", "export", "trip", "copy"]).await.exits(0).prints("");
    assert_eq!([stdout.into_bytes(), world.read("copy")], [world.read(TRIP), world.read(TRIP)]);

    world.write("precious", "mine");
    world.run(&["sessions", "export", "trip", "precious"]).await.exits(2).says("precious");
    assert_eq!(world.read("precious"), b"mine");
}

#[tokio::test]
async fn an_import_continues_with_the_same_request_however_it_was_saved() {
    let world = World::new().await;
    world.say("trip", "Où?", "京都").await;
    let history = String::from_utf8(world.read(TRIP)).unwrap();
    for (number, bytes) in encodings(&history).into_iter().enumerate() {
        world.write("saved", &bytes);
        world.run(&["sessions", "import", &format!("file{number}"), "saved"]).await.exits(0);
        world.pipe(&["sessions", "import", &format!("pipe{number}"), "-"], bytes).await.exits(0);
        for kind in ["file", "pipe"] {
            assert_eq!(
                world.read(&format!("home/sessions/{kind}{number}.jsonl")),
                history.as_bytes()
            );
        }
    }
    world.say("trip", "When?", "May").await;
    let original = world.last_request();
    world.say("file1", "When?", "May").await;
    assert_eq!(world.last_request().body, original.body);
}

#[tokio::test]
async fn import_refuses_what_is_no_history_and_a_name_that_is_taken() {
    let world = World::new().await;
    world.say("trip", "Where?", "Kyoto").await;
    world.say("other", "Hi", "Hello").await;
    let before = world.read(TRIP);

    let taken = world.run(&["sessions", "import", "trip", "home/sessions/other.jsonl"]).await;
    taken.exits(2).says("already a session `trip`");
    world.pipe(&["sessions", "import", "new", "-"], "Dear Ada\n").await.exits(2).says("line 1");
    world.pipe(&["sessions", "import", "new", "-"], "").await.exits(2).says("empty");
    assert_eq!(world.read(TRIP), before);
    assert_eq!(world.files("home/sessions"), ["other.jsonl", "trip.jsonl"]);
}

#[tokio::test]
async fn a_history_with_a_torn_last_line_opens() {
    let world = World::new().await;
    world.say("trip", "Where?", "Kyoto").await;
    let torn = [&world.read(TRIP)[..], b"{\"trigger\":\"\xE4\xBA"].concat();
    world.write(TRIP, &torn);
    world.pipe(&["sessions", "import", "copy", "-"], torn).await.exits(0);

    for name in ["trip", "copy"] {
        world.say(name, "When?", "May").await;
        assert_eq!(world.context(), ["Where?", "Kyoto", "When?"]);
        assert!(world.run(&["sessions", "show", name]).await.stdout.ends_with("May\n"));
    }
}

#[tokio::test]
async fn a_damaged_or_newer_history_is_refused_and_left_untouched() {
    let world = World::new().await;
    world.say("sound", "Hi", "Hello").await;
    let history = String::from_utf8(world.read("home/sessions/sound.jsonl")).unwrap();
    let damaged = history.replacen("{\"user\"", "{\"us", 1);
    let newer = history.replacen("\"version\":2", "\"version\":99", 1);

    for (bytes, cause) in [(damaged, "damaged at line 3"), (newer, "upgrade turnkeep")] {
        world.write(TRIP, &bytes);
        for args in [&["run", "--session", "trip", "Hi"][..], &["sessions", "show", "trip"]] {
            world.run(args).await.exits(1).says("trip.jsonl: ").says(cause);
        }
        world.run(&["sessions", "import", "new", TRIP]).await.exits(2).says(cause);
        assert_eq!(names(&world).await, ["sound", "trip"]);
        assert!(world.run(&["sessions", "list"]).await.stdout.contains(cause));
        world.run(&["sessions", "export", "trip"]).await.exits(1).says(cause);
        assert_eq!(world.read(TRIP), bytes.as_bytes());
        world.run(&["sessions", "delete", "trip"]).await.exits(0);
    }
}

#[tokio::test]
async fn odd_names_stay_inside_the_store_and_are_listed_as_given() {
    let world = World::new().await;
    let mut cases = [
        ("../x", "%2E%2E%2Fx"),
        ("a/b", "a%2Fb"),
        ("a%2Fb", "a%252%46b"),
        ("CON", "%43%4F%4E"),
        ("con", "%63on"),
        ("lpt1", "%6Cpt1"),
        ("日本語", "%E6%97%A5%E6%9C%AC%E8%AA%9E"),
        ("Trip", "%54rip"),
        ("trip", "trip"),
    ];
    for (name, _) in cases {
        world.say(name, name, "Ok").await;
        assert_eq!(world.context(), [name]);
    }
    assert_eq!(
        (world.files("."), world.files("home")),
        (vec!["home".into()], vec!["options".into(), "sessions".into()])
    );
    cases.sort_by_key(|(_, stem)| *stem);
    assert_eq!(world.files("home/sessions"), cases.map(|(_, stem)| format!("{stem}.jsonl")));

    world.write("home/sessions/Not ours.jsonl", "");
    let mut listed = names(&world).await;
    listed.sort();
    cases.sort();
    assert_eq!(listed, cases.map(|(name, _)| name));
}

#[tokio::test]
async fn a_name_that_cannot_be_stored_is_refused() {
    let world = World::new().await;
    world.say(&"a".repeat(240), "Hi", "Hello").await;
    world.run(&["run", "--session", &"a".repeat(241), "Hi"]).await.exits(2).says("too long");
    world.run(&["run", "--session", " ", "Hi"]).await.exits(2).says("empty");
}

#[tokio::test]
async fn a_session_in_use_can_be_read_but_not_written() {
    let world = World::new().await;
    world.mock.push(Reply::text("Kyoto").hold_headers("answer"));
    let mut first = Process::start(&mut world.command(&["chat", "--session", "trip"]));
    first.send("Where?\n").await;
    soon(world.mock.wait_for_requests(1)).await;
    let before = world.read(TRIP);

    world.run(&["run", "--session", "trip", "Hi"]).await.exits(1).says("in use");
    world.run(&["sessions", "delete", "trip"]).await.exits(1).says("in use");
    let shown = world.run(&["sessions", "show", "trip"]).await.exits(0).stdout;
    assert!(shown.starts_with("user: Where?\n\n[this turn has not ended"), "{shown}");
    assert_eq!(names(&world).await, ["trip"]);
    assert_eq!(world.read(TRIP), before);

    world.mock.release("answer");
    first.finish().await.exits(0);
    world.say("trip", "When?", "May").await;
    assert_eq!(world.context(), ["Where?", "Kyoto", "When?"]);
}

#[tokio::test]
async fn a_home_that_cannot_be_written_is_named() {
    let world = World::new().await;
    world.write("home", "a file");
    let outcome = world.run(&["run", "--session", "trip", "Hi"]).await.exits(1);
    outcome.says(&world.path("home").display().to_string()).says("os error");
    assert!(world.mock.requests().is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_owner_can_read_what_is_saved() {
    use std::os::unix::fs::PermissionsExt;

    let world = World::new().await;
    let mode = |name| world.path(name).metadata().unwrap().permissions().mode() & 0o777;
    world.say("trip", "Where?", "Kyoto").await;
    world.run(&["sessions", "export", "trip", "copy"]).await.exits(0);
    assert_eq!(["home", "home/sessions", TRIP, "copy"].map(mode), [0o700, 0o700, 0o600, 0o600]);
}
