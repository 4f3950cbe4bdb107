//! Goes on with an answer that was cut off, so that the pieces read as one.
//!
//! The model is shown what it had said, and asked to begin with an anchor: its last words, as many
//! as make them unique. That settles where the new text begins and the spaces there, and lets it
//! say that nothing was missing. Without the anchor, a seam that is in doubt is refused.

use super::fault::{Clue, Fault};
use crate::{
    history::{
        entry::{Reply, ReplyPart},
        item::aside,
    },
    util::json::{self, Document, floor_boundary},
};

/// About how long an anchor is: the first of these that makes it unique.
const ANCHOR_BYTES: [usize; 5] = [40, 80, 160, 320, 640];
/// How much is read beyond the length of the anchor, to see whether it comes late.
const LOOKAHEAD_BYTES: usize = 80;
/// How much the model may repeat, short of starting over.
const MAX_OVERLAP_BYTES: usize = 4_000;
/// An overlap of this many bytes is no coincidence.
const SURE_BYTES: usize = 12;

pub(crate) struct Resume {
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
        let anchor = anchor(shown.trim_end()).to_owned();
        let request = match &*anchor {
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
        let seam = Seam { shown, anchor, is_json, may_be_whole, ..Seam::default() };
        Self { parts: reply.parts.clone(), note: aside("Note", &note), seam }
    }

    pub fn seam(&self) -> Seam {
        self.seam.clone()
    }
}

/// Holds the start of the new text until it is known how much of that is a repeat.
#[derive(Clone, Default)]
pub(crate) struct Seam {
    shown: String,
    anchor: String,
    is_json: bool,
    may_be_whole: bool,
    held: String,
    /// How far `shown` and `held` are the same from their starts, whitespace aside.
    same: (usize, usize),
}

impl Seam {
    /// Takes more `text`, and gives how many bytes of all so far are a repeat, once that is known.
    pub fn take(&mut self, text: &str) -> Result<Option<usize>, Fault> {
        self.held.push_str(text);
        let is_open = self.may_be_repeat()
            || self.held.len() < self.anchor.len() + LOOKAHEAD_BYTES && !self.has_repeated_all();
        if is_open { Ok(None) } else { self.repeated().map(Some) }
    }

    /// The same after the last `text`, with which the model `has_ended` or not.
    pub fn close(&mut self, text: &str, has_ended: bool) -> Result<usize, Fault> {
        self.held.push_str(text);
        let is_starting_over = self.compare() && !self.has_repeated_all();
        if self.held.trim().is_empty() && self.may_be_whole {
            return Ok(self.held.len());
        }
        let is_unclear = self.held.trim().is_empty()
            || !has_ended && self.may_be_repeat() && !self.has_repeated_all()
            || is_starting_over && self.same.0 >= SURE_BYTES && self.overlap(0).is_none();
        if is_unclear { Err(not_continued()) } else { self.repeated() }
    }

    /// The new text, without the bytes that are `repeated`.
    pub fn after(mut self, repeated: usize) -> String {
        self.held.split_off(repeated)
    }

