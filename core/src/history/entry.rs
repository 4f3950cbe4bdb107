//! The entries of the log. Their serde form is the saved format: see `docs/history-format.md`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    counts,
    effects::Effects,
    ledger::Run,
    patch::Patch,
    questions::{Answered, Asked},
    receipts::Receipt,
};
use crate::{
    Citations, Content, DecisionReport, Error, Media, Origin, StepKind, ToolCall, ToolStatus,
    TurnStatus, Usage, util::json::Object,
};

/// An entry's position in the log, counted from 0. Later entries refer to earlier ones by it.
pub(crate) type EntryId = usize;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(crate) enum Entry {
    TurnStart {
        turn: u64,
        origin: Origin,
        at: u64,
        /// For a message whose sender had not been shown all that came before it.
        #[serde(skip_serializing_if = "Option::is_none")]
        seen: Option<Seen>,
        /// For a message that has an id, or takes another's place.
        #[serde(skip_serializing_if = "Option::is_none")]
        receipt: Option<Receipt>,
    },
    User(Content),
    /// A trigger arrived, and waits for a model call.
    Trigger(String),
    /// The oldest waiting triggers enter the context.
    TriggersTaken(usize),
    /// A hook refused the oldest waiting triggers.
    TriggersDropped(usize),
    /// More text of a reply that is still streaming. Only a crash makes use of it.
    Draft(String),
    /// An agent takes its draft back, and starts that reply again.
    Withdrawn {},
    Reply(Reply),
    /// An agent corrects a call that it announced before it knew the details.
    CallRevised(ToolCall),
    /// How to find an agent's own session again.
    Peer(Value),
    /// What a tool's schema made of a call's arguments, where that is not what the model wrote.
    Parsed {
        id: String,
        args: Value,
    },
    ToolStart(Run),
    /// `ran` is false for a call whose function was never entered, even if its start is logged.
    ToolResult {
        id: String,
        outcome: Outcome,
        ran: bool,
    },
    /// The real outcome of a call that was `unknown`, and the words that tell the model.
    Settled {
        id: String,
        outcome: Outcome,
        note: String,
    },
    /// A call waits for a person.
    Asked(Asked),
    Answered(Answered),
    /// The outcome of a call that waited beyond its turn. `note` tells a model that has gone on.
    Resolved {
        id: String,
        outcome: Outcome,
        ran: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    },
    /// Something newer came from the user, which voids any yes of theirs that is unspent.
    Superseded {},
    /// The turn is told to stop. However it then ends, it is not resumed.
    Cancelled {},
    /// Asks the model to go on with an answer that broke off.
    Nudge(String),
    Receipt(Receipt),
    /// All receipts, where there are some that the entries so far do not have.
    Receipts(Vec<Receipt>),
    /// A state key is set or, with `null`, removed.
    State {
        key: String,
        value: Value,
    },
    /// Parts of a state value change.
    StatePatch {
        key: String,
        patches: Vec<Patch>,
    },
    Decisions(DecisionReport),
    /// The flow enters the stage with this id.
    Stage(String),
    /// The model is told of its stage.
    Briefing(String),
    Compaction(Summary),
    /// What the model reads of earlier entries changes. The transcript shows `notice`.
    Repair {
        edits: Vec<Edit>,
        notice: Option<String>,
    },
    /// Back to before `turn`. `note` tells the model of the effects that stand.
    Rewind {
        turn: u64,
        note: Option<String>,
        /// Whether the triggers that came since stay. In version 1 they did not.
        #[serde(default)]
        keeps_triggers: bool,
    },
    /// The running turn is a new version of the message of `turn`, and the old version is put
    /// aside. This counts only if the new message is the next entry.
    Shelved {
        turn: u64,
    },
    /// The version whose message has `turn` takes the place of the one that was shown.
    Shown {
        turn: u64,
        /// Whether that is because the version that was shown failed.
        is_fallback: bool,
    },
    /// In an export, the calls that ran in a version that it leaves out.
    Effects(Effects),
    /// Ends the turn. A second end for the same turn corrects the status, when the first could not
    /// be saved.
    TurnEnd(Ending),
    /// The first entry after a clear: what outlives it.
    Carry(Carry),
    /// The whole ledger, where it holds runs that the entries so far do not.
    Ledger(Vec<Run>),
    /// An export leaves this many entries out, and those that follow keep their positions.
    Skipped(usize),
    /// In an export, triggers that entered the context.
    Triggers(Vec<String>),
    /// In an export, what a rewind told the model.
    Note(String),
    /// In an export, the counts that include the turns it leaves out.
    Totals {
        turn: u64,
        next_step: u64,
        usage: Usage,
    },
}

