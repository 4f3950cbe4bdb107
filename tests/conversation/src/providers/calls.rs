//! The end of a turn lists every model call.

use turnkeep::flow::confirmed;

use super::*;

#[scenario]
fn the_summary_the_replies_and_the_judge_are_listed_with_their_tokens_and_time() {
    let config = config()
        .model("talker")
        .chat_judge(config_for(protocol()).model("judge"))
        .compaction(Compaction::new().threshold(1_000).keep_turns(1))
        .tool(echo().when(confirmed()));
    run_with(config, async |chat| {
        chat.host = virtual_host(&chat.mock);
        chat.reopen().await;
        chat.exchange("One", "Yes").await;
        chat.say("Two", [Reply::text("Shall I?").usage(2_000, 1)]).await;

        let verdict = r#"{"confirmed:echo": {"probability": 0.99}}"#;
        let replies = [
            Reply::text("Gist"),
            Reply::call("echo", json!({})),
            Reply::text(verdict),
            Reply::text("Done"),
        ];
        let timed =
            |(n, reply): (u64, Reply)| reply.usage(n as usize * 10, 1).delay_headers(secs(n));
        let turn = chat.say("Yes", (1..).zip(replies).map(timed)).await;
        assert_eq!(turn.statuses(), [ToolStatus::Ok]);

        let calls = turn.end.calls.iter();
        let calls =
            calls.map(|it| (it.purpose, &*it.model, it.usage.prompt_tokens, it.duration_ms));
        assert_eq!(
            Vec::from_iter(calls),
            [
                (Purpose::Summary, "talker", 10, 1_000),
                (Purpose::Reply, "talker", 20, 2_000),
                (Purpose::Judge, "judge", 30, 3_000),
                (Purpose::Reply, "talker", 40, 4_000),
            ]
        );
    });
}
