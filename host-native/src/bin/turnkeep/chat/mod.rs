//! `turnkeep chat`: a turn for each line.

mod choices;
mod commands;
mod settle;
mod waiting;

use std::{
    io::{self, IsTerminal},
    mem,
};

use turnkeep::{Agent, Content, Error, Media, Result, Role};

use self::choices::Choices;
use crate::{
    approval::Questions,
    args::{Approve, Options},
    backend::Conversation,
    continuation,
    exit::Exit,
    input::{attachment, lines::Lines},
    output::{self, steps::StepPrinter, transcript},
    sessions,
    signals::{Signal, Signals},
    store::Session,
    turn::Sender,
};

pub async fn chat(options: &Options) -> Result<Exit> {
    let attachments = attachment::read_all(&options.attach).await?;
    let sender = Sender::new(options).await?;
    let session = match sessions::named(options).await? {
        Some(session) => session,
        None => options.store.open()?.session(&new_name())?,
    };
    let mut signals = Signals::listen()?;
    let opening = Conversation::open_in_terminal(options, Some(&session));
    let Some((mut conversation, remembered)) = signals.unless_stopped(opening).await.transpose()?
    else {
        return Ok(Exit::Cancelled);
    };
    let Conversation { agent, questions, configured, modes, .. } = &mut conversation;
    let is_typed = io::stdin().is_terminal();
    // Piped lines are a script, and nobody wants to cancel one of those line by line.
    signals.attach(agent, if is_typed { Signal::Cancel } else { Signal::Stop });
    let printer = StepPrinter::new(options, true);
    let choices = Choices::new(session.clone(), configured.clone(), remembered, modes.clone());
    let chat = Chat {
        agent,
        session: &session,
        questions,
        signals,
        sender,
        printer,
        choices,
        attachments,
        is_typed,
        asks: options.agent.approve == Approve::Ask,
        shown: Vec::new(),
    };
    let exit = chat.talk().await;
    conversation.close().await?;
    if !conversation.agent.transcript().is_empty() {
        output::note(&format!("Continue with: {}", continuation::chat(&session.name, options)));
    }
    exit
}

struct Chat<'a> {
    agent: &'a Agent,
    session: &'a Session,
    questions: &'a mut Questions,
    signals: Signals,
    sender: Sender,
    printer: StepPrinter,
    choices: Choices,
    /// They go with the next message.
    attachments: Vec<Media>,
    is_typed: bool,
    /// Whether questions are put to the person at once.
    asks: bool,
    /// The ids of the waiting questions that have been shown, each with the role that it was for.
    shown: Vec<(String, Option<String>)>,
}

impl Chat<'_> {
    async fn talk(mut self) -> Result<Exit> {
        if self.is_typed {
            let name = self.agent.conversation_id();
            output::note(&format!("Session {name}. /help lists the commands; Ctrl-D leaves."));
        }
        transcript::recap(self.agent);
        self.pick_up().await?;
        self.show_new_questions();

        let mut lines = if self.is_typed {
            Lines::typed(self.said(), commands::names())?
        } else {
            Lines::piped()
        };
        let (mut exit, mut has_waited) = (Exit::Done, false);
        while !self.printer.is_closed()
            && let Some(line) = self.signals.unless_stopped(lines.next()).await.flatten()
        {
            let line = line?;
            let outcome = match commands::parse(&line) {
                Some(("exit" | "quit", "")) => break,
                Some((name, argument)) => self.obey(name, argument).await?,
                None if line.trim().is_empty() => continue,
                None => self.say(line.trim()).await?,
            };
            self.show_new_questions();
            has_waited |= outcome == Exit::Waiting;
            // A person has seen what went wrong; a script has only the status to go by.
            if !self.is_typed && exit == Exit::Done && outcome != Exit::Waiting {
                exit = outcome;
            }
            if self.is_typed {
                output::note("");
            }
        }
        let still_waits = has_waited && self.agent.pending().iter().any(|it| it.approver.is_none());
        if !self.is_typed && exit == Exit::Done && still_waits {
            exit = Exit::Waiting;
        }
        Ok(if self.signals.is_stopped() { Exit::Cancelled } else { exit })
    }

    async fn say(&mut self, text: &str) -> Result<Exit> {
        self.session.refuse_to_overtake_user(self.agent).await?;
        let message = Content::from_iter(mem::take(&mut self.attachments)).with(text);
        let Self { agent, sender, printer, questions, signals, choices, .. } = self;
        choices.apply(agent).await?;
        sender.send(agent, message, printer, questions, signals).await
    }

    /// The line editor's history, taken from the transcript. A history file would keep what
    /// `/clear` and `delete` erase.
    fn said(&self) -> impl Iterator<Item = String> {
        let entries = self.agent.transcript().into_iter();
        entries.filter(|entry| entry.role == Role::User).map(|it| output::escape::text(&it.text))
    }
}

/// Shows an error that does not end the chat.
fn report(error: &Error) -> Exit {
    output::error(error);
    Exit::from(error)
}

/// Short enough to type, and random enough that a new chat does not continue an old one.
fn new_name() -> String {
    let random = getrandom::u32().expect("the system has a source of randomness");
    format!("{}-{:06x}", jiff::ZonedDateTime::now().date(), random >> 8)
}
