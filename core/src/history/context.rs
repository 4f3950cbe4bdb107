//! What the model reads, and how large that is.

use super::{
    History,
    entry::{EntryId, Piece, Summary},
    item::{Item, ItemKind},
};
use crate::{Media, util::json};

const BYTES_PER_TOKEN: u64 = 4;
/// Media other than text is charged by pages, seconds or tiles, which its bytes say little about.
const TOKENS_PER_MEDIA: u64 = 1_000;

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

    /// Whether what the model reads of the entries before `end` is as it was then.
    pub fn has_only_grown_since(&self, end: EntryId) -> bool {
        let mut since = self.rewrites.iter().rev().take_while(|(at, _)| *at >= end);
        since.all(|(_, from)| *from >= end)
    }

    /// The items of the context from `entry` on, which must not lie before the latest cut.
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

    /// The estimated share of attachments and other media in the context.
    pub fn file_tokens(&self) -> u64 {
        self.context().iter().flat_map(|item| item.media()).map(media_tokens).sum()
    }

    pub(super) fn summary(&self) -> Option<(&Item, &Summary)> {
        self.items.iter().rev().find_map(|item| match &item.kind {
            ItemKind::Summary(summary) => Some((item, summary)),
            _ => None,
        })
    }
}

pub(crate) fn tokens(items: &[&Item]) -> u64 {
    items.iter().map(|item| item.tokens()).sum()
}

pub(crate) fn text_tokens(bytes: usize) -> u64 {
    (bytes as u64).div_ceil(BYTES_PER_TOKEN)
}

pub(super) fn media_tokens(media: &Media) -> u64 {
    match media.base64() {
        Some(data) if media.is_text() => text_tokens(data.len() / 4 * 3),
        _ => TOKENS_PER_MEDIA,
    }
}

impl Item {
    /// An estimate of what the model reads of it.
    pub fn tokens(&self) -> u64 {
        let bytes = match &self.kind {
            ItemKind::User(content) => content.text().len(),
            ItemKind::Triggers(texts) => texts.iter().map(String::len).sum(),
            ItemKind::Note(text)
            | ItemKind::Nudge(text)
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
        text_tokens(bytes) + self.media().into_iter().map(media_tokens).sum::<u64>()
    }
}
