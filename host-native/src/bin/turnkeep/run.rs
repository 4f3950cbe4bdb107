//! `turnkeep run`: one turn.

use std::io::{self, IsTerminal};

use turnkeep::{Content, Error, ErrorKind, Media, Result};

use crate::{
    args::Options,
    backend::Conversation,
    exit::Exit,
    input::{self, attachment},
    output::{steps::StepPrinter, transcript},
    signals::{Signal, Signals},
    turn,
};

pub async fn run(options: &Options, prompt: &[String]) -> Result<Exit> {
    let mut signals = Signals::listen()?;
    let opening = Conversation::open_in_terminal(options, options.session.as_deref());
    let Some(mut conversation) = signals.unless_stopped(opening).await.transpose()? else {
        return Ok(Exit::Cancelled);
    };
    signals.attach(&conversation.agent, Signal::Stop);
    let exit = answer(&mut conversation, &mut signals, options, prompt).await;
    conversation.close().await.and(exit)
}

async fn answer(
    Conversation { agent, questions, .. }: &mut Conversation,
    signals: &mut Signals,
    options: &Options,
    prompt: &[String],
) -> Result<Exit> {
    let Some(message) = signals.unless_stopped(message(options, prompt)).await else {
        return Ok(Exit::Cancelled);
    };
    transcript::warn_of_unsettled(agent);
    let is_watched = io::stdout().is_terminal() && io::stderr().is_terminal();
    let mut printer = StepPrinter::new(options.json, is_watched);
    turn::follow(agent.chat(message?)?, &mut printer, questions, signals).await
}

/// The attachments, the prompt and whatever is piped in.
async fn message(options: &Options, prompt: &[String]) -> Result<Content> {
    let mut media = attachment::read_all(&options.attach).await?;
    let mut text = prompt.join(" ");
    if !io::stdin().is_terminal() {
        match attachment::identify(input::read_stdin().await?, None) {
            Ok(attachment::Kind::Text(piped)) if piped.trim().is_empty() => {}
            // An empty argument, such as an unset variable, is still one.
            Ok(attachment::Kind::Text(piped)) if prompt.is_empty() => {
                text = piped.trim_start_matches('\n').trim_end().into();
            }
            // Beside a prompt it is material, such as a mail, and must not pass for the user's words.
            Ok(attachment::Kind::Text(piped)) => {
                media.push(Media::inline("text/plain", piped).named(input::STDIN));
            }
            Ok(attachment::Kind::Media(piped)) => media.push(piped),
            Err(problem) => return Err(input::invalid(input::STDIN, problem)),
        }
    }
    if text.trim().is_empty() && media.is_empty() {
        let message = "there is no prompt; give one as an argument or pipe it in";
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    Ok(Content::from_iter(media).with(text))
}
