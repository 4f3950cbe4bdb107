//! Words for the things around an answer, the same live and in a transcript.

use serde_json::Value;
use turnkeep::{Citations, Media, ToolStatus};

use super::escape::{clip, line};

const MAX_CHARACTERS: usize = 200;

pub fn call(name: &str, args: &Value) -> String {
    format!("[tool] {} {}", line(name), clip(&args.to_string(), MAX_CHARACTERS))
}

pub fn result(name: &str, status: ToolStatus, output: &Value) -> String {
    let status = format!("{status:?}").to_lowercase();
    let output = output.as_str().map_or_else(|| output.to_string(), String::from);
    format!("[tool] {} {status}: {}", line(name), clip(&output, MAX_CHARACTERS))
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
    let lines: Vec<_> = queries.chain(sources).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// Code that the model ran on Google's side, or its output. Other parts mean nothing to a reader.
pub fn code(part: &Value) -> Option<String> {
    if let Some(code) = part["executableCode"]["code"].as_str() {
        return Some(format!("[code]\n{}", code.trim_end()));
    }
    let result = part.get("codeExecutionResult")?;
    let output = result["output"].as_str().or(result["outcome"].as_str())?;
    Some(format!("[output]\n{}", output.trim_end()))
}
