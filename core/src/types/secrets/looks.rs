//! What a value looks like, whatever its name.

/// Anything shorter would be found in ordinary words and numbers.
const SHORTEST: usize = 8;
/// The shortest that a value such as `hunter2` may be, which is neither a word nor a number.
const SHORTEST_MIXED: usize = 6;
/// A value of up to so many letters may be an ordinary word, such as `administrator`.
const LONGEST_WORD: usize = 13;
/// Passwords that everybody knows, and the values of switches.
const STAND_INS: &str = "admin basic bearer changeme default digest disabled dummy enabled example \
    false guest mysql none null oauth off ollama pass password postgres prompt redis required root \
    secret test true unused user yes";

pub(super) fn is_long_enough(value: &str) -> bool {
    let has = |kind: fn(char) -> bool| value.contains(kind);
    let is_mixed =
        has(|c| c.is_ascii_alphabetic()) && has(|c| c.is_ascii_digit() || "!#$%&*@^".contains(c));
    value.len() >= if is_mixed { SHORTEST_MIXED } else { SHORTEST }
}

/// Whether `value` can be hidden wherever it stands, with no harm to other text.
pub(super) fn is_distinct(value: &str) -> bool {
    let rest = value.strip_prefix(|c: char| c.is_ascii_uppercase()).unwrap_or(value);
    let is_word = value.len() <= LONGEST_WORD && rest.bytes().all(|it| it.is_ascii_lowercase());
    is_long_enough(value) && !is_word
}

/// Whether `password` is no real secret: too short, known to everybody, or a word of its `name`.
pub(super) fn is_stand_in(name: &str, password: &str) -> bool {
    password.len() < 3 || (password.len() == 3 && password.parse::<u16>().is_ok()) || {
        let (name, password) = (name.to_ascii_lowercase(), password.to_ascii_lowercase());
        let mut words = STAND_INS.split(' ').chain(name.split(['_', '-', '.', '/']));
        words.any(|word| word == password)
    }
}

/// Whether `value` has a run of characters that looks random, as no word or number does.
pub(super) fn is_generated(value: &str) -> bool {
    value.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c)).any(|run| {
        let count = |kind: fn(&u8) -> bool| run.bytes().filter(kind).count();
        let (digits, small) = (count(u8::is_ascii_digit), count(u8::is_ascii_lowercase));
        let capitals = count(u8::is_ascii_uppercase);
        run.len() >= 20
            || (run.len() >= 8 && digits > 0 && small + capitals > 0)
            || (run.len() >= 12 && small > 0 && capitals > 3)
    })
}

/// Whether `value` looks like the name of a column or a file, as `customer_id` does.
pub(super) fn is_identifier(value: &str) -> bool {
    let is_joint = |c: char| "_./".contains(c);
    value.contains(is_joint) && value.chars().all(|c| c.is_ascii_lowercase() || is_joint(c))
}

/// Whether `value` is a file's path. A password can start with a slash too, but it has capitals and
/// digits, and rarely both a dot and a second slash.
pub(super) fn is_path(value: &str) -> bool {
    let is_like_password = value.contains(|c: char| c.is_ascii_uppercase())
        && value.contains(|c: char| c.is_ascii_digit())
        && !(value.contains('.') && value.matches('/').count() > 1);
    value.starts_with("~/") || (value.starts_with('/') && !is_like_password)
}
