//! The steps of a turn that is over, made again from the log.

use super::{
    History,
    entry::{Ending, Piece},
    item::{Item, ItemKind, Round, Wait},
};
use crate::{Step, StepKind, ToolCall, ToolResult, TurnEnd, types::error::cancelled};

impl History {
    /// The steps of `turn` and of any turns that resumed it, with one end. A turn that is running
    /// is left out, and then there is no end. A turn that was rewound or cleared away reads as
    /// cancelled.
    pub fn replay(&self, turn: u64) -> Vec<Step> {
        let Some(start) = self.start_of(turn) else {
            let kind = StepKind::TurnEnd(TurnEnd::stopped(cancelled()));
            return vec![Step { turn, index: 0, kind }];
        };
        let items = &self.items[start..];
        let length =
            items[1..].iter().position(Item::is_first_start).map_or(items.len(), |n| n + 1);
        let is_running = self.turn_is_open && length == items.len();
        let length = length - if is_running { self.latest_turn().len() } else { 0 };
        let items = &items[..length];
        let last_end = items.iter().rposition(|item| item.ending().is_some());
        let items = &items[..last_end.map_or(0, |end| end + 1)];

        let mut steps = Vec::new();
        for item in items {
            let step = |kind| Step { turn: item.turn, index: 0, kind };
            steps.extend(self.steps_of(item).into_iter().map(step));
        }
        let Some((last, ending)) = items.last().and_then(|it| Some((it.turn, it.ending()?))) else {
            return steps;
        };
        if !is_running {
            steps.push(Step { turn: last, index: 0, kind: StepKind::TurnEnd(end(items, ending)) });
        }
        let first = ending.next_step.saturating_sub(steps.len() as u64);
        steps.iter_mut().zip(first..).for_each(|(step, index)| step.index = index);
        steps
    }

    fn steps_of(&self, item: &Item) -> Vec<StepKind> {
        let step = match &item.kind {
            ItemKind::Round(round) => return steps_of_round(round),
            ItemKind::Start { origin, .. } => Some(StepKind::TurnStart { origin: *origin }),
            ItemKind::Decisions(report) => Some(StepKind::Decisions(report.clone())),
            ItemKind::Stage(id) => Some(StepKind::Stage { id: id.clone() }),
            ItemKind::Summary(it) => Some(StepKind::Compaction { summary: it.text.clone() }),
            ItemKind::Notice(text) => Some(StepKind::Notice { text: text.clone() }),
            ItemKind::Asked(request) => {
                let was_parked =
                    self.find_call(&request.id).is_some_and(|it| it.1.wait != Wait::No);
                was_parked.then(|| StepKind::Permission(request.clone()))
            }
            ItemKind::Resolved(id) => self.find_call(id).and_then(|(call, results)| {
                let outcome = results.latest()?;
                let result = ToolResult::new(call, outcome.status, outcome.output.clone());
                Some(StepKind::ToolResult(result))
            }),
            _ => None,
        };
        Vec::from_iter(step)
    }
}

fn steps_of_round(round: &Round) -> Vec<StepKind> {
    let said = round.reply.pieces().filter_map(|piece| match piece {
        Piece::Text(text) if !text.is_empty() => Some(StepKind::Text { text: text.clone() }),
        Piece::Thought(text) if !text.is_empty() => Some(StepKind::Thought { text: text.clone() }),
        Piece::Media(media) => Some(StepKind::Media(media.clone())),
        _ => None,
    });
    let mut steps = Vec::from_iter(said);
    steps.extend(round.reply.citations.clone().map(StepKind::Citations));
    for (call, results) in round.calls() {
        let args = results.parsed.as_ref().unwrap_or(&call.args).clone();
        steps.push(StepKind::ToolCall(ToolCall { args, ..call.clone() }));
    }
    for (call, results) in round.calls().filter(|(_, results)| results.wait == Wait::No) {
        let result = results.latest().map(|it| ToolResult::new(call, it.status, it.output.clone()));
        steps.extend(result.map(StepKind::ToolResult));
    }
    steps
}

fn end(items: &[Item], ending: &Ending) -> TurnEnd {
    let Ending { status, error, usage, output, .. } = ending.clone();
    TurnEnd { status, error, usage, text: super::final_text(items), ..TurnEnd::done(output) }
}
