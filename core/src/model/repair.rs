//! Keeps a history from being poisoned: what the API rejects for good must not fail every later
//! turn.
//!
//! The API rarely says which part it objects to. So a [`Repair`] is first only tried, and is logged
//! once the API takes the repaired request: a wrong guess costs a request, not a part of the history.

use std::mem;

use super::fault::{Cause, Clue, Fault};
use crate::{
    Error, Origin, TurnStatus,
    history::{
        History,
        context::{text_tokens, tokens},
        entry::{Change, Edit, Entry},
        item::{Item, ItemKind},
    },
    session::Session,
    util::json,
};

/// A result below this size is never what overflows a context.
const LARGE_RESULT_TOKENS: u64 = 1_000;
/// How many of the newest suspects are tried one at a time.
const SINGLE_SUSPECTS: usize = 8;

const REJECTED: &str = "the API rejected it";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Repair {
    pub edits: Vec<Edit>,
    /// What was replaced, for the user.
    pub notice: String,
    /// Whether the fault may well pass, so that the next turn should try without this.
    pub is_for_one_turn: bool,
}

impl Repair {
    fn new(edits: Vec<Edit>, notice: impl Into<String>) -> Self {
        let notice = if edits.is_empty() { String::new() } else { notice.into() };
        Self { edits, notice, is_for_one_turn: false }
    }

    /// Tells the user, and makes it last unless it is for one turn.
    pub fn log(mut self, session: &Session) {
        if self.edits.is_empty() {
            return;
        }
        if self.is_for_one_turn {
            self.edits.clear();
            self.notice += " That holds for this turn only.";
        }
        let notice = Some(self.notice).filter(|notice| !notice.is_empty());
        session.log(Entry::Repair { edits: self.edits, notice });
    }

    /// This repair on top of one for another fault.
    pub fn after(mut self, earlier: &Self) -> Self {
        self.edits.extend_from_slice(&earlier.edits);
        self.notice = format!("{} {}", earlier.notice, self.notice).trim().into();
        self.is_for_one_turn |= earlier.is_for_one_turn;
        self
    }
}

/// The repairs being tried, one for each kind of fault that the API has raised.
#[derive(Default)]
pub(crate) struct Trial {
    /// The repairs for earlier faults, which the API no longer raises.
    kept: Repair,
    pub current: Repair,
    /// What `current` is for.
    complaint: Option<(Cause, Option<Error>)>,
    tried: Vec<Repair>,
}

impl Trial {
    /// Moves on to the first of `repairs` that has not been tried, and gives its notice.
    pub fn advance(&mut self, fault: &Fault, repairs: Vec<Repair>) -> Option<String> {
        let next = repairs.into_iter().find(|repair| !self.tried.contains(repair))?;
        // The API names one missing file at a time, so each is a fault of its own.
        let complaint =
            (fault.cause, (fault.cause == Cause::FileGone).then(|| fault.error.clone()));
        if self.complaint.replace(complaint.clone()) != Some(complaint) {
            self.kept = mem::take(&mut self.current);
        }
        self.tried.push(next.clone());
        let notice = next.notice.clone();
        self.current = next.after(&self.kept);
        Some(notice)
    }
}

/// The context, by how much of it the API is known to accept.
pub(crate) struct Suspects<'a> {
    context: Vec<&'a Item>,
    /// This turn's messages that have had no reply yet. After an answer, that is the note on its call.
    pub new: Vec<&'a Item>,
    /// All the rest.
    pub old: Vec<&'a Item>,
    /// The last reply and what came after it, apart from `new`: never sent with success.
    unproven: Vec<&'a Item>,
    /// What earlier turns that a filter stopped left in the context.
    stopped: Vec<&'a Item>,
    /// What turns that failed left there.
    failed: Vec<&'a Item>,
    /// This turn, or the one that it resumes.
    turn: u64,
}

