//! The values of the calls that are being judged, so that the judge sees where they come from.

use std::ops::Range;

use serde_json::Value;

use crate::util::json::{self, floor_boundary};

const MAX_VALUES: usize = 50;
/// A longer value is prose, not something that was looked up.
const MAX_VALUE_BYTES: usize = 300;
const PLACES_PER_VALUE: usize = 3;
const PLACES_PER_TEXT: usize = 8;
/// How much is shown on each side of a value: at least the first of these, and up to the second to
/// reach the end of its record.
const CONTEXT_BYTES: usize = 500;
const RECORD_BYTES: usize = 2_000;

/// The values as JSON spells them. The longest come first, being the likeliest to be ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Focus(Vec<String>);

impl Focus {
    pub fn add(&mut self, args: &Value) {
        let text = match args {
            Value::Array(items) => return items.iter().for_each(|item| self.add(item)),
            Value::Object(fields) => return fields.values().for_each(|field| self.add(field)),
            Value::String(_) | Value::Number(_) => json::text(args).trim_matches('"').to_owned(),
            _ => return,
        };
        if (1..=MAX_VALUE_BYTES).contains(&text.len()) && !self.0.contains(&text) {
            self.0.insert(self.0.partition_point(|other| other.len() >= text.len()), text);
            self.0.truncate(MAX_VALUES);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.places(text).next().is_some()
    }

    /// `text` if it is within `limit`. Otherwise it gives that much of the two ends, since a
    /// correction often comes last, and also the places that hold the values.
    pub fn excerpt(&self, text: &str, limit: usize) -> String {
        if text.len() <= limit {
            return text.into();
        }
        let mut kept = vec![0..limit / 2, text.len() - limit / 2..text.len()];
        for place in self.places(text).take(PLACES_PER_TEXT) {
            let (before, after) = (text[..place.start].bytes().rev(), text[place.end..].bytes());
            let start = place.start.saturating_sub(reach(before, b'{'));
            let around = start..place.end + reach(after, b'}');
            kept.insert(kept.partition_point(|other| other.start < around.start), around);
        }
        let (mut excerpt, mut shown) = (String::new(), 0);
        for range in kept {
            let [start, end] =
                [range.start, range.end].map(|at| floor_boundary(text, at).max(shown));
            if start > shown {
                excerpt += " […] ";
            }
            excerpt += &text[start..end];
            shown = end;
        }
        excerpt
    }

    /// Where `text` has a value that is not just a part of a longer word or number.
    fn places(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        // In a string of several lines, a value may follow the two characters `\n`.
        let is_apart = |place: &Range<usize>| {
            let (before, after) = (&text[..place.start], &text[place.end..]);
            let is_word = |c: char| c.is_ascii_alphanumeric();
            let follows_escape = before.as_bytes().iter().nth_back(1) == Some(&b'\\');
            (follows_escape || !before.ends_with(is_word)) && !after.starts_with(is_word)
        };
        self.0.iter().flat_map(move |value| {
            let places = text.match_indices(value.as_str()).map(|(at, it)| at..at + it.len());
            let places = places.filter(is_apart);
            // A small number may also be a count or a day, so the places labelled as ids come
            // first.
            let is_id = |place: &Range<usize>| {
                let label = text[..place.start].trim_end_matches(['"', '\\', ':', '=', ' ']);
                ["id", "Id", "ID"].iter().any(|id| label.ends_with(id))
            };
            let others = places.clone().filter(move |place| !is_id(place));
            places.filter(is_id).chain(others).take(PLACES_PER_VALUE)
        })
    }
}

/// How many of `bytes` to show, so as to take in the `brace` that bounds a record.
fn reach(bytes: impl Iterator<Item = u8>, brace: u8) -> usize {
    let record = bytes.take(RECORD_BYTES).position(|byte| byte == brace);
    record.map_or(0, |last| last + 1).max(CONTEXT_BYTES)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_excerpt_has_the_whole_record_that_an_id_names() {
        let row =
            |id| json!({"id": id, "count": 12, "notes": "x".repeat(900), "name": format!("N{id}")});
        let mut focus = Focus::default();
        focus.add(&json!({"order": 12}));
        let text = Value::from_iter((1..40).map(row)).to_string();
        assert!(focus.excerpt(&text, 1_000).contains("N12"));
    }
}
