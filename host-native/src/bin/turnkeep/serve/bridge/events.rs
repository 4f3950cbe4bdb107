//! What one tab is told: each step, and the changes to what it shows.

use std::{convert::Infallible, future, sync::Arc, time::Duration};

use axum::response::sse::Event;
use futures_util::{Stream, stream};
use jiff::Timestamp;
use serde::Serialize;
use tokio::{
    sync::{broadcast, mpsc},
    time::{Instant, sleep},
};
use turnkeep::{Agent, Result, Step, UnsettledCall};
use turnkeep_core::view::{StoredView, Update, View};

use super::{
    choices::Choices,
    room::{Presence, Room},
};

/// A screen is not drawn more often than this.
const FRAME: Duration = Duration::from_millis(30);
/// How often the store is asked whether another program has changed or taken the conversation.
const LOOK_EVERY: Duration = Duration::from_millis(300);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown {
    #[serde(flatten)]
    update: Update,
    unsettled: Vec<UnsettledCall>,
    is_starting: bool,
    is_elsewhere: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    choices: Option<Choices>,
}

struct Tab {
    room: Arc<Room>,
    events: mpsc::Sender<Event>,
}

/// The first `view` has the whole transcript, so a tab that comes back needs nothing replayed.
pub fn follow(room: Arc<Room>) -> impl Stream<Item = Result<Event, Infallible>> {
    let (sender, mut events) = mpsc::channel(1);
    let steps = room.steps.subscribe();
    let tab = Tab { room, events: sender };
    tokio::spawn(async move {
        tokio::select! {
            () = tab.events.closed() => {}
            () = tab.tell_steps(steps) => {}
            Err(error) = tab.show() => tab.send("error", &error).await,
        }
    });
    stream::poll_fn(move |context| events.poll_recv(context).map(|event| event.map(Ok)))
}

impl Tab {
    /// Ends, and the stream with it, when the tab is too far behind to be told of every step.
    async fn tell_steps(&self, mut steps: broadcast::Receiver<Arc<Step>>) {
        while let Ok(step) = steps.recv().await {
            self.send("step", &step).await;
        }
    }

    async fn show(&self) -> Result<Infallible> {
        let mut presence = self.room.presence.subscribe();
        loop {
            let now = presence.borrow_and_update().clone();
            let showing = async {
                match now {
                    Presence::Running(agent, _) => self.show_until_closed(&agent).await,
                    Presence::Starting => {
                        let (mut view, history) = (StoredView::default(), self.room.saved().await?);
                        self.show_stored(&mut view, history, Hindrance::Starting).await?;
                    }
                    Presence::Stopped => match self.follow_store().await? {},
                }
                future::pending::<Result<()>>().await
            };
            tokio::select! {
                biased;
                _ = presence.changed() => {}
                shown = showing => shown?,
            }
        }
    }

    async fn show_until_closed(&self, agent: &Agent) {
        let mut view = View::new(agent);
        while let Some(changed) = view.changed() {
            self.update(view.update(), agent.unsettled(), Hindrance::None).await;
            tokio::join!(changed, sleep(FRAME));
        }
    }

    async fn follow_store(&self) -> Result<Infallible> {
        let (session, mut view, mut seen) = (&self.room.session, StoredView::default(), None);
        loop {
            let start = Instant::now();
            let (was_held, stamp) = (session.is_held().await?, session.stamp().await?);
            if seen != Some((was_held, stamp)) {
                let history = self.room.saved().await?;
                // The lease is checked before and after the read, so that a turn which ends or
                // begins meanwhile is not shown as cut off.
                let is_held = was_held || session.is_held().await?;
                let hindrance = if is_held { Hindrance::Elsewhere } else { Hindrance::None };
                self.show_stored(&mut view, history, hindrance).await?;
                seen = Some((is_held, stamp));
            }
            // Each change is read whole, so a long history is read less often.
            sleep(LOOK_EVERY.max(4 * start.elapsed())).await;
        }
    }

    async fn show_stored(
        &self,
        view: &mut StoredView,
        history: Option<Vec<u8>>,
        hindrance: Hindrance,
    ) -> Result<()> {
        let now = Timestamp::now().as_millisecond().unsigned_abs();
        let read = view.update(history.unwrap_or_default(), hindrance == Hindrance::Elsewhere, now);
        let (update, unsettled) = read.map_err(|error| self.room.session.naming_file(error))?;
        self.update(update, unsettled, hindrance).await;
        Ok(())
    }

    async fn update(&self, update: Update, unsettled: Vec<UnsettledCall>, hindrance: Hindrance) {
        let (is_starting, is_elsewhere) =
            (hindrance == Hindrance::Starting, hindrance == Hindrance::Elsewhere);
        let choices = self.room.choices();
        self.send("view", &Shown { update, unsettled, is_starting, is_elsewhere, choices }).await;
    }

    async fn send(&self, name: &str, data: &impl Serialize) {
        let event = Event::default().event(name).json_data(data).expect("these are plain data");
        // That the tab has gone is noticed in `follow`.
        let _ = self.events.send(event).await;
    }
}

/// What keeps the tab from the conversation.
#[derive(Clone, Copy, PartialEq)]
enum Hindrance {
    None,
    Starting,
    /// Another program has it.
    Elsewhere,
}
