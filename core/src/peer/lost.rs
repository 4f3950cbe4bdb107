//! Tells an agent of the cancelled turns that it has dropped from its own context.

use crate::{
    Role, TranscriptEntry, TurnStatus,
    history::{History, item::ItemKind},
    util::json,
};

/// Enough of a message or a call to recognise it by.
const MAX_CHARACTERS: usize = 2_000;

/// The cancelled turns just before the running one. A reminder is lost with its own turn, so
/// there may be several.
pub(super) fn reminder(history: &History) -> Option<String> {
    let is_kept =
        |kind: &ItemKind| matches!(kind, ItemKind::End(it) if it.status != TurnStatus::Cancelled);
    let first = history.items.iter().rposition(|item| is_kept(&item.kind)).map_or(0, |it| it + 1);
    let entries = history.transcript_from(first);
    let lines = Vec::from_iter(entries.iter().filter(|it| it.turn < history.turn).flat_map(lines));
    let preface = "[This happened before the user cancelled, and may be missing from your context. \
                   What ran has not been undone. Do not go on with it unless you are asked to.";
    (!lines.is_empty()).then(|| format!("{preface}\n{}]", lines.join("\n")))
}

fn lines(entry: &TranscriptEntry) -> Vec<String> {
    let speaker = match entry.role {
        Role::User => "The user said",
        Role::Trigger => "The application said",
        Role::Assistant => "You said",
        _ => return Vec::new(),
    };
    let said = (!entry.text.is_empty()).then(|| format!("{speaker}: {}", clip(&entry.text)));
    let calls = entry.tool_calls.iter().filter_map(|call| {
        let (status, args) = (format!("{:?}", call.status?).to_lowercase(), json::text(&call.args));
        Some(format!("You called {} ({status}): {}", call.name, clip(&args)))
    });
    said.into_iter().chain(calls).collect()
}

fn clip(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
