//! Parses texts that are much alike, as the events of one reply are.
//!
//! Most differ from an earlier one only in a piece of text and a few counts. Comparing the rest is
//! much quicker than parsing it again.

use std::mem;

use super::{Document, Kind, Parsed, ReadError, Token, Tree};

/// Larger events are rare, and not worth a copy.
const MAX_PATTERN: usize = 4 << 10;
const MAX_TOKENS: usize = u64::BITS as usize;

/// Two texts of one series that have the same variant differ in the same values, and nowhere else.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Variant {
    pattern: u64,
    /// A bit for each token whose value differs from the pattern's.
    changes: u64,
}

#[derive(Default)]
pub(crate) struct Series {
    /// The last text that was parsed in full and has no escapes, and its tokens.
    pattern: (Vec<u8>, Vec<Token>),
    /// How many patterns there have been.
    patterns: u64,
    /// The memory of the last document, for the next to use.
    spare: (Vec<Token>, Vec<String>),
}

impl Series {
    /// Gives just what [`Document::parse`] would.
    pub fn parse<'a>(&mut self, bytes: &'a [u8]) -> Result<Document<'a>, ReadError> {
        let (tokens, unescaped) = mem::take(&mut self.spare);
        let mut document = Document {
            text: super::text_of(bytes)?,
            tokens,
            unescaped,
            structure: 0,
            variant: None,
        };
        match document.follow(&self.pattern.0, &self.pattern.1) {
            Some(0) => {}
            Some(changes) => document.variant = Some(Variant { pattern: self.patterns, changes }),
            None => self.parse_in_full(&mut document)?,
        }
        Ok(document)
    }

    /// Takes back a document that is no longer needed.
    pub fn reuse(&mut self, Document { mut tokens, mut unescaped, .. }: Document) {
        tokens.clear();
        unescaped.clear();
        self.spare = (tokens, unescaped);
    }

    #[inline(never)]
    fn parse_in_full(&mut self, document: &mut Document) -> Result<(), ReadError> {
        document.tokens.clear();
        document.unescaped.clear();
        document.read_all()?;
        let is_small = document.text.len() <= MAX_PATTERN && document.tokens.len() < MAX_TOKENS;
        if is_small && document.unescaped.is_empty() {
            self.pattern = (document.text.into(), document.tokens.clone());
            self.patterns += 1;
        }
        Ok(())
    }
}

impl<'a> Tree<'a> {
    /// The first value that differs from the pattern, if it is a string and this text is of the
    /// `known` variant. A provider reads most events by this alone.
    #[inline(always)]
    pub fn text_of_variant(self, known: Option<Variant>) -> Option<&'a str> {
        self.variant().filter(|(variant, _)| known == Some(*variant))?.1.as_str()
    }

    /// The variant and the first value that differs, if this is a whole text that differs from its
    /// pattern only in values.
    fn variant(self) -> Option<(Variant, Self)> {
        let variant = self.document.variant.filter(|_| self.index == 1)?;
        Some((variant, Self { index: variant.changes.trailing_zeros() as usize, ..self }))
    }

    /// The variant of this text, if `value` is the first value that differs from the pattern, and
    /// any others that differ are within `rest`.
    pub fn variant_in(self, value: Self, rest: Self) -> Option<Variant> {
        let (variant, first) = self.variant()?;
        let within = if rest.is_object() { (1 << rest.token().end) - (1 << rest.index) } else { 0 };
        (first.index == value.index && variant.changes & !within == 1 << value.index)
            .then_some(variant)
    }
}

impl Document<'_> {
    #[inline(never)]
    fn scalar(&mut self, at: usize) -> Parsed {
        self.value(at, 0)
    }

    /// Reads a text that is `pattern` with other strings, numbers and words as its values. Gives a
    /// bit for the token of each that is different.
    fn follow(&mut self, pattern: &[u8], tokens: &[Token]) -> Option<u64> {
        let text = self.text.as_bytes();
        self.tokens.extend_from_slice(tokens);
        // The pattern fits up to `same`, where its positions are off by `shift`.
        let (mut same, mut shift) = (common(pattern, text), 0_usize);
        let (mut index, mut changes) = (1, 0);
        while index < tokens.len() {
            let Token { kind, start, end } = tokens[index];
            self.tokens.as_mut_slice()[index] = match kind {
                Kind::Array | Kind::Object => Token { kind, start, end },
                _ if end < same => {
                    Token { kind, start: start.wrapping_add(shift), end: end.wrapping_add(shift) }
                }
                _ => {
                    let quote = usize::from(kind == Kind::String);
                    let (start, end) = (start - quote, end + quote);
                    // What follows a key is a colon, or white space that may hide one.
                    if same < start || !matches!(pattern.get(end), Some(b',' | b'}' | b']')) {
                        return None;
                    }
                    let new_end = self.scalar(start.wrapping_add(shift)).ok()?;
                    shift = new_end.wrapping_sub(end);
                    same = end + common(&pattern[end..], &text[new_end..]);
                    changes |= 1 << index;
                    self.tokens.pop()?
                }
            };
            index += 1;
        }
        (same > 0 && same == pattern.len() && same.wrapping_add(shift) == text.len())
            .then_some(changes)
    }
}

