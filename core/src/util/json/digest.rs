//! Tells whether two values mean the same.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use super::to_bytes;
use crate::util::gather::gather;

/// A 64-bit FNV-1a hash of `value` as JSON. Digests are saved, so this must never change.
///
/// It need not resist attack: digests that collide can only have a call refused as a duplicate.
pub(crate) fn digest(value: &(impl Serialize + ?Sized)) -> String {
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", to_bytes(value).iter().fold(0xcbf2_9ce4_8422_2325, mix))
}

/// A digest that key order, `2.0` for `2`, and empty fields do not change.
pub(crate) fn canonical_digest(value: &Value) -> String {
    digest(&canonical(value, true))
}

/// Equality, with `2.0` the same as `2`.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    canonical(a, false) == canonical(b, false)
}

fn canonical(value: &Value, drops_empty: bool) -> Value {
    let is_empty = |value: &Value| match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    };
    match value {
        Value::Number(number) if number.is_f64() => match number.as_f64() {
            Some(whole) if whole == whole as i64 as f64 => (whole as i64).into(),
            _ => value.clone(),
        },
        Value::Array(items) => items.iter().map(|item| canonical(item, drops_empty)).collect(),
        Value::Object(fields) => {
            let keys: BTreeSet<String> = gather(fields.keys().cloned());
            let fields = keys.iter().map(|key| (key.clone(), canonical(&fields[key], drops_empty)));
            fields.filter(|(_, value)| !(drops_empty && is_empty(value))).collect()
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_real_difference_changes_the_canonical_digest() {
        let digest = canonical_digest(&json!({"guests": 2, "time": "19:00"}));
        let padded =
            json!({"time": "19:00", "note": " ", "guests": 2.0, "more": {"tags": [], "x": null}});
        assert_eq!(canonical_digest(&padded), digest);
        assert_ne!(canonical_digest(&json!({"guests": 2.5, "time": "19:00"})), digest);
        assert_ne!(
            canonical_digest(&json!({"guests": 2, "time": "19:00", "outside": false})),
            digest
        );
    }

    #[test]
    fn saved_digests_keep_their_value() {
        // FNV-1a's published value for the one byte `1`.
        assert_eq!(digest(&1), "af63ac4c86019afc");
    }
}
