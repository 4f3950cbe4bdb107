//! A real connection to the mock, whose bodies can arrive in random pieces.

use futures_util::{TryStreamExt, stream};
use mock_gemini::Mock;
use turnkeep::{
    Agent, BoxError, Config, GeminiConnection, Retry, Tool, async_trait,
    host::{Http, HttpRequest, HttpResponse},
};

use crate::support::BASE_URL;

/// Opens a conversation without retries, so that a recorded fault ends its turn. With a `seed`,
/// every response is split.
pub async fn open(
    mock: &Mock,
    config: Config,
    tools: impl Iterator<Item = Tool>,
    seed: Option<u64>,
) -> Agent {
    let host = turnkeep::host().unwrap().with_http(Splitting { mock: mock.clone(), seed });
    let config = tools.fold(config.retry(Retry::new().attempts(1)), Config::tool);
    Agent::new(GeminiConnection::open(host, config).await.unwrap())
}

struct Splitting {
    mock: Mock,
    seed: Option<u64>,
}

#[async_trait]
impl Http for Splitting {
    async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let path = request.url.strip_prefix(BASE_URL).unwrap();
        let (status, chunks) = self.mock.respond(path, &request.headers, request.body).await;
        let body = chunks.try_concat().await?;
        let pieces = match self.seed {
            Some(seed) => split(&body, seed),
            None => vec![body],
        };
        Ok(HttpResponse::new(status, stream::iter(pieces.into_iter().map(Ok))))
    }
}

/// Seed `n` gives pieces of up to 4ⁿ bytes, so seed 0 cuts inside every character and line ending.
fn split(mut body: &[u8], seed: u64) -> Vec<Vec<u8>> {
    let (mut pieces, mut state) = (Vec::new(), seed);
    while !body.is_empty() {
        // Knuth's linear congruential generator, whose high bits are the good ones.
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let size = 1 + (state >> 33) as usize % (1 << (2 * seed));
        let (piece, rest) = body.split_at(size.min(body.len()));
        pieces.push(piece.to_vec());
        body = rest;
    }
    pieces
}
