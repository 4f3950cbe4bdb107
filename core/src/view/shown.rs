//! What a screen has been given of the transcript, and the changes that bring it up to date.

use serde::Serialize;

use crate::{
    DecisionReport, Judgement, Role, TranscriptEntry, TranscriptToolCall,
    history::{
        Draft, History,
        item::{Item, ItemKind},
    },
};

/// What has become of the transcript.
#[derive(Debug, Default, Serialize)]
pub(super) struct Changes {
    /// How many entries stay.
    kept: usize,
    /// How some of those have changed, in order.
    edits: Vec<Edit>,
    /// All that follow them.
    tail: Vec<TranscriptEntry>,
}

impl Changes {
    pub fn between(old: &[TranscriptEntry], new: &[TranscriptEntry]) -> Self {
        let kept = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        Self { kept, edits: Vec::new(), tail: new[kept..].to_vec() }
    }
}

/// What one entry has gained.
#[derive(Debug, Default, Serialize)]
struct Edit {
    entry: usize,
    text: String,
    thought: String,
    decisions: Vec<Judgement>,
    /// Calls that take the place of those at these indexes.
    calls: Vec<(usize, TranscriptToolCall)>,
}

/// What a screen has been given. It holds for one
/// [edition](crate::session::journal::Journal::read_edition), in which nothing before the latest
/// turn changes.
#[derive(Default)]
pub(super) struct Shown {
    /// Where the latest turn began, in the thread and in the transcript.
    first_item: usize,
    first_entry: usize,
    /// How far the thread has been read.
    read: usize,
    /// That turn's entries, apart from the reply that is streaming.
    entries: Vec<TranscriptEntry>,
    /// No call in an entry before this one lacks its result.
    first_open: usize,
    /// The lengths of the text and the thought of the reply that is streaming.
    draft: Option<(usize, usize)>,
}

impl Shown {
    /// If only the reply that is streaming can differ, `is_log_new` is false.
    pub fn catch_up(&mut self, history: &History, is_log_new: bool) -> Changes {
        let kept = self.len() + usize::from(self.draft.is_some());
        let mut changes = Changes { kept, ..Changes::default() };
        let is_boundary =
            |item: &Item| matches!(item.kind, ItemKind::Start { .. } | ItemKind::End(_));
        if self.read == 0 || self.unread(history).iter().any(is_boundary) {
            self.read_turn(history, &mut changes);
        } else if is_log_new {
            self.read_results(history, &mut changes);
            self.read_items(history, &mut changes);
        }
        self.read = history.items.len();
        self.read_draft(history, &mut changes);
        changes
    }

