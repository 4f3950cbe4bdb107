//! Goes on with an answer that was cut off, so that the pieces read as one.
//!
//! The model is shown what it had said, and asked to begin with its last words again. That settles
//! the spaces at the seam, and lets it say that nothing was missing. What it repeats is dropped.

use super::fault::Fault;
use crate::{
    history::{
        entry::{Reply, ReplyPart},
        item::aside,
    },
    json::{self, Document, floor_boundary},
};

/// About how much the model is asked to repeat.
const LAST_WORDS_BYTES: usize = 40;
/// How much it may repeat, short of starting over.
const MAX_OVERLAP_BYTES: usize = 4_000;
/// So much of the same text is no chance.
const SURE_BYTES: usize = 12;

pub(super) struct Resume {
    /// The reply so far.
    pub parts: Vec<ReplyPart>,
    /// What the model is asked to do.
    pub note: String,
    seam: Seam,
}

impl Resume {
    /// An answer that `is_json` is bound by a schema, so the model can only write all of it again.
    /// One that `may_be_whole` lost its connection after the model had stopped.
    pub fn new(reply: &Reply, is_json: bool, may_be_whole: bool) -> Self {
        let shown = reply.text();
        let request = match last_words(shown.trim_end()) {
            "" => "Go on from there, and repeat nothing.".into(),
            _ if is_json => "Write it again from the start, exactly the same up to the cut, and \
                then to its end."
                .into(),
            words => format!(
                "Begin with exactly its last words, {}, without the quotes, and go on from there \
                 if anything is missing. Repeat nothing else.",
                json::text(words)
            ),
        };
        let note = format!(
            "Your last reply was cut off. The user has seen it as it stands, so do not mention \
             the cut. {request} No function call in it has run: make any that is due, as a real \
             function call."
        );
        let may_be_whole = may_be_whole || shown.trim().is_empty();
        let seam = Seam { shown, is_json, may_be_whole, ..Seam::default() };
        Self { parts: reply.parts.clone(), note: aside("Note", &note), seam }
    }

    pub fn seam(&self) -> Seam {
        self.seam.clone()
    }
}

/// Holds the start of the new text until it is known how much of that is a repeat.
#[derive(Clone, Default)]
pub(super) struct Seam {
    shown: String,
    is_json: bool,
    may_be_whole: bool,
    held: String,
    /// How far the two are the same from their starts, whitespace aside.
    same: (usize, usize),
}

impl Seam {
    /// Takes more `text`, and gives how many bytes of all so far are a repeat, once that is known.
    pub fn take(&mut self, text: &str) -> Result<Option<usize>, Fault> {
        self.held.push_str(text);
        let is_starting_over = self.compare();
        // The next bytes may make it a longer repeat, or show the spaces after one.
        let may_be_repeat = is_starting_over
            || self.is_json && self.same.0 > 0 && !self.has_repeated_all()
            || tail(&self.shown, MAX_OVERLAP_BYTES).contains(self.held.trim());
        if may_be_repeat { Ok(None) } else { self.repeated().map(Some) }
    }

    /// The same after the last `text`, with which the model `has_ended` or not.
    pub fn close(&mut self, text: &str, has_ended: bool) -> Result<usize, Fault> {
        self.held.push_str(text);
        let is_starting_over = self.compare() && !self.has_repeated_all();
        if self.held.trim().is_empty() && self.may_be_whole {
            return Ok(self.held.len());
        }
        let is_unclear = self.held.trim().is_empty()
            || !has_ended && !self.has_repeated_all()
            || is_starting_over && self.same.0 >= SURE_BYTES && self.overlap().is_none();
        if is_unclear { Err(not_continued()) } else { self.repeated() }
    }

    /// The new text, without the bytes that are `repeated`.
    pub fn after(mut self, repeated: usize) -> String {
        self.held.split_off(repeated)
    }

