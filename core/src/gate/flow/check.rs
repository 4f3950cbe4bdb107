//! Load-time checks: a guard or flow that could never work is refused, with its place.

use std::collections::BTreeSet;

use super::{
    Flow, Transition,
    guard::{Condition, Confirmed, Expect, Guard},
};
use crate::{
    Decision, Error, ErrorKind, Question, Result,
    gate::{decisions::question::NONE, policy::Gate},
    util::build::{IS_FULL, LACKING},
};

/// Checks every guard of `gate`, and its flow.
pub(crate) fn check(gate: &Gate) -> Result<()> {
    if !IS_FULL {
        let has_guard = gate.tools.iter().any(|tool| !tool.guards.is_empty())
            || gate.rules.iter().any(|(_, rule)| rule.guard().is_some());
        let needs_it = has_guard || gate.flow.is_some() || gate.uses_judge();
        return if needs_it { Err(ErrorKind::Config.because(LACKING)) } else { Ok(()) };
    }
    gate.decisions.check()?;
    // The tools' guards come last, since they may include a rule's, whose errors belong to that
    // rule.
    let by_pattern =
        gate.rules.iter().map(|(it, rule)| (format!("rules.{it}"), rule.guard().cloned()));
    let own = gate.tools.iter().map(|it| (format!("tools.{}", it.name()), gate.policy(it).guard));
    for (place, guard) in by_pattern.chain(own) {
        if let Some(guard) = guard {
            check_guard(&guard, gate).map_err(|problem| at(&format!("{place}.when"), &problem))?;
        }
    }
    gate.flow.as_ref().map_or(Ok(()), |flow| check_flow(flow, gate))
}

fn check_flow(flow: &Flow, gate: &Gate) -> Result<()> {
    if flow.stages.is_empty() {
        return Err(at("flow.stages", "a flow needs at least one stage"));
    }
    check_transitions("flow", &flow.next, flow, gate)?;
    for (index, stage) in flow.stages.iter().enumerate() {
        let place = format!("flow.stages[{index}]");
        if stage.id.trim().is_empty()
            || flow.stages[..index].iter().any(|earlier| earlier.id == stage.id)
        {
            return Err(at(
                &format!("{place}.id"),
                &format!("`{}` is blank or used twice", stage.id),
            ));
        }
        for (index, pattern) in stage.tools.iter().flatten().enumerate() {
            if !gate.knows(pattern) {
                return Err(at(&format!("{place}.tools[{index}]"), &no_tool(pattern, gate)));
            }
        }
        check_transitions(&place, &stage.next, flow, gate)?;
    }

    let mut reached = BTreeSet::new();
    let mut frontier = vec![&flow.stages[0]];
    while let Some(stage) = frontier.pop() {
        if reached.insert(stage.id.clone()) {
            frontier
                .extend(flow.transitions(stage).filter_map(|transition| flow.find(&transition.to)));
        }
    }
    match flow.stages.iter().position(|stage| !reached.contains(&stage.id)) {
        Some(index) => {
            let problem = format!("no transition leads to stage `{}`", flow.stages[index].id);
            Err(at(&format!("flow.stages[{index}].id"), &problem))
        }
        None => Ok(()),
    }
}

fn check_transitions(
    owner: &str,
    transitions: &[Transition],
    flow: &Flow,
    gate: &Gate,
) -> Result<()> {
    for (index, Transition { to, when }) in transitions.iter().enumerate() {
        let place = format!("{owner}.next[{index}]");
        if flow.find(to).is_none() {
            let problem =
                undeclared("stage", to, flow.stages.iter().map(|stage| stage.id.as_str()));
            return Err(at(&format!("{place}.to"), &problem));
        }
        let needs_call =
            |condition| matches!(condition, &Condition::Confirmed(_) | &Condition::ArgEq { .. });
        let checked = match when.conditions().into_iter().any(needs_call) {
            true => {
                Err("`confirmed` and `arg_eq` are about a call, and a transition has none".into())
            }
            false => check_guard(when, gate),
        };
        checked.map_err(|problem| at(&format!("{place}.when"), &problem))?;
    }
    Ok(())
}

