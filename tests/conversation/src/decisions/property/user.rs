//! A user, and an application, that do anything at any moment.

use std::{collections::BTreeSet, sync::Arc};

use turnkeep::{host::Host, store::Store};

use super::{
    oracle::{LAPSE, has_ended},
    peers::Peers,
};
use crate::support::*;

const MOVES: usize = 8;

pub struct User {
    peers: Peers,
    host: Host,
    config: Config,
    store: TestStore,
    agent: Agent,
    /// The messages that were taken under an id, with that id.
    named: Vec<(String, String, TurnHandle)>,
}

impl User {
    /// Plays one run, and gives the oracle's verdict.
    pub async fn play(seed: u64) -> Result<BTreeSet<&'static str>, String> {
        let peers = Peers::new(seed);
        let (mock, dice) = (peers.model(), peers.dice.clone());
        let host = virtual_host(&mock);
        let decisions = Decisions::new(Arc::new(peers.clone()))
            .question("so", Question::boolean("Is it so?").into())
            .standing(dice.pick(&[None, None, Some("so")]));
        let mut config =
            config().decisions(decisions).tool(peers.tool()).max_rounds(3).pending_timeout(LAPSE);
        if dice.one_in(if peers.asks { 4 } else { 2 }) {
            let peers = peers.clone();
            config = config.on_permission(move |request| approve(peers.clone(), request.id));
        }
        let (store, agent) = open(&host, &config, b"").await;

