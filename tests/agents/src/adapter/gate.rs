//! An agent's requests for permission at the gate.

use std::{future, sync::Arc};

use tokio::sync::{Notify, mpsc};
use turnkeep::{
    Answer, Diff, Error, ErrorKind, MockDecisionModel, Rule, Verdict, async_trait, confirmed,
    store::{Lease, MemoryStore, Revision, Store, Stored},
};

use super::*;

fn edit(id: &str) -> Value {
    json!({"toolCallId": id, "kind": "edit", "rawInput": {"path": "/a"}})
}

/// Asks about an edit, and reports the outcome that goes with the verdict.
async fn try_edit(agent: &mut Scripted, id: &str, expected: &str) {
    ask(agent, edit(id)).await;
    assert_eq!(verdict(agent).await, expected);
    report(agent, id, if expected == "allow_once" { "completed" } else { "failed" }).await;
}

#[tokio::test]
async fn rules_go_by_kind_and_a_refused_call_stays_refused() {
    let mut pair = Pair::new(Config::new().rule("acp:edit", Rule::Allow)).await;
    pair.turn(async |agent| {
        try_edit(agent, "1", "allow_once").await;
        let command = json!({"toolCallId": "2", "kind": "execute", "status": "in_progress"});
        update(agent, "tool_call", command).await;
        ask(agent, json!({"toolCallId": "2"})).await;
        assert_eq!(verdict(agent).await, "reject_once");
        report(agent, "2", "failed").await;
    })
    .await;
    assert_eq!(statuses(&pair.chat), [ToolStatus::Ok, ToolStatus::Refused]);
    assert_eq!(pair.chat.transcript()[1].tool_calls[0].args, json!({"path": "/a"}));
}

#[tokio::test]
async fn a_call_that_can_only_be_allowed_for_always_is_refused() {
    let mut pair = Pair::new(Config::new().rule("acp:edit", Rule::Allow)).await;
    let steps = pair.turn(async |agent| {
        agent.ask_with("a", 0, edit("1"), &["allow_always"]).await;
        assert_eq!(verdict(agent).await, "cancelled");
    });
    assert_eq!(steps.await, ["call acp:edit", "result Refused", "Done"]);
}

#[tokio::test]
async fn a_person_sees_the_title_and_every_diff_while_updates_go_on() {
    let ((requests, mut requested), release) = (mpsc::unbounded_channel(), Arc::new(Notify::new()));
    let released = release.clone();
    let config = Config::new().on_permission(move |request| {
        requests.send(request).unwrap();
        let released = released.clone();
        async move {
            released.notified().await;
            Ok(Verdict::Allow)
        }
    });
    let mut pair = Pair::new(config).await;
    let (mut turn, prompt) = pair.begin("Hi").await;
    let diffs = ["/a", "/b"].map(|path| json!({"type": "diff", "path": path, "newText": "x"}));
    let call = json!({"toolCallId": "1", "kind": "edit", "title": "Edit", "content": diffs});
    update(&mut pair.agent, "tool_call", call).await;
    let note = json!([{"type": "content", "content": {"type": "text", "text": "May I?"}}]);
    let locations = json!([{"path": "/a"}]);
    ask(&mut pair.agent, json!({"toolCallId": "1", "locations": locations, "content": note})).await;
    pair.agent.say("a", "Meanwhile").await;
    until(&mut turn, "question").await;
    until(&mut turn, "Meanwhile").await;

    let request = requested.recv().await.unwrap();
    let diffs = ["/a", "/b"].map(|path| Diff::new(path, None, "x".into()));
    assert_eq!((&*request.name, request.title.as_deref()), ("acp:edit", Some("Edit")));
    assert_eq!(request.diffs, diffs);
    let args = json!({"title": "Edit", "locations": ["/a"], "diffs": diffs, "text": "May I?"});
    assert_eq!(request.args, args);
    release.notify_one();
    assert_eq!(verdict(&mut pair.agent).await, "allow_once");
    report(&mut pair.agent, "1", "completed").await;
    pair.agent.end_turn(&prompt, "end_turn").await;
    assert_eq!(outline(turn).await, ["result Ok", "Done"]);
}

