//! Reads the token counts of replies and turns, which are over half of all the values in a history.
//!
//! The derived reader is one large loop, and a wasm engine spends longer on optimising it than a
//! long history takes to read.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Visitor};

use crate::Usage;

const NAMES: [&str; 6] = [
    "promptTokens",
    "cachedTokens",
    "outputTokens",
    "thoughtTokens",
    "totalTokens",
    "contextTokens",
];

pub(super) fn read<'de, D: Deserializer<'de>>(from: D) -> Result<Usage, D::Error> {
    Counts::deserialize(from)?.usage()
}

pub(super) fn read_optional<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Usage>, D::Error> {
    Option::<Counts>::deserialize(from)?.map(Counts::usage).transpose()
}

/// In the order of [`NAMES`].
#[derive(Default)]
struct Counts([Option<u64>; 6]);

impl Counts {
    fn usage<E: Error>(self) -> Result<Usage, E> {
        let count = |index: usize| self.0[index].ok_or_else(|| E::missing_field(NAMES[index]));
        Ok(Usage {
            prompt_tokens: count(0)?,
            cached_tokens: count(1)?,
            output_tokens: count(2)?,
            thought_tokens: count(3)?,
            total_tokens: count(4)?,
            context_tokens: count(5)?,
        })
    }

    /// The place for the count of this `name`. We write them in order, so `hint` is nearly always it.
    #[inline(never)]
    fn place(&mut self, name: &str, hint: usize) -> Option<&mut Option<u64>> {
        match NAMES.get(hint) {
            Some(expected) if *expected == name => self.0.get_mut(hint),
            _ => self.0.get_mut(NAMES.iter().position(|known| *known == name)?),
        }
    }
}

impl<'de> Deserialize<'de> for Counts {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Counts {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("token counts")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        let mut index = 0;
        while let Some(name) = fields.next_key()? {
            match self.place(name, index) {
                Some(place) => *place = Some(fields.next_value()?),
                None => _ = fields.next_value::<IgnoredAny>()?,
            }
            index += 1;
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::json;

    #[test]
    fn they_read_as_with_the_derived_reader() {
        let counts = r#""contextTokens":6,"laterTokens":[],"promptTokens":1,"cachedTokens":2,
            "outputTokens":3,"thoughtTokens":4"#;
        for more in [r#","totalTokens":5"#, r#","totalTokens":-5"#, ""] {
            let text = format!("{{{counts}{more}}}");
            let ours = json::read::<Counts>(text.as_bytes()).and_then(Counts::usage);
            assert_eq!(format!("{ours:?}"), format!("{:?}", json::read::<Usage>(text.as_bytes())));
        }
    }
}
