//! `sessions list` and `sessions search`.

use std::{
    cmp::Reverse,
    io::{self, IsTerminal},
};

use serde::Serialize;
use serde_json::Value;
use turnkeep::{Result, Role, TranscriptEntry, internal::index, read_transcript, store::Store};

use crate::{
    exit::usage,
    output::{self, Stdout, describe, escape},
    store::SessionStore,
};

const EXCERPT_CHARS: usize = 50;
/// How much of an excerpt comes before the words that were found.
const LEAD_CHARS: usize = 12;

#[derive(Serialize)]
struct Row {
    name: String,
    /// In milliseconds since 1970.
    at: Option<u64>,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub async fn list(store: &SessionStore, json: bool) -> Result<()> {
    let rows = match store {
        SessionStore::Postgres(store) => {
            let row = |index::Listed { id, title, updated_at }| {
                let text = escape::clip(&title, EXCERPT_CHARS);
                Row { name: id, at: Some(updated_at), text, error: None }
            };
            index::conversations(store, true).await?.into_iter().map(row).collect()
        }
        _ => read_rows(store).await?,
    };
    print(rows, json, "There are no sessions yet; `turnkeep chat` starts one.")
}

async fn read_rows(store: &SessionStore) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for name in store.list().await? {
        let (entries, error) = match transcript(store, &name).await {
            Ok(entries) => (entries, None),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        let first = entries.iter().find(|entry| entry.role == Role::User);
        let text = first.map_or(String::new(), |entry| escape::clip(&entry.text, EXCERPT_CHARS));
        rows.push(Row { name, at: entries.last().map(|entry| entry.at), text, error });
    }
    Ok(rows)
}

pub async fn search(store: &SessionStore, words: &str, json: bool) -> Result<()> {
    let wanted = folded(&spaced(words));
    if wanted.is_empty() {
        return Err(usage("give some words to search for"));
    }
    let mut rows = Vec::new();
    for name in store.all().await? {
        let entries = transcript(store, &name).await.unwrap_or_else(|error| {
            output::warning(&format!("session `{name}` cannot be read: {error}"));
            Vec::new()
        });
        for entry in &entries {
            let found = texts(entry).find_map(|text| excerpt(&spaced(text), &wanted));
            rows.extend(found.map(|text| Row {
                name: name.clone(),
                at: Some(entry.at),
                text,
                error: None,
            }));
        }
    }
    print(rows, json, "No session holds those words.")
}

async fn transcript(store: &SessionStore, name: &str) -> Result<Vec<TranscriptEntry>> {
    read_transcript(&store.session(name)?.history().await?)
}

fn texts(entry: &TranscriptEntry) -> impl Iterator<Item = &str> {
    let calls = entry.tool_calls.iter().flat_map(|call| [&call.args, &call.output]);
    let files = entry.media.iter().filter_map(|media| media.name());
    [entry.text.as_str()].into_iter().chain(files).chain(calls.flat_map(strings))
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn spaced(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// `text` in lower case, one character for each of the original's, so that positions in the two
/// agree.
fn folded(text: &str) -> String {
    text.chars().filter_map(|c| c.to_uppercase().next()?.to_lowercase().next()).collect()
}

fn excerpt(text: &str, wanted: &str) -> Option<String> {
    let folded = folded(text);
    let skipped = folded[..folded.find(wanted)?].chars().count().saturating_sub(LEAD_CHARS);
    let rest = String::from_iter(text.chars().skip(skipped));
    Some(format!("{}{}", if skipped > 0 { "…" } else { "" }, escape::clip(&rest, EXCERPT_CHARS)))
}

fn print(mut rows: Vec<Row>, json: bool, if_empty: &str) -> Result<()> {
    rows.sort_by_key(|row| (Reverse(row.at), row.name.clone()));
    let mut stdout = Stdout::default();
    if json {
        return rows.iter().try_for_each(|row| stdout.json(row));
    }
    let is_terminal = io::stdout().is_terminal();
    if rows.is_empty() && is_terminal {
        output::note(if_empty);
    }
    let width = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
    let room = output::columns().saturating_sub(width + 21).max(20);
    rows.into_iter().try_for_each(|Row { name, at, text, error }| {
        let (name, time) = (escape::line(&name), at.and_then(describe::time).unwrap_or("-".into()));
        let text = match error {
            Some(error) => escape::line(&format!("cannot be read: {error}")),
            None if is_terminal => escape::clip(&text, room),
            None => text,
        };
        stdout.text(&match is_terminal {
            true => format!("{name:width$}  {time:16}  {text}\n"),
            false => format!("{name}\t{time}\t{text}\n"),
        })
    })
}
