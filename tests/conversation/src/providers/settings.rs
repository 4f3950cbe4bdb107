//! How settings apply to each provider. One that it lacks is refused by name, before any request.

use super::*;

#[scenario(others)]
fn a_setting_of_googles_is_refused_by_name() {
    assert_eq!(config().check(), Ok(()));
    assert_invalid(config().api(Api::GenerateContent), "`api`");
    assert_invalid(config().builtin_tool(BuiltinTool::Search), "built-in tools");
    assert_invalid(config().project("my-app"), "`project`");
    assert_invalid(config().location("us"), "`location`");
    assert_invalid(config().context_window(100), "at least 1,024");
    let dotted = tool("files.read", async |_, _| Ok(json!(1)));
    assert_eq!(generate_content().tool(dotted.clone()).check(), Ok(()));
    assert_invalid(config().tool(dotted), "tools.files.read");
}

#[test]
fn only_gemini_has_a_default_model_and_a_compatible_server_needs_its_address() {
    use ProviderKind::*;
    for provider in [Vertex, Anthropic, OpenaiCompatible, Ollama] {
        let config = Config::new().provider(provider).base_url(BASE_URL);
        assert_invalid(config, &format!("`{provider}` has no default model"));
    }
    assert_invalid(Config::new().provider(OpenaiCompatible).model("any"), "needs a base URL");
}

#[scenario(others)]
fn consent_has_no_default_judge() {
    let guarded = config_for(protocol()).tool(echo().when(turnkeep::flow::confirmed()));
    assert_invalid(guarded.clone(), "has no default one");
    assert_eq!(guarded.chat_judge(completions()).check(), Ok(()));
}

#[scenario(others)]
fn the_key_goes_in_the_providers_header_and_a_wrong_one_is_named() {
    run(async |chat| {
        chat.mock.configure(|settings| settings.required_key = Some("another".into()));
        chat.say("Hi", []).await.assert_error(ErrorKind::Auth, "check the key");
        chat.mock.configure(|settings| settings.required_key = Some(KEY.into()));
        chat.exchange("Hi", "Hello").await;
        let headers = &chat.last_request().headers;
        let is_messages = protocol() == Protocol::Messages;
        let has = ["x-api-key", "authorization"].map(|name| headers.contains_key(name));
        assert_eq!(has, [is_messages, !is_messages]);
    });
}

#[scenario(others)]
fn a_base_url_may_include_the_endpoints_path() {
    run(async |chat| {
        chat.exchange("Hi", "Hello").await;
        for ending in [&chat.last_request().path, "/v1/"] {
            chat.reopen_with(config().base_url(format!("{BASE_URL}{ending}"))).await;
            chat.exchange("Hi", "Hello").await;
        }
    });
}

#[scenario(others)]
fn a_structured_answer_is_checked_even_against_bounds_that_the_api_does_not_take() {
    let schema = json!({
        "type": "object",
        "properties": {"seats": {"type": "integer", "maximum": 9}, "note": {"type": "string"}},
        "required": ["seats"],
    });
    run_with(config().response_schema(schema), async |chat| {
        let turn = chat.say("Two", [Reply::text(r#"{"seats": 2}"#)]).await;
        assert_eq!(turn.end.output, Some(json!({"seats": 2})));
        let request = chat.last_request();
        let sent = &request.generate_content()["generationConfig"]["responseJsonSchema"];
        assert_eq!(sent["required"], json!(["seats"]));
        let turn = chat.say("Ten", [Reply::text(r#"{"seats": 10}"#)]).await;
        assert_eq!((turn.end.status, turn.end.output), (TurnStatus::Failed, None));
        chat.loosen_schema().await;
    });
}

#[scenario]
fn compaction_starts_at_three_quarters_of_the_window() {
    for (used, summaries) in [(5_000, 0), (6_500, 1)] {
        run_with(config().context_window(8_000), async move |chat| {
            chat.mock.respond_with(|_| Reply::text("Gist"));
            chat.exchange("One", "Yes").await;
            chat.say("Two", [Reply::text("Yes").usage(used, 1)]).await;
            assert_eq!(chat.say("Three", []).await.json("compaction").len(), summaries);
        });
    }
}
