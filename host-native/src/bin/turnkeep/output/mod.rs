//! Everything that is printed. All text passes through [`escape`] here, whoever wrote it.

mod audit;
pub mod describe;
mod diff;
pub mod document;
pub mod escape;
pub mod log;
mod markdown;
pub mod permission;
pub mod question;
pub mod spinner;
pub mod steps;
pub mod transcript;

use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use turnkeep::{Error, ErrorKind, Result};

const DIM: Style = Style::new().dimmed();

/// Standard output. A reader that has left is not an error: the rest is dropped.
#[derive(Default)]
pub struct Stdout {
    is_closed: bool,
}

impl Stdout {
    pub fn text(&mut self, text: &str) -> Result<()> {
        self.bytes(escape::text(text).as_bytes())
    }

    /// Writes `value` as one line.
    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(value).expect("steps and transcripts are plain data");
        self.bytes((escape::json(&json) + "\n").as_bytes())
    }

    /// Writes `bytes` as they are, which a terminal must not be given.
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_closed = true,
            Err(error) => {
                let message = format!("could not write to standard output: {error}");
                return Err(Error::new(ErrorKind::Store, message));
            }
        }
        Ok(())
    }
}

/// Whether a person sees both output streams.
pub fn is_watched() -> bool {
    io::stdout().is_terminal() && io::stderr().is_terminal()
}

/// Whether standard output is a terminal whose user wants more than plain text.
fn is_styled() -> bool {
    let stdout = io::stdout();
    stdout.is_terminal() && AutoStream::auto(stdout).current_choice() != ColorChoice::Never
}

/// The width of the terminal. It is asked for anew each time, since windows are resized.
pub fn columns() -> usize {
    terminal_size::terminal_size().map_or(80, |(width, _)| width.0.into())
}

/// A dimmed line on standard error.
pub fn note(text: &str) {
    stderr(DIM, text);
    stderr(Style::new(), "\n");
}

pub fn warning(message: &str) {
    labelled(AnsiColor::Yellow, "warning", message);
}

pub fn error(error: &Error) {
    labelled(AnsiColor::Red, "error", error.message());
}

fn labelled(colour: AnsiColor, label: &str, message: &str) {
    // The library warns from its own thread, at any time.
    let _hidden = spinner::hide();
    stderr(colour.on_default().bold(), &format!("{label}:"));
    stderr(Style::new(), &format!(" {message}\n"));
}

/// anstream leaves the style out in a pipe and under `NO_COLOR`.
fn stderr(style: Style, text: &str) {
    let styled = format!("{style}{}{style:#}", escape::text(text));
    // There is nowhere left to report a failure.
    let _ = anstream::stderr().write_all(styled.as_bytes());
}
