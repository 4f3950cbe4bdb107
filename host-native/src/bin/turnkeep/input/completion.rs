//! What Tab does in the line editor.

use rustyline::{
    Context, Helper,
    completion::{Completer, FilenameCompleter, Pair},
    highlight::Highlighter,
    hint::Hinter,
    validate::Validator,
};

use crate::output::escape;

/// Completes a command at the start of the line, and a path anywhere else.
pub struct Completion {
    pub commands: Vec<&'static str>,
}

impl Completer for Completion {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..at];
        let commands = self.commands.iter().filter(|name| name.starts_with(typed));
        let pair = |name: &&str| Pair { display: (*name).into(), replacement: format!("{name} ") };
        let commands = Vec::from_iter(commands.map(pair));
        if !commands.is_empty() {
            return Ok((0, commands));
        }
        // In a message, an apostrophe opens no quotation.
        let start = match typed.starts_with("/attach ") {
            true => 0,
            false => typed.rfind([' ', '\n', '`']).map_or(0, |before| before + 1),
        };
        let (offset, mut paths) =
            FilenameCompleter::new().complete_path(&typed[start..], at - start)?;
        // The line editor prints paths unescaped, so those with control characters are left out.
        paths.retain(|path| escape::text(&path.replacement) == path.replacement);
        Ok((start + offset, paths))
    }
}

impl Hinter for Completion {
    type Hint = String;
}

impl Highlighter for Completion {}

impl Validator for Completion {}

impl Helper for Completion {}
