//! Prints what was said earlier.

use std::io::{self, IsTerminal, Write};

use turnkeep::{Agent, Result, Role, TranscriptEntry, TurnStatus};

use super::{DIM, Stdout, columns, describe, escape, is_styled, markdown::Markdown, note, warning};

const RECAP_MESSAGES: usize = 4;
const RECAP_LINES: usize = 40;

/// Prints the messages on standard output.
pub fn print(entries: &[TranscriptEntry]) -> Result<()> {
    Stdout::default().bytes(render(entries, is_styled()).as_bytes())
}

/// Reminds the user where a session left off.
pub fn recap(agent: &Agent) {
    let entries = agent.transcript();
    let older = entries.len().saturating_sub(RECAP_MESSAGES);
    let is_styled = is_styled() && io::stderr().is_terminal();
    let text = render(&entries[older..], is_styled);
    let lines: Vec<_> = text.split('\n').collect();
    let cut = lines.len().saturating_sub(RECAP_LINES);
    if older + cut > 0 {
        note("[`turnkeep sessions show` has the earlier part]");
    }
    if !entries.is_empty() {
        // There is nowhere left to report a failure.
        let _ = writeln!(anstream::stderr(), "{}", lines[cut..].join("\n"));
    }
    warn_of_unsettled(agent);
}

/// The messages, escaped, with a blank line between them.
fn render(entries: &[TranscriptEntry], is_styled: bool) -> String {
    let mut blocks: Vec<_> = entries.iter().map(if is_styled { styled } else { plain }).collect();
    let mut spoken = entries.iter().filter(|e| matches!(e.role, Role::User | Role::Assistant));
    if spoken.next_back().is_some_and(|last| last.status.is_none()) {
        blocks.push("[this turn has not ended: it is running, or was interrupted]\n".into());
    }
    blocks.join("\n")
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

fn plain(entry: &TranscriptEntry) -> String {
    let role = format!("{:?}:", entry.role).to_lowercase();
    let said = format!("{role} {}", entry.text).trim_end().to_owned();
    escape::text(&[vec![said], details(entry)].concat().join("\n")) + "\n"
}

/// The message as it looked in the live chat.
fn styled(entry: &TranscriptEntry) -> String {
    let said = match entry.role {
        Role::User => {
            let lines =
                textwrap::Options::new(columns()).initial_indent("› ").subsequent_indent("  ");
            textwrap::fill(&escape::text(&entry.text), lines) + "\n"
        }
        Role::Assistant => {
            let mut markdown = Markdown::default();
            markdown.push(&entry.text) + &markdown.finish()
        }
        _ => return plain(entry),
    };
    let dimmed = |line: &String| format!("{DIM}{}{DIM:#}\n", escape::text(line));
    said + &String::from_iter(details(entry).iter().map(dimmed))
}

/// All that a message holds besides its text.
pub(super) fn details(entry: &TranscriptEntry) -> Vec<String> {
    let mut lines = Vec::from_iter(entry.media.iter().map(describe::media));
    lines.extend(entry.other.iter().filter_map(describe::code));
    lines.extend(describe::answers(&entry.decisions));
    for call in &entry.tool_calls {
        lines.push(describe::call(&call.name, &call.args));
        lines.extend(call.ruling.as_ref().map(describe::ruling));
        lines.extend(call.pending.as_ref().map(describe::pending));
        let result = |status| describe::result(&call.id, &call.name, status, &call.output);
        lines.extend(call.status.map(result));
    }
    lines.extend(entry.citations.as_ref().and_then(describe::citations));
    if entry.excluded {
        lines.push("[left out of later requests]".into());
    }
    // A question has a line of its own, for as long as it waits.
    let is_news = |status: &TurnStatus| !matches!(status, TurnStatus::Done | TurnStatus::Waiting);
    if let Some(status) = entry.status.filter(is_news) {
        let status = format!("{status:?}").to_lowercase();
        let why = entry.error.as_ref().map(|error| format!(" {error}")).unwrap_or_default();
        lines.push(format!("[{status}]{why}"));
    }
    lines
}
