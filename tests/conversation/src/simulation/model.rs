//! The strict mock, with random replies and faults.

use std::sync::Mutex;

use mock_gemini::{Request, StreamReply};

use super::{
    tools,
    user::ODD,
    world::{Hazard, World},
};
use crate::support::*;

pub const FAULTS: &[&str] = &[
    "429",
    "429 for an hour",
    "503",
    "passing 400s",
    "passing 500s",
    "402",
    "empty reply",
    "malformed call",
    "call as text",
    "output cap",
    "safety stop",
    "reply to be continued",
];

/// The ways in which the model continues an answer that was cut off.
pub const SEQUELS: &[&str] = &["goes on", "repeats its last words", "starts over"];

/// A run of requests that are refused whatever they hold.
#[derive(Default)]
struct Outage {
    status: u16,
    left: usize,
    /// The last turn that had an outage. Two in one turn could look as if its message caused them.
    turn: Option<u64>,
}

pub fn mock(world: &World) -> Mock {
    let (mock, world, outage) = (Mock::new(), world.clone(), Mutex::new(Outage::default()));
    mock.configure(|settings| settings.context_limit = world.dice.pick(&[None, None, Some(600)]));
    mock.respond_with(move |request| {
        let (mut outage, turn) = (outage.lock().unwrap(), Some(world.oracle().latest_turn));
        let fault = world.fault(Hazard::Api, FAULTS);
        if let Some(kind @ ("passing 400s" | "passing 500s")) = fault
            && outage.left == 0
            && outage.turn != turn
        {
            outage.status = if kind == "passing 400s" { 400 } else { 500 };
            outage.left = world.dice.pick(&[1, 2, 3, 4, 12]);
        }
        if outage.left > 0 && !world.is_calm() {
            (outage.left, outage.turn) = (outage.left - 1, turn);
            return Reply::api_error(outage.status, "It did not work");
        }
        if !is_for_summary(request) && context(request).concat().contains(ODD) {
            world.note("lasting 400", "");
            return Reply::api_error(400, "It did not work");
        }
        let is_continued = request.generate_content().get("continuationToken").is_some()
            || context(request).last().is_some_and(|last| last.starts_with("model"));
        match fault.and_then(|fault| failure(&world, fault)) {
            Some(reply) if !is_continued || fault != Some("empty reply") => reply,
            _ if is_for_summary(request) => Reply::text("Gist"),
            _ if !is_continued && request.last_user_text().contains("was cut off") => {
                sequel(&world, request)
            }
            _ if world.is_calm() || world.dice.one_in(2) => answer(words(&world)),
            _ => calls(&world),
        }
    });
    mock
}

/// A whole answer ends in a full stop, so that the oracle can tell it from half of one.
fn answer(words: StreamReply) -> Reply {
    words.text("。").stop().end()
}

fn sequel(world: &World, request: &Request) -> Reply {
    let contents = request.generate_content()["contents"].as_array().unwrap();
    let parts = contents[contents.len() - 2]["parts"].as_array().unwrap().iter();
    let said =
        parts.filter(|part| part["thought"] != true).filter_map(|part| part["text"].as_str());
    let said = String::from_iter(said);
    let is_whole = said.ends_with('。');
    let way = world.dice.pick(&SEQUELS[usize::from(is_whole)..]);
    world.note(way, "");
    let repeated = match way {
        "starts over" => &said,
        "repeats its last words" => &said[said.rfind("予約").unwrap_or(0)..],
        _ => "",
    };
    // An event for each word, so that the network can cut the repeat too.
    let reply = repeated.split_inclusive('🦀').fold(Reply::stream(), StreamReply::text);
    if is_whole { reply.stop().end() } else { answer(reply.text(word(world))) }
}

fn is_for_summary(request: &Request) -> bool {
    request.last_user_text().starts_with("Summary so far")
}

fn words(world: &World) -> StreamReply {
    let dice = &world.dice;
    let start = if dice.one_in(3) { Reply::stream().thought("Hm") } else { Reply::stream() };
    (0..=dice.below(2)).fold(start, |reply, _| reply.text(word(world)))
}

/// A unique word, in multi-byte characters for the network and the disk to cut through.
fn word(world: &World) -> String {
    format!("予約{}🦀", world.dice.below(1 << 40))
}

fn calls(world: &World) -> Reply {
    let dice = &world.dice;
    let call = |_| (dice.pick(tools::NAMES), json!({"order": dice.below(1 << 40), "rush": true}));
    let mut calls = Vec::from_iter((0..=dice.below(3)).map(call));
    let repeated = world.oracle().repeatable.pop();
    if let Some((name, args)) = &repeated {
        world.note("repeats a call", name);
        calls.push((name, args.clone()));
    }
    if dice.one_in(2) {
        return Reply::calls(calls);
    }
    calls.into_iter().fold(words(world), |reply, (name, args)| reply.call(name, args)).stop().end()
}

fn failure(world: &World, fault: &str) -> Option<Reply> {
    let busy = |delay| json!({"error": {"code": 429, "details": [{"retryDelay": delay}]}});
    Some(match fault {
        "passing 400s" | "passing 500s" => return None,
        "call as text" => words(world).text("\ncall:default_api:book{order:1}").stop().end(),
        "429" => Reply::error(429, busy("2s")),
        "429 for an hour" => Reply::error(429, busy("3600s")),
        "empty reply" => Reply::stream().thought("Hm").stop().end(),
        "malformed call" => Reply::stream().finish("MALFORMED_FUNCTION_CALL").end(),
        "output cap" => words(world).call("book", json!({})).finish("MAX_TOKENS").end(),
        "safety stop" => words(world).finish("SAFETY").end(),
        "reply to be continued" => words(world).finish("CONTINUATION").end(),
        status => Reply::api_error(status.parse().unwrap(), "It did not work"),
    })
}
