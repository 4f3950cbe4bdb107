//! Prints what was said earlier.

use turnkeep::{Agent, Role, TranscriptEntry, TurnStatus};

use super::{describe, note, warning};

const RECAP_MESSAGES: usize = 4;
const RECAP_LINES: usize = 40;

/// The messages, with a blank line between them.
pub fn render(entries: &[TranscriptEntry]) -> String {
    let mut blocks: Vec<_> = entries.iter().map(message).collect();
    let mut spoken = entries.iter().filter(|e| matches!(e.role, Role::User | Role::Assistant));
    if spoken.next_back().is_some_and(|last| last.status.is_none()) {
        blocks.push("[this turn has not ended: it is running, or was interrupted]\n".into());
    }
    blocks.join("\n")
}

/// Reminds the user where a session left off.
pub fn recap(agent: &Agent) {
    let entries = agent.transcript();
    let older = entries.len().saturating_sub(RECAP_MESSAGES);
    let text = render(&entries[older..]);
    let lines: Vec<_> = text.split('\n').collect();
    let cut = lines.len().saturating_sub(RECAP_LINES);
    if older + cut > 0 {
        note("[`turnkeep sessions show` has the earlier part]");
    }
    if !entries.is_empty() {
        note(&lines[cut..].join("\n"));
    }
    warn_of_unsettled(agent);
}

pub fn warn_of_unsettled(agent: &Agent) {
    let calls = agent.unsettled();
    for call in &calls {
        warning(&format!(
            "nobody knows whether this call took effect, and it will not be run again: {}",
            describe::call(&call.name, &call.args)
        ));
    }
    if !calls.is_empty() {
        note("Once you know, say so with /settle in `turnkeep chat`.");
    }
}

fn message(entry: &TranscriptEntry) -> String {
    let role = format!("{:?}:", entry.role).to_lowercase();
    let mut lines = vec![format!("{role} {}", entry.text).trim_end().to_owned()];
    lines.extend(entry.media.iter().map(describe::media));
    lines.extend(entry.other.iter().filter_map(describe::code));
    lines.extend(describe::answers(&entry.decisions));
    for call in &entry.tool_calls {
        lines.push(describe::call(&call.name, &call.args));
        lines.extend(call.ruling.as_ref().map(describe::ruling));
        let result = |status| describe::result(&call.id, &call.name, status, &call.output);
        lines.extend(call.status.map(result));
    }
    lines.extend(entry.citations.as_ref().and_then(describe::citations));
    if entry.excluded {
        lines.push("[left out of later requests]".into());
    }
    if let Some(status) = entry.status.filter(|status| *status != TurnStatus::Done) {
        let status = format!("{status:?}").to_lowercase();
        let why = entry.error.as_ref().map(|error| format!(" {error}")).unwrap_or_default();
        lines.push(format!("[{status}]{why}"));
    }
    lines.join("\n") + "\n"
}
