//! The record of tools that started. It outlives compaction, rewind, fork and, in part, a clear.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ToolCall, ToolStatus};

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
    /// Only a definite error shows that nothing happened: a tool that gave up when cancelled may
    /// already have sent its request.
    pub fn may_have_taken_effect(&self) -> bool {
        !self.read_only && self.status != Some(ToolStatus::Error)
    }

    /// A guarded tool that gave up when cancelled counts too: running it again may do it twice.
    pub fn is_unsettled(&self) -> bool {
        self.status == Some(ToolStatus::Unknown)
            || (self.guarded && !self.read_only && self.can_be_settled())
    }

    pub fn can_be_settled(&self) -> bool {
        matches!(self.status, Some(ToolStatus::Unknown | ToolStatus::Cancelled))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    runs: Vec<Run>,
    /// Whether any consent may wait for a message. It spares most messages a scan of the runs.
    has_bequest: bool,
}

impl Ledger {
    pub fn from_carried(runs: Vec<Run>) -> Self {
        Self { runs, has_bequest: true }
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
    pub fn close(&mut self, id: &str, status: ToolStatus, ran: bool) {
        match self.runs.iter().rposition(|run| run.call.id == id) {
            Some(index) if ran => self.runs[index].status = Some(status),
            Some(index) => drop(self.runs.remove(index)),
            None => {}
        }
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

    pub fn of<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = &'a Run> {
        self.runs.iter().filter(move |run| run.call.name == tool)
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

    /// Leaves the consent spent from `turn` on to whatever message comes next.
    pub fn bequeath(&mut self, turn: u64) {
        self.has_bequest = true;
        for spent in self.runs.iter_mut().filter_map(|run| run.consent.as_mut()) {
            spent.turn.take_if(|spent| *spent >= turn);
        }
    }

    /// Counts bequeathed consent, and that of a turn that is `resent`, against `turn`.
    pub fn inherit(&mut self, resent: Option<u64>, turn: u64) {
        if !std::mem::take(&mut self.has_bequest) && resent.is_none() {
            return;
        }
        for spent in self.runs.iter_mut().filter_map(|run| run.consent.as_mut()) {
            if spent.turn.is_none() || spent.turn == resent {
                spent.turn = Some(turn);
            }
        }
    }

    /// What guards and `unsettled` need after a clear, without the arguments, which are the
    /// user's data. The consent spent on the `latest` message passes to the next.
    pub fn carried(&self, latest: Option<u64>) -> Vec<Run> {
        let (mut kept, mut succeeded) = (Self::default(), BTreeSet::new());
        for run in &self.runs {
            let is_first_success =
                run.status == Some(ToolStatus::Ok) && succeeded.insert(run.call.name.clone());
            if run.guarded || run.is_unsettled() || is_first_success {
                let mut run = run.clone();
                run.call.args = Value::Null;
                kept.runs.push(run);
            }
        }
        latest.into_iter().for_each(|turn| kept.bequeath(turn));
        kept.runs
    }
}
