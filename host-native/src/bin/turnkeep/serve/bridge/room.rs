//! One conversation, shared by every tab that shows it. Its agent runs only while it is needed.

use std::{iter, sync::Arc, time::Duration};

use tokio::{
    sync::{MappedMutexGuard, Mutex, MutexGuard, broadcast, watch},
    time::sleep,
};
use turnkeep::{Agent, Error, ErrorKind, Result, Step, StepStream, internal::Modes, store::Store};
use turnkeep_core::view::View;

use super::{
    Bridge,
    choices::{Choices, Chosen},
};
use crate::{
    approval::Question,
    args::Approve,
    backend::{Conversation, remembered::Remembered},
    output,
    store::Session,
};

/// How long an idle agent outlasts its last tab. A reload must not cost it its context.
const LINGER: Duration = Duration::from_secs(30);
const STEP_BACKLOG: usize = 4096;

pub struct Room {
    pub bridge: Arc<Bridge>,
    pub session: Session,
    /// Held while the agent starts or stops, so commands take effect in the order they came.
    running: Mutex<Option<Running>>,
    /// Each receiver is a tab.
    pub presence: watch::Sender<Presence>,
    pub steps: broadcast::Sender<Arc<Step>>,
}

#[derive(Clone)]
pub enum Presence {
    Stopped,
    Starting,
    Running(Agent, Modes),
}

pub struct Running {
    pub conversation: Conversation,
    questions: Vec<Question>,
}

impl Running {
    /// The questions that wait for an answer.
    pub fn questions(&mut self) -> &mut Vec<Question> {
        self.questions.extend(iter::from_fn(|| self.conversation.questions.try_next()));
        self.questions.retain(|question| question.waiting_call().is_some());
        &mut self.questions
    }
}

impl Room {
    pub fn new(bridge: Arc<Bridge>, session: Session) -> Self {
        Self {
            bridge,
            session,
            running: Mutex::default(),
            presence: watch::Sender::new(Presence::Stopped),
            steps: broadcast::Sender::new(STEP_BACKLOG),
        }
    }

