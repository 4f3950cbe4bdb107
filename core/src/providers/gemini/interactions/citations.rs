//! Reads the sources in annotations and in the steps of Google's own tools.

use serde_json::Value;

use super::type_of;
use crate::{
    model::{
        sources::{Segment, Sources},
        wire::{list, offset, text},
    },
    util::json::Object,
};

/// The offsets of `annotations` count bytes from `text_start`, where their block begins.
pub(super) fn read_annotations(annotations: &Value, text_start: usize, sources: &mut Sources) {
    for note in list(annotations) {
        // A web page, a place and a file each have their own names for the same things.
        let first = |keys: &[&str]| keys.iter().find_map(|key| text(&note[*key]));
        let at = |key: &str| text_start.saturating_add(offset(&note[key]));
        sources.add(
            first(&["url", "document_uri"]),
            first(&["title", "name", "file_name"]),
            Some(Segment { start: at("start_index"), end: at("end_index"), quote: None }),
        );
    }
}

pub(super) fn read_step(step: &Object, sources: &mut Sources) {
    let field = |key| step.get(key).unwrap_or(&Value::Null);
    let results = list(field("result"));
    match type_of(step) {
        "google_search_call" => sources.add_search(&field("arguments")["queries"], &Value::Null),
        "google_search_result" => {
            for result in results {
                sources.add_search(&Value::Null, &result["search_suggestions"]);
            }
        }
        "url_context_result" => {
            for result in results.iter().filter(|result| result["status"] == "success") {
                sources.add(text(&result["url"]), None, None);
            }
        }
        _ => {}
    }
}
