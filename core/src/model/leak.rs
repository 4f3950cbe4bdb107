//! Notices a tool call that the model wrote as text, so that no tool would run.

use std::mem;

use super::fault::Fault;
use crate::{Content, Tool, util::json::floor_boundary};

/// How such calls have been seen to begin.
const OPENERS: &[&str] = &[
    "<call:",
    "call:",
    "startcall:",
    "declaration:",
    "default_api",
    "print(default_api",
    "```tool_c",
    "tool_code",
    "<tool_c",
    "<|tool_call",
    "<function_call",
    "<ctrl",
];
/// A user who writes one of these is asking about the markup.
const TALK: &[&str] = &["default_api", "tool_code", "<call:", "<tool_call"];
/// The tool's name comes within so many bytes of the opener.
const NAME_REACH: usize = 200;

/// Holds text back from an opener on. Only one that begins a sentence, outside code, counts.
#[derive(Default)]
pub(crate) struct LeakWatch {
    tools: Vec<String>,
    /// From a whole opener to the end of the reply, or else what may yet become an opener.
    held: String,
    has_opener: bool,
    is_in_sentence: bool,
    is_in_code: bool,
    /// Whether the text that has passed ends in a colon.
    is_introduced: bool,
}

impl LeakWatch {
    pub fn new(tools: &[Tool], prompt: &Content) -> Option<Self> {
        let is_talk = || {
            let prompt = prompt.text();
            TALK.iter().any(|word| prompt.contains(word))
        };
        (!tools.is_empty() && !is_talk()).then(|| Self {
            tools: tools.iter().map(|tool| tool.name().into()).collect(),
            ..Self::default()
        })
    }

    /// What may pass in place of the next piece of `text`, or `None` if just that may.
    pub fn alter(&mut self, text: &str) -> Option<String> {
        if self.held.is_empty() {
            return self.hold_from_opener(text).map(|end| text[..end].into());
        }
        self.add_to_held(text)
    }

    #[inline(never)]
    fn add_to_held(&mut self, text: &str) -> Option<String> {
        self.held.push_str(text);
        if self.has_opener {
            return Some(String::new());
        }
        let mut text = mem::take(&mut self.held);
        text.truncate(self.hold_from_opener(&text).unwrap_or(text.len()));
        Some(text)
    }

    /// The held text if it is harmless, and otherwise a fault. A possible call that was cut off is
    /// dropped without a fault.
    pub fn close(self, has_ended: bool) -> (String, Option<Fault>) {
        match self.has_opener {
            true if !has_ended => Default::default(),
            true if self.is_call() => {
                let fault = Fault::malformed("it wrote a tool call as text");
                (String::new(), Some(fault))
            }
            _ => (self.held, None),
        }
    }

    fn hold_from_opener(&mut self, text: &str) -> Option<usize> {
        // An iterator would cost the wasm a call for each byte.
        let mut rest = text.as_bytes();
        while let &[byte, ref after @ ..] = rest {
            let index = text.len() - rest.len();
            rest = after;
            if byte <= b' ' {
                self.is_in_sentence &= byte != b'\n';
                continue;
            }
            if !self.is_in_sentence && !self.is_in_code && self.holds(text, index) {
                return Some(index);
            }
            self.is_in_code ^= byte == b'`';
            self.is_in_sentence = !matches!(byte, b'.' | b'!' | b'?');
            self.is_introduced = byte == b':';
        }
        None
    }

    #[inline(never)]
    fn holds(&mut self, text: &str, index: usize) -> bool {
        let rest = &text[index..];
        if OPENERS.iter().all(|opener| opener.as_bytes()[0] != rest.as_bytes()[0]) {
            return false;
        }
        self.has_opener = OPENERS.iter().any(|opener| rest.starts_with(opener));
        let holds = self.has_opener || OPENERS.iter().any(|opener| opener.starts_with(rest));
        if holds {
            self.held = rest.into();
        }
        holds
    }

    /// Whether the held text names a tool and stands by itself, as no example in an answer does.
    fn is_call(&self) -> bool {
        let start = &self.held[..floor_boundary(&self.held, NAME_REACH)];
        let is_named = |name: &String| {
            start.match_indices(name.as_str()).any(|(at, _)| {
                start[..at].ends_with([':', '.', '"', '>'])
                    && start[at + name.len()..].trim_start().starts_with(['{', '(', '"', '<', '/'])
            })
        };
        let after = after_brackets(&self.held);
        let (same_line, later) = after.split_once('\n').unwrap_or((after, ""));
        // A bracket in an argument's text can leave the rest of the markup on the line.
        let is_prose = |line: &str| line.trim().contains(' ') && !line.trim().ends_with(['}', '>']);
        let is_example = is_prose(same_line) || self.is_introduced && later.lines().any(is_prose);
        self.tools.iter().any(is_named) && !is_example
    }
}

/// What follows the first brackets of `text`, once they are closed.
fn after_brackets(text: &str) -> &str {
    let mut depth = 0;
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'{' | b'(' => depth += 1,
            b'}' | b')' if depth <= 1 => return &text[index + 1..],
            b'}' | b')' => depth -= 1,
            _ => {}
        }
    }
    ""
}
