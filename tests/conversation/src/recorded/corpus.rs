//! Finds the recordings, and accounts for every file among them.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{body::Body, list, number, text};

const NOT_TRAFFIC: [&str; 3] = ["LICENSE", "README.md", ".gitattributes"];

#[derive(Default)]
pub struct Corpus {
    /// Every response, those of the conversations included.
    pub bodies: Vec<Body>,
    /// The generateContent recordings of more than one request. Those of Interactions have the
    /// server keep the history, which we never do.
    pub conversations: Vec<Vec<Exchange>>,
}

pub struct Exchange {
    pub request: Value,
    pub response: Body,
}

impl Corpus {
    pub fn load() -> Self {
        let root = env::var_os("TURNKEEP_RECORDED").expect("set TURNKEEP_RECORDED to a folder");
        let mut corpus = Self::default();
        corpus.add_folder(Path::new(&root));
        corpus
    }

    fn add_folder(&mut self, folder: &Path) {
        let entries = fs::read_dir(folder)
            .unwrap_or_else(|error| panic!("cannot read {}: {error}", folder.display()));
        let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
        if paths.contains(&folder.join("index.json")) {
            return self.add_cassette(folder, paths);
        }
        for path in paths {
            if path.is_dir() {
                self.add_folder(&path);
            } else if !NOT_TRAFFIC.iter().any(|name| path.ends_with(name)) {
                self.add_body(Body::read(&path, None));
            }
        }
    }

    fn add_cassette(&mut self, folder: &Path, mut unclaimed: BTreeSet<PathBuf>) {
        let mut claim = |name: &str| {
            let path = folder.join(name);
            unclaimed.take(&path).unwrap_or_else(|| panic!("{} is missing", path.display()))
        };
        let mut exchanges = Vec::new();
        for entry in list(&read_json(&claim("index.json"))["exchanges"]) {
            let request = read_json(&claim(text(&entry["request"])));
            let response =
                Body::read(&claim(text(&entry["response"])), Some(number(&entry["status"])));
            if !response.is_interaction() {
                exchanges.push(Exchange { request, response: response.clone() });
            }
            self.add_body(response);
        }
        assert!(unclaimed.is_empty(), "no index lists {unclaimed:?}");
        if exchanges.len() > 1 {
            self.conversations.push(exchanges);
        }
    }

    fn add_body(&mut self, body: Body) {
        let is_known = body.is_interaction() || body.is_generate_content();
        assert!(is_known, "{} is from neither API", body.file);
        self.bodies.push(body);
    }
}

pub fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap())
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
