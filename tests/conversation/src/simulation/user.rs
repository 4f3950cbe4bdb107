//! A user, and an application, that may act between any two polls.

use std::collections::BTreeMap;

use turnkeep::host::Runtime;

use super::{process::Process, promises::Promise, questions::LAPSE, world::World};
use crate::support::*;

pub const FILE: &str = "https://example.com/files/menu";
/// The API refuses any request with this word, and does not say why.
pub const ODD: &str = "odd";

/// Short-lived events. The user waits for these on purpose, since chance would rarely hit them.
pub const MOMENTS: &[&str] = &[
    "call",
    "permission",
    "tool starts",
    "tool is slow",
    "result ok",
    "result unknown",
    "hook",
    "retry",
    "compaction",
    "write hangs",
];

pub struct User {
    pub world: World,
    /// Numbers the messages and triggers, so that no two are alike.
    pub texts: usize,
    /// What was sent, by its text, which is also its id.
    pub contents: BTreeMap<String, Content>,
}

impl User {
    /// Lets the conversation run until it is idle, or for some polls, or until one of the
    /// [`MOMENTS`] and perhaps a little longer.
    pub fn wait(&self, process: &mut Process) {
        let dice = &self.world.dice;
        let most_polls = match dice.below(6) {
            0 => return process.run_until(|process| process.agent.is_idle()),
            1..=3 => dice.pick(&[3, 20, 60]),
            _ => {
                let moments = [(); 3].map(|()| dice.pick(MOMENTS));
                let has_come = || moments.contains(&&*self.world.trace().latest);
                process.run_until(|process| process.agent.is_idle() || has_come());
                dice.pick(&[1, 4])
            }
        };
        (0..dice.below(most_polls)).for_each(|_| _ = process.step());
    }

    pub fn act(&mut self, process: &mut Process) {
        let (dice, agent) = (self.world.dice.clone(), process.agent.clone());
        let if_busy = dice.pick(&[IfBusy::Reject, IfBusy::Queue, IfBusy::Interrupt]);
        let is_rare = MOMENTS.contains(&&*self.world.trace().latest) && !agent.is_idle();
        match dice.below(if agent.pending().is_empty() { 25 } else { 40 }) {
            _ if is_rare && dice.one_in(3) => self.cancel(process),
            20 | 21 => self.resume(process),
            22 | 23 => self.duplicate(process, if_busy),
            24.. => self.answer(process),
            0..=1 => self.trigger(agent),
            2..=3 => self.compact(agent),
            4 => self.clear(&agent),
            5..=7 if !agent.unsettled().is_empty() => self.settle(agent),
            8..=10 if agent.is_idle() => self.rewind(agent),
            8..=12 if !agent.is_idle() => self.cancel(process),
            _ => drop(self.send(process, if_busy)),
        }
        process.observe();
    }

    pub fn send(&mut self, process: &mut Process, if_busy: IfBusy) -> Option<TurnHandle> {
        let is_odd = !self.world.is_calm() && self.world.dice.one_in(25);
        self.world.oracle().has_culprit |= is_odd;
        let text = self.new_text(if is_odd { ODD } else { "message" });
        let is_busy = !process.agent.is_idle();
        let kind = match if_busy {
            _ if !is_busy => "send",
            IfBusy::Queue => "queue",
            IfBusy::Interrupt => "interrupt",
            _ => "send while busy",
        };
        self.world.note(kind, &text);
        if kind == "interrupt" && !self.world.oracle().questions.has_approver_spoken {
            self.world.oracle().cancel();
        }
        let content = Content::from_iter(self.attachment()).with(&*text);
        self.contents.insert(text.clone(), content.clone());
        let sent = process.agent.chat_with(content, SendOptions::new().id(&text).if_busy(if_busy));
        let refusal = sent.as_ref().err().map(Error::kind);
        assert_eq!(refusal, (kind == "send while busy").then_some(ErrorKind::Busy));
        let turn = sent.ok()?;
        let handle = turn.handle();
        process.sent.push((text, turn));
        process.observe();
        Some(handle)
    }

    /// Delivers a message again that is queued, running or answered.
    fn duplicate(&self, process: &Process, if_busy: IfBusy) {
        let mut texts = self.world.oracle().answered.clone();
        texts.extend(process.sent.iter().map(|(text, _)| text.clone()));
        if texts.is_empty() {
            return;
        }
        let text = self.world.dice.pick(&texts);
        self.world.note("duplicate", &text);
        let options = SendOptions::new().id(&text).if_busy(if_busy);
        process.agent.chat_with(self.contents[&text].clone(), options).unwrap();
    }

    pub fn resume(&self, process: &mut Process) {
        let transcript = process.agent.transcript();
        let last = transcript.iter().rfind(|entry| entry.status.is_some());
        self.world.note("resume", "");
        if process.agent.resume().unwrap().is_some() {
            let last = last.filter(|last| last.status == Some(TurnStatus::Failed));
            let turn = last.expect("a turn is resumed that has not failed").turn;
            let own = transcript.iter().filter(|entry| entry.turn == turn);
            let mut oracle = self.world.oracle();
            let calls = own.flat_map(|entry| &entry.tool_calls);
            let calls = calls.filter(|it| it.name == "book" && oracle.started.contains_key(&it.id));
            oracle.repeatable = calls.map(|it| (it.name.clone(), it.args.clone())).collect();
        }
        process.observe();
    }

