//! Serves a mock on a loopback port, to be scripted over HTTP.

use std::process::ExitCode;
use std::time::Duration;
use std::{env, future, io};

use mock_gemini::{Mock, Reply, Request, StreamReply};

const USAGE: &str = "Usage: mock-gemini [--echo] [--keep-running]

Prints its URL, then serves a mock Gemini API until stdin closes.

  --echo          echo the user's message when no reply is scripted
  --keep-running  ignore stdin";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let mock = Mock::new();
    let mut keep_running = false;
    for arg in env::args().skip(1) {
        match arg.as_str() {
            "--echo" => mock.respond_with(echo),
            "--keep-running" => keep_running = true,
            "--help" | "-h" => {
                println!("{USAGE}");
                return ExitCode::SUCCESS;
            }
            _ => {
                eprintln!("unknown argument: {arg}\n\n{USAGE}");
                return ExitCode::from(2);
            }
        }
    }

    let server = mock.serve().await;
    println!("{}", server.url());
    if keep_running {
        future::pending::<()>().await;
    }
    // Stdin closes however the parent ends, so a test that crashes leaves no server behind.
    tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await.ok();
    ExitCode::SUCCESS
}

/// Streams the message back a word at a time, slowly enough to watch and to stop.
fn echo(request: &Request) -> StreamReply {
    let text = format!("You said: {}", request.last_user_text());
    let add = |reply: StreamReply, word| reply.text(word).delay(Duration::from_millis(30));
    text.split_inclusive(' ').fold(Reply::stream(), add).stop()
}
