//! The mock over HTTP.

use std::io;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderValue, Response, StatusCode, Uri, header};
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Extension, Router};
use futures_util::TryStreamExt;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};

use crate::socket::{Cut, Socket};
use crate::{Mock, Protocol, Request, control};

/// The only request headers that Gemini lets a page send.
const CORS_HEADERS: [&str; 4] =
    ["content-type", "x-goog-api-key", "x-goog-api-client", "authorization"];

/// A listening [`Mock`]. Dropping it closes the port and every connection.
#[derive(Debug)]
#[must_use]
pub struct Server {
    url: String,
    task: JoinHandle<()>,
}

impl Server {
    /// The base URL, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub(crate) async fn start(mock: Mock) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let router = Router::new()
            .nest("/mock", control::routes())
            .fallback(post(api).options(preflight))
            .layer(DefaultBodyLimit::disable())
            .with_state(mock);
        Ok(Self { url, task: tokio::spawn(accept(listener, router)) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Unlike `axum::serve`, this owns its connections, so they end with it.
async fn accept(mut listener: TcpListener, router: Router) {
    let mut connections = JoinSet::new();
    loop {
        let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
        // Only a socket that is already closed refuses this, and serving it is harmless.
        stream.set_nodelay(true).ok();
        let cut = Cut::default();
        let service = TowerToHyperService::new(router.clone().layer(Extension(cut.clone())));
        let socket = TokioIo::new(Socket { stream, cut });
        connections.spawn(http1::Builder::new().serve_connection(socket, service));
        while connections.try_join_next().is_some() {}
    }
}

async fn api(
    State(mock): State<Mock>,
    Extension(cut): Extension<Cut>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response<Body> {
    let path = uri.path_and_query().map_or("", |path| path.as_str());
    let pairs: Vec<_> = headers
        .iter()
        .map(|(name, value)| (name, String::from_utf8_lossy(value.as_bytes())))
        .collect();
    let response = mock.answer(Request::new(path, &pairs, body.into())).await;
    let chunks = response.chunks.or_else(move |_| {
        let cut = cut.clone();
        async move { cut.now::<io::Result<_>>().await }
    });
    Response::builder()
        .status(response.status)
        .header(header::CONTENT_TYPE, response.content_type)
        .header(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin(&headers))
        .body(Body::from_stream(chunks))
        .expect("the script has a valid status and content type")
}

async fn preflight(uri: Uri, headers: HeaderMap) -> Response<Body> {
    // The other services admit whatever headers a page asks for.
    if !Protocol::of(uri.path()).is_gemini() {
        let asked = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
        let allowed = [
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin(&headers)),
            (header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("POST")),
            (header::ACCESS_CONTROL_ALLOW_HEADERS, asked.unwrap_or(HeaderValue::from_static("*"))),
        ];
        return allowed.into_response();
    }
    let admitted = headers
        .get_all(header::ACCESS_CONTROL_REQUEST_HEADERS)
        .iter()
        .flat_map(|names| names.as_bytes().split(|byte| *byte == b','))
        .map(<[u8]>::trim_ascii)
        .filter(|name| !name.is_empty())
        .all(|name| CORS_HEADERS.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes())));
    if !admitted {
        return StatusCode::FORBIDDEN.into_response();
    }
    let allowed = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "POST".to_owned()),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, CORS_HEADERS.join(",")),
    ];
    ([(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin(&headers))], allowed).into_response()
}

fn origin(headers: &HeaderMap) -> HeaderValue {
    headers.get(header::ORIGIN).cloned().unwrap_or(HeaderValue::from_static("*"))
}
