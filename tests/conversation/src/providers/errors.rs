//! How each server's errors are read. The messages are ones that it is known to send.

use ErrorKind::{Auth, BadReply, Blocked, ContextTooLarge, Model, Quota, RateLimit, Server};
use turnkeep::host::{Http, HttpRequest, HttpResponse};

use super::*;

const TOO_LONG: &str = "This model's maximum context length is 4096 tokens.";

/// The status, the `type` or `code`, the message and the kind of error that they make.
type Case = (u16, &'static str, String, ErrorKind);

fn case(status: u16, label: &'static str, message: impl Into<String>, kind: ErrorKind) -> Case {
    (status, label, message.into(), kind)
}

/// Plays a turn in which every request gets `reply`.
async fn failing(chat: &Chat, reply: Reply) -> Played {
    chat.mock.respond_with(move |_| reply.clone());
    chat.say("Hi", []).await
}

fn check(config: fn() -> Config, field: &'static str, cases: impl IntoIterator<Item = Case>) {
    for (status, label, message, kind) in cases {
        run_with(without_retries(config()), async move |chat| {
            let reply = Reply::error(status, json!({"error": {field: label, "message": message}}));
            let turn = failing(chat, reply).await;
            turn.assert_error(kind, message.trim_end_matches('.'));
            assert_eq!(turn.end.error.unwrap().status(), Some(status));
        });
    }
}

#[test]
fn the_errors_of_chat_completions_have_their_kind_and_status() {
    let cap = "'max_tokens' or 'max_completion_tokens' is too large";
    check(
        completions,
        "code",
        [
            case(400, "context_length_exceeded", "Too much", ContextTooLarge),
            case(400, "", "Your input exceeds the context window of this model.", ContextTooLarge),
            case(400, "", TOO_LONG, ContextTooLarge),
            case(400, "", "Please reduce the length of the messages.", ContextTooLarge),
            case(413, "", "Request Entity Too Large", ContextTooLarge),
            // From vLLM. Less history helps only if the cap leaves some room.
            case(
                400,
                "",
                format!("{cap}: 4000. {TOO_LONG} Your request has 200 input tokens"),
                ContextTooLarge,
            ),
            case(
                400,
                "",
                format!("{cap}: 9000. {TOO_LONG} Your request has 9 input tokens"),
                ErrorKind::Config,
            ),
            case(
                400,
                "",
                format!(
                    "{TOO_LONG} You requested 9009 (9 in the messages, 9000 in the completion)"
                ),
                ErrorKind::Config,
            ),
            case(
                413,
                "rate_limit_exceeded",
                "Tokens per minute (TPM): Limit 6000, please reduce the length",
                RateLimit,
            ),
            case(429, "rate_limit_exceeded", "Rate limit reached on tokens per day (TPD)", Quota),
            case(429, "insufficient_quota", "You exceeded your current quota", Quota),
            case(402, "", "Insufficient Balance", Quota),
            case(401, "invalid_api_key", "Incorrect API key provided", Auth),
            case(403, "", "Your input was flagged by moderation", Blocked),
            case(400, "content_filter", "The prompt was filtered", Blocked),
            case(404, "model_not_found", "The model `chatty` does not exist", Model),
            case(400, "", "chatty is not a valid model ID", Model),
            case(400, "", "library/chatty does not support tools", ErrorKind::Config),
            case(500, "", "tools param requires --jinja flag", ErrorKind::Config),
            case(400, "tool_use_failed", "Failed to call a function", BadReply),
            case(503, "", "Loading model", Server),
        ],
    );
}

#[test]
fn the_errors_of_messages_have_their_kind_and_status() {
    let invalid = "invalid_request_error";
    check(
        anthropic,
        "type",
        [
            case(
                400,
                invalid,
                "prompt is too long: 200001 tokens > 200000 maximum",
                ContextTooLarge,
            ),
            case(
                400,
                invalid,
                "max_tokens: 32000 > 8192, the most output tokens",
                ErrorKind::Config,
            ),
            case(400, invalid, "Your credit balance is too low", Quota),
            case(
                400,
                invalid,
                "This model does not support the effort parameter",
                ErrorKind::Config,
            ),
            case(401, "authentication_error", "CORS requests are not allowed", Auth),
            case(404, "not_found_error", "model: claude-test", Model),
            case(413, "request_too_large", "Request exceeds the maximum size", ContextTooLarge),
            case(429, "rate_limit_error", "Reduce the length of the prompt, or wait", RateLimit),
            case(504, "timeout_error", "Timed out", Server),
            case(529, "overloaded_error", "Overloaded", Server),
        ],
    );
}

#[test]
fn an_error_is_found_wherever_the_server_puts_it() {
    let upstream =
        json!({"code": 400, "message": "Provider returned error", "metadata": {"raw": TOO_LONG}});
    let error = json!({"code": 400, "message": TOO_LONG});
    for reply in [
        Reply::error(400, json!({"error": upstream})),
        Reply::error(400, json!({"error": TOO_LONG})),
        Reply::error(400, json!({"object": "error", "message": TOO_LONG, "code": 400})),
        events([json!({"error": error, "choices": []})]),
        events([json!({"choices": [{"finish_reason": "error", "error": error}]})]),
    ] {
        run_with(completions(), async |chat| {
            failing(chat, reply).await.assert_error(ContextTooLarge, "is 4096 tokens");
        });
    }
}

#[scenario(others)]
fn an_overload_as_the_first_event_is_retried() {
    run(async |chat| {
        let busy = Reply::stream().event(json!({"error": {"code": 529, "message": "Overloaded"}}));
        let story = chat.say("Hi", [busy.end(), Reply::text("Hello")]).await.story();
        assert_eq!(story, ["start user", "retry", "text Hello", "end done"]);
    });
}

#[scenario(others)]
fn a_page_that_is_not_found_points_at_the_base_url_and_a_quoted_key_is_hidden() {
    run(async |chat| {
        let page = Reply::status(404, "text/plain", "404 page not found");
        chat.say("Hi", [page]).await.assert_error(ErrorKind::Config, "check the base URL");
        let turn = chat.say("Hi", [Reply::api_error(401, &format!("Incorrect key: {KEY}"))]).await;
        turn.assert_error(Auth, "Incorrect key");
        assert!(!format!("{turn:?} {}", chat.store.text().await).contains(KEY));
    });
}

#[scenario]
fn retry_after_is_waited_for_or_else_given_with_the_error() {
    /// Adds a `Retry-After` of this many seconds to every response.
    struct Asking(InProcess, u64);

    #[async_trait]
    impl Http for Asking {
        async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
            Ok(self.0.post(request).await?.retry_after(Some(self.1.to_string())))
        }
    }

    run(async |chat| {
        let busy = || Reply::api_error(429, "Busy");
        chat.host = chat.host.clone().with_http(Asking(InProcess(chat.mock.clone()), 30));
        chat.reopen().await;
        assert_eq!(
            chat.say("Hi", [busy(), Reply::text("Hello")]).await.json("retry")[0]["delayMs"],
            30_000
        );

        chat.host = chat.host.clone().with_http(Asking(InProcess(chat.mock.clone()), 3_600));
        chat.reopen().await;
        let error = chat.say("Hi", [busy()]).await.end.error.unwrap();
        assert_eq!((error.status(), error.retry_after()), (Some(429), Some(secs(3_600))));
    });
}
