//! Breaks a line between words while it arrives, which libraries do only for a whole text.

use std::mem;

use textwrap::core::display_width;
use unicode_width::UnicodeWidthChar;

/// A word that starts with this much room is shown as it comes, and is never moved down.
const AMPLE_COLUMNS: usize = 32;

pub struct Wrap {
    columns: usize,
    /// What each row after the first starts with.
    indent: String,
    column: usize,
    /// Held back until it is known to fit.
    word: String,
    /// Whether the start of that word is on the screen.
    is_begun: bool,
}

impl Wrap {
    /// For a line that already shows `lead`.
    pub fn after(lead: &str, columns: usize) -> Self {
        let indent = lead.chars().map(|c| if c == '│' { c } else { ' ' }).take(columns / 2);
        Self {
            columns,
            indent: indent.collect(),
            column: display_width(lead),
            word: String::new(),
            is_begun: false,
        }
    }

    pub fn push(&mut self, styled: &str) -> String {
        let mut out = String::new();
        for c in styled.chars() {
            if c == ' ' || c == '\t' {
                out += &self.finish_word();
                if self.column < self.columns {
                    out.push(' ');
                    self.column += 1;
                }
                continue;
            }
            self.word.push(c);
            // Chinese and Japanese have no spaces, and may break after any character.
            if c.width() == Some(2) {
                out += &self.finish_word();
            }
        }
        if !self.word.is_empty() && self.stays() {
            out += &self.finish_word();
            self.is_begun = true;
        }
        out
    }

    fn stays(&self) -> bool {
        self.is_begun || self.column + AMPLE_COLUMNS <= self.columns
    }

    pub fn finish_word(&mut self) -> String {
        let (mut word, start) = (mem::take(&mut self.word), self.indent.chars().count());
        let width = display_width(&word);
        let overflows = width > 0 && self.column + width > self.columns;
        if overflows && self.column > start && !self.stays() {
            word.insert_str(0, &format!("\n{}", self.indent));
            self.column = start;
        }
        (self.column, self.is_begun) = (self.column + width, false);
        // The terminal breaks a very long word, so that an address can still be copied whole.
        if self.column > self.columns {
            self.column = (self.column - 1) % self.columns + 1;
        }
        word
    }
}
