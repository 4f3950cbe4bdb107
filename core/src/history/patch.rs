//! Changes to parts of a state value, so that a value which grows is not logged whole each time.

use std::mem;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::entry::Entry;
use crate::util::json::{self, Object};

/// About what a patch takes in the log, besides its path and its value.
const PATCH_BYTES: usize = 50;
/// How far a window on a list, such as its last 100 items, is expected to move at once.
const MAX_SLIDE: usize = 32;

/// `value` takes the place of what is at `path` or, with a `range`, of that part of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Patch {
    /// Field names and indexes.
    path: Vec<Value>,
    /// Where it starts and ends, in items, fields or bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<Vec<usize>>,
    value: Value,
}

/// The shorter of the entries that give `key` the value `new`, or none if it has that already.
pub(crate) fn change(state: &Object, key: &str, new: Value) -> Option<Entry> {
    let mut patches = Vec::new();
    compare(state.get(key).unwrap_or(&Value::Null), &new, &mut Vec::new(), &mut patches);
    let size = |patch: &Patch| {
        PATCH_BYTES + patch.path.iter().chain([&patch.value]).map(json::text_len).sum::<usize>()
    };
    match patches.iter().map(size).sum::<usize>() {
        0 => None,
        size if size < json::text_len(&new) => Some(Entry::StatePatch { key: key.into(), patches }),
        _ => Some(Entry::State { key: key.into(), value: new }),
    }
}

impl Patch {
    pub fn whole(value: Value) -> Self {
        Self { path: Vec::new(), range: None, value }
    }

    /// Changes the value of `key`, and gives the patch that undoes it. `None` if it does not fit.
    pub fn apply(self, state: &mut Object, key: &str) -> Option<Self> {
        let Self { path, range, value } = self;
        if path.is_empty() && range.is_none() {
            let previous = match value {
                Value::Null => state.shift_remove(key),
                value => state.insert(key.to_owned(), value),
            };
            return Some(Self::whole(previous.unwrap_or_default()));
        }
        // Patches must not add up to a value that is too deep to be logged whole.
        if json::is_deeper_than(&value, json::MAX_DEPTH.checked_sub(path.len())?) {
            return None;
        }
        let target = path.iter().try_fold(state.get_mut(key)?, |parent, step| match step {
            Value::String(name) => parent.get_mut(name),
            index => parent.get_mut(usize::try_from(index.as_u64()?).ok()?),
        })?;
        match range.as_deref() {
            None => Some(Self { path, range, value: mem::replace(target, value) }),
            Some(&[start, end]) if start <= end => {
                let (added, value) = splice(target, start, end, value)?;
                Some(Self { path, range: Some(vec![start, start + added]), value })
            }
            Some(_) => None,
        }
    }
}

/// Gives how much was put in, and what was taken out.
fn splice(target: &mut Value, start: usize, end: usize, new: Value) -> Option<(usize, Value)> {
    match (target, new) {
        (Value::Array(items), Value::Array(new)) if end <= items.len() => {
            Some((new.len(), items.splice(start..end, new).collect()))
        }
        (Value::String(text), Value::String(new)) => {
            let removed = text.get(start..end)?.into();
            text.replace_range(start..end, &new);
            Some((new.len(), removed))
        }
        (Value::Object(fields), Value::Object(new)) if end <= fields.len() => {
            let names: Vec<_> = fields.keys().skip(start).take(end - start).cloned().collect();
            let mut removed = Object::new();
            for name in names {
                removed.extend(fields.shift_remove_entry(&name));
            }
            if new.keys().any(|name| fields.contains_key(name)) {
                return None;
            }
            let added = new.len();
            for (index, (name, value)) in (start..).zip(new) {
                fields.shift_insert(index, name, value);
            }
            Some((added, removed.into()))
        }
        _ => None,
    }
}