    pub fn unread<'a>(&self, history: &'a History) -> &'a [Item] {
        &history.items[self.read..]
    }

    fn len(&self) -> usize {
        self.first_entry + self.entries.len()
    }

    /// Reads the latest turn again, and any that have followed it.
    #[inline(never)]
    fn read_turn(&mut self, history: &History, changes: &mut Changes) {
        let mut entries = logged_entries(history, self.first_item);
        let same = entries.iter().zip(&self.entries).take_while(|(new, old)| new == old).count();
        (changes.kept, changes.tail) = (self.first_entry + same, entries[same..].to_vec());

        let turn = history.latest_turn();
        if let Some(start) = turn.first() {
            let past = entries.iter().take_while(|entry| entry.turn != start.turn).count();
            entries.drain(..past);
            self.first_item = history.items.len() - turn.len();
            self.first_entry += past;
        }
        (self.entries, self.first_open, self.draft) = (entries, 0, None);
    }

    /// Looks at the calls that had no result.
    #[inline(never)]
    fn read_results(&mut self, history: &History, changes: &mut Changes) {
        let is_open = |call: &TranscriptToolCall| call.status.is_none();
        let rest = self.entries[self.first_open..].iter();
        self.first_open += rest.take_while(|entry| !entry.tool_calls.iter().any(is_open)).count();

        let mut rounds = history.items[..self.read].iter().rev().filter_map(Item::round);
        for (index, entry) in self.entries.iter_mut().enumerate().skip(self.first_open).rev() {
            let Some(first) = entry.tool_calls.first() else { continue };
            let round = rounds.find(|round| round.calls().any(|(call, _)| call.id == first.id));
            let calls = round.into_iter().flat_map(|round| round.calls());
            let mut edit = Edit { entry: self.first_entry + index, ..Edit::default() };
            for (place, (shown, (call, results))) in
                entry.tool_calls.iter_mut().zip(calls).enumerate()
            {
                let outcome = results.latest();
                if !is_open(shown)
                    || (outcome.is_none() && shown.name == call.name && shown.args == call.args)
                {
                    continue;
                }
                (shown.name, shown.args) = (call.name.clone(), call.args.clone());
                if let Some(outcome) = outcome {
                    shown.status = Some(outcome.status);
                    (shown.output, shown.media) = (outcome.output.clone(), outcome.media.clone());
                }
                edit.calls.push((place, shown.clone()));
            }
            changes.edits.extend((!edit.calls.is_empty()).then_some(edit));
        }
    }

    /// Reads the items that the running turn has added.
    #[inline(never)]
    fn read_items(&mut self, history: &History, changes: &mut Changes) {
        let items = self.unread(history);
        if items.is_empty() {
            return;
        }
        let mut added = logged_entries(history, self.read);
        let has_prompt = self.entries.iter().any(is_prompt);
        for item in items {
            if let ItemKind::Decisions(report) = &item.kind {
                changes.edits.extend(self.add_decisions(report));
            }
        }
        for entry in &mut added {
            self.date(history, entry);
            if has_prompt {
                entry.decisions.clear();
            }
        }
        if !added.is_empty() {
            (changes.kept, changes.tail, self.draft) = (self.len(), added.clone(), None);
            self.entries.append(&mut added);
        }
    }

    /// Gives a ruling to its call, or answers to the turn's prompt, if that was already shown.
    fn add_decisions(&mut self, report: &DecisionReport) -> Option<Edit> {
        let mut entries = (self.first_entry..self.len()).zip(&mut self.entries);
        let Some(ruling) = &report.ruling else {
            let (entry, prompt) = entries.find(|(_, entry)| is_prompt(entry))?;
            prompt.decisions.extend_from_slice(&report.answers);
            let decisions = report.answers.clone();
            return (!decisions.is_empty()).then(|| Edit { entry, decisions, ..Edit::default() });
        };
        entries.rev().find_map(|(entry, shown)| {
            let place = shown.tool_calls.iter().position(|call| call.id == ruling.id)?;
            let call = &mut shown.tool_calls[place];
            call.ruling = Some(ruling.clone());
            Some(Edit { entry, calls: vec![(place, call.clone())], ..Edit::default() })
        })
    }

    fn read_draft(&mut self, history: &History, changes: &mut Changes) {
        let now = lengths(&history.draft);
        match self.draft.and_then(|shown| growth(&history.draft, shown)) {
            Some(_) if now == self.draft => {}
            Some((text, thought)) => {
                changes.edits.push(Edit { entry: self.len(), text, thought, ..Edit::default() });
            }
            None => {
                changes.kept = changes.kept.min(self.len());
                for mut entry in history.transcript_from(history.items.len()) {
                    self.date(history, &mut entry);
                    changes.tail.push(entry);
                }
            }
        }
        self.draft = now;
    }

    /// An entry that is read without the start of its turn knows neither its number nor its time.
    fn date(&self, history: &History, entry: &mut TranscriptEntry) {
        if let Some(Item { turn, kind: ItemKind::Start { at, .. }, .. }) =
            history.items.get(self.first_item)
        {
            (entry.turn, entry.at) = (*turn, *at);
        }
    }
}

fn is_prompt(entry: &TranscriptEntry) -> bool {
    matches!(entry.role, Role::User | Role::Trigger)
}

/// The entries from item `first` on, without the reply that is streaming.
fn logged_entries(history: &History, first: usize) -> Vec<TranscriptEntry> {
    let mut entries = history.transcript_from(first);
    entries.pop_if(|_| lengths(&history.draft).is_some());
    entries
}

fn lengths(draft: &Draft) -> Option<(usize, usize)> {
    Some((draft.logged.len() + draft.unlogged.len(), draft.thought.len())).filter(|&n| n != (0, 0))
}

/// The text and the thought that follow these lengths, unless `draft` has not got that far.
fn growth(draft: &Draft, (text, thought): (usize, usize)) -> Option<(String, String)> {
    let text = match text.checked_sub(draft.logged.len()) {
        Some(start) => draft.unlogged.get(start..)?.to_owned(),
        None => [draft.logged.get(text..)?, &draft.unlogged].concat(),
    };
    Some((text, draft.thought.get(thought..)?.to_owned()))
}
