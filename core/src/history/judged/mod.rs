//! The history as decisions see it: what the user said, what they had seen, and the stage.

pub(crate) mod conversation;
pub(crate) mod focus;
pub(crate) mod window;

use self::focus::Focus;
use super::{
    History,
    entry::{Outcome, Seen},
    item::{Item, ItemKind},
    questions::{Answered, Open},
};
use crate::{
    Content, Conversation, Line, Origin, ToolCall, TurnStatus,
    util::json::{self, floor_boundary},
};

const OLDER_RESULTS: usize = 4;

impl History {
    /// How much of the running turn the user can have seen by now.
    pub fn seen(&self) -> Seen {
        let replies = self.latest_turn().iter().filter_map(Item::round).count();
        Seen {
            turn: self.turn,
            replies,
            bytes: self.draft.logged.len() + self.draft.unlogged.len(),
            entry: self.entries,
        }
    }

    /// At least the last `turns` lines for the judge and the whole proposal, whatever compaction
    /// has done, and a few older results that hold the `focus`.
    ///
    /// The agent's words stop where they stood when the user's latest message was submitted:
    /// nobody agrees to text they have not seen. So the turns that an earlier message or answer
    /// skipped have no words either. Triggers and summaries are left out altogether.
    pub fn conversation(&self, turns: usize, focus: Focus) -> Conversation {
        let is_caller = |item: &Item| matches!(item.kind, ItemKind::User(_)) && !item.is_omitted();
        // A later message that was blocked or refused may have taken this one back.
        let is_latest = |&caller: &usize| {
            let is_message =
                |item: &Item| matches!(item.kind, ItemKind::Start { origin: Origin::User, .. });
            !self.items[caller..].iter().any(is_message)
        };
        let Some(caller) = self.items.iter().rposition(is_caller).filter(is_latest) else {
            return Conversation::default();
        };
        let (first_unseen, bytes_seen) = self.first_unseen(caller);

        let (mut lines, mut blocked_turn, mut after_caller) = (Vec::new(), None, 0);
        let (mut proposal_turn, mut proposal_lines, mut rest) = (None, 0, &self.items[..0]);
        let mut first_skipped = u64::MAX;
        for (index, item) in self.items.iter().enumerate().rev() {
            if index == caller {
                after_caller = lines.len();
            }
            let has_enough = index < caller && lines.len() - after_caller >= turns;
            match &item.kind {
                _ if has_enough && (is_caller(item) || proposal_turn > Some(item.turn)) => {
                    rest = &self.items[..first_unseen.min(index + 1)];
                    break;
                }
                ItemKind::Start { seen: Some(seen), .. } if seen.is_lag() => {
                    first_skipped = first_skipped.min(seen.turn)
                }
                ItemKind::End(ending) if ending.status == TurnStatus::Blocked => {
                    blocked_turn = Some(item.turn)
                }
                ItemKind::User(content) if is_caller(item) => {
                    lines.push(Line::caller(words(content)))
                }
                ItemKind::Round(round) => {
                    if !(first_unseen..caller).contains(&index) {
                        lines.extend(results(item));
                    }
                    let mut text = round.reply.text();
                    match index {
                        _ if index > first_unseen || blocked_turn == Some(item.turn) => {
                            text.clear()
                        }
                        _ if item.turn >= first_skipped => text.clear(),
                        _ if index == first_unseen => {
                            text.truncate(floor_boundary(&text, bytes_seen))
                        }
                        _ => {}
                    }
                    if !text.trim().is_empty() {
                        proposal_lines +=
                            usize::from(*proposal_turn.get_or_insert(item.turn) == item.turn);
                        lines.push(Line::agent(text));
                    }
                }
                _ => {}
            }
        }
        let older = rest.iter().rev().take_while(|_| !focus.is_empty()).flat_map(results);
        lines.extend(older.filter(|line| focus.is_in(&line.text)).take(OLDER_RESULTS));
        lines.reverse();
        Conversation::logged(lines, self.items[caller].turn, proposal_lines, focus)
    }

