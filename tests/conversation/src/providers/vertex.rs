//! Gemini on Vertex AI: other addresses, and a body with less in it.

use super::*;

fn vertex() -> Config {
    Config::new().provider(ProviderKind::Vertex).model("gemini-helium")
}

fn in_project() -> Config {
    vertex().project("app").credentials(async || Ok(Credential::Bearer("a-token".into())))
}

#[test]
fn the_address_follows_the_project_and_the_location() {
    let place = |location| format!("v1beta1/projects/app/locations/{location}");
    for (config, server, path) in [
        (vertex().api_key(KEY), "aiplatform.googleapis.com", "v1beta1".into()),
        (in_project(), "aiplatform.googleapis.com", place("global")),
        (in_project().location("eu"), "aiplatform.eu.rep.googleapis.com", place("eu")),
        (
            in_project().location("us-east5"),
            "us-east5-aiplatform.googleapis.com",
            place("us-east5"),
        ),
        (in_project().base_url("https://mock.invalid"), "mock.invalid", place("global")),
        (vertex().api_key(KEY).base_url("https://mock.invalid/v1"), "mock.invalid", "v1".into()),
    ] {
        run_anywhere(config, async move |chat, urls| {
            chat.exchange("Hi", "Hello").await;
            let method = "publishers/google/models/gemini-helium:streamGenerateContent?alt=sse";
            assert_eq!(urls.lines(), [format!("https://{server}/{path}/{method}")]);
            let header = if path.contains("projects") { "authorization" } else { "x-goog-api-key" };
            assert!(chat.last_request().headers.contains_key(header));
        });
    }
}

#[test]
fn a_location_cannot_name_another_host_and_interactions_is_refused() {
    assert_invalid(in_project().location("mock.invalid/"), "plain names");
    assert_invalid(in_project().project("../other"), "plain names");
    assert_invalid(vertex().location("eu"), "needs a project");
    assert_invalid(in_project().api(Api::Interactions), "`api`");
}

#[test]
fn calls_go_back_signed_but_without_ids_or_a_tool_config() {
    let config = in_project().base_url(BASE_URL).tool(echo()).builtin_tool(BuiltinTool::Search);
    run_with(config, async |chat| {
        chat.say("Go", [Reply::call("echo", json!({})), Reply::text("Done")])
            .await
            .assert_done("Done");
        let request = &chat.last_request().json;
        let part = &request["contents"][1]["parts"][0];
        assert_eq!(part["functionCall"], json!({"name": "echo", "args": {}}));
        assert!(part["thoughtSignature"].as_str().unwrap().starts_with(GEMINI_SIGNATURE));
        assert_eq!(request.get("toolConfig"), None);
    });
}

#[test]
fn the_gemini_apis_signatures_and_files_are_not_sent_to_vertex() {
    let file = "https://generativelanguage.googleapis.com/v1beta/files/menu";
    run_with(generate_content().tool(echo()), async move |chat| {
        let replies = [thoughtful_call("a"), Reply::text("Read")];
        chat.say(Media::file("application/pdf", file), replies).await.assert_done("Read");
        chat.reopen_with(in_project().base_url(BASE_URL).tool(echo())).await;
        assert!(chat.next_context().await[0].contains("is left out"));
        assert!(!body(chat).contains(GEMINI_SIGNATURE));
        let turn = chat.say("More", [Reply::api_error(401, "Expired")]).await;
        turn.assert_error(ErrorKind::Auth, "lasts an hour");
    });
}
