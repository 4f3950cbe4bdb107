//! Numbers that cannot be held exactly.

use serde_json::Value;

use crate::util::json;

/// From here on, a float no longer holds every whole number.
const FIRST_GAP: f64 = (1_u64 << 53) as f64;
/// A float gives back any number of this many digits.
const EXACT_DIGITS: usize = 15;

/// Refuses a whole number, such as a long id, that is a float and has too many digits for one.
/// `6.02e23` passes. In JavaScript, `all_are_floats`.
pub(super) fn check(value: &Value, all_are_floats: bool) -> Result<(), String> {
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| check(item, all_are_floats)),
        Value::Object(fields) => fields.values().try_for_each(|it| check(it, all_are_floats)),
        Value::Number(number) if all_are_floats || number.is_f64() => {
            let text = json::text(number);
            let digits = text.split('e').next().unwrap_or_default().replace(['-', '.'], "");
            let is_large = number.as_f64().is_some_and(|number| number.abs() >= FIRST_GAP);
            if is_large && digits.trim_end_matches('0').len() > EXACT_DIGITS {
                return Err(inexact(&text));
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

pub(super) fn inexact(number: &str) -> String {
    format!(
        "the number near {number} has more digits than can be held exactly; \
         give it as a string if the schema allows that"
    )
}