    /// Whether the next bytes may make it a longer repeat, or show the spaces after one.
    fn may_be_repeat(&mut self) -> bool {
        self.compare()
            || self.is_new_document() && !self.has_repeated_all()
            || tail(&self.shown, MAX_OVERLAP_BYTES).contains(self.held[self.lead_in()..].trim())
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

    fn is_new_document(&self) -> bool {
        self.is_json && (self.same.0 > 0 || self.held.trim_start().starts_with(['{', '[', '`']))
    }

    fn repeated(&self) -> Result<usize, Fault> {
        let is_json = |text: String| Document::parse(text.as_bytes()).is_ok();
        let end = if self.has_repeated_all() && self.ends_word(self.same.1) {
            self.same.1
        } else if self.is_new_document() {
            return is_json([&*self.shown, &self.held].concat())
                .then_some(0)
                .ok_or_else(not_continued);
        } else if let Some(end) = self.overlap(0).or_else(|| self.overlap(self.lead_in())) {
            end
        } else {
            return if self.is_in_doubt() { Err(not_continued()) } else { Ok(0) };
        };
        let spaces = self.shown[self.shown.trim_end().len()..].chars();
        let again = spaces.zip(self.held[end..].chars()).take_while(|(old, new)| old == new);
        Ok(end + again.map(|(space, _)| space.len_utf8()).sum::<usize>())
    }

    /// The length of an ellipsis or a line of code fence that the held text begins with.
    fn lead_in(&self) -> usize {
        let held = self.held.trim_start();
        let rest = match held.strip_prefix("```") {
            Some(fence) => fence.split_once('\n').map_or("", |(_, code)| code),
            None => held.strip_prefix("...").or(held.strip_prefix('…')).unwrap_or(held),
        };
        if rest.len() < held.len() { self.held.len() - rest.len() } else { 0 }
    }

    /// Where a repeat of the end of what was shown ends, if the held text has one at byte `from`.
    fn overlap(&self, from: usize) -> Option<usize> {
        let held = self.held[from..].trim_start();
        let is_words = |words: &&str| {
            words.len() >= SURE_BYTES || words.chars().filter(|c| c.is_alphabetic()).count() > 1
        };
        let anchor = Some(&*self.anchor).filter(|anchor| held.starts_with(anchor));
        let ends = anchor.into_iter().chain(self.echo(held).filter(is_words));
        ends.map(|words| self.held.len() - held.len() + words.len())
            .find(|&end| self.ends_word(end))
    }

    /// The most words that end what was shown and also begin `held`.
    fn echo(&self, held: &str) -> Option<&str> {
        let shown = self.shown.trim_end();
        let before = |words: &str| &shown[..shown.len() - words.len()];
        let recent = tail(shown, MAX_OVERLAP_BYTES);
        let mut echoes = recent.char_indices().map(|(start, _)| &recent[start..]).filter(|words| {
            held.starts_with(words)
                && (words.len() >= SURE_BYTES || before(words).ends_with(char::is_whitespace))
        });
        let words = echoes.next()?;
        // What had come twice already, as the cells of a table do, may well come again.
        let is_run = before(words).trim_end().ends_with(words)
            || echoes.next().is_some_and(|fewer| 2 * (fewer.len() + 1) >= words.len());
        (!is_run).then_some(words)
    }

    /// Whether text that begins with no sure repeat could be anything but the plain remainder.
    fn is_in_doubt(&self) -> bool {
        let held = self.held.trim_start();
        // "20" and "20" may be a year, or one number twice.
        let may_repeat = self.echo(held).is_some_and(|words| {
            words.contains(char::is_alphanumeric)
                && self.ends_word(self.held.len() - held.len() + words.len())
        });
        let opening = &held[..floor_boundary(held, self.anchor.len() + LOOKAHEAD_BYTES)];
        let has_late_anchor = self.anchor.len() >= SURE_BYTES && opening.contains(&self.anchor);
        may_repeat
            || has_late_anchor
            || self.has_stray_lead_in()
            || self.may_lack_space()
            || self.has_started_anew()
    }

    /// An ellipsis, or a fence that opens a block of code inside one.
    fn has_stray_lead_in(&self) -> bool {
        match self.held[..self.lead_in()].trim() {
            "" | "```" => false,
            fence if fence.starts_with('`') => self.shown.matches("```").count() % 2 == 1,
            _ => true,
        }
    }

    /// A model seldom begins a reply with a space, also where one is due. So "of" and "ten" may be
    /// one word or two.
    fn may_lack_space(&self) -> bool {
        let seam = self.shown.chars().next_back().zip(self.held.chars().next());
        seam.is_some_and(|(last, first)| {
            !last.is_whitespace()
                && !is_unspaced(last)
                && first.is_alphanumeric()
                && !is_unspaced(first)
        })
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

/// Whether `c` is of Thai, Lao, Chinese or Japanese, which put no spaces between words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
}

fn not_continued() -> Fault {
    let message = "the reply was cut off, and the model did not go on from there; try again";
    Fault { clue: Some(Clue::Seam), ..Fault::bad_reply(message.into()) }
}

fn tail(text: &str, bytes: usize) -> &str {
    &text[floor_boundary(text, text.len().saturating_sub(bytes))..]
}

/// Last words of `text` that come nowhere else in it.
fn anchor(text: &str) -> &str {
    let ends = ANCHOR_BYTES.map(|bytes| last_words(text, bytes));
    let is_unique = |words: &&str| text.find(words) == Some(text.len() - words.len());
    ends.into_iter().find(is_unique).unwrap_or(ends[0])
}

/// About the last `bytes` of `text`, from the start of a word if one is near.
fn last_words(text: &str, bytes: usize) -> &str {
    let end = tail(text, bytes);
    let whole_words = end.split_once(char::is_whitespace).filter(|_| end.len() < text.len());
    whole_words.map_or(end, |(_, words)| words).trim_start()
}
