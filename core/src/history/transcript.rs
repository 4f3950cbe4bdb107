//! The conversation as its user sees it.

use serde::Serialize;
use serde_json::Value;

use super::{
    History,
    effects::Effects,
    entry::{Ending, Outcome, Piece},
    format,
    item::{Item, ItemKind, Round},
};
use crate::{
    Citations, Content, DecisionReport, Error, Judgement, Media, Origin, PendingQuestion, Result,
    Ruling, ToolCall, ToolStatus, TurnStatus, util::json,
};

const TITLE_BYTES: usize = 100;

/// Reads the transcript of saved bytes without opening the conversation.
///
/// It needs no lease and runs no recovery, so it can show a conversation that is in use elsewhere.
/// A turn that has not ended has no [`status`](TranscriptEntry::status).
pub fn read_transcript(history_bytes: &[u8]) -> Result<Vec<TranscriptEntry>> {
    Ok(format::read(history_bytes.into())?.history.transcript())
}

/// One message of a chat. Each reply of the model is its own entry, so a turn that uses tools has
/// several.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TranscriptEntry {
    /// The turn it belongs to, as `rewind` takes it.
    pub turn: u64,
    /// When that turn began, in milliseconds since the Unix epoch.
    pub at: u64,
    /// The id that a user's message was sent with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// For a user's message that was edited or answered anew: the turns of its versions, oldest
    /// first and with its own, as `show_version` takes them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub versions: Option<Vec<u64>>,
    /// Who speaks.
    pub role: Role,
    /// What was said.
    pub text: String,
    /// The model's summary of its thinking.
    pub thought: String,
    /// Attachments, or media that the model made. A draft is marked as a thought.
    pub media: Vec<Media>,
    /// The tools that this reply called, in order. On a notice, those that ran in another version.
    pub tool_calls: Vec<TranscriptToolCall>,
    /// The sources of `text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub citations: Option<Citations>,
    /// Parts that have no kind here, such as code that the model ran.
    pub other: Vec<Value>,
    /// On the message that began a turn: every answer that the judge gave in it.
    pub decisions: Vec<Judgement>,
    /// Whether this message was blocked or rejected, and so is not sent again.
    pub excluded: bool,
    /// How the turn ended. Set on its last assistant entry, which may be otherwise empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<TurnStatus>,
    /// Why, unless the status is `done` or `cancelled`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// Who speaks in a transcript entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The user.
    User,
    /// The model.
    Assistant,
    /// An event from the application.
    Trigger,
    /// A summary that the model reads in place of older turns.
    Summary,
    /// turnkeep, saying what it replaced in the model's context, or what ran in another version.
    Notice,
    /// The flow, entering the stage whose id is the text.
    Stage,
}

/// A tool call with its result.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[non_exhaustive]
pub struct TranscriptToolCall {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, as the tool gets them.
    pub args: Value,
    /// How it came out. Absent while it waits or runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<ToolStatus>,
    /// What the tool returned; for any status but `ok`, the reason.
    pub output: Value,
    /// Media that the tool attached.
    pub media: Vec<Media>,
    /// Why it ran or did not, if it is a coding agent's, or a guard, a stage or `once` had a say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ruling: Option<Ruling>,
    /// The question about it, while that has no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending: Option<PendingQuestion>,
}

impl TranscriptToolCall {
    fn new(call: &ToolCall, args: &Value, outcome: Option<&Outcome>) -> Self {
        Self {
            id: call.id.clone(),
            name: call.name.clone(),
            args: args.clone(),
            status: outcome.map(|outcome| outcome.status),
            output: outcome.map(|outcome| outcome.output.clone()).unwrap_or_default(),
            media: outcome.map(|outcome| outcome.media.clone()).unwrap_or_default(),
            ruling: None,
            pending: None,
        }
    }
}

impl History {
    pub fn transcript(&self) -> Vec<TranscriptEntry> {
        self.transcript_from(0)
    }

    /// What a shared store keeps in indexed rows. Each text is JSON within the JSON, since Postgres
    /// cannot hold every character.
    pub fn listing(&self) -> String {
        let first =
            self.items.iter().find_map(Item::message).map(Content::text).unwrap_or_default();
        let title = json::clip(first.trim().lines().next().unwrap_or_default(), TITLE_BYTES);
        let row = |question: PendingQuestion| {
            Value::Object(json::object([
                ("id", json::text(&question.id).into()),
                ("approver", json::text(&question.approver).into()),
                ("expiresAt", question.expires_at.min(i64::MAX as u64).into()),
                ("body", json::text(&question).into()),
            ]))
        };
        let pending = self.pending(0).into_iter().map(row).collect();
        json::text(&json::object([("title", json::text(&title).into()), ("pending", pending)]))
    }

