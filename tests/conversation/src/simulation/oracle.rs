//! Judges a run from outside: it knows only the steps, what the user did and which tools started.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    mem,
    time::Duration,
};

use super::{
    promises::{Promise, Promises},
    questions::Questions,
};
use crate::support::*;

/// 2 s each for a tool, the last write, a hook and a clear, and some lag.
const CANCEL_LIMIT: Duration = secs(9);

#[derive(Default)]
pub struct Oracle {
    pub now: Duration,
    /// The first thing that was wrong. A panic would not do: the conversation catches a tool's.
    pub fault: Option<String>,
    pub promises: Promises,
    pub questions: Questions,
    /// Whether no read or write has gone wrong since the process began.
    pub is_store_sound: bool,
    /// Whether something was sent that the API always refuses, and so may rightly be blamed.
    pub has_culprit: bool,
    /// Counts clears and rewinds. An operation that one of them overtakes promises nothing.
    pub edition: usize,
    /// The message that began each turn.
    pub messages: BTreeMap<u64, String>,
    /// The messages whose turns have ended and are stored, so that their ids must be known.
    pub answered: Vec<String>,
    pub latest_turn: u64,
    running: Option<Running>,
    /// The last turn that a clear has erased, until a later turn shows that to be stored.
    cleared: Option<u64>,
    next_index: u64,
    /// For each turn, a step index that later turns may not go below, even after a crash.
    reached: BTreeMap<u64, u64>,
    /// Maps the id, the idempotency key and the arguments of every started call to that key.
    pub started: BTreeMap<String, String>,
    /// Calls that started in the turn which is being resumed, for the model to make again.
    pub repeatable: Vec<(String, Value)>,
    /// The arguments that the steps gave for each call, by id.
    announced: BTreeMap<String, Value>,
    /// The calls that their tools or the application said had no effect.
    pub not_done: BTreeSet<String>,
    /// The id and key of the call that has spent the `once` tool.
    pub voucher: Option<(String, String)>,
}

#[derive(Default)]
struct Running {
    message: Option<String>,
    text: String,
    /// How much of that belongs to replies that have ended, and so cannot be withdrawn.
    settled: usize,
    open_calls: BTreeSet<String>,
    /// Promises that take effect at the next text or call, or at the end of the turn.
    earned: Vec<Promise>,
    cancelled_at: Option<Duration>,
    clears: bool,
}

impl Oracle {
    pub fn require(&mut self, holds: bool, fault: impl Display) {
        if !holds {
            self.fault.get_or_insert_with(|| fault.to_string());
        }
    }

    pub fn promise(&mut self, turn: u64, promise: Promise) {
        if !self.running.as_ref().is_some_and(|running| running.clears) {
            self.promises.make(turn, promise);
        }
    }

    pub fn step(&mut self, Step { turn, index, kind, .. }: Step) {
        if let StepKind::TurnStart { origin, .. } = kind {
            self.require(self.running.is_none(), "a turn starts before the last has ended");
            self.require(turn > self.latest_turn, "a turn's number is used again");
            // Only a turn that left nothing in the store may give up its number and its indexes.
            self.reached.split_off(&turn);
            self.next_index = self.reached.values().copied().fold(self.next_index, u64::max);
            let message = self.messages.remove(&turn);
            self.require(message.is_some() == (origin == Origin::User), "a duplicate has a turn");
            self.repeatable.retain(|_| origin == Origin::Resume);
            let earned = Vec::from_iter(message.clone().map(Promise::Message));
            (self.latest_turn, self.running) =
                (turn, Some(Running { message, earned, ..Running::default() }));
        }
        self.require(index >= self.next_index, "a step's index is used again");
        self.next_index = index + 1;

        match &kind {
            StepKind::ToolCall(call) => {
                drop(self.announced.insert(call.id.clone(), call.args.clone()))
            }
            StepKind::Permission(request) => self.questions.ask(request, self.now),
            StepKind::ToolResult(ToolResult { id, status: ToolStatus::Error, .. })
                if self.not_done.contains(id) =>
            {
                self.voucher.take_if(|(spent_by, _)| spent_by == id);
            }
            _ => {}
        }
        self.check_blame(&kind);
        match (&mut self.running, kind) {
            (Some(running), StepKind::ToolResult(ToolResult { id, status, output, .. })) => {
                if running.open_calls.remove(&id) && status == ToolStatus::Ok {
                    running.earned.push(Promise::Output(id, output));
                }
            }
            (
                _,
                StepKind::ToolResult(_) | StepKind::Compaction { .. } | StepKind::Notice { .. },
            ) => {}
            (None, _) => self.require(false, "a step, or a second end, comes outside any turn"),
            (Some(_), StepKind::TurnEnd(end)) => self.end_turn(turn, end),
            (Some(running), kind) => {
                self.reached.insert(turn, index + 1);
                match kind {
                    StepKind::Text { text, .. } => running.text += &text,
                    StepKind::ToolCall(call) => {
                        running.settled = running.text.len();
                        running.open_calls.insert(call.id);
                    }
                    StepKind::Retry { withdrawn: true, .. } => {
                        return running.text.truncate(running.settled);
                    }
                    _ => return,
                }
                mem::take(&mut running.earned).into_iter().for_each(|p| self.promise(turn, p));
            }
        }
    }

