//! The routes under `/mock/`, which script the mock from another process.
//!
//! They send no CORS headers: the record holds keys, and no web page should be able to read it.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Map, Value, json};

use crate::{Mock, Reply, Request, script};

type Outcome = Result<(), (StatusCode, String)>;

pub(crate) fn routes() -> Router<Mock> {
    let queue = |push: fn(&Mock, Reply)| {
        post(move |State(mock), body: Bytes| async move {
            replies(&body).map_err(bad)?.into_iter().for_each(|reply| push(&mock, reply));
            Outcome::Ok(())
        })
    };
    let fallback = |set: fn(&Mock, Reply)| {
        post(move |State(mock), body: Bytes| async move {
            set(&mock, serde_json::from_slice(&body).and_then(script::parse).map_err(bad)?);
            Outcome::Ok(())
        })
    };
    let action = |act: fn(&Mock)| post(move |State(mock)| async move { act(&mock) });
    Router::new()
        .route("/replies", queue(Mock::push))
        .route("/decisions", queue(Mock::push_decision))
        .route("/replies/fallback", fallback(|mock, r| mock.respond_with(move |_| r.clone())))
        .route("/decisions/fallback", fallback(|mock, r| mock.decide_with(move |_| r.clone())))
        .route("/settings", post(configure))
        .route("/release/{gate}", post(release))
        .route("/reject-signatures", action(Mock::reject_signatures))
        .route("/reset", action(Mock::reset))
        .route("/requests", get(|State(mock)| async move { record(&mock) }))
        .route("/wait/{what}/{n}", get(wait))
        .fallback(StatusCode::NOT_FOUND)
}

/// One reply or an array of them. If any is wrong, none is queued.
fn replies(body: &[u8]) -> serde_json::Result<Vec<Reply>> {
    match serde_json::from_slice(body)? {
        Value::Array(scripts) => scripts.into_iter().map(script::parse).collect(),
        one => Ok(vec![script::parse(one)?]),
    }
}

async fn configure(State(mock): State<Mock>, body: Bytes) -> Outcome {
    let changes: Map<String, Value> = serde_json::from_slice(&body).map_err(bad)?;
    mock.write(|state| {
        let mut settings = json!(state.settings);
        changes.into_iter().for_each(|(key, value)| settings[key] = value);
        state.settings = serde_json::from_value(settings).map_err(bad)?;
        Ok(())
    })
}

async fn release(State(mock): State<Mock>, Path(gate): Path<String>) {
    mock.release(&gate);
}

async fn wait(
    State(mock): State<Mock>,
    Path((what, n)): Path<(String, usize)>,
) -> Result<Json<Value>, StatusCode> {
    match what.as_str() {
        "requests" => mock.wait_for_requests(n).await,
        "decisions" => mock.wait_for_decisions(n).await,
        "disconnects" => mock.wait_for_disconnects(n).await,
        _ => return Err(StatusCode::NOT_FOUND),
    }
    Ok(record(&mock))
}

fn record(mock: &Mock) -> Json<Value> {
    let describe = |request: &Arc<Request>| {
        json!({
            "model": request.model,
            "path": request.path,
            "headers": request.headers,
            "body": String::from_utf8_lossy(&request.body),
            "json": request.json,
        })
    };
    Json(json!({
        "requests": mock.requests().iter().map(describe).collect::<Value>(),
        "decisions": mock.decision_requests().iter().map(describe).collect::<Value>(),
        "violations": mock.violations(),
        "disconnects": mock.disconnects(),
        "unusedReplies": mock.unused_replies(),
    }))
}

fn bad(error: serde_json::Error) -> (StatusCode, String) {
    (StatusCode::BAD_REQUEST, error.to_string())
}
