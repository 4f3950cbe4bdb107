//! What the model reads, how large that is, and where compaction may cut it.

use std::fmt::Write;

use bytes::Bytes;

use super::{
    History,
    entry::{Cut, EntryId, Piece, Summary},
    item::{Item, ItemKind},
};
use crate::json::{self, clip};

const BYTES_PER_TOKEN: u64 = 4;
/// Media is charged by pages, seconds or tiles, which its bytes say little about.
const TOKENS_PER_MEDIA: u64 = 1_000;
/// How much of one tool result the summariser is shown.
const SUMMARISED_RESULT_BYTES: usize = 20_000;

/// How much a compaction leaves verbatim.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keep {
    pub turns: usize,
    pub tokens: u64,
}

/// A request's body, which the next one extends, so that a turn does not encode its history again.
#[derive(Debug)]
pub(crate) struct Sent {
    pub body: Bytes,
    /// Where the context begins in it.
    pub start: usize,
    /// It holds the context before this entry.
    pub end: EntryId,
}

impl History {
    /// The items that the model reads, in order.
    pub fn context(&self) -> Vec<&Item> {
        let mut context = Vec::new();
        let mut from = 0;
        if let Some((item, summary)) = self.summary() {
            context.push(item);
            let prompt = summary.cut.prompt.and_then(|entry| self.items.get(self.index_of(entry)));
            context.extend(prompt.filter(|prompt| prompt.is_prompt() && prompt.is_for_model()));
            from = summary.cut.from;
        }
        context.extend(self.context_since(from));
        context
    }

    /// Those from `entry` on, which must not lie before the latest cut.
    pub fn context_since(&self, entry: EntryId) -> Vec<&Item> {
        self.items[self.index_of(entry)..].iter().filter(|item| item.is_for_model()).collect()
    }

    /// The size of the context: the API's last count, plus an estimate of what came since.
    pub fn context_tokens(&self) -> u64 {
        let mut since = 0_u64;
        for item in self.items.iter().rev() {
            if matches!(item.kind, ItemKind::Summary(_)) {
                break;
            }
            if item.is_for_model() {
                since += item.tokens();
            }
            let usage = item.round().and_then(|round| round.reply.usage);
            if let Some(usage) = usage.filter(|usage| usage.context_tokens > 0) {
                return since.saturating_add(usage.context_tokens);
            }
        }
        self.context().iter().map(|item| item.tokens()).sum()
    }

    /// The API's first count since the last compaction: the part that it could not shrink.
    pub fn compacted_tokens(&self) -> Option<u64> {
        let since = &self.items[self.index_of(self.summary()?.0.entry)..];
        since.iter().find_map(|item| item.round()?.reply.usage).map(|usage| usage.context_tokens)
    }

    /// Where to cut, or `None` when there is too little history to summarise.
    pub fn cut(&self, keep: Keep) -> Option<Cut> {
        let mut context = self.context();
        context.retain(|item| !matches!(item.kind, ItemKind::Summary(_)));
        // A note that a rewind kept belongs to no turn that is still there.
        let starts: Vec<usize> = (0..context.len())
            .filter(|&i| {
                context[i].is_prompt() && (i == 0 || context[i - 1].turn != context[i].turn)
            })
            .collect();
        let last = &context[*starts.last()?..];

        let is_long = tokens(last) > keep.tokens || (self.turn_is_open && starts.len() == 1);
        let rounds: Vec<usize> = (0..last.len()).filter(|&i| last[i].round().is_some()).collect();
        if is_long && let Some(from) = newest(last, &rounds, usize::MAX, keep.tokens) {
            return Some(Cut { from: last[from].entry, prompt: Some(last[0].entry) });
        }
        // After a rewind to the start, its note can be too long with only one turn to follow.
        let after_notes = Some(starts[0]).filter(|&first| tokens(&context[..first]) > keep.tokens);
        let from = newest(&context, &starts, keep.turns, keep.tokens).or(after_notes)?;
        Some(Cut { from: context[from].entry, prompt: None })
    }

    /// The previous summary, and the rest of what `cut` takes out of the context as text.
    pub fn before_cut(&self, cut: Cut) -> (String, String) {
        let previous = self.summary().map(|(_, summary)| summary.text.clone()).unwrap_or_default();
        let mut text = String::new();
        for item in self.context().iter().filter(|item| item.entry < cut.from) {
            item.narrate(&mut text);
        }
        (previous, text)
    }

    fn summary(&self) -> Option<(&Item, &Summary)> {
        self.items.iter().rev().find_map(|item| match &item.kind {
            ItemKind::Summary(summary) => Some((item, summary)),
            _ => None,
        })
    }
}

/// Of the groups of `items` that begin at `starts`, keeps the newest that fit the limits: at least
/// one, and at most half, so that a compaction is worth its request. Gives where they begin.
fn newest(items: &[&Item], starts: &[usize], groups: usize, budget: u64) -> Option<usize> {
    let candidates = starts.iter().rev().take((starts.len() / 2).min(groups.max(1)));
    let (mut kept, mut size) = (None, 0);
    for &start in candidates {
        size += tokens(&items[start..kept.unwrap_or(items.len())]);
        if kept.is_some() && size > budget {
            break;
        }
        kept = Some(start);
    }
    kept
}

pub(crate) fn tokens(items: &[&Item]) -> u64 {
    items.iter().map(|item| item.tokens()).sum()
}

pub(crate) fn text_tokens(bytes: usize) -> u64 {
    (bytes as u64).div_ceil(BYTES_PER_TOKEN)
}

impl Item {
    /// An estimate of what the model reads of it.
    pub fn tokens(&self) -> u64 {
        let bytes = match &self.kind {
            ItemKind::User(content) => content.text().len(),
            ItemKind::Triggers(texts) => texts.iter().map(String::len).sum(),
            ItemKind::Note(text)
            | ItemKind::Briefing(text)
            | ItemKind::Summary(Summary { text, .. }) => text.len(),
            ItemKind::Round(round) => {
                let said = round.reply.pieces().map(|piece| match piece {
                    Piece::Text(text) | Piece::Thought(text) => text.len(),
                    Piece::Call(call) => call.name.len() + json::text_len(&call.args),
                    Piece::Media(_) => 0,
                });
                said.chain(self.results().map(|(_, outcome)| json::text_len(&outcome.output))).sum()
            }
            _ => 0,
        };
        text_tokens(bytes) + TOKENS_PER_MEDIA * self.media().len() as u64
    }

    /// Writes it out for the summariser. Text is quoted, so that none can pass for another speaker's.
    fn narrate(&self, out: &mut String) {
        let mut line = |speaker: &str, text: &str| {
            if !text.is_empty() {
                let _ = writeln!(out, "{speaker}: {}", json::text(text));
            }
        };
        match &self.kind {
            ItemKind::User(content) => line("user", &content.text()),
            ItemKind::Triggers(texts) => texts.iter().for_each(|text| line("event", text)),
            ItemKind::Note(text) => line("note", text),
            ItemKind::Round(round) => {
                line("assistant", &round.reply.text());
                for (call, outcome) in round.told() {
                    let is_read = self.results().any(|(read, _)| read.id == call.id);
                    let output =
                        if is_read { json::text(&outcome.output) } else { "omitted".into() };
                    let output = clip(&output, SUMMARISED_RESULT_BYTES);
                    let args = json::text(&call.args);
                    line(
                        "tool",
                        &format!("{}({args}) -> {:?}: {output}", call.name, outcome.status),
                    );
                }
            }
            _ => {}
        }
        self.media().iter().for_each(|media| line("attachment", media.label()));
    }
}