    /// The entries from item `first` on, which is 0 or the start of a turn.
    pub fn transcript_from(&self, first: usize) -> Vec<TranscriptEntry> {
        let mut page = Page::default();
        for item in &self.items[first..] {
            match &item.kind {
                ItemKind::Start { at, origin, id, .. } => {
                    (page.turn, page.at, page.id) = (item.turn, *at, id.clone());
                    page.has_no_prompt = matches!(origin, Origin::Answer | Origin::Resume);
                }
                ItemKind::User(content) => {
                    let id = page.id.take();
                    let entry = page.add(Role::User, content.text());
                    (entry.id, entry.versions) = (id, self.versions_of(item.turn, content));
                    entry.media = content.media().cloned().collect();
                    entry.excluded = item.is_omitted();
                }
                ItemKind::Triggers(texts) => {
                    for text in texts {
                        page.add(Role::Trigger, text.clone()).excluded = item.is_omitted();
                    }
                }
                ItemKind::Round(round) => page.add_round(round),
                ItemKind::Effects(effects) => page.add_effects(effects),
                ItemKind::Summary(summary) => _ = page.add(Role::Summary, summary.text.clone()),
                ItemKind::Notice(text) => _ = page.add(Role::Notice, text.clone()),
                ItemKind::End(ending) => page.end_turn(ending),
                ItemKind::Stage(id) => _ = page.add(Role::Stage, id.clone()),
                ItemKind::Decisions(report) => page.add_decisions(report),
                ItemKind::Note(_)
                | ItemKind::Briefing(_)
                | ItemKind::Nudge(_)
                | ItemKind::Asked(_)
                | ItemKind::Resolved(_) => {}
            }
        }
        for open in self.unanswered() {
            if let Some(call) = page.call(&open.asked.call.id) {
                call.pending = Some(self.shown(open));
            }
        }
        let text = [self.draft.logged.as_str(), &self.draft.unlogged].concat();
        if !text.is_empty() || !self.draft.thought.is_empty() {
            page.add(Role::Assistant, text).thought.clone_from(&self.draft.thought);
        }
        page.entries
    }
}

#[derive(Default)]
struct Page {
    entries: Vec<TranscriptEntry>,
    turn: u64,
    at: u64,
    id: Option<String>,
    has_no_prompt: bool,
}

impl Page {
    fn call(&mut self, id: &str) -> Option<&mut TranscriptToolCall> {
        self.entries.iter_mut().rev().flat_map(|it| &mut it.tool_calls).find(|call| call.id == id)
    }

    fn add(&mut self, role: Role, text: String) -> &mut TranscriptEntry {
        let index = self.entries.len();
        self.entries.push(TranscriptEntry {
            turn: self.turn,
            at: self.at,
            id: None,
            versions: None,
            role,
            text,
            thought: String::new(),
            media: Vec::new(),
            tool_calls: Vec::new(),
            citations: None,
            other: Vec::new(),
            decisions: Vec::new(),
            excluded: false,
            status: None,
            error: None,
        });
        &mut self.entries[index]
    }

    fn add_round(&mut self, round: &Round) {
        let entry = self.add(Role::Assistant, round.reply.text());
        entry.citations.clone_from(&round.reply.citations);
        for part in &round.reply.parts {
            match &part.piece {
                Some(Piece::Thought(text)) => entry.thought.push_str(text),
                Some(Piece::Media(media)) => entry.media.push(media.clone()),
                Some(Piece::Text(_) | Piece::Call(_)) => {}
                None => entry.other.push(part.provider.clone().into()),
            }
        }
        for (call, results) in round.calls() {
            let args = results.parsed.as_ref().unwrap_or(&call.args);
            entry.tool_calls.push(TranscriptToolCall::new(call, args, results.latest()));
        }
    }

    fn add_effects(&mut self, effects: &Effects) {
        let text = "What ran in another version of an answer was not undone.";
        let calls = effects.calls.iter();
        self.add(Role::Notice, text.into()).tool_calls =
            calls.map(|(call, it)| TranscriptToolCall::new(call, &call.args, Some(it))).collect();
    }

    fn add_decisions(&mut self, report: &DecisionReport) {
        let turn = self.turn;
        if let Some(ruling) = &report.ruling {
            return self
                .call(&ruling.id)
                .into_iter()
                .for_each(|it| it.ruling = Some(ruling.clone()));
        }
        let own = self.entries.iter_mut().rev().take_while(|entry| entry.turn == turn);
        if let Some(prompt) =
            own.filter(|entry| matches!(entry.role, Role::User | Role::Trigger)).last()
        {
            prompt.decisions.extend_from_slice(&report.answers);
        }
    }

    fn end_turn(&mut self, ending: &Ending) {
        let turn = self.turn;
        let own = self.entries.iter_mut().rev().take_while(|entry| entry.turn == turn);
        let mut spoken =
            own.filter(|entry| !matches!(entry.role, Role::Summary | Role::Notice | Role::Stage));
        let entry = match spoken.next() {
            // A hook refused the prompt, which leaves nothing to show.
            None if !self.has_no_prompt => return,
            Some(entry) if entry.role == Role::Assistant => entry,
            _ => self.add(Role::Assistant, String::new()),
        };
        entry.status = Some(ending.status);
        entry.error.clone_from(&ending.error);
    }
}
