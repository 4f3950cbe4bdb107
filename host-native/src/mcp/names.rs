//! Tool names that Gemini accepts.

use std::collections::HashSet;

const MAX_LEN: usize = 128;

/// A valid and distinct name for each of `wanted`.
pub(super) fn assign(wanted: Vec<String>) -> Vec<String> {
    // A name that needs no change is never given to another tool, which would take over its rule.
    let reserved: HashSet<&String> = wanted.iter().collect();
    let mut given = HashSet::new();
    let pick = |wish: &String| {
        let mut candidates = (1..).map(|number| candidate(wish, number));
        let is_free = |name: &String| {
            (name == wish || !reserved.contains(name)) && given.insert(name.clone())
        };
        candidates.find(is_free).expect("the numbers outlast the names")
    };
    wanted.iter().map(pick).collect()
}

/// `wish`, in the characters that Gemini allows.
pub fn valid_name(wish: &str) -> String {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let mut name = wish.replace(|c| !is_allowed(c), "_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        name.insert(0, '_');
    }
    name
}

fn candidate(wish: &str, number: usize) -> String {
    let mut name = valid_name(wish);
    let suffix = if number == 1 { String::new() } else { format!("_{number}") };
    name.truncate(MAX_LEN - suffix.len());
    name + &suffix
}

#[cfg(test)]
mod tests {
    use super::assign;

    #[test]
    fn names_become_valid_and_distinct_and_valid_ones_are_kept() {
        let long = "a".repeat(200);
        let wanted = ["f_a b", "f_a_b", "f_a/b", "f_a_b", "1_é", &long, &long];

        assert_eq!(
            assign(wanted.map(String::from).into()),
            [
                "f_a_b_2",
                "f_a_b",
                "f_a_b_3",
                "f_a_b_4",
                "_1__",
                &long[..128],
                &format!("{long:.126}_2")
            ]
        );
    }
}
