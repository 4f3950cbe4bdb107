//! Parses JSON into one flat list of tokens that point into the text.
//!
//! A reply is thousands of small events, of which little is kept. A parser that builds values
//! spends most of a turn's time on allocating them. This one follows only the structure, and leaves
//! what is delicate to serde_json: strings with escapes, and numbers other than plain digits.

mod series;

use std::str;

use serde_json::Number;

pub(crate) use self::series::{Series, Variant};
use super::{footprint, read::ReadError};

/// serde_json's limit, so that the two take the same texts.
const MAX_LEVELS: usize = 127;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Null,
    True,
    False,
    Number,
    String,
    Escaped,
    Array,
    Object,
}

/// A value or a key. `start..end` is its text. For an escaped string, `start` is its place in
/// [`Document::unescaped`]. For an array or object, `end` is the token after its descendants, and
/// `start` has the [`key_bit`] of each key.
#[derive(Clone, Copy)]
struct Token {
    kind: Kind,
    start: usize,
    end: usize,
}

/// Valid JSON.
pub(crate) struct Document<'a> {
    text: &'a str,
    /// The first is a `null` that stands for whatever is missing, and the second is the root.
    tokens: Vec<Token>,
    unescaped: Vec<String>,
    /// What the lists, objects and commas that were parsed add to its [`footprint`].
    structure: u64,
    variant: Option<Variant>,
}

/// The position after what was read, or the cause of an error.
type Parsed = Result<usize, &'static str>;

