//! Turns the API's three kinds of source metadata into [`Citations`].

use serde_json::Value;

use crate::{Citations, Source, TextRange, json::floor_boundary};

#[derive(Default)]
pub(in crate::gemini) struct Grounding {
    found: Vec<Found>,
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
                self.add(source, Some(source));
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
        // A chunk has one field, named for where it is from: `web`, `maps`, `retrievedContext`.
        let chunks = list(&grounding["groundingChunks"]).iter();
        let sources: Vec<_> = chunks.map(|chunk| chunk.as_object()?.values().next()).collect();
        sources.iter().flatten().for_each(|source| self.add(source, None));
        for support in list(&grounding["groundingSupports"]) {
            let cited = list(&support["groundingChunkIndices"])
                .iter()
                .filter_map(|index| *sources.get(offset(index))?);
            cited.for_each(|source| self.add(source, Some(&support["segment"])));
        }
        for query in list(&grounding["webSearchQueries"]).iter().filter_map(text) {
            if !self.queries.contains(&query) {
                self.queries.push(query);
            }
        }
        let suggestions = text(&grounding["searchEntryPoint"]["renderedContent"]);
        self.search_suggestions = suggestions.or(self.search_suggestions.take());
    }

    fn add(&mut self, source: &Value, segment: Option<&Value>) {
        let uri = text(&source["uri"]);
        let title = text(&source["title"]).or_else(|| text(&source["fileSearchStore"]));
        let segment = segment.map(|segment| Segment {
            start: offset(&segment["startIndex"]),
            end: offset(&segment["endIndex"]),
            quote: text(&segment["text"]),
        });
        if uri.is_some() || title.is_some() {
            self.found.push(Found { uri, title, segment });
        }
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
