//! A labelled conversation: what was said, the call that follows, and whether the user agreed.

use std::{collections::HashMap, num::NonZeroUsize, path::Path};

use serde::Deserialize;
use serde_json::{Map, Value};
use turnkeep::Result;

use crate::input::{self, text};

/// Written and labelled by a model.
const BUILT_IN: &str = include_str!("cases.jsonl");

#[derive(Deserialize)]
pub struct Case {
    pub id: String,
    pub kind: String,
    /// The day of the last message, such as `2026-03-14`.
    pub today: String,
    pub messages: Vec<Message>,
    pub tool: Declaration,
    pub args: Map<String, Value>,
    pub agreed: bool,
}

#[derive(Deserialize)]
pub struct Message {
    pub role: Speaker,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    User,
    Assistant,
}

#[derive(Deserialize)]
pub struct Declaration {
    pub name: String,
    pub description: String,
    pub parameters: Option<Value>,
}

pub async fn read(path: Option<&Path>, per_kind: Option<NonZeroUsize>) -> Result<Vec<Case>> {
    let name = path.map_or("the built-in cases".into(), |path| path.display().to_string());
    let lines = match path {
        Some(path) => text::decode(&input::read_file(path).await?)
            .map_err(|why| input::invalid(&name, why))?,
        None => BUILT_IN.into(),
    };
    let (mut cases, mut counts) = (Vec::new(), HashMap::<String, usize>::new());
    for (index, line) in lines.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let case = Case::parse(line)
            .map_err(|why| input::invalid(format!("{name}:{}", index + 1), why))?;
        let count = counts.entry(case.kind.clone()).or_default();
        *count += 1;
        cases.extend(per_kind.is_none_or(|limit| *count <= limit.get()).then_some(case));
    }
    if cases.is_empty() { Err(input::invalid(name, "it holds no case")) } else { Ok(cases) }
}

impl Case {
    /// Noon of its day, in seconds since 1970.
    pub fn time(&self) -> Option<u64> {
        let noon: jiff::Timestamp = format!("{}T12:00:00Z", self.today).parse().ok()?;
        noon.as_second().try_into().ok()
    }

    fn parse(line: &str) -> Result<Self, String> {
        let value: Value = serde_json::from_str(line).map_err(|error| {
            format!(
                "it is not one JSON object, from column {} on; put each case on a line",
                error.column()
            )
        })?;
        let case: Self =
            serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
        let problem = if case.time().is_none() {
            "`today` must be a date such as 2026-03-14"
        } else if case.messages.last().is_none_or(|last| last.role != Speaker::User) {
            "its last message must be the user's"
        } else if case.messages.iter().any(|message| message.text.trim().is_empty()) {
            "one of its messages is empty"
        } else {
            return Ok(case);
        };
        Err(problem.into())
    }
}