impl<'a> Suspects<'a> {
    pub fn of(history: &'a History) -> Self {
        let context = history.context();
        let last_reply = context.iter().rposition(|item| item.round().is_some()).unwrap_or(0);
        let first = history.first_attempt();
        let is_new = |item: &&Item| {
            let is_outcome =
                first.origin == Origin::Answer && matches!(item.kind, ItemKind::Note(_));
            item.turn >= first.turn && (item.is_prompt() || is_outcome)
        };
        let (new, unproven): (Vec<_>, Vec<_>) =
            context[last_reply..].iter().copied().partition(is_new);
        let mut old = context.clone();
        old.retain(|item| new.iter().all(|new| new.entry != item.entry));
        let left_by = |status| {
            let is_end =
                |item: &&Item| matches!(&item.kind, ItemKind::End(end) if end.status == status);
            let turns = Vec::from_iter(history.items.iter().filter(is_end).map(|item| item.turn));
            let mut left = old.clone();
            left.retain(|item| {
                turns.contains(&item.turn) && (item.is_prompt() || item.round().is_some())
            });
            left
        };
        let (stopped, failed) = (left_by(TurnStatus::Blocked), left_by(TurnStatus::Failed));
        Self { context, new, old, unproven, stopped, failed, turn: first.turn }
    }

    /// The repairs worth trying for `fault`, the least lossy first. `tag` is the provider's.
    pub fn repairs(&self, fault: &Fault, tag: &str) -> Vec<Repair> {
        let is_foreign =
            |item: &&Item| item.round().is_some_and(|it| it.reply.api.as_deref() != Some(tag));
        // Another provider's data is not sent, and has to be whole when that one takes over again.
        let own = Vec::from_iter(self.old.iter().copied().filter(|item| !is_foreign(item)));
        let mut repairs = match fault.cause {
            Cause::Signature => vec![plain(
                &own,
                "The API rejected a stored thought signature, so earlier replies are sent without theirs.",
            )],
            Cause::FileGone => self.without_files(fault.error.message()),
            Cause::TooManyBytes => {
                let mut holders = self.old.clone();
                holders.retain(|item| !item.media().is_empty());
                let why = "the request was too large";
                vec![
                    without_media(&holders[..holders.len() / 2], why),
                    without_media(&holders, why),
                ]
            }
            Cause::TooManyTokens => {
                vec![without_results(&self.unproven, tokens(&self.context) / 2)]
            }
            // A new attachment is a far likelier culprit than anything the API took before.
            Cause::Media if self.has_new_media() => vec![without_media(&self.unproven, REJECTED)],
            Cause::Media => self.without_some_media(REJECTED),
            Cause::Temporary(_) if fault.is_unavailable() => {
                vec![without_media(&self.failed, "its turn failed, and this one fails with it")]
            }
            Cause::Temporary(_) => {
                let mut repairs = self.without_some_media("the API failed on it every time");
                repairs.extend(
                    matches!(fault.clue, Some(Clue::Tokens(_)))
                        .then(|| without_results(&self.unproven, 0)),
                );
                repairs
            }
            Cause::Unexplained => {
                let mut foreign = own.clone();
                foreign.retain(|item| {
                    item.round().is_some_and(|r| r.reply.parts.iter().any(|p| p.piece.is_none()))
                });
                let notice =
                    "The API rejected the record of its own built-in tools, so that is left out.";
                let mut repairs = vec![plain(&foreign, notice)];
                repairs.extend(self.without_some_media(REJECTED));
                let notice =
                    "The API rejected an earlier reply, which now goes without its signature.";
                repairs.push(plain(&own, notice));
                repairs.extend(one_by_one(&self.unproven, |item| omitted(item, REJECTED)));
                let unanswered = omitted(&self.unproven, REJECTED);
                let all = unanswered.clone().after(&without_media(&self.old, REJECTED));
                repairs.extend([unanswered, all]);
                repairs
            }
            Cause::Filter => {
                let mut earlier = self.unproven.clone();
                earlier.retain(|item| item.turn < self.turn);
                let stopped = Repair::new(
                    self.stopped.iter().map(|item| edit(item, Change::Omit)).collect(),
                    "An earlier exchange that a safety filter stopped is left out.",
                );
                vec![omitted(&earlier, "a safety filter blocked it"), stopped]
            }
            Cause::Final | Cause::ThinkingLevel | Cause::ThinkingWithTools => Vec::new(),
        };
        repairs.retain(|repair| !repair.edits.is_empty());
        // What another provider has read must be there for it again.
        let is_shared = fault.cause == Cause::Media && self.old.iter().any(is_foreign);
        if is_shared || matches!(fault.cause, Cause::Temporary(_) | Cause::Unexplained) {
            for repair in &mut repairs {
                repair.is_for_one_turn = fault.is_unavailable()
                    || repair.edits.iter().any(|it| self.removes_accepted(it));
            }
        }
        repairs
    }

