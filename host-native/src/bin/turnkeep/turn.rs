//! Sends one message, and follows its turn to the end.

use std::time::Duration;

use turnkeep::{Agent, Content, Error, ErrorKind, Result, SendOptions, StepKind, ToolStatus, Turn};

use crate::{
    approval::{Question, Questions},
    args::Options,
    exit::Exit,
    input,
    output::{self, spinner, steps::StepPrinter},
    signals::Signals,
};

/// Sends messages as the flags say.
pub struct Sender {
    pub options: SendOptions,
    timeout: Option<Duration>,
}

impl Sender {
    pub async fn new(flags: &Options) -> Result<Self> {
        let options = match &flags.schema {
            Some(path) => SendOptions::new().response_schema(input::read_json(path).await?),
            None => SendOptions::new(),
        };
        Ok(Self { options, timeout: flags.turn.timeout })
    }

    pub async fn send(
        &self,
        agent: &Agent,
        message: Content,
        printer: &mut StepPrinter,
        questions: &mut Questions,
        signals: &mut Signals,
    ) -> Result<Exit> {
        self.follow(agent.chat_with(message, self.options.clone())?, printer, questions, signals)
            .await
    }

    /// Prints the turn as it happens, and asks its questions. A signal cancels it, and so do the
    /// timeout and losing its reader.
    pub async fn follow(
        &self,
        turn: Turn,
        printer: &mut StepPrinter,
        questions: &mut Questions,
        signals: &mut Signals,
    ) -> Result<Exit> {
        let Some(limit) = self.timeout else {
            return follow(turn, printer, questions, signals).await;
        };
        // A task of its own, so that it keeps time while our output is blocked.
        let handle = turn.handle();
        let timer = tokio::spawn(async move {
            tokio::time::sleep(limit).await;
            handle.cancel();
        });
        let exit = follow(turn, printer, questions, signals).await;
        timer.abort();
        match (exit?, timer.await) {
            (Exit::Cancelled | Exit::Refused, Ok(())) => {
                let message = format!("the turn was cancelled, since --timeout allows {limit:?}");
                output::error(&Error::new(ErrorKind::Timeout, message));
                Ok(Exit::TimedOut)
            }
            (exit, _) => Ok(exit),
        }
    }
}

async fn follow(
    mut turn: Turn,
    printer: &mut StepPrinter,
    questions: &mut Questions,
    signals: &mut Signals,
) -> Result<Exit> {
    let mut refusal = Refusal::default();
    loop {
        tokio::select! {
            biased;
            () = signals.next() => {
                refusal.is_interrupted = true;
                turn.cancel();
            }
            step = turn.next() => match step {
                Some(step) => {
                    let step = step?;
                    refusal.note(&step.kind);
                    printer.print(&step)?;
                }
                None => return Ok(refusal.exit(Exit::from(&turn.result().await))),
            },
            // Last, so that the steps which led to it have been printed.
            question = questions.next() => refusal.is_interrupted |= !ask(question, &turn, signals).await,
            never = spinner::spin(), if printer.has_room_to_spin() => match never {},
        }
        if printer.is_closed() {
            // As with `| head`, the reader has all that it wanted. That is no failure.
            turn.cancel();
            return Ok(Exit::Done);
        }
    }
}

/// Tells whether a refused call is what ended the turn. Agents show that by cancelling the turn, or
/// by saying nothing more.
#[derive(Default)]
struct Refusal {
    /// A call was refused, and none has succeeded since.
    is_latest: bool,
    is_answered: bool,
    is_interrupted: bool,
}

impl Refusal {
    fn note(&mut self, step: &StepKind) {
        match step {
            StepKind::ToolResult(result) if result.status == ToolStatus::Refused => {
                (self.is_latest, self.is_answered) = (true, false);
            }
            StepKind::ToolResult(result) if result.status == ToolStatus::Ok => {
                self.is_latest = false
            }
            StepKind::Text { text, .. } => self.is_answered |= !text.trim().is_empty(),
            _ => {}
        }
    }

    fn exit(&self, exit: Exit) -> Exit {
        match exit {
            Exit::Done if self.is_latest && !self.is_answered => Exit::Refused,
            Exit::Cancelled if self.is_latest && !self.is_interrupted => Exit::Refused,
            exit => exit,
        }
    }
}

/// Gives `false` if a signal came instead of an answer.
async fn ask(mut question: Question, turn: &Turn, signals: &mut Signals) -> bool {
    tokio::select! {
        biased;
        () = signals.next() => {
            turn.cancel();
            question.withdrawn().await;
            return false;
        }
        verdict = question.ask() => if let Some(verdict) = verdict {
            question.answer(verdict);
        },
    }
    true
}
