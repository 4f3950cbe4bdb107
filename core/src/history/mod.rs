//! The log and all that is derived from it. Synchronous, and free of I/O.
//!
//! [`History::apply`] is the only way in, for live entries and loaded ones alike, so a reload
//! cannot differ from the conversation it restores.

pub(crate) mod context;
mod counts;
pub(crate) mod cut;
mod effects;
pub(crate) mod entry;
pub(crate) mod export;
pub(crate) mod format;
pub(crate) mod item;
pub(crate) mod judged;
pub(crate) mod ledger;
pub(crate) mod log;
pub(crate) mod patch;
pub(crate) mod questions;
pub(crate) mod receipts;
pub(crate) mod recovery;
mod replay;
pub(crate) mod resuming;
pub(crate) mod room;
pub(crate) mod secrets;
pub(crate) mod transcript;
mod versions;

use std::{collections::BTreeSet, mem};

use serde_json::Value;

use self::{
    effects::StateChange, entry::Carry, entry::Ending, entry::Entry, entry::EntryId, entry::Piece,
    entry::Reply, entry::Seen, item::Item, item::ItemKind, item::Results, item::Round, item::Wait,
    ledger::Ledger, ledger::Run, patch::Patch, questions::Open, receipts::Receipt,
    versions::Versions,
};
use crate::{Content, DecisionReport, Origin, ToolCall, Usage, util::json::Object};

#[derive(Debug, Default)]
pub(crate) struct History {
    pub items: Vec<Item>,
    /// The number of entries so far, and so the id of the next.
    pub entries: EntryId,
    /// The [footprint](crate::util::json::footprint) of their lines.
    pub size: u64,
    /// The latest turn's number. Numbers are not reused after a rewind or a clear.
    pub turn: u64,
    pub turn_is_open: bool,
    pub next_step: u64,
    pub usage: Usage,
    pub draft: Draft,
    /// Triggers that wait for a model call.
    pub triggers: Vec<String>,
    pub ledger: Ledger,
    /// Oldest first.
    pub questions: Vec<Open>,
    pub receipts: Vec<Receipt>,
    /// Whether the user has sent something since the latest turn's message or answer.
    pub is_superseded: bool,
    pub state: Object,
    /// How to find the session of the agent at the other end, if there is one.
    pub peer: Option<Value>,
    /// Each entry that changed what the model reads, with the earliest one that it changed.
    rewrites: Vec<(EntryId, EntryId)>,
    /// Whether the log holds words that the transcript no longer shows.
    has_taken_back: bool,
    /// The changes that made the state, in the order of their entries.
    state_undo: Vec<StateChange>,
    versions: Versions,
    call_ids: BTreeSet<String>,
    /// The stage that was active when the history was cleared.
    carried_stage: Option<String>,
    /// The turn that is being edited, if the last entry was `Shelved`.
    edit: Option<u64>,
}

/// The reply that is streaming.
#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub logged: String,
    pub unlogged: String,
    pub thought: String,
}

