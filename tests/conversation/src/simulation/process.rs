//! One life of the program, from opening the conversation to a crash or a shutdown.

use std::sync::mpsc;

use futures_util::FutureExt;
use turnkeep::host::{Host, Runtime};

use super::{disk::Disk, network::Network, tools, world::World};
use crate::support::*;

/// Each process picks one, so a conversation changes provider at a restart.
pub const APIS: &[(&str, Protocol)] = &[
    ("on generateContent", Protocol::GenerateContent),
    ("on Interactions", Protocol::Interactions),
    ("on chat completions", Protocol::ChatCompletions),
    ("on Messages", Protocol::Messages),
];

/// Far more than anything takes that ends at all.
const MAX_STEPS: usize = 50_000;

pub struct Process {
    world: World,
    pub agent: Agent,
    steps: StepStream,
    /// The messages that were accepted and have not had their end.
    pub sent: Vec<(String, Turn)>,
}

impl Process {
    /// Opens the conversation, unless the store fails or the process dies first.
    pub fn start(world: &World, mock: &Mock) -> Option<Self> {
        let dice = &world.dice;
        let (name, protocol) = dice.pick(APIS);
        world.note(name, "");
        let config = config_for(protocol)
            .id(Chat::ID)
            .store(Disk(world.clone()))
            .max_rounds(3)
            .stall_timeout(secs(2))
            .retry(Retry::new().attempts(3))
            .compaction(Compaction::new().threshold(dice.pick(&[300, 100_000])));
        let host = Host::new(Network(world.clone(), mock.clone()), world.scheduler.clone());
        let opening = spawn(world, GeminiConnection::open(host, tools::add_to(config, world)));

        let is_doomed = !world.is_calm() && dice.one_in(8);
        for _ in 0..if is_doomed { dice.below(10) } else { MAX_STEPS } {
            assert!(world.scheduler.step(), "opening waits for something that never happens");
            match opening.try_recv() {
                Ok(Ok(connection)) => {
                    let agent = Agent::new(connection);
                    let steps = agent.subscribe_steps();
                    return Some(Self { world: world.clone(), agent, steps, sent: Vec::new() });
                }
                Ok(Err(error)) if error.kind() == ErrorKind::Store => break,
                Ok(Err(error)) => panic!("the conversation does not open: {error}"),
                Err(_) => {}
            }
        }
        world.note("dies while opening", "");
        None
    }

    /// Lets one thing happen, and says whether anything could.
    pub fn step(&mut self) -> bool {
        let has_moved = self.world.scheduler.step();
        self.observe();
        has_moved
    }

    pub fn run_until(&mut self, mut is_done: impl FnMut(&Self) -> bool) {
        for _ in 0..MAX_STEPS {
            if is_done(self) {
                return;
            }
            assert!(self.step(), "the conversation waits for something that never happens");
        }
        panic!("the conversation never comes to rest");
    }

    pub fn finish<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        let (receiver, mut value) = (spawn(&self.world, work), None);
        self.run_until(|_| {
            value = receiver.try_recv().ok();
            value.is_some()
        });
        value.unwrap()
    }

    /// Shows the oracle the new steps, and stops the run at its first objection.
    pub fn observe(&mut self) {
        let world = &self.world;
        self.sent.retain_mut(|(text, turn)| !has_ended(world, text, turn));
        while let Some(step) = self.steps.next().now_or_never().flatten() {
            let step = step.unwrap();
            let (kind, detail) = describe(&step.kind);
            world.note(&kind, format_args!("{detail} (turn {}, step {})", step.turn, step.index));
            world.oracle().step(step);
        }
        let oracle = world.oracle();
        if let Some(fault) = &oracle.fault {
            panic!("{fault}");
        }
        assert_eq!(self.agent.is_idle(), oracle.is_idle(), "`is_idle` and the steps disagree");
    }
}

fn spawn<T: Send + 'static>(
    world: &World,
    work: impl Future<Output = T> + Send + 'static,
) -> mpsc::Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    world.scheduler.spawn(Box::pin(work.map(move |value| drop(sender.send(value)))));
    receiver
}

/// Reads the steps that a message's own turn has so far.
fn has_ended(world: &World, text: &str, turn: &mut Turn) -> bool {
    while let Some(step) = turn.next().now_or_never() {
        let step = step.expect("a turn's steps stop before its end").unwrap();
        match step.kind {
            StepKind::TurnStart { .. } => {
                drop(world.oracle().messages.insert(step.turn, text.into()))
            }
            StepKind::TurnEnd(end) => {
                assert_eq!(turn.next().now_or_never(), Some(None), "a turn goes on after its end");
                assert_eq!(turn.result().now_or_never(), Some(end), "a turn has two ends");
                if step.turn == 0 {
                    world.note("withdrawn", text);
                }
                return true;
            }
            _ => {}
        }
    }
    false
}

/// The kind of event that a step counts as, and what else the trace says of it.
fn describe(step: &StepKind) -> (String, String) {
    let (kind, detail) = match step {
        StepKind::TurnStart { origin, .. } => (format!("start {origin:?}"), ""),
        StepKind::Text { text, .. } => ("text".into(), &**text),
        StepKind::ToolCall(call) => return ("call".into(), format!("{} {}", call.name, call.id)),
        StepKind::ToolResult(result) => (format!("result {:?}", result.status), &*result.id),
        StepKind::Retry { reason, .. } => ("retry".into(), &**reason),
        StepKind::TurnEnd(end) => {
            (format!("end {:?}", end.status), end.error.as_ref().map_or("", Error::message))
        }
        _ => (json!(step)["type"].as_str().unwrap().into(), ""),
    };
    (kind.to_lowercase(), detail.into())
}
