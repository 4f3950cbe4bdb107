//! Follows one turn to its end.

use turnkeep::{Result, Turn};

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
    loop {
        tokio::select! {
            biased;
            () = signals.next() => turn.cancel(),
            step = turn.next() => match step {
                Some(step) => printer.print(&step?)?,
                None => return Ok(Exit::from(&turn.result().await)),
            },
            // Last, so that the steps which led to it have been printed.
            question = questions.next() => ask(question, &turn, signals).await,
            never = spinner::spin(), if printer.has_room_to_spin() => match never {},
        }
        if printer.is_closed() {
            // As with `| head`, the reader has all that it wanted. That is no failure.
            turn.cancel();
            return Ok(Exit::Done);
        }
    }
}

async fn ask(mut question: Question, turn: &Turn, signals: &mut Signals) {
    tokio::select! {
        biased;
        () = signals.next() => {
            turn.cancel();
            question.withdrawn().await;
        }
        verdict = question.ask() => if let Some(verdict) = verdict {
            question.answer(verdict);
        },
    }
}
