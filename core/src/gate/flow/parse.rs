//! Guards as JSON. Read by hand, so that a mistake gets a message in the guard's own terms.

use serde_json::Value;

use super::guard::{self, Confirmed, Expect, Guard};
use crate::util::{
    build::{IS_FULL, LACKING},
    json,
};

const NAMES: &str =
    "`confirmed`, `decided`, `is_set`, `eq`, `arg_eq`, `called_ok`, `all`, `any`, `not`";

impl TryFrom<Value> for Guard {
    type Error = String;

    fn try_from(json: Value) -> Result<Self, String> {
        if !IS_FULL {
            return Err(LACKING.into());
        }
        if json::is_deeper_than(&json, json::MAX_DEPTH) {
            return Err("the guard is nested too deeply".into());
        }
        parse(&json)
    }
}

fn parse(json: &Value) -> Result<Guard, String> {
    let only_field =
        json.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.iter().next());
    let (name, body) = match (json, only_field) {
        (Value::String(name), _) => (name, &Value::Null),
        (_, Some(field)) => field,
        _ => {
            return Err(format!(
                "a guard is \"confirmed\", or an object with one of the keys {NAMES}"
            ));
        }
    };
    let takes = |what: &str| format!("`{name}` takes {what}");
    let text = |value: &Value, what| value.as_str().map(str::to_owned).ok_or_else(|| takes(what));
    let list = || {
        body.as_array()
            .ok_or_else(|| takes("a list of guards"))?
            .iter()
            .map(parse)
            .collect::<Result<Vec<_>, _>>()
    };
    // `{ "a": 1, "b": 2 }` is short for both.
    let pairs = |what, one: &dyn Fn(&str, &Value) -> Result<Guard, String>| {
        let fields =
            body.as_object().filter(|fields| !fields.is_empty()).ok_or_else(|| takes(what))?;
        let mut guards =
            fields.iter().map(|(key, value)| one(key, value)).collect::<Result<Vec<_>, _>>()?;
        Ok(if guards.len() == 1 { guards.remove(0) } else { guard::all(guards) })
    };
    match name.as_str() {
        "confirmed" => confirmed(body).map(Guard::from),
        "decided" if body.is_string() => text(body, "").map(guard::decided),
        "decided" => pairs("a question's id, or { id: expected answer }", &|id, expected| {
            Ok(guard::expecting(id, expectation(expected)?))
        }),
        "is_set" => text(body, "a state key").map(guard::is_set),
        "eq" => pairs("{ state key: value }", &|key, value| Ok(guard::eq(key, value.clone()))),
        "arg_eq" => pairs("{ argument: state key }", &|argument, key| {
            Ok(guard::arg_eq(argument, text(key, "{ argument: state key }")?))
        }),
        "called_ok" => text(body, "a tool's name").map(guard::called_ok),
        "all" => list().map(guard::all),
        "any" => list().map(guard::any),
        "not" => parse(body).map(guard::not),
        _ => Err(format!("unknown variant `{name}`, expected one of {NAMES}")),
    }
}

fn confirmed(body: &Value) -> Result<Confirmed, String> {
    if !matches!(body, Value::Null | Value::Bool(true) | Value::Object(_)) {
        return Err("`confirmed` takes nothing, or { ask, wording, at_least }".into());
    }
    body.as_object().into_iter().flatten().try_fold(
        guard::confirmed(),
        |confirmed, (key, value)| match (key.as_str(), value) {
            ("wording", Value::String(wording)) => Ok(confirmed.wording(wording)),
            ("ask", &Value::Bool(asks)) => Ok(Confirmed { asks, ..confirmed }),
            ("ask", _) => Err("`ask` takes true or false".into()),
            ("wording", _) => Err("`wording` takes a string".into()),
            ("at_least" | "atLeast", _) => Ok(confirmed.at_least(number(key, value)?)),
            _ => Err(format!("unknown field `{key}`, expected `ask`, `wording` or `at_least`")),
        },
    )
}

fn expectation(json: &Value) -> Result<Expect, String> {
    match json {
        Value::Bool(expected) => Ok(Expect::Is(*expected)),
        Value::String(option) => Ok(Expect::Option(option.clone())),
        Value::Object(bounds) if !bounds.is_empty() => {
            let (mut at_least, mut at_most) = (None, None);
            for (key, value) in bounds {
                match key.as_str() {
                    "at_least" | "atLeast" => at_least = Some(number(key, value)?),
                    "at_most" | "atMost" => at_most = Some(number(key, value)?),
                    _ => {
                        return Err(format!(
                            "unknown field `{key}`, expected `at_least` or `at_most`"
                        ));
                    }
                }
            }
            Ok(Expect::Within { at_least, at_most })
        }
        _ => {
            Err("an expected answer is true, false, an option's name, or { at_least, at_most }"
                .into())
        }
    }
}

fn number(key: &str, value: &Value) -> Result<f64, String> {
    value.as_f64().ok_or_else(|| format!("`{key}` takes a number"))
}
