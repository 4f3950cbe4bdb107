//! What one tab is told: each step, and the changes to what it shows.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::response::sse::Event;
use futures_util::{Stream, stream};
use serde::Serialize;
use tokio::{
    sync::{broadcast, mpsc},
    time::sleep,
};
use turnkeep::{Agent, Result, Step, UnsettledCall};
use turnkeep_core::view::{Update, View};

use super::room::{Presence, Room};

/// A screen is not drawn more often than this.
const FRAME: Duration = Duration::from_millis(30);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Shown {
    #[serde(flatten)]
    update: Update,
    unsettled: Vec<UnsettledCall>,
    is_starting: bool,
}

struct Tab(mpsc::Sender<Event>);

/// The first `view` has the whole transcript, so a tab that comes back needs nothing replayed.
pub fn follow(room: Arc<Room>) -> impl Stream<Item = Result<Event, Infallible>> {
    let (sender, mut events) = mpsc::channel(1);
    let (tab, steps) = (Tab(sender), room.steps.subscribe());
    tokio::spawn(async move {
        tokio::select! {
            () = tab.0.closed() => {}
            () = tab.tell_steps(steps) => {}
            Err(error) = tab.show(&room) => tab.send("error", &error).await,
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

    async fn show(&self, room: &Room) -> Result<()> {
        let mut presence = room.presence.subscribe();
        loop {
            let now = presence.borrow_and_update().clone();
            if let Presence::Running(agent) = now {
                self.show_until_closed(&agent).await;
            } else {
                let copy = room.copy().await?;
                self.update(&copy, &mut View::new(&copy), matches!(now, Presence::Starting)).await;
            }
            presence.changed().await.expect("the room holds the sender");
        }
    }

    async fn show_until_closed(&self, agent: &Agent) {
        let mut view = View::new(agent);
        while let Some(changed) = view.changed() {
            self.update(agent, &mut view, false).await;
            tokio::join!(changed, sleep(FRAME));
        }
    }

    async fn update(&self, agent: &Agent, view: &mut View, is_starting: bool) {
        let shown = Shown { update: view.update(), unsettled: agent.unsettled(), is_starting };
        self.send("view", &shown).await;
    }

    async fn send(&self, name: &str, data: &impl Serialize) {
        let event = Event::default().event(name).json_data(data).expect("these are plain data");
        // That the tab has gone is noticed in `follow`.
        let _ = self.0.send(event).await;
    }
}
