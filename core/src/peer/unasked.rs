//! What the gate would have said to a call that an agent made without asking.

use crate::{
    ToolCall,
    gate::{
        flow::evaluate::{Finding, Truth},
        policy::covers,
    },
    session::{
        admission::{DENIED, Detail, NEEDS_APPROVAL},
        turn::ActiveTurn,
    },
};

/// The kinds of call that no agent asks about.
pub(super) const LOOKING: [&str; 3] = ["acp:read", "acp:search", "acp:think"];
/// These leave the machine as it was. A new mode is checked by itself.
const HARMLESS: [&str; 2] = ["acp:fetch", "acp:switch_mode"];

/// Why `call` would not have been admitted. It is too late to ask a person or the judge.
pub(super) async fn objection(
    turn: &ActiveTurn,
    call: &ToolCall,
    detail: &Detail,
    only_looks: bool,
) -> Option<String> {
    let (setup, name) = (&turn.session.setup, call.name.as_str());
    let tool = setup.gate.tool(name)?;
    let patterns = || setup.gate.rules.iter().map(|(it, _)| it).filter(|it| covers(it, name));
    // An agent may look without asking, unless a rule singles out that kind of call.
    if LOOKING.contains(&name) && patterns().all(|pattern| covers(pattern, "acp:")) {
        return None;
    }
    let policy = setup.gate.policy(tool);
    let denial = policy.is_denied.then(|| DENIED.into());
    if let Some(reason) = turn.gatekeeper().bar(call, tool).or(denial).or(detail.mismatch.clone()) {
        return Some(reason);
    }
    if let Some(guard) = &policy.guard {
        let consent = Finding::new(Truth::False, "the user's consent was not checked");
        let Finding { truth, because } = turn.decider().evaluate(guard, &call.args, consent);
        if truth != Truth::True {
            return Some(because);
        }
    }
    let (has_rule, changes) =
        (patterns().next().is_some(), !(only_looks || HARMLESS.contains(&name)));
    let needs_approval = match setup.gate.standing_answer {
        Some(true) => false,
        Some(false) => has_rule || changes,
        None => has_rule,
    };
    if policy.asks && needs_approval {
        return Some(NEEDS_APPROVAL.into());
    }
    turn.cancel.guard(setup.hooks.screen_tool(&setup.host, call)).await?.err()
}