    /// Whether the sender of the latest message had been shown `question`.
    pub fn was_shown(&self, question: &Open) -> bool {
        let seen = self.seen_at_submission(self.first_attempt().turn);
        // Entries are counted anew after a clear, and turns are not.
        seen.is_none_or(|seen| (question.turn, question.entry) < (seen.turn, seen.entry))
    }

    /// How much the user who gives `answer` is known to have seen, if that may not be everything.
    /// An answer proves only that its question arrived.
    pub fn seen_by(&self, answer: &Answered) -> Option<Seen> {
        let question = self.question(&answer.id).filter(|it| it.is_for_user())?;
        (question.turn < self.turn).then(|| Seen::through(question.turn))
    }

    /// The id of the stage last entered.
    pub fn stage(&self) -> Option<&str> {
        let entered = self.items.iter().rev().find_map(|item| match &item.kind {
            ItemKind::Stage(id) => Some(id),
            _ => None,
        });
        entered.or(self.carried_stage.as_ref()).map(String::as_str)
    }

    /// The latest stage instructions that the model still reads.
    pub fn briefing(&self) -> Option<&str> {
        self.context().into_iter().rev().find_map(|item| match &item.kind {
            ItemKind::Briefing(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// The user's latest message.
    pub fn latest_message(&self) -> Option<&Item> {
        self.items.iter().rfind(|item| matches!(item.kind, ItemKind::User(_)))
    }

    /// The turn that `content` sends again: the same message, submitted when that turn had not
    /// finished, be it after a failure or on a double click.
    pub(super) fn resent_turn(&self, content: &Content) -> Option<u64> {
        let latest = self.latest_message()?;
        // A message that the API never took passes the consent that it inherited on to the next.
        let is_same =
            latest.is_omitted() || matches!(&latest.kind, ItemKind::User(said) if said == content);
        let turn = is_same.then_some(latest.turn)?;
        let is_done = |item: &Item| item.ending().is_some_and(|end| end.status == TurnStatus::Done);
        let has_failed = self.items.iter().rev().all(|item| item.turn != turn || !is_done(item));
        let was_early = self.seen_at_submission(self.turn).is_some_and(|seen| seen.turn <= turn);
        (has_failed || was_early).then_some(turn)
    }

    /// How far the sender of the message of `turn` had been shown, if not to the end.
    pub fn seen_at_submission(&self, turn: u64) -> Option<Seen> {
        match self.items[self.start_of(turn)?].kind {
            ItemKind::Start { seen, .. } => seen,
            _ => None,
        }
    }

    /// The first item that the author of message `caller` had not seen whole, and how many bytes
    /// of its text they had.
    fn first_unseen(&self, caller: usize) -> (usize, usize) {
        let Some(seen) = self.seen_at_submission(self.items[caller].turn) else {
            return (caller, 0);
        };
        let earlier = self.items[..caller].iter().enumerate();
        let mut replies =
            earlier.filter(|(_, item)| item.turn >= seen.turn && item.round().is_some());
        let mut passed = 0;
        let unseen = replies.find(|(_, item)| {
            passed += 1;
            item.turn > seen.turn || passed > seen.replies
        });
        unseen.map_or((caller, 0), |(index, item)| {
            (index, if item.turn == seen.turn { seen.bytes } else { 0 })
        })
    }
}

/// The lines for the tool results of `item`, the last first.
fn results(item: &Item) -> Vec<Line> {
    let line = |(call, outcome): (&ToolCall, &Outcome)| {
        Line::tool(&call.name, format_args!("{:?} {}", outcome.status, json::text(&outcome.output)))
    };
    let mut lines: Vec<_> = item.results().map(line).collect();
    lines.reverse();
    lines
}

/// The text of a message, and only the types of its attachments. A file and its name are not the
/// user's words, since someone else may have made them.
fn words(content: &Content) -> String {
    let attachments = content.media().map(|media| format!(" [attachment: {}]", media.mime_type()));
    attachments.fold(content.text(), |text, attachment| text + &attachment).trim_start().into()
}
