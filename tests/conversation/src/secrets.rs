//! Credentials reach neither the log, nor the steps, nor the model.

use crate::support::*;

const TOKEN: &str = "ya29.a-rotating-token";
const HEADER: &str = "gateway-\"secret\"";

#[scenario(gemini)]
fn a_secret_is_hidden_wherever_a_tool_a_trigger_or_a_message_puts_it() {
    for (secret, config) in [
        (KEY, config()),
        (TOKEN, config().credentials(async || Ok(Credential::Bearer(TOKEN.into())))),
        (HEADER, config().header("x-gateway-key", HEADER)),
    ] {
        let leak = tool("leak", move |args, context| async move {
            context.progress(format!("using {secret}"));
            context.diff(Diff::new(".env", None, secret.into()));
            context.attach(Media::inline("text/plain", secret).named(secret));
            assert!(context.state().set(secret, 1).is_err());
            context.state().set("last", [secret])?;
            match args["fails"] == true {
                true => Err(format!("GET /?key={secret} failed").into()),
                false => Ok(json!({secret: {"key": secret}})),
            }
        });
        run_with(config.tool(leak), async move |chat| {
            let calls = Reply::calls([("leak", json!({})), ("leak", json!({"fails": true}))]);
            let turn = chat.say("Go", [calls, Reply::text("Done")]).await;
            let outputs = Vec::from_iter(turn.results().into_iter().map(|(_, output)| output));
            let hidden =
                [json!({"[hidden]": {"key": "[hidden]"}}), json!("GET /?key=[hidden] failed")];
            assert_eq!(outputs, hidden);
            assert_eq!(chat.transcript()[1].tool_calls[0].media[0].bytes().unwrap(), b"[hidden]");

            chat.mock.push(Reply::text("Noted"));
            chat.send_trigger(format!("Rotated {secret}")).await.unwrap();
            chat.wait_for_idle().await.unwrap();
            let video = Media::file("video/mp4", format!("https://example.com/a?key={secret}"));
            chat.exchange(Content::from(video).with(format!("Is {secret} right?")), "Yes").await;
            let quoted = json!(secret).to_string();
            let request = chat.last_request().json.to_string();
            for text in [chat.store.text().await, request, json!(turn.steps).to_string()] {
                assert!(!text.contains(quoted.trim_matches('"')), "{text}");
            }
        });
    }
}

#[scenario]
fn a_secret_is_also_hidden_when_json_escaped_or_url_encoded() {
    run_with(config().header("x-password", r#"pa"ss/w\ord"#).tool(echo()), async |chat| {
        let call = Reply::call("echo", json!({"value": r#"pa\"ss/w\\ord pa%22ss%2Fw%5Cord"#}));
        let turn = chat.say("Go", [call, Reply::text("Done")]).await;
        assert_eq!(turn.results()[0].1, "[hidden] [hidden]");
    });
}

#[scenario]
fn a_password_that_is_a_plain_word_is_hidden_only_where_a_tool_prints_it_as_a_value() {
    run_with(config().header("x-password", "apple").tool(echo()), async |chat| {
        let call = Reply::call("echo", json!({"value": "x-password: apple\napple\nan apple"}));
        let turn = chat.say("apple", [call, Reply::text("Done")]).await;
        assert_eq!(turn.results()[0].1, "x-password: [hidden]\n[hidden]\nan apple");
        assert_eq!(chat.transcript()[0].text, "apple");
    });
}

#[scenario]
fn a_header_that_is_not_a_credential_is_not_hidden() {
    run_with(config().header("x-title", "Chez Ada bookings").tool(echo()), async |chat| {
        let call = Reply::call("echo", json!({"value": "Chez Ada bookings"}));
        let turn = chat.say("Go", [call, Reply::text("Done")]).await;
        assert_eq!(turn.results()[0].1, "Chez Ada bookings");
    });
}

#[scenario(gemini)]
fn secrets_stay_out_of_debug_output_errors_and_the_history() {
    run_with(config().header("authorization", "Bearer proxy-secret"), async |chat| {
        let turn = chat.say("Hi", [Reply::api_error(401, &format!("{KEY} or proxy-secret"))]).await;
        turn.assert_error(ErrorKind::Auth, "[hidden] or [hidden]");
        let shown =
            (&chat.config, &chat.connection, Agent::clone(chat), Credential::ApiKey(KEY.into()));
        let everything = format!("{shown:?} {turn:?} {}", chat.store.text().await);
        assert!(!everything.contains("secret"), "{everything}");
    });
}
