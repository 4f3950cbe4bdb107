//! Answers the calls that the gate puts to a person.

use std::future;

use tokio::sync::{mpsc, oneshot};
use turnkeep::{BoxError, Config, PermissionRequest, Verdict};
use turnkeep_core::backend::with_standing_answer;

use crate::{
    args::Approve,
    input::terminal::Terminal,
    output::{self, permission},
};

/// The calls that wait for the person at the terminal. Whoever prints the turn asks about them,
/// so that a question never lands in the middle of the answer.
pub struct Questions(mpsc::UnboundedReceiver<Question>);

pub struct Question {
    request: PermissionRequest,
    verdict: oneshot::Sender<Verdict>,
}

/// Gives `config` its way of asking.
pub fn wire(config: Config, mode: Approve) -> (Config, Questions) {
    let (sender, questions) = mpsc::unbounded_channel();
    let config = config.on_permission(move |request| answer(request, mode, sender.clone()));
    let config = match mode {
        Approve::Ask => config,
        Approve::All | Approve::None => with_standing_answer(config, mode == Approve::All),
    };
    (config, Questions(questions))
}

async fn answer(
    request: PermissionRequest,
    mode: Approve,
    questions: mpsc::UnboundedSender<Question>,
) -> Result<Verdict, BoxError> {
    match mode {
        Approve::All => Ok(Verdict::Allow),
        Approve::None => Ok(nobody(&request)),
        Approve::Ask => {
            let (verdict, answered) = oneshot::channel();
            questions.send(Question { request, verdict }).map_err(|_| "nobody is there")?;
            Ok(answered.await?)
        }
    }
}

fn nobody(request: &PermissionRequest) -> Verdict {
    Verdict::refuse(format!("{}, and there is nobody to ask.", request.reason))
}

impl Questions {
    pub async fn next(&mut self) -> Question {
        match self.0.recv().await {
            Some(question) => question,
            None => future::pending().await,
        }
    }

    /// A question that has been put already, if there is one.
    pub fn try_next(&mut self) -> Option<Question> {
        self.0.try_recv().ok()
    }
}

pub fn person_says(is_allowed: bool) -> Verdict {
    if is_allowed { Verdict::Allow } else { Verdict::refuse("the user did not approve it.") }
}

impl Question {
    /// The id of its call, for as long as that waits for the answer.
    pub fn waiting_call(&self) -> Option<&str> {
        (!self.verdict.is_closed()).then_some(&self.request.id)
    }

    /// Asks until there is an answer, or the call no longer waits for one.
    pub async fn ask(&mut self) -> Option<Verdict> {
        let Some(mut terminal) = Terminal::open() else {
            output::warning(&format!(
                "`{}` was refused: {}, and there is no terminal to ask on; see --approve",
                self.request.name, self.request.reason
            ));
            return Some(nobody(&self.request));
        };
        let details = permission::describe(&self.request);
        let line = tokio::select! {
            biased;
            () = self.verdict.closed() => return None,
            line = terminal.ask(&details, "Allow? [y/N] ") => line,
        };
        let word = line.unwrap_or_default().trim().to_lowercase();
        Some(person_says(word == "y" || word == "yes"))
    }

    pub fn answer(self, verdict: Verdict) {
        let _ = self.verdict.send(verdict);
    }

    /// Keeps the question open until core withdraws it, so that it is not taken for a refusal.
    pub async fn withdrawn(mut self) {
        self.verdict.closed().await;
    }
}
