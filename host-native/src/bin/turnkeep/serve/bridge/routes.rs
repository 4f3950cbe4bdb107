//! The bridge over HTTP.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, State, rejection::JsonRejection},
    http::{StatusCode, header},
    response::{IntoResponse, Sse, sse::KeepAlive},
    routing::{get, post},
};
use serde_json::{Value, json};
use turnkeep::{ErrorKind, internal::Refusal};

use super::{Bridge, activity::Busy, command::Command, events};

type Shared = State<Arc<Bridge>>;
type Result<T> = std::result::Result<T, Refusal>;

pub fn routes(bridge: Arc<Bridge>) -> Router {
    Router::new()
        .route("/api/activity", get(activity))
        .route("/api/sessions", get(list))
        .route("/api/sessions/{name}", get(export).delete(delete))
        .route("/api/sessions/{name}/events", get(watch))
        .route("/api/sessions/{name}/commands", post(command))
        .with_state(bridge)
}

async fn list(State(bridge): Shared) -> Result<Json<Vec<String>>> {
    Ok(Json(bridge.sessions().await?))
}

async fn activity(State(bridge): Shared) -> Result<Json<Vec<Busy>>> {
    Ok(Json(bridge.activity().await?))
}

async fn export(State(bridge): Shared, Path(name): Path<String>) -> Result<impl IntoResponse> {
    let history = bridge.room(&name)?.saved().await?.ok_or_else(|| {
        let message = format!("there is no session `{name}`");
        Refusal::new(StatusCode::NOT_FOUND, ErrorKind::InvalidInput, message)
    })?;
    Ok(([(header::CONTENT_TYPE, "application/jsonl")], turnkeep::export_history(&history)?))
}

async fn delete(State(bridge): Shared, Path(name): Path<String>) -> Result<Json<Value>> {
    let room = bridge.room(&name)?;
    to_the_end(async move { room.delete().await.map(|()| json!({})) }).await
}

async fn watch(State(bridge): Shared, Path(name): Path<String>) -> Result<impl IntoResponse> {
    Ok(Sse::new(events::follow(bridge.room(&name)?)).keep_alive(KeepAlive::new()))
}

async fn command(
    State(bridge): Shared,
    Path(name): Path<String>,
    command: std::result::Result<Json<Command>, JsonRejection>,
) -> Result<Json<Value>> {
    to_the_end(command?.0.execute(bridge.room(&name)?)).await
}

/// A reload drops the request, which must not lose a message while its agent is starting.
async fn to_the_end(
    work: impl Future<Output = turnkeep::Result<Value>> + Send + 'static,
) -> Result<Json<Value>> {
    let outcome = tokio::spawn(work).await.map_err(|panic| {
        Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, ErrorKind::Internal, panic.to_string())
    })?;
    Ok(Json(outcome?))
}
