//! A change to a file, as `diff -u` shows it.

use std::time::Duration;

use similar::TextDiff;
use turnkeep::Diff;

/// After this the diff is still right, but no longer the shortest.
const EFFORT: Duration = Duration::from_secs(1);

/// The lines, not yet escaped.
pub fn unified(diff: &Diff) -> Vec<String> {
    let old_path = if diff.old_text.is_some() { &diff.path } else { "/dev/null" };
    let old = diff.old_text.as_deref().unwrap_or_default();
    let changes = TextDiff::configure().timeout(EFFORT).diff_lines(old, &diff.new_text);
    let hunks = changes.unified_diff().to_string();
    let header = [format!("--- {old_path}"), format!("+++ {}", diff.path)];
    header.into_iter().chain(hunks.split_terminator('\n').map(String::from)).collect()
}