    pub async fn if_running(&self) -> Option<MappedMutexGuard<'_, Running>> {
        MutexGuard::try_map(self.running.lock().await, Option::as_mut).ok()
    }

    /// Starts the agent unless it runs, and keeps it running while the result is held.
    pub async fn started(self: &Arc<Self>) -> Result<MappedMutexGuard<'_, Conversation>> {
        let mut slot = self.running.lock().await;
        let running = match slot.take() {
            Some(running) => running,
            None => self.start().await?,
        };
        Ok(MutexGuard::map(slot, |slot| &mut slot.insert(running).conversation))
    }

    pub async fn close(&self) -> Result<()> {
        self.stop(&mut *self.running.lock().await).await
    }

    /// Stops an agent that has nothing to do, and lets none start while the result is held.
    pub async fn vacated(&self) -> Result<MutexGuard<'_, Option<Running>>> {
        let mut slot = self.running.lock().await;
        if slot.as_ref().is_some_and(|running| !running.conversation.agent.is_idle()) {
            return Err(Error::new(ErrorKind::Busy, "a turn is running; wait for it, or stop it"));
        }
        self.stop(&mut slot).await.map(|()| slot)
    }

    pub async fn delete(&self) -> Result<()> {
        let mut slot = self.running.lock().await;
        // What could not be saved is about to go anyway.
        let _ = self.stop(&mut slot).await;
        self.bridge.store.delete(&self.session.name).await?;
        Remembered::forget(&self.session).await?;
        self.bridge.chosen().remove(&self.session.name);
        self.presence.send_replace(Presence::Stopped);
        Ok(())
    }

    /// The history as the store has it, if it has one.
    pub async fn saved(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.bridge.store.load(&self.session.name).await?.map(|stored| stored.bytes))
    }

    /// While a turn runs, whether it waits for the user.
    pub fn is_asking(&self) -> Option<bool> {
        let mut slot = self.running.try_lock().ok()?;
        let running = slot.as_mut().filter(|running| !running.conversation.agent.is_idle())?;
        Some(!running.questions().is_empty())
    }

    pub fn chosen(&self) -> Chosen {
        self.bridge.chosen().get(&self.session.name).cloned().unwrap_or_default()
    }

    pub async fn choose(self: &Arc<Self>, new: Chosen) -> Result<()> {
        let conversation = self.started().await?;
        let name = self.session.name.clone();
        self.bridge.chosen().entry(name).or_default().change(new, &conversation.modes)?;
        self.presence.send_modify(|_| {});
        Ok(())
    }

    pub fn choices(&self) -> Option<Choices> {
        let offer = self.bridge.offer_for(&self.session.name).ok().filter(|it| it.keeps_context)?;
        let chosen = self.chosen();
        Some(match &*self.presence.borrow() {
            // The agent may have left the chosen mode by itself, as when its plan is approved.
            Presence::Running(_, modes) => Choices::of(modes).with(Chosen { mode: None, ..chosen }),
            _ => offer.choices.get()?.clone().with(chosen),
        })
    }

    async fn start(self: &Arc<Self>) -> Result<Running> {
        let offer = self.bridge.offer_for(&self.session.name)?;
        let mut options = offer.options.clone();
        // A question that is stored outlasts the server, and holds no process meanwhile.
        if !offer.keeps_context && options.approve == Approve::Ask {
            options.approve = Approve::Later;
        }
        self.presence.send_replace(Presence::Starting);
        let mut signals = self.bridge.signals.clone();
        let opened =
            signals.unless_stopped(Conversation::open(&options, Some(&self.session))).await;
        let conversation = opened
            .unwrap_or_else(|| Err(Error::new(ErrorKind::Closed, "turnkeep serve is stopping")))
            .inspect_err(|_| drop(self.presence.send_replace(Presence::Stopped)))?;
        let Conversation { agent, modes, .. } = &conversation;
        offer.choices.get_or_init(|| Choices::of(modes).in_general(options.model));
        // If the agent no longer offers the chosen mode, it stays in a mode that asks, and the page
        // shows that.
        if self.chosen().mode.is_some_and(|mode| modes.choose(&mode).is_err()) {
            self.bridge.chosen().remove(&self.session.name);
        }
        tokio::spawn(pass_on(agent.subscribe_steps(), self.steps.clone()));
        tokio::spawn(self.clone().stop_when_unneeded(agent.clone()));
        self.presence.send_replace(Presence::Running(agent.clone(), modes.clone()));
        Ok(Running { conversation, questions: Vec::new() })
    }

    async fn stop(&self, slot: &mut Option<Running>) -> Result<()> {
        let Some(running) = slot.take() else { return Ok(()) };
        let saved = running.conversation.close().await;
        self.presence.send_replace(Presence::Stopped);
        saved
    }

    /// Stops the agent once it is idle for long or has no tab. A turn goes on without a tab, unless
    /// it waits for an answer that nobody comes back to give.
    async fn stop_when_unneeded(self: Arc<Self>, agent: Agent) {
        let view = View::new(&agent);
        while let Some(changed) = view.changed() {
            tokio::select! {
                biased;
                () = changed => continue,
                // At least a moment, so that an `--idle` of 0 does not spin during a turn.
                () = sleep(self.bridge.idle.max(Duration::from_millis(100))) => {}
                () = self.deserted(), if agent.is_idle() => {}
            }
            let mut slot = self.running.lock().await;
            // If this agent has been closed, the slot may hold its successor, which must be left
            // alone.
            let Some(running) = slot.as_mut().filter(|_| view.changed().is_some()) else { return };
            let is_abandoned = self.presence.is_closed() && !running.questions().is_empty();
            if (agent.is_idle() || is_abandoned)
                && let Err(error) = self.stop(&mut slot).await
            {
                output::warning(&format!("session `{}`: {error}", self.session.name));
            }
        }
    }

    async fn deserted(&self) {
        loop {
            self.presence.closed().await;
            sleep(LINGER).await;
            if self.presence.is_closed() {
                return;
            }
        }
    }
}

async fn pass_on(mut steps: StepStream, tabs: broadcast::Sender<Arc<Step>>) {
    while let Some(Ok(step)) = steps.next().await {
        // Sending fails when no tab is open, which does no harm.
        let _ = tabs.send(Arc::new(step));
    }
}
