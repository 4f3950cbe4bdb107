//! A tool's `describe`: a sentence with `{argument}` wherever a value of the call goes.

use std::mem;

use serde_json::Value;

pub struct Title(Vec<Piece>);

enum Piece {
    Text(String),
    /// The keys that lead to a value.
    Argument(Vec<String>),
}

impl Title {
    /// Refuses a name that is no parameter, since the person would be asked without seeing that
    /// value.
    pub fn parse(mut rest: &str, parameters: &Value) -> Result<Self, String> {
        const STRAY: &str = "a brace has no partner; write {{ or }} for one that is text";
        let (mut pieces, mut text) = (Vec::new(), String::new());
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = rest[at..].split_at(1);
            text += &rest[..at];
            if let Some(after) = after.strip_prefix(brace) {
                (text, rest) = (text + brace, after);
                continue;
            }
            let (name, after) = after.split_once('}').filter(|_| brace == "{").ok_or(STRAY)?;
            let keys = Vec::from_iter(name.split('.').map(String::from));
            if !is_declared(&keys, parameters) {
                return Err(format!("the tool has no parameter `{name}`"));
            }
            pieces.extend([Piece::Text(mem::take(&mut text)), Piece::Argument(keys)]);
            rest = after;
        }
        pieces.push(Piece::Text(text + rest));
        Ok(Self(pieces))
    }

    /// Values are written as JSON, so that the model's words cannot pass for the sentence's own.
    pub fn of(&self, args: &Value) -> String {
        let written = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Argument(keys) => (keys.iter().try_fold(args, |value, key| value.get(key)))
                .map_or_else(|| "(not given)".into(), Value::to_string),
        };
        self.0.iter().map(written).collect()
    }
}

/// Whether `schema` has the parameter at `keys`. A schema that is composed of others is assumed to
/// have it.
fn is_declared(keys: &[String], schema: &Value) -> bool {
    let Some((key, rest)) = keys.split_first() else { return true };
    match schema["properties"].get(key) {
        Some(inner) => is_declared(rest, inner),
        None => ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|it| schema.get(it).is_some()),
    }
}