impl<'a> Document<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ReadError> {
        Self::parse_text(text_of(bytes)?)
    }

    pub fn parse_text(text: &'a str) -> Result<Self, ReadError> {
        let (tokens, unescaped) = (Vec::with_capacity(40), Vec::new());
        let mut document = Self { text, tokens, unescaped, structure: 0, variant: None };
        document.read_all().map(|()| document)
    }

    /// What [`footprint::of_json`] gives for its text. It may be too low for a document that a
    /// [`Series`] parsed.
    pub fn footprint(&self) -> u64 {
        self.text.len() as u64 + self.structure
    }

    pub fn root(&self) -> Tree<'_> {
        Tree { document: self, index: 1 }
    }

    fn read_all(&mut self) -> Result<(), ReadError> {
        self.add(Kind::Null, 0, 0);
        match self.value(0, MAX_LEVELS).map(|end| self.visible(end).0) {
            Ok(end) if end == self.text.len() => Ok(()),
            Ok(_) => Err(ReadError::new("more text follows the value".into())),
            Err(cause) => Err(ReadError::new(cause.into())),
        }
    }

    // As two functions, this and `container` would each be optimised with the other inlined.
    #[inline(always)]
    fn value(&mut self, at: usize, levels: usize) -> Parsed {
        match self.visible(at) {
            (at, b'"') => self.string(at + 1),
            (at, b'{') => self.container(at + 1, Kind::Object, b'}', levels),
            (at, b'[') => self.container(at + 1, Kind::Array, b']', levels),
            (at, b'-' | b'0'..=b'9') => self.number(at),
            (at, b't') => self.word(at, "true", Kind::True),
            (at, b'f') => self.word(at, "false", Kind::False),
            (at, _) => self.word(at, "null", Kind::Null),
        }
    }

    fn container(&mut self, mut at: usize, kind: Kind, closer: u8, levels: usize) -> Parsed {
        let levels = levels.checked_sub(1).ok_or("it is nested too deeply")?;
        let index = self.tokens.len();
        self.add(kind, 0, index);
        self.structure += footprint::PER_CONTAINER;
        let mut mark = self.visible(at);
        while mark.1 != closer {
            if kind == Kind::Object {
                let (quote, b'"') = self.visible(at) else { return Err("expected a key") };
                let end = self.string(quote + 1)?;
                let is_escaped = self.tokens[self.tokens.len() - 1].kind == Kind::Escaped;
                self.tokens[index].start |=
                    if is_escaped { !0 } else { key_bit(end - quote - 2, self.byte(end - 2)) };
                let (colon, b':') = self.visible(end) else { return Err("expected `:`") };
                at = colon + 1;
            }
            let end = self.value(at, levels)?;
            mark = self.visible(end);
            if mark.1 == b',' {
                self.structure += footprint::PER_VALUE;
            } else if mark.1 != closer {
                return Err("expected `,` or a closing bracket");
            }
            at = mark.0 + 1;
        }
        self.tokens[index].end = self.tokens.len();
        Ok(mark.0 + 1)
    }

    #[inline(never)]
    fn string(&mut self, start: usize) -> Parsed {
        let (mut end, mut has_escapes) = (start, false);
        loop {
            end = self.skip_plain(end);
            match self.byte(end) {
                b'"' => break,
                b'\\' => (end, has_escapes) = (end + 2, true),
                ..b' ' => return Err("a string is not closed, or holds a control character"),
                _ => end += 1,
            }
        }
        if has_escapes {
            self.unescape(start, end)?;
        } else {
            self.add(Kind::String, start, end);
        }
        Ok(end + 1)
    }

    /// The commonest escapes are read here, which keeps serde_json's large reader from running hot.
    #[inline(never)]
    fn unescape(&mut self, start: usize, end: usize) -> Result<(), &'static str> {
        // Byte by byte, since the wasm pays a call for each run that it copies.
        let (mut bytes, mut rest) = (vec![0; end - start], &self.text.as_bytes()[start..end]);
        let (room, mut length) = (bytes.as_mut_slice(), 0);
        loop {
            (room[length], rest) = match rest {
                [b'\\', b'n', after @ ..] => (b'\n', after),
                [b'\\', b'"', after @ ..] => (b'"', after),
                [b'\\', ..] => return self.unescape_any(start, end),
                [byte, after @ ..] => (*byte, after),
                [] => break,
            };
            length += 1;
        }
        bytes.truncate(length);
        let text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8")?;
        self.add(Kind::Escaped, self.unescaped.len(), 0);
        self.unescaped.push(text);
        Ok(())
    }

    #[inline(never)]
    fn unescape_any(&mut self, start: usize, end: usize) -> Result<(), &'static str> {
        let text = serde_json::from_str(&self.text[start - 1..end + 1]);
        self.add(Kind::Escaped, self.unescaped.len(), 0);
        self.unescaped.push(text.map_err(|_| "a string has a bad escape")?);
        Ok(())
    }

    fn number(&mut self, start: usize) -> Parsed {
        let (mut end, mut is_plain) = (start, true);
        while let byte @ (b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E') = self.byte(end) {
            (end, is_plain) = (end + 1, is_plain && byte.is_ascii_digit());
        }
        let is_plain =
            is_plain && end - start < 20 && (end - start == 1 || self.byte(start) != b'0');
        if !is_plain && !is_number(&self.text[start..end]) {
            return Err("a number is malformed or out of range");
        }
        self.add(Kind::Number, start, end);
        Ok(end)
    }

    fn word(&mut self, start: usize, word: &str, kind: Kind) -> Parsed {
        let end = start + word.len();
        if self.text.get(start..end) != Some(word) {
            return Err("expected a value");
        }
        self.add(kind, start, end);
        Ok(end)
    }

    // The wasm is optimised for size, and would otherwise make a call for each byte.

    /// Skips, eight bytes at a time, what is no quote, backslash or control character.
    #[inline(always)]
    fn skip_plain(&self, mut at: usize) -> usize {
        const EACH: u64 = u64::MAX / 255;
        while let Some(&bytes) = self.text.as_bytes().get(at..).and_then(<[u8]>::first_chunk) {
            let word = u64::from_le_bytes(bytes);
            // A quote, a backslash or a control character underflows here, which sets its top bit.
            let small = word.wrapping_sub(EACH * 0x20)
                | (word ^ (EACH * b'"' as u64)).wrapping_sub(EACH)
                | (word ^ (EACH * b'\\' as u64)).wrapping_sub(EACH);
            let found = small & !word & (EACH * 0x80);
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        at
    }

    /// The first byte from `at` on that is not white space, and its position.
    #[inline(always)]
    fn visible(&self, mut at: usize) -> (usize, u8) {
        loop {
            match self.byte(at) {
                b' ' | b'\n' | b'\r' | b'\t' => at += 1,
                byte => return (at, byte),
            }
        }
    }

    /// The byte at `at`. Past the end that is 0, which is valid nowhere in JSON.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        if at < self.text.len() { self.text.as_bytes()[at] } else { 0 }
    }

    fn add(&mut self, kind: Kind, start: usize, end: usize) {
        self.tokens.push(Token { kind, start, end });
    }
}

