//! Puts serde's and core's errors in the terms of someone who edits a file.

/// Below this likeness a suggestion would mislead, and the list of names helps more.
const NEAR: f64 = 0.5;
/// Nothing longer is a slip of the pen, and comparing it would be slow.
const MAX_NAME_BYTES: usize = 200;

pub fn improve(problem: &str) -> String {
    let problem = problem.replace("unknown field", "unknown key");
    let problem = problem.replace("missing field", "missing key");
    let problem = problem.replace("unknown variant", "unknown name");
    with_nearest_name(&problem).or_else(|| with_plain_types(&problem)).unwrap_or(problem)
}

/// Replaces a list of valid names by the one that was probably meant.
fn with_nearest_name(problem: &str) -> Option<String> {
    let (head, names): (_, Vec<_>) = match problem.split_once("`, expected ") {
        Some((head, list)) if head.contains("unknown ") => {
            (format!("{head}`"), list.split('`').skip(1).step_by(2).collect())
        }
        _ => {
            let (head, advice) = problem.split_once("; ")?;
            (head.into(), advice.split_once("one of: ")?.1.split(", ").collect())
        }
    };
    let written =
        head.rsplit('`').nth(1).filter(|name| name.len() <= MAX_NAME_BYTES)?.to_lowercase();
    let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&written, name);
    let scored = names.into_iter().map(|name| (likeness(&name.to_lowercase()), name));
    let (likeness, nearest) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= NEAR).then(|| format!("{head}; did you mean `{nearest}`?"))
}

fn with_plain_types(problem: &str) -> Option<String> {
    let (head, expected) = problem.rsplit_once(", expected ")?;
    let head = head.replace("type: sequence", "type: list").replace("type: map", "type: table");
    let expected = match expected {
        "u32" | "u64" | "usize" => "a whole number from 0 up",
        "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "string or map" => "a string",
        _ if expected == "a map" || expected.starts_with("struct ") => "a table",
        _ => expected,
    };
    Some(format!("{head}, expected {expected}"))
}
