//! A real Postgres, from `scripts/postgres`.

use std::{env, fs::OpenOptions, io::Write, path::PathBuf, process::Command};

use tokio_postgres::{NoTls, SimpleQueryMessage};
use turnkeep::PostgresStore;

fn script(args: &[&str]) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/postgres");
    let output = Command::new(script).args(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// An empty database.
pub struct Database {
    pub url: String,
    /// The folder of its cluster, if no other database shares that.
    folder: Option<String>,
}

impl Database {
    pub async fn new() -> Self {
        let Ok(url) = env::var("TURNKEEP_POSTGRES") else { return Self::alone() };
        let name = format!("test_{:x}", getrandom::u64().unwrap());
        let mut shared = Self { url, folder: None };
        shared.sql(&format!("create database {name}")).await;
        shared.url = format!("{}/{name}", shared.url.rsplit_once('/').unwrap().0);
        shared
    }

    /// A database in a cluster of its own, which the test may stop and reconfigure.
    pub fn alone() -> Self {
        let output = script(&["new"]);
        let (folder, url) = output.trim().split_once('\n').unwrap();
        Self { url: url.into(), folder: Some(folder.into()) }
    }

    pub fn store(&self) -> PostgresStore {
        PostgresStore::new(&self.url).unwrap()
    }

    /// Gives the first column of each row.
    pub async fn sql(&self, text: &str) -> Vec<String> {
        let (client, connection) = tokio_postgres::connect(&self.url, NoTls).await.unwrap();
        tokio::spawn(connection);
        let first = |message| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
            _ => None,
        };
        client.simple_query(text).await.unwrap().into_iter().filter_map(first).collect()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        PathBuf::from(self.folder.as_ref().unwrap()).join(name)
    }

    /// Adds a line to `postgresql.conf`, which takes effect at the next start.
    pub fn configure(&self, line: &str) {
        let file = OpenOptions::new().append(true).open(self.path("postgresql.conf"));
        writeln!(file.unwrap(), "{line}").unwrap();
    }

    pub fn crash(&self) {
        script(&["stop", self.folder.as_ref().unwrap(), "immediate"]);
    }

    pub fn start(&self) {
        script(&["start", self.folder.as_ref().unwrap()]);
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.folder.iter().for_each(|folder| drop(script(&["remove", folder])));
    }
}