fn text_of(bytes: &[u8]) -> Result<&str, ReadError> {
    str::from_utf8(bytes).map_err(|_| ReadError::new("it is not UTF-8".into()))
}

#[inline(never)]
fn is_number(text: &str) -> bool {
    text.parse::<Number>().is_ok()
}

/// The digits of a number, without its exponent and the zeros at either end.
pub(crate) fn significant(number: &str) -> String {
    let digits = number.split(['e', 'E']).next().unwrap_or_default().replace(['-', '.'], "");
    digits.trim_matches('0').into()
}

/// A key's bit in its object's filter. Most keys that are looked for are absent, and their length
/// and last byte often show that without a search.
#[inline(always)]
fn key_bit(length: usize, last: u8) -> usize {
    1 << ((length + usize::from(last)) % 32)
}

/// A value in a [`Document`]. Whatever is missing from it reads as `null`.
#[derive(Clone, Copy)]
pub(crate) struct Tree<'a> {
    document: &'a Document<'a>,
    index: usize,
}

impl<'a> Tree<'a> {
    /// The value at `key`, if this is an object.
    pub fn get(self, key: &str) -> Self {
        // In the text, the byte before an empty key's closing quote is its opening one.
        let last = if let [.., last] = key.as_bytes() { *last } else { b'"' };
        if self.token().start & key_bit(key.len(), last) == 0 {
            return self.missing();
        }
        let mut fields = self.children(Kind::Object);
        while let Some(name) = fields.next()
            && let Some(value) = fields.next()
        {
            if name.is(key) {
                return value;
            }
        }
        self.missing()
    }

    /// The first item, if this is an array.
    pub fn first(self) -> Self {
        self.items().next().unwrap_or(self.missing())
    }

    /// The items, if this is an array.
    pub fn items(self) -> Children<'a> {
        self.children(Kind::Array)
    }

    /// The key and value of an object that has no other.
    pub fn only_field(self) -> Option<(&'a str, Self)> {
        let mut fields = self.children(Kind::Object);
        let field = (fields.next()?.as_str()?, fields.next()?);
        fields.next().is_none().then_some(field)
    }

    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    pub fn is_zero(self) -> bool {
        let Token { kind, start, end } = self.token();
        kind == Kind::Number && end == start + 1 && self.document.byte(start) == b'0'
    }

    pub fn is_array(self) -> bool {
        self.kind() == Kind::Array
    }

    pub fn is_object(self) -> bool {
        self.kind() == Kind::Object
    }

    pub fn as_str(self) -> Option<&'a str> {
        let token = self.token();
        match token.kind {
            Kind::String => Some(&self.document.text[token.start..token.end]),
            Kind::Escaped => Some(&self.document.unescaped[token.start]),
            _ => None,
        }
    }

    pub fn as_u64(self) -> Option<u64> {
        // `parse` would be one more function for an engine to optimise while a history is loaded.
        let (mut number, mut digits) = (0_u64, self.digits()?.as_bytes());
        while let [digit @ b'0'..=b'9', rest @ ..] = digits
            && number <= u64::MAX / 10
        {
            (number, digits) = ((number * 10).checked_add(u64::from(digit - b'0'))?, rest);
        }
        digits.is_empty().then_some(number)
    }

    pub(super) fn as_number(self) -> Option<Number> {
        self.digits()?.parse().ok()
    }

    /// The numbers in it, at any depth, that lose digits when they are read.
    pub fn rounded(self) -> impl Iterator<Item = Number> {
        let is_container = self.is_array() || self.is_object();
        let end = if is_container { self.token().end } else { self.index + 1 };
        (self.index..end).filter_map(move |index| {
            let written = Self { index, ..self }.digits()?;
            let number: Number = written.parse().ok()?;
            (significant(written) != significant(&number.to_string())).then_some(number)
        })
    }

    pub(super) fn kind(self) -> Kind {
        self.token().kind
    }

    pub(super) fn missing(self) -> Self {
        Self { index: 0, ..self }
    }

    /// An array's items, or an object's keys and values by turns. Nothing unless it is a `kind`.
    #[inline(always)]
    pub(super) fn children(self, kind: Kind) -> Children<'a> {
        let token = self.token();
        let end = if token.kind == kind { token.end } else { 0 };
        Children { next: Self { index: self.index + 1, ..self }, end }
    }

    /// Most keys differ in length, which is quicker to see than their text.
    #[inline(always)]
    fn is(self, key: &str) -> bool {
        let Token { kind, start, end } = self.token();
        if kind == Kind::Escaped {
            return self.as_str() == Some(key);
        }
        end - start == key.len() && &self.document.text.as_bytes()[start..end] == key.as_bytes()
    }

    fn digits(self) -> Option<&'a str> {
        let token = self.token();
        (token.kind == Kind::Number).then(|| &self.document.text[token.start..token.end])
    }

    #[inline(always)]
    fn token(self) -> Token {
        self.document.tokens.as_slice()[self.index]
    }
}

