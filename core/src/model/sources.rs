//! Gathers the sources that a reply names into [`Citations`].

use serde_json::Value;

use super::wire::{list, text};
use crate::{Citations, Source, TextRange, util::json::floor_boundary};

/// Each mention or query is compared with the others, so any past this many are left out.
const MAX_MENTIONS: usize = 10_000;
/// One source can be mentioned many times, and each mention has a copy of its words.
const MAX_MENTION_BYTES: usize = 16 << 20;
/// Finding a range takes a pass over the reply's text. Once so many bytes have been searched,
/// further mentions get no range.
const MAX_BYTES_SEARCHED: usize = 1 << 30;

#[derive(Default)]
pub(crate) struct Sources {
    found: Vec<Found>,
    found_bytes: usize,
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
pub(crate) struct Segment {
    pub start: usize,
    pub end: usize,
    pub quote: Option<String>,
}

impl Sources {
    /// Whether further mentions are left out.
    pub fn is_full(&self) -> bool {
        self.found.len() >= MAX_MENTIONS || self.found_bytes >= MAX_MENTION_BYTES
    }

    /// Notes a mention, unless it names no source.
    pub fn add(&mut self, uri: Option<String>, title: Option<String>, segment: Option<Segment>) {
        if self.is_full() {
            return;
        }
        let quote = segment.as_ref().and_then(|segment| segment.quote.as_ref());
        let words = [uri.as_ref(), title.as_ref(), quote].into_iter().flatten();
        self.found_bytes += words.map(String::len).sum::<usize>();
        if uri.is_some() || title.is_some() {
            self.found.push(Found { uri, title, segment });
        }
    }

    /// Notes a search's list of `queries` and the HTML of its `suggestions`.
    pub fn add_search(&mut self, queries: &Value, suggestions: &Value) {
        for query in list(queries).iter().filter_map(text) {
            if self.queries.len() < MAX_MENTIONS && !self.queries.contains(&query) {
                self.queries.push(query);
            }
        }
        self.search_suggestions = text(suggestions).or(self.search_suggestions.take());
    }

    /// Adds the sources of a response whose text begins at byte `offset` of the reply, once the
    /// bytes that it `repeated` are taken off.
    pub fn join(&mut self, mut next: Self, offset: usize, repeated: usize) {
        for segment in next.found.iter_mut().filter_map(|found| found.segment.as_mut()) {
            segment.start = segment.start.saturating_add(offset).saturating_sub(repeated);
            segment.end = segment.end.saturating_add(offset).saturating_sub(repeated);
        }
        next.found.into_iter().for_each(|found| self.add(found.uri, found.title, found.segment));
        self.queries.extend(next.queries);
        self.search_suggestions = next.search_suggestions.or(self.search_suggestions.take());
    }

    /// The citations of a reply whose whole text is `text`.
    pub fn citations(self, text: &str) -> Option<Citations> {
        let mut sources: Vec<Source> = Vec::new();
        let searches = MAX_BYTES_SEARCHED / text.len().max(1);
        for (number, Found { uri, title, segment }) in self.found.into_iter().enumerate() {
            let known = sources
                .iter()
                .position(|source| source.uri == uri && (uri.is_some() || source.title == title));
            let index = known.unwrap_or_else(|| {
                sources.push(Source { uri, title: None, ranges: Vec::new() });
                sources.len() - 1
            });
            let source = &mut sources[index];
            source.title = source.title.take().or(title);
            let range =
                segment.filter(|_| number < searches).and_then(|segment| segment.locate(text));
            source.ranges.extend(range.filter(|range| !source.ranges.contains(range)));
        }
        let citations = Citations {
            sources,
            queries: self.queries,
            search_suggestions: self.search_suggestions,
        };
        (citations != Citations::default()).then_some(citations)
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
