//! A reply's sources in one form, from a recording and from our [`Citations`].

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use turnkeep::Citations;

use super::{list, number, text};

#[derive(Debug, Default, PartialEq)]
pub struct Cited {
    /// By address, or by title for a source that has none.
    sources: BTreeMap<String, Source>,
    queries: BTreeSet<String>,
    suggestions: String,
}

#[derive(Debug, Default, PartialEq)]
struct Source {
    title: String,
    /// The words that it supports.
    quotes: BTreeSet<String>,
}

impl Cited {
    pub fn recorded(candidates: &[&Value], answer: &str) -> Self {
        let mut cited = Self::default();
        for candidate in candidates {
            cited.read_grounding(&candidate["groundingMetadata"]);
            let recited = &candidate["citationMetadata"];
            for source in [&recited["citationSources"], &recited["citations"]].map(list).concat() {
                let [start, end] =
                    ["startIndex", "endIndex"].map(|key| number(&source[key]) as usize);
                cited.add(text(&source["uri"]), text(&source["title"]), answer.get(start..end));
            }
            for url in list(&candidate["urlContextMetadata"]["urlMetadata"]) {
                if text(&url["urlRetrievalStatus"]).ends_with("_SUCCESS") {
                    cited.add(text(&url["retrievedUrl"]), "", None);
                }
            }
        }
        cited
    }

    /// From the whole steps of an Interactions response.
    pub fn in_steps(steps: &[Value]) -> Self {
        let mut cited = Self::default();
        for step in steps {
            for block in list(&step["content"]) {
                for note in list(&block["annotations"]) {
                    let [start, end] =
                        ["start_index", "end_index"].map(|key| number(&note[key]) as usize);
                    let quote = &text(&block["text"])[start..end];
                    cited.add(text(&note["url"]), text(&note["title"]), Some(quote));
                }
            }
            cited
                .queries
                .extend(list(&step["arguments"]["queries"]).iter().map(|q| text(q).into()));
            // Every result of a search repeats the suggestions for all of its queries.
            if let Some(html) = step["result"][0]["search_suggestions"].as_str() {
                cited.suggestions = html.into();
            }
        }
        cited
    }

    /// Takes the quotes out of `answer` by their ranges, which must agree in both units.
    pub fn reported(citations: &Citations, answer: &str) -> Self {
        let mut cited = Self {
            sources: BTreeMap::new(),
            queries: citations.queries.iter().cloned().collect(),
            suggestions: citations.search_suggestions.clone().unwrap_or_default(),
        };
        let utf16: Vec<_> = answer.encode_utf16().collect();
        for source in &citations.sources {
            let [uri, title] = [&source.uri, &source.title].map(|s| s.as_deref().unwrap_or(""));
            cited.add(uri, title, None);
            for range in &source.ranges {
                let quote = &answer[range.start..range.end];
                let units = &utf16[range.utf16_start..range.utf16_end];
                assert_eq!(String::from_utf16_lossy(units), quote, "the UTF-16 range");
                cited.add(uri, title, Some(quote));
            }
        }
        assert_eq!(cited.sources.len(), citations.sources.len(), "each source is listed once");
        cited
    }

    fn read_grounding(&mut self, grounding: &Value) {
        for (index, chunk) in list(&grounding["groundingChunks"]).iter().enumerate() {
            let source = chunk.get("web").unwrap_or(&chunk["retrievedContext"]);
            let uri = text(&source["uri"]);
            let title = text(source.get("title").unwrap_or(&source["fileSearchStore"]));
            self.add(uri, title, None);
            for support in list(&grounding["groundingSupports"]) {
                if list(&support["groundingChunkIndices"]).contains(&index.into()) {
                    self.add(uri, title, support["segment"]["text"].as_str());
                }
            }
        }
        // The API sometimes lists an empty query, which is nothing to show.
        let queries = list(&grounding["webSearchQueries"]).iter().map(text);
        self.queries.extend(queries.filter(|query| !query.is_empty()).map(String::from));
        self.suggestions += text(&grounding["searchEntryPoint"]["renderedContent"]);
    }

    fn add(&mut self, uri: &str, title: &str, quote: Option<&str>) {
        let Some(name) = [uri, title].into_iter().find(|name| !name.is_empty()) else { return };
        let source = self.sources.entry(name.into()).or_default();
        if source.title.is_empty() {
            source.title = title.into();
        }
        source.quotes.extend(quote.map(String::from));
    }
}
