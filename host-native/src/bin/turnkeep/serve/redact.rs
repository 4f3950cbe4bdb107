//! Takes the key out of responses. Servers quote what they were sent, and agents can print it.

use std::sync::Arc;

use axum::{body::Body, extract::State, http::header, response::Response};
use futures_util::{StreamExt, stream};

/// A shorter key is a stand-in for a mock, and would match ordinary words.
const SHORTEST_KEY: usize = 6;

pub async fn hide_key(State(key): State<Option<Arc<str>>>, mut response: Response) -> Response {
    let Some(key) = key.filter(|key| key.len() >= SHORTEST_KEY) else { return response };
    response.headers_mut().remove(header::CONTENT_LENGTH);
    response.map(|body| {
        let mut held = Vec::new();
        let chunks = body.into_data_stream().map(Some).chain(stream::iter([None]));
        Body::from_stream(chunks.map(move |chunk| match chunk {
            Some(chunk) => chunk.map(|chunk| {
                held.extend_from_slice(&chunk);
                release(&mut held, key.as_bytes())
            }),
            None => Ok(held.split_off(0)),
        }))
    })
}

/// Empties `held`, but for an end that the next chunk could make into the key.
fn release(held: &mut Vec<u8>, key: &[u8]) -> Vec<u8> {
    let (mut safe, mut rest) = (Vec::with_capacity(held.len()), held.as_slice());
    while let [first, others @ ..] = rest {
        if let Some(after) = rest.strip_prefix(key) {
            safe.extend_from_slice(b"[hidden]");
            rest = after;
        } else if key.starts_with(rest) {
            break;
        } else {
            safe.push(*first);
            rest = others;
        }
    }
    *held = rest.to_vec();
    safe
}
