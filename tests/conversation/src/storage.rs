//! The store is written ahead of every effect, by one writer.

use std::time::Duration;

use turnkeep::store::Store;

use crate::support::*;

const FOREVER: Duration = Duration::from_secs(100_000);

fn book() -> Reply {
    Reply::call("book", json!({}))
}

async fn stored(chat: &Chat) -> Vec<String> {
    outline(&read_transcript(chat.store.text().await.as_bytes()).unwrap())
}

#[scenario(gemini)]
fn a_message_a_tool_start_and_a_result_are_each_stored_before_the_turn_goes_on() {
    run_with(config().tool(sleeper(secs(5))), async |chat| {
        chat.store.slow_down(secs(1));
        let mut turn = chat.start("Go", [Reply::call("sleeper", json!({})), Reply::text("Done")]);
        chat.mock.wait_for_requests(1).await;
        assert_eq!(stored(chat).await, ["user: Go"]);

        until(&mut turn, "tool_update").await;
        let crashed = chat.open_copy(chat.store.text().await.as_bytes()).await.unwrap();
        assert_eq!(crashed.unsettled().len(), 1);

        chat.mock.wait_for_requests(2).await;
        assert_eq!(stored(chat).await, ["user: Go", "assistant: sleeper(ok)"]);
        turn.result().await;
        assert_eq!(stored(chat).await, chat.outline());
    });
}

#[scenario(gemini)]
fn a_second_opener_is_told_it_is_in_use_and_can_read_without_recovery() {
    run_with(config().tool(sleeper(secs(1))), async |chat| {
        let mut turn = chat.start("Go", [Reply::call("sleeper", json!({})), Reply::text("Done")]);
        until(&mut turn, "tool_update").await;
        assert_eq!(error_of(chat.open(chat.config.clone()).await), ErrorKind::InUse);
        assert_eq!(error_of(chat.store.delete(Chat::ID).await), ErrorKind::InUse);
        assert_eq!(stored(chat).await, ["user: Go", "assistant: sleeper()"]);
        play(turn).await.assert_done("Done");
    });
}

#[scenario(gemini)]
fn a_failed_write_fails_the_turn_and_nothing_runs_ahead_of_the_store() {
    use Failure::*;
    for failure in [Refuse, Tear, LoseAnswer, Panic, Stall] {
        for (marker, replies, runs) in [
            ("Second", vec![], 0),
            ("tool_start", vec![book()], 0),
            ("tool_result", vec![book()], 1),
            ("Booked", vec![book(), Reply::text("Booked")], 1),
        ] {
            let log = Log::default();
            run_with(config().tool(log.tool("book")), async move |chat| {
                chat.exchange("First", "Hello").await;
                chat.store.fail(marker, failure);
                let turn = chat.say("Second", replies).await;
                let words = if failure == Stall { "30 s" } else { "the disk is full" };
                turn.assert_error(ErrorKind::Store, words);
                assert_eq!(log.lines().len(), runs, "{failure:?} at {marker}");
                assert_eq!(chat.unsettled(), []);
                assert_eq!(chat.transcript().last().unwrap().status, Some(TurnStatus::Failed));

                chat.store.heal();
                let live = chat.transcript();
                chat.reopen().await;
                assert_eq!(chat.transcript(), live, "{failure:?} at {marker}");
            });
        }
    }
}

#[scenario(gemini)]
fn the_next_turn_mends_a_half_done_write_even_after_a_clear() {
    for failure in [Failure::Refuse, Failure::Tear, Failure::LoseAnswer] {
        for clears in [false, true] {
            run(async move |chat| {
                chat.exchange("First", "Hello").await;
                chat.store.fail("", failure);
                chat.say("Second", []).await.assert_error(ErrorKind::Store, "disk");
                if clears {
                    chat.clear_history().unwrap();
                    chat.say("Third", []).await.assert_error(ErrorKind::Store, "disk");
                }
                chat.store.heal();
                chat.exchange("Fourth", "Back").await;
                assert_eq!(stored(chat).await, chat.outline());
            });
        }
    }
}

#[scenario(gemini)]
fn saving_goes_on_after_a_write_that_hangs_whenever_it_lands() {
    // Core loads before it writes again. That takes 20 s here, so the hung write can land before,
    // during or after the load.
    for lands_after in [35, 45, 55, 65, 75, 100, 100_000] {
        for clears in [false, true] {
            run(async move |chat| {
                chat.exchange("First", "Hello").await;
                chat.store.delay("write", secs(lands_after));
                let turn = chat.start("Second", []);
                chat.store.wait_for_write("turn_start").await;
                chat.store.delay("load", secs(20));
                play(turn).await.assert_error(ErrorKind::Store, "30 s");
                if clears {
                    chat.clear_history().unwrap();
                }
                chat.exchange("Third", "Back").await;
                // Moves the paused clock past every landing but the last, which never comes.
                tokio::time::sleep(secs(200)).await;
                chat.exchange("Fourth", "Still here").await;
                assert_eq!(chat.store.text().await.as_bytes(), chat.history_bytes().unwrap());
            });
        }
    }
}

