//! `turnkeep run`: one turn.

use std::{
    env,
    io::{self, IsTerminal},
    path::Path,
};

use turnkeep::{Agent, Content, Error, ErrorKind, Media, Result};

use crate::{
    args::{Approve, Options},
    backend::Conversation,
    continuation,
    exit::{Exit, usage},
    input::{self, attachment},
    output::{self, question::Question, steps::StepPrinter, transcript},
    sessions,
    signals::{Signal, Signals},
    store::Session,
    turn::Sender,
};

pub async fn run(options: &Options, prompt: &[String]) -> Result<Exit> {
    refuse_paths_in(prompt)?;
    let (sender, session) = (Sender::new(options).await?, sessions::named(options).await?);
    match &session {
        Some(session) if options.continues => {
            output::note(&format!("Continuing session {}.", session.name));
        }
        Some(_) => {}
        None => refuse_what_needs_a_session(options)?,
    }
    let mut signals = Signals::listen()?;
    let opening = Conversation::open_in_terminal(options, session.as_ref());
    let Some((mut conversation, remembered)) = signals.unless_stopped(opening).await.transpose()?
    else {
        return Ok(Exit::Cancelled);
    };
    signals.attach(&conversation.agent, Signal::Stop);
    let answer = async {
        let Some(message) = signals.unless_stopped(message(options, prompt)).await.transpose()?
        else {
            return Ok(Exit::Cancelled);
        };
        if let Some(session) = &session {
            session.refuse_to_overtake_user(&conversation.agent).await?;
            remembered.save(session).await?;
        }
        let Conversation { agent, questions, .. } = &mut conversation;
        transcript::warn_of_unsettled(agent);
        let mut printer = StepPrinter::new(options, output::is_watched());
        let exit = sender.send(agent, message, &mut printer, questions, &mut signals).await;
        show_what_waits(agent, session.as_ref(), options);
        exit
    };
    let exit = answer.await;
    conversation.close().await.and(exit)
}

/// Shows each open question in full, since the next message may be taken as its answer.
pub fn show_what_waits(agent: &Agent, session: Option<&Session>, options: &Options) {
    for question in agent.pending() {
        let Some(session) = session else {
            output::warning(&format!(
                "`{}` was not run: {}, and without --session nobody can answer later",
                question.name, question.reason
            ));
            continue;
        };
        let command = continuation::answer(&session.name, &question, options);
        output::note(&format!("{}Answer with: {command}", Question::from(question).describe()));
    }
}

fn refuse_what_needs_a_session(options: &Options) -> Result<()> {
    options.agent.backend()?;
    let flag = match options.agent.approve {
        Approve::Later => "--approve later",
        _ if options.store.is_given() => "--store",
        _ => return Ok(()),
    };
    Err(usage(format!("{flag} needs --session NAME, since `run` saves nothing without one")))
}

/// A shell expands `--attach *.rs` to one attachment and a prompt of paths, which is refused here.
/// Attaching those paths instead would send any file that a script's prompt happens to name.
fn refuse_paths_in(prompt: &[String]) -> Result<()> {
    let args = Vec::from_iter(env::args_os());
    let after_flag = args.windows(3).filter(|three| three[0] == "--attach").map(|three| &three[2]);
    let mut strays = after_flag.filter_map(|arg| prompt.iter().find(|word| arg == word.as_str()));
    match strays.find(|word| Path::new(word).exists()) {
        Some(path) => Err(usage(format!(
            "`{path}` is a path, but --attach takes only one; quote the pattern, as in \
             --attach '*.rs', or put -- before a prompt that starts with a path"
        ))),
        None => Ok(()),
    }
}

/// The attachments, the prompt and whatever is piped in.
async fn message(options: &Options, prompt: &[String]) -> Result<Content> {
    let mut media = attachment::read_all(&options.attach).await?;
    let mut text = prompt.join(" ");
    if !io::stdin().is_terminal() {
        match attachment::identify(input::read_stdin().await?, None) {
            Ok(attachment::Kind::Text(piped)) if piped.trim().is_empty() => {}
            // Piped text is the prompt only if no argument was given. An empty argument, such as an
            // unset variable, still counts as given.
            Ok(attachment::Kind::Text(piped)) if prompt.is_empty() => {
                text = piped.trim_start_matches('\n').trim_end().into();
            }
            // Beside a prompt, piped text is material such as a mail, and must not pass for the
            // user's words.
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
