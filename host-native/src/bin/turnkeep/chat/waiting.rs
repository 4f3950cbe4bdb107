//! What a chat has left open: questions that wait, and a turn that did not finish.

use turnkeep::{Agent, ErrorKind, PendingQuestion, Result, Turn, TurnStatus};

use super::{Chat, report};
use crate::{
    approval::{self, Reply},
    args::Word,
    exit::{Exit, usage},
    input::terminal::Terminal,
    output::{self, question::Question},
};

const USAGE: &str = "/answer [QUESTION] yes|no [--as ROLE] [REASON]";

impl Chat<'_> {
    /// Puts the user's open questions to them, and offers to finish an interrupted turn.
    pub(super) async fn pick_up(&mut self) -> Result<()> {
        while let Some(question) = self.next_to_ask()
            && let Some(mut terminal) = Terminal::open()
        {
            self.shown.push(name_of(&question));
            let (id, details) = (question.id.clone(), Question::from(question).describe());
            let line = tokio::select! {
                () = self.signals.next() => return Ok(()),
                line = terminal.ask(&details, "Allow? [y/n, or Enter to leave it open] ") => line,
            };
            if let Some(word) = Word::read(&line.unwrap_or_default()) {
                let reply = Reply { verdict: approval::verdict(word, None)?, role: None, by: None };
                self.give(&id, reply).await?;
            }
        }
        self.show_new_questions();

        if !self.was_interrupted() || self.agent.pending().iter().any(|it| it.approver.is_none()) {
            return Ok(());
        }
        let offer = "The last turn was interrupted. Resume it? [y/N] ";
        if self.is_typed && self.confirms(offer).await.unwrap_or(false) {
            self.resume().await?;
        } else {
            output::note("/resume finishes the turn that was interrupted.");
        }
        Ok(())
    }

    /// Shows each question once, since the user's next message may be taken as its answer.
    pub(super) fn show_new_questions(&mut self) {
        let mut new = self.agent.pending();
        new.retain(|question| !self.shown.contains(&name_of(question)));
        self.shown.extend(new.iter().map(name_of));
        if !new.is_empty() {
            output::note(&listed(new));
        }
    }

    pub(super) fn pending(&self) -> String {
        match self.agent.pending() {
            questions if questions.is_empty() => "No question waits for an answer.".into(),
            questions => listed(questions),
        }
    }

    pub(super) async fn resume(&mut self) -> Result<Exit> {
        self.begin(Agent::resume).await
    }

    /// Carries out the words after `/answer`.
    pub(super) async fn answer(&mut self, argument: &str) -> Result<Exit> {
        let words = Vec::from_iter(argument.split_whitespace());
        match read_answer(&words, &self.agent.pending()) {
            Ok((id, reply)) => self.give(&id, reply).await,
            Err(error) => Ok(report(&error)),
        }
    }

    /// Gives `reply`. If a server has already accepted an answer, the error ends the chat, since
    /// the server cannot act on that answer while the chat holds the session.
    async fn give(&mut self, id: &str, reply: Reply) -> Result<Exit> {
        self.session.refuse_to_overtake(id, reply.role.as_deref()).await?;
        self.begin(|agent| reply.give(agent, id).map(Some)).await
    }

    /// Follows the turn that `start` begins. A refusal to begin is reported, and the chat goes on.
    pub(super) async fn begin(
        &mut self,
        start: impl FnOnce(&Agent) -> Result<Option<Turn>>,
    ) -> Result<Exit> {
        let Self { agent, sender, printer, questions, signals, choices, .. } = self;
        if !agent.transcript().is_empty() {
            choices.apply(agent).await?;
        }
        match start(agent) {
            Ok(Some(turn)) => sender.follow(turn, printer, questions, signals).await,
            Ok(None) => {
                output::note("There is nothing to resume: the last turn did not fail.");
                Ok(Exit::Done)
            }
            Err(error) => Ok(report(&error)),
        }
    }

    fn next_to_ask(&self) -> Option<PendingQuestion> {
        let is_new =
            |it: &PendingQuestion| it.approver.is_none() && !self.shown.contains(&name_of(it));
        self.agent.pending().into_iter().find(is_new).filter(|_| self.asks && self.is_typed)
    }

    fn was_interrupted(&self) -> bool {
        let last = self.agent.transcript().into_iter().rfind(|entry| entry.status.is_some());
        let error = last.filter(|it| it.status == Some(TurnStatus::Failed)).and_then(|it| it.error);
        error.is_some_and(|it| it.kind() == ErrorKind::Interrupted)
            && !self.choices.is_coding_agent()
    }
}

/// Identifies a question by its id and its approver, since a call keeps its id from the user's
/// question to the approver's.
fn name_of(question: &PendingQuestion) -> (String, Option<String>) {
    (question.id.clone(), question.approver.clone())
}

fn listed(questions: Vec<PendingQuestion>) -> String {
    let blocks = questions.into_iter().map(|question| Question::from(question).describe());
    format!("{}Answer with: {USAGE}", Vec::from_iter(blocks).join("\n"))
}

fn read_answer(words: &[&str], open: &[PendingQuestion]) -> Result<(String, Reply)> {
    let (id, words) = match words {
        [first, rest @ ..] if Word::read(first).is_none() => (Some(*first), rest),
        _ => (None, words),
    };
    let word = words.first().and_then(|word| Word::read(word));
    let word = word.ok_or_else(|| usage(format!("use {USAGE}")))?;
    let (role, reason) = match &words[1..] {
        ["--as", role, reason @ ..] => (Some(role.to_string()), reason),
        reason => (None, reason),
    };
    let id = match (id, open) {
        (Some(id), _) => id,
        (None, [only]) => &only.id,
        (None, []) => return Err(usage("no question waits for an answer")),
        (None, _) => return Err(usage("give the question's id; /pending lists them")),
    };
    let reason = (!reason.is_empty()).then(|| reason.join(" "));
    Ok((id.into(), Reply { verdict: approval::verdict(word, reason)?, role, by: None }))
}
