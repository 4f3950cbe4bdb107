//! The `turnkeep` program.

mod acp;
mod approval;
mod args;
mod backend;
mod chat;
mod continuation;
mod exit;
mod input;
mod judge;
mod main_thread;
mod output;
mod run;
mod serve;
mod sessions;
mod signals;
mod store;
mod turn;

use std::{env, path::Path, process};

use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use tokio::runtime::Builder;
use turnkeep::Result;

use crate::{
    args::{Args, Command, Sessions},
    exit::Exit,
};

fn main() {
    let command = arguments().command;
    output::log::show(match &command {
        Command::Chat(options) | Command::Run { options, .. } => options.turn.verbose,
        Command::Sessions { command: Sessions::Answer(answer), .. } => answer.turn.verbose,
        _ => false,
    });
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

/// clap quotes an argument that it does not expect, which may be a URL with a password.
fn arguments() -> Args {
    Args::try_parse().unwrap_or_else(|error| {
        let (text, is_url) =
            (error.to_string(), |it: &String| it.contains("://") && it.contains(['@', '=']));
        let args = env::args_os().map(|arg| arg.to_string_lossy().into_owned());
        let hidden =
            args.filter(is_url).fold(text.clone(), |text, url| text.replace(&url, "[hidden]"));
        if hidden == text {
            error.exit();
        }
        output::note(hidden.trim_end());
        process::exit(Exit::Usage as i32)
    })
}

async fn execute(command: Command) -> Result<Exit> {
    match command {
        Command::Chat(options) => chat::chat(&options).await,
        Command::Run { options, prompt } => run::run(&options, &prompt).await,
        Command::Acp { store, options } => acp::serve(&store, &options).await,
        Command::Serve(options) => serve::serve(&options).await,
        Command::Sessions { store, command } => sessions::execute(store, command).await,
        Command::Judge(options) => judge::measure(&options).await,
        Command::Check { file } => check(&file).await.map(|()| Exit::Done),
        Command::Completions { shell } => completions(shell).map(|()| Exit::Done),
    }
}

fn completions(shell: Shell) -> Result<()> {
    // Written straight to a pipe that has closed, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "turnkeep", &mut script);
    output::Stdout::default().bytes(&script)
}

async fn check(path: &Path) -> Result<()> {
    let summary = input::read_agent_file(path).await?.summary;
    output::Stdout::default().text(&format!("{} is valid\n{summary}", path.display()))
}
