//! Carries the mock's replies late, in odd pieces, and not always to their end.

use std::future::pending;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use turnkeep::host::{Http, HttpRequest, HttpResponse};

use super::world::{Hazard, World};
use crate::support::*;

pub const FAULTS: &[&str] = &["no connection", "stream cut", "stream reset", "stream stalls"];

pub struct Network(pub World, pub Mock);

#[async_trait]
impl Http for Network {
    async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let Self(world, mock) = self;
        let path = request.url.strip_prefix(BASE_URL).ok_or("not the mock's address")?;
        world.note("request", format_args!("{} bytes to {path}", request.body.len()));
        let (status, chunks) = mock.respond(path, &request.headers, request.body).await;
        for rule in mock.violations() {
            let body = &mock.requests().pop().unwrap().json;
            world.oracle().require(false, format_args!("a request breaks a rule: {rule}\n{body}"));
        }
        let mut body = chunks.try_concat().await?;
        // Outside Gemini, the error does not say that a file has expired, so a message is blamed.
        world.oracle().has_culprit |= String::from_utf8_lossy(&body).contains("cannot be read");

        let fault = world.fault(Hazard::Network, FAULTS);
        world.pause(40).await;
        match fault {
            Some("no connection") => return Err("no route".into()),
            Some(_) => body.truncate(world.dice.below(body.len() + 1)),
            None => {}
        }
        let end = match fault {
            Some("stream reset") => async { Some(Err("reset".into())) }.boxed(),
            Some("stream stalls") => pending().boxed(),
            _ => async { None }.boxed(),
        };
        let pieces = stream::unfold((world.clone(), body), async |(world, mut piece)| {
            if piece.is_empty() {
                return None;
            }
            let rest = piece.split_off(piece.len().min(1 + world.dice.below(400)));
            // The long wait leaves time for a checkpoint.
            world.pause(world.dice.pick(&[0, 20, 20, 900])).await;
            world.note("piece", format_args!("of {} bytes", piece.len()));
            Some((Ok(piece), (world, rest)))
        });
        let end = stream::once(end).filter_map(async |last| last);
        Ok(HttpResponse::new(status, pieces.chain(end)))
    }
}
