//! What a person sees before they allow a call. Nothing is clipped, and nothing can hide.

use serde_json::{Value, json};
use turnkeep::PermissionRequest;

use super::{diff, escape};

/// Whole lines that are safe to write to a terminal.
pub fn describe(request: &PermissionRequest) -> String {
    let mut lines = vec![format!("Tool: {}", request.name)];
    lines.extend(request.title.iter().map(|title| format!("Title: {title}")));
    lines.extend(format!("Arguments: {:#}", arguments(request)).split('\n').map(escape::json));
    lines.extend(request.diffs.iter().flat_map(diff::unified));
    lines.push(format!("Asked because {}.", request.reason.trim_end_matches('.')));
    lines.iter().map(|line| escape::exact(line) + "\n").collect()
}

/// A coding agent's arguments may repeat its title and diffs, which read better on their own.
fn arguments(request: &PermissionRequest) -> Value {
    let mut args = request.args.clone();
    if let (Some(fields), Some(title)) = (args.as_object_mut(), &request.title) {
        let shown = json!({"title": title, "diffs": request.diffs});
        fields.retain(|key, value| shown.get(key) != Some(value));
    }
    args
}
