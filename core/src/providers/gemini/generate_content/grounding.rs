//! Reads the API's three kinds of source metadata.

use serde_json::Value;

use crate::model::{
    sources::{Segment, Sources},
    wire::{list, offset, text},
};

/// The fields of a candidate that hold source metadata.
pub(super) const FIELDS: [&str; 3] =
    ["groundingMetadata", "citationMetadata", "urlContextMetadata"];

#[derive(Default)]
pub(super) struct Grounding {
    /// An event lists only the new chunks, and its indices count from the response's first.
    chunks: Vec<Value>,
}

impl Grounding {
    #[inline(never)]
    pub fn read(&mut self, candidate: &Value, sources: &mut Sources) {
        if let Some(grounding) = candidate.get("groundingMetadata") {
            self.read_search(grounding, sources);
        }
        let recited = &candidate["citationMetadata"];
        for source in list(&recited["citationSources"]).iter().chain(list(&recited["citations"])) {
            add(sources, source, Some(source));
        }
        for url in list(&candidate["urlContextMetadata"]["urlMetadata"]) {
            if url["urlRetrievalStatus"] == "URL_RETRIEVAL_STATUS_SUCCESS" {
                sources.add(text(&url["retrievedUrl"]), None, None);
            }
        }
    }

    fn read_search(&mut self, grounding: &Value, sources: &mut Sources) {
        let listed = list(&grounding["groundingChunks"]);
        // Should a server repeat the list so far, that must not shift the indices.
        let new = listed.strip_prefix(self.chunks.as_slice()).unwrap_or(listed);
        new.iter().for_each(|chunk| add_chunk(sources, chunk, None));
        self.chunks.extend_from_slice(new);
        for support in list(&grounding["groundingSupports"]) {
            for index in list(&support["groundingChunkIndices"]) {
                if let Some(chunk) = self.chunks.get(offset(index)) {
                    add_chunk(sources, chunk, Some(&support["segment"]));
                }
            }
        }
        let suggestions = &grounding["searchEntryPoint"]["renderedContent"];
        sources.add_search(&grounding["webSearchQueries"], suggestions);
    }
}

/// A chunk has one field, named for where it is from: `web`, `maps`, `retrievedContext`.
fn add_chunk(sources: &mut Sources, chunk: &Value, segment: Option<&Value>) {
    if let Some(source) = chunk.as_object().and_then(|chunk| chunk.values().next()) {
        add(sources, source, segment);
    }
}

fn add(sources: &mut Sources, source: &Value, segment: Option<&Value>) {
    if sources.is_full() {
        return;
    }
    let title = text(&source["title"]).or_else(|| text(&source["fileSearchStore"]));
    let segment = segment.map(|segment| Segment {
        start: offset(&segment["startIndex"]),
        end: offset(&segment["endIndex"]),
        quote: text(&segment["text"]),
    });
    sources.add(text(&source["uri"]), title, segment);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn indices_count_across_the_events_of_a_response() {
        let event = |uris: &[&str], quote: &str, indices: &[usize]| {
            let chunks: Vec<_> = uris.iter().map(|uri| json!({"web": {"uri": uri}})).collect();
            let support = json!({"segment": {"text": quote}, "groundingChunkIndices": indices});
            json!({"groundingMetadata": {"groundingChunks": chunks, "groundingSupports": [support]}})
        };
        for second_list in [&["b"][..], &["a", "b"]] {
            let (mut grounding, mut sources) = (Grounding::default(), Sources::default());
            grounding.read(&event(&["a"], "One.", &[0]), &mut sources);
            grounding.read(&event(second_list, "Two.", &[1]), &mut sources);
            grounding.read(&event(&[], "Both.", &[0, 1, 9]), &mut sources);

            let text = "One. Two. Both.";
            let sources = sources.citations(text).unwrap().sources;
            let quotes: Vec<Vec<_>> = sources
                .iter()
                .map(|source| source.ranges.iter().map(|r| &text[r.start..r.end]).collect())
                .collect();
            assert_eq!(quotes, [["One.", "Both."], ["Two.", "Both."]]);
        }
    }
}
