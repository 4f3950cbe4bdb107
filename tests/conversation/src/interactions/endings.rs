//! Statuses and error codes end a turn as their counterparts on generateContent do.

use super::*;

fn after_text(last: Value) -> Reply {
    events([start(0, output([text("Half")])), last])
}

fn error(code: &str, message: &str) -> Value {
    json!({"event_type": "error", "error": {"code": code, "message": message}})
}

fn refusal(status: u16, code: &str, message: &str) -> Reply {
    Reply::error(status, json!({"error": {"code": code, "message": message}}))
}

#[test]
fn an_unsuccessful_status_gives_its_error_and_keeps_the_text() {
    let mut explained = completed("failed");
    explained["interaction"]["errors"] = json!([{"code": "recitation", "message": "Too alike"}]);
    let failed_step = json!({"type": "model_output", "error": {"code": 13, "message": "Broke"}});
    let half = || start(0, output([text("Half")]));
    for (reply, kind, words) in [
        (after_text(completed("incomplete")), ErrorKind::Truncated, "cap on output tokens"),
        (after_text(completed("budget_exceeded")), ErrorKind::Truncated, "BUDGET_EXCEEDED"),
        (after_text(completed("requires_continuation")), ErrorKind::BadReply, "malformed"),
        (after_text(completed("failed")), ErrorKind::Server, "failed"),
        (after_text(explained), ErrorKind::Blocked, "Too alike"),
        (after_text(completed("cancelled")), ErrorKind::Server, "cancelled"),
        (after_text(completed("in_progress")), ErrorKind::Network, "cut off"),
        (after_text(completed("queued")), ErrorKind::Network, "cut off"),
        (after_text(completed("idle")), ErrorKind::BadReply, "IDLE"),
        (after_text(completed("dozing")), ErrorKind::BadReply, "DOZING"),
        (events([half(), start(1, failed_step), stop(1)]), ErrorKind::Server, "Broke"),
    ] {
        run_with(no_retries().api(Api::Interactions), async move |chat| {
            chat.say("Hi", [reply]).await.assert_error(kind, words);
            assert_eq!(replayed(chat).await, [output([text("Half")])]);
        });
    }
}

#[test]
fn a_code_has_the_same_kind_and_retries_in_an_event_and_in_a_failed_response() {
    for (status, code, kind, attempts) in [
        (400, "invalid_request", ErrorKind::Config, 3),
        (400, "failed_precondition", ErrorKind::Auth, 1),
        (400, "content_blocked", ErrorKind::Blocked, 1),
        (400, "spii", ErrorKind::Blocked, 1),
        (400, "no_image", ErrorKind::BadReply, 1),
        (400, "malformed_tool_call", ErrorKind::BadReply, 5),
        (401, "authentication", ErrorKind::Auth, 1),
        (402, "payment_required", ErrorKind::Quota, 1),
        (403, "permission_denied", ErrorKind::Auth, 1),
        (404, "model_not_found", ErrorKind::Model, 1),
        (429, "quota_exceeded", ErrorKind::Quota, 1),
        (429, "rate_limit_exceeded", ErrorKind::RateLimit, 5),
        (499, "cancelled", ErrorKind::Server, 1),
        (500, "api_error", ErrorKind::Server, 5),
        (503, "service_unavailable", ErrorKind::Server, 5),
        (504, "deadline_exceeded", ErrorKind::Server, 5),
    ] {
        let said = format!("No way, {KEY}");
        for reply in [refusal(status, code, &said), events([error(code, &said)])] {
            run_with(interactions(), async move |chat| {
                chat.say("Hi", vec![reply; attempts]).await.assert_error(kind, "No way, [hidden]");
            });
        }
    }
}

#[test]
fn an_error_after_some_text_fails_with_the_servers_cause_framed_or_bare() {
    let error = error("service_unavailable", "Overloaded");
    let half = || Reply::stream().text("Half");
    let bare = format!("{:#}", json!({"error": error["error"]}));
    for reply in
        [half().event(error.clone()).end(), half().event(error).reset(), half().raw(bare).end()]
    {
        run_with(no_retries().api(Api::Interactions), async |chat| {
            let turn = chat.say("Hi", [reply]).await;
            turn.assert_error(ErrorKind::Server, "503: Overloaded");
            assert_eq!(turn.story(), ["start user", "text Half", "end failed"]);
        });
    }
}

#[test]
fn only_a_refusal_that_points_at_the_message_leaves_it_out() {
    for (reply, is_excluded) in [
        (events([error("safety", "Blocked")]), true),
        (after_text(error("safety", "Blocked")), false),
        (events([error("recitation", "Blocked")]), false),
        (refusal(400, "parameter_unknown", "Unknown parameter 'top_k'."), false),
        (refusal(400, "parameter_unknown", "Unknown parameter 'x' at 'input[0]'."), true),
    ] {
        run_with(interactions(), async move |chat| {
            chat.refuse("Odd", reply);
            let end = chat.say("Odd", []).await.end;
            assert_eq!(chat.transcript()[0].excluded, is_excluded, "{end:?}");
        });
    }
}

#[test]
fn a_retry_delay_given_only_in_the_error_message_is_waited_for() {
    run_with(interactions(), async |chat| {
        let start = Instant::now();
        let busy = refusal(429, "too_many_requests", "Over the quota. Please retry in 34.4s.");
        chat.say("Hi", [busy, Reply::text("Hello")]).await.assert_done("Hello");
        assert_eq!(start.elapsed(), millis(34_400));
    });
}

#[test]
fn a_missing_signature_is_repaired_with_a_dummy_signature() {
    run_with(interactions().tool(echo()), async |chat| {
        let missing = events([error("missing_thought_signature", "No signature")]);
        let replies = [Reply::call("echo", json!({})), missing, Reply::text("Done")];
        chat.say("Go", replies).await.assert_done("Done");
        assert_eq!(input(chat)[1]["signature"], DUMMY);
    });
}
