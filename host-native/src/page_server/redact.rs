//! Takes the key out of responses. Servers quote what they were sent.

use std::mem;

use axum::{body::Body, extract::State, http::header, response::Response};
use futures_util::{StreamExt, stream};
use turnkeep_core::backend::Secrets;

pub async fn hide_key(State(key): State<Secrets>, mut response: Response) -> Response {
    response.headers_mut().remove(header::CONTENT_LENGTH);
    response.map(|body| {
        let mut held = Vec::new();
        let chunks = body.into_data_stream().map(Some).chain(stream::iter([None]));
        Body::from_stream(chunks.map(move |chunk| match chunk {
            Some(chunk) => chunk.map(|chunk| {
                held.extend_from_slice(&chunk);
                let rest = held.split_off(key.settled(&held));
                let settled = mem::replace(&mut held, rest);
                key.hidden(&settled).unwrap_or(settled)
            }),
            None => Ok(mem::take(&mut held)),
        }))
    })
}
