//! Reads JSON into typed values, and says where it does not fit.
//!
//! serde_json can do that in one pass, but then every type gets a copy of the parser, which made a
//! quarter of the wasm. Here they are read from a [`Tree`].

use std::fmt::{self, Display};

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Expected, Unexpected, Visitor,
    value::BorrowedStrDeserializer,
};

use super::tree::{Children, Document, Kind, Tree};

/// Reads `bytes` as a `T`.
pub fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ReadError> {
    if super::footprint::is_too_large(bytes) {
        return Err(ReadError::new("it is over the limit of 128 MiB".into()));
    }
    read_tree(Document::parse(bytes)?.root())
}

#[inline(never)]
pub(crate) fn read_tree<'a, T: de::Deserialize<'a>>(tree: Tree<'a>) -> Result<T, ReadError> {
    T::deserialize(Node(tree))
}

/// Why some text is not JSON, or not the JSON that was wanted.
#[derive(Debug)]
pub struct ReadError(Box<(String, String)>);

impl ReadError {
    /// Where it is, as in `tools.book.command[0]`. Empty for the whole.
    pub fn path(&self) -> &str {
        self.0.0.trim_start_matches('.')
    }

    /// What is wrong there.
    pub fn cause(&self) -> &str {
        &self.0.1
    }

    pub(super) fn new(cause: String) -> Self {
        Self(Box::new((String::new(), cause)))
    }

    fn within(mut self, step: fmt::Arguments) -> Self {
        self.0.0 = format!("{step}{}", self.0.0);
        self
    }
}

impl Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            "" => f.write_str(self.cause()),
            path => write!(f, "`{path}`: {}", self.cause()),
        }
    }
}

impl std::error::Error for ReadError {}

// `invalid_type` and `invalid_value` leave the value out, since printing it would link in a second
// float formatter.
impl de::Error for ReadError {
    fn custom<T: Display>(cause: T) -> Self {
        Self::new(cause.to_string())
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::new(format!("invalid type, expected {expected}"))
    }

    fn invalid_value(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::new(format!("invalid value, expected {expected}"))
    }
}

/// Each method calls only the one method of a visitor that suits it, so that no other is compiled.
#[derive(Clone, Copy)]
struct Node<'a>(Tree<'a>);

impl<'a> Node<'a> {
    fn is_not(self, expected: &str) -> ReadError {
        let found = match self.0.kind() {
            Kind::Null => "null",
            Kind::True | Kind::False => "a boolean",
            Kind::Number => "this number",
            Kind::String | Kind::Escaped => "a string",
            Kind::Array => "an array",
            Kind::Object => "an object",
        };
        ReadError::new(format!("expected {expected}, not {found}"))
    }

    fn items(self) -> Result<Items<'a>, ReadError> {
        if !self.0.is_array() {
            return Err(self.is_not("an array"));
        }
        Ok(Items { rest: self.0.items(), taken: 0 })
    }

    fn fields(self) -> Result<Fields<'a>, ReadError> {
        if !self.0.is_object() {
            return Err(self.is_not("an object"));
        }
        Ok(Fields { rest: self.0.children(Kind::Object), key: None, value: self })
    }

    /// A variant is its name, or an object whose one key is its name.
    fn variant(self) -> Result<Variant<'a>, ReadError> {
        match (self.0.as_str(), self.0.only_field()) {
            (Some(name), _) => Ok(Variant(name, Node(self.0.missing()))),
            (_, Some((name, body))) => Ok(Variant(name, Node(body))),
            _ => Err(self.is_not("a name, or an object with one key")),
        }
    }
}

/// Defines the methods `$name` as other names for `$method`.
macro_rules! read_as {
    ($method:ident: $($name:ident($($argument:ty),*))*) => {$(
        fn $name<V: Visitor<'a>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, ReadError> {
            self.$method(visitor)
        }
    )*};
}