    /// Brings `same` up to date, and says whether it covers all that is held.
    fn compare(&mut self) -> bool {
        let next = |text: &str, from: usize| {
            let rest = text[from..].trim_start();
            rest.chars().next().map(|next| (next, text.len() - rest.len() + next.len_utf8()))
        };
        loop {
            match (next(&self.shown, self.same.0), next(&self.held, self.same.1)) {
                (Some(old), Some(new)) if old.0 == new.0 => self.same = (old.1, new.1),
                (_, new) => return new.is_none(),
            }
        }
    }

    fn has_repeated_all(&self) -> bool {
        self.same.0 == self.shown.trim_end().len()
    }

    fn repeated(&self) -> Result<usize, Fault> {
        let is_json = |text: String| Document::parse(text.as_bytes()).is_ok();
        let end = if self.has_repeated_all() && self.ends_word(self.same.1) {
            self.same.1
        } else if self.is_json && self.same.0 > 0 {
            return is_json([&*self.shown, &self.held].concat())
                .then_some(0)
                .ok_or_else(not_continued);
        } else if let Some(end) = self.overlap() {
            end
        } else {
            return if self.has_started_anew() { Err(not_continued()) } else { Ok(0) };
        };
        let spaces = self.shown[self.shown.trim_end().len()..].chars();
        let again = spaces.zip(self.held[end..].chars()).take_while(|(old, new)| old == new);
        Ok(end + again.map(|(space, _)| space.len_utf8()).sum::<usize>())
    }

    /// Where a repeat of the end of what was shown ends in the held text.
    fn overlap(&self) -> Option<usize> {
        let (shown, held) = (self.shown.trim_end(), self.held.trim_start());
        let is_repeat = |words: &&str| {
            let before = &shown[..shown.len() - words.len()];
            let is_word = before.ends_with(char::is_whitespace)
                && words.chars().filter(|c| c.is_alphabetic()).count() > 1;
            // What had come twice already, as the cells of a table do, may well come again.
            (is_word || words.len() >= SURE_BYTES) && !before.trim_end().ends_with(words)
        };
        let recent = tail(shown, MAX_OVERLAP_BYTES);
        let ends = recent.char_indices().map(|(start, _)| &recent[start..]);
        let ends = ends.filter(|words| held.starts_with(words)).filter(is_repeat);
        let asked = Some(last_words(shown)).filter(|words| held.starts_with(words));
        let start = self.held.len() - held.len();
        asked
            .into_iter()
            .chain(ends)
            .map(|words| start + words.len())
            .find(|&end| self.ends_word(end))
    }

    /// Whether a repeat can end at byte `end`: "an " is not repeated by "another".
    fn ends_word(&self, end: usize) -> bool {
        !(self.shown.ends_with(char::is_whitespace)
            && self.shown.trim_end().ends_with(char::is_alphanumeric)
            && self.held[end..].starts_with(char::is_alphanumeric))
    }

    /// Whether the model began as it had before, and then chose other words.
    fn has_started_anew(&self) -> bool {
        // A new sentence or line may begin like the first. The middle of one hardly does.
        let is_mid_sentence = self.shown.trim_end_matches(' ').ends_with(char::is_alphanumeric);
        let (opening, rest) = self.shown.split_at(self.same.0);
        opening.len() >= if is_mid_sentence { SURE_BYTES * 2 / 3 } else { SURE_BYTES * 2 }
            && !rest.contains(opening.trim_start())
    }
}

fn not_continued() -> Fault {
    Fault::bad_reply(
        "the reply was cut off, and the model did not go on from there; try again".into(),
    )
}

fn tail(text: &str, bytes: usize) -> &str {
    &text[floor_boundary(text, text.len().saturating_sub(bytes))..]
}

/// The end of `text`, from the start of a word if one is near.
fn last_words(text: &str) -> &str {
    let end = tail(text, LAST_WORDS_BYTES);
    let whole_words = end.split_once(char::is_whitespace).filter(|_| end.len() < text.len());
    whole_words.map_or(end, |(_, words)| words).trim_start()
}
