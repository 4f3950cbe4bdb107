//! Each recorded response is read correctly however it is split, and the next turn works.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;
use mock_gemini::{Mock, Reply};
use serde_json::{Value, json};
use turnkeep::{Step, StepKind, TurnEnd, TurnStatus};

use super::{
    NEXT_ANSWER, SPLITS,
    body::Body,
    citations::Cited,
    client,
    corpus::Corpus,
    interaction, list, parts,
    reading::{Reading, Shown},
    report,
};
use crate::support::{config_for, tool};

const EXPECTED_BODIES: usize = 165;

#[tokio::test(start_paused = true)]
#[ignore = "needs TURNKEEP_RECORDED"]
async fn every_body_is_read_correctly() {
    let Corpus { bodies, .. } = Corpus::load();
    assert!(bodies.len() >= EXPECTED_BODIES, "{} bodies of {EXPECTED_BODIES}", bodies.len());

    let mut failed = Vec::new();
    for body in &bodies {
        for seed in [None].into_iter().chain((0..SPLITS).map(Some)) {
            // In a task of its own, so that any panic can be put down to a file and a seed.
            if tokio::spawn(replay(body.clone(), seed)).await.is_err() {
                let how = seed.map_or("whole".into(), |seed| format!("split with seed {seed}"));
                failed.push(format!("{}, {how}", body.file));
                break;
            }
        }
    }
    assert!(failed.is_empty(), "{} failed:\n{}", failed.len(), failed.join("\n"));
    let interactions = bodies.iter().filter(|body| body.is_interaction()).count();
    report(&format!(
        "replayed {} bodies, {interactions} of them of Interactions, whole and in {SPLITS} splits",
        bodies.len()
    ));
}

async fn replay(body: Body, seed: Option<u64>) {
    let read = if body.is_interaction() { interaction::read } else { Reading::of };
    let recorded = read(&body.events);
    let mock = Mock::new();
    mock.push(body.reply());
    // A refusal that gives no reason is repeated, so that the turn ends with it.
    let mut said = recorded.failure.iter().flat_map(|failure| &failure.said);
    let (again, is_vague) = (body.reply(), said.any(|words| words.contains("invalid argument")));
    mock.respond_with(move |request| match request.last_user_text() {
        "Hello" if is_vague => again.clone(),
        // This has no token counts, so a turn's usage is the recording's alone.
        _ => Reply::stream().text(NEXT_ANSWER).finish("STOP").end(),
    });
    let names: BTreeSet<_> = recorded.shown.calls.iter().map(|(name, _)| name).collect();
    let tools = names.into_iter().map(|name| tool(name, async |_, _| Ok(json!("done"))));
    let agent = client::open(&mock, config_for(body.protocol()), tools, seed).await;

    let steps: Vec<_> = agent.chat("Hello").unwrap().try_collect().await.unwrap();
    check_shown(&first_reply(&steps), &recorded.shown);
    let Some(StepKind::TurnEnd(end)) = steps.last().map(|step| &step.kind) else {
        panic!("the turn has no end");
    };
    check_end(end, &recorded);

    let next = agent.chat("And then?").unwrap().result().await;
    assert_eq!(mock.violations(), [""; 0]);
    assert_eq!((next.status, next.text.as_str()), (TurnStatus::Done, NEXT_ANSWER));
    let requests = mock.requests();
    // A vague rejection is followed by a control request, and then made once more.
    let more = if is_vague { 2 } else { usize::from(!recorded.shown.calls.is_empty()) };
    assert_eq!(requests.len(), 2 + more, "requests");
    for request in &requests[1..] {
        assert_eq!(sent_back(&request.json), recorded.replayed, "what is sent back");
    }
    agent.shutdown().await.unwrap();
}

/// The parts or the steps of the first reply in `request`.
fn sent_back(request: &Value) -> Vec<Value> {
    if let Some(input) = request.get("input") {
        let is_ours =
            |step: &Value| step["type"] == "user_input" || step["type"] == "function_result";
        return list(input)[1..].iter().take_while(|step| !is_ours(step)).cloned().collect();
    }
    let reply = list(&request["contents"]).iter().find(|content| content["role"] == "model");
    reply.map_or(Vec::new(), |reply| parts::canonical(list(&reply["parts"])))
}

fn first_reply(steps: &[Step]) -> Shown {
    let mut shown = Shown::default();
    for step in steps {
        match &step.kind {
            StepKind::TurnStart { .. } | StepKind::Retry { .. } => {}
            StepKind::Text { text, .. } => shown.text += text,
            StepKind::Thought { text, .. } => shown.thought += text,
            StepKind::Media(media) => {
                shown.media.push((media.mime_type().into(), media.base64().unwrap().into()));
            }
            StepKind::Other { data, .. } => shown.other.push(data.clone()),
            StepKind::Citations(citations) => shown.cited = Cited::reported(citations, &shown.text),
            StepKind::ToolCall(call) => shown.calls.push((call.name.clone(), call.args.clone())),
            StepKind::ToolResult(_) | StepKind::TurnEnd(_) => break,
            unexpected => panic!("no recording explains {unexpected:?}"),
        }
    }
    shown
}

fn check_shown(shown: &Shown, recorded: &Shown) {
    assert_eq!(shown.text, recorded.text, "text");
    assert_eq!(shown.thought, recorded.thought, "thoughts");
    assert_eq!(shown.media, recorded.media, "media");
    assert_eq!(shown.calls, recorded.calls, "calls");
    assert_eq!(shown.other, recorded.other, "other parts");
    assert_eq!(shown.cited, recorded.cited, "citations");
}

fn check_end(end: &TurnEnd, recorded: &Reading) {
    let error = end.error.as_ref();
    assert_eq!((end.status, error.map(|error| error.kind())), recorded.ending(), "{error:?}");
    for words in recorded.failure.iter().flat_map(|failure| &failure.said) {
        assert!(error.unwrap().message().contains(words), "{error:?} lacks {words:?}");
    }
    let Shown { text, calls, .. } = &recorded.shown;
    assert_eq!(end.text, if calls.is_empty() { text } else { NEXT_ANSWER }, "the final text");
    assert_eq!(end.usage, recorded.usage);
}
