//! Drives the program in a pseudo-terminal.

use std::{
    io::{Read, Write},
    thread,
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use test_support::PATIENCE;
use tokio::{sync::mpsc, time::timeout};

use crate::world::{PROGRAM, World, kill, soon};

pub const CTRL_C: &str = "\x03";
pub const CTRL_D: &str = "\x04";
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

    /// Whether the terminal itself echoes what is typed, as it does outside a line editor.
    pub fn echoes(&self) -> bool {
        let flags = self.master.get_termios().unwrap().local_flags;
        flags.iter_names().any(|(name, _)| name == "ECHO")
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
