//! Markdown, thoughts and the spinner, as a terminal emulator shows them.

use mock_gemini::Reply;
use serde_json::json;

use crate::{
    terminal::{CTRL_C, Terminal},
    world::World,
};

const SPINNER: &str = "Ctrl-C cancels";
const SOURCE: &str = "\
## Plan
**Bold**, *slant*, `a*b`, snake_case, 2 * 3, \\*x and [docs](http://d.test)!
- one
  * ~~two~~
> said
1. `x`
  ````sh
  # **kept**
  ```
  ````
| Name | N |
|---|--:|
| **日本** | a\\|b |
\x1b[2J &#27;[2J [a](&#27;c) **open
End";
const RENDERED: &str = "\
Plan
Bold, slant, a*b, snake_case, 2 * 3, *x and docs (http://d.test)!
• one
  • two
│ said
1. x
  ````sh
  # **kept**
  ```
  ````
Name  N
────  ───
日本  a|b
␛[2J &#27;[2J a (␛c) **open
End";

/// A reply that streams `text`, `size` characters at a time.
fn in_pieces(text: &str, size: usize) -> Reply {
    let characters = Vec::from_iter(text.chars());
    let pieces = characters.chunks(size).map(String::from_iter);
    pieces.fold(Reply::stream(), |reply, piece| reply.text(piece)).stop().into()
}

#[tokio::test]
async fn markdown_looks_the_same_however_it_is_cut() {
    let world = World::new().await;
    for size in [1, 3, SOURCE.len()] {
        world.mock.push(in_pieces(SOURCE, size));
        let mut terminal = Terminal::start(&world, &["run", "Hi"], &[]);
        terminal.shows("End\r\n").await;
        assert_eq!(terminal.screen().contents(), RENDERED, "in pieces of {size}");
        let cell = |column| terminal.screen().cell(1, column).unwrap();
        assert!(cell(0).bold() && !cell(4).bold() && cell(6).italic());
    }
}

#[tokio::test]
async fn pipes_and_plain_terminals_get_the_markdown_as_written() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("# A **b**"));
    world.run(&["run", "Hi"]).await.exits(0).prints("# A **b**\n").says_nothing();
    for variable in [("NO_COLOR", "1"), ("TERM", "dumb")] {
        let mut terminal = Terminal::start(&world, &["run", "Hi"], &[variable]);
        assert_eq!(terminal.shows("\r\n").await, "# A **b**");
    }
}

#[tokio::test]
async fn a_line_streams_and_a_cancel_shows_what_was_held_back() {
    let world = World::new().await;
    world.mock.push(Reply::stream().text("**So** far **and").hang());
    let mut terminal = Terminal::start(&world, &["run", "Hi"], &[]);
    terminal.shows("far ").await;
    assert_eq!(terminal.screen().contents(), "So far ");
    terminal.press(CTRL_C);
    terminal.shows("**and").await;
}

#[tokio::test]
async fn the_spinner_leaves_no_trace_in_text_tool_lines_or_a_question() {
    let world = World::new().await;
    world.agent("rule = 'ask'", "echo booked");
    let call = Reply::stream().hold("text").text("Sure\n").hold("call").call("book", json!({}));
    world.mock.push(call.stop());
    world.mock.push(Reply::stream().hold("end").text("Done").stop());
    let mut terminal = Terminal::start(&world, &["run", "--config", "agent.toml", "Book"], &[]);
    for (gate, next) in [("text", "Sure"), ("call", "Allow? [y/N] ")] {
        terminal.shows(SPINNER).await;
        world.mock.release(gate);
        terminal.shows(next).await;
    }
    terminal.press("y\r");
    terminal.shows("booked").await;
    terminal.shows(SPINNER).await;
    world.mock.release("end");
    terminal.shows("Done\r\n").await;
    let screen = terminal.screen().contents();
    assert!(screen.starts_with("Sure\n") && screen.ends_with("\nDone"), "{screen}");
    assert!(screen.contains("\nAllow? [y/N] y\n") && !screen.contains("cancels"), "{screen}");
}

