//! The strict mock, saying whatever the dice say.

use mock_gemini::{Request, StreamReply};

use super::{
    tools,
    world::{Hazard, World},
};
use crate::support::*;

pub const FAULTS: &[&str] = &[
    "429",
    "429 for an hour",
    "503",
    "400",
    "402",
    "empty reply",
    "malformed call",
    "output cap",
    "safety stop",
    "reply to be continued",
];

pub fn mock(world: &World) -> Mock {
    let (mock, world) = (Mock::new(), world.clone());
    mock.configure(|settings| settings.context_limit = world.dice.pick(&[None, None, Some(600)]));
    mock.respond_with(move |request| match world.fault(Hazard::Api, FAULTS) {
        Some(fault) => failure(&world, fault),
        None if world.is_calm() || is_for_summary(request) || world.dice.one_in(2) => {
            words(&world).stop().end()
        }
        None => calls(&world),
    });
    mock
}

fn is_for_summary(request: &Request) -> bool {
    request.last_user_text().starts_with("Summary so far")
}

fn words(world: &World) -> StreamReply {
    let dice = &world.dice;
    let start = if dice.one_in(3) { Reply::stream().thought("Hm") } else { Reply::stream() };
    // Characters of several bytes, for the network and the disk to cut through.
    (0..=dice.below(2)).fold(start, |reply, _| reply.text(format!("予約{}🦀", dice.below(100))))
}

fn calls(world: &World) -> Reply {
    let dice = &world.dice;
    let call = |_| (dice.pick(tools::NAMES), json!({"order": dice.below(1 << 40)}));
    let calls = Vec::from_iter((0..=dice.below(3)).map(call));
    if dice.one_in(2) {
        return Reply::calls(calls);
    }
    calls.into_iter().fold(words(world), |reply, (name, args)| reply.call(name, args)).stop().end()
}

fn failure(world: &World, fault: &str) -> Reply {
    let busy = |delay| json!({"error": {"code": 429, "details": [{"retryDelay": delay}]}});
    match fault {
        "429" => Reply::error(429, busy("2s")),
        "429 for an hour" => Reply::error(429, busy("3600s")),
        "empty reply" => Reply::stream().thought("Hm").stop().end(),
        "malformed call" => Reply::stream().finish("MALFORMED_FUNCTION_CALL").end(),
        "output cap" => words(world).call("book", json!({})).finish("MAX_TOKENS").end(),
        "safety stop" => words(world).finish("SAFETY").end(),
        "reply to be continued" => words(world).finish("CONTINUATION").end(),
        status => Reply::api_error(status.parse().unwrap(), "It did not work"),
    }
}
