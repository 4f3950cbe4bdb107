//! Tables of named things.

use std::{fmt, marker::PhantomData};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

/// A table in the order of its names, so that a request is the same however the table was written.
/// A `BTreeMap` would do, at some kilobytes of wasm for each type.
#[derive(Clone, Debug)]
pub(super) struct Named<T>(Vec<(String, T)>);

impl<T> Named<T> {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(name, _)| name)
    }
}

/// The entries of a table that may be missing.
pub(super) fn entries<T>(table: Option<Named<T>>) -> Vec<(String, T)> {
    table.map_or_else(Vec::new, |table| table.0)
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Named<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Reader(PhantomData))
    }
}

struct Reader<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Reader<T> {
    type Value = Named<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Named<T>, A::Error> {
        let mut entries: Vec<(String, T)> = Vec::new();
        while let Some((name, value)) = map.next_entry::<String, T>()? {
            match entries.binary_search_by(|(other, _)| other.cmp(&name)) {
                Ok(_) => return Err(serde::de::Error::custom(format!("`{name}` is given twice"))),
                Err(index) => entries.insert(index, (name, value)),
            }
        }
        Ok(Named(entries))
    }
}