/// The screen after `source` has arrived in pieces of 7 characters.
async fn shown(world: &World, source: &str) -> Terminal {
    world.mock.push(in_pieces(&format!("{source}\nEnd"), 7));
    let mut terminal = Terminal::start(world, &["run", "--session", "s", "Hi"], &[]);
    terminal.shows("End\r\n").await;
    terminal
}

#[tokio::test]
async fn words_wrap_under_their_list_item() {
    let world = World::new().await;
    let (words, wide) = ("**seven77** ".repeat(11), "日".repeat(45));

    let terminal = shown(&world, &format!("10. {words}\n> {wide}")).await;

    let rows = Vec::from_iter(terminal.screen().rows(0, 80).map(|row| row.trim_end().to_owned()));
    assert_eq!(rows[0], format!("10.{}", " seven77".repeat(9)));
    assert_eq!(rows[1], "    seven77 seven77");
    assert_eq!(rows[2..4], [format!("│ {}", "日".repeat(39)), format!("│ {}", "日".repeat(6))]);
}

#[tokio::test]
async fn a_wide_table_fits_by_wrapping_its_cells_or_becomes_a_list() {
    let world = World::new().await;
    let long = "word ".repeat(20);
    let many = |cell: &str| format!("|{}", format!("{cell}|").repeat(7));
    let source = format!(
        "| A | B | C |\n|-|-|-|\n| one | **{long}last** | two |\n\n{}\n{}\n{}",
        many("Heading"),
        many("-"),
        many("a longer value")
    );

    let terminal = shown(&world, &source).await;

    let screen = terminal.screen();
    let rows = Vec::from_iter(screen.rows(0, 80));
    assert_eq!(rows[2], format!("one  {}  two", "word ".repeat(14)));
    assert_eq!(rows[3], format!("     {}last", "word ".repeat(6)));
    assert!(screen.cell(3, 5).unwrap().bold() && !screen.cell(2, 77).unwrap().bold());
    assert_eq!(rows[5], "Heading: a longer value");
}

#[tokio::test]
async fn code_is_highlighted_and_so_is_a_resumed_conversation() {
    let world = World::new().await;
    let mut live = shown(&world, "```python\nreturn 'x', y\n```").await;
    assert_eq!(live.exit_code().await, 0);
    let mut resumed = Terminal::start(&world, &["chat", "-c"], &[]);
    resumed.shows("End").await;

    for screen in [live.screen(), resumed.screen()] {
        let row = screen.rows(0, 80).position(|row| row == "return 'x', y").unwrap();
        let colour = |column| screen.cell(row.try_into().unwrap(), column).unwrap().fgcolor();
        use vt100::Color::{Default, Idx};
        assert_eq!([colour(0), colour(8), colour(12)], [Idx(5), Idx(2), Default]);
    }
}

#[tokio::test]
async fn an_indented_line_is_code_unless_it_is_in_a_list() {
    let terminal = shown(&World::new().await, "Use:\n\n    __a__\n\n- b\n\n    __c__").await;
    assert_eq!(terminal.screen().contents(), "Use:\n\n    __a__\n\n• b\n\n    c\nEnd");
}

#[tokio::test]
async fn thoughts_are_dimmed_unless_colour_is_off() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::stream().thought("Hm").text("Yes\x1b[2J").stop());
    let mut coloured = Terminal::start(&world, &["run", "Hi"], &[]);
    coloured.shows("\x1b[2mHm\x1b[0m").await;
    assert_eq!(coloured.exit_code().await, 0);

    let mut plain = Terminal::start(&world, &["run", "Hi"], &[("NO_COLOR", "1")]);
    assert_eq!(plain.shows("[2J").await, "Hm\r\nYes␛");
    assert_eq!(plain.exit_code().await, 0);
}