impl<'a> de::Deserializer<'a> for Node<'a> {
    type Error = ReadError;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.0.kind() {
            Kind::Null => visitor.visit_unit(),
            Kind::True | Kind::False => self.deserialize_bool(visitor),
            Kind::Number => match (self.0.as_u64(), self.0.as_number().and_then(|n| n.as_i64())) {
                (Some(whole), _) => visitor.visit_u64(whole),
                (_, Some(negative)) => visitor.visit_i64(negative),
                _ => self.deserialize_f64(visitor),
            },
            Kind::String | Kind::Escaped => self.deserialize_str(visitor),
            Kind::Array => self.deserialize_seq(visitor),
            Kind::Object => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.0.kind() {
            kind @ (Kind::True | Kind::False) => visitor.visit_bool(kind == Kind::True),
            _ => Err(self.is_not("true or false")),
        }
    }

    fn deserialize_u64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_u64(self.0.as_u64().ok_or_else(|| self.is_not("a whole number from 0"))?)
    }

    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, ReadError> {
        let number = self.0.as_number().and_then(|number| number.as_f64());
        visitor.visit_f64(number.ok_or_else(|| self.is_not("a number"))?)
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_borrowed_str(self.0.as_str().ok_or_else(|| self.is_not("a string"))?)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, ReadError> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, ReadError> {
        let mut items = self.items()?;
        visitor.visit_seq(&mut items).map_err(|error| items.locate(error))
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, ReadError> {
        let mut fields = self.fields()?;
        visitor.visit_map(&mut fields).map_err(|error| fields.locate(error))
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        visitor.visit_enum(self.variant()?)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_unit()
    }

    read_as!(deserialize_u64: deserialize_u8() deserialize_u16() deserialize_u32());
    read_as!(deserialize_str: deserialize_string() deserialize_char() deserialize_identifier());
    read_as!(deserialize_map: deserialize_struct(&str, &[&str]));
    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        i8 i16 i32 i64 f32 bytes byte_buf unit unit_struct tuple tuple_struct
    }
}

struct Items<'a> {
    rest: Children<'a>,
    taken: usize,
}

impl Items<'_> {
    fn locate(&self, error: ReadError) -> ReadError {
        error.within(format_args!("[{}]", self.taken.saturating_sub(1)))
    }
}

impl<'a> de::SeqAccess<'a> for Items<'a> {
    type Error = ReadError;

    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, ReadError> {
        self.taken += 1;
        self.rest.next().map(|item| seed.deserialize(Node(item))).transpose()
    }

    /// Without a hint, a list of one item would be given room for four.
    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.clone().count())
    }
}

struct Fields<'a> {
    rest: Children<'a>,
    key: Option<&'a str>,
    value: Node<'a>,
}

impl<'a> Fields<'a> {
    fn advance(&mut self) -> Option<&'a str> {
        self.key = self.rest.next().and_then(Tree::as_str);
        self.value = Node(self.rest.next()?);
        self.key
    }

    fn locate(&self, error: ReadError) -> ReadError {
        match self.key {
            Some(key) => error.within(format_args!(".{key}")),
            None => error,
        }
    }
}

impl<'a> de::MapAccess<'a> for Fields<'a> {
    type Error = ReadError;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, ReadError> {
        self.advance().map(|key| seed.deserialize(BorrowedStrDeserializer::new(key))).transpose()
    }

    // Not inlined, so that a wasm engine compiles only the readers of fields that occur.
    #[inline(never)]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, ReadError> {
        seed.deserialize(self.value)
    }
}

struct Variant<'a>(&'a str, Node<'a>);

impl<'a> de::EnumAccess<'a> for Variant<'a> {
    type Error = ReadError;
    type Variant = Node<'a>;

    fn variant_seed<S: DeserializeSeed<'a>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Node<'a>), ReadError> {
        Ok((seed.deserialize(BorrowedStrDeserializer::new(self.0))?, self.1))
    }
}

impl<'a> de::VariantAccess<'a> for Node<'a> {
    type Error = ReadError;

    fn unit_variant(self) -> Result<(), ReadError> {
        if self.0.is_null() { Ok(()) } else { Err(self.is_not("just a name")) }
    }

    // Variants are not inlined either, for the same reason as `next_value_seed`.
    #[inline(never)]
    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, ReadError> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value, ReadError> {
        de::Deserializer::deserialize_seq(self, visitor)
    }

    #[inline(never)]
    fn struct_variant<V: Visitor<'a>>(self, _: &[&str], visitor: V) -> Result<V::Value, ReadError> {
        de::Deserializer::deserialize_map(self, visitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::AgentSpec;

    #[test]
    fn an_error_names_its_place() {
        for (text, message) in [
            ("[]", "expected an object, not an array"),
            ("{\"model\":", "expected a value"),
            (r#"{"maxRounds":-1}"#, "`maxRounds`: expected a whole number from 0, not this number"),
            (r#"{"maxRounds":5000000000}"#, "`maxRounds`: invalid value, expected u32"),
            (r#"{"tools":{"a":{"once":true}}}"#, "`tools.a`: missing field `description`"),
            (
                r#"{"tools":{"a":{"command":["ls",1]}}}"#,
                "`tools.a.command[1]`: expected a string, not this number",
            ),
        ] {
            assert_eq!(read::<AgentSpec>(text.as_bytes()).unwrap_err().to_string(), message);
        }
    }
}
