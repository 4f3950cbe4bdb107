//! The thread: what the log amounts to once rewinds are applied and results have found their calls.

use serde_json::Value;

use super::{
    effects::Effects,
    entry::{Change, Ending, EntryId, Outcome, Reply, Seen, Summary},
};
use crate::{Content, DecisionReport, Media, Origin, PermissionRequest, ToolCall};

#[derive(Debug)]
pub(crate) struct Item {
    /// The entry that made it. Ids rise through the thread.
    pub entry: EntryId,
    pub turn: u64,
    pub kind: ItemKind,
    /// How the model's view of it differs from the user's.
    pub changes: Vec<Change>,
}

#[derive(Debug)]
pub(crate) enum ItemKind {
    Start {
        origin: Origin,
        at: u64,
        seen: Option<Seen>,
        /// The id that the sender gave the message.
        id: Option<String>,
        is_cancelled: bool,
    },
    User(Content),
    Triggers(Vec<String>),
    /// Tells the model of something that really happened, so a rewind keeps it.
    Note(String),
    /// Shows the user what ran in another version. A rewind keeps it too.
    Effects(Effects),
    Briefing(String),
    Nudge(String),
    Asked(PermissionRequest),
    /// The call with this id, of an earlier turn, gets its outcome.
    Resolved(String),
    Stage(String),
    Decisions(DecisionReport),
    Round(Round),
    Summary(Summary),
    /// For the user only.
    Notice(String),
    End(Ending),
}

/// A reply with the results of its calls. Being one item, they cannot be parted.
#[derive(Debug)]
pub(crate) struct Round {
    pub reply: Reply,
    /// One for each call, in call order.
    pub results: Vec<Results>,
}

#[derive(Debug, Default)]
pub(crate) struct Results {
    /// The arguments as the tool's schema made them, if it changed any.
    pub parsed: Option<Value>,
    /// What the model was told. Once it has been read it never changes, so that requests only append.
    pub told: Option<Outcome>,
    /// What turned out later.
    pub settled: Option<Outcome>,
    pub wait: Wait,
}

/// Whether a call waits for a person.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Wait {
    #[default]
    No,
    /// The call waits, and that is all that the model has been told.
    On,
    /// The call waited beyond its own turn, and now has its outcome.
    Over,
}

impl Results {
    pub fn latest(&self) -> Option<&Outcome> {
        self.settled.as_ref().or(self.told.as_ref()).filter(|_| self.wait != Wait::On)
    }
}

impl Round {
    pub fn calls(&self) -> impl Iterator<Item = (&ToolCall, &Results)> {
        self.reply.calls().zip(&self.results)
    }

    pub fn told(&self) -> impl Iterator<Item = (&ToolCall, &Outcome)> {
        self.calls().filter_map(|(call, results)| Some((call, results.told.as_ref()?)))
    }
}

impl Item {
    pub fn round(&self) -> Option<&Round> {
        match &self.kind {
            ItemKind::Round(round) => Some(round),
            _ => None,
        }
    }

    pub fn message(&self) -> Option<&Content> {
        match &self.kind {
            ItemKind::User(content) => Some(content),
            _ => None,
        }
    }

    pub fn effects(&self) -> Option<&Effects> {
        match &self.kind {
            ItemKind::Effects(effects) => Some(effects),
            _ => None,
        }
    }

    pub fn ending(&self) -> Option<&Ending> {
        match &self.kind {
            ItemKind::End(ending) => Some(ending),
            _ => None,
        }
    }

    /// Whether this is the start of a turn that does not resume an earlier one.
    pub fn is_first_start(&self) -> bool {
        matches!(self.kind, ItemKind::Start { origin, .. } if origin != Origin::Resume)
    }

    /// Whether it is a message from the user or the application.
    pub fn is_prompt(&self) -> bool {
        matches!(self.kind, ItemKind::User(_) | ItemKind::Triggers(_))
    }

    pub fn is_omitted(&self) -> bool {
        self.changes.contains(&Change::Omit)
    }

    /// Whether the model reads it, compaction aside.
    pub fn is_for_model(&self) -> bool {
        !self.is_omitted()
            && match &self.kind {
                ItemKind::User(_)
                | ItemKind::Triggers(_)
                | ItemKind::Note(_)
                | ItemKind::Nudge(_)
                | ItemKind::Briefing(_) => true,
                ItemKind::Round(round) => round.reply.has_substance(),
                _ => false,
            }
    }

    /// What it tells the model on the application's behalf. No API has a role for that, so the
    /// words have to say that the user is not speaking.
    pub fn asides(&self) -> Vec<String> {
        match &self.kind {
            ItemKind::Triggers(texts) => texts.iter().map(|text| aside("Event", text)).collect(),
            ItemKind::Note(text) | ItemKind::Nudge(text) => vec![aside("Note", text)],
            ItemKind::Briefing(text) => vec![aside("Instructions", text)],
            ItemKind::Summary(summary) => {
                vec![format!("[Summary of the conversation so far]\n{}", summary.text)]
            }
            _ => Vec::new(),
        }
    }

    /// The media that the model still reads.
    pub fn media(&self) -> Vec<&Media> {
        let mut media: Vec<&Media> = match &self.kind {
            ItemKind::User(content) => content.media().collect(),
            ItemKind::Summary(summary) => summary.files.iter().collect(),
            ItemKind::Round(round) => {
                let results = self.results().flat_map(|(_, outcome)| &outcome.media);
                round.reply.media().chain(results).collect()
            }
            _ => Vec::new(),
        };
        media.retain(|media| media_placeholder(&self.changes, media).is_none());
        media
    }

    /// The tool results that the model still reads.
    pub fn results(&self) -> impl Iterator<Item = (&ToolCall, &Outcome)> {
        let told = self.round().into_iter().flat_map(Round::told);
        told.filter(|(call, _)| result_placeholder(&self.changes, call).is_none())
    }
}

/// `text`, marked as `what` the application says.
pub(crate) fn aside(what: &str, text: &str) -> String {
    format!("[{what} from the application, not from the user]\n{text}")
}

/// What the model reads in place of `media`, if it was replaced.
pub(crate) fn media_placeholder<'a>(changes: &'a [Change], media: &Media) -> Option<&'a str> {
    changes.iter().find_map(|change| match change {
        Change::Media { uri, placeholder } if uri.is_none() || uri.as_deref() == media.uri() => {
            Some(placeholder.as_str())
        }
        _ => None,
    })
}

/// What the model reads in place of the result of `call`, if it was replaced.
pub(crate) fn result_placeholder<'a>(changes: &'a [Change], call: &ToolCall) -> Option<&'a str> {
    changes.iter().find_map(|change| match change {
        Change::Result { id, placeholder } if *id == call.id => Some(placeholder.as_str()),
        _ => None,
    })
}