impl Entry {
    /// Whether it takes turns out of the thread.
    pub fn goes_back(&self) -> bool {
        matches!(self, Self::Rewind { .. } | Self::Shelved { .. } | Self::Shown { .. })
    }

    /// The steps that follow from this entry alone. Text has already streamed, and the step for a
    /// result needs its call.
    pub fn steps(&self) -> Vec<StepKind> {
        let notice = |text: &Option<String>| text.clone().map(|text| StepKind::Notice { text });
        let (step, notice) = match self {
            Self::Reply(reply) => (reply.citations.clone().map(StepKind::Citations), None),
            Self::Decisions(report) => (Some(StepKind::Decisions(report.clone())), None),
            Self::Asked(asked) => (Some(StepKind::Permission(asked.request())), None),
            Self::Stage(id) => (Some(StepKind::Stage { id: id.clone() }), None),
            Self::Compaction(it) => {
                (Some(StepKind::Compaction { summary: it.text.clone() }), notice(&it.notice))
            }
            Self::Repair { notice: text, .. } => (None, notice(text)),
            _ => (None, None),
        };
        step.into_iter().chain(notice).collect()
    }

    /// Visits its media, in the order in which they are saved.
    pub fn for_each_file(&mut self, visit: &mut dyn FnMut(&mut Media)) {
        match self {
            Self::User(content) => content.media_mut().for_each(visit),
            Self::Reply(reply) => {
                for part in &mut reply.parts {
                    if let Some(Piece::Media(media)) = &mut part.piece {
                        visit(media);
                    }
                }
            }
            Self::ToolResult { outcome, .. }
            | Self::Settled { outcome, .. }
            | Self::Resolved { outcome, .. } => outcome.media.iter_mut().for_each(visit),
            _ => {}
        }
    }
}

/// How much of the conversation a sender had been shown: in `turn`, so many whole replies and so
/// many bytes of the next.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub turn: u64,
    pub replies: usize,
    pub bytes: usize,
    /// The questions before this entry had been shown too.
    #[serde(default)]
    pub entry: EntryId,
}

impl Seen {
    /// All of `turn`, and nothing later.
    pub fn through(turn: u64) -> Self {
        Self { turn: turn.saturating_add(1), replies: 0, bytes: 0, entry: 0 }
    }

    /// Whether the sender lagged behind, and was not merely reading along. What they lacked may
    /// never reach them.
    pub fn is_lag(&self) -> bool {
        (self.replies, self.bytes, self.entry) == (0, 0, 0)
    }
}

/// What the model said in one call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub parts: Vec<ReplyPart>,
    /// The API whose data the parts keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub citations: Option<Citations>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "counts::read_optional")]
    pub usage: Option<Usage>,
}

