//! Reads JSON into typed values, and says where it does not fit.
//!
//! serde_json can do that in one pass, but then every type gets a copy of the parser, which made a
//! quarter of the wasm. Here it parses once, into a tree that borrows from the text, and the types
//! are read from the tree.

use std::{
    fmt::{self, Display},
    slice, str,
};

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Expected, Unexpected, Visitor,
    value::BorrowedStrDeserializer,
};
pub(crate) use serde_json_borrow::Value as Tree;

/// Reads `bytes` as a `T`.
pub fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Misfit> {
    if super::footprint::is_too_large(bytes) {
        return Err(Misfit::new("it is over the limit of 128 MiB".into()));
    }
    read_tree(&parse(bytes)?)
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Tree<'_>, Misfit> {
    let text = str::from_utf8(bytes).map_err(|_| Misfit::new("it is not UTF-8".into()))?;
    serde_json::from_str(text).map_err(|error| {
        // The position misleads, since the text is a line of a file or was never seen by anyone.
        let mut cause = error.to_string();
        cause.truncate(cause.rfind(" at line ").unwrap_or(cause.len()));
        Misfit::new(cause)
    })
}

pub(crate) fn read_tree<'a, T: de::Deserialize<'a>>(tree: &'a Tree<'a>) -> Result<T, Misfit> {
    T::deserialize(Node(tree))
}

/// Why some text is not JSON, or not the JSON that was wanted.
#[derive(Debug)]
pub struct Misfit(Box<(String, String)>);

impl Misfit {
    /// Where it is, as in `tools.book.command[0]`. Empty for the whole.
    pub fn path(&self) -> &str {
        self.0.0.trim_start_matches('.')
    }

    /// What is wrong there.
    pub fn cause(&self) -> &str {
        &self.0.1
    }

    fn new(cause: String) -> Self {
        Self(Box::new((String::new(), cause)))
    }

    fn within(mut self, step: fmt::Arguments) -> Self {
        self.0.0 = format!("{step}{}", self.0.0);
        self
    }
}

impl Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            "" => f.write_str(self.cause()),
            path => write!(f, "`{path}`: {}", self.cause()),
        }
    }
}

impl std::error::Error for Misfit {}

// The last two leave the value out, since printing one links in a second float formatter.
impl de::Error for Misfit {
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
struct Node<'a>(&'a Tree<'a>);

impl<'a> Node<'a> {
    fn is_not(self, expected: &str) -> Misfit {
        let found = match self.0 {
            Tree::Null => "null",
            Tree::Bool(_) => "a boolean",
            Tree::Number(_) => "this number",
            Tree::Str(_) => "a string",
            Tree::Array(_) => "an array",
            Tree::Object(_) => "an object",
        };
        Misfit::new(format!("expected {expected}, not {found}"))
    }

    fn items(self) -> Result<Items<'a>, Misfit> {
        let Tree::Array(items) = self.0 else { return Err(self.is_not("an array")) };
        Ok(Items { rest: items.iter(), taken: 0 })
    }

    fn fields(self) -> Result<Fields<'a>, Misfit> {
        let Tree::Object(fields) = self.0 else { return Err(self.is_not("an object")) };
        Ok(Fields { all: fields, taken: 0, current: None })
    }

    /// A variant is its name, or an object whose one key is its name.
    fn variant(self) -> Result<Variant<'a>, Misfit> {
        let only = self.0.as_object().filter(|fields| fields.len() == 1);
        match (self.0, only.and_then(|fields| fields.iter().next())) {
            (Tree::Str(name), _) => Ok(Variant(name, Node(&Tree::Null))),
            (_, Some((name, body))) => Ok(Variant(name, Node(body))),
            _ => Err(self.is_not("a name, or an object with one key")),
        }
    }
}

/// Defines the methods `$name` as other names for `$method`.
macro_rules! read_as {
    ($method:ident: $($name:ident($($argument:ty),*))*) => {$(
        fn $name<V: Visitor<'a>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value, Misfit> {
            self.$method(visitor)
        }
    )*};
}

