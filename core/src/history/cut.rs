//! Where compaction cuts the context, and what becomes of all that lies before the cut.

use std::fmt::Write;

use super::{
    History,
    context::{media_tokens, tokens},
    entry::{Cut, Outcome, Summary},
    item::{Item, ItemKind},
};
use crate::{Media, ToolCall, util::json};

/// No summary holds all of a result over this size, so it is kept as a file is.
const LARGE_RESULT_BYTES: usize = 20_000;

/// How much a compaction leaves verbatim.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keep {
    pub turns: usize,
    pub tokens: u64,
    pub files: Files,
}

/// Which of the files before the cut stay. A summary is a poor stand-in for a file, so all stay
/// until the model has no room for them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Files {
    All,
    /// The newest that make up no more than half of their size.
    Half,
}

impl Keep {
    pub const LEAST: Self = Self { turns: 1, tokens: 0, files: Files::All };
}

/// What a compaction has to do.
pub(crate) struct Plan {
    pub cut: Cut,
    /// The summary so far.
    pub previous: String,
    /// The conversation before the cut, for the summariser.
    pub text: String,
    /// See [`Summary::kept`].
    pub kept: Vec<usize>,
    /// The other files, which the summariser has to read.
    pub files: Vec<Media>,
}

impl History {
    /// `None` when there is too little history to summarise.
    pub fn plan(&self, keep: Keep) -> Option<Plan> {
        let previous = self.summary();
        let has_files = |item: &Item| keep.files == Files::Half && !item.media().is_empty();
        let again = previous.filter(|(item, _)| has_files(item)).map(|(_, summary)| summary.cut);
        let cut = self.cut(keep).or(again)?;

        let mut text = String::new();
        for item in self.context().into_iter().filter(|item| item.entry < cut.from) {
            item.narrate(&mut text);
        }

        let all = self.files_before(cut);
        let size: u64 = all.iter().map(media_tokens).sum();
        let mut room = if keep.files == Files::Half { size / 2 } else { size };
        let (mut kept, mut files) = (Vec::new(), Vec::new());
        for (place, file) in all.into_iter().enumerate().rev() {
            match room.checked_sub(media_tokens(&file)) {
                Some(left) => {
                    room = left;
                    kept.insert(0, place);
                }
                None => files.insert(0, file),
            }
        }
        let previous = previous.map(|(_, summary)| summary.text.clone()).unwrap_or_default();
        Some(Plan { cut, previous, text, kept, files })
    }

    pub(super) fn add_summary(&mut self, mut summary: Summary) {
        let files = self.files_before(summary.cut);
        summary.files = summary.kept.iter().filter_map(|&at| files.get(at)).cloned().collect();
        self.usage += summary.usage;
        let notice = summary.notice.take();
        self.push(ItemKind::Summary(summary));
        if let Some(text) = notice {
            self.next_step = self.next_step.saturating_add(1);
            self.push(ItemKind::Notice(text));
        }
    }

    /// The files that `cut` takes out of the context.
    fn files_before(&self, cut: Cut) -> Vec<Media> {
        let mut items = self.context();
        items.retain(|item| {
            matches!(item.kind, ItemKind::Summary(_))
                || item.entry < cut.from && Some(item.entry) != cut.prompt
        });
        items.into_iter().flat_map(Item::files).collect()
    }

    /// Where to cut, or `None` when there is too little history to summarise.
    fn cut(&self, keep: Keep) -> Option<Cut> {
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
}

/// Splits `items` into groups at `starts`, and gives where the newest groups that fit the limits
/// begin. It keeps at least one, and at most half, so that a compaction is worth its request.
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

/// Adds a line for the summariser. Text is quoted, so that none can pass for another speaker's.
pub(crate) fn narrate(out: &mut String, speaker: &str, text: &str) {
    if !text.is_empty() {
        let _ = writeln!(out, "{speaker}: {}", json::text(text));
    }
}

fn report(call: &ToolCall, outcome: &Outcome, output: &str) -> String {
    format!("{}({}) -> {:?}: {output}", call.name, json::text(&call.args), outcome.status)
}

fn is_large(outcome: &Outcome) -> bool {
    json::text_len(&outcome.output) > LARGE_RESULT_BYTES
}

impl Item {
    /// Its large results as text files, and its media, drafts aside.
    fn files(&self) -> impl Iterator<Item = Media> {
        let large = self.results().filter(|(_, outcome)| is_large(outcome));
        let results = large.map(|(call, outcome)| {
            Media::inline("text/plain", report(call, outcome, &json::text(&outcome.output)))
                .named(format!("the result of {}", call.name))
        });
        results.chain(self.media().into_iter().filter(|media| !media.is_thought()).cloned())
    }

    fn narrate(&self, out: &mut String) {
        let mut line = |speaker: &str, text: &str| narrate(out, speaker, text);
        match &self.kind {
            ItemKind::User(content) => line("user", &content.text()),
            ItemKind::Triggers(texts) => texts.iter().for_each(|text| line("event", text)),
            ItemKind::Note(text) => line("note", text),
            ItemKind::Round(round) => {
                line("assistant", &round.reply.text());
                for (call, outcome) in round.told() {
                    let is_read = self.results().any(|(read, _)| read.id == call.id);
                    let output = if !is_read {
                        "omitted".into()
                    } else if is_large(outcome) {
                        "attached".into()
                    } else {
                        json::text(&outcome.output)
                    };
                    line("tool", &report(call, outcome, &output));
                }
            }
            _ => {}
        }
        if !matches!(self.kind, ItemKind::Summary(_)) {
            self.media().iter().for_each(|media| line("attachment", media.label()));
        }
    }
}
