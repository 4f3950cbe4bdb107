//! The application's code: tools, hooks and a person who approves.

use std::{future::pending, panic};

use turnkeep::host::Runtime;

use super::{
    questions::LAPSE,
    world::{Hazard, World},
};
use crate::support::*;

/// What the model calls.
pub const NAMES: &[&str] = &[
    "book",
    "book",
    "look",
    "look",
    "voucher",
    "pay",
    "pay",
    "escalate",
    "compact_context",
    "no_such_tool",
];

pub const FAULTS: &[&str] = &[
    "tool fails",
    "tool loses its response",
    "tool panics",
    "tool is slow",
    "tool hangs",
    "tool gives up",
    "tool floods",
];

/// The model leaves `copies` out, and adds a field that this does not have.
#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Order {
    order: u64,
    #[serde(default)]
    copies: u32,
}

pub fn add_to(config: Config, world: &World) -> Config {
    let tool = |name: &'static str| {
        let world = world.clone();
        let run = move |order: Order, context| work(world.clone(), name, json!(order), context);
        Tool::typed(name, "A tool for tests", run).timeout(secs(6))
    };
    let person = world.clone();
    let config = config
        .tool(tool("book"))
        .tool(tool("look").read_only())
        .tool(tool("voucher").once())
        .tool(tool("pay").rule(Rule::Ask))
        .tool(tool("escalate").approver("staff"))
        .tool(Tool::compact_context())
        .pending_timeout(LAPSE);
    let config = match world.dice.one_in(2) {
        true => config.on_permission_later(),
        false => config.on_permission(move |request| handle(person.clone(), request.id)),
    };
    if world.dice.one_in(3) { config.hooks(hooks(world)) } else { config }
}

async fn work(
    world: World,
    name: &str,
    args: Value,
    context: ToolContext,
) -> Result<Value, BoxError> {
    let (id, key) = (context.call_id(), context.idempotency_key());
    world.note("tool starts", format_args!("{name} {id}"));
    let is_stored = world.file().holds(key);
    world.oracle().require(is_stored, "a tool starts before its start is stored");
    if world.oracle().tool_started(name, id, key, &args) {
        world.note("starts on an answer", id);
    }

    let fault = world.fault(Hazard::Tool, FAULTS);
    world.pause(30).await;
    match fault {
        Some("tool fails") => {
            world.oracle().not_done.insert(id.into());
            return Err(Error::new(ErrorKind::NotDone, "no table").into());
        }
        Some("tool loses its response") => return Err("the connection was reset".into()),
        Some("tool panics") => panic::resume_unwind(Box::new("no floor")),
        Some("tool is slow") => world.scheduler.sleep(secs(1) + world.dice.delay(9_000)).await,
        Some("tool hangs") => pending().await,
        Some("tool gives up") => {
            context.signal().cancelled().await;
            return Err("told to stop".into());
        }
        Some("tool floods") => return Ok("x".repeat(5_000).into()),
        _ => {}
    }
    context.progress("nearly");
    context.state().set(name, &args["order"])?;
    Ok(args["order"].clone())
}

async fn handle(world: World, id: String) -> Result<Verdict, BoxError> {
    let verdict = verdict(world.clone()).await?;
    if verdict == Verdict::Allow {
        world.oracle().questions.handler_approves(&id);
    }
    Ok(verdict)
}

async fn verdict(world: World) -> Result<Verdict, BoxError> {
    world.pause(300).await;
    let refuses = !world.is_calm() && world.dice.one_in(6);
    Ok(if refuses { Verdict::refuse("not now") } else { Verdict::Allow })
}

fn hooks(world: &World) -> Hooks {
    let [a, b, c, d] = std::array::from_fn(|_| world.clone());
    Hooks::new()
        .before_turn(move |prompt| {
            let verdict = verdict(a.clone());
            // A trigger that is refused would count as lost.
            async move {
                let verdict = verdict.await?;
                Ok(if prompt.origin == Origin::User { verdict } else { Verdict::Allow })
            }
        })
        .before_tool(move |_| verdict(b.clone()))
        .after_tool(move |_| observe(c.clone()))
        .after_turn(move |_| observe(d.clone()))
}

async fn observe(world: World) -> Result<(), BoxError> {
    world.note("hook", "");
    world.pause(world.dice.pick(&[30, 30, 5_000])).await;
    Ok(())
}