impl<'a> de::Deserializer<'a> for Node<'a> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Misfit> {
        match self.0 {
            Tree::Null => visitor.visit_unit(),
            Tree::Bool(value) => visitor.visit_bool(*value),
            Tree::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(whole), _) => visitor.visit_u64(whole),
                (_, Some(negative)) => visitor.visit_i64(negative),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Tree::Str(text) => visitor.visit_borrowed_str(text),
            Tree::Array(_) => self.deserialize_seq(visitor),
            Tree::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_bool(self.0.as_bool().ok_or_else(|| self.is_not("true or false"))?)
    }

    fn deserialize_u64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_u64(self.0.as_u64().ok_or_else(|| self.is_not("a whole number from 0"))?)
    }

    /// By way of `Value`, which also knows what serde_json's `arbitrary_precision` makes of a float.
    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let number = read_tree::<serde_json::Value>(self.0)?.as_f64();
        visitor.visit_f64(number.ok_or_else(|| self.is_not("a number"))?)
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Misfit> {
        visitor.visit_borrowed_str(self.0.as_str().ok_or_else(|| self.is_not("a string"))?)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Misfit> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let mut items = self.items()?;
        visitor.visit_seq(&mut items).map_err(|misfit| items.locate(misfit))
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Misfit> {
        let mut fields = self.fields()?;
        visitor.visit_map(&mut fields).map_err(|misfit| fields.locate(misfit))
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_enum(self.variant()?)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Misfit> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Misfit> {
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
    rest: slice::Iter<'a, Tree<'a>>,
    taken: usize,
}

impl Items<'_> {
    fn locate(&self, misfit: Misfit) -> Misfit {
        misfit.within(format_args!("[{}]", self.taken.saturating_sub(1)))
    }
}

impl<'a> de::SeqAccess<'a> for Items<'a> {
    type Error = Misfit;

    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        self.taken += 1;
        self.rest.next().map(|item| seed.deserialize(Node(item))).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

struct Fields<'a> {
    all: &'a serde_json_borrow::Map<'a>,
    taken: usize,
    current: Option<(&'a str, &'a Tree<'a>)>,
}

impl<'a> Fields<'a> {
    fn advance(&mut self) -> Option<&'a str> {
        self.current = self.all.get_key_value_at(self.taken);
        self.taken += 1;
        Some(self.current?.0)
    }

    fn value(&self) -> Node<'a> {
        Node(self.current.map_or(&Tree::Null, |(_, value)| value))
    }

    fn locate(&self, misfit: Misfit) -> Misfit {
        match self.current {
            Some((key, _)) => misfit.within(format_args!(".{key}")),
            None => misfit,
        }
    }
}

impl<'a> de::MapAccess<'a> for Fields<'a> {
    type Error = Misfit;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Misfit> {
        self.advance().map(|key| seed.deserialize(BorrowedStrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Misfit> {
        seed.deserialize(self.value())
    }
}

struct Variant<'a>(&'a str, Node<'a>);

impl<'a> de::EnumAccess<'a> for Variant<'a> {
    type Error = Misfit;
    type Variant = Node<'a>;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Node<'a>), Misfit> {
        Ok((seed.deserialize(BorrowedStrDeserializer::new(self.0))?, self.1))
    }
}

impl<'a> de::VariantAccess<'a> for Node<'a> {
    type Error = Misfit;

    fn unit_variant(self) -> Result<(), Misfit> {
        if self.0.is_null() { Ok(()) } else { Err(self.is_not("just a name")) }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, Misfit> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value, Misfit> {
        de::Deserializer::deserialize_seq(self, visitor)
    }

    fn struct_variant<V: Visitor<'a>>(self, _: &[&str], visitor: V) -> Result<V::Value, Misfit> {
        de::Deserializer::deserialize_map(self, visitor)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::spec::AgentSpec;

    #[test]
    fn a_value_is_what_serde_json_makes_of_the_text() {
        let text = r#"{"b":[1,-2,0.1,1e300,18446744073709551615,2.0],"a\n":{"":null,"é":"\u00e9"},"b":true}"#;
        let (ours, theirs): (Value, Value) =
            (read(text.as_bytes()).unwrap(), text.parse().unwrap());
        assert_eq!(ours.to_string(), theirs.to_string());
        let numbers = "[1,-2,0.1,1e+300,18446744073709551615,2.0]";
        assert_eq!(read::<Value>(numbers.as_bytes()).unwrap().to_string(), numbers);
    }

    #[test]
    fn a_misfit_names_its_place() {
        for (text, message) in [
            ("[]", "expected an object, not an array"),
            ("{\"model\":", "EOF while parsing a value"),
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
