//! Finds the recordings, and accounts for every file among them.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use mock_gemini::{Protocol, Reply};
use serde_json::Value;
use turnkeep::Config;

use crate::{
    recorded::{corpus::read_json, list, number, text},
    support::config_for,
};

#[derive(Clone)]
pub struct Exchange {
    pub file: String,
    pub protocol: Protocol,
    pub request: Value,
    pub status: u16,
    pub body: String,
}

impl Exchange {
    pub fn reply(&self) -> Reply {
        Reply::status(self.status, "text/event-stream", self.body.clone())
    }

    /// With the recorded model, whose name may call for a server's quirks.
    pub fn config(&self) -> Config {
        config_for(self.protocol).model(text(&self.request["model"]))
    }

    pub fn events(&self) -> Vec<Value> {
        if self.body.starts_with('{') {
            return vec![self.body.parse().unwrap()];
        }
        let data = self.body.lines().filter_map(|line| line.strip_prefix("data:"));
        data.filter(|data| data.trim() != "[DONE]").map(|data| data.parse().unwrap()).collect()
    }
}

/// The exchanges of each recording.
pub fn load() -> Vec<Vec<Exchange>> {
    let gemini = env::var_os("TURNKEEP_RECORDED").expect("set TURNKEEP_RECORDED to a folder");
    let sources = folders(&Path::new(&gemini).with_file_name("recorded-providers"));
    sources.iter().flat_map(|source| folders(source)).map(|folder| cassette(&folder)).collect()
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", parent.display()));
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.is_dir());
    paths.sort();
    paths
}

fn cassette(folder: &Path) -> Vec<Exchange> {
    let exchange = |entry: &Value| {
        let path = folder.join(text(&entry["response"]));
        let is_messages = text(&entry["url"]).ends_with("/messages");
        Exchange {
            file: path.display().to_string(),
            protocol: if is_messages { Protocol::Messages } else { Protocol::ChatCompletions },
            request: read_json(&folder.join(text(&entry["request"]))),
            status: number(&entry["status"]).try_into().unwrap(),
            body: fs::read_to_string(path).unwrap(),
        }
    };
    let index = read_json(&folder.join("index.json"));
    let exchanges = Vec::from_iter(list(&index["exchanges"]).iter().map(exchange));
    let files = fs::read_dir(folder).unwrap().count();
    assert_eq!(files, 1 + 2 * exchanges.len(), "the index of {} lacks a file", folder.display());
    exchanges
}
