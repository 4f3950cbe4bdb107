//! TOML and JSON as one kind of value, with the line of everything in it.

use std::{fmt::Display, path::Path};

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged, parse_to_ast};
use serde_json::{Map, Number, Value};
use toml::de::{DeTable, DeValue};

/// Every value keeps its whole path, so these bound the memory that a file takes, and its depth.
const MAX_VALUES: usize = 100_000;
const MAX_PATH_BYTES: usize = 1_000;

/// A line, and what is wrong there.
type Mistake = (usize, String);

#[derive(Clone, Copy)]
pub enum Format {
    Toml,
    Json,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "toml" => Some(Self::Toml),
            "json" => Some(Self::Json),
            _ => None,
        }
    }
}

pub struct Document {
    pub root: Value,
    /// Every key and list item. A table or list comes after its contents.
    pub places: Vec<Place>,
}

pub struct Place {
    /// Such as `flow.stages[1].id`.
    pub path: String,
    pub line: usize,
    /// What is there, unless it is a table or a list.
    pub text: Option<String>,
}

impl Document {
    pub fn parse(text: &str, format: Format) -> Result<Self, Mistake> {
        if text.trim().is_empty() {
            return Err((1, "the file is empty".into()));
        }
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let mut reader = Reader { line_ends, places: Vec::new() };
        let root = match format {
            Format::Toml => reader.toml_file(text)?,
            Format::Json => reader.json_file(text)?,
        };
        Ok(Self { root, places: reader.places })
    }
}

struct Reader {
    line_ends: Vec<usize>,
    places: Vec<Place>,
}

impl Reader {
    fn toml_file(&mut self, text: &str) -> Result<Value, Mistake> {
        let table = DeTable::parse(text).map_err(|error| {
            self.syntax(text, error.span().unwrap_or_default().start, error.message())
        })?;
        self.toml("", 0, &DeValue::Table(table.into_inner()))
    }

    fn toml(&mut self, path: &str, offset: usize, value: &DeValue) -> Result<Value, Mistake> {
        self.check_room(path, offset)?;
        let value = match value {
            DeValue::String(text) => Some(text.as_ref().into()),
            DeValue::Boolean(flag) => Some((*flag).into()),
            DeValue::Datetime(time) => Some(time.to_string().into()),
            DeValue::Integer(n) => i64::from_str_radix(n.as_str(), n.radix()).ok().map(Value::from),
            DeValue::Float(n) => n.as_str().parse().ok().and_then(Number::from_f64).map(Into::into),
            DeValue::Array(items) => {
                let items = items.iter().map(|item| (item.span().start, item.get_ref()));
                Some(self.list(path, items, Self::toml)?)
            }
            DeValue::Table(table) => {
                let fields = table.iter().map(|(key, value)| {
                    (key.span().start, key.get_ref().as_ref(), value.get_ref())
                });
                Some(self.table(path, fields, Self::toml)?)
            }
        };
        self.note(path, offset, value)
    }

    fn json_file(&mut self, text: &str) -> Result<Value, Mistake> {
        // Comments and trailing commas are let through. A missing comma is more likely a slip.
        let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
        let parsed = parse_to_ast(text, &CollectOptions::default(), &options)
            .map_err(|error| self.syntax(text, error.range().start, error.kind()))?;
        self.json("", 0, &parsed.value.ok_or((1, "the file holds only comments".into()))?)
    }

    fn json(&mut self, path: &str, offset: usize, value: &ast::Value) -> Result<Value, Mistake> {
        self.check_room(path, offset)?;
        let value = match value {
            ast::Value::StringLit(text) => Some(text.value.as_ref().into()),
            ast::Value::BooleanLit(flag) => Some(flag.value.into()),
            ast::Value::NullKeyword(_) => Some(Value::Null),
            ast::Value::NumberLit(number) => json_number(number.value),
            ast::Value::Array(array) => {
                let items = array.elements.iter().map(|item| (item.start(), item));
                Some(self.list(path, items, Self::json)?)
            }
            ast::Value::Object(object) => {
                let fields = object.properties.iter();
                let fields = fields.map(|field| (field.start(), field.name.as_str(), &field.value));
                Some(self.table(path, fields, Self::json)?)
            }
        };
        self.note(path, offset, value)
    }

    fn list<T>(
        &mut self,
        path: &str,
        items: impl Iterator<Item = (usize, T)>,
        read: impl Fn(&mut Self, &str, usize, T) -> Result<Value, Mistake>,
    ) -> Result<Value, Mistake> {
        let read = |(index, (offset, item))| read(self, &format!("{path}[{index}]"), offset, item);
        items.enumerate().map(read).collect()
    }

    fn table<'a, T>(
        &mut self,
        path: &str,
        fields: impl Iterator<Item = (usize, &'a str, T)>,
        read: impl Fn(&mut Self, &str, usize, T) -> Result<Value, Mistake>,
    ) -> Result<Value, Mistake> {
        let mut table = Map::new();
        for (offset, key, value) in fields {
            let path = if path.is_empty() { key.into() } else { format!("{path}.{key}") };
            // In JSON the second would win unseen, and the first may be a guard.
            if table.insert(key.into(), read(self, &path, offset, value)?).is_some() {
                return Err((self.line(offset), format!("{path}: this key is given twice")));
            }
        }
        Ok(table.into())
    }

    fn check_room(&self, path: &str, offset: usize) -> Result<(), Mistake> {
        let problem = if path.len() > MAX_PATH_BYTES {
            "this is nested too deeply, or its keys are too long: their path is over 1,000 bytes"
        } else if self.places.len() >= MAX_VALUES {
            "the file has over 100,000 values; keep data in a file that a tool reads"
        } else {
            return Ok(());
        };
        Err((self.line(offset), problem.into()))
    }

    /// `value` is `None` for a number that JSON cannot hold.
    fn note(&mut self, path: &str, offset: usize, value: Option<Value>) -> Result<Value, Mistake> {
        let line = self.line(offset);
        let value = value.ok_or_else(|| (line, format!("{path}: this is not a usable number")))?;
        let text = match &value {
            Value::Array(_) | Value::Object(_) => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        self.places.push(Place { path: path.into(), line, text });
        Ok(value)
    }

    /// Names what pasting from a web page or a chat leaves behind, which is easy to overlook.
    fn syntax(&self, text: &str, offset: usize, problem: impl Display) -> Mistake {
        let line = self.line(offset);
        let written = text.lines().nth(line - 1).unwrap_or_default();
        let is_stray =
            |c: &char| !c.is_ascii() && (c.is_whitespace() || "“”‘’\u{200b}".contains(*c));
        let hint = match written.chars().find(is_stray) {
            _ if written.starts_with("```") => "; remove the Markdown fence".into(),
            Some(c) => format!("; the line has a special space or quote, U+{:04X}", u32::from(c)),
            None => String::new(),
        };
        (line, format!("{problem}{hint}"))
    }

    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }
}

/// JSON has one kind of number, and some programs write 3 as `3.0`.
fn json_number(text: &str) -> Option<Value> {
    serde_json::from_str(text.strip_suffix(".0").unwrap_or(text)).ok()
}
