//! Breaks a line between words while it arrives, which libraries do only for a whole text.

use std::mem;

use textwrap::core::display_width;
use unicode_width::UnicodeWidthChar;

pub struct Wrap {
    columns: usize,
    /// What each row after the first starts with.
    indent: String,
    column: usize,
    /// Held back until it is known to fit.
    word: String,
}

impl Wrap {
    /// For a line that already shows `lead`.
    pub fn after(lead: &str, columns: usize) -> Self {
        let indent = lead.chars().map(|c| if c == '│' { c } else { ' ' }).take(columns / 2);
        Self { columns, indent: indent.collect(), column: display_width(lead), word: String::new() }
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
        out
    }

    pub fn finish_word(&mut self) -> String {
        let (mut word, start) = (mem::take(&mut self.word), self.indent.chars().count());
        let width = display_width(&word);
        if width > 0 && self.column + width > self.columns && self.column > start {
            word.insert_str(0, &format!("\n{}", self.indent));
            self.column = start;
        }
        self.column += width;
        // The terminal breaks a word that is longer than a row, so that an address stays whole.
        if self.column > self.columns {
            self.column = (self.column - 1) % self.columns + 1;
        }
        word
    }
}
