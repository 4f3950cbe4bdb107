//! `turnkeep serve` without agents. It needs no ACP, MCP, Postgres or terminal, and so compiles
//! sooner than the whole program.

use std::{io, process::ExitCode};

use axum::{Json, Router, routing::get};
use clap::Parser;
use serde_json::json;
use tracing_subscriber::filter::LevelFilter;
use turnkeep::{
    BoxError,
    internal::{PageChat, PageServer, Place, Signal, SignalSource, Site},
};

#[derive(Parser)]
#[command(override_usage = "scripts/run [OPTIONS]")]
struct Flags {
    #[command(flatten)]
    site: Site,
    #[command(flatten)]
    place: Place,
    /// The model of --provider
    #[arg(long, value_name = "ID", requires = "provider")]
    model: Option<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let log = tracing_subscriber::fmt().without_time().with_target(false);
    log.with_max_level(LevelFilter::WARN).with_writer(io::stderr).init();
    // The statuses are those of `turnkeep serve`.
    let Err(error) = serve(Flags::parse()).await else { return ExitCode::from(130) };
    eprintln!("error: {error}");
    ExitCode::from(2)
}

/// Serves until a signal comes.
async fn serve(Flags { site, place, model }: Flags) -> Result<(), BoxError> {
    let mut signals = SignalSource::new()?;
    let chat = PageChat { config: turnkeep::config_from_env(), place, model };
    let server = PageServer::listen(&site, chat).await?;
    eprintln!("{}", server.introduction(None));
    println!("{}", server.link());
    let no_sessions = Router::new().route("/api/sessions", get(Json(json!([]))));
    tokio::select! {
        ended = server.run(json!([]), "", no_sessions) => Ok(ended?),
        _ = signals.next(|| Signal::Stop) => Ok(()),
    }
}
