//! Tells from its name and its look whether a value is a credential.
//!
//! A wrong guess either way does harm: it leaks a secret, or it garbles what somebody said.

use super::{
    looks::{is_generated, is_identifier, is_path},
    pairs,
};

/// A name that ends in one of these is that of a secret, as `PGPASSWORD` and `x-api-key` are.
const SURE: &str = "apikey token secret password passwd passphrase sshpass dbpass credential \
    credentials authorization cookie";
const SURE_WORDS: &str = "key pass pw pwd pat auth";
/// One of these may follow the word that counts, as in `DB_PASSWORD_PROD`.
const STAGES: &str = "prod production staging dev test local old new";
/// A key with one of these words in its name is a credential even if it looks like an identifier.
const SECRET_KEYS: &str = "api secret access private encryption signing master license app auth";
/// These end in `key` too, but name something to look up by, not a credential.
const OTHER_KEYS: &str = "cachekey sortkey partitionkey primarykey foreignkey hashkey rangekey \
    routingkey shardkey objectkey projectkey issuekey";
/// A word of the name that ends in one of these hints at a secret, if the value looks like one.
const HINTS: &str = "key pass signature";
const HINT_WORDS: &str = "sk jwt sas";
/// A name that ends in one of these words only says something about a secret.
const ABOUT: &str = "path file dir sock url uri endpoint host domain name user type method model";
/// A name with one of these words is that of a URL which is itself the credential.
const SECRET_ADDRESS: &str = "webhook dsn";
/// A name with one of these words is about a model's tokens, as `MAX_TOKEN` is.
const MODEL_TOKENS: &str = "max min eos bos pad stop";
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
    for (user, password) in pairs::logins(value) {
        add_login(user, password, &mut secrets);
    }
    // In the environment this is the working folder. In a connection string it is the password.
    if name != "PWD" {
        add_by_name(name, value, &mut secrets);
    }
    let is_cookie = name.eq_ignore_ascii_case("cookie");
    for (name, value) in pairs::named(value) {
        add_by_name(name, value, &mut secrets);
        secrets.extend((is_cookie && is_generated(value)).then(|| value.into()));
    }
    secrets
}

fn add_by_name<'a>(written: &str, value: &'a str, secrets: &mut Vec<Found<'a>>) {
    let name = written.to_ascii_lowercase();
    let words: Vec<_> =
        name.trim_end_matches(|c: char| c.is_ascii_digit()).split(['_', '-', '.']).collect();
    let is = |word: &str, list: &str| list.split(' ').any(|it| word == it);
    let has = |list: &str| words.iter().any(|word| is(word, list));
    let last = words.iter().rfind(|word| !word.is_empty() && !is(word, STAGES)).unwrap_or(&"");
    let ends = |word: &str, list: &str| list.split(' ').any(|it| word.ends_with(it));
    let is_hint = |word: &&str| {
        ends(word, SURE) || ends(word, HINTS) || is(word, SURE_WORDS) || is(word, HINT_WORDS)
    };
    if (has("idempotency public") && !has("password")) || is_path(value) {
        return;
    }
    if has(SECRET_ADDRESS) {
        secrets.extend(
            value.split(['/', '@', ':', '?']).filter(|it| is_generated(it)).map(Found::from),
        );
    }
    let is_setting = ends(&words.concat(), OTHER_KEYS)
        || (*last == "key" && !has(SECRET_KEYS) && is_identifier(value))
        || (*last == "token" && has(MODEL_TOKENS));
    let is_sure = (ends(last, SURE) || is(last, SURE_WORDS)) && !is_setting;
    if is_sure || (words.iter().any(is_hint) && !is(last, ABOUT) && is_generated(value)) {
        secrets.push(Found { secret: value, password_of: (name != "key").then(|| written.into()) });
        // A token may follow a scheme, such as `Bearer`.
        secrets
            .extend(value.split_once(' ').filter(|_| name.contains("auth")).map(|it| it.1.into()));
        // A key of several lines is printed with all kinds of line ends.
        let lines = value.lines().flat_map(|line| line.split("\\n")).map(str::trim);
        secrets.extend(lines.filter(|line| *line != value && is_generated(line)).map(Found::from));
    }
}

fn add_login<'a>(user: &'a str, password: &'a str, secrets: &mut Vec<Found<'a>>) {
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
        for printed in [
            "DB_PASSWORD = apple",
            "[DB_PASSWORD] => apple",
            "DB_PASSWORD\tapple",
            "\"DB_PASSWORD\" = \"apple\"",
            "  apple\n",
            "--password=apple",
            "password: apple",
        ] {
            assert_eq!(secrets.hide_printed(printed.into()), printed.replace("apple", "[hidden]"));
        }
        for word in ["development", "administrator", "Kerberos"] {
            let shown = knowing("DB_PASSWORD", word).hide(format!("DB_PASSWORD={word}, a {word}"));
            assert_eq!(shown, format!("DB_PASSWORD=[hidden], a {word}"));
        }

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
    fn a_secret_is_hidden_as_a_shell_or_python_prints_it() {
        for (value, printed) in
            [("Pa$$w0rd9", r"Pa\$\$w0rd9"), ("Grü9e🙂", r"Gr\u00fc9e\ud83d\ude42")]
        {
            assert_eq!(knowing("DB_PASSWORD", value).hide(printed.into()), "[hidden]");
        }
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
            ("DATABASE_URL", "postgres://app:k7Md/eng+Xf9Q@db/shop", "k7Md/eng+Xf9Q"),
            ("DATABASE", "host=db password='correct horse 9x'", "correct horse 9x"),
            ("DATABASE", r#"Uid=sa;Password="Ab9x;Kq72";"#, "Ab9x;Kq72"),
            ("DATABASE", "Uid=sa;Password=Ab9x,Kq72;Port=1", "Ab9x,Kq72"),
            ("DATABASE", "Uid=sa;Pwd={pe;ar77x}", "pe;ar77x"),
            ("DATABASE", "app:s3cr3t-pw@tcp(db:3306)/shop", "s3cr3t-pw"),
            ("DATABASE", "jdbc:oracle:thin:app/s3cr3t-pw@db", "s3cr3t-pw"),
            ("OPTIONS", "--user app --password s3cr3t-pw", "s3cr3t-pw"),
            ("Cookie", "sid=Ck7mmQ21zAb; theme=dark", "Ck7mmQ21zAb"),
            ("SSHPASS", "sunshine", "sunshine"),
            ("DB_PW", "~sunshine99", "~sunshine99"),
            ("PUBLIC_DB_PASSWORD", "/Kq72mZab.x", "/Kq72mZab.x"),
            ("DB_PASSWORD_PROD", "sunshine", "sunshine"),
            ("SIGNING_KEY", "long_and_plain", "long_and_plain"),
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
            ("JOIN_KEY", "customer_id"),
            ("S3_KEY", "reports/summary.csv"),
            ("EOS_TOKEN", "<|endoftext|>"),
            ("RENDER_PASS", "100"),
            ("REGISTRY", "https://example.com:8443/@scope/name"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/key1.json"),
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
