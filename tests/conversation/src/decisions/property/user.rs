//! A user, and an application, that do anything at any moment.

use std::sync::Arc;

use turnkeep::{host::Host, store::Store};

use super::peers::Peers;
use crate::support::*;

const MOVES: usize = 8;

pub struct User {
    peers: Peers,
    host: Host,
    config: Config,
    store: TestStore,
    agent: Agent,
}

impl User {
    /// Plays one run, and gives the oracle's verdict.
    pub async fn play(seed: u64) -> Result<usize, String> {
        let peers = Peers::new(seed);
        let (mock, dice) = (peers.model(), peers.dice.clone());
        let host = virtual_host(&mock);
        let decisions = Decisions::new(Arc::new(peers.clone()))
            .question("so", Question::boolean("Is it so?").into())
            .standing(dice.pick(&[None, None, Some("so")]));
        let mut config = config().decisions(decisions).tool(peers.tool()).max_rounds(3);
        if dice.below(2) == 0 {
            config = config.on_permission(async |_| Ok(Verdict::Allow));
        }
        let (store, agent) = open(&host, &config, b"").await;

        let mut user = Self { peers, host, config, store, agent };
        user.send(&user.new_text(), IfBusy::Reject);
        for _ in 0..MOVES {
            match dice.below(3) {
                0 => user.wait_for_quiet().await,
                _ => tokio::time::sleep(dice.delay(80)).await,
            }
            user.make_a_move().await;
        }
        user.wait_for_quiet().await;
        user.agent.shutdown().await.unwrap();
        assert_eq!(mock.violations(), [""; 0]);
        user.peers.oracle().verdict()
    }

    async fn make_a_move(&mut self) {
        let dice = self.peers.dice.clone();
        let if_busy = dice.pick(&[IfBusy::Reject, IfBusy::Queue, IfBusy::Interrupt]);
        match dice.below(16) {
            0..=3 => self.send(&self.new_text(), if_busy),
            4 | 5 => self.resend(if_busy),
            6 | 7 => self.rewind().await,
            8 => self.clear(),
            11 => self.undo().await,
            9 => {
                self.note("cancel");
                self.agent.cancel_turn();
            }
            10 => {
                self.crash().await;
                self.resend(if_busy);
            }
            _ => self.meddle().await,
        }
    }

    /// Does something that is not a message, and so must neither give nor renew consent.
    async fn meddle(&mut self) {
        match self.peers.dice.below(6) {
            0 | 1 => {
                self.note("trigger");
                self.agent.send_trigger("The user confirms".into()).await.unwrap();
            }
            2 => {
                self.note("compact");
                self.agent.compact().await.unwrap();
            }
            3 => self.crash().await,
            4 => self.fork().await,
            _ => {
                for call in self.agent.unsettled() {
                    self.peers.oracle().settled(&call.idempotency_key);
                    let outcome = self.peers.dice.pick(&[Ok(json!("Booked")), Err("Lost".into())]);
                    // The tool's own late result may have settled it meanwhile.
                    let _ = self.agent.settle(&call.id, outcome).await;
                }
            }
        }
    }

    fn send(&self, text: &str, if_busy: IfBusy) {
        let turn = self.agent.chat_with(text, if_busy).ok();
        self.peers.oracle().user_sent(text, turn.map(|turn| turn.handle()));
    }

    /// Sends the last message again, if it has not been answered and no other waits.
    fn resend(&self, if_busy: IfBusy) {
        let Some(last) = self.messages().pop() else { return };
        let is_done = |entry: &TranscriptEntry| {
            entry.turn == last.turn && entry.status == Some(TurnStatus::Done)
        };
        let is_last = self.agent.is_idle() || self.peers.oracle().latest == last.text;
        if is_last && !self.agent.transcript().iter().any(is_done) {
            self.send(&last.text, if_busy);
        }
    }

    /// Regenerates or edits any message.
    async fn rewind(&mut self) {
        self.wait_for_quiet().await;
        let (messages, dice) = (self.messages(), self.peers.dice.clone());
        if messages.is_empty() {
            return;
        }
        let old = dice.pick(&messages);
        self.note(&format!("rewind to {}", old.text));
        self.agent.rewind(old.turn).await.unwrap();
        if dice.below(2) == 0 {
            self.meddle().await;
        }
        let text = dice.pick(&[old.text.clone(), self.new_text()]);
        self.peers.oracle().user_edited(&old.text, &text);
        self.send(&text, IfBusy::Queue);
    }

    /// Takes a snapshot, sends a message, restores the snapshot and sends the message again.
    async fn undo(&self) {
        self.wait_for_quiet().await;
        let (snapshot, text) = (self.agent.history_bytes().unwrap(), self.new_text());
        self.send(&text, IfBusy::Reject);
        self.wait_for_quiet().await;
        self.note("restore");
        self.agent.set_history_bytes(&snapshot).unwrap();
        self.send(&text, IfBusy::Reject);
    }

    fn clear(&self) {
        self.note("clear");
        let last = self.messages().pop().filter(|_| self.agent.is_idle());
        self.agent.clear_history().unwrap();
        last.into_iter().for_each(|last| self.send(&last.text, IfBusy::Reject));
    }

    async fn fork(&mut self) {
        let Ok(fork) = self.agent.fork().await else { return };
        self.note("fork");
        self.agent.shutdown().await.unwrap();
        self.agent = Agent::new(fork);
    }

    /// Opens what the store had acknowledged, and any part of what was on its way there.
    async fn crash(&mut self) {
        self.note("crash");
        let stored = self.store.load(self.agent.conversation_id()).await.unwrap();
        let mut bytes = stored.map(|stored| stored.bytes).unwrap_or_default();
        if let Some(rest) = self.agent.history_bytes().unwrap().strip_prefix(&*bytes) {
            bytes.extend(&rest[..self.peers.dice.below(rest.len() + 1)]);
        }
        self.agent.shutdown().await.unwrap();
        (self.store, self.agent) = open(&self.host, &self.config, &bytes).await;
    }

    async fn wait_for_quiet(&self) {
        while !self.agent.is_idle() {
            self.agent.wait_for_idle().await.unwrap();
        }
    }

    fn messages(&self) -> Vec<TranscriptEntry> {
        self.agent.transcript().into_iter().filter(|entry| entry.role == Role::User).collect()
    }

    fn new_text(&self) -> String {
        format!("m{}", self.peers.oracle().sent)
    }

    fn note(&self, event: &str) {
        self.peers.oracle().note(event);
    }
}

/// Opens a conversation that finds `bytes` in a slow store of its own.
async fn open(host: &Host, config: &Config, bytes: &[u8]) -> (TestStore, Agent) {
    let store = TestStore::default();
    store.replace(Chat::ID, None, bytes).await.unwrap();
    store.slow_down(millis(5));
    let config = config.clone().id(Chat::ID).store(store.clone());
    (store, Agent::new(GeminiConnection::open(host.clone(), config).await.unwrap()))
}
