//! The record of tools that started. It outlives compaction, rewind, fork and, in part, a clear
//! or a restored snapshot.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::entry::Outcome;
use crate::{
    ToolCall, ToolStatus,
    util::{gather::gather, json},
};

/// A call that started, and whose effect nobody knows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UnsettledCall {
    /// The id to settle it by.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, or `null` once the history has been cleared.
    pub args: Value,
    /// The key that the tool was given. Look it up in the system that the tool talks to.
    pub idempotency_key: String,
}

/// One start of a tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Run {
    pub call: ToolCall,
    pub turn: u64,
    pub key: String,
    pub read_only: bool,
    /// Whether a guard or `once` governs the tool, so that a clear must not forget the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guarded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consent: Option<Spent>,
    /// `None` while it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<ToolStatus>,
    /// For an error: the tool did not say that it had no effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub doubtful: bool,
    /// The canonical digest of the arguments, once they are erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// See [`Likeness::written`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written: Option<String>,
}

/// What shows two calls of a tool to be the same one: either of these canonical digests.
pub(crate) struct Likeness {
    /// The digest of the arguments that the tool gets.
    pub parsed: String,
    /// The digest of the arguments that the model wrote, if the schema changed them. A default such
    /// as the time or a random id comes out differently on each call.
    pub written: Option<String>,
}

/// The yes that a run used up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Spent {
    /// The turn of the message that it counts against. `None` once that message has been rewound
    /// or cleared away, until the next one takes its place.
    pub turn: Option<u64>,
    /// The canonical digest of the arguments.
    pub digest: String,
}

impl Run {
    /// A run that no guard governs.
    pub fn new(call: ToolCall, turn: u64, key: String, read_only: bool) -> Self {
        let (guarded, consent, status, doubtful, digest, written) = Default::default();
        Self { call, turn, key, read_only, guarded, consent, status, doubtful, digest, written }
    }

    /// Only a definite error shows that nothing happened. A tool that lost its response, or gave
    /// up when cancelled, may already have sent its request.
    pub fn is_not_done(&self) -> bool {
        self.status == Some(ToolStatus::Error) && !self.doubtful
    }

    pub fn may_have_taken_effect(&self) -> bool {
        !self.read_only && !self.is_not_done()
    }

    /// A guarded tool that gave up when cancelled counts too: running it again may do it twice.
    pub fn is_unsettled(&self) -> bool {
        self.status == Some(ToolStatus::Unknown)
            || (self.guarded && !self.read_only && self.status == Some(ToolStatus::Cancelled))
    }

    /// Whether it is over, and nobody knows if it took effect.
    pub fn is_in_doubt(&self) -> bool {
        self.doubtful || matches!(self.status, Some(ToolStatus::Unknown | ToolStatus::Cancelled))
    }

    pub fn is_like(&self, other: &Likeness) -> bool {
        match self.digest.as_ref().or(self.consent.as_ref().map(|spent| &spent.digest)) {
            _ if self.written.is_some() && self.written == other.written => true,
            Some(own) => *own == other.parsed,
            None => json::canonical_digest(&self.call.args) == other.parsed,
        }
    }

