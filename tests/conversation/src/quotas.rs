//! A 429 fails at once if waiting cannot help. If one message causes it, no later turn fails.

use crate::support::*;

const EXCEEDED: &str = "You exceeded your current quota, please check your plan and billing.";

fn refusal(message: &str, details: Value) -> Reply {
    Reply::error(429, json!({"error": {"code": 429, "message": message, "details": details}}))
}

/// The 429 for a quota of 10,000 tokens a minute. Interactions sends it without details.
fn over_token_quota() -> Reply {
    let quota = "GenerateContentInputTokensPerModelPerMinute-FreeTier";
    let violations = json!([{"quotaId": quota, "quotaValue": "10000"}]);
    let words = "Quota exceeded for metric: input_token_count, limit: 10000\nPlease retry in 30s.";
    match protocol() {
        Protocol::Interactions => refusal(words, Value::Null),
        _ => refusal(EXCEEDED, json!([{"violations": violations}, {"retryDelay": "30s"}])),
    }
}

#[scenario(gemini)]
fn a_lasting_429_fails_at_once_with_its_own_advice() {
    let daily = json!([{"violations": [{"quotaId": "RequestsPerDay"}]}, {"retryDelay": "2s"}]);
    let zero = format!("{EXCEEDED}\n* Quota exceeded for metric: requests, limit: 0, model: pro");
    for (message, details, advice) in [
        (&*zero, daily, "no quota for the model"),
        ("Your project has exceeded its monthly spending cap.", Value::Null, "raise the spending"),
        ("Your prepayment credits are depleted.", Value::Null, "add credit"),
        (EXCEEDED, json!([{"links": []}]), "no quota for Google Search"),
    ] {
        let reply = refusal(message, details);
        run_with(config().builtin_tool(BuiltinTool::Search), async move |chat| {
            chat.say("Hi", [reply]).await.assert_error(ErrorKind::Quota, advice);
            assert_eq!(chat.next_context().await, ["user: Hi"]);
        });
    }
}

#[scenario(gemini)]
fn a_429_that_only_resembles_a_lasting_one_is_retried() {
    let with_search = || config().builtin_tool(BuiltinTool::Search);
    for (config, reply) in [
        (config(), refusal(EXCEEDED, Value::Null)),
        (with_search(), refusal(EXCEEDED, json!([{"violations": [{"quotaId": "PerMinute"}]}]))),
        (with_search(), refusal("Resource exhausted. Please try again later.", Value::Null)),
        (config(), over_token_quota()),
    ] {
        run_with(config, async |chat| {
            chat.say("Hi", [reply, Reply::text("Hello")]).await.assert_done("Hello");
        });
    }
}

#[scenario(gemini)]
fn a_text_file_over_the_quota_of_tokens_fails_its_own_turn_at_once() {
    run(async |chat| {
        chat.exchange("Hi", "Hello").await;
        let book = Media::inline("text/plain", "word ".repeat(10_000));
        let turn = chat.say(book, [over_token_quota()]).await;
        turn.assert_error(ErrorKind::Quota, "waiting does not help");
        assert_eq!(chat.next_context().await, ["user: Hi", "model: Hello"]);
    });
}

#[scenario(gemini)]
fn a_file_of_unknown_size_is_left_out_once_waiting_has_not_helped() {
    for (bytes, retries) in [(9, 4), (50_000, 1)] {
        run(async move |chat| {
            chat.exchange("Hi", "Hello").await;
            chat.refuse("application/pdf", over_token_quota());
            let turn = chat.say(Media::inline("application/pdf", vec![0; bytes]), []).await;
            turn.assert_error(ErrorKind::Quota, "waiting does not help");
            assert_eq!(turn.json("retry").len(), retries);
            assert_eq!(chat.next_context().await, ["user: Hi", "model: Hello"]);
        });
    }
}

#[scenario(gemini)]
fn a_large_file_is_retried_if_the_control_request_is_over_the_quota_too() {
    run(async |chat| {
        let replies = vec![over_token_quota(); 4].into_iter().chain([Reply::text("Read")]);
        chat.say(Media::inline("application/pdf", [0; 50_000]), replies).await.assert_done("Read");
    });
}

#[scenario(gemini)]
fn a_quota_that_others_use_up_removes_no_attachment() {
    run(async |chat| {
        chat.exchange(Media::inline("application/pdf", [0; 9]), "Read").await;
        chat.refuse("application/pdf", over_token_quota());
        chat.say("More", []).await.assert_error(ErrorKind::RateLimit, "come back in 30 s");
        let context = ["user: <application/pdf>", "model: Read", "user: More"];
        assert_eq!(chat.next_context().await, context);
    });
}

#[scenario(gemini)]
fn a_conversation_that_outgrows_the_quota_is_summarised_in_pieces_that_fit() {
    run(async |chat| {
        for _ in 0..6 {
            chat.exchange("Q", &"word ".repeat(2_000)).await;
        }
        let (refusal, start) = (over_token_quota(), Instant::now());
        chat.mock.respond_with(move |request| match request.tokens() {
            ..10_000 => Reply::text("OK"),
            _ => refusal.clone(),
        });
        let story = chat.say("More", []).await.story();
        assert_eq!(story, ["start user", "compaction", "retry", "text OK", "end done"]);
        assert_eq!(start.elapsed(), secs(0));
    });
}
