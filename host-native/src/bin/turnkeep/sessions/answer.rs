//! `sessions answer`: a yes or a no to a question that waits, and the turn that follows.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use turnkeep::{Agent, Error, ErrorKind, Result, store::Store};

use crate::{
    approval::{self, Reply},
    args::{AnswerArgs, Options},
    backend::Conversation,
    continuation,
    exit::Exit,
    output::{self, steps::StepPrinter},
    run,
    signals::{Signal, Signals},
    store::{Session, StoreFlag},
    turn::Sender,
};

/// Longer than most turns, and than the lease of a process that has died.
const PATIENCE: Duration = Duration::from_secs(30);
const GLANCE: Duration = Duration::from_millis(200);

pub async fn answer(store: StoreFlag, args: AnswerArgs) -> Result<Exit> {
    let AnswerArgs { name, question, verdict, reason, role, by, turn, agent } = args;
    let reply = Reply { verdict: approval::verdict(verdict, reason)?, role, by };
    let session = store.open()?.session(&name)?;
    if !session.exists().await? {
        return Err(session.missing());
    }
    let options = Options { store, turn, agent, ..Options::default() };
    let mut signals = Signals::listen()?;
    let opening = signals.unless_stopped(open_when_free(&options, &session));
    let Some(mut conversation) = opening.await.transpose()? else { return Ok(Exit::Cancelled) };
    signals.attach(&conversation.agent, Signal::Stop);

    let exit = async {
        let Conversation { agent, questions, .. } = &mut conversation;
        session.refuse_to_overtake(&question, reply.role.as_deref()).await?;
        let is_repeat =
            !agent.pending().iter().any(|it| it.id == question && it.approver == reply.role);
        let turn = reply.give(agent, &question)?;
        let mut printer = StepPrinter::new(&options, output::is_watched());
        let exit =
            Sender::new(&options).await?.follow(turn, &mut printer, questions, &mut signals).await;
        run::show_what_waits(agent, Some(&session), &options);
        Ok(if is_repeat { after_repeat(exit?, agent, &session, &options) } else { exit? })
    };
    let exit = exit.await;
    conversation.close().await.and(exit)
}

/// The exit status after a repeated answer. The turn that was printed is the old one, so its ending
/// may be out of date or need explaining.
fn after_repeat(exit: Exit, agent: &Agent, session: &Session, options: &Options) -> Exit {
    const REPEAT: &str = "This answer had been given already, so nothing ran now.";
    match exit {
        Exit::Waiting if agent.pending().iter().all(|it| it.approver.is_some()) => {
            return Exit::Done;
        }
        Exit::Cancelled => {
            output::note(&format!("{REPEAT} Its turn was cancelled, or has been taken back."));
        }
        Exit::Failed => output::note(&format!(
            "{REPEAT} To finish its turn, type /resume in: {}",
            continuation::chat(&session.name, options)
        )),
        _ => {}
    }
    exit
}

/// A server has a conversation only while a turn runs, so it is worth waiting for.
async fn open_when_free(options: &Options, session: &Session) -> Result<Conversation> {
    let (deadline, mut has_waited) = (Instant::now() + PATIENCE, false);
    let may_pass = |error: &Error| error.kind() == ErrorKind::InUse && Instant::now() < deadline;
    loop {
        match Conversation::open_in_terminal(options, Some(session)).await {
            Err(error) if may_pass(&error) => {}
            opened => return opened.map(|(conversation, _)| conversation),
        }
        if !std::mem::replace(&mut has_waited, true) {
            output::note(&format!("Session {} is in use; waiting for it.", session.name));
        }
        // Only the lease is polled, since each opening would start the MCP servers.
        loop {
            sleep(GLANCE).await;
            match session.store.lease(&session.name).await {
                Ok(lease) => break lease.release().await,
                Err(error) if may_pass(&error) => {}
                Err(error) => return Err(error),
            }
        }
    }
}
