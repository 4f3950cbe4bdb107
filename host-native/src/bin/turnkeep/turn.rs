//! Follows one turn to its end.

use turnkeep::{Result, Turn};

use crate::{exit::Exit, output::steps::StepPrinter, signals::Signals};

/// Prints `turn` as it happens. A signal cancels it, and so does losing its reader.
pub async fn follow(
    mut turn: Turn,
    printer: &mut StepPrinter,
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
        }
        if printer.is_closed() {
            // As with `| head`, the reader has all that it wanted. That is no failure.
            turn.cancel();
            return Ok(Exit::Done);
        }
    }
}
