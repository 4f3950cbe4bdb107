//! Processes that start on one session at once.

use futures_util::{StreamExt, stream::FuturesUnordered};

use super::*;

const IN_USE: &str = "is in use elsewhere";

#[tokio::test]
async fn while_one_process_has_the_session_all_others_are_turned_away() {
    let world = booking_desk("").await;
    world.mock.push(Reply::text("All done").hold_headers("the others have left"));
    let arguments = ["One", "Two", "Three", "Four"].map(run);
    let mut rivals = FuturesUnordered::from_iter(arguments.iter().map(|args| world.run(args)));
    for _ in 1..arguments.len() {
        rivals.next().await.unwrap().exits(1).prints("").says(IN_USE);
    }
    world.mock.release("the others have left");
    let winner = rivals.next().await.unwrap().exits(0);
    assert_eq!(assert_goes_on(&world, &steps(&winner)).await.len(), 2);
}

#[tokio::test]
async fn processes_that_race_for_a_session_each_get_a_whole_turn_or_none() {
    const TURNS: usize = 5;

    let world = booking_desk("").await;
    // Each tries again at once, so it also arrives while the other opens, writes and lets go.
    let rival = async |name: &str| {
        let mut printed = Vec::new();
        for turn in 0..TURNS {
            loop {
                let outcome = world.run(&run(&format!("{name} {turn}"))).await;
                if outcome.code == Some(0) {
                    break printed.extend(steps(&outcome));
                }
                outcome.exits(1).prints("").says(IN_USE);
            }
        }
        printed
    };
    let (ours, theirs) = tokio::join!(rival("Ours"), rival("Theirs"));

    let transcript = assert_goes_on(&world, &[ours, theirs].concat()).await;
    for name in ["Ours", "Theirs"] {
        let said = transcript.iter().filter_map(|entry| entry.text.strip_prefix(name));
        assert!(said.eq((0..TURNS).map(|turn| format!(" {turn}"))), "{transcript:#?}");
    }
    assert_eq!(starts(&world).len(), 2 * 2 * TURNS);
}
