//! Tells from its name whether a value is a credential.
//!
//! A wrong guess either way does harm: it leaks a secret, or it garbles what a tool said.

/// A word of the name ends in one of these, as in `PGPASSWORD` and `x-api-key`.
const ENDINGS: [&str; 7] =
    ["apikey", "token", "secret", "password", "passwd", "passphrase", "credentials"];
const WORDS: [&str; 9] =
    ["key", "pass", "pwd", "pat", "auth", "authorization", "cookie", "signature", "credential"];
/// A name that ends in one of these only says something about a secret.
const ABOUT: [&str; 13] = [
    "path", "file", "dir", "sock", "url", "uri", "endpoint", "host", "name", "user", "type",
    "method", "header",
];

/// The parts of `value` that are secret.
pub(super) fn secrets_in<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let name = name.to_ascii_lowercase();
    let mut secrets = Vec::from_iter(password_in_url(value));
    if is_secret_name(&name) && !is_path(value) {
        secrets.push(value);
        // A token may follow a scheme, such as `Bearer`.
        secrets.extend(value.split_once(' ').filter(|_| name.contains("auth")).map(|it| it.1));
        // A key of several lines is often printed with other line ends.
        secrets.extend(value.lines().filter(|line| line.len() >= 32 && !line.starts_with('-')));
    }
    // A stand-in, as in POSTGRES_PASSWORD=postgres.
    secrets.retain(|secret| !name.contains(&secret.to_ascii_lowercase()));
    secrets
}

fn is_secret_name(name: &str) -> bool {
    let words: Vec<_> = name.split(['_', '-', '.']).collect();
    let is_secret =
        |word: &&str| WORDS.contains(word) || ENDINGS.iter().any(|it| word.ends_with(it));
    words.iter().any(is_secret)
        && name != "pwd"
        && !words.last().is_some_and(|last| ABOUT.contains(last))
        && !words.contains(&"idempotency")
}

/// Base64 can start with a slash too, but has no dot, and is not all in one case.
fn is_path(value: &str) -> bool {
    let is_like_base64 = value.contains(|c: char| c.is_ascii_uppercase())
        && value.contains(|c: char| c.is_ascii_digit())
        && !value.contains('.');
    value.starts_with(['/', '~']) && !is_like_base64
}

fn password_in_url(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    (password != user).then_some(password)
}

#[cfg(test)]
mod tests {
    use super::secrets_in;

    #[test]
    fn credentials_are_told_from_settings_with_similar_names() {
        for name in
            ["GITHUB_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "x-api-key", "MYSQL_PWD"]
        {
            assert_eq!(secrets_in(name, "s3cr3t-value"), ["s3cr3t-value"], "{name}");
        }
        assert_eq!(secrets_in("authorization", "Bearer abc"), ["Bearer abc", "abc"]);
        assert_eq!(secrets_in("DATABASE_URL", "postgres://app:p@ss@db/shop"), ["p@ss"]);
        assert_eq!(secrets_in("AWS_SECRET_ACCESS_KEY", "/k7Mdeng+Xf"), ["/k7Mdeng+Xf"]);
        for (name, value) in [
            ("PWD", "/home/ada/shop"),
            ("KEYBOARD_LAYOUT", "dvorak-international"),
            ("MAX_TOKENS", "10000000"),
            ("GIT_AUTHOR_NAME", "The maintainers"),
            ("SSH_AUTH_SOCK", "agent.socket"),
            ("TOKEN_TYPE", "personal"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/Users/ada/key1.json"),
            ("POSTGRES_PASSWORD", "postgres"),
            ("DATABASE_URL", "postgres://postgres:postgres@db/shop"),
        ] {
            assert_eq!(secrets_in(name, value), [""; 0], "{name}");
        }
    }
}