/// Adds the patches that make `new` of `old`.
fn compare(old: &Value, new: &Value, path: &mut Vec<Value>, patches: &mut Vec<Patch>) {
    if let (Value::Array(old), Value::Array(new)) = (old, new)
        && let Some(splices) = slide(old, new)
    {
        let patch = |(start, end, items): Splice| Patch {
            path: path.clone(),
            range: Some(vec![start, end]),
            value: items.into(),
        };
        return patches.extend(splices.map(patch));
    }
    let mut compare_at = |step: Value, old, new| {
        path.push(step);
        compare(old, new, path, patches);
        path.pop();
    };
    let (range, value) = match (old, new) {
        _ if old == new => return,
        (Value::Array(old), Value::Array(new)) => {
            let (head, tail) = common_ends(old, new);
            // What lies between them may be the same items, each changed a little.
            let paired = old.len().min(new.len()) - tail;
            (head..paired).for_each(|index| compare_at(index.into(), &old[index], &new[index]));
            if old.len() == new.len() {
                return;
            }
            (Some(vec![paired, old.len() - tail]), new[paired..new.len() - tail].into())
        }
        (Value::Object(old), Value::Object(new)) => {
            let [old_names, names] = [old, new].map(|fields| Vec::from_iter(fields.keys()));
            let (head, tail) = common_ends(&old_names, &names);
            let (kept, added) = (&names[..head], &names[head..names.len() - tail]);
            for &name in kept.iter().chain(&names[names.len() - tail..]) {
                compare_at(name.as_str().into(), &old[name], &new[name]);
            }
            if old_names == names {
                return;
            }
            let added = added.iter().map(|&name| (name.clone(), new[name].clone()));
            (Some(vec![head, old.len() - tail]), added.collect())
        }
        (Value::String(old), Value::String(new)) => {
            let (head, tail) = common_ends(old.as_bytes(), new.as_bytes());
            let start = json::floor_boundary(new, head);
            let end = (new.len() - tail..).find(|&end| new.is_char_boundary(end)).unwrap_or(start);
            (Some(vec![start, old.len() - (new.len() - end)]), new[start..end].into())
        }
        _ => (None, new.clone()),
    };
    patches.push(Patch { path: path.clone(), range, value });
}

type Splice<'a> = (usize, usize, &'a [Value]);

/// The changes at the two ends, if `old` has lost items at one and gained others at the other.
fn slide<'a>(old: &[Value], new: &'a [Value]) -> Option<[Splice<'a>; 2]> {
    let (head, tail) = common_ends(old, new);
    if head + tail == old.len().min(new.len()) {
        return None;
    }
    (1..=MAX_SLIDE.min(old.len() / 2)).find_map(|lost| {
        let kept = old.len() - lost;
        match new.strip_prefix(&old[lost..]) {
            Some(gained) => Some([(old.len(), old.len(), gained), (0, lost, &[][..])]),
            None => Some([(kept, old.len(), &[][..]), (0, 0, new.strip_suffix(&old[..kept])?)]),
        }
    })
}

/// How many items the two share at their start, and how many more at their end.
fn common_ends<T: PartialEq>(old: &[T], new: &[T]) -> (usize, usize) {
    let is_same = |(old, new): &(&T, &T)| old == new;
    let head = old.iter().zip(new).take_while(is_same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(is_same).count();
    (head, tail)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn patches_make_any_value_of_any_other_and_are_undone_exactly() {
        let values = [
            json!(1),
            json!("é😀è"),
            json!("è😁é"),
            json!("aéa"),
            json!([]),
            json!([1, [2], 3]),
            json!([0, 1, [2, 5], 3, 3]),
            json!([3]),
            json!([[2], 3, 4, 5]),
            json!([9, 1, [2]]),
            json!({}),
            json!({"a": 1, "b": {"c": "x"}, "d": null}),
            json!({"z": 0, "a": 2, "b": {"c": "xy"}, "d": []}),
            json!({"d": 1, "b": {}}),
        ];
        for (old, new) in values.iter().flat_map(|old| values.iter().map(move |new| (old, new))) {
            let (mut state, mut patches) = (json::object([("key", old.clone())]), Vec::new());
            compare(old, new, &mut Vec::new(), &mut patches);

            let undos = Vec::from_iter(patches.into_iter().map(|it| it.apply(&mut state, "key")));
            assert_eq!(json::text(&state["key"]), json::text(new), "from {old}");
            undos.into_iter().rev().for_each(|undo| drop(undo.unwrap().apply(&mut state, "key")));
            assert_eq!(json::text(&state["key"]), json::text(old), "back from {new}");
        }
    }
}
