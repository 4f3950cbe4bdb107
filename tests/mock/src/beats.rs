//! What a scripted event says, in the terms that chat completions and Messages share.

use serde_json::Value;

use crate::json::Proto;

/// One piece of a scripted event.
pub(crate) enum Beat<'a> {
    Text(&'a str),
    Thought(&'a str),
    Call { id: &'a str, name: &'a str, arguments: String },
    Finish(Finish),
    Error(&'a Value),
}

#[derive(Clone, Copy)]
pub(crate) enum Finish {
    Stop,
    /// The limit on output tokens was reached.
    Cap,
    /// The prompt or the reply was blocked.
    Filter,
    /// Another request has to continue the reply.
    Pause,
}

/// Token counts as both APIs have them: `prompt` includes `cached`, and `output` the `thoughts`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub prompt: u64,
    pub cached: u64,
    pub output: u64,
    pub thoughts: u64,
}

/// Parts that neither API has, such as images and code, are left out.
pub(crate) fn of(event: &Value) -> Vec<Beat<'_>> {
    let candidate = &event["candidates"][0];
    let mut beats = Vec::from_iter(candidate["content"].list("parts").iter().filter_map(part));
    let reason = candidate["finishReason"].as_str();
    if reason == Some("MALFORMED_FUNCTION_CALL") {
        beats.push(Beat::Call { id: "", name: "unreadable", arguments: r#"{"a":"#.into() });
    }
    let reason = reason.or(event["promptFeedback"]["blockReason"].as_str());
    beats.extend(reason.map(|reason| {
        Beat::Finish(match reason {
            "STOP" | "MALFORMED_FUNCTION_CALL" => Finish::Stop,
            "MAX_TOKENS" => Finish::Cap,
            "CONTINUATION" => Finish::Pause,
            _ => Finish::Filter,
        })
    }));
    beats.extend(event.has("error").then_some(Beat::Error(event)));
    beats
}

fn part(part: &Value) -> Option<Beat<'_>> {
    if let Some(call) = part.field("functionCall") {
        let arguments = call.field("args").map_or("{}".into(), Value::to_string);
        return Some(Beat::Call { id: call.text("id"), name: call.text("name"), arguments });
    }
    let text = Some(part.text("text")).filter(|text| !text.is_empty())?;
    Some(if part["thought"] == true { Beat::Thought(text) } else { Beat::Text(text) })
}

pub(crate) fn counts(event: &Value) -> Option<Counts> {
    let usage = event.field("usageMetadata")?;
    let count = |name| usage.at(name).as_u64().unwrap_or(0);
    let thoughts = count("thoughtsTokenCount");
    Some(Counts {
        prompt: count("promptTokenCount"),
        cached: count("cachedContentTokenCount"),
        output: count("candidatesTokenCount") + thoughts,
        thoughts,
    })
}

/// Splits a call's arguments into two fragments, so that neither is JSON by itself.
pub(crate) fn halves(text: &str) -> [&str; 2] {
    let middle = text.char_indices().nth(text.chars().count() / 2).map_or(0, |(at, _)| at);
    text.split_at(middle).into()
}
