//! Words for the things around an answer, the same live and in a transcript.

use std::fmt::Debug;

use jiff::{Timestamp, tz::TimeZone};
use serde_json::Value;
use turnkeep::{
    Authority, Citations, Diff, Judgement, Media, Outcome, PendingQuestion, PlanEntry, Ruling,
    ToolStatus, UnsettledCall, Usage,
};

use super::escape::{clip, exact, line};

const MAX_CHARACTERS: usize = 200;

pub fn call(name: &str, args: &Value) -> String {
    // When a coding agent sends no arguments, `args` holds its report, whose title reads better.
    let title = args["title"].as_str().filter(|_| args["diffs"].is_array());
    let args = title.map_or_else(|| args.to_string(), String::from);
    format!("[tool] {} {}", line(name), excerpt(&args))
}

pub fn result(id: &str, name: &str, status: ToolStatus, output: &Value) -> String {
    let status = match status {
        // `/settle` takes the id.
        ToolStatus::Unknown | ToolStatus::Cancelled => format!("{} ({})", word(status), line(id)),
        _ => word(status),
    };
    if output.is_null() {
        return format!("[tool] {} {status}", line(name));
    }
    let output = output.as_str().map_or_else(|| output.to_string(), String::from);
    format!("[tool] {} {status}: {}", line(name), excerpt(&output))
}

pub fn unsettled(unsettled: &UnsettledCall) -> String {
    let UnsettledCall { id, name, args, idempotency_key, .. } = unsettled;
    format!("{}\n  id {}, idempotency key {idempotency_key}\n", call(name, args), line(id))
}

pub fn update(progress: Option<&str>, diffs: &[Diff]) -> Option<String> {
    let progress = progress.map(|text| format!("[tool] {}", excerpt(text)));
    let files = diffs.iter().map(|diff| format!("[tool] changes {}", line(&diff.path)));
    lines(progress.into_iter().chain(files))
}

pub fn answers(answers: &[Judgement]) -> Option<String> {
    lines(answers.iter().map(|answer| {
        let outcome = match (answer.outcome, &answer.unanswered) {
            (_, Some(why)) => format!("unanswered: {why}"),
            (Outcome::Chosen | Outcome::Scored, _) => answer.value.to_string(),
            (outcome, _) => word(outcome),
        };
        let certainty = answer.confidence.map(|certainty| format!(" (certainty {certainty:.2})"));
        line(&format!("[judge] {} = {outcome}{}", answer.id, certainty.unwrap_or_default()))
    }))
}

pub fn ruling(ruling: &Ruling) -> String {
    let target = ruling.target.as_ref().map(|it| format!(" {}", excerpt(it))).unwrap_or_default();
    let by = match (ruling.by, &ruling.answered_by) {
        (Some(Authority::Judge), _) => " (by the judge)".into(),
        (_, Some(person)) => format!(" (answered by {})", excerpt(person)),
        _ => String::new(),
    };
    format!("[gate] {}{target}: {}{by}", word(ruling.verdict), line(&ruling.reason))
}

pub fn pending(question: &PendingQuestion) -> String {
    let PendingQuestion { id, title, approver, expires_at, .. } = question;
    let has_lapsed = *expires_at <= Timestamp::now().as_millisecond().unsigned_abs();
    let state = if has_lapsed { "has lapsed with no answer from" } else { "waits for" };
    let title = title.as_ref().map(|it| format!(": {}", excerpt(it))).unwrap_or_default();
    line(&format!("[question] {id} {state} {}{title}", whom(approver.as_deref())))
}

/// Who has to answer a question.
pub fn whom(approver: Option<&str>) -> &str {
    approver.unwrap_or("the user")
}

/// A moment in milliseconds since 1970, as the local clock had it.
pub fn time(milliseconds: u64) -> Option<String> {
    let time = Timestamp::from_millisecond(milliseconds.try_into().ok()?).ok()?;
    Some(time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string())
}

/// A call in a few words: its tool, and its command or paths where the gate knows them.
pub fn subject(name: &str, target: Option<&str>) -> String {
    target.map_or_else(|| line(name), |target| format!("{} {}", line(name), excerpt(target)))
}

pub fn plan(entries: &[PlanEntry]) -> Option<String> {
    lines(entries.iter().map(|entry| line(&format!("[plan] {}: {}", entry.status, entry.text))))
}

pub fn media(media: &Media) -> String {
    match media.name().or(media.uri()) {
        Some(name) => format!("[{}] {}", media.mime_type(), line(name)),
        None => format!("[{}] not shown; --json has its data", media.mime_type()),
    }
}

pub fn citations(citations: &Citations) -> Option<String> {
    let queries = citations.queries.iter().map(|query| format!("[search] {}", line(query)));
    let sources = citations.sources.iter().zip(1..).map(|(source, number)| {
        let words: Vec<_> = source.title.iter().chain(&source.uri).map(|s| line(s)).collect();
        format!("[{number}] {}", words.join(" "))
    });
    lines(queries.chain(sources))
}

/// Code that the model ran on Google's side, or its output. Other parts mean nothing to a reader.
pub fn code(part: &Value) -> Option<String> {
    let output = &part["codeExecutionResult"];
    // Only the Interactions API gives a type.
    let (label, text) = match part["type"].as_str() {
        Some("code_execution_call") => ("code", &part["arguments"]["code"]),
        Some("code_execution_result") => ("output", &part["result"]),
        _ if output.is_object() => ("output", output.get("output").unwrap_or(&output["outcome"])),
        _ => ("code", &part["executableCode"]["code"]),
    };
    Some(format!("[{label}]\n{}", text.as_str()?.trim_end()))
}

/// Line breaks are marked: joined by a space, a command could pass for part of a comment.
fn excerpt(text: &str) -> String {
    clip(&exact(text.trim_end()), MAX_CHARACTERS)
}

/// A one-word variant, as it is spelt in JSON.
fn word(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn lines(lines: impl Iterator<Item = String>) -> Option<String> {
    lines.reduce(|above, line| above + "\n" + &line)
}

pub fn usage(usage: Usage) -> String {
    let Usage { prompt_tokens, cached_tokens, output_tokens, thought_tokens, .. } = usage;
    format!(
        "{} tokens used: {prompt_tokens} in ({cached_tokens} cached), {output_tokens} out, \
         {thought_tokens} thinking. The context holds {}.",
        usage.total_tokens, usage.context_tokens
    )
}
