//! The lines that start with a slash.

use std::{
    env,
    path::{Path, PathBuf},
};

use turnkeep::{Error, ErrorKind, Result, Role};

use super::{Chat, settle::settle};
use crate::{
    args::Word,
    exit::{Exit, usage},
    input::{attachment, editor, terminal::Terminal, words},
    output::{self, describe, spinner},
};

const HELP: &str = "\
/model [ID]        Show or set the model; `default` goes back
/thinking [LEVEL]  The same for thinking: minimal, low, medium, high or xhigh
/mode [ID]         List a coding agent's modes, or switch to one
/attach [FILE]     Send a file with the next message, or list those that wait
/edit [TEXT]       Write a message in your $EDITOR
/retry             Replace the last answer with a new one
/resume            Finish a turn that was interrupted or failed
/pending           Show the questions that wait for an answer
/answer yes|no     Answer one; in full, /answer [QUESTION] yes|no [--as ROLE] [REASON]
/compact           Summarise older turns, to make room
/clear             Erase this conversation, after asking
/usage             Show the tokens used
/settle            List the calls whose outcome is unknown, or say how one ended
/exit              Leave, as Ctrl-D does
/help              Show this
Tab completes commands and paths, and Ctrl-C cancels an answer.
Put a space before a message that starts with a slash.";

pub fn names() -> Vec<&'static str> {
    HELP.lines()
        .filter_map(|line| line.split(' ').next())
        .filter(|it| it.starts_with('/'))
        .collect()
}

/// The command and its argument, if `line` is one line that starts with a slash and a word. A path
/// such as `/etc/hosts` is a message.
pub fn parse(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_end().strip_prefix('/').filter(|line| !line.contains('\n'))?;
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    name.chars().all(char::is_alphabetic).then(|| (name, argument.trim()))
}

impl Chat<'_> {
    /// A command that fails is reported, and the chat goes on.
    pub(super) async fn obey(&mut self, name: &str, argument: &str) -> Result<Exit> {
        let report = match (name, argument) {
            ("help", "") => Ok(HELP.into()),
            ("model", id) => self.choices.model(self.agent, id).await,
            ("thinking", level) => self.choices.thinking(self.agent, level).await,
            ("edit", _) if !self.is_typed => Err(usage("/edit needs a terminal")),
            ("edit", draft) => match self.signals.unless_stopped(editor::write(draft)).await {
                Some(Ok(text)) if !text.trim().is_empty() => {
                    output::note(text.trim_end());
                    return self.say(text.trim_end()).await;
                }
                Some(Err(error)) => Err(error),
                _ => Ok("Nothing was written, so nothing is sent.".into()),
            },
            ("mode", id) => self.choices.mode(id),
            ("attach", file) => self.attach(file).await,
            ("retry", "") => return self.retry().await,
            ("resume", "") => return self.resume().await,
            ("pending", "") => Ok(self.pending()),
            ("answer", words) => return self.answer(words).await,
            ("compact", "") => self.compact().await,
            ("clear", "" | "yes") => self.clear(argument == "yes" || !self.is_typed).await,
            ("usage", "") => Ok(describe::usage(self.agent.usage())),
            ("settle", _) => settle(self.agent, &Vec::from_iter(argument.split_whitespace())).await,
            _ => {
                let line = format!("/{name} {argument}");
                Err(usage(format!("`{}` is not a command; /help lists them", line.trim_end())))
            }
        };
        Ok(match report {
            Ok(report) => {
                output::note(&report);
                Exit::Done
            }
            Err(error) => super::report(&error),
        })
    }

    async fn attach(&mut self, file: &str) -> Result<String> {
        if !file.is_empty() {
            let paths = [path(file)];
            let read = self.signals.unless_stopped(attachment::read_all(&paths)).await;
            self.attachments.extend(read.transpose()?.into_iter().flatten());
        }
        let names = Vec::from_iter(self.attachments.iter().filter_map(|media| media.name()));
        Ok(match names.is_empty() {
            true => "Nothing is attached; use /attach FILE.".into(),
            false => format!("With your next message: {}", names.join(", ")),
        })
    }

    /// Core brings the old answer back if the new one fails.
    async fn retry(&mut self) -> Result<Exit> {
        self.session.refuse_to_overtake_user(self.agent).await?;
        let options = self.sender.options.clone();
        self.begin(|agent| {
            let last = agent.transcript().into_iter().rfind(|entry| entry.role == Role::User);
            let last = last.ok_or_else(|| usage("there is no message to retry"))?;
            let why = "/retry is unsupported: a coding agent cannot go back to an earlier turn";
            agent.regenerate(last.turn, options).map(Some).map_err(|error| explain(error, why))
        })
        .await
    }

    async fn compact(&mut self) -> Result<String> {
        let why = "/compact is unsupported: a coding agent manages its own context";
        let report = tokio::select! {
            () = self.signals.next() => "Stopped waiting for the summary.",
            was_compacted = self.agent.compact() => match was_compacted {
                Ok(true) => "Older turns were summarised.",
                Ok(false) => "Nothing was summarised.",
                Err(error) => return Err(explain(error, why)),
            },
            never = spinner::spin() => match never {},
        };
        Ok(report.into())
    }

    async fn clear(&mut self, is_sure: bool) -> Result<String> {
        let copy = match self.choices.is_coding_agent() {
            true => " The coding agent keeps its own copy, which only it can erase.",
            false => "",
        };
        if !is_sure && !self.confirms("Erase this conversation for good? [y/N] ").await? {
            return Ok("Nothing is erased.".into());
        }
        self.agent.clear_history()?;
        Ok(format!("The conversation is erased.{copy}"))
    }

    pub(super) async fn confirms(&mut self, question: &str) -> Result<bool> {
        let mut terminal =
            Terminal::open().ok_or_else(|| usage("if you are sure, type /clear yes"))?;
        let answer = tokio::select! {
            () = self.signals.next() => String::new(),
            answer = terminal.ask("", question) => answer.unwrap_or_default(),
        };
        Ok(Word::is_yes(&answer))
    }
}

/// `file` as it was typed, or else as a shell reads it: terminals quote a file that is dropped.
fn path(file: &str) -> PathBuf {
    let file = match words::split(file).as_deref() {
        Some([word]) if !Path::new(file).exists() => word.clone(),
        _ => file.to_owned(),
    };
    match (file.strip_prefix("~/"), env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => file.into(),
    }
}

fn explain(error: Error, why_unsupported: &str) -> Error {
    if error.kind() == ErrorKind::Unsupported { usage(why_unsupported) } else { error }
}