impl History {
    /// Refuses a loaded entry that cannot follow those before it, as when a line went missing.
    #[inline(never)]
    fn check(&self, entry: &Entry) -> Result<(), &'static str> {
        let require = |holds: bool, problem| holds.then_some(()).ok_or(problem);
        match entry {
            Entry::TurnStart { turn, .. } => require(
                !self.turn_is_open && *turn > self.turn && *turn < room::TURNS,
                "a turn starts out of order",
            ),
            Entry::User(_) | Entry::Draft(_) | Entry::Reply(_) => {
                require(self.turn_is_open, "a message is out of place")
            }
            Entry::TriggersTaken(count) | Entry::TriggersDropped(count) => {
                require(*count <= self.triggers.len(), "a trigger is missing")
            }
            Entry::ToolStart(Run { call, .. }) | Entry::Asked(questions::Asked { call, .. }) => {
                require(
                    self.awaits_result(&call.id) || self.question(&call.id).is_some(),
                    "a call is missing",
                )
            }
            Entry::Parsed { id, .. } | Entry::ToolResult { id, .. } => {
                require(self.awaits_result(id), "a call is missing")
            }
            Entry::TurnEnd(_) => require(self.open_calls().is_empty(), "a tool result is missing"),
            Entry::Rewind { turn, .. } => require(
                !self.turn_is_open && self.start_of(*turn).is_some(),
                "a rewind names no finished turn",
            ),
            Entry::Shelved { turn } => require(
                self.turn_is_open
                    && self.latest_turn().iter().all(|item| item.message().is_none())
                    && *turn < self.turn
                    && self.start_of(*turn).is_some(),
                "an edit names no finished turn",
            ),
            Entry::Shown { turn, .. } => require(
                !self.turn_is_open && self.shown_in_place_of(*turn).is_some(),
                "a version is missing",
            ),
            Entry::Compaction(summary) => {
                require(summary.cut.from <= self.entries, "a summary covers entries that follow it")
            }
            Entry::Carry(carry) => {
                require(self.entries == 0 && carry.turn < room::TURNS, "a clear is out of place")
            }
            Entry::Totals { turn, .. } => {
                require((self.turn..room::TURNS).contains(turn), "the turns are miscounted")
            }
            Entry::Skipped(count) => require(
                *count > 0 && self.entries.saturating_add(*count) < room::ENTRIES,
                "the entries are miscounted",
            ),
            _ => Ok(()),
        }
    }

    /// Applies a loaded entry, or says why it cannot follow those before it.
    fn load(&mut self, entry: Entry) -> Result<(), &'static str> {
        self.check(&entry)?;
        // Whether a patch fits can depend on the one before it, so only applying them tells.
        let undos = match &entry {
            Entry::StatePatch { patches, .. } => Some(self.state_undo.len() + patches.len()),
            _ => None,
        };
        self.apply(entry);
        let has_fitted = undos.is_none_or(|undos| undos == self.state_undo.len());
        has_fitted.then_some(()).ok_or("a state value is missing")
    }

    pub fn apply(&mut self, entry: Entry) {
        let edit = self.edit.take();
        match entry {
            Entry::TurnStart { turn, origin, at, seen, receipt } => {
                self.start_turn(turn, origin, at, seen, receipt)
            }
            Entry::User(content) => {
                edit.into_iter().for_each(|turn| self.shelve(turn));
                self.add_message(content);
            }
            Entry::Draft(text) => self.draft.logged.push_str(&text),
            Entry::Reply(reply) => self.add_round(reply),
            Entry::TurnEnd(ending) => self.end_turn(ending),
            other => self.apply_occasional(other),
        }
        self.entries += 1;
    }

    /// Applies the kinds of entry that not every turn has. They stay out of `apply`, since a wasm
    /// engine optimises all of that when a history is loaded, which would take longer than the
    /// loading.
    #[inline(never)]
    fn apply_occasional(&mut self, entry: Entry) {
        // These emit a step each, and may come between turns, where no turn's end counts it.
        let has_step = matches!(entry, Entry::Settled { .. } | Entry::Compaction(_));
        self.next_step = self.next_step.saturating_add(has_step.into());
        if matches!(entry, Entry::Compaction(_) | Entry::Repair { .. }) || entry.goes_back() {
            self.rewrites.push((self.entries, 0));
        }
        self.has_taken_back |=
            matches!(entry, Entry::Withdrawn {} | Entry::TriggersDropped(_)) || entry.goes_back();
        match entry {
            Entry::Trigger(text) => self.triggers.push(text),
            Entry::TriggersTaken(count) => {
                let taken = self.triggers.drain(..count).collect();
                self.push(ItemKind::Triggers(taken));
            }
            Entry::TriggersDropped(count) => drop(self.triggers.drain(..count)),
            Entry::Withdrawn {} => self.draft = Draft::default(),
            Entry::CallRevised(revised) => self.revise(revised),
            Entry::Peer(session) => self.peer = Some(session),
            Entry::Parsed { id, args } => {
                if let Some(results) = self.results_mut(&id) {
                    results.parsed = Some(args);
                }
            }
            Entry::ToolStart(run) => self.ledger.start(run),
            Entry::ToolResult { id, outcome, ran } => {
                self.ledger.close(&id, &outcome, ran);
                self.close_question(&id);
                if let Some(results) = self.results_mut(&id) {
                    (results.told, results.wait) = (Some(outcome), Wait::No);
                }
            }
            Entry::Asked(asked) => self.ask(asked),
            Entry::Answered(answer) => self.note_answer(answer),
            Entry::Resolved { id, outcome, ran, note } => {
                self.ledger.close(&id, &outcome, ran);
                self.resolve(id, outcome, note);
            }
            Entry::Superseded {} => self.supersede(),
            Entry::Cancelled {} => self.note_cancel(),
            Entry::Nudge(text) => self.push(ItemKind::Nudge(text)),
            Entry::Receipt(receipt) => self.receipts.push(receipt),
            Entry::Receipts(receipts) => self.set_receipts(receipts),
            Entry::Settled { id, outcome, note } => {
                self.ledger.close(&id, &outcome, true);
                self.settle_in_versions(&id, &outcome);
                self.push(ItemKind::Note(note));
            }
            Entry::State { key, value } => self.change_state(&key, vec![Patch::whole(value)]),
            Entry::StatePatch { key, patches } => self.change_state(&key, patches),
            Entry::Decisions(report) => self.push(ItemKind::Decisions(report)),
            Entry::Stage(id) => self.push(ItemKind::Stage(id)),
            Entry::Briefing(text) => self.push(ItemKind::Briefing(text)),
            Entry::Compaction(summary) => self.add_summary(summary),
            Entry::Repair { edits, notice } => {
                for edit in edits {
                    let index = self.index_of(edit.entry);
                    if let Some(item) = self.items.get_mut(index).filter(|i| i.entry == edit.entry)
                    {
                        item.changes.push(edit.change);
                    }
                }
                notice.into_iter().for_each(|text| self.push(ItemKind::Notice(text)));
            }
            Entry::Rewind { turn, note, keeps_triggers } => {
                self.rewind(turn, keeps_triggers);
                self.supersede();
                note.into_iter().for_each(|text| self.push(ItemKind::Note(text)));
            }
            Entry::Shelved { turn } => self.edit = Some(turn),
            Entry::Shown { turn, is_fallback } => self.show(turn, is_fallback),
            Entry::Effects(effects) => self.add_effects(effects, self.entries),
            Entry::Carry(carry) => {
                (self.turn, self.next_step, self.usage) =
                    (carry.turn, carry.next_step, carry.usage);
                (self.state, self.triggers) = (carry.state, carry.triggers);
                self.carried_stage = carry.stage;
                self.set_receipts(carry.receipts);
                self.set_ledger(carry.ledger);
            }
            Entry::Ledger(runs) => self.set_ledger(runs),
            Entry::Skipped(count) => self.entries += count - 1,
            Entry::Triggers(texts) => self.push(ItemKind::Triggers(texts)),
            Entry::Note(text) => self.push(ItemKind::Note(text)),
            Entry::Totals { turn, next_step, usage } => {
                (self.turn, self.next_step, self.usage) = (turn, next_step, usage);
            }
            Entry::TurnStart { .. }
            | Entry::User(_)
            | Entry::Draft(_)
            | Entry::Reply(_)
            | Entry::TurnEnd(_) => unreachable!("`apply` takes these"),
        }
    }

    /// The entry that begins the log after a clear.
    pub fn carry(&self) -> Entry {
        Entry::Carry(Carry {
            turn: self.turn,
            next_step: self.next_step,
            usage: self.usage,
            state: self.state.clone(),
            triggers: self.triggers.clone(),
            stage: self.stage().map(str::to_owned),
            ledger: self.ledger.carried(self.latest_message().map(|message| message.turn)),
            receipts: self.receipts.clone(),
        })
    }

    /// The entry that keeps what ran in `live` from running again, when this snapshot replaces it.
    pub fn keeping_ledger_of(&self, live: &Self) -> Option<Entry> {
        self.ledger.joined(&live.ledger).map(Entry::Ledger)
    }

    pub fn knows_call(&self, id: &str) -> bool {
        self.call_ids.contains(id)
    }

    /// The index of the item that starts `turn`.
    pub fn start_of(&self, turn: u64) -> Option<usize> {
        let starts = |item: &Item| item.turn == turn && matches!(item.kind, ItemKind::Start { .. });
        self.items.iter().rposition(starts)
    }

    /// The items of the latest turn.
    pub fn latest_turn(&self) -> &[Item] {
        let start = self.items.iter().rposition(|item| matches!(item.kind, ItemKind::Start { .. }));
        &self.items[start.unwrap_or(self.items.len())..]
    }

    /// The latest turn's answer.
    pub fn final_text(&self) -> String {
        final_text(self.attempts())
    }

    fn find_call(&self, id: &str) -> Option<(&ToolCall, &Results)> {
        let rounds = self.items.iter().rev().filter_map(Item::round);
        rounds.flat_map(|round| round.calls()).find(|(call, _)| call.id == id)
    }

    fn outcome_of(&self, id: &str) -> Option<&entry::Outcome> {
        self.find_call(id).map_or_else(|| self.outcome_elsewhere(id), |it| it.1.latest())
    }

    /// The item that `entry` made, unless it was rewound.
    fn item_of(&self, entry: EntryId) -> Option<&Item> {
        self.items.get(self.index_of(entry)).filter(|item| item.entry == entry)
    }

    /// The index of the first item made by `entry` or a later one.
    fn index_of(&self, entry: EntryId) -> usize {
        self.items.partition_point(|item| item.entry < entry)
    }

    fn push(&mut self, kind: ItemKind) {
        let (entry, turn) = (self.entries, self.turn);
        self.items.push(Item { entry, turn, kind, changes: Vec::new() });
    }

    #[inline(never)]
    fn start_turn(
        &mut self,
        turn: u64,
        origin: Origin,
        at: u64,
        seen: Option<Seen>,
        receipt: Option<Receipt>,
    ) {
        (self.turn, self.turn_is_open) = (turn, true);
        if origin == Origin::User {
            self.supersede();
        }
        self.is_superseded &= origin == Origin::Resume;
        let id = receipt.as_ref().map(|it| it.id.clone()).filter(|id| !id.is_empty());
        self.receipts.extend(receipt);
        self.push(ItemKind::Start { origin, at, seen, id, is_cancelled: false });
    }

    #[inline(never)]
    fn add_message(&mut self, content: Content) {
        self.ledger.assign_consent(self.resent_turn(&content), self.turn);
        self.push(ItemKind::User(content));
    }

    #[inline(never)]
    fn add_round(&mut self, reply: Reply) {
        // Only the start of a runaway reply is kept.
        let drafted = self.draft.logged.len();
        self.has_taken_back |= drafted > 0 && reply.text().len() < drafted;
        // An agent's session knows nothing of what the API said.
        self.peer.take_if(|_| reply.api.is_some());
        self.draft = Draft::default();
        self.call_ids.extend(reply.calls().map(|call| call.id.clone()));
        let results = reply.calls().map(|_| Results::default()).collect();
        self.push(ItemKind::Round(Round { reply, results }));
    }

    /// The round that holds call `id`, about to be changed, and the call's place in it.
    fn round_mut(&mut self, id: &str) -> Option<(&mut Round, usize)> {
        self.items.iter_mut().rev().find_map(|item| {
            let ItemKind::Round(round) = &mut item.kind else { return None };
            let index = round.reply.calls().position(|call| call.id == id)?;
            self.rewrites.push((self.entries, item.entry));
            Some((round, index))
        })
    }

    fn results_mut(&mut self, id: &str) -> Option<&mut Results> {
        self.round_mut(id).and_then(|(round, index)| round.results.get_mut(index))
    }

    fn revise(&mut self, revised: ToolCall) {
        let Some((round, _)) = self.round_mut(&revised.id) else { return };
        for part in &mut round.reply.parts {
            if let Some(Piece::Call(call)) = &mut part.piece
                && call.id == revised.id
            {
                call.clone_from(&revised);
            }
        }
    }

    fn set_ledger(&mut self, runs: Vec<Run>) {
        self.call_ids.extend(runs.iter().map(|run| run.call.id.clone()));
        self.ledger = Ledger::from_carried(runs);
    }

    #[inline(never)]
    fn end_turn(&mut self, ending: Ending) {
        self.draft = Draft::default();
        self.next_step = ending.next_step;
        if mem::take(&mut self.turn_is_open) {
            self.usage += ending.usage;
            self.forget_lost_message(&ending);
            return self.push(ItemKind::End(ending));
        }
        let mut kinds = self.items.iter_mut().rev().map(|item| &mut item.kind);
        if let Some(earlier) = kinds.find(|kind| matches!(kind, ItemKind::End(_))) {
            *earlier = ItemKind::End(ending);
        }
    }

    fn rewind(&mut self, turn: u64, keeps_triggers: bool) {
        let Some(start) = self.start_of(turn) else { return };
        let first_entry = self.items[start].entry;
        self.go_back(start, keeps_triggers);
        while let Some(change) = self.state_undo.pop_if(|change| change.entry > first_entry) {
            change.patch.apply(&mut self.state, &change.key);
        }
    }

    /// Takes the turn that item `start` begins out of the thread, with all later turns, and gives
    /// their items. The items that tell of what really happened stay in the thread.
    fn go_back(&mut self, start: usize, keeps_triggers: bool) -> Vec<Item> {
        let turn = self.items[start].turn;
        self.ledger.carry_consent(turn);
        let later = self.items.split_off(start);
        self.questions.retain(|open| open.turn < turn);
        self.versions.setback = None;
        // The message or the triggers that began the turn are what is taken back.
        let prompt = later.iter().find(|item| item.is_prompt()).filter(|item| item.turn == turn);
        let has_none = matches!(
            later[0].kind,
            ItemKind::Start { origin: Origin::Answer | Origin::Resume, .. }
        );
        let prompt = prompt.filter(|_| !has_none).map(|item| item.entry);
        let previous = self.latest_turn().first().map_or(0, |start| start.turn);
        let mut undone = Vec::new();
        for item in later {
            match item.kind {
                ItemKind::Note(_) | ItemKind::Effects(_) => self.items.push(item),
                // A call that waited keeps its outcome, so it keeps the ruling that says who
                // answered.
                ItemKind::Decisions(DecisionReport { ruling: Some(ref ruling), .. })
                    if self.find_call(&ruling.id).is_some() =>
                {
                    self.items.push(item);
                }
                ItemKind::Triggers(_) if keeps_triggers && Some(item.entry) != prompt => {
                    self.items.push(Item { turn: previous, ..item });
                }
                _ => undone.push(item),
            }
        }
        undone
    }
}

/// The text of the last reply that has any, after that of the replies which broke off before it.
fn final_text(items: &[Item]) -> String {
    let mut pieces = Vec::new();
    let mut is_wanted = true;
    for item in items.iter().rev() {
        match &item.kind {
            ItemKind::Nudge(_) => is_wanted = true,
            ItemKind::Round(round) if is_wanted => {
                pieces.push(round.reply.text());
                is_wanted = pieces.iter().all(String::is_empty);
            }
            ItemKind::Round(_) => break,
            _ => {}
        }
    }
    pieces.into_iter().rev().reduce(|text, more| text + &more).unwrap_or_default()
}