    /// Answers a question once or twice, be it open or not, and now and then in the wrong role.
    fn answer(&self, process: &mut Process) {
        let dice = &self.world.dice;
        let mut ids = Vec::from_iter(process.agent.pending().into_iter().map(|it| it.id));
        if ids.is_empty() || dice.one_in(5) {
            ids = self.world.oracle().questions.asked.keys().cloned().collect();
        }
        if ids.is_empty() {
            return;
        }
        let id = dice.pick(&ids);
        if dice.one_in(10) {
            process.finish(self.world.scheduler.sleep(LAPSE));
            self.world.note("late answer", &id);
        }
        let is_for_staff = self.world.oracle().questions.asked[&id].1.is_some();
        for _ in 0..=dice.below(2) {
            let (is_yes, role) =
                (!dice.one_in(4), (is_for_staff != dice.one_in(8)).then_some("staff"));
            let kind = if role.is_some() { "answer as staff" } else { "answer" };
            self.world.note(kind, format_args!("{id} {is_yes}"));
            let options = role.into_iter().fold(AnswerOptions::new(), AnswerOptions::r#as);
            match process.agent.answer(&id, is_yes, options).map_err(|error| error.kind()) {
                Ok(_) => self.world.oracle().questions.answer(&id, is_yes, role, self.world.now()),
                Err(ErrorKind::Conflict) => self.world.note("opposite answer", ""),
                Err(kind) => assert!(matches!(kind, ErrorKind::InvalidInput | ErrorKind::Busy)),
            }
        }
    }

    /// Now and then a photo, a file that may expire, or one that the API never takes.
    fn attachment(&self) -> Option<Media> {
        let (kind, media) = match self.world.dice.below(20) {
            _ if self.world.is_calm() => return None,
            0 => ("attach a file", Media::file("application/pdf", FILE)),
            1 => ("attach a bad file", Media::inline("application/zip", [7])),
            2 => ("attach a photo", Media::inline("image/png", [7])),
            _ => return None,
        };
        self.world.note(kind, "");
        self.world.oracle().has_culprit |= kind == "attach a bad file";
        Some(media)
    }

    fn cancel(&self, process: &Process) {
        if let [_, .., (text, queued)] = &process.sent[..]
            && self.world.dice.one_in(2)
        {
            self.world.note("withdraw", text);
            return queued.cancel();
        }
        let latest = self.world.trace().latest.clone();
        let is_rare = MOMENTS.contains(&&*latest);
        self.world
            .note(&if is_rare { format!("cancel after {latest}") } else { "cancel".into() }, "");
        self.world.oracle().cancel();
        process.agent.cancel_turn();
    }

    fn clear(&self, agent: &Agent) {
        self.world.note(if agent.is_idle() { "clear" } else { "clear in a turn" }, "");
        self.world.oracle().clear();
        agent.clear_history().unwrap();
    }

    fn trigger(&mut self, agent: Agent) {
        let (world, text) = (self.world.clone(), self.new_text("trigger"));
        self.spawn(async move {
            world.note("trigger", &text);
            let edition = world.oracle().edition;
            let is_taken = agent.send_trigger(text.clone()).await.is_ok();
            let mut oracle = world.oracle();
            if is_taken && oracle.is_store_sound && oracle.edition == edition {
                oracle.promise(0, Promise::Trigger(text));
            }
        });
    }

    fn compact(&self, agent: Agent) {
        let world = self.world.clone();
        self.spawn(async move {
            world.note(if agent.is_idle() { "compact" } else { "compact in a turn" }, "");
            agent.compact().await.unwrap();
        });
    }

    fn rewind(&self, agent: Agent) {
        let world = self.world.clone();
        self.spawn(async move {
            let mut transcript = agent.transcript();
            // Triggers that outlived a rewind to the start belong to no turn.
            transcript.retain(|entry| entry.turn > 0);
            if transcript.is_empty() || !agent.is_idle() {
                return;
            }
            let (first, last) =
                (world.dice.pick(&transcript).turn, transcript.last().unwrap().turn);
            world.note("rewind", format_args!("to before turn {first}"));
            world.oracle().promises.rewind(first, &transcript);
            world.oracle().edition += 1;
            let edition = world.oracle().edition;
            match agent.rewind(first).await.map_err(|error| error.kind()) {
                Ok(()) if world.oracle().edition == edition => {
                    world.oracle().promise(0, Promise::Gone(first..=last));
                }
                Ok(()) | Err(ErrorKind::Store | ErrorKind::Closed) => {}
                Err(kind) => panic!("a turn of the transcript cannot be rewound: {kind:?}"),
            }
        });
    }

    fn settle(&self, agent: Agent) {
        let (world, id) = (self.world.clone(), self.world.dice.pick(&agent.unsettled()).id);
        self.spawn(async move {
            world.note("settle", &id);
            let edition = world.oracle().edition;
            let outcome = world.dice.pick(&[Ok(json!("Booked")), Err("Lost".into())]);
            world.oracle().not_done.extend(outcome.is_err().then(|| id.clone()));
            if agent.settle(&id, outcome).await.is_ok() && world.oracle().edition == edition {
                world.oracle().promise(0, Promise::Settled(id));
            }
        });
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.world.scheduler.spawn(Box::pin(work));
    }

    fn new_text(&mut self, kind: &str) -> String {
        self.texts += 1;
        format!("{kind} {}", self.texts)
    }
}
