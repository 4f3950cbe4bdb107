//! The `turnkeep` program.

mod args;
mod backend;
mod chat;
mod exit;
mod input;
mod main_thread;
mod output;
mod run;
mod sessions;
mod signals;
mod turn;

use clap::Parser;
use tokio::runtime::Builder;
use turnkeep::Result;

use crate::{
    args::{Args, Command},
    exit::Exit,
};

fn main() {
    let command = Args::parse().command;
    output::warnings::show();
    main_thread::serve(|| {
        // The conversation has a thread to itself, so it is saved even while our output is blocked.
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.expect("the system can start a thread");
        let result = runtime.block_on(execute(command));
        // A write to a disk that has stopped answering must not hold up the exit.
        runtime.shutdown_background();
        result.unwrap_or_else(|error| {
            output::error(&error);
            Exit::from(&error)
        })
    });
}

async fn execute(command: Command) -> Result<Exit> {
    match command {
        Command::Chat(options) => chat::chat(&options).await,
        Command::Run { options, prompt } => run::run(&options, &prompt.join(" ")).await,
        Command::Sessions(command) => sessions::execute(command).await.map(|()| Exit::Done),
    }
}