#[tokio::test]
async fn a_cancel_gets_past_open_questions() {
    let mut pair = Pair::new(Config::new().on_permission(|_| future::pending())).await;
    let (mut turn, prompt) = pair.begin("Hi").await;
    ask(&mut pair.agent, edit("1")).await;
    ask(&mut pair.agent, edit("2")).await;
    pair.agent.say("a", "Waiting").await;
    until(&mut turn, "Waiting").await;
    turn.cancel();

    pair.agent.expect("session/cancel").await;
    for id in ["1", "2"] {
        assert_eq!(verdict(&mut pair.agent).await, "cancelled");
        report(&mut pair.agent, id, "failed").await;
    }
    pair.agent.end_turn(&prompt, "cancelled").await;
    assert_eq!(outline(turn).await, ["result Cancelled", "result Cancelled", "Cancelled"]);
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_question_outside_a_turn_is_cancelled() {
    let mut pair = Pair::new(Config::new().rule("acp:edit", Rule::Allow)).await;
    for _ in 0..2 {
        ask(&mut pair.agent, edit("1")).await;
        assert_eq!(verdict(&mut pair.agent).await, "cancelled");
        pair.assert_next_turn_works().await;
    }
}

#[tokio::test]
async fn one_yes_admits_one_edit_and_a_reload_gives_the_same_transcript() {
    let judge = MockDecisionModel::new(|request| {
        let agreed = format!("{:?}", request.conversation).contains("Go ahead");
        Ok(request.answer_all(Answer::boolean(if agreed { 0.99 } else { 0.01 })))
    });
    let config = Config::new().id("chat").store(MemoryStore::new());
    let config =
        config.decision_model(Arc::new(judge)).rule("acp:edit", Rule::When(confirmed().into()));
    let mut pair = Pair::new(config.clone()).await;
    pair.turn(async |agent| {
        try_edit(agent, "1", "reject_once").await;
        agent.say("a", "Shall I edit /a?").await;
    })
    .await;

    let (turn, prompt) = pair.begin("Go ahead").await;
    try_edit(&mut pair.agent, "2", "allow_once").await;
    try_edit(&mut pair.agent, "3", "reject_once").await;
    pair.agent.end_turn(&prompt, "end_turn").await;
    end(&turn).await.into_result().unwrap();
    assert_eq!(statuses(&pair.chat), [ToolStatus::Refused, ToolStatus::Ok, ToolStatus::Refused]);
    pair.chat.shutdown().await.unwrap();

    let again = Pair::open(config, async |agent| {
        agent.initialize(json!({"loadSession": true})).await;
        agent.serve("session/load", json!({})).await;
    });
    assert_eq!(again.await.unwrap().chat.transcript(), pair.chat.transcript());
}

#[tokio::test]
async fn arguments_that_cannot_be_checked_are_refused() {
    let mut pair = Pair::new(Config::new().rule("acp:edit", Rule::Allow)).await;
    let steps = pair.turn(async |agent| {
        let deep = (0..110).fold(json!(0), |inner, _| json!({"in": inner}));
        ask(agent, json!({"toolCallId": "1", "kind": "edit", "rawInput": deep})).await;
        assert_eq!(verdict(agent).await, "reject_once");
    });
    assert_eq!(steps.await, ["call acp:edit", "result Refused", "Done"]);
}

/// A store that fails to write the start of a call.
struct Full(MemoryStore);

fn check_room(bytes: &[u8]) -> Result<()> {
    let is_full = String::from_utf8_lossy(bytes).contains("tool_start");
    if is_full { Err(Error::new(ErrorKind::Store, "the disk is full")) } else { Ok(()) }
}

#[async_trait]
impl Store for Full {
    async fn lease(&self, id: &str) -> Result<Box<dyn Lease>> {
        self.0.lease(id).await
    }

    async fn load(&self, id: &str) -> Result<Option<Stored>> {
        self.0.load(id).await
    }

    async fn append(&self, id: &str, expected: &Revision, bytes: &[u8]) -> Result<Revision> {
        check_room(bytes)?;
        self.0.append(id, expected, bytes).await
    }

    async fn replace(
        &self,
        id: &str,
        expected: Option<&Revision>,
        bytes: &[u8],
    ) -> Result<Revision> {
        check_room(bytes)?;
        self.0.replace(id, expected, bytes).await
    }

    async fn delete(&self, id: &str) -> Result<()> {
        self.0.delete(id).await
    }

    async fn list(&self) -> Result<Vec<String>> {
        self.0.list().await
    }
}

#[tokio::test]
async fn a_call_whose_start_cannot_be_stored_is_not_allowed() {
    let config = Config::new().store(Full(MemoryStore::new())).rule("acp:edit", Rule::Allow);
    let mut pair = Pair::new(config).await;
    let (turn, _) = pair.begin("Hi").await;
    ask(&mut pair.agent, edit("1")).await;
    pair.agent.expect("session/cancel").await;
    assert_eq!(verdict(&mut pair.agent).await, "cancelled");
    assert_eq!(end(&turn).await.error.unwrap().kind(), ErrorKind::Store);
    assert_eq!(statuses(&pair.chat), [ToolStatus::Cancelled]);
}
