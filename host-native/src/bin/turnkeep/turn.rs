//! Follows one turn to its end.

use turnkeep::{Result, StepKind, ToolStatus, Turn};

use crate::{
    approval::{Question, Questions},
    exit::Exit,
    output::{spinner, steps::StepPrinter},
    signals::Signals,
};

/// Prints `turn` as it happens, and asks its questions. A signal cancels it, and so does losing
/// its reader.
pub async fn follow(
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

/// Whether a refusal is what ended the turn. Agents show that by cancelling it, or by falling silent.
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