impl Reply {
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.parts.iter().filter_map(|part| part.piece.as_ref())
    }

    pub fn text(&self) -> String {
        self.pieces().fold(String::new(), |all, piece| match piece {
            Piece::Text(text) => all + text,
            _ => all,
        })
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.pieces().filter_map(|piece| match piece {
            Piece::Call(call) => Some(call),
            _ => None,
        })
    }

    pub fn media(&self) -> impl Iterator<Item = &Media> {
        self.pieces().filter_map(|piece| match piece {
            Piece::Media(media) => Some(media),
            _ => None,
        })
    }

    /// Whether it holds more than thoughts and blank text.
    pub fn has_substance(&self) -> bool {
        self.parts.iter().any(|part| match &part.piece {
            Some(Piece::Text(text)) => !text.trim_start().is_empty(),
            Some(Piece::Thought(_)) => false,
            Some(Piece::Media(media)) => !media.is_thought(),
            _ => true,
        })
    }

    /// Adds a part, joining text to its neighbour unless either carries provider data.
    pub fn push(&mut self, part: ReplyPart) {
        let last = self.parts.last_mut().filter(|last| last.provider.is_empty());
        match (last.and_then(|last| last.piece.as_mut()), &part.piece) {
            _ if !part.provider.is_empty() => self.parts.push(part),
            (_, Some(Piece::Text(new) | Piece::Thought(new))) if new.is_empty() => {}
            (Some(Piece::Text(old)), Some(Piece::Text(new)))
            | (Some(Piece::Thought(old)), Some(Piece::Thought(new))) => old.push_str(new),
            (_, Some(_)) => self.parts.push(part),
            (_, None) => {}
        }
    }

    /// The same for bare text, without making a part where it joins one.
    pub fn push_text(&mut self, text: &str) {
        match self.parts.last_mut() {
            Some(ReplyPart { piece: Some(Piece::Text(old)), provider }) if provider.is_empty() => {
                old.push_str(text)
            }
            _ => self.push(Piece::Text(text.to_owned()).into()),
        }
    }
}

/// A part in neutral form, beside whatever else the provider put in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReplyPart {
    /// `None` for a kind of part that only the provider understands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub piece: Option<Piece>,
    /// Signatures, the API's call id, unknown fields: all that `piece` does not hold, verbatim.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub provider: Object,
}

impl From<Piece> for ReplyPart {
    fn from(piece: Piece) -> Self {
        Self { piece: Some(piece), provider: Object::new() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Piece {
    Text(String),
    Thought(String),
    Media(Media),
    Call(ToolCall),
}

/// How a tool call came out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub status: ToolStatus,
    pub output: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Media>,
    /// For an error: the tool did not say that it had no effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub doubtful: bool,
}

impl Outcome {
    pub fn new(status: ToolStatus, output: impl Into<Value>) -> Self {
        Self { status, output: output.into(), media: Vec::new(), doubtful: false }
    }

    pub fn skipped() -> Self {
        Self::new(ToolStatus::Cancelled, "The turn ended before this call started. It did not run.")
    }

    pub fn unknown(why: &str) -> Self {
        let advice = "It may or may not have taken effect. Do not repeat it; tell the user.";
        Self::new(ToolStatus::Unknown, format!("{why} {advice}"))
    }
}

/// Stands in for everything before `cut` in the model's context.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub text: String,
    pub cut: Cut,
    pub usage: Usage,
    /// The files that stay beside it, by their places among the media and large results that the
    /// cut takes out of the context.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<usize>,
    /// Those files, found when the entry is applied.
    #[serde(skip)]
    pub files: Vec<Media>,
    /// Names the other files, which only the summary tells of from now on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cut {
    /// The first entry that stays verbatim.
    pub from: EntryId,
    /// For a cut inside a turn, that turn's prompt, which stays too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<EntryId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Edit {
    pub entry: EntryId,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    /// The message is left out.
    Omit,
    /// Its media, or only the file at `uri`, gives way to `placeholder`.
    Media { uri: Option<String>, placeholder: String },
    /// The result of call `id` gives way to `placeholder`.
    Result { id: String, placeholder: String },
    /// The reply goes without signatures and without parts that only the provider understands.
    Plain,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ending {
    pub status: TurnStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(deserialize_with = "counts::read")]
    pub usage: Usage,
    /// Where step numbering goes on after a reload.
    pub next_step: u64,
    /// The structured answer, kept for a sender who may ask again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Carry {
    pub turn: u64,
    pub next_step: u64,
    pub usage: Usage,
    pub state: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    pub triggers: Vec<String>,
    pub ledger: Vec<Run>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub receipts: Vec<Receipt>,
}