    fn erase_arguments(&mut self) {
        let args = self.call.args.take();
        if !args.is_null() && self.consent.is_none() {
            self.digest = Some(json::canonical_digest(&args));
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    runs: Vec<Run>,
    /// Whether some spent consent may be waiting for the next message to count against. It spares
    /// most messages a scan of the runs.
    has_carried_consent: bool,
}

impl Ledger {
    pub fn from_carried(runs: Vec<Run>) -> Self {
        Self { runs, has_carried_consent: true }
    }

    /// The runs for an export. The arguments of one that changed nothing may quote a message that
    /// was edited away, and no guard needs them.
    pub fn exported(&self) -> Vec<Run> {
        let mut runs = self.runs.clone();
        let is_harmless = |run: &&mut Run| !run.may_have_taken_effect() && !run.is_in_doubt();
        runs.iter_mut().filter(is_harmless).for_each(Run::erase_arguments);
        runs
    }

    pub fn get(&self, id: &str) -> Option<&Run> {
        self.runs.iter().rfind(|run| run.call.id == id)
    }

    /// Notes a start. An agent may report a call as running and only then ask for leave, and that
    /// is one run; a call that passes a guard twice has spent twice.
    pub fn start(&mut self, run: Run) {
        let is_same = |earlier: &Run| earlier.call.id == run.call.id && !earlier.guarded;
        let mut this_turn =
            self.runs.iter_mut().rev().take_while(|earlier| earlier.turn == run.turn);
        match this_turn.find(|earlier| is_same(earlier)) {
            Some(earlier) => *earlier = run,
            None => self.runs.push(run),
        }
    }

    /// Notes how a call ended. One that never `ran` leaves the ledger.
    pub fn close(&mut self, id: &str, outcome: &Outcome, ran: bool) {
        match self.runs.iter().rposition(|run| run.call.id == id) {
            Some(index) if ran => {
                let run = &mut self.runs[index];
                (run.status, run.doubtful) = (Some(outcome.status), outcome.doubtful);
            }
            Some(index) => drop(self.runs.remove(index)),
            None => {}
        }
    }

    /// Whether a tool that is not read-only runs in `turn`.
    pub fn is_acting(&self, turn: u64) -> bool {
        let mut runs = self.runs.iter().rev().take_while(|run| run.turn == turn);
        runs.any(|run| run.status.is_none() && !run.read_only)
    }

    pub fn unsettled(&self) -> Vec<UnsettledCall> {
        let unknown = self.runs.iter().filter(|run| run.is_unsettled());
        unknown
            .map(|run| {
                let ToolCall { id, name, args } = run.call.clone();
                UnsettledCall { id, name, args, idempotency_key: run.key.clone() }
            })
            .collect()
    }

    pub fn of<'a>(&'a self, tool: &'a str) -> impl DoubleEndedIterator<Item = &'a Run> {
        self.runs.iter().filter(move |run| run.call.name == tool)
    }

    /// The idempotency key of an earlier attempt at a call that may have taken effect. Given the
    /// same key, the system behind the tool can see that it is asked the same thing again.
    pub fn key_to_repeat(&self, tool: &str, likeness: &Likeness) -> Option<String> {
        self.of(tool).find(|run| run.is_in_doubt())?;
        let latest = self.of(tool).rfind(|run| !run.is_not_done() && run.is_like(likeness));
        latest.filter(|run| run.is_in_doubt()).map(|run| run.key.clone())
    }

    /// The runs of `tool` that count against the message of `turn`.
    pub fn spent<'a>(
        &'a self,
        tool: &'a str,
        turn: u64,
    ) -> impl Iterator<Item = (&'a Run, &'a Spent)> {
        let with_consent = self.of(tool).filter_map(|run| Some((run, run.consent.as_ref()?)));
        with_consent.filter(move |(_, spent)| spent.turn == Some(turn))
    }

    /// Has the consent that was spent from `turn` on count against whatever message comes next.
    pub fn carry_consent(&mut self, turn: u64) {
        self.has_carried_consent = true;
        for spent in self.runs.iter_mut().filter_map(|run| run.consent.as_mut()) {
            spent.turn.take_if(|spent| *spent >= turn);
        }
    }

    /// Counts carried consent against `turn`. If the message of turn `resent` is being sent again,
    /// all that was spent since then counts too, as the answers to its questions have turns of
    /// their own.
    pub fn assign_consent(&mut self, resent: Option<u64>, turn: u64) {
        if !std::mem::take(&mut self.has_carried_consent) && resent.is_none() {
            return;
        }
        for spent in self.runs.iter_mut().filter_map(|run| run.consent.as_mut()) {
            if spent.turn.is_none() || resent.is_some() && spent.turn >= resent {
                spent.turn = Some(turn);
            }
        }
    }

    /// What guards and `unsettled` need after a clear, without the arguments, which are the
    /// user's data. The consent spent on the `latest` message passes to the next.
    pub fn carried(&self, latest: Option<u64>) -> Vec<Run> {
        let mut kept = Self::default();
        let (mut succeeded, mut doubted) = (BTreeSet::new(), BTreeSet::new());
        for run in &self.runs {
            let is_first_success =
                run.status == Some(ToolStatus::Ok) && succeeded.insert(run.call.name.clone());
            // A success with the key of a failure ends the doubt that the failure left.
            let is_repeat = doubted.contains(&run.key);
            if run.is_in_doubt() {
                doubted.insert(run.key.clone());
            }
            if run.guarded || run.is_in_doubt() || is_repeat || is_first_success {
                let mut run = run.clone();
                run.erase_arguments();
                kept.runs.push(run);
            }
        }
        latest.into_iter().for_each(|turn| kept.carry_consent(turn));
        kept.runs
    }

    /// These runs and what `live` adds to them, or `None` if it adds nothing.
    ///
    /// The runs that only `live` has lose their arguments, as after a clear, since `self` may
    /// belong to another conversation. The consent that they spent passes to the next message.
    pub fn joined(&self, live: &Self) -> Option<Vec<Run>> {
        let name = |run: &Run| [run.key.as_str(), &run.call.id].concat();
        let (mut runs, mut is_changed, mut others) = (self.runs.clone(), false, Self::default());
        let places: BTreeMap<_, _> = gather(runs.iter().map(name).zip(0_usize..));
        for run in &live.runs {
            match places.get(&name(run)).map(|&place| &mut runs[place]) {
                Some(own) if own.is_not_done() && !run.is_not_done() => {
                    (own.status, own.doubtful, is_changed) = (run.status, run.doubtful, true);
                }
                Some(_) => {}
                None => others.runs.push(run.clone()),
            }
        }
        runs.extend(others.carried(Some(0)));
        (is_changed || runs.len() > self.runs.len()).then_some(runs)
    }
}
