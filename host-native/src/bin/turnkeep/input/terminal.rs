//! The person's terminal, whatever the standard streams are joined to.

use std::{
    fs::File,
    io::{self, IsTerminal, Read, Write},
    os::unix::fs::OpenOptionsExt,
    time::Duration,
};

use nix::{
    libc::O_NONBLOCK,
    sys::termios::{FlushArg, tcflush},
};

const PATH: &str = "/dev/tty";
/// How often the keyboard is polled. A blocking read could not be cancelled, and macOS cannot wait
/// on `/dev/tty` in any other way.
const GLANCE: Duration = Duration::from_millis(25);

pub struct Terminal {
    screen: File,
    keyboard: File,
    is_line_open: bool,
}

impl Terminal {
    /// `None` too when every stream is redirected: then a program runs us, and nobody is watching.
    pub fn open() -> Option<Self> {
        if !(io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal())
        {
            return None;
        }
        let screen = File::options().write(true).open(PATH).ok()?;
        let keyboard = File::options().read(true).custom_flags(O_NONBLOCK).open(PATH).ok()?;
        Some(Self { screen, keyboard, is_line_open: false })
    }

    /// Shows both texts as they are, and gives the line that is typed after that.
    pub async fn ask(&mut self, details: &str, question: &str) -> io::Result<String> {
        self.screen.write_all(details.as_bytes())?;
        // Discards what was typed ahead, which cannot be an answer to this question.
        tcflush(&self.keyboard, FlushArg::TCIFLUSH)?;
        self.screen.write_all(question.as_bytes())?;
        self.is_line_open = true;

        let (mut line, mut byte) = (Vec::new(), [0]);
        loop {
            match self.keyboard.read_exact(&mut byte) {
                Ok(()) if matches!(&byte, b"\n" | b"\r") => break,
                Ok(()) => line.extend(byte),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    tokio::time::sleep(GLANCE).await;
                }
                Err(error) => return Err(error),
            }
        }
        self.is_line_open = false;
        Ok(String::from_utf8_lossy(&line).into())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.is_line_open {
            let _ = self.screen.write_all(b"\n");
        }
    }
}
