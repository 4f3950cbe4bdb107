//! The chat's prompt in a terminal: Ctrl-C, Ctrl-D, pasting, recalling a line, and signals.

use mock_gemini::Reply;
use nix::sys::signal::Signal::SIGTERM;

use crate::{
    terminal::{CTRL_C, CTRL_D, PROMPT, Terminal},
    world::World,
};

const UP: &str = "\x1b[A";

#[tokio::test]
async fn ctrl_c_cancels_the_turn_or_the_line_and_ctrl_d_leaves() {
    let world = World::new().await;
    world.mock.push(Reply::stream().text("Once upon").hang());
    world.mock.push(Reply::text("a time"));
    let mut terminal = Terminal::start(&world, &["chat", "--session", "s"], &[]);
    terminal.shows(PROMPT).await;
    terminal.press("A story\r");
    terminal.shows("Once upon").await;
    terminal.press(CTRL_C);
    terminal.shows("[cancelled]").await;

    terminal.shows(PROMPT).await;
    terminal.press("never mind");
    terminal.shows("mind").await;
    terminal.press(CTRL_C);
    terminal.shows("\n").await;
    terminal.shows(PROMPT).await;
    terminal.press(&format!("{UP}, again\r"));
    terminal.shows("a time").await;

    terminal.shows(PROMPT).await;
    terminal.press(CTRL_D);
    terminal.shows("Continue with: turnkeep chat --session s").await;
    assert_eq!(terminal.exit_code().await, 0);
    assert_eq!(world.context(), ["A story", "Once upon", "A story, again"]);
}

#[tokio::test]
async fn a_paste_is_one_message_and_the_next_run_recalls_it() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Seen"));
    for keys in ["\x1b[200~/clear this\rand that\x1b[201~", &format!("{UP} too")] {
        let mut terminal = Terminal::start(&world, &["chat", "--session", "s"], &[]);
        terminal.enter(keys).await;
        terminal.shows("Seen").await;
        terminal.enter("/exit").await;
        assert_eq!(terminal.exit_code().await, 0);
    }
    assert_eq!(world.context(), ["/clear this\nand that", "Seen", "/clear this\nand that too"]);
    assert_eq!(world.files("home"), ["options", "sessions"]);
}

#[tokio::test]
async fn sigterm_at_the_prompt_leaves_the_terminal_usable() {
    let world = World::new().await;
    let mut terminal = Terminal::start(&world, &["chat"], &[]);
    terminal.shows(PROMPT).await;
    assert!(!terminal.echoes());
    terminal.signal(SIGTERM);
    assert_eq!(terminal.exit_code().await, 130);
    assert!(terminal.echoes());
}
