//! `turnkeep serve`, called over HTTP as its page calls it.

mod bridge;
mod guards;
mod lifetime;
mod proxy;
mod start;
mod store;

use std::fs;

use nix::sys::signal::Signal::SIGINT;
use reqwest::{Client, Method, RequestBuilder, Response, redirect::Policy};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::world::{Outcome, Process, World, soon};

const MODEL_CALL: &str = "/v1beta/models/gemini-flash-latest:streamGenerateContent?alt=sse";

fn hello() -> String {
    json!({"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}).to_string()
}

/// The command, on a free port and with a stand-in for the page.
fn command(world: &World, args: &[&str]) -> Command {
    fs::create_dir_all(world.path("page/assets")).unwrap();
    world.write("page/index.html", "<head></head>");
    world.command(&[&["serve", "--port", "0", "--page", "page"], args].concat())
}

struct Served {
    process: Process,
    /// Such as `http://127.0.0.1:8357`.
    origin: String,
    token: String,
    client: Client,
}

impl Served {
    async fn start(world: &World, args: &[&str]) -> Self {
        Self::run(&mut command(world, args)).await
    }

    async fn run(command: &mut Command) -> Self {
        let mut process = Process::start(command);
        let mut lines = BufReader::new(process.child.stdout.as_mut().unwrap()).lines();
        let Some(link) = soon(lines.next_line()).await.unwrap() else {
            panic!("it printed no link: {:#?}", process.finish().await);
        };
        let (origin, token) = link.split_once("/#token=").unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
        Self {
            process,
            origin: origin.into(),
            token: token.into(),
            client: client.build().unwrap(),
        }
    }

    fn without_token(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.origin))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.without_token(method, path).bearer_auth(&self.token)
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    fn post(&self, path: &str, body: String) -> RequestBuilder {
        self.request(Method::POST, path).header("content-type", "application/json").body(body)
    }

    async fn command(&self, session: &str, command: Value) -> Answer {
        ask(self.post(&format!("/api/sessions/{session}/commands"), command.to_string())).await
    }

    async fn say(&self, session: &str, text: &str) -> Answer {
        self.command(session, json!({"type": "send", "content": [{"text": text}]})).await
    }

    /// Returns once the tab has its first view.
    async fn open(&self, session: &str) -> Tab {
        let response = soon(self.get(&format!("/api/sessions/{session}/events")).send()).await;
        let mut tab = Tab::new(response.unwrap());
        tab.until(|tab| !tab.view.is_null() || !tab.error.is_null()).await;
        tab
    }

    async fn interrupt(self) -> Outcome {
        self.process.signal(SIGINT);
        self.process.finish().await.exits(130)
    }
}

#[derive(Debug)]
struct Answer {
    status: u16,
    headers: reqwest::header::HeaderMap,
    body: String,
}

async fn ask(request: RequestBuilder) -> Answer {
    let response = soon(request.send()).await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    Answer { status, headers, body: soon(response.text()).await.unwrap() }
}

impl Answer {
    #[track_caller]
    fn is(self, status: u16, words: &str) -> Self {
        assert!(self.status == status && self.body.contains(words), "not {words:?}: {self:#?}");
        self
    }

    #[track_caller]
    fn ok(self) -> Value {
        serde_json::from_str(&self.is(200, "").body).unwrap()
    }
}

/// A browser tab: the state that the page builds from a conversation's events.
struct Tab {
    response: Response,
    unread: Vec<u8>,
    entries: Vec<Value>,
    view: Value,
    steps: Vec<Value>,
    error: Value,
}

impl Tab {
    fn new(response: Response) -> Self {
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let (view, error) = Default::default();
        Self { response, unread: vec![], entries: vec![], view, steps: vec![], error }
    }

    async fn until(&mut self, is_ready: impl Fn(&Self) -> bool) {
        while !is_ready(self) {
            match self.unread.windows(2).position(|pair| pair == b"\n\n") {
                Some(end) => {
                    let event = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
                    self.take(&event);
                }
                None => self.unread.extend(soon(self.response.chunk()).await.unwrap().unwrap()),
            }
        }
    }

    fn take(&mut self, event: &str) {
        let Some((name, data)) = event.split_once("\ndata: ") else { return };
        let data: Value = serde_json::from_str(data).unwrap();
        match name {
            "event: step" => self.steps.push(data),
            "event: error" => self.error = data,
            _ => {
                self.entries.truncate(data["kept"].as_u64().unwrap() as usize);
                data["edits"].as_array().unwrap().iter().for_each(|edit| self.edit(edit));
                self.entries.extend_from_slice(data["tail"].as_array().unwrap());
                self.view = data;
            }
        }
    }

    fn edit(&mut self, edit: &Value) {
        let index = |value: &Value| value.as_u64().unwrap() as usize;
        let entry = &mut self.entries[index(&edit["entry"])];
        entry["text"] =
            [&entry["text"], &edit["text"]].map(|t| t.as_str().unwrap()).concat().into();
        for call in edit["calls"].as_array().unwrap() {
            entry["toolCalls"][index(&call[0])] = call[1].clone();
        }
    }

    fn texts(&self) -> Vec<&str> {
        let texts = self.entries.iter().map(|entry| entry["text"].as_str().unwrap());
        texts.filter(|text| !text.is_empty()).collect()
    }

    /// Waits for the end of `turn`, and gives its last entry.
    async fn ended(&mut self, turn: u64) -> Value {
        let has_ended = |entry: &Value| entry["turn"] == turn && entry["status"].is_string();
        self.until(|tab| {
            tab.view["status"]["isIdle"] == true && tab.entries.last().is_some_and(has_ended)
        })
        .await;
        self.entries.last().unwrap().clone()
    }

    async fn question(&mut self) -> Value {
        self.until(|tab| tab.view["status"]["permission"].is_object()).await;
        self.view["status"]["permission"].clone()
    }
}
