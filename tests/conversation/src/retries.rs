//! Transient faults are retried. The others fail at once, and say what to do.

use std::time::{SystemTime, UNIX_EPOCH};

use turnkeep::host::{Http, HttpRequest, HttpResponse};

use crate::support::*;

fn too_many(quota: &str, delay: &str) -> Reply {
    let details = json!([
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]);
    let message = "You exceeded your current quota";
    Reply::error(429, json!({"error": {"code": 429, "message": message, "details": details}}))
}

#[scenario]
fn transient_faults_are_retried() {
    let statuses = [408, 409, 429, 500, 503, 504].map(|status| Reply::api_error(status, "Later"));
    let others = [Reply::status(502, "text/html", "<h1>Bad gateway</h1>"), Reply::stream().reset()];
    for fault in statuses.into_iter().chain(others) {
        run(async |chat| {
            let story = chat.say("Hi", [fault, Reply::text("Hello")]).await.story();
            assert_eq!(story, ["start user", "retry", "text Hello", "end done"]);
        });
    }
}

#[scenario]
fn five_attempts_are_made_with_the_waits_that_their_steps_announce() {
    run(async |chat| {
        let start = Instant::now();
        let turn = chat.say("Hi", vec![Reply::api_error(503, "Busy"); 5]).await;
        turn.assert_error(ErrorKind::Server, "tried 5 times");

        let retries = turn.json("retry");
        assert_eq!(retries.iter().map(|retry| &retry["attempt"]).collect::<Vec<_>>(), [2, 3, 4, 5]);
        let waits: Vec<_> =
            retries.iter().map(|retry| retry["delayMs"].as_u64().unwrap()).collect();
        for (wait, full) in waits.iter().zip([1_000, 2_000, 4_000, 8_000]) {
            assert!((full / 2..=full).contains(wait), "{waits:?}");
        }
        assert_eq!(start.elapsed(), millis(waits.iter().sum()));
        assert_eq!(chat.next_context().await, ["user: Hi"]);
    });
}

#[scenario]
fn a_retry_withdraws_the_thoughts_that_were_streamed() {
    run(async |chat| {
        let second = Reply::stream().thought("Second").text("Hello").stop().end();
        let turn = chat.say("Hi", [Reply::stream().thought("First").reset(), second]).await;
        assert_eq!(turn.json("retry")[0]["withdrawn"], true);
        assert_eq!(chat.transcript()[1].thought, "Second");
    });
}

#[scenario]
fn a_retry_withdraws_blank_text_that_was_already_saved() {
    run(async |chat| {
        let first = Reply::stream().text("\n\n").delay(secs(2)).reset();
        chat.say("Hi", [first, Reply::text("Whole")]).await;
        let history = chat.store.text().await;
        let (until_retry, _) = history.split_once("{\"reply\"").unwrap();
        assert!(until_retry.contains("{\"draft\""));
        let crashed = chat.open_copy(until_retry.as_bytes()).await.unwrap();
        assert!(crashed.transcript().iter().all(|entry| !entry.text.contains('\n')));
    });
}

#[scenario(gemini)]
fn the_servers_delay_is_waited_for() {
    run(async |chat| {
        let start = Instant::now();
        chat.say("Hi", [too_many("PerMinute", "2.5s"), Reply::text("Hello")])
            .await
            .assert_done("Hello");
        assert_eq!(start.elapsed(), millis(2_500));
    });
}

#[scenario(gemini)]
fn the_longest_wait_is_90_s_unless_it_is_set() {
    run(async |chat| {
        let start = Instant::now();
        let turn = chat.say("Hi", [too_many("PerMinute", "90s"), Reply::text("Hello")]).await;
        turn.assert_done("Hello");
        assert_eq!(start.elapsed(), secs(90));
    });
    run_with(config().retry(Retry::new().max_delay(secs(2))), async |chat| {
        let turn = chat.say("Hi", [too_many("PerMinute", "3s")]).await;
        turn.assert_error(ErrorKind::RateLimit, "come back in 3 s");
    });
}

#[scenario(gemini)]
fn a_daily_quota_or_a_long_delay_fails_at_once_and_says_when_to_come_back() {
    run(async |chat| {
        let start = Instant::now();
        let daily = chat.say("A", [too_many("RequestsPerDayPerProject", "2s")]).await;
        daily.assert_error(ErrorKind::Quota, "daily quota is used up; it resets at midnight");
        let long = chat.say("B", [too_many("PerMinute", "91s")]).await;
        long.assert_error(ErrorKind::RateLimit, "come back in 91 s");
        assert_eq!(start.elapsed(), secs(0));
        assert_eq!(chat.next_context().await, ["user: A", "user: B"]);
    });
}

#[scenario(gemini)]
fn lasting_errors_have_their_kind_are_not_retried_and_exclude_nothing() {
    let bad_key = json!({"error": {
        "code": 400,
        "message": format!("API key not valid: {KEY}"),
        "details": [{"reason": "API_KEY_INVALID"}],
    }});
    let page = format!("<html>\n<title>No entry for {KEY}</title>\n\n<body>…</body></html>");
    for (reply, kind, words) in [
        (Reply::error(400, bad_key.clone()), ErrorKind::Auth, "aistudio.google.com/apikey"),
        (Reply::error(400, json!([bad_key])), ErrorKind::Auth, "API key not valid"),
        (Reply::api_error(404, "models/old is not found"), ErrorKind::Model, "retired"),
        (Reply::api_error(402, "No credit"), ErrorKind::Quota, "add credit"),
        (Reply::status(403, "text/html", &*page), ErrorKind::Auth, "No entry"),
        (Reply::status(404, "text/html", &*page), ErrorKind::Config, "check the base URL"),
        (Reply::status(200, "text/html", &*page), ErrorKind::BadReply, "a web page came"),
    ] {
        run(async move |chat| {
            let turn = chat.say("Hi", [reply]).await;
            turn.assert_error(kind, words);
            assert_eq!(turn.story(), ["start user", "end failed"]);
            let everything = format!("{turn:?} {}", chat.store.text().await);
            assert!(!everything.contains(KEY) && !everything.contains("<html>"), "{everything}");
            assert_eq!(chat.next_context().await, ["user: Hi"]);
        });
    }
}

