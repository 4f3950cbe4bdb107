//! An option is either honoured or rejected.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use crate::support::*;

fn fields(value: Value) -> serde_json::Map<String, Value> {
    serde_json::from_value(value).unwrap()
}

/// The settings for the Gemini API under test, without a key.
fn keyless() -> Config {
    let api = match protocol() {
        Protocol::Interactions => Api::Interactions,
        _ => Api::GenerateContent,
    };
    Config::new().base_url(BASE_URL).api(api)
}

/// The model and thinking level of each request so far.
fn asked(chat: &Chat) -> Vec<String> {
    let line = |request: &mock_gemini::Request| {
        let level =
            &request.generate_content()["generationConfig"]["thinkingConfig"]["thinkingLevel"];
        format!("{} {}", request.model, level.as_str().unwrap_or("unset"))
    };
    chat.mock.requests().iter().map(|request| line(request)).collect()
}

#[test]
fn by_default_a_request_holds_only_the_contents() {
    run_with(generate_content(), async |chat| {
        chat.exchange("Hi", "Hello").await;
        let request = chat.last_request();
        assert_eq!(
            request.path,
            "/v1beta/models/gemini-flash-latest:streamGenerateContent?alt=sse"
        );
        assert_eq!(
            json!(request.headers),
            json!({"content-type": "application/json", "x-goog-api-key": KEY})
        );
        assert_eq!(
            request.json,
            json!({"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]})
        );
    });
}

#[test]
fn every_setting_reaches_the_request() {
    let safety = json!([{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "BLOCK_NONE"}]);
    let config = generate_content()
        .api_key(format!("{KEY}\n"))
        .model("models/gemini-helium")
        .header("X-Team", "blue")
        .system("Be brief.")
        .thinking(ThinkingLevel::XHigh)
        .max_output_tokens(99)
        .tool(echo())
        .builtin_tool(BuiltinTool::Search)
        .builtin_tool(BuiltinTool::UrlContext)
        .builtin_tool(BuiltinTool::CodeExecution)
        .extra_body(fields(json!({"safetySettings": safety, "generationConfig": {"seed": 7}})));
    run_with(config, async move |chat| {
        chat.exchange("Hi", "Hello").await;
        let request = chat.last_request();
        assert_eq!((&*request.model, request.key()), ("gemini-helium", Some(KEY)));
        assert_eq!(request.headers["x-team"], "blue");
        let echo = json!({"name": "echo", "description": "A tool for tests", "parametersJsonSchema": {"type": "object"}});
        assert_eq!(
            request.json,
            json!({
                "systemInstruction": {"parts": [{"text": "Be brief."}]},
                "tools": [{"functionDeclarations": [echo]}, {"googleSearch": {}}, {"urlContext": {}}, {"codeExecution": {}}],
                "toolConfig": {"includeServerSideToolInvocations": true},
                "generationConfig": {
                    "maxOutputTokens": 99,
                    "thinkingConfig": {"thinkingLevel": "xhigh", "includeThoughts": true},
                    "seed": 7,
                },
                "safetySettings": safety,
                "contents": [{"role": "user", "parts": [{"text": "Hi"}]}],
            })
        );
    });
}

#[scenario(gemini)]
fn credentials_are_fetched_before_every_request_and_a_failure_is_an_auth_error() {
    let count = AtomicU32::new(0);
    let config = keyless().credentials(move || {
        let n = count.fetch_add(1, Ordering::SeqCst);
        async move {
            match n {
                0 => Err("signed out".into()),
                1 => Ok(Credential::ApiKey("key-1".into())),
                _ => Ok(Credential::Bearer(format!("token-{n}"))),
            }
        }
    });
    run_with(config, async |chat| {
        chat.say("A", []).await.assert_error(ErrorKind::Auth, "signed out");
        chat.say("B", [Reply::api_error(503, "Busy"), Reply::text("Hello")]).await;
        let requests = chat.mock.requests();
        assert_eq!(requests[0].headers["x-goog-api-key"], "key-1");
        assert_eq!(requests[1].headers["authorization"], "Bearer token-2");
    });
}

#[scenario(gemini)]
fn a_base_url_may_end_in_a_slash_or_the_api_version() {
    run(async |chat| {
        for ending in ["/", "/v1beta/"] {
            let agent = chat.open(config().base_url(format!("{BASE_URL}{ending}"))).await.unwrap();
            chat.mock.push(Reply::text("Hello"));
            play(agent.chat("Hi").unwrap()).await.assert_done("Hello");
        }
    });
}

#[scenario(gemini)]
fn no_key_is_needed_behind_a_proxy() {
    run_with(keyless(), async |chat| {
        chat.mock.configure(|world| world.keyless = true);
        chat.exchange("Hi", "Hello").await;
        assert_eq!(chat.last_request().key(), None);
    });
}

#[scenario(gemini)]
fn bad_options_are_rejected_when_the_conversation_opens() {
    run(async |chat| {
        let base = || chat.config.clone().id("other");
        let not_an_object = Tool::new("list", "", json!({"type": "array"}), async |_, _| Ok(()));
        let cases = [
            base().base_url("mock.invalid"),
            base().base_url(format!("http://mock.invalid?key={KEY}")),
            base().header("x team", "blue"),
            base().header("x-team", "blue\nred"),
            base().id(" "),
            base().max_rounds(0),
            base().max_output_tokens(0),
            base().stall_timeout(secs(0)),
            base().retry(Retry::new().attempts(0)),
            base().compaction(Compaction::new().threshold(0)),
            base().response_schema(json!("object")),
            base().extra_body(fields(json!({"contents": []}))),
            base().extra_body(fields(json!({"input": []}))),
            base().extra_body(fields(json!({"stream": false}))),
            base().tool(echo()).tool(echo()),
            base().tool(echo().timeout(secs(0))),
            base().tool(Log::default().tool("two words")),
            base().tool(not_an_object),
            base().tool(echo()).rule("ecko", Rule::Deny),
        ];
        for (index, config) in cases.into_iter().enumerate() {
            let error = chat.open(config).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Config, "case {index}");
            assert!(!error.message().contains(KEY));
        }
        assert_eq!(error_of(chat.open(base().model("a/../b")).await), ErrorKind::Model);
        assert_eq!(error_of(chat.open(base().api_key("two words")).await), ErrorKind::Auth);
        assert_eq!(error_of(chat.open(Config::new()).await), ErrorKind::Auth);
    });
}

#[scenario(gemini)]
fn the_id_is_the_configured_one_or_a_new_uuid() {
    run(async |chat| {
        assert_eq!(chat.conversation_id(), Chat::ID);
        let (one, other) = (chat.open(config()).await.unwrap(), chat.open(config()).await.unwrap());
        assert_eq!(
            one.conversation_id().split('-').map(str::len).collect::<Vec<_>>(),
            [8, 4, 4, 4, 12]
        );
        assert_ne!(one.conversation_id(), other.conversation_id());
    });
}

#[scenario(gemini)]
fn overrides_hold_for_all_model_calls_of_the_next_turn_only() {
    run_with(config().model("big").thinking(ThinkingLevel::High).tool(echo()), async |chat| {
        let override_with = |model: Option<&str>, level| {
            chat.connection.set_model_override(model.map(String::from));
            chat.connection.set_thinking_override(level);
        };
        override_with(Some("small"), Some(ThinkingLevel::Low));
        let turn = chat.start("A", [Reply::call("echo", json!({})), Reply::text("1")]);
        override_with(None, Some(ThinkingLevel::Medium));
        turn.result().await;
        chat.exchange("B", "2").await;
        chat.exchange("C", "3").await;
        override_with(Some("small"), Some(ThinkingLevel::Low));
        override_with(None, None);
        chat.exchange("D", "4").await;
        assert_eq!(asked(chat), ["small low", "small low", "big medium", "big high", "big high"]);
    });
}

#[scenario(gemini)]
fn a_bad_model_override_fails_that_turn_only() {
    run(async |chat| {
        for (model, words) in [("a/b?c", "not a model name"), ("gemini-2.0-flash", "retired")] {
            chat.set_model_override(Some(model.into())).unwrap();
            chat.say("Hi", []).await.assert_error(ErrorKind::Model, words);
        }
        assert_eq!(chat.next_context().await, ["user: Hi", "user: Hi"]);
    });
}

#[scenario(gemini)]
fn a_level_that_the_model_lacks_falls_back_once() {
    for (level, nearest) in [(ThinkingLevel::Minimal, "low"), (ThinkingLevel::XHigh, "high")] {
        run_with(
            config().model("gemini-3.8-flash").thinking(level).tool(echo()),
            async move |chat| {
                let turn = chat.say("A", [Reply::call("echo", json!({})), Reply::text("1")]).await;
                assert_eq!(turn.json("retry").len(), 1);
                let levels = [&level.to_string(), nearest, nearest];
                assert_eq!(asked(chat), levels.map(|level| format!("gemini-3.8-flash {level}")));

                let again =
                    Reply::api_error(400, "Thinking level is not supported for this model.");
                chat.say("B", [again])
                    .await
                    .assert_error(ErrorKind::Config, "choose another level");
            },
        );
    }
}

#[scenario(gemini)]
fn the_other_levels_fall_back_to_low_or_high() {
    use ThinkingLevel::{High, Low, Medium};
    for (level, nearest) in [(Low, High), (Medium, High), (High, Low)] {
        run_with(config().model("gemini-3.8-flash").thinking(level), async move |chat| {
            let refusal = Reply::api_error(400, "Thinking level is not supported for this model.");
            chat.say("A", [refusal, Reply::text("1")]).await.assert_done("1");
            assert_eq!(asked(chat), [level, nearest].map(|it| format!("gemini-3.8-flash {it}")));
        });
    }
}

#[scenario(gemini)]
fn thoughts_can_be_asked_for_without_a_level_and_declined_with_one() {
    for (config, expected) in [
        (config().include_thoughts(true), json!({"includeThoughts": true})),
        (
            config().thinking(ThinkingLevel::Low).include_thoughts(false),
            json!({"thinkingLevel": "low"}),
        ),
    ] {
        run_with(config, async move |chat| {
            chat.exchange("Hi", "Hello").await;
            assert_eq!(
                chat.last_request().generate_content()["generationConfig"]["thinkingConfig"],
                expected
            );
        });
    }
}

#[scenario(gemini)]
fn turns_summaries_and_chat_judges_all_use_the_chosen_api() {
    run(async |chat| {
        chat.mock.respond_with(|_| Reply::text("{}"));
        for _ in 0..2 {
            chat.say("Hi", []).await.assert_done("{}");
        }
        assert!(chat.connection.compact().await);
        let judge = GeminiChatDecisionModel::new(chat.host.clone(), &chat.config, "judge").unwrap();
        let decisions =
            Decisions::new(Arc::new(judge)).question("q", Question::boolean("So?").into());
        let decisions =
            chat.config.clone().decisions(decisions).hosted_decisions(&chat.host).unwrap();
        decisions
            .ask(
                &["q".into()].into(),
                &Conversation::from_turns([Line::caller("Hi")]),
                &State::new(),
            )
            .await;

        let requests = chat.mock.requests();
        let used = requests.iter().map(|request| request.path == "/v1beta/interactions");
        assert_eq!(Vec::from_iter(used), [protocol() == Protocol::Interactions; 4]);
    });
}
