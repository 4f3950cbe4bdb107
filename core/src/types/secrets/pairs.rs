//! The named values and the logins inside a connection string, a URL, JSON or a list of options.

/// Every name in `text` with what may be its value. Where that could end in several places, each
/// reading is given.
pub(super) fn named(text: &str) -> Vec<(&str, &str)> {
    let mut pairs = Vec::new();
    for part in text.split([';', '&', '?', ',', '{', '}']) {
        pairs.extend(part.split_once(['=', ':']));
        // Postgres's connection strings and a program's options have spaces between their pairs.
        let words = || part.split(' ').filter(|word| *word != part);
        pairs.extend(words().filter_map(|word| word.split_once(['=', ':'])));
        pairs.extend(words().zip(words().skip(1)).filter(|(flag, _)| flag.starts_with("--")));
    }
    for (at, _) in text.match_indices('=') {
        let mut before = text[..at].rsplit(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
        let (name, rest) = (before.next().unwrap_or_default(), &text[at + 1..]);
        let value = match rest.as_bytes().first() {
            Some(b'{') => rest[1..].split('}').next(),
            Some(&quote @ (b'"' | b'\'')) => rest[1..].split(char::from(quote)).next(),
            _ => rest.split([';', '&', ' ', '=']).next().filter(|it| it.contains(',')),
        };
        pairs.extend(value.map(|value| (name, value)));
    }
    pairs.into_iter().map(|(name, value)| (bare(name), bare(value))).collect()
}

/// The user and the password of each address in `text`. The password may be empty.
pub(super) fn logins(text: &str) -> Vec<(&str, &str)> {
    let urls = text.split("://").skip(1).filter_map(login_of_url);
    let mysql = text.split_once("@tcp(").and_then(|(login, _)| login.split_once(':'));
    let oracle = text.strip_prefix("jdbc:oracle:thin:").and_then(|it| it.rsplit_once('@'));
    urls.chain(mysql).chain(oracle.and_then(|(login, _)| login.split_once('/'))).collect()
}

/// `address` is what follows the scheme.
fn login_of_url(address: &str) -> Option<(&str, &str)> {
    let authority = address.split('/').next()?;
    // A password in base64 often has a slash that nobody escaped.
    let is_cut = !authority.contains('@')
        && authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err())
        && !authority.starts_with('[');
    let (login, _) =
        if is_cut { address.split(' ').next()? } else { authority }.rsplit_once('@')?;
    Some(login.split_once(':').unwrap_or((login, "")))
}

fn bare(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}
