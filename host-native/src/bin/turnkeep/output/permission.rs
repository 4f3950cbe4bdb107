//! What a person sees before they allow a call. Nothing is clipped, and nothing can hide.

use turnkeep::PermissionRequest;

use super::{diff, escape};

/// Whole lines that are safe to write to a terminal.
pub fn describe(request: &PermissionRequest) -> String {
    let mut lines = vec![format!("Tool: {}", request.name)];
    lines.extend(request.title.iter().map(|title| format!("Title: {title}")));
    lines.extend(format!("Arguments: {:#}", request.args).split('\n').map(escape::json));
    lines.extend(request.diffs.iter().flat_map(diff::unified));
    lines.push(format!("Asked because {}.", request.reason.trim_end_matches('.')));
    lines.iter().map(|line| escape::exact(line) + "\n").collect()
}