    /// A temporary refusal must not be blamed on anything in the conversation.
    fn check_blame(&mut self, step: &StepKind) {
        let said = match step {
            StepKind::Notice { text, .. } => text,
            StepKind::Retry { reason, .. } => reason,
            StepKind::TurnEnd(TurnEnd { error: Some(error), .. }) => error.message(),
            _ => return,
        };
        let blames = ["API rejected it", "API failed on it", "not this one", "something in older"];
        let is_blame = blames.iter().any(|words| said.contains(words));
        self.require(self.has_culprit || !is_blame, "something is blamed for a fault that passed");
    }

    /// However often it was cut, the `text` of a turn has each word once, and no call.
    fn check_text(&mut self, text: &str, end: &TurnEnd) {
        let words = Vec::from_iter(text.split("予約").skip(1).map(|it| it.split('🦀').next()));
        let is_once = BTreeSet::from_iter(&words).len() == words.len() && !text.contains("。。");
        self.require(is_once, "some text is shown twice");
        self.require(!text.contains("call:"), "a call is shown as text");
        let is_whole = end.status != TurnStatus::Done || end.text.trim_end().ends_with('。');
        self.require(is_whole, "a turn is done with half an answer");
    }

    fn end_turn(&mut self, turn: u64, end: TurnEnd) {
        use ErrorKind::{Conflict, Corrupt, Internal};

        let Running { message, text, open_calls, earned, cancelled_at, clears, .. } =
            self.running.take().unwrap();
        self.check_text(&text, &end);
        let may_wait = open_calls.iter().all(|id| self.questions.lets_wait(id, end.status));
        self.require(may_wait, "a turn ends with a call that has no result");
        let is_prompt = cancelled_at.is_none_or(|at| self.now - at <= CANCEL_LIMIT);
        self.require(is_prompt, "a cancel takes too long");
        let is =
            |kinds: &[ErrorKind]| end.error.as_ref().is_some_and(|e| kinds.contains(&e.kind()));
        self.require(!is(&[Conflict, Corrupt, Internal]), "a turn fails through our own fault");

        let is_refused = end.error.is_some_and(|error| error.message().contains("a hook refused"));
        if clears {
            self.clear();
        } else if end.status != TurnStatus::Failed && !is_refused {
            self.answered.extend(message);
            self.promise(turn, Promise::Ending(end.status, text));
            earned.into_iter().for_each(|promise| self.promise(turn, promise));
            self.cleared.take().into_iter().for_each(|n| self.promise(0, Promise::Gone(1..=n)));
        }
    }

    /// Checks that the tool may start. Returns whether its call had waited since an earlier turn.
    pub fn tool_started(&mut self, name: &str, id: &str, key: &str, args: &Value) -> bool {
        for mark in [id, key, &args.to_string()] {
            let is_new = self.started.insert(mark.into(), key.into()).is_none();
            self.require(is_new, "a tool starts twice for one call");
        }
        self.require(
            self.announced.get(id) == Some(args),
            "a tool gets other arguments than were shown",
        );
        let is_asked = matches!(name, "pay" | "escalate");
        self.require(!is_asked || self.questions.lets_start(id), "a tool starts without its yes");
        let has_waited =
            self.running.as_mut().is_some_and(|it| is_asked && it.open_calls.insert(id.into()));
        let is_awaited =
            |turn: &Running| turn.cancelled_at.is_none() && turn.open_calls.contains(id);
        let is_awaited = self.running.as_ref().is_some_and(is_awaited);
        self.require(is_awaited, "a tool starts for a turn that is cancelled or over");
        if name == "voucher" {
            let is_first = self.voucher.replace((id.into(), key.into())).is_none();
            self.require(is_first, "the `once` tool starts twice");
        }
        self.promise(self.latest_turn, Promise::Start(id.into()));
        has_waited
    }

    pub fn cancel(&mut self) {
        if let Some(running) = &mut self.running {
            running.cancelled_at.get_or_insert(self.now);
        }
    }

    pub fn clear(&mut self) {
        self.promises.clear();
        self.edition += 1;
        match &mut self.running {
            Some(running) => running.clears = true,
            None => self.cleared = Some(self.latest_turn),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none()
    }

    /// Forgets what ended with the process. If part of its log was lost, numbers may be used again.
    pub fn restart(&mut self, is_all_stored: bool) {
        (self.running, self.cleared, self.is_store_sound) = (None, None, true);
        self.questions.declined.clear();
        if !is_all_stored {
            (self.latest_turn, self.next_index) = (0, 0);
        }
    }
}
