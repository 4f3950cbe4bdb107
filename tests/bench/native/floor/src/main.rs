//! Bare reqwest, a `Value` for each event, and the history serialised each turn.

use anyhow::{Context, Result};
use bench_sample::{Chat, Job, messages};
use memchr::memmem::Finder;
use serde_json::{Value, json};

fn main() -> Result<()> {
    bench_sample::run::<Floor>()
}

struct Floor {
    client: reqwest::Client,
    url: String,
    request: Value,
    is_chat: bool,
}

impl Chat for Floor {
    async fn open(job: &Job, history: Option<&[u8]>) -> Result<Self> {
        let (client, is_chat) = (reqwest::Client::new(), job.is_chat);
        if is_chat {
            let request = json!({ "model": job.model, "stream": true, "messages": [] });
            return Ok(Self {
                client,
                url: format!("{}/chat/completions", job.url),
                request,
                is_chat,
            });
        }
        Ok(Self {
            client,
            is_chat,
            url: format!("{}/v1beta/models/{}:streamGenerateContent?alt=sse", job.url, job.model),
            request: json!({ "contents": messages(history, user, model)? }),
        })
    }

    async fn send(&mut self, prompt: &str) -> Result<String> {
        self.keep("user", prompt, user);
        let mut response = (self.client.post(&self.url))
            .header("content-type", "application/json")
            .header("x-goog-api-key", "key")
            .body(serde_json::to_vec(&self.request)?)
            .send()
            .await?;

        let blank_line = Finder::new("\r\n\r\n");
        let (mut text, mut buffer) = (String::new(), Vec::new());
        while let Some(chunk) = response.chunk().await? {
            buffer.extend_from_slice(&chunk);
            let mut start = 0;
            for end in blank_line.find_iter(&buffer) {
                let event: Value = serde_json::from_slice(&buffer[start + "data: ".len()..end])?;
                let piece = match self.is_chat {
                    true => &event["choices"][0]["delta"]["content"],
                    false => &event["candidates"][0]["content"]["parts"][0]["text"],
                };
                text += piece.as_str().context("an event has no text")?;
                start = end + blank_line.needle().len();
            }
            buffer.drain(..start);
        }
        self.keep("assistant", &text, model);
        Ok(text)
    }
}

impl Floor {
    fn keep(&mut self, role: &str, text: &str, as_content: fn(String) -> Value) {
        let (list, content) = match self.is_chat {
            true => ("messages", json!({ "role": role, "content": text })),
            false => ("contents", as_content(text.into())),
        };
        self.request[list].as_array_mut().expect("it was opened as an array").push(content);
    }
}

fn user(text: String) -> Value {
    json!({ "role": "user", "parts": [{ "text": text }] })
}

fn model(text: String) -> Value {
    json!({ "role": "model", "parts": [{ "text": text }] })
}
