//! Each server wants its requests for chat completions in its own way.

use super::*;

fn at(server: &str) -> Config {
    completions().base_url(format!("https://{server}/v1"))
}

#[test]
fn by_default_a_request_holds_the_messages_and_asks_for_usage() {
    run_with(completions().system("Be brief."), async |chat| {
        chat.exchange("Hi", "Hello").await;
        let expected = json!({
            "model": "chatty",
            "stream": true,
            "stream_options": {"include_usage": true},
            "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}],
        });
        assert_eq!(chat.last_request().json, expected);
    });
}

#[test]
fn the_cap_the_effort_and_the_cache_are_spelt_as_the_server_wants() {
    let router = at("openrouter.ai").model("anthropic/claude");
    for (config, field, value) in [
        (completions(), "max_tokens", json!(99)),
        (completions(), "reasoning_effort", json!("minimal")),
        (at("api.openai.com"), "max_completion_tokens", json!(99)),
        (completions().model("gpt-5.4"), "max_completion_tokens", json!(99)),
        (router.clone(), "reasoning", json!({"effort": "minimal"})),
        (router, "cache_control", json!({"type": "ephemeral"})),
        (at("api.mistral.ai"), "stream_options", Value::Null),
        (completions().provider(ProviderKind::Ollama), "reasoning_effort", json!("low")),
    ] {
        let config = config.max_output_tokens(99).thinking(ThinkingLevel::Minimal);
        run_anywhere(config, async move |chat, _| {
            chat.exchange("Hi", "Hello").await;
            assert_eq!(chat.last_request().json[field], value, "{field}");
        });
    }
}

#[test]
fn deepseek_gets_reasoning_content_on_every_reply_and_its_schema_in_the_prompt() {
    run_with(generate_content().tool(echo()), async |chat| {
        chat.say("Go", [thoughtful_call("a"), Reply::text("Done")]).await;
        let schema = json!({"type": "object", "description": "A booking"});
        chat.reopen_with(completions().model("deepseek-v4").response_schema(schema)).await;
        chat.exchange("More", "{}").await;
        let messages = sent(chat);
        let replies = messages.iter().filter(|message| message["role"] == "assistant");
        assert_eq!(Vec::from_iter(replies.map(|reply| &reply["reasoning_content"])), ["", ""]);
        assert!(messages[0]["content"].as_str().unwrap().contains("A booking"));
        assert_eq!(chat.last_request().json["response_format"], json!({"type": "json_object"}));
    });
}

#[test]
fn mistral_gets_ids_of_nine_characters_and_no_message_straight_after_a_result() {
    run_with(generate_content().tool(echo()), async |chat| {
        chat.say("Go", [thoughtful_call("a"), Reply::api_error(402, "No credit")]).await;
        chat.reopen_with(completions().model("mistral-small").tool(echo())).await;
        chat.exchange("More", "Sure").await;
        let messages = sent(chat);
        let roles = Vec::from_iter(messages.iter().map(|message| &message["role"]));
        assert_eq!(roles, ["user", "assistant", "tool", "assistant", "user"]);
        let id = messages[2]["tool_call_id"].as_str().unwrap();
        assert!(id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()), "{id}");
    });
}

#[test]
fn a_tools_image_follows_all_the_results_in_a_message() {
    let camera = tool("camera", async |_, context| {
        context.attach(Media::inline("image/png", [7]));
        Ok(json!("taken"))
    });
    run_with(completions().tool(camera).tool(echo()), async |chat| {
        let calls = Reply::calls([("camera", json!({})), ("echo", json!({}))]);
        chat.say("Go", [calls, Reply::text("Done")]).await.assert_done("Done");
        let messages = sent(chat);
        let roles = Vec::from_iter(messages.iter().map(|message| &message["role"]));
        assert_eq!(roles, ["user", "assistant", "tool", "tool", "user"]);
        assert_eq!(messages[4]["content"][1]["image_url"]["url"], "data:image/png;base64,Bw==");
    });
}

#[test]
fn a_file_goes_in_the_servers_form_or_is_refused_before_any_request() {
    for (config, kind, part) in [
        (completions(), "application/pdf", Some("file")),
        (completions(), "audio/wav", Some("input_audio")),
        (completions().model("mistral-small"), "application/pdf", Some("document_url")),
        (completions().model("deepseek-v4"), "image/png", None),
        (completions().provider(ProviderKind::Ollama), "application/pdf", None),
        (completions(), "video/mp4", None),
    ] {
        run_with(config, async move |chat| {
            let turn = chat.say(Media::inline(kind, [7]), part.map(|_| Reply::text("Seen"))).await;
            match part {
                Some(part) => assert_eq!(sent(chat)[0]["content"][0]["type"], part),
                None => turn.assert_error(ErrorKind::Unsupported, kind),
            }
        });
    }
}

#[test]
fn a_schema_is_strict_only_if_it_requires_every_property() {
    for required in [json!(["a"]), json!([])] {
        let schema = json!({"type": "object", "properties": {"a": {"type": "string"}}, "required": required});
        run_with(completions().response_schema(schema), async move |chat| {
            chat.exchange("Hi", r#"{"a": "b"}"#).await;
            let format = &chat.last_request().json["response_format"]["json_schema"];
            assert_eq!(format["strict"], required == json!(["a"]));
            chat.loosen_schema().await;
        });
    }
}

#[test]
fn a_model_that_takes_tools_only_without_reasoning_is_told_not_to_think() {
    run_with(completions().thinking(ThinkingLevel::High).tool(echo()), async |chat| {
        let words = "Function tools with reasoning_effort are not supported for gpt-5.4 in \
            /v1/chat/completions. Please use /v1/responses instead.";
        let refusal = || Reply::api_error(400, words);
        chat.say("Hi", [refusal(), Reply::text("Hello")]).await.assert_done("Hello");
        assert_eq!(chat.last_request().json["reasoning_effort"], "none");

        let no_such_level = Reply::api_error(
            400,
            "Unsupported value: 'reasoning_effort' does not support 'none' with this model.",
        );
        for second in [refusal(), no_such_level] {
            let turn = chat.say("Hi", [refusal(), second]).await;
            turn.assert_error(ErrorKind::Config, "Responses API, which turnkeep does not speak");
        }
    });
}