#[scenario(gemini)]
fn shutdown_finishes_even_if_a_write_and_the_lease_release_hang() {
    run(async |chat| {
        chat.store.delay("write", FOREVER);
        chat.state().set("kept", true).unwrap();
        chat.store.wait_for_write("kept").await;
        chat.store.delay("release", FOREVER);
        let start = Instant::now();
        assert_eq!(chat.shutdown().await, Ok(()));
        assert!(start.elapsed() < secs(100));
        chat.reopen().await;
        assert_eq!(chat.state().get("kept"), Some(true));
    });
}

#[scenario(gemini)]
fn an_opening_that_hangs_fails_and_keeps_no_lease() {
    for method in ["lease", "load"] {
        run(async move |chat| {
            chat.shutdown().await.unwrap();
            chat.store.delay(method, FOREVER);
            assert_eq!(error_of(chat.open(chat.config.clone()).await), ErrorKind::Store);
            chat.reopen().await;
        });
    }
}

#[scenario(gemini)]
fn a_new_revision_of_the_same_bytes_is_not_a_conflict() {
    for clears in [false, true] {
        run(async move |chat| {
            chat.exchange("First", "Hello").await;
            chat.reopen().await;
            for _ in 0..2 {
                chat.store.touch().await;
                if clears {
                    chat.clear_history().unwrap();
                }
                chat.exchange("Next", "Saved").await;
                assert_eq!(stored(chat).await, chat.outline());
            }
        });
    }
}

#[scenario(gemini)]
fn an_edit_that_keeps_the_length_is_a_conflict() {
    run(async |chat| {
        chat.exchange("First", "Hello").await;
        let revision = chat.store.load(Chat::ID).await.unwrap().unwrap().revision;
        let theirs = chat.store.text().await.replace("First", "Other");
        chat.store.inner.replace(Chat::ID, Some(&revision), theirs.as_bytes()).await.unwrap();
        chat.say("Second", []).await.assert_error(ErrorKind::Conflict, "open it again");
        chat.reopen().await;
        assert_eq!(chat.store.text().await, theirs);
    });
}

#[scenario(gemini)]
fn shutdown_reports_what_could_not_be_saved_and_frees_the_lease() {
    run(async |chat| {
        chat.store.fail("", Failure::Refuse);
        chat.state().set("lost", true).unwrap();
        assert_eq!(error_of(chat.shutdown().await), ErrorKind::Store);
        assert_eq!(chat.shutdown().await, Ok(()));
        chat.store.heal();
        chat.reopen().await;
    });
}

#[scenario(gemini)]
fn another_writers_work_is_never_overwritten() {
    for (clears, has_outage) in [(false, false), (false, true), (true, false), (true, true)] {
        run(async move |chat| {
            chat.exchange("First", "Hello").await;
            let revision = chat.store.load(Chat::ID).await.unwrap().unwrap().revision;
            let line = b"{\"state\":{\"key\":\"theirs\",\"value\":1}}\n";
            chat.store.inner.append(Chat::ID, &revision, line).await.unwrap();
            let theirs = chat.store.text().await;

            if has_outage {
                chat.store.fail("", Failure::Refuse);
            }
            if clears {
                chat.clear_history().unwrap();
            }
            if has_outage {
                chat.say("Second", []).await.assert_error(ErrorKind::Store, "disk");
                chat.store.heal();
            }
            for _ in 0..2 {
                chat.say("Third", []).await.assert_error(ErrorKind::Conflict, "open it again");
            }
            chat.reopen().await;
            assert_eq!(chat.store.text().await, theirs);
        });
    }
}

#[test]
fn the_memory_store_lists_its_ids_and_reuses_no_revision() {
    bounded(true, async || {
        let store = turnkeep::store::MemoryStore::new();
        let first = store.replace("a", None, b"same").await.unwrap();
        store.replace("b", None, b"").await.unwrap();
        store.delete("a").await.unwrap();
        assert_eq!(store.list().await.unwrap(), ["b"]);
        store.replace("a", None, b"same").await.unwrap();
        assert_eq!(error_of(store.append("a", &first, b"late").await), ErrorKind::Conflict);
    });
}
