//! The program in a pseudo-terminal.

use std::{
    io::{Read, Write},
    thread,
};

use mock_gemini::Reply;
use nix::sys::signal::Signal::SIGTERM;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use tokio::{sync::mpsc, time::timeout};

use crate::world::{PATIENCE, PROGRAM, World, kill, soon};

pub const CTRL_C: &str = "\x03";
pub const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";
pub const PROMPT: &str = "> ";

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: mpsc::UnboundedReceiver<Vec<u8>>,
    unread: String,
    emulator: vt100::Parser,
}

impl Terminal {
    pub fn start(world: &World, args: &[&str], variables: &[(&str, &str)]) -> Self {
        Self::start_program(world, PROGRAM, args, variables)
    }

    pub fn start_program(
        world: &World,
        program: &str,
        args: &[&str],
        variables: &[(&str, &str)],
    ) -> Self {
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(args);
        command.cwd(world.path("."));
        command.env_clear();
        command.env("TERM", "xterm");
        world.variables().iter().for_each(|(name, value)| command.env(name, value));
        variables.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();

        let (sender, output) = mpsc::unbounded_channel();
        let mut screen = pair.master.try_clone_reader().unwrap();
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer) {
                let _ = sender.send(buffer[..count].to_vec());
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        let emulator = vt100::Parser::default();
        Self { master: pair.master, child, keyboard, output, unread: String::new(), emulator }
    }

    /// Waits for `text`, and gives what came before it.
    pub async fn shows(&mut self, text: &str) -> String {
        loop {
            if let Some((before, after)) = self.unread.clone().split_once(text) {
                self.unread = after.into();
                return before.into();
            }
            let bytes = timeout(PATIENCE, self.output.recv()).await.unwrap_or_default();
            let bytes = bytes.unwrap_or_else(|| panic!("no {text:?} in {:?}", self.unread));
            self.emulator.process(&bytes);
            self.unread += &String::from_utf8_lossy(&bytes);
        }
    }

    /// What a person sees of the output that has been waited for.
    pub fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    /// Types `line` at the next prompt.
    pub async fn enter(&mut self, line: &str) {
        self.shows(PROMPT).await;
        self.press(&format!("{line}\r"));
        self.shows("\n").await;
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        kill(self.child.process_id().unwrap(), signal);
    }

    pub async fn exit_code(&mut self) -> u32 {
        while soon(self.output.recv()).await.is_some() {}
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
        }
    }
}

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

#[tokio::test]
async fn sigterm_at_the_prompt_leaves_the_terminal_usable() {
    let world = World::new().await;
    let mut terminal = Terminal::start(&world, &["chat"], &[]);
    let echoes = |terminal: &Terminal| {
        let flags = terminal.master.get_termios().unwrap().local_flags;
        flags.iter_names().any(|(name, _)| name == "ECHO")
    };
    terminal.shows(PROMPT).await;
    assert!(!echoes(&terminal));
    kill(terminal.child.process_id().unwrap(), SIGTERM);
    assert_eq!(terminal.exit_code().await, 130);
    assert!(echoes(&terminal));
}