/// How many bytes the two begin with alike.
fn common(mut left: &[u8], mut right: &[u8]) -> usize {
    let length = left.len();
    // This uses slice patterns, since an iterator would cost the wasm a call for each step.
    while let (&[a, b, c, d, e, f, g, h, ..], &[i, j, k, l, m, n, o, p, ..]) = (left, right)
        && u64::from_le_bytes([a, b, c, d, e, f, g, h])
            == u64::from_le_bytes([i, j, k, l, m, n, o, p])
    {
        (left, right) = (&left[8..], &right[8..]);
    }
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right)
        && a == b
    {
        (left, right) = (left_rest, right_rest);
    }
    length - left.len()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::util::json::read_tree;

    const PATTERN: &[u8] =
        r#"{"a":[{"text":"é b","n":10},null],"c" :true ,"":-1.5,"d":""}"#.as_bytes();

    #[test]
    fn every_cut_and_changed_byte_reads_as_it_does_alone() {
        let value = |document: Document| {
            let found = ["a", "c", "d", "x", ""].map(|key| document.root().get(key).is_null());
            (found, read_tree::<Value>(document.root()).unwrap().to_string())
        };
        for at in 0..=PATTERN.len() {
            let (before, after) = PATTERN.split_at(at);
            let bytes = Vec::from_iter(0..=255);
            for added in bytes.chunks(1).chain([&b""[..], br"\n", br#"","x":""#, b",2", b"[]"]) {
                for rest in (0..7).filter_map(|cut| after.get(cut..)).chain([&b""[..]]) {
                    let (mut series, text) = (Series::default(), [before, added, rest].concat());
                    series.parse(PATTERN).unwrap();
                    let (ours, alone) = (series.parse(&text), Document::parse(&text));
                    assert_eq!(
                        ours.ok().map(value),
                        alone.ok().map(value),
                        "{}",
                        text.escape_ascii()
                    );
                }
            }
        }
    }

    #[test]
    fn other_values_need_no_parse_in_full() {
        let text = br#"{"a":[{"text":"so","n":9},"stop"],"c" :true ,"":1e3,"d":"x"}"#;
        let mut series = Series::default();
        series.parse(PATTERN).unwrap();
        let document = series.parse(text).unwrap();
        assert_eq!(series.patterns, 1);
        assert_eq!(read_tree::<Value>(document.root()).ok(), serde_json::from_slice(text).ok());
    }

    #[test]
    fn a_variant_is_some_values_of_one_pattern() {
        let mut series = Series::default();
        let texts = ["[1,2]", "[1,3]", "[1,45]", "[2,2]", "[2,3]", "[1,2,3]", "[1,3,3]"];
        let [first, a, b, other_value, two_values, _, other_pattern] = texts
            .map(|text| series.parse(text.as_bytes()).unwrap().root().variant().map(|it| it.0));
        assert!(a.is_some() && a == b && first.is_none());
        assert!(
            [other_value, two_values, other_pattern]
                .iter()
                .all(|other| other.is_some() && *other != a)
        );
    }

    #[test]
    fn a_variant_counts_only_where_its_changes_are_expected() {
        let mut series = Series::default();
        let expected = [
            "[1,{\"n\":1},1]",
            "[2,{\"n\":1},1]",
            "[2,{\"n\":2},1]",
            "[1,{\"n\":2},1]",
            "[2,{\"n\":2},2]",
        ]
        .map(|text| {
            let document = series.parse(text.as_bytes()).unwrap();
            let items = Vec::from_iter(document.root().items());
            document.root().variant_in(items[0], items[1]).is_some()
        });
        assert_eq!(expected, [false, true, true, false, false]);
    }
}
