//! Refusals that are not the client's fault.

use super::*;
use crate::Settings;

#[tokio::test]
async fn a_blameless_refusal_uses_no_reply_and_is_not_a_violation() {
    let part = |part| json!({"contents": [user(part)]});
    let thinking = |config| with(json!({"generationConfig": {"thinkingConfig": config}}));
    let file = part(json!({"fileData": {"fileUri": "https://example.com/files/old"}}));
    let zip = part(json!({"inlineData": {"mimeType": "application/zip", "data": "AA"}}));
    let minimal = thinking(json!({"thinkingLevel": "minimal"}));
    let no_budget = thinking(json!({"thinkingBudget": 0}));
    let expire: fn(&mut Settings) =
        |s| s.expired_files.push("https://example.com/files/old".into());
    type Case = (fn(&mut Settings), &'static str, Value, u16, &'static str);
    let cases: [Case; 10] = [
        (|s| s.context_limit = Some(3), "new", hello(), 400, "input token count exceeds"),
        (|s| s.size_limit = 9, "new", hello(), 400, "exceeds the limit: 9 bytes."),
        (|s| s.required_key = Some("other".into()), "new", hello(), 400, "API_KEY_INVALID"),
        (|s| s.missing_models.push("new".into()), "new", hello(), 404, "models/new is not found"),
        (expire, "new", file, 403, "access the File old or"),
        (|_| (), "new", zip, 400, "Unsupported MIME type: application/zip"),
        (|_| (), "gemini-2.0-flash", hello(), 404, "NOT_FOUND"),
        (|_| (), "gemini-flash-latest", minimal, 400, "level MINIMAL is not supported"),
        (|_| (), "gemini-2.5-flash", no_budget.clone(), 400, "Budget 0"),
        (|_| (), "gemma-4-31b-it", no_budget, 400, "budget is not supported"),
    ];
    for (change, model, body, status, message) in cases {
        let mock = Mock::new();
        mock.configure(change);
        mock.push(Reply::text("Hi"));
        let (found, error) = post(&mock, &unary(model), &body).await;
        assert!(found == status && error.to_string().contains(message), "{message}: {error}");
        assert_eq!((mock.violations(), mock.unused_replies()), (vec![], 1), "{message}");
    }
}

#[tokio::test]
async fn a_key_is_needed_unless_the_mock_is_a_proxy() {
    let mock = obliging();
    let status =
        async |name, value| mock.respond(STREAM, &[(name, value)], hello().to_string()).await.0;
    assert_eq!(status("Authorization", "Bearer key").await, 200);
    assert_eq!(status("accept", "*/*").await, 403);
    mock.configure(|settings| settings.keyless = true);
    assert_eq!(status("accept", "*/*").await, 200);
}

#[tokio::test]
async fn signatures_can_be_trusted_or_rejected() {
    let (issuer, other, path) = (obliging(), obliging(), unary("gemini-helium"));
    let (_, reply) = post(&issuer, &path, &hello()).await;
    let ask = &hello()["contents"][0];
    let next = json!({"contents": [ask, reply["candidates"][0]["content"], ask]});

    assert_eq!(post(&other, &path, &next).await.0, 400);
    other.configure(|settings| settings.trust_foreign = true);
    let (status, second) = post(&other, &path, &next).await;
    assert_eq!(status, 200);
    assert_ne!(second["candidates"], reply["candidates"], "the new signature must be new");

    assert_eq!(post(&issuer, &path, &next).await.0, 200);
    issuer.reject_signatures();
    let (_, error) = post(&issuer, &path, &next).await;
    assert_eq!(error["error"]["message"], "Corrupted thought signature.");
    assert!(issuer.violations().is_empty());
}

#[tokio::test]
async fn tokens_are_counted_without_a_script_and_media_costs_a_flat_rate() {
    let count = async |part| {
        let body = json!({"contents": [user(part)]});
        let (_, reply) = post(&Mock::new(), "/v1beta/models/new:countTokens", &body).await;
        reply["totalTokens"].as_u64().unwrap()
    };
    let data = "A".repeat(4000);
    assert!((1000..1010).contains(&count(json!({"text": data})).await));
    let image = json!({"inlineData": {"mimeType": "image/png", "data": data}});
    assert!((258..268).contains(&count(image).await));
}
