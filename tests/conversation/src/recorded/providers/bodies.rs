//! Each recorded response is read correctly however it is split, and the next turn works.

use std::collections::BTreeSet;

use super::{
    corpus::{self, Exchange},
    reading::Reading,
};
use crate::{
    recorded::{NEXT_ANSWER, SPLITS, client, report, text},
    support::*,
};

const EXPECTED_BODIES: usize = 135;

#[tokio::test(start_paused = true)]
#[ignore = "needs TURNKEEP_RECORDED"]
async fn every_body_is_read_correctly() {
    let exchanges = corpus::load().concat();
    let count = exchanges.len();
    assert!(count >= EXPECTED_BODIES, "{count} bodies of {EXPECTED_BODIES}");

    let mut failed = Vec::new();
    for exchange in exchanges {
        for seed in [None].into_iter().chain((0..SPLITS).map(Some)) {
            // In a task of its own, so that any panic can be put down to a file and a seed.
            if tokio::spawn(replay(exchange.clone(), seed)).await.is_err() {
                failed.push(format!("{}, with the seed {seed:?}", exchange.file));
                break;
            }
        }
    }
    assert!(failed.is_empty(), "{} failed:\n{}", failed.len(), failed.join("\n"));
    report(&format!("replayed {count} bodies of other providers, whole and in {SPLITS} splits"));
}

async fn replay(exchange: Exchange, seed: Option<u64>) {
    let (recorded, mock, again) = (Reading::of(&exchange), Mock::new(), exchange.reply());
    // A refusal is repeated, so that the turn ends with it whatever repair is tried.
    let lasts = exchange.status != 200;
    mock.push(exchange.reply());
    mock.respond_with(move |request| match request.last_user_text() {
        "Hello" if lasts => again.clone(),
        _ => Reply::text(NEXT_ANSWER),
    });
    let calls = recorded.calls();
    let names = BTreeSet::from_iter(calls.iter().map(|call| text(&call[1])));
    let tools = names.into_iter().map(|name| tool(name, async |_, _| Ok(json!("done"))));
    let agent = client::open(&mock, exchange.config(), tools, seed).await;

    let turn = play(agent.chat("Hello").unwrap()).await;
    check_first_reply(&turn.steps, &recorded);
    check_end(&turn.end, &recorded, exchange.status);

    play(agent.chat("And then?").unwrap()).await.assert_done(NEXT_ANSWER);
    assert_eq!(mock.violations(), [""; 0]);
    let next = mock.requests().pop().unwrap().json.to_string();
    for seal in recorded.seals.iter().filter(|_| recorded.failure().is_none()) {
        assert!(next.contains(seal), "{seal} is not sent back");
    }
    agent.shutdown().await.unwrap();
}

fn check_first_reply(steps: &[Step], recorded: &Reading) {
    let (mut said, mut thoughts, mut calls) = (String::new(), String::new(), Vec::new());
    for step in steps {
        match &step.kind {
            StepKind::TurnStart { .. } | StepKind::Retry { .. } | StepKind::Notice { .. } => {}
            StepKind::Text { text, .. } => said += text,
            StepKind::Thought { text, .. } => thoughts += text,
            StepKind::ToolCall(call) => calls.push(json!([call.id, call.name, call.args])),
            StepKind::ToolResult(_) | StepKind::TurnEnd(_) => break,
            unexpected => panic!("no recording explains {unexpected:?}"),
        }
    }
    assert_eq!((&said, &thoughts), (&recorded.text, &recorded.thought));
    assert_eq!(calls, recorded.calls());
}

fn check_end(end: &TurnEnd, recorded: &Reading, status: u16) {
    let error = end.error.as_ref();
    assert_eq!(error.map(Error::kind), recorded.failure(), "{error:?}");
    if let Some((error, stated)) = error.zip(recorded.error.as_ref()) {
        let words = text(&stated["message"]).trim_end_matches('.');
        assert!(error.message().contains(words), "{error} lacks {words:?}");
        assert!(status == 200 || error.status() == Some(status), "{error:?}");
    }
    let last = if recorded.calls().is_empty() { &recorded.text } else { NEXT_ANSWER };
    assert_eq!(end.text, last, "the final text");

    let Usage { prompt_tokens, cached_tokens, output_tokens, thought_tokens, .. } =
        end.calls[0].usage;
    let [prompt, cached, output, thoughts] = recorded.tokens;
    assert_eq!(
        [prompt_tokens, cached_tokens, output_tokens + thought_tokens, thought_tokens],
        // OpenRouter can count more thoughts than output.
        [prompt, cached, output, thoughts.min(output)]
    );
    assert_eq!(end.calls[0].usage.total_tokens, prompt + output);
}
