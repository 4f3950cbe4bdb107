//! Reads a failed response, as far as that is the same for every provider.

use std::time::Duration;

use serde_json::Value;

use super::{
    fault::{Cause, Fault},
    provider::Provider,
};
use crate::{
    ErrorKind,
    util::json::{self, clip},
};

impl Fault {
    /// A 200 that is a web page, as a captive portal or a wrong base URL gives.
    pub fn web_page(body: &[u8]) -> Self {
        let message =
            format!("a web page came instead of a reply ({}); check the base URL", page_text(body));
        Self { is_from_server: true, ..Self::new(ErrorKind::BadReply, Cause::Final, message) }
    }

    /// Reads a failed response: the API's JSON, alone or in an array, or a page from a proxy.
    pub fn from_response(
        provider: &dyn Provider,
        status: u16,
        retry_after: Option<Duration>,
        body: &[u8],
    ) -> Self {
        let text = body.trim_ascii().strip_prefix(b"data:").unwrap_or(body);
        let json: Value = json::read(text).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        // Some servers give the error's fields at the top.
        let error = json
            .get("error")
            .or(json.get("message").map(|_| json).filter(|it| it["object"] == "error"));
        let mut fault = match error.filter(|error| !error.is_null()) {
            Some(error) => provider.classify(status, error, ""),
            None => provider.classify(status, &Value::Null, &page_text(body)),
        };
        if let Cause::Temporary(asked) = &mut fault.cause {
            *asked = retry_after.max(*asked);
        }
        fault.error = fault.error.clone().with_retry_after(fault.asked_delay());
        fault
    }

    /// The fault that a server has stated, in the words that it `said`.
    pub fn stated(
        status: u16,
        said: &str,
        kind: ErrorKind,
        cause: Cause,
        advice: &'static str,
    ) -> Self {
        let said = clip(said.trim().trim_end_matches('.'), 2_000);
        let said = if said.is_empty() { "no reason given" } else { &said };
        let error = kind.because(format!("the API answered {status}: {said}; {advice}"));
        Self { error: error.with_status(status), cause, is_from_server: true, clue: None, advice }
    }
}

pub(crate) fn number_after(text: &str, start: &str) -> Option<u64> {
    text.split_once(start)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The gist of a body that is not an API error: a page's title, or its first words.
fn page_text(body: &[u8]) -> String {
    let page = String::from_utf8_lossy(body);
    let title = page.split_once("<title>").and_then(|(_, rest)| rest.split_once('<'));
    let text = title.map_or(&*page, |(title, _)| title).split('<');
    let outside_tags = text.map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    // Whole words only, so that a quoted key is never cut to a piece that escapes redaction.
    outside_tags.flat_map(str::split_whitespace).take(40).collect::<Vec<_>>().join(" ")
}
