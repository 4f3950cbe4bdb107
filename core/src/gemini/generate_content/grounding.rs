//! Turns the API's three kinds of source metadata into [`Citations`].

use serde_json::Value;

use crate::{Citations, Source, TextRange, json::floor_boundary};

#[derive(Default)]
pub(in crate::gemini) struct Grounding {
    found: Vec<Found>,
    /// An event lists only the new chunks, and its indices count from the response's first.
    chunks: Vec<Value>,
    queries: Vec<String>,
    search_suggestions: Option<String>,
}

/// One mention of a source, with the words it supports if the API named any.
struct Found {
    uri: Option<String>,
    title: Option<String>,
    segment: Option<Segment>,
}

/// Offsets in UTF-8 bytes, and the words that they should cover.
struct Segment {
    start: usize,
    end: usize,
    quote: Option<String>,
}

impl Grounding {
    pub fn read(&mut self, grounding: Option<Value>, recited: Option<Value>, urls: Option<Value>) {
        if let Some(grounding) = grounding {
            self.read_search(&grounding);
        }
        if let Some(recited) = recited {
            for source in
                list(&recited["citationSources"]).iter().chain(list(&recited["citations"]))
            {
                self.found.extend(Found::new(source, Some(source)));
            }
        }
        for url in urls.iter().flat_map(|urls| list(&urls["urlMetadata"])) {
            if url["urlRetrievalStatus"] == "URL_RETRIEVAL_STATUS_SUCCESS" {
                self.found.push(Found {
                    uri: text(&url["retrievedUrl"]),
                    title: None,
                    segment: None,
                });
            }
        }
    }

    /// Adds the sources of a response whose text begins at byte `offset` of the reply.
    pub fn join(&mut self, mut next: Self, offset: usize) {
        for segment in next.found.iter_mut().filter_map(|found| found.segment.as_mut()) {
            segment.start = segment.start.saturating_add(offset);
            segment.end = segment.end.saturating_add(offset);
        }
        self.found.extend(next.found);
        self.queries.extend(next.queries);
        self.search_suggestions = next.search_suggestions.or(self.search_suggestions.take());
    }

    /// The citations of a reply whose whole text is `text`.
    pub fn citations(self, text: &str) -> Option<Citations> {
        let mut sources: Vec<Source> = Vec::new();
        for Found { uri, title, segment } in self.found {
            let known = sources
                .iter()
                .position(|source| source.uri == uri && (uri.is_some() || source.title == title));
            let index = known.unwrap_or_else(|| {
                sources.push(Source { uri, title: None, ranges: Vec::new() });
                sources.len() - 1
            });
            let source = &mut sources[index];
            source.title = source.title.take().or(title);
            let range = segment.and_then(|segment| segment.locate(text));
            source.ranges.extend(range.filter(|range| !source.ranges.contains(range)));
        }
        let citations = Citations {
            sources,
            queries: self.queries,
            search_suggestions: self.search_suggestions,
        };
        (citations != Citations::default()).then_some(citations)
    }

    fn read_search(&mut self, grounding: &Value) {
        let listed = list(&grounding["groundingChunks"]);
        // Should a server repeat the list so far, that must not shift the indices.
        let new = listed.strip_prefix(self.chunks.as_slice()).unwrap_or(listed);
        self.found.extend(new.iter().filter_map(|chunk| Found::in_chunk(chunk, None)));
        self.chunks.extend_from_slice(new);
        for support in list(&grounding["groundingSupports"]) {
            let cited = list(&support["groundingChunkIndices"]).iter().filter_map(|index| {
                Found::in_chunk(self.chunks.get(offset(index))?, Some(&support["segment"]))
            });
            self.found.extend(cited);
        }
        for query in list(&grounding["webSearchQueries"]).iter().filter_map(text) {
            if !self.queries.contains(&query) {
                self.queries.push(query);
            }
        }
        let suggestions = text(&grounding["searchEntryPoint"]["renderedContent"]);
        self.search_suggestions = suggestions.or(self.search_suggestions.take());
    }
}

impl Found {
    /// A chunk has one field, named for where it is from: `web`, `maps`, `retrievedContext`.
    fn in_chunk(chunk: &Value, segment: Option<&Value>) -> Option<Self> {
        Self::new(chunk.as_object()?.values().next()?, segment)
    }

    fn new(source: &Value, segment: Option<&Value>) -> Option<Self> {
        let uri = text(&source["uri"]);
        let title = text(&source["title"]).or_else(|| text(&source["fileSearchStore"]));
        let segment = segment.map(|segment| Segment {
            start: offset(&segment["startIndex"]),
            end: offset(&segment["endIndex"]),
            quote: text(&segment["text"]),
        });
        (uri.is_some() || title.is_some()).then_some(Self { uri, title, segment })
    }
}

impl Segment {
    fn locate(self, text: &str) -> Option<TextRange> {
        let (mut start, mut end) =
            (floor_boundary(text, self.start), floor_boundary(text, self.end));
        // Offsets may count from one part of several. The quoted words settle it.
        if let Some(quote) = self.quote.filter(|quote| text.get(start..end) != Some(quote)) {
            start = text[start..]
                .find(&quote)
                .map(|found| start + found)
                .or_else(|| text.rfind(&quote))?;
            end = start + quote.len();
        }
        let utf16 = |index| text[..index].encode_utf16().count();
        (start < end).then(|| TextRange {
            start,
            end,
            utf16_start: utf16(start),
            utf16_end: utf16(end),
        })
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// The API leaves out a zero.
fn offset(value: &Value) -> usize {
    value.as_u64().unwrap_or(0).try_into().unwrap_or(usize::MAX)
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
            Some(json!({"groundingChunks": chunks, "groundingSupports": [support]}))
        };
        for second_list in [&["b"][..], &["a", "b"]] {
            let mut grounding = Grounding::default();
            grounding.read(event(&["a"], "One.", &[0]), None, None);
            grounding.read(event(second_list, "Two.", &[1]), None, None);
            grounding.read(event(&[], "Both.", &[0, 1, 9]), None, None);

            let text = "One. Two. Both.";
            let sources = grounding.citations(text).unwrap().sources;
            let quotes: Vec<Vec<_>> = sources
                .iter()
                .map(|source| source.ranges.iter().map(|r| &text[r.start..r.end]).collect())
                .collect();
            assert_eq!(quotes, [["One.", "Both."], ["Two.", "Both."]]);
        }
    }
}
