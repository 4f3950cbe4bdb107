//! No reader holds a turn up, and none loses anything without being told.

use futures_util::StreamExt;

use crate::support::*;

#[scenario(gemini)]
fn slow_and_late_readers_of_20_000_chunks_lose_no_text() {
    run(async |chat| {
        let pieces: Vec<_> = (0..20_000).map(|n| format!("{n} ")).collect();
        let (early, late) = pieces.split_at(5_000);
        let add = |reply: mock_gemini::StreamReply, piece| reply.text(piece);
        let reply = early.iter().fold(Reply::stream(), add).thought("Pause").hold("rest");
        let reply = late.iter().fold(reply, add).stop().end();

        let slow = chat.subscribe_steps();
        let mut turn = chat.start("Count", [reply]);
        until(&mut turn, "thought").await;
        let latecomer = chat.subscribe_steps();
        chat.mock.release("rest");
        assert_eq!(turn.result().await.text, pieces.concat());

        assert_eq!(play(slow).await.text(), pieces.concat());
        assert_eq!(play(latecomer).await.text(), late.concat());
    });
}

#[scenario(gemini)]
fn a_reader_past_the_cap_gets_one_error_and_the_turn_goes_on() {
    let chatty = tool("chatty", async |_, context| {
        for _ in 0..11_000 {
            context.progress("still here");
            tokio::task::yield_now().await;
        }
        Ok(json!(null))
    });
    run_with(config().tool(chatty), async |chat| {
        let asleep = chat.subscribe_steps();
        let turn = chat.say("Go", [Reply::call("chatty", json!({})), Reply::text("Done")]).await;
        assert_eq!(turn.steps.len(), 11_005);

        let mut backlog: Vec<_> = asleep.collect().await;
        assert_eq!(error_of(backlog.pop().unwrap()), ErrorKind::Limit);
        assert_eq!(backlog.into_iter().collect::<Result<Vec<_>>>().unwrap(), turn.steps[..10_000]);
    });
}
