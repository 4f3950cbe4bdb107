//! A chat model on another provider as the judge, by logprobs where there are any.

use turnkeep::flow::confirmed;

use super::*;

/// The conversation is on Gemini, and `judge` has a key of its own.
fn judged_by(judge: Config) -> Config {
    generate_content().tool(echo().when(confirmed())).chat_judge(judge.api_key("key-of-the-judge"))
}

/// A judge's reply that answers `word` and states the probability `written`. With `measured`, it
/// has logprobs that give a yes that probability.
fn verdict(word: &str, written: f64, measured: Option<f64>) -> Reply {
    let token = |text: &str, others: Value| {
        let mut chunk = chunk(json!({"content": text}));
        if measured.is_some() {
            chunk["choices"][0]["logprobs"] =
                json!({"content": [{"token": text, "top_logprobs": others}]});
        }
        chunk
    };
    let yes = measured.unwrap_or(0.5);
    let others = json!([{"token": "yes", "logprob": yes.ln()}, {"token": "no", "logprob": (1.0 - yes).ln()}]);
    events([
        token(r#"{"confirmed:echo": {"answer": ""#, json!([])),
        token(word, others),
        token(&format!(r#"", "probability": {written}}}}}"#), json!([])),
        finish("stop"),
    ])
}

async fn is_admitted(chat: &Chat, verdicts: impl IntoIterator<Item = Reply>) -> bool {
    let call = Reply::call("echo", json!({"value": chat.transcript().len()}));
    let turn =
        chat.say("Yes", [call].into_iter().chain(verdicts).chain([Reply::text("Done")])).await;
    turn.statuses() == [ToolStatus::Ok]
}

#[test]
fn the_logprob_of_the_answer_counts_and_not_the_number_that_the_model_wrote() {
    for (word, written, measured, admits) in [
        ("yes", 0.99, Some(0.6), false),
        ("yes", 0.6, Some(0.99), true),
        ("no", 0.99, Some(0.01), false),
        ("yes", 0.99, None, true),
        ("no", 0.99, None, false),
    ] {
        run_with(judged_by(completions()), async move |chat| {
            let verdict = verdict(word, written, measured);
            assert_eq!(is_admitted(chat, [verdict]).await, admits, "{word} {written} {measured:?}");
            let request = &chat.mock.requests()[1];
            assert_eq!(request.json["logprobs"], true);
            assert_eq!(request.key(), Some("key-of-the-judge"));
        });
    }
}

#[test]
fn a_server_that_refuses_logprobs_is_not_asked_for_them_again() {
    run_with(judged_by(completions()), async |chat| {
        let refusal = Reply::api_error(400, "`logprobs` is not supported with this model");
        assert!(is_admitted(chat, [refusal, verdict("yes", 0.99, None)]).await);
        assert!(is_admitted(chat, [verdict("yes", 0.99, None)]).await);
        let judged = chat.mock.requests().into_iter().filter(|it| !it.protocol.is_gemini());
        let asked = judged.map(|request| request.json.get("logprobs").is_some());
        assert_eq!(Vec::from_iter(asked), [true, false, false]);
    });
}

#[test]
fn on_messages_the_written_number_counts() {
    for (probability, admits) in [(0.99, true), (0.6, false)] {
        run_with(judged_by(anthropic()), async move |chat| {
            let verdict = json!({"confirmed:echo": {"probability": probability}});
            assert_eq!(is_admitted(chat, [Reply::text(verdict.to_string())]).await, admits);
            assert_eq!(chat.mock.requests()[1].json.get("thinking"), None);
        });
    }
}

#[scenario(others)]
fn a_judge_on_another_provider_is_not_given_the_conversations_key() {
    let judge = json!({"judge": {"provider": "gemini", "baseUrl": BASE_URL}});
    run_with(
        with_spec(config_for(protocol()), judge).tool(echo().when(confirmed())),
        async |chat| {
            chat.mock.configure(|settings| settings.keyless = true);
            chat.mock.push_decision(Reply::noul(0.99));
            assert!(is_admitted(chat, []).await);
            assert_eq!(chat.mock.decision_requests()[0].key(), None);
        },
    );
}
