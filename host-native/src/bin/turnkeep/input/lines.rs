//! The lines of a chat, from a line editor or a pipe.

use std::{
    io::{self, BufRead, IsTerminal, Read},
    iter,
};

use rustyline::{
    Behavior, CompletionType, Config, Editor, error::ReadlineError, history::DefaultHistory,
};
use turnkeep::Result;

use super::{MAX_BYTES, STDIN, completion::Completion, invalid, read_to_end, text};
use crate::main_thread::blocking;

type Source = Box<dyn Iterator<Item = Result<String>> + Send>;

pub struct Lines {
    /// `None` while the main thread reads from it, and for good if that read is abandoned.
    source: Option<Source>,
    #[cfg(unix)]
    terminal_mode: Option<nix::sys::termios::Termios>,
}

impl Lines {
    pub fn typed(
        history: impl Iterator<Item = String>,
        commands: Vec<&'static str>,
    ) -> Result<Self> {
        // With `chat > answers.txt`, the prompt still belongs on the terminal.
        let is_redirected = !io::stdout().is_terminal();
        let behavior = if is_redirected { Behavior::PreferTerm } else { Behavior::Stdio };
        let config = Config::builder().auto_add_history(true).behavior(behavior);
        let config = config.completion_type(CompletionType::List).build();
        let editor = Editor::<_, DefaultHistory>::with_config(config);
        let mut editor = editor.map_err(|error| invalid(STDIN, error))?;
        editor.set_helper(Some(Completion { commands }));
        for line in history {
            editor.add_history_entry(line).map_err(|error| invalid(STDIN, error))?;
        }
        Ok(Self::new(move || match editor.readline("> ") {
            Ok(line) => Some(Ok(line)),
            Err(ReadlineError::Interrupted) => Some(Ok(String::new())),
            Err(ReadlineError::Eof) => None,
            Err(error) => Some(Err(invalid(STDIN, error))),
        }))
    }

    pub fn piped() -> Self {
        let mut ready = Vec::new().into_iter();
        Self::new(move || {
            loop {
                if let Some(line) = ready.next() {
                    return Some(Ok(line));
                }
                match read_piped().transpose()? {
                    Ok(text) => ready = Vec::from_iter(text.lines().map(String::from)).into_iter(),
                    Err(problem) => return Some(Err(invalid(STDIN, problem))),
                }
            }
        })
    }

    fn new(read: impl FnMut() -> Option<Result<String>> + Send + 'static) -> Self {
        Self {
            source: Some(Box::new(iter::from_fn(read))),
            #[cfg(unix)]
            terminal_mode: nix::sys::termios::tcgetattr(io::stdin()).ok(),
        }
    }

    /// The next line, or `None` at the end of the input.
    pub async fn next(&mut self) -> Option<Result<String>> {
        let mut source = self.source.take()?;
        let (line, source) = blocking(move || (source.next(), source)).await;
        self.source = Some(source);
        line
    }
}

/// An editor that is abandoned in the middle of a line cannot put the terminal back itself.
#[cfg(unix)]
impl Drop for Lines {
    fn drop(&mut self) {
        use std::io::Write;

        use nix::sys::termios::{SetArg, tcsetattr};
        const BRACKETED_PASTE_OFF: &str = "\x1b[?2004l";

        if let (None, Some(mode)) = (&self.source, &self.terminal_mode) {
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, mode);
            if io::stderr().is_terminal() {
                let _ = writeln!(io::stderr(), "{BRACKETED_PASTE_OFF}");
            }
        }
    }
}

/// One line as soon as it is there. UTF-16 cannot be split before it is decoded, so it comes whole.
fn read_piped() -> Result<Option<String>, String> {
    let read = || {
        let mut stdin = io::stdin().lock();
        if text::is_utf16(stdin.fill_buf()?) {
            return read_to_end(stdin);
        }
        let mut line = Vec::new();
        stdin.take(MAX_BYTES).read_until(b'\n', &mut line).map(|_| line)
    };
    let bytes = read().map_err(|error| error.to_string())?;
    // The decoder's own message would count lines from here.
    let not_text = |_| "a line is not UTF-8 text; save the input as UTF-8".into();
    (!bytes.is_empty()).then(|| text::decode(&bytes).map_err(not_text)).transpose()
}
