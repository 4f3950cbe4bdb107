//! An agent whose every message the test writes.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines};

use crate::soon;

pub struct Scripted {
    input: Lines<BufReader<Box<dyn AsyncRead + Unpin + Send>>>,
    output: Box<dyn AsyncWrite + Unpin + Send>,
    /// All that the client has sent.
    pub received: Vec<Value>,
    pub sent: Vec<Value>,
}

impl Scripted {
    pub fn new(
        input: impl AsyncRead + Unpin + Send + 'static,
        output: impl AsyncWrite + Unpin + Send + 'static,
    ) -> Self {
        let input = BufReader::new(Box::new(input) as Box<_>).lines();
        Self { input, output: Box::new(output), received: Vec::new(), sent: Vec::new() }
    }

    /// The client's next message, or `None` once it has closed our input.
    pub async fn next(&mut self) -> Option<Value> {
        let line = soon(self.input.next_line()).await.unwrap()?;
        self.received.push(serde_json::from_str(&line).unwrap());
        self.received.last().cloned()
    }

    pub async fn expect(&mut self, method: &str) -> Value {
        let message = self.next().await.unwrap();
        assert_eq!(message["method"], method, "{message}");
        message
    }

    /// Expects a request, answers it and gives its params.
    pub async fn serve(&mut self, method: &str, result: Value) -> Value {
        let request = self.expect(method).await;
        self.reply(&request, result).await;
        request["params"].clone()
    }

    pub async fn initialize(&mut self, capabilities: Value) {
        let methods = json!([{"id": "key", "name": "Key"}]);
        let result = json!({"protocolVersion": 1, "agentCapabilities": capabilities, "authMethods": methods});
        self.serve("initialize", result).await;
    }

    /// Answers `initialize`, offering nothing, and then `session/new` with `session`.
    pub async fn greet(&mut self, session: Value) {
        self.initialize(json!({})).await;
        self.serve("session/new", session).await;
    }

    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        soon(self.output.write_all(bytes.as_ref())).await.unwrap();
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(format!("{message}\n")).await;
        self.sent.push(message);
    }

    pub async fn reply(&mut self, request: &Value, result: Value) {
        self.send(json!({"id": request["id"], "result": result})).await;
    }

    pub async fn fail(&mut self, request: &Value, error: Value) {
        self.send(json!({"id": request["id"], "error": error})).await;
    }

    pub async fn end_turn(&mut self, prompt: &Value, reason: &str) {
        self.reply(prompt, json!({"stopReason": reason})).await;
    }

    pub async fn update(&mut self, session: &str, update: Value) {
        let params = json!({"sessionId": session, "update": update});
        self.send(json!({"method": "session/update", "params": params})).await;
    }

    pub async fn say(&mut self, session: &str, text: &str) {
        self.update(session, chunk(text)).await;
    }

    /// Asks permission for `call`. As with the Gemini CLI, the first option is "always".
    pub async fn ask(&mut self, session: &str, id: impl Into<Value>, call: Value) {
        let kinds = ["allow_always", "allow_once", "reject_always", "reject_once"];
        self.ask_with(session, id, call, &kinds).await;
    }

    /// Each option's id is its kind and its position, such as `allow_once 1`.
    pub async fn ask_with(
        &mut self,
        session: &str,
        id: impl Into<Value>,
        call: Value,
        kinds: &[&str],
    ) {
        let option =
            |(n, kind)| json!({"optionId": format!("{kind} {n}"), "name": "Allow", "kind": kind});
        let options: Value = kinds.iter().enumerate().map(option).collect();
        let params = json!({"sessionId": session, "toolCall": call, "options": options});
        self.send(
            json!({"id": id.into(), "method": "session/request_permission", "params": params}),
        )
        .await;
    }

    /// The option that the client took for request `id`, or `cancelled`.
    pub async fn answer(&mut self, id: impl Into<Value>) -> String {
        let response = self.next().await.unwrap();
        assert_eq!(response["id"], id.into(), "{response}");
        let outcome = &response["result"]["outcome"];
        outcome.get("optionId").unwrap_or(&outcome["outcome"]).as_str().unwrap().into()
    }

    /// Waits until the client has handled every message so far, and asserts that it sent none.
    pub async fn sync(&mut self) {
        self.send(json!({"id": "sync", "method": "vendor/ping", "params": {}})).await;
        let response = self.next().await.unwrap();
        assert_eq!((&response["id"], &response["error"]["code"]), (&json!("sync"), &json!(-32601)));
    }
}

/// An update with a piece of the agent's answer.
pub fn chunk(text: &str) -> Value {
    json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}})
}