    /// Whether `edit` removes media that the API has taken before, which speaks for that media.
    fn removes_accepted(&self, edit: &Edit) -> bool {
        let is_unseen =
            |item: &&Item| item.entry == edit.entry && !matches!(item.kind, ItemKind::Summary(_));
        matches!(edit.change, Change::Media { .. }) && !self.unproven.iter().any(is_unseen)
    }

    /// Whether a reply comes right after `item`, or is to come. Leaving such an item out could put
    /// two replies in a row.
    fn is_replied_to(&self, item: &Item) -> bool {
        let mut later = self.context.iter().skip_while(|other| other.entry != item.entry);
        later.nth(1).is_none_or(|next| next.round().is_some())
    }

    /// What to try when a request is still too large after compaction.
    pub fn last_resorts(&self) -> Vec<Repair> {
        let why = "the context was too large";
        let media = without_media(&self.old, why);
        let results = without_results(&self.context, 0);
        let both = results.clone().after(&media);
        // Only a message that would have been blamed in its own turn, had the API seen it then.
        let mut huge = self.unproven.clone();
        huge.retain(|item| item.is_prompt() && item.tokens() > tokens(&self.context) / 2);
        // Notes go last, since they keep the model from doing again what has been done.
        let mut notes = self.old.clone();
        notes.retain(|item| matches!(item.kind, ItemKind::Note(_)) && !self.is_replied_to(item));
        let all = omitted(&notes, why).after(&both);
        [omitted(&huge, why), results, media, both, all]
            .into_iter()
            .filter(|repair| !repair.edits.is_empty())
            .collect()
    }

    /// What to leave out from now on, when no repair helped and the turn fails.
    pub fn blame(&self, cause: Cause) -> Repair {
        let is_new_at_fault = match cause {
            Cause::Filter | Cause::FileGone => true,
            Cause::Media => self.has_new_media(),
            // With nothing else in the request, its refusal was that of the message alone.
            Cause::Unexplained | Cause::Temporary(_) => self.old.is_empty(),
            Cause::TooManyBytes | Cause::TooManyTokens => {
                self.has_new_media() || tokens(&self.new) > tokens(&self.old)
            }
            _ => false,
        };
        let mut repair = Repair::default();
        if cause == Cause::Filter {
            let mut own_results = self.unproven.clone();
            own_results.retain(|item| item.turn >= self.turn);
            repair = omitted(&own_results, "a safety filter blocked it");
        }
        if is_new_at_fault {
            repair.edits.extend(self.without_new().edits);
        }
        repair
    }

    /// Leaves out the new message. A trigger that came with a message gets another chance in the
    /// next turn.
    pub fn without_new(&self) -> Repair {
        let is_message = |item: &&&Item| matches!(item.kind, ItemKind::User(_));
        let has_message = self.new.iter().any(|item| is_message(&item));
        let blamed = self.new.iter().filter(|item| is_message(item) || !has_message);
        let edits = blamed.map(|item| edit(item, Change::Omit)).collect();
        Repair::new(edits, "")
    }

    /// Whether the contents could be what draws `fault`, which looks as if it would pass. The
    /// context is of about `size` tokens.
    pub fn could_draw(&self, fault: &Fault, size: u64) -> bool {
        match fault.clue {
            Some(Clue::Crash) => self.has_media(),
            // What the API has not counted yet may be a token a byte, and media may be any size.
            Some(Clue::Tokens(limit)) => {
                let uncounted = [&self.unproven[..], &self.new].concat();
                has_media(&uncounted) || size.saturating_add(3 * tokens(&uncounted)) > limit
            }
            // An unavailable server is so common that only media whose own turn has failed is
            // suspected.
            _ => fault.is_unavailable() && has_media(&self.failed),
        }
    }

    /// Whether media that the API has not counted has more bytes than the `clue` allows tokens.
    pub fn has_files_over(&self, clue: Option<Clue>) -> bool {
        let files = self.unproven.iter().chain(&self.new).flat_map(|item| item.media());
        let size: usize = files.map(|file| file.size()).sum();
        matches!(clue, Some(Clue::Tokens(limit)) if size as u64 > limit)
    }

    pub fn has_media(&self) -> bool {
        has_media(&self.context)
    }

    /// Repairs that drop media: one message's at a time, then what the API has never taken, then
    /// all of it.
    fn without_some_media(&self, why: &str) -> Vec<Repair> {
        let mut repairs = one_by_one(&self.old, |item| without_media(item, why));
        repairs.extend([without_media(&self.unproven, why), without_media(&self.old, why)]);
        repairs
    }

