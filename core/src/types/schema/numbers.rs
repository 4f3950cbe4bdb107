//! Numbers that cannot be held exactly.

use std::collections::HashSet;

use serde_json::{Number, Value};

use crate::util::json;

/// From here on, a float no longer holds every whole number.
const FIRST_GAP: f64 = (1_u64 << 53) as f64;
/// A float gives back any number of this many digits.
const EXACT_DIGITS: usize = 15;

/// The numbers that lost digits when a reply was read. The parsed values no longer show that.
pub(crate) type Rounded = HashSet<Number>;

/// Refuses a `value` that holds one of the `rounded`.
pub(crate) fn check_rounded(value: &Value, rounded: &Rounded) -> Result<(), String> {
    refuse(value, &|number| rounded.contains(number))
}

/// Refuses a whole number, such as a long id, that is held as a float and has too many digits for
/// that. `6.02e23` passes. `all_are_floats` is set where the value goes to JavaScript.
pub(super) fn check(value: &Value, all_are_floats: bool) -> Result<(), String> {
    refuse(value, &|number| {
        let is_large = number.as_f64().is_some_and(|number| number.abs() >= FIRST_GAP);
        is_large
            && (all_are_floats || number.is_f64())
            && json::significant(&json::text(number)).len() > EXACT_DIGITS
    })
}

fn refuse(value: &Value, is_inexact: &dyn Fn(&Number) -> bool) -> Result<(), String> {
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| refuse(item, is_inexact)),
        Value::Object(fields) => fields.values().try_for_each(|it| refuse(it, is_inexact)),
        Value::Number(number) if is_inexact(number) => Err(inexact(&json::text(number))),
        _ => Ok(()),
    }
}

pub(super) fn inexact(number: &str) -> String {
    format!(
        "the number near {number} has more digits than can be held exactly; \
         give it as a string if the schema allows that"
    )
}
