//! Steps, transcripts and requests as short lines, so that one assertion covers all of them.

use mock_gemini::Request;

use super::*;

pub(super) fn label(step: &Step) -> String {
    match &step.kind {
        StepKind::TurnStart { origin, .. } => format!("start {}", word(origin)),
        StepKind::Text { text, .. } => format!("text {text}"),
        StepKind::Thought { text, .. } => format!("thought {text}"),
        StepKind::ToolCall(call) => format!("call {}", call.name),
        StepKind::ToolResult(result) => format!("result {} {}", result.name, word(result.status)),
        StepKind::Decisions(report) => match &report.ruling {
            Some(ruling) => format!("ruling {}", word(ruling.verdict)),
            None => {
                let answers = report.answers.iter();
                let answers =
                    answers.map(|answer| format!("{}={}", answer.id, word(answer.outcome)));
                format!("answers {}", join(answers.collect()))
            }
        },
        StepKind::Stage { id, .. } => format!("stage {id}"),
        StepKind::TurnEnd(end) => format!("end {}", word(end.status)),
        kind => word(&json!(kind)["type"]),
    }
}

/// Lines such as `user: Hi` and `assistant: Hello book(ok) [done]`.
pub fn outline(transcript: &[TranscriptEntry]) -> Vec<String> {
    let line = |entry: &TranscriptEntry| {
        let mut words = vec![format!("{}:", word(entry.role)), entry.text.clone()];
        words.extend(entry.media.iter().map(|media| format!("<{}>", media.mime_type())));
        for call in &entry.tool_calls {
            words.push(format!("{}({})", call.name, word(call.status)));
        }
        words.extend(entry.excluded.then(|| "[excluded]".into()));
        words.extend(entry.status.map(|status| format!("[{}]", word(status))));
        join(words)
    };
    transcript.iter().map(line).collect()
}

/// Lines such as `user: Hi`, `model: book()` and `user: book={"output":1}`. Thoughts and
/// signatures are left out.
pub fn context(request: &Request) -> Vec<String> {
    let part = |part: &Value| {
        let (call, result) = (&part["functionCall"], &part["functionResponse"]);
        match part.get("inlineData").or(part.get("fileData")) {
            Some(media) => {
                format!("<{}>", word(media.get("fileUri").unwrap_or(&media["mimeType"])))
            }
            None if call.is_object() => format!("{}()", word(&call["name"])),
            None if result.is_object() => {
                format!("{}={}", word(&result["name"]), result["response"])
            }
            None if part["thought"] == true => String::new(),
            // Chat completions joins a message's texts, such as a file's name and its content.
            None if request.protocol == Protocol::ChatCompletions => {
                word(&part["text"]).replace("\n\n[", " [").replace("]\n\n", "] ")
            }
            None => word(&part["text"]),
        }
    };
    let line = |content: &Value| {
        let parts = content["parts"].as_array().unwrap().iter().map(part);
        format!("{}: {}", word(&content["role"]), join(parts.collect()))
    };
    request.generate_content()["contents"].as_array().unwrap().iter().map(line).collect()
}

fn word(value: impl serde::Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}

fn join(mut words: Vec<String>) -> String {
    words.retain(|word| !word.is_empty());
    words.join(" ")
}