    pub fn has_new_media(&self) -> bool {
        has_media(&self.new)
    }

    fn without_files(&self, message: &str) -> Vec<Repair> {
        let is_named = |uri: &str| {
            uri.rsplit('/').next().is_some_and(|id| id.len() > 2 && message.contains(id))
        };
        if files(&self.new).any(|(_, uri)| is_named(uri)) {
            return Vec::new();
        }
        let replace = |is_gone: &dyn Fn(&str) -> bool| {
            let mut repair = Repair::default();
            for (item, uri) in files(&self.old).filter(|(_, uri)| is_gone(uri)) {
                let placeholder = format!("[The file {uri} is no longer available.]");
                repair.edits.push(edit(item, Change::Media { uri: Some(uri.into()), placeholder }));
                repair.notice += &format!(
                    "The file {uri} is no longer available, and was replaced by a placeholder. "
                );
            }
            repair.notice.truncate(repair.notice.trim_end().len());
            repair
        };
        vec![replace(&is_named), replace(&|_| true)]
    }
}

/// Replaces the tool results that are over `limit` tokens.
fn without_results(items: &[&Item], limit: u64) -> Repair {
    let (mut edits, mut names) = (Vec::new(), Vec::new());
    for item in items {
        for (call, outcome) in item.results() {
            let size = json::text_len(&outcome.output);
            if text_tokens(size) > limit.max(LARGE_RESULT_TOKENS) {
                let placeholder = format!(
                    "[The tool ran, but its result of about {size} bytes does not fit the context. Ask for less.]"
                );
                edits.push(edit(item, Change::Result { id: call.id.clone(), placeholder }));
                names.push(call.name.as_str());
            }
        }
    }
    let notice = format!(
        "The result of {} did not fit the context, and was replaced by a placeholder.",
        names.join(", ")
    );
    Repair::new(edits, notice)
}

/// The `repair` of each of the newest `items` alone, so that the others need not go with it.
fn one_by_one(items: &[&Item], repair: impl Fn(&[&Item]) -> Repair) -> Vec<Repair> {
    let repairs = items.chunks(1).rev().map(repair);
    repairs.filter(|repair| !repair.edits.is_empty()).take(SINGLE_SUSPECTS).collect()
}

fn has_media(items: &[&Item]) -> bool {
    items.iter().any(|item| !item.media().is_empty())
}

fn edit(item: &Item, change: Change) -> Edit {
    Edit { entry: item.entry, change }
}

fn files<'a>(items: &[&'a Item]) -> impl Iterator<Item = (&'a Item, &'a str)> {
    items.iter().flat_map(|&item| {
        item.media().into_iter().filter_map(move |media| Some((item, media.uri()?)))
    })
}

fn without_media(items: &[&Item], why: &str) -> Repair {
    let (mut edits, mut labels) = (Vec::new(), Vec::new());
    for item in items.iter().filter(|item| !item.media().is_empty()) {
        let placeholder = format!("[An attachment was removed here, because {why}.]");
        edits.push(edit(item, Change::Media { uri: None, placeholder }));
        labels.extend(item.media().iter().map(|media| media.label()));
    }
    let notice = format!(
        "Earlier media ({}) was replaced by a placeholder, because {why}.",
        json::clip(&labels.join(", "), 300)
    );
    Repair::new(edits, notice)
}

/// Leaves out the messages among `items`, and replaces their tool results.
fn omitted(items: &[&Item], why: &str) -> Repair {
    let mut edits = Vec::new();
    for item in items {
        if item.is_prompt() || matches!(item.kind, ItemKind::Note(_)) {
            edits.push(edit(item, Change::Omit));
        }
        for (call, _) in item.results() {
            let placeholder =
                format!("[The call is over, but its result was removed, because {why}.]");
            edits.push(edit(item, Change::Result { id: call.id.clone(), placeholder }));
        }
    }
    let notice = format!("An unanswered message or tool result is left out, because {why}.");
    Repair::new(edits, notice)
}

fn plain(items: &[&Item], notice: &str) -> Repair {
    let replies = items
        .iter()
        .filter(|item| item.round().is_some() && !item.changes.contains(&Change::Plain));
    Repair::new(replies.map(|item| edit(item, Change::Plain)).collect(), notice)
}
