//! The JSON form of a [`Reply`], as the README describes it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::reply::{Pause, Step};
use crate::{Reply, StreamReply};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Script {
    usage: Option<Usage>,
    delay_headers: Option<u64>,
    hold_headers: Option<String>,
    #[serde(default)]
    hang_headers: bool,
    /// Must be exactly one [`Kind`], so that a misspelt key is an error.
    #[serde(flatten)]
    kind: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
enum Kind {
    Text(String),
    Call(Call),
    Calls(Vec<Call>),
    Parts(Vec<Value>),
    Error { status: u16, body: Value },
    ApiError { status: u16, message: String },
    Status { status: u16, content_type: String, body: Bytes },
    Noul(f64),
    Answers(Value),
    Stream(Vec<Item>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Item {
    Text(String),
    Thought(String),
    Call(Call),
    Part(Value),
    Event(Value),
    Raw(Bytes),
    Finish(String),
    Stop,
    Usage(Usage),
    Delay(u64),
    Hold(String),
    Hang,
    Reset,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    name: String,
    #[serde(default)]
    args: Map<String, Value>,
}

#[derive(Deserialize)]
struct Usage {
    prompt: usize,
    output: usize,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Bytes {
    Text(String),
    Numbers(Vec<u8>),
}

pub(crate) fn parse(json: Value) -> serde_json::Result<Reply> {
    let script: Script = serde_json::from_value(json)?;
    let mut reply = match serde_json::from_value(script.kind.into())? {
        Kind::Text(text) => Reply::text(text),
        Kind::Call(call) => Reply::call(&call.name, call.args.into()),
        Kind::Calls(calls) => Reply::calls(calls.into_iter().map(|c| (c.name, c.args.into()))),
        Kind::Parts(parts) => Reply::parts(parts),
        Kind::Error { status, body } => Reply::error(status, body),
        Kind::ApiError { status, message } => Reply::api_error(status, &message),
        Kind::Status { status, content_type, body } => Reply::status(status, &content_type, body),
        Kind::Noul(probability) => Reply::noul(probability),
        Kind::Answers(answers) => Reply::answers(answers),
        Kind::Stream(items) => items.into_iter().fold(Reply::stream(), add).end(),
    };
    if let Some(usage) = script.usage {
        reply = reply.usage(usage.prompt, usage.output);
    }
    if let Some(millis) = script.delay_headers {
        reply = reply.delay_headers(Duration::from_millis(millis));
    }
    if let Some(gate) = script.hold_headers {
        reply = reply.hold_headers(&gate);
    }
    Ok(if script.hang_headers { reply.hang_headers() } else { reply })
}

fn add(stream: StreamReply, item: Item) -> StreamReply {
    match item {
        Item::Text(text) => stream.text(text),
        Item::Thought(text) => stream.thought(text),
        Item::Call(call) => stream.call(&call.name, call.args.into()),
        Item::Part(part) => stream.part(part),
        Item::Event(event) => stream.event(event),
        Item::Raw(bytes) => stream.raw(bytes),
        Item::Finish(reason) => stream.finish(&reason),
        Item::Stop => stream.stop(),
        Item::Usage(usage) => stream.usage(usage.prompt, usage.output),
        Item::Delay(millis) => stream.delay(Duration::from_millis(millis)),
        Item::Hold(gate) => stream.hold(&gate),
        Item::Hang => stream.step(Step::Pause(Pause::Forever)),
        Item::Reset => stream.step(Step::Reset),
    }
}

impl From<Bytes> for Vec<u8> {
    fn from(bytes: Bytes) -> Self {
        match bytes {
            Bytes::Text(text) => text.into(),
            Bytes::Numbers(bytes) => bytes,
        }
    }
}