fn check_guard(guard: &Guard, gate: &Gate) -> Result<(), String> {
    let conditions = guard.conditions();
    if conditions.iter().filter(|condition| matches!(condition, Condition::Confirmed(_))).count()
        > 1
    {
        return Err("a guard can hold only one `confirmed`".into());
    }
    conditions.into_iter().try_for_each(|condition| match condition {
        Condition::Confirmed(Confirmed { wording, threshold, .. }) => {
            let question = Decision::new(Question::boolean(wording.as_deref().unwrap_or("?")));
            threshold.iter().copied().fold(question, Decision::at_least).check()
        }
        Condition::Decided { question, expect } => match gate.decisions.get(question) {
            Some(decision) => {
                check_expectation(decision, expect).map_err(|why| format!("`{question}` {why}"))
            }
            None => Err(undeclared(
                "question",
                question,
                gate.decisions.bank().keys().map(String::as_str),
            )),
        },
        Condition::CalledOk(tool) if tool.contains('*') || !gate.knows(tool) => {
            Err(no_tool(tool, gate))
        }
        Condition::Eq { value, .. } if value.is_null() => {
            Err("no state value is null; use `not` with `is_set`".into())
        }
        Condition::All(guards) | Condition::Any(guards) if guards.is_empty() => {
            Err("`all` and `any` need at least one guard".into())
        }
        Condition::Not(inner) if inner.consent().is_some() => {
            Err("`confirmed` under `not` would run the tool because the user did not agree".into())
        }
        _ => Ok(()),
    })
}

fn check_expectation(decision: &Decision, expect: &Expect) -> Result<(), String> {
    match (decision.question(), expect) {
        (_, Expect::Is(true)) | (Question::Boolean { .. }, Expect::Is(false)) => Ok(()),
        (Question::Choice { .. }, Expect::Is(false)) if decision.none.is_some() => Ok(()),
        (_, Expect::Is(false)) => Err("can never be `no` or `none`".into()),
        (Question::Choice { .. }, Expect::Option(name))
            if name == NONE && decision.none.is_some() =>
        {
            Err("answers `none` for its none option; expect `false` instead".into())
        }
        (Question::Choice { options, .. }, Expect::Option(name)) => {
            let names = || options.iter().map(|(name, _)| name.as_str());
            let is_offered =
                decision.options_from.is_some() || names().any(|offered| offered == name);
            if is_offered {
                Ok(())
            } else {
                Err(format!("has an {}", undeclared("option", name, names())))
            }
        }
        (_, Expect::Option(_)) => Err("is not a choice, so it has no options".into()),
        (Question::Score { levels, .. }, Expect::Within { at_least, at_most }) => {
            let top = (levels.len() - 1) as f64;
            let (low, high) = (at_least.unwrap_or(0.0), at_most.unwrap_or(top));
            let can_be_met = low <= high && low <= top && high >= 0.0;
            if can_be_met {
                Ok(())
            } else {
                Err(format!("scores from 0 to {}, so the bounds cannot be met", levels.len() - 1))
            }
        }
        (_, Expect::Within { .. }) => Err("is not a score, so it has no bounds".into()),
    }
}

fn no_tool(name: &str, gate: &Gate) -> String {
    undeclared("tool", name, gate.tools.iter().map(|tool| tool.name()))
}

fn undeclared<'a>(kind: &str, name: &str, declared: impl Iterator<Item = &'a str>) -> String {
    match declared.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => format!("unknown {kind} `{name}`, and none is declared"),
        names => format!("unknown {kind} `{name}`, expected one of {names}"),
    }
}

fn at(place: &str, problem: &str) -> Error {
    ErrorKind::Config.because(format!("{place}: {problem}"))
}
