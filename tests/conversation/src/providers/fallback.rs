//! Given a list of models, a turn moves to the next when one is overloaded or out of quota.

use super::*;

fn asked(turn: &Played) -> Vec<&str> {
    turn.end.calls.iter().map(|call| &*call.model).collect()
}

#[scenario]
fn the_next_model_is_asked_at_once_and_the_next_turn_starts_with_the_first() {
    for status in [402, 429, 503, 529] {
        run_with(config().model("a, b,c").tool(echo()), async move |chat| {
            let (start, fault) = (Instant::now(), Reply::api_error(status, "Not now"));
            let replies =
                [fault.clone(), fault, Reply::call("echo", json!({})), Reply::text("Done")];
            let turn = chat.say("Go", replies).await;
            turn.assert_done("Done");
            assert_eq!((asked(&turn), start.elapsed()), (vec!["a", "b", "c", "c"], secs(0)));
            let reason = turn.json("retry")[0]["reason"].to_string();
            assert!(reason.contains("b is used in place of a"), "{reason}");

            chat.exchange("More", "Sure").await;
            let models = chat.mock.requests().into_iter().map(|request| request.model.clone());
            assert_eq!(Vec::from_iter(models), ["a", "b", "c", "c", "a"]);
        });
    }
}

#[scenario]
fn other_faults_stay_with_the_model() {
    run_with(config().model("a,b"), async |chat| {
        let replies = [Reply::api_error(500, "Oops"), Reply::stream().reset(), Reply::text("Hi")];
        assert_eq!(asked(&chat.say("Hi", replies).await), ["a"; 3]);
        let turn = chat.say("Hi", [Reply::api_error(401, "Who?")]).await;
        turn.assert_error(ErrorKind::Auth, "Who?");
        assert_eq!(asked(&turn), ["a"]);
    });
}

#[scenario]
fn the_last_model_gets_every_attempt() {
    run_with(config().model("a,b").retry(Retry::new().attempts(2)), async |chat| {
        let turn = chat.say("Hi", vec![Reply::api_error(503, "Busy"); 3]).await;
        turn.assert_error(ErrorKind::Server, "tried 2 times");
        assert_eq!(asked(&turn), ["a", "b", "b"]);
    });
}

#[scenario]
fn an_answer_that_an_overload_cuts_is_continued_by_the_next_model() {
    run_with(config().model("a,b"), async |chat| {
        let busy = json!({"error": {"code": 503, "message": "Overloaded"}});
        let half = Reply::stream().text("Half an ").event(busy).end();
        let turn = chat.say("Hi", [half, Reply::text("answer.")]).await;
        turn.assert_done("Half an answer.");
        assert_eq!(asked(&turn), ["a", "b"]);
    });
}

#[scenario]
fn a_list_with_a_gap_is_refused() {
    assert_eq!(error_of(config().model("a,,b").check()), ErrorKind::Model);
}
