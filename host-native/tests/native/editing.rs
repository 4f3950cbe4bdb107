//! Writing a message in the terminal: Tab, the user's editor, and the question before `/clear`.

use mock_gemini::Reply;

use crate::{
    terminal::{CTRL_C, Terminal},
    world::World,
};

#[tokio::test]
async fn tab_completes_commands_and_paths() {
    let world = World::new().await;
    world.write("my notes.txt", "Soup");
    world.write("readme.txt", "Fish");
    world.mock.push(Reply::text("Ok"));
    let mut terminal = Terminal::start(&world, &["chat"], &[]);

    terminal.enter("/at\tmy\t").await;
    terminal.shows("With your next message: my notes.txt").await;
    terminal.enter("What's in rea\t?").await;
    terminal.shows("Ok").await;

    assert_eq!(world.context().last().unwrap(), "What's in readme.txt?");
}

#[tokio::test]
async fn a_message_is_written_in_the_editor_and_kept_if_that_fails() {
    let world = World::new().await;
    world.script("ed.sh", r#"printf ' and\r\nmore\r\n' >>"$2"; ! grep -q Fail "$2""#);
    world.mock.push(Reply::text("Read it"));
    let folder = world.path(".").display().to_string();
    let variables = [("EDITOR", "./ed.sh --wait"), ("TMPDIR", &folder)];
    let mut terminal = Terminal::start(&world, &["chat"], &variables);

    terminal.enter("/edit This").await;
    terminal.shows("Read it").await;
    assert_eq!(world.context(), ["This and\nmore"]);
    assert!(world.files(".").iter().all(|name| !name.ends_with(".md")));

    terminal.enter("/edit Fail").await;
    terminal.shows("your text is in ").await;
    let path = terminal.shows(".md").await + ".md";
    assert_eq!(world.read(&path), b"Fail and\r\nmore\r\n");
}

#[tokio::test]
async fn clear_erases_only_on_a_yes() {
    let world = World::new().await;
    world.say("s", "Hi", "Hello").await;
    let mut terminal = Terminal::start(&world, &["chat", "--session", "s"], &[]);
    terminal.shows("Hello").await;

    for (keys, is_kept) in [("\r", true), (CTRL_C, true), ("y\r", false)] {
        terminal.enter("/clear").await;
        terminal.shows("[y/N] ").await;
        terminal.press(keys);
        terminal.shows(if is_kept { "Nothing is erased" } else { "conversation is erased" }).await;
        if is_kept {
            world.run(&["sessions", "show", "s"]).await.prints("user: Hi\n\nassistant: Hello\n");
        }
    }
    terminal.enter("/exit").await;
    assert_eq!(terminal.exit_code().await, 0);
    world.run(&["sessions", "show", "s"]).await.exits(0).prints("");
}
