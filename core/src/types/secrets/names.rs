//! Tells from its name and its look whether a value is a credential.
//!
//! A wrong guess either way does harm: it leaks a secret, or it garbles what somebody said.

use super::looks::{is_generated, is_path};

/// A name that ends in one of these is that of a secret, as `PGPASSWORD` and `x-api-key` are.
const SURE: &str =
    "apikey token secret password passwd passphrase credential credentials authorization cookie";
const SURE_WORDS: &str = "key pass pwd pat auth";
/// These end in `key` too, but name something to look up by, not a credential.
const OTHER_KEYS: &str = "cachekey sortkey partitionkey primarykey foreignkey hashkey rangekey \
    routingkey shardkey objectkey projectkey issuekey";
/// A word of the name that ends in one of these hints at a secret, if the value looks like one.
const HINTS: &str = "key signature";
const HINT_WORDS: &str = "sk jwt sas";
/// A name that ends in one of these words only says something about a secret.
const ABOUT: &str = "path file dir sock url uri endpoint host domain name user type method model";
/// A name with one of these words is that of a URL which is itself the credential.
const SECRET_ADDRESS: &str = "webhook dsn";
/// A name with one of these words is about a model's tokens, as `MAX_TOKEN` is.
const NOT_PASSWORDS: &str = "max min eos bos pad stop";
/// Anything shorter in the place of a URL's user is a name.
const SHORTEST_TOKEN: usize = 20;

pub(super) struct Found<'a> {
    pub secret: &'a str,
    /// The name that the secret is printed behind, if that name marks it as a password. It is then
    /// hidden there even if it is short or a word.
    pub password_of: Option<String>,
}

impl<'a> From<&'a str> for Found<'a> {
    fn from(secret: &'a str) -> Self {
        Self { secret, password_of: None }
    }
}

/// The parts of `value` that are secret.
pub(super) fn secrets_in<'a>(name: &str, value: &'a str) -> Vec<Found<'a>> {
    let mut secrets = Vec::new();
    value.split("://").skip(1).for_each(|address| add_login(address, &mut secrets));
    // In the environment this is the working folder. In a connection string it is the password.
    if name != "PWD" {
        add_by_name(name, value, &mut secrets);
    }
    // A connection string, a query or JSON has names of its own.
    let bare = |text: &'a str| text.trim().trim_matches(['"', '\'']);
    for pair in value.split([';', '&', '?', ',', '{', '}']) {
        if let Some((name, value)) = pair.split_once(['=', ':']) {
            add_by_name(bare(name), bare(value), &mut secrets);
        }
        // Postgres's connection strings and a program's options have spaces between their pairs.
        for word in pair.split(' ').filter(|word| *word != pair) {
            if let Some((name, value)) = word.split_once(['=', ':']) {
                add_by_name(bare(name), bare(value), &mut secrets);
            }
        }
    }
    secrets
}

fn add_by_name<'a>(written: &str, value: &'a str, secrets: &mut Vec<Found<'a>>) {
    let name = written.to_ascii_lowercase();
    let words: Vec<_> =
        name.trim_end_matches(|c: char| c.is_ascii_digit()).split(['_', '-', '.']).collect();
    let last = words.iter().rfind(|word| !word.is_empty()).unwrap_or(&"");
    let is = |word: &str, list: &str| list.split(' ').any(|it| word == it);
    let ends = |word: &str, list: &str| list.split(' ').any(|it| word.ends_with(it));
    let is_hint = |word: &&str| {
        ends(word, SURE) || ends(word, HINTS) || is(word, SURE_WORDS) || is(word, HINT_WORDS)
    };
    if words.iter().any(|word| is(word, "idempotency public")) || is_path(value) {
        return;
    }
    if words.iter().any(|word| is(word, SECRET_ADDRESS)) {
        secrets.extend(
            value.split(['/', '@', ':', '?']).filter(|it| is_generated(it)).map(Found::from),
        );
    }
    let is_sure = (ends(last, SURE) || is(last, SURE_WORDS)) && !ends(&words.concat(), OTHER_KEYS);
    if is_sure || (words.iter().any(is_hint) && !is(last, ABOUT) && is_generated(value)) {
        let is_password = name != "key" && !words.iter().any(|word| is(word, NOT_PASSWORDS));
        secrets.push(Found { secret: value, password_of: is_password.then(|| written.into()) });
        // A token may follow a scheme, such as `Bearer`.
        secrets
            .extend(value.split_once(' ').filter(|_| name.contains("auth")).map(|it| it.1.into()));
        // A key of several lines is printed with all kinds of line ends.
        let lines = value.lines().flat_map(|line| line.split("\\n")).map(str::trim);
        secrets.extend(lines.filter(|line| *line != value && is_generated(line)).map(Found::from));
    }
}

