//! Highlights a code block, in the terminal's own colours so that any background will do.

use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, ScopeStack, SyntaxSet},
};

use super::inline::paint;
use crate::output::DIM;

/// The grammars take more than linear time, and such a line is not for people anyway.
const MAX_LINE_BYTES: usize = 1000;
const STYLES: [(&str, Style); 10] = [
    ("comment", DIM),
    ("string", AnsiColor::Green.on_default()),
    ("markup.inserted", AnsiColor::Green.on_default()),
    ("markup.deleted", AnsiColor::Red.on_default()),
    ("constant", AnsiColor::Yellow.on_default()),
    ("keyword.operator", Style::new()),
    ("keyword", AnsiColor::Magenta.on_default()),
    ("storage", AnsiColor::Magenta.on_default()),
    ("entity.name", AnsiColor::Cyan.on_default()),
    ("support", AnsiColor::Cyan.on_default()),
];

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

pub struct Highlighter {
    parser: ParseState,
    scopes: ScopeStack,
}

impl Highlighter {
    /// For the language that `info`, the text after a fence's marks, names.
    pub fn of(info: &str) -> Option<Self> {
        let language = match info.trim().split([' ', ',']).next()? {
            "" => return None,
            "ts" | "tsx" | "typescript" | "jsx" => "js",
            "shell" | "console" => "sh",
            language => language,
        };
        let parser = ParseState::new(SYNTAXES.find_syntax_by_token(language)?);
        Some(Self { parser, scopes: ScopeStack::new() })
    }

    pub fn line(&mut self, line: &str) -> String {
        self.try_line(&format!("{line}\n")).unwrap_or_else(|| line.into())
    }

    fn try_line(&mut self, line: &str) -> Option<String> {
        let line = Some(line).filter(|line| line.len() <= MAX_LINE_BYTES)?;
        let (changes, mut out) = (self.parser.parse_line(line, &SYNTAXES).ok()?, String::new());
        for (text, change) in ScopeRegionIterator::new(&changes, line) {
            self.scopes.apply(change).ok()?;
            out += &paint(self.style(), text.trim_end_matches('\n'));
        }
        Some(out)
    }

    fn style(&self) -> Style {
        let mut names = self.scopes.as_slice().iter().rev().map(|scope| scope.build_string());
        let known = names.find_map(|name| STYLES.iter().find(|(start, _)| name.starts_with(start)));
        known.map_or(Style::new(), |(_, style)| *style)
    }
}
