//! `turnkeep chat`: a turn for each line.

use std::{
    io::{self, IsTerminal},
    mem,
};

use turnkeep::{Agent, Content, ErrorKind, Media, Result, Usage};

use crate::{
    approval::Questions,
    args::{AgentOptions, Backend, Options},
    backend::Conversation,
    exit::Exit,
    input::{attachment, lines::Lines},
    output::{self, steps::StepPrinter, transcript},
    settle::settle,
    signals::{Signal, Signals},
    turn,
};

const HELP: &str = "\
/compact  Summarise older turns, to make room
/clear    Erase this conversation
/usage    Show the tokens used
/settle   List the calls whose outcome is unknown, or say how one ended
/exit     Leave, as Ctrl-D does
/help     Show this
Ctrl-C cancels an answer. To send a line that starts like a command, put a space first.";

pub async fn chat(options: &Options) -> Result<Exit> {
    let attachments = attachment::read_all(&options.attach).await?;
    let name = options.session.clone().unwrap_or_else(new_name);
    let mut signals = Signals::listen()?;
    let opening = Conversation::open(&options.agent, Some(&name));
    let Some(mut conversation) = signals.unless_stopped(opening).await.transpose()? else {
        return Ok(Exit::Cancelled);
    };
    let Conversation { agent, questions, .. } = &mut conversation;
    let is_typed = io::stdin().is_terminal();
    // Piped lines are a script, and nobody wants to cancel one of those line by line.
    signals.attach(agent, if is_typed { Signal::Cancel } else { Signal::Stop });
    let printer = StepPrinter::new(options.json, true);
    let exit = Chat { agent, questions, signals, printer, attachments, is_typed }.talk().await;
    conversation.close().await?;
    if !conversation.agent.transcript().is_empty() {
        output::note(&format!("Continue with: {}", continuation(&name, &options.agent)));
    }
    exit
}

struct Chat<'a> {
    agent: &'a Agent,
    questions: &'a mut Questions,
    signals: Signals,
    printer: StepPrinter,
    /// They go with the first message.
    attachments: Vec<Media>,
    is_typed: bool,
}

impl Chat<'_> {
    async fn talk(mut self) -> Result<Exit> {
        if self.is_typed {
            let name = self.agent.conversation_id();
            output::note(&format!("Session {name}. /help lists the commands; Ctrl-D leaves."));
        }
        transcript::recap(self.agent);

        let mut lines = if self.is_typed { Lines::typed()? } else { Lines::piped() };
        let mut exit = Exit::Done;
        while !self.printer.is_closed()
            && let Some(line) = self.signals.unless_stopped(lines.next()).await.flatten()
        {
            let line = line?;
            let outcome = match command(&line) {
                Some("/exit" | "/quit") => break,
                Some(command) => self.obey(command).await?,
                None if line.trim().is_empty() => continue,
                None => self.send(line.trim()).await?,
            };
            // A person has seen what went wrong; a script has only the status to go by.
            if !self.is_typed && exit == Exit::Done {
                exit = outcome;
            }
            if self.is_typed {
                output::note("");
            }
        }
        Ok(if self.signals.is_stopped() { Exit::Cancelled } else { exit })
    }

    async fn send(&mut self, text: &str) -> Result<Exit> {
        let message = Content::from_iter(mem::take(&mut self.attachments)).with(text);
        let turn = self.agent.chat(message)?;
        turn::follow(turn, &mut self.printer, self.questions, &mut self.signals).await
    }

    async fn obey(&mut self, command: &str) -> Result<Exit> {
        match command.split_whitespace().collect::<Vec<_>>().as_slice() {
            ["/help"] => output::note(HELP),
            ["/usage"] => output::note(&describe(self.agent.usage())),
            ["/compact"] => match self.compact().await {
                Ok(report) => output::note(report),
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    output::warning(
                        "/compact is unsupported: a coding agent manages its own context",
                    );
                    return Ok(Exit::Usage);
                }
                Err(error) => return Err(error),
            },
            ["/clear"] => {
                self.agent.clear_history()?;
                output::note("The conversation is erased.");
            }
            ["/settle", words @ ..] => match settle(self.agent, words).await {
                Ok(report) => output::note(&report),
                Err(error) => {
                    output::error(&error);
                    return Ok(Exit::from(&error));
                }
            },
            _ => {
                output::warning(&format!("`{command}` is not a command; /help lists them"));
                return Ok(Exit::Usage);
            }
        }
        Ok(Exit::Done)
    }

    async fn compact(&mut self) -> Result<&'static str> {
        Ok(tokio::select! {
            () = self.signals.next() => "Stopped waiting for the summary.",
            was_compacted = self.agent.compact() => match was_compacted? {
                true => "Older turns were summarised.",
                false => "Nothing was summarised.",
            },
        })
    }
}

/// `line`, if it starts with a slash and a word. A path such as `/etc/hosts` is a message.
fn command(line: &str) -> Option<&str> {
    let word = line.strip_prefix('/')?.split(char::is_whitespace).next()?;
    word.chars().all(char::is_alphabetic).then(|| line.trim_end())
}

/// The command that goes on with session `name`, with the same backend and tools.
fn continuation(name: &str, options: &AgentOptions) -> String {
    let flag = |flag: &str, value: &str| {
        let value = shlex::try_quote(value).unwrap_or_default();
        format!(" --{flag}{}{value}", if value.starts_with('-') { '=' } else { ' ' })
    };
    let paths = [("config", &options.config), ("cwd", &options.cwd)].into_iter();
    let paths = paths.filter_map(|(key, path)| Some(flag(key, &path.as_ref()?.to_string_lossy())));
    let backend = match (&options.command, options.backend()) {
        (Some(command), _) => flag("agent", command),
        (None, Ok(backend @ Backend::GeminiCli)) => flag("backend", &backend.name()),
        _ => String::new(),
    };
    let trust = if options.trust_folder { " --trust-folder" } else { "" };
    format!("turnkeep chat{}{backend}{trust}{}", flag("session", name), String::from_iter(paths))
}

/// Short enough to type, and random enough that a new chat does not continue an old one.
fn new_name() -> String {
    let random = getrandom::u32().expect("the system has a source of randomness");
    format!("{}-{:06x}", jiff::ZonedDateTime::now().date(), random >> 8)
}

fn describe(usage: Usage) -> String {
    let Usage { prompt_tokens, cached_tokens, output_tokens, thought_tokens, .. } = usage;
    format!(
        "{} tokens used: {prompt_tokens} in ({cached_tokens} cached), {output_tokens} out, \
         {thought_tokens} thinking. The context holds {}.",
        usage.total_tokens, usage.context_tokens
    )
}
