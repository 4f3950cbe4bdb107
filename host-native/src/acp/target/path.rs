//! Rules on paths.

use std::{
    io::ErrorKind::NotFound,
    path::{Component, Path, PathBuf},
};

pub(super) fn check_pattern(pattern: &str) -> Result<(), &'static str> {
    if pattern.trim().is_empty() {
        Err("it is empty")
    } else if climbs(Path::new(pattern)) {
        Err("no path with `..` is admitted; write it in full")
    } else if pattern.starts_with(['~', '!', '$']) || pattern.contains(['{', '?']) {
        Err("only `*` and `**` have a meaning in a path")
    } else {
        Ok(())
    }
}

/// Admits `path` if one of `patterns` covers where it really is. Both start from `root`.
pub(super) fn check(root: &Path, path: &Path, patterns: &[String]) -> Result<(), String> {
    let name = path.strip_prefix(root).unwrap_or(path).display();
    let unclear = || format!("it is not certain where `{name}` leads");
    // Agents differ on `..` after a link, and some expand `~`.
    if climbs(path) || path.to_string_lossy().starts_with('~') {
        return Err(unclear());
    }
    let path = root.join(path);
    let root = root.canonicalize().map_err(|_| unclear())?;
    // A write goes through a link, while a move or a deletion takes the link itself.
    let itself = match (path.parent(), path.file_name()) {
        (Some(folder), Some(file)) => real(folder).map(|folder| folder.join(file)),
        _ => None,
    };
    for place in [itself, real(&path)] {
        let place = place.ok_or_else(unclear)?;
        if !patterns.iter().any(|pattern| covers(&root, pattern, &place)) {
            return Err(format!("`{name}` is outside the allowed paths"));
        }
    }
    Ok(())
}

fn climbs(path: &Path) -> bool {
    path.components().any(|part| part == Component::ParentDir)
}

/// `path` without links, though its end may not exist yet. `None` for a link that leads nowhere.
fn real(path: &Path) -> Option<PathBuf> {
    match path.symlink_metadata() {
        Ok(_) => path.canonicalize().ok(),
        Err(error) if error.kind() == NotFound => {
            Some(real(path.parent()?)?.join(path.file_name()?))
        }
        Err(_) => None,
    }
}

fn covers(root: &Path, pattern: &str, place: &Path) -> bool {
    let start = if Path::new(pattern).is_absolute() { Path::new("") } else { root };
    let Ok(place) = place.strip_prefix(start) else { return false };
    let mut pattern = parts(Path::new(pattern));
    // A folder stands for all that is in it.
    if pattern.last().is_none_or(|last| !last.contains('*')) {
        pattern.push("**".into());
    }
    let fits = |wanted: &String, part: &String| {
        matches(wanted.as_bytes(), part.as_bytes(), |it| *it == b'*', |a, b| a == b)
    };
    matches(&pattern, &parts(place), |it| it == "**", fits)
}

fn parts(path: &Path) -> Vec<String> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| part.as_os_str().to_string_lossy().into()).collect()
}

/// Whether `items` fit `pattern`, in which a wildcard stands for any number of them.
fn matches<T>(
    pattern: &[T],
    items: &[T],
    is_wild: fn(&T) -> bool,
    fits: fn(&T, &T) -> bool,
) -> bool {
    let Some((first, rest)) = pattern.split_first() else { return items.is_empty() };
    let rest_fits = |from| matches(rest, &items[from..], is_wild, fits);
    if is_wild(first) {
        (0..=items.len()).any(rest_fits)
    } else {
        items.first().is_some_and(|item| fits(first, item)) && rest_fits(1)
    }
}
