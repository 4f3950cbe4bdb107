//! Answers the calls that the gate puts to a person.

use std::{env, future};

use tokio::sync::{mpsc, oneshot};
use turnkeep::{
    Agent, AnswerOptions, BoxError, Config, Error, ErrorKind, PermissionRequest, Result, Turn,
    Verdict,
};
use turnkeep_core::backend::with_standing_answer;

use crate::{
    args::{Approve, Word},
    exit::usage,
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
        Approve::Later => config.on_permission_later(),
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
        Approve::None | Approve::Later => Ok(nobody(&request)),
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

/// A yes with a reason is an error, since "yes, but…" does not agree to the call as it is.
pub fn verdict(word: Word, reason: Option<String>) -> Result<Verdict> {
    match (word, reason) {
        (Word::Yes, None) => Ok(Verdict::Allow),
        (Word::Yes, Some(_)) => {
            Err(usage("a reason goes only with no; a yes is to the call as it is"))
        }
        (Word::No, reason) => Ok(reason.map_or(false.into(), Verdict::refuse)),
    }
}

/// A person's answer to a question that has waited.
pub struct Reply {
    pub verdict: Verdict,
    pub role: Option<String>,
    pub by: Option<String>,
}

impl Reply {
    pub fn give(self, agent: &Agent, id: &str) -> Result<Turn> {
        let waits_for = agent.pending().into_iter().find(|it| it.id == id).map(|it| it.approver);
        let other_role = waits_for.filter(|it| *it != self.role).map(|approver| match approver {
            Some(role) => {
                format!("the question `{id}` waits for {role}; if that is you, give --as {role}")
            }
            None => format!("the question `{id}` waits for the user; leave out --as"),
        });
        let logins = ["USER", "LOGNAME", "USERNAME"].iter().filter_map(|name| env::var(name).ok());
        let by = self.by.into_iter().chain(logins).find(|name| !name.trim().is_empty());
        let options = by.into_iter().fold(AnswerOptions::new(), AnswerOptions::by);
        let options = self.role.into_iter().fold(options, AnswerOptions::r#as);
        // A call keeps its id from the user's question to the approver's, so this may be a repeat.
        match (agent.answer(id, self.verdict, options), other_role) {
            (Ok(turn), Some(hint)) => {
                output::warning(&format!("this answer had been given already; {hint}"));
                Ok(turn)
            }
            (Err(error), Some(hint)) if error.kind() == ErrorKind::Conflict => {
                Err(Error::new(ErrorKind::Conflict, format!("{error}; now {hint}")))
            }
            (Err(_), Some(hint)) => Err(usage(hint)),
            (Err(error), None) if error.kind() == ErrorKind::Config => {
                Err(usage(format!("{error}; name its agent file with --config")))
            }
            (outcome, None) => outcome,
        }
    }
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
        Some(person_says(Word::is_yes(&line.unwrap_or_default())))
    }

    pub fn answer(self, verdict: Verdict) {
        let _ = self.verdict.send(verdict);
    }

    /// Keeps the question open until core withdraws it, so that it is not taken for a refusal.
    pub async fn withdrawn(mut self) {
        self.verdict.closed().await;
    }
}
