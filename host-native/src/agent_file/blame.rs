//! Finds the line that an error is about.
//!
//! Most errors start with the path of their key. But an error inside a guard or a rule names only
//! the guard or rule, and settings that are checked after the file is read give no path at all.

use serde_json::{Value, json};

use super::document::{Document, Place};

/// The line, and `message` with its place. `fails_alike` says whether a part of the file gives
/// the same error on its own.
pub fn locate(
    document: &Document,
    message: &str,
    fails_alike: impl Fn(&Value) -> bool,
) -> (usize, String) {
    let stated = message.split_once(": ").filter(|(path, _)| !around(document, path).is_root());
    let (mut path, problem) = stated.unwrap_or(("", message));
    let mut place = around(document, path);
    // What is missing has no place of its own.
    if !problem.starts_with("missing field") {
        let mut parts = parts(&document.root).filter(|(part, _)| is_within(part, path));
        if let Some((part, _)) = parts.find(|(_, alone)| fails_alike(alone)) {
            place = around(document, &part);
        }
        place = named(document, place, problem).unwrap_or(place);
        path = &place.path;
    }
    (place.line, if path.is_empty() { problem.into() } else { format!("{path}: {problem}") })
}

/// The place at `path`, or the nearest that would hold it.
fn around<'a>(document: &'a Document, path: &str) -> &'a Place {
    let holders = document.places.iter().filter(|place| is_within(path, &place.path));
    holders.max_by_key(|place| place.path.len()).expect("the root holds everything")
}

/// Each key of the top two levels as a file of its own, the inner ones first.
fn parts(root: &Value) -> impl Iterator<Item = (String, Value)> {
    root.as_object().into_iter().flatten().flat_map(|(key, value)| {
        let fields = value.as_object().into_iter().flatten();
        let inner =
            fields.map(move |(name, value)| (format!("{key}.{name}"), json!({key: {name: value}})));
        inner.chain([(key.clone(), json!({key: value}))])
    })
}

/// The key or value inside `outer` that `problem` quotes first.
fn named<'a>(document: &'a Document, outer: &Place, problem: &str) -> Option<&'a Place> {
    let name = problem.split(['`', '"']).nth(1)?;
    let is_key = |place: &Place| place.path.strip_suffix(name).is_some_and(|s| s.ends_with('.'));
    let inside = document.places.iter().filter(|place| is_within(&place.path, &outer.path));
    let matches = inside.filter(|place| is_key(place) || place.text.as_deref() == Some(name));
    matches.min_by_key(|place| place.path.matches(['.', '[']).count())
}

fn is_within(path: &str, outer: &str) -> bool {
    let is_step = |rest: &str| rest.is_empty() || rest.starts_with(['.', '[']);
    outer.is_empty() || path.strip_prefix(outer).is_some_and(is_step)
}

impl Place {
    fn is_root(&self) -> bool {
        self.path.is_empty()
    }
}
