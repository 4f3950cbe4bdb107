//! `turnkeep completions`.

use crate::{
    terminal::Terminal,
    world::{PROGRAM, World},
};

#[tokio::test]
async fn tab_completes_commands_flags_and_values_in_bash() {
    let world = World::new().await;
    world.write("bashrc", format!("PS1='$ '; eval \"$({PROGRAM:?} completions bash)\""));
    let args = ["--rcfile", "bashrc", "-i"];
    let mut terminal = Terminal::start_program(&world, "bash", &args, &[("HISTFILE", "")]);
    terminal.shows("$ ").await;
    terminal.press("turnkeep cha\t--appr\tno\t");
    terminal.shows("turnkeep chat --approve none").await;
}

#[tokio::test]
async fn the_error_for_an_unknown_shell_lists_the_known_ones() {
    World::new().await.run(&["completions", "csh"]).await.exits(2).says("zsh");
}