#[derive(Clone)]
pub(crate) struct Children<'a> {
    next: Tree<'a>,
    end: usize,
}

impl<'a> Iterator for Children<'a> {
    type Item = Tree<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Tree<'a>> {
        let child = self.next;
        if child.index >= self.end {
            return None;
        }
        self.next.index = match child.token() {
            Token { kind: Kind::Array | Kind::Object, end, .. } => end,
            _ => child.index + 1,
        };
        Some(child)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::json;

    #[track_caller]
    fn assert_agrees(text: &[u8]) {
        let ours = json::read::<Value>(text).ok().map(|value| value.to_string());
        let theirs = serde_json::from_slice::<Value>(text).ok().map(|value| value.to_string());
        assert_eq!(ours, theirs, "{}", text.escape_ascii());
        if let Ok(document) = Document::parse(text) {
            assert_eq!(document.footprint(), footprint::of_json(text), "{}", text.escape_ascii());
        }
    }

    #[test]
    fn every_cut_and_changed_byte_reads_as_it_does_in_serde_json() {
        let text = r#" {"b":[0,10,-2,0.1,1e300,18446744073709551615,2.0,[],{ }],
            "a\n":{"":null,"é":"\u00e9\ud83d\ude00\\"} , "b" : [true,false]} "#;
        let text = text.as_bytes();
        assert!(json::read::<Value>(text).is_ok());
        for at in 0..text.len() {
            assert_agrees(&text[..at]);
            assert_agrees(&[&text[..at], &text[at + 1..]].concat());
            for byte in 0..=255 {
                assert_agrees(&[&text[..at], &[byte], &text[at..]].concat());
                assert_agrees(&[&text[..at], &[byte], &text[at + 1..]].concat());
            }
        }
        for levels in [127, 128] {
            assert_agrees(("[".repeat(levels) + &"]".repeat(levels)).as_bytes());
        }
        assert_agrees("9".repeat(400).as_bytes());
    }

    #[test]
    fn only_a_number_that_loses_digits_is_rounded() {
        let text = br#"[0, -0.0, 0.1, 19.990, 1E3, 6.02e23, 0.00000012, 18446744073709551615,
            "1.000000000000000001", {"a": [2.000000000000000001, 1e-999]}]"#;
        let document = Document::parse(text).unwrap();
        let rounded = Vec::from_iter(document.root().rounded().map(|it| it.to_string()));
        assert_eq!(rounded, ["2.0", "0.0"]);
    }

    #[test]
    fn what_is_missing_reads_as_null() {
        let document = Document::parse(br#"{"a":{"b":1},"\u0062":[{"c":2},3],"d":"b"}"#).unwrap();
        let root = document.root();
        assert_eq!(root.get("b").first().get("c").as_u64(), Some(2));
        assert_eq!(root.get("b").items().count(), 2);
        for missing in [root.get("c"), root.first(), root.get("d").get("b"), root.get("b").get("c")]
        {
            assert!(missing.get("a").is_null() && missing.is_null());
        }
    }
}