#[scenario]
fn silence_for_300_seconds_is_a_stall() {
    run(async |chat| {
        let slow = Reply::stream().delay(secs(299)).text("Slow").delay(secs(299)).stop().end();
        let story = chat.say("A", [Reply::text("").hang_headers(), slow]).await.story();
        assert_eq!(story, ["start user", "retry", "text Slow", "end done"]);

        let start = Instant::now();
        let turn = chat.say("B", [Reply::stream().text("Half").hang(), Reply::text(" more")]).await;
        turn.assert_done("Half more");
        let retry = &turn.json("retry")[0];
        assert!(retry["reason"].as_str().unwrap().contains("nothing for 300 s"));
        assert_eq!((start.elapsed() - millis(retry["delayMs"].as_u64().unwrap())).as_secs(), 300);
        assert_eq!(chat.mock.disconnects(), 2);
    });
}

#[scenario]
fn the_retry_and_stall_settings_are_honoured() {
    let retry = Retry::new().attempts(2).initial_delay(secs(0));
    run_with(config().retry(retry).stall_timeout(secs(5)), async |chat| {
        let start = Instant::now();
        let turn = chat.say("Hi", vec![Reply::stream().hang(); 2]).await;
        turn.assert_error(ErrorKind::Timeout, "tried 2 times");
        assert_eq!(start.elapsed().as_secs(), 11);
    });
}

#[scenario(gemini)]
fn a_gateways_retry_after_is_waited_for_as_seconds_or_as_a_date() {
    struct Gateway(InProcess, String);

    #[async_trait]
    impl Http for Gateway {
        async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
            Ok(self.0.post(request).await?.retry_after(Some(self.1.clone())))
        }
    }

    run(async |chat| {
        let say = async |header: &str, fault: Reply| {
            let gateway = Gateway(InProcess(chat.mock.clone()), header.into());
            let (host, config) = (host().unwrap().with_http(gateway), config());
            let agent = Agent::new(GeminiConnection::open(host, config).await.unwrap());
            chat.mock.push(fault);
            play(agent.chat("Hi").unwrap()).await
        };
        chat.mock.respond_with(|_| Reply::text("Hello"));
        for (header, fault, waits) in [
            ("30", Reply::status(429, "text/html", "<h1>Slow down</h1>"), 30_000..=30_000),
            ("30", too_many("PerMinute", "40s"), 40_000..=40_000),
            ("Sun, 06 Nov 1994 08:49:37 GMT", Reply::api_error(503, "Busy"), 500..=1_000),
            ("-1", Reply::api_error(503, "Busy"), 500..=1_000),
        ] {
            let wait = say(header, fault).await.json("retry")[0]["delayMs"].as_u64().unwrap();
            assert!(waits.contains(&wait), "{header}: {wait}");
        }

        // A date is compared with the real clock, so the bounds come from readings of that clock.
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        let before = now();
        let date = secs(before.as_secs() + 80);
        let header = httpdate::fmt_http_date(UNIX_EPOCH + date);
        let turn = say(&header, Reply::api_error(503, "Busy")).await;
        let wait = millis(turn.json("retry")[0]["delayMs"].as_u64().unwrap());
        assert!((date.saturating_sub(now())..=secs(80)).contains(&wait), "{wait:?}");

        let turn = say("3600", Reply::api_error(429, "Busy")).await;
        turn.assert_error(ErrorKind::RateLimit, "come back in 60 min");
    });
}

#[scenario]
fn bytes_that_only_keep_the_connection_alive_do_not_put_off_a_stall() {
    for ping in [": ping\n\n", ": ping", "\n", " ", "ping\n", "data:\n\n", "data: {}\n\n"] {
        run_with(no_retries().stall_timeout(secs(5)), async move |chat| {
            let (first, second) = ping.split_at(ping.len() * 3 / 4);
            let pings = (0..20).fold(Reply::stream(), |reply, _| {
                reply.raw(first).delay(secs(1)).raw(second).delay(secs(1))
            });
            chat.say("Hi", [pings.end()]).await.assert_error(ErrorKind::Timeout, "for 5 s");
        });
    }
}

#[test]
fn one_large_event_that_arrives_slowly_is_not_a_stall() {
    let content = json!({"parts": [{"text": "Slow ".repeat(20)}]});
    let event = json!({"candidates": [{"content": content, "finishReason": "STOP"}]});
    for body in [format!("data: {event}\n\n"), format!("{event:#}")] {
        run_with(generate_content().stall_timeout(secs(5)), async move |chat| {
            let pieces = body.as_bytes().chunks(40);
            let slow = pieces.fold(Reply::stream(), |reply, piece| reply.raw(piece).delay(secs(4)));
            chat.say("Hi", [slow.end()]).await.assert_done(&"Slow ".repeat(20));
        });
    }
}
