//! What a person sees before they allow a call. Nothing is clipped, and nothing can hide.

use serde_json::{Value, json};
use turnkeep::PermissionRequest;

use super::{diff, escape};

/// Whole lines that are safe to write to a terminal.
pub fn describe(request: &PermissionRequest) -> String {
    let mut lines = call(&request.name, request.title.as_deref(), &arguments(request));
    lines.extend(request.diffs.iter().flat_map(diff::unified));
    lines.push(reason(&request.reason));
    lines.iter().map(|line| escape::exact(line) + "\n").collect()
}

pub(super) fn call(name: &str, title: Option<&str>, args: &Value) -> Vec<String> {
    let mut lines = vec![format!("Tool: {name}")];
    lines.extend(title.map(|title| format!("Title: {title}")));
    lines.extend(format!("Arguments: {args:#}").split('\n').map(escape::json));
    lines
}

pub(super) fn reason(reason: &str) -> String {
    format!("Asked because {}.", reason.trim_end_matches('.'))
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