/// Adds the password or token in a URL's login. `address` is what follows the scheme.
fn add_login<'a>(address: &'a str, secrets: &mut Vec<Found<'a>>) {
    let authority = address.split('/').next().unwrap_or_default();
    let Some((login, _)) = authority.rsplit_once('@') else { return };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if password != user {
        secrets.push(Found { secret: password, password_of: Some(["//", user].concat()) });
    }
    // Git hosts and registries take a token in the place of the user.
    if matches!(password, "" | "x-oauth-basic") && user.len() >= SHORTEST_TOKEN {
        secrets.extend(is_generated(user).then(|| user.into()));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::Secrets;

    fn secrets_in<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
        super::secrets_in(name, value).into_iter().map(|it| it.secret).collect()
    }

    fn knowing(name: &str, value: &str) -> Secrets {
        let secrets = Secrets::default();
        secrets.add_named(name, value);
        secrets
    }

    #[test]
    fn a_plain_password_is_hidden_only_where_it_is_printed_as_one() {
        let secrets = knowing("DB_PASSWORD", "apple");
        let printed =
            "DB_PASSWORD=apple DB_PASSWORD='apple' {\"DB_PASSWORD\": \"apple\"}\napple\r\n";
        assert_eq!(secrets.hide_printed(printed.into()), printed.replace("apple", "[hidden]"));
        assert_eq!(secrets.hide_printed("an apple\n".into()), "an apple\n");
        assert_eq!(secrets.hide("apple".into()), "apple");

        for url in ["redis://:4711@db", "postgres://app:4711@db", "host=db password=4711"] {
            let shown = knowing("DATABASE", url).hide(format!("{url}, room:4711"));
            assert_eq!(shown, format!("{}, room:4711", url.replace("4711", "[hidden]")));
        }
        assert_eq!(knowing("SECRET_KEY", "apple").hide_printed("apple".into()), "[hidden]");
        let numbers =
            knowing("DB_PASSWORD", "4711").hide_in(json!({"DB_PASSWORD": 4711, "id": 4711}));
        assert_eq!(numbers, json!({"DB_PASSWORD": "[hidden]", "id": 4711}));
        assert_eq!(knowing("PGPASSWORD", "hunter2").hide("-p hunter2".into()), "-p [hidden]");
    }

    #[test]
    fn credentials_are_told_from_settings_with_similar_names() {
        for name in
            ["GITHUB_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "x-api-key", "MYSQL_PWD"]
        {
            assert_eq!(secrets_in(name, "s3cr3t-value"), ["s3cr3t-value"], "{name}");
        }
        assert_eq!(secrets_in("authorization", "Bearer ab1"), ["Bearer ab1", "ab1"]);
        assert_eq!(secrets_in("DATABASE_URL", "postgres://app:p@ss@db/shop"), ["p@ss"]);
        assert_eq!(secrets_in("AWS_SECRET_ACCESS_KEY", "/k7Mdeng+Xf"), ["/k7Mdeng+Xf"]);
        for (name, value, secret) in [
            ("DATABASE", "host=db user=app password='s3cr3t-pw' port=1", "s3cr3t-pw"),
            ("JAVA_OPTS", "-Xmx1g -Ddb.password=s3cr3t-pw -ea", "s3cr3t-pw"),
            ("INDEXES", "https://example.com/a https://me:s3cr3t-pw@example.org/b", "s3cr3t-pw"),
            ("REMOTE", "https://tok_4eC39HqLyjWDarjt@example.com/a.git", "tok_4eC39HqLyjWDarjt"),
            ("DB_CONN", "Server=db;Uid=sa;Pwd=s3cr3t-pw", "s3cr3t-pw"),
            ("STRIPE_SK", "sk_live_4eC39HqL", "sk_live_4eC39HqL"),
            ("SECRET_KEY_BASE", "9f86d081884c", "9f86d081884c"),
            ("STORAGE", "AccountName=shop;AccountKey=Zm9v0YmFy==;Port=1", "Zm9v0YmFy=="),
            ("HEADERS", r#"{"Accept":"*/*","Authorization":"Bearer ntn_1"}"#, "ntn_1"),
            ("SLACK_WEBHOOK_URL", "https://example.com/services/T0/Xy7abcdE", "Xy7abcdE"),
            ("PRIVATE_KEY", "-----BEGIN-----\nMIIEvQIBAD4\n-----END-----", "MIIEvQIBAD4"),
            ("PRIVATE_KEY", r"-----BEGIN-----\nMIIEvQIBAD4\n-----END-----", "MIIEvQIBAD4"),
        ] {
            assert!(secrets_in(name, value).contains(&secret), "{name}");
        }
        for (name, value) in [
            ("CACHE_KEY", "production"),
            ("SORT_KEY", "created_at"),
            ("DATABASE_URL", "postgres://reader2024@db/shop"),
            ("JAVA_OPTS", "-Xmx1g -Dcache.key=production -Dkey.file=/etc/k1.pem"),
            ("AUTH_PROVIDER", "active-directory"),
            ("NEXT_PUBLIC_AUTH_DOMAIN", "shop1234.example.com"),
            ("DATABASE_URL", "postgres://postgres:password@db/shop"),
            ("PWD", "/home/ada/shop"),
            ("KEYBOARD_LAYOUT", "dvorak-international"),
            ("MAX_TOKENS", "10000000"),
            ("GIT_AUTHOR_NAME", "The maintainers"),
            ("SSH_AUTH_SOCK", "agent.socket"),
            ("TOKEN_TYPE", "personal"),
            ("MAX_TOKEN", "4096"),
            ("REQUIRE_PASSWORD", "True"),
            ("USE_TOKEN", "1"),
            ("PROXY_AUTH", "basic"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/Users/ada/key1.json"),
            ("POSTGRES_PASSWORD", "postgres"),
            ("DATABASE_URL", "postgres://postgres:postgres@db/shop"),
        ] {
            assert!(knowing(name, value).is_empty(), "{name}");
        }
    }
}