        let mut user = Self { peers, host, config, store, agent, named: Vec::new() };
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
        let has_questions = !self.look().is_empty();
        if self.messages().iter().any(|it| it.versions.is_some()) && dice.one_in(3) {
            return self.show_version().await;
        }
        match dice.below(if has_questions { 32 } else { 21 }) {
            0..=3 => self.send(&self.new_text(), if_busy),
            4 | 5 => self.resend(if_busy),
            6 | 7 => self.rewind().await,
            8 => self.clear(),
            9 => {
                self.note("cancel");
                self.agent.cancel_turn();
            }
            10 => {
                self.crash().await;
                self.resend(if_busy);
            }
            11 => self.undo().await,
            12..=15 => self.meddle().await,
            16 => self.repeat(if_busy),
            17 => self.resume(),
            18 | 19 => self.die_and_resume().await,
            21 | 22 => self.wait_for_long().await,
            23..=25 => self.send(&self.new_text(), if_busy),
            _ => self.answer().await,
        }
    }

    /// Gives the open questions, and tells the oracle that the user has seen them.
    fn look(&self) -> Vec<PendingQuestion> {
        let pending = self.agent.pending();
        pending.iter().for_each(|question| self.peers.oracle().show(question));
        pending
    }

    /// Gives a few answers at once: repeated, opposite, late, or in the wrong role.
    async fn answer(&mut self) {
        let (dice, earlier) = (self.peers.dice.clone(), self.peers.oracle().questions());
        let open = Vec::from_iter(self.look().into_iter().map(|it| (it.id, it.approver.is_some())));
        let questions = if open.is_empty() || dice.one_in(4) { earlier } else { open };
        for _ in 0..if questions.is_empty() { 0 } else { 1 + dice.below(3) } {
            let (id, is_for_staff) = dice.pick(&questions);
            let (is_yes, is_staff) = (!dice.one_in(4), is_for_staff != dice.one_in(8));
            let options = AnswerOptions::new();
            let options = if is_staff { options.r#as("staff") } else { options };
            match self.agent.answer(&id, is_yes, options).map_err(|error| error.kind()) {
                Ok(turn) => {
                    self.peers.oracle().answered(&id, is_yes, is_staff, Some(turn.handle()))
                }
                Err(ErrorKind::Conflict) => self.peers.oracle().meet("an opposite answer"),
                Err(kind) => assert!(matches!(kind, ErrorKind::InvalidInput | ErrorKind::Busy)),
            }
        }
        if dice.one_in(4) {
            tokio::time::sleep(dice.delay(10)).await;
            self.die_and_resume().await;
        }
    }

    /// Delivers a message again under its id.
    fn repeat(&self, if_busy: IfBusy) {
        if self.named.is_empty() {
            return;
        }
        let ((id, text, first), was_idle) =
            (self.peers.dice.pick(&self.named), self.agent.is_idle());
        let again = self.agent.chat_with(text, SendOptions::new().id(id).if_busy(if_busy));
        let is_first =
            again.is_ok_and(|again| !was_idle || has_ended(&again.handle()) && has_ended(&first));
        self.peers.oracle().meet("a duplicate");
        self.peers.oracle().require(is_first, "a duplicate did not get the first turn");
    }

    fn resume(&self) {
        if let Some(turn) = self.agent.resume().unwrap() {
            self.peers.oracle().resumed(turn.handle());
        }
    }

    async fn die_and_resume(&mut self) {
        self.crash().await;
        match self.peers.dice.below(5) {
            0 => self.wait_for_long().await,
            1 => {
                let refused = self.agent.chat_with("Wait!", SendOptions::new().id(""));
                self.peers.oracle().user_sent(
                    "Wait!",
                    Vec::new(),
                    refused.ok().map(|it| it.handle()),
                );
                tokio::time::sleep(self.peers.dice.delay(40)).await;
                self.crash().await;
            }
            _ => {}
        }
        self.resume();
    }

    /// Waits until a yes is too old, and perhaps until a question has lapsed.
    async fn wait_for_long(&self) {
        self.wait_for_quiet().await;
        self.look();
        self.peers.oracle().meet("a long wait");
        tokio::time::sleep(self.peers.dice.pick(&[secs(17 * 60), LAPSE])).await;
    }

    /// The user is about to erase the questions from `turn` on.
    fn withdraw_from(&self, turn: u64) {
        let covered = self.look().into_iter().filter(|question| question.turn >= turn);
        covered.for_each(|question| self.peers.oracle().withdraw(&question.id));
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

    fn send(&mut self, text: &str, options: impl Into<SendOptions>) {
        let (dice, mut options, mut seen) = (&self.peers.dice, options.into(), self.look());
        // From a client that lags behind.
        if let Some(question) = seen.last().filter(|_| dice.one_in(4)) {
            let after = question.turn - 1;
            seen.retain(|question| question.turn <= after);
            options = options.after(after);
        }
        let id = dice.one_in(2).then(|| format!("id{}", self.peers.oracle().sent()));
        let sent = self.agent.chat_with(text, id.iter().fold(options, SendOptions::id));
        let turn = sent.ok().map(|turn| turn.handle());
        self.named.extend(id.zip(turn.clone()).map(|(id, turn)| (id, text.into(), turn)));
        self.peers.oracle().user_sent(text, seen.into_iter().map(|it| it.id).collect(), turn);
    }

    /// Sends the last message again, if it has not been answered and no other waits.
    fn resend(&mut self, if_busy: IfBusy) {
        let Some(last) = self.messages().pop() else { return };
        let is_done = |entry: &TranscriptEntry| {
            entry.turn == last.turn && entry.status == Some(TurnStatus::Done)
        };
        let is_last = self.agent.is_idle() || self.peers.oracle().latest() == Some(&last.text);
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
        let text = dice.pick(&[old.text.clone(), self.new_text()]);
        if dice.one_in(3) {
            self.peers.oracle().user_edited(&old.text, &text);
            return self.send(&text, SendOptions::new().replace(old.turn));
        }
        self.withdraw_from(old.turn);
        self.agent.rewind(old.turn).await.unwrap();
        if dice.below(2) == 0 {
            self.meddle().await;
        }
        self.peers.oracle().user_edited(&old.text, &text);
        self.send(&text, IfBusy::Queue);
    }

    /// Goes to another version of a message that was edited, and tries what was left open there.
    async fn show_version(&mut self) {
        self.wait_for_quiet().await;
        let Some(shown) = self.messages().into_iter().find(|it| it.versions.is_some()) else {
            return;
        };
        let others =
            Vec::from_iter(shown.versions.into_iter().flatten().filter(|turn| *turn != shown.turn));
        self.peers.oracle().meet("another version");
        self.withdraw_from(shown.turn);
        self.agent.show_version(self.peers.dice.pick(&others)).await.unwrap();
        self.resume();
        self.answer().await;
    }

    /// Takes a snapshot, sends a message, restores the snapshot and sends the message again.
    /// Questions may be answered on both sides of that.
    async fn undo(&mut self) {
        self.wait_for_quiet().await;
        let (snapshot, text) = (self.agent.history_bytes().unwrap(), self.new_text());
        let answers = self.peers.dice.one_in(2);
        if answers {
            self.answer().await;
            self.wait_for_quiet().await;
        }
        self.send(&text, IfBusy::Reject);
        self.wait_for_quiet().await;
        self.note("restore");
        self.agent.set_history_bytes(&snapshot).unwrap();
        if answers {
            // Lets the restore be stored. If a crash undid it, the message would count as new.
            tokio::time::sleep(millis(20)).await;
            self.answer().await;
        }
        self.send(&text, IfBusy::Reject);
    }

    fn clear(&mut self) {
        self.note("clear");
        let last = self.messages().pop().filter(|_| self.agent.is_idle());
        if self.agent.is_idle() {
            self.withdraw_from(0);
        }
        self.agent.clear_history().unwrap();
        last.into_iter().for_each(|last| self.send(&last.text, IfBusy::Reject));
    }

    async fn fork(&mut self) {
        let Ok(fork) = self.agent.fork().await else { return };
        self.note("fork");
        self.withdraw_from(0);
        self.agent.shutdown().await.unwrap();
        self.agent = Agent::new(fork);
    }

    /// Opens what the store had acknowledged, and any part of what was on its way there.
    async fn crash(&mut self) {
        self.peers.oracle().crashed();
        self.named.retain(|(.., turn)| has_ended(turn));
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
        format!("m{}", self.peers.oracle().sent())
    }

    fn note(&self, event: &str) {
        self.peers.oracle().note(event);
    }
}

/// A person who approves everything. That is the user's yes only if the tool asks for one.
async fn approve(peers: Peers, id: String) -> Result<Verdict, BoxError> {
    tokio::time::sleep(peers.dice.delay(30)).await;
    peers.oracle().handler_asked(&id);
    if peers.asks {
        peers.oracle().answered(&id, true, false, None);
    }
    Ok(Verdict::Allow)
}

/// Opens a conversation that finds `bytes` in a slow store of its own.
async fn open(host: &Host, config: &Config, bytes: &[u8]) -> (TestStore, Agent) {
    let store = TestStore::default();
    store.replace(Chat::ID, None, bytes).await.unwrap();
    store.slow_down(millis(5));
    let config = config.clone().id(Chat::ID).store(store.clone());
    (store, Agent::new(GeminiConnection::open(host.clone(), config).await.unwrap()))
}
