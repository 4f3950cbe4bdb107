//! Renders Markdown as it streams.
//!
//! Nothing is redrawn, so scrolling, resizing and typing ahead cannot garble it. Instead, text whose
//! look is still in doubt is held back: a word, an open `**`, a line of code or a table until it ends.

mod block;
mod code;
mod inline;
mod table;
mod wrap;

use std::mem;

use self::{block::Block, code::Highlighter, wrap::Wrap};
use super::{DIM, columns, escape};

#[derive(Default)]
pub struct Markdown {
    /// The line that is arriving.
    line: String,
    /// How many bytes of its body have been rendered, once its kind is known.
    shown: Option<usize>,
    /// The marks that opened the code block that we are in.
    fence: Option<String>,
    highlighter: Option<Highlighter>,
    wrap: Option<Wrap>,
    table: Vec<String>,
    /// Whether an indented line would go on with a paragraph or a list, rather than be code.
    follows_prose: bool,
    is_in_list: bool,
}

impl Markdown {
    /// Takes more text, and gives what can now be written to the terminal.
    pub fn push(&mut self, text: &str) -> String {
        let mut out = String::new();
        for piece in escape::text(text).split_inclusive('\n') {
            self.line += piece.trim_end_matches('\n');
            out += &self.advance(piece.ends_with('\n'));
        }
        out
    }

    /// Gives all that is held back, ends the line, and starts afresh.
    pub fn finish(&mut self) -> String {
        let rest = if self.line.is_empty() { String::new() } else { self.advance(true) };
        rest + &table::render(&mem::take(self).table)
    }

    /// Whether a part of the current line is on the screen.
    pub fn is_line_open(&self) -> bool {
        self.shown.is_some()
    }

    fn advance(&mut self, is_whole: bool) -> String {
        let may_be_code = !self.follows_prose && !self.is_in_list;
        let Some(block) = Block::of(&self.line, self.fence.as_deref(), may_be_code, is_whole)
        else {
            return String::new();
        };
        if is_whole {
            let is_blank = self.line.trim().is_empty();
            let has_lead = matches!(&block, Block::Prose { lead, .. } if !lead.trim().is_empty());
            self.follows_prose = matches!(block, Block::Prose { .. }) && !is_blank;
            self.is_in_list =
                has_lead || self.is_in_list && (is_blank || self.line.starts_with([' ', '\t']));
        }
        let mut out = match block {
            Block::Row => String::new(),
            _ => table::render(&mem::take(&mut self.table)),
        };
        match block {
            Block::Row => self.table.push(self.line.clone()),
            Block::Fence(marks) => {
                self.fence = self.fence.is_none().then(|| marks.into());
                self.highlighter = Highlighter::of(&self.line.trim()[marks.len()..]);
                out += &format!("{DIM}{}{DIM:#}\n", self.line);
            }
            Block::Rule => out += &format!("{DIM}{}{DIM:#}\n", "─".repeat(columns().min(40))),
            Block::Code => match &mut self.highlighter {
                Some(code) => out.extend(is_whole.then(|| code.line(&self.line) + "\n")),
                None => {
                    let shown = self.shown.replace(self.line.len()).unwrap_or(0);
                    out += &inline::paint(inline::CODE, &self.line[shown..]);
                }
            },
            Block::Prose { lead, style, body } => {
                let wrap = self.wrap.get_or_insert_with(|| {
                    out += &lead;
                    Wrap::after(&lead, columns())
                });
                out +=
                    &wrap.push(&inline::render(body, style, self.shown.get_or_insert(0), is_whole));
            }
        }
        if is_whole {
            self.line.clear();
            out.extend(self.wrap.take().map(|mut wrap| wrap.finish_word()));
            out.extend(self.shown.take().map(|_| '\n'));
        }
        out
    }
}
