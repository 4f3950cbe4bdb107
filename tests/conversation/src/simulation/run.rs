//! One seed's run: the user's moves, the restarts between them, and a calm ending.

use std::collections::BTreeSet;

use turnkeep::host::Runtime;

use super::{
    model,
    process::Process,
    user::{FILE, User},
    world::World,
};
use crate::support::*;

const MOVES: usize = 10;

/// Panics at the first thing that is wrong.
pub fn play(world: &World) {
    let (dice, mock) = (&world.dice, model::mock(world));
    let mut user = User { world: world.clone(), texts: 0, contents: Default::default() };
    let mut process = open(world, &mock);
    user.send(&mut process, IfBusy::Reject);
    for _ in 0..MOVES {
        user.wait(&mut process);
        match dice.below(40) {
            0..=3 => {
                process = restart(world, &mock, process, Exit::Crash);
                if dice.one_in(2) {
                    user.resume(&mut process);
                }
            }
            4 => process = restart(world, &mock, process, Exit::CrashAndCut),
            5 => process = restart(world, &mock, process, Exit::Shutdown),
            6 => {
                world.note("signatures and files expire", "");
                mock.configure(|settings| settings.expired_files = vec![FILE.into()]);
                mock.reject_signatures();
            }
            _ => user.act(&mut process),
        }
    }

    user.wait(&mut process);
    world.calm_down();
    // Long enough for a write that hangs, and for whatever it held up.
    process.finish(world.scheduler.sleep(secs(100)));
    assert!(process.agent.is_idle() && process.sent.is_empty(), "a turn never ends");
    let turn = user.send(&mut process, IfBusy::Reject).unwrap();
    let end = process.finish(async move { turn.result().await });
    assert_eq!(end.status, TurnStatus::Done, "the next turn does not work");
    check(world, &process.agent, true);
    restart(world, &mock, process, Exit::Shutdown);
}

#[derive(PartialEq)]
enum Exit {
    Shutdown,
    /// A write that is under way is torn.
    Crash,
    /// The file then loses any amount of its end.
    CrashAndCut,
}

fn restart(world: &World, mock: &Mock, mut process: Process, exit: Exit) -> Process {
    let (dice, agent) = (&world.dice, process.agent.clone());
    let mut is_saved = false;
    if exit == Exit::Shutdown {
        world.note("shutdown", "");
        let agent = agent.clone();
        is_saved = process.finish(async move { agent.shutdown().await }).is_ok();
        assert!(is_saved || !world.is_calm(), "a shutdown fails on a sound store");
        assert!(process.agent.is_idle() && process.sent.is_empty(), "a turn outlives a shutdown");
    } else {
        world.note(if agent.is_idle() { "crash" } else { "crash in a turn" }, "");
    }
    world.scheduler.kill();
    world.file().tear(dice);
    if exit == Exit::CrashAndCut {
        cut(world);
    }

    let is_all_stored = is_saved || world.file().bytes == agent.history_bytes().unwrap();
    world.oracle().restart(is_all_stored);
    let process = open(world, mock);
    if is_all_stored && agent.is_idle() {
        let shown = |a: &Agent| (a.transcript(), a.state().snapshot(), a.unsettled(), a.usage());
        assert_eq!(
            shown(&process.agent),
            shown(&agent),
            "a reload differs from the live conversation"
        );
    }
    check(world, &process.agent, false);
    process
}

fn cut(world: &World) {
    let length = world.dice.below(world.file().bytes.len() + 1);
    world.note("file cut", format_args!("to {length} bytes"));
    world.file().bytes.truncate(length);
    let mut oracle = world.oracle();
    oracle.promises.cut();
    oracle.answered.clear();
    oracle.started.retain(|_, key| world.file().holds(key));
    // With its start gone, nobody can know that it was spent.
    oracle.voucher.take_if(|(_, key)| !world.file().holds(key));
}

fn open(world: &World, mock: &Mock) -> Process {
    loop {
        if let Some(process) = Process::start(world, mock) {
            return process;
        }
        world.scheduler.kill();
        world.file().tear(&world.dice);
    }
}

/// Every turn in the transcript of the idle `agent` has one end, and every promise is kept.
fn check(world: &World, agent: &Agent, has_answered: bool) {
    let transcript = agent.transcript();
    // Triggers that a rewind kept are shown with the turn before, which may have nothing else.
    let spoken = transcript.iter().filter(|e| matches!(e.role, Role::User | Role::Assistant));
    let begun = Vec::from_iter(BTreeSet::from_iter(spoken.map(|entry| entry.turn)));
    let ended = Vec::from_iter(transcript.iter().filter(|e| e.status.is_some()).map(|e| e.turn));
    assert_eq!(begun, ended, "the turns that began are not those that ended");
    // A message may be left out only if the API refuses its content or its size.
    let is_doubted = world.oracle().has_culprit
        || transcript
            .iter()
            .any(|entry| entry.role == Role::Notice && entry.text.contains("large"));
    for message in transcript.iter().filter(|entry| entry.excluded && !is_doubted) {
        // The error may be in a later turn that resumed this message's.
        let later = transcript.iter().filter(|e| e.turn >= message.turn);
        let own = later.take_while(|e| e.turn == message.turn || e.role != Role::User);
        let errors = Vec::from_iter(own.filter_map(|e| e.error.as_ref()));
        let is_refusal =
            !errors.is_empty() && errors.iter().all(|it| it.message().contains("It did not work"));
        assert!(!is_refusal, "`{}` is left out for a fault that passed", message.text);
    }
    if let Some(broken) = world.oracle().promises.broken(agent, has_answered) {
        panic!("something that was acknowledged is lost: {broken}");
    }
}
