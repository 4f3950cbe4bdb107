//! A history that an earlier release saved keeps opening. The files in `fixtures` were written by
//! turnkeep talking to the mock. They stand for users' data, so they are never made again.

use std::collections::BTreeSet;

use crate::support::*;

const HISTORY: &str = include_str!("../fixtures/history-v1.jsonl");
const EXPECTED: &str = include_str!("../fixtures/history-v1.expected.json");

#[test]
fn the_version_1_history_holds_every_kind_of_entry() {
    let kind = |line: &str| line.split('"').nth(1).unwrap().to_owned();
    let kinds: BTreeSet<_> = HISTORY.lines().skip(1).map(kind).collect();
    assert_eq!(
        Vec::from_iter(kinds).join(" "),
        "carry compaction draft repair reply rewind settled state tool_result tool_start trigger \
         triggers_dropped triggers_taken turn_end turn_start user"
    );
}

#[test]
fn a_version_1_history_opens_with_the_same_transcript_and_next_request() {
    run(async |chat| {
        chat.mock.configure(|world| world.trust_foreign = true);
        chat.set_history_bytes(HISTORY.as_bytes()).unwrap();
        let opened = json!({
            "transcript": chat.transcript(),
            "state": chat.state().snapshot(),
            "unsettled": chat.unsettled(),
            "usage": chat.usage(),
            "contents": chat.next_contents().await,
        });
        assert_eq!(opened, serde_json::from_str::<Value>(EXPECTED).unwrap());
    });
}
