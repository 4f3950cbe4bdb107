//! `FileStore` and `PostgresStore` against the promises of `Store`.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use tokio::task::JoinSet;
use turnkeep::{ErrorKind, store::Store};

use crate::{
    cluster::Database,
    world::{World, soon},
};

/// Runs each test on both stores. A test calls `open` for a new handle, as another process would.
macro_rules! on_both_stores {
    ($($test:ident),*) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn files() {
                let world = super::World::new().await;
                super::$test(|| world.store()).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs Postgres"]
            async fn postgres() {
                let database = super::Database::new().await;
                super::$test(|| database.store()).await;
            }
        }
    )*};
}

on_both_stores!(
    a_write_at_a_stale_revision_changes_nothing,
    revisions_are_not_reused_even_after_a_delete,
    a_reader_sees_a_replacement_whole_or_not_at_all,
    a_contested_lease_has_one_holder_at_a_time,
    of_two_writes_at_one_revision_only_one_lands
);

async fn a_write_at_a_stale_revision_changes_nothing<S: Store + Clone + 'static>(
    open: impl Fn() -> S,
) {
    let store = open();
    let first = store.replace("a", None, b"one").await.unwrap();
    let second = store.append("a", &first, b" two").await.unwrap();

    for stale in [
        store.append("a", &first, b"!").await,
        store.replace("a", Some(&first), b"!").await,
        store.replace("a", None, b"!").await,
        store.append("missing", &first, b"!").await,
    ] {
        assert_eq!(stale.unwrap_err().kind(), ErrorKind::Conflict);
    }
    let stored = open().load("a").await.unwrap().unwrap();
    assert_eq!((&stored.bytes[..], &stored.revision), (&b"one two"[..], &second));
}

async fn revisions_are_not_reused_even_after_a_delete<S: Store + Clone + 'static>(
    open: impl Fn() -> S,
) {
    let (store, mut seen) = (open(), HashSet::new());
    for _ in 0..50 {
        let created = store.replace("a", None, b"same").await.unwrap();
        let replaced = store.replace("a", Some(&created), b"same").await.unwrap();
        let appended = store.append("a", &replaced, b"").await.unwrap();
        store.delete("a").await.unwrap();
        for revision in [created, replaced, appended] {
            assert!(seen.insert(revision.as_str().to_owned()));
        }
    }
}

async fn a_reader_sees_a_replacement_whole_or_not_at_all<S: Store + Clone + 'static>(
    open: impl Fn() -> S,
) {
    let store = open();
    let mut revision = store.replace("a", None, &[0; 100_000]).await.unwrap();
    let reader = store.clone();
    let writes = tokio::spawn(async move {
        for fill in 1..30 {
            revision = store.replace("a", Some(&revision), &[fill; 100_000]).await.unwrap();
        }
    });
    while !writes.is_finished() {
        let bytes = reader.load("a").await.unwrap().unwrap().bytes;
        assert!(bytes == [bytes[0]; 100_000]);
    }
    writes.await.unwrap();
}

async fn a_contested_lease_has_one_holder_at_a_time<S: Store + Clone + 'static>(
    open: impl Fn() -> S,
) {
    let is_held = Arc::new(AtomicBool::new(false));
    let mut rivals = JoinSet::new();
    for _ in 0..8 {
        let (store, is_held) = (open(), is_held.clone());
        rivals.spawn(async move {
            let mut wins = 0;
            while wins < 50 {
                match store.lease("a").await {
                    Err(error) => assert_eq!(error.kind(), ErrorKind::InUse),
                    Ok(lease) => {
                        assert!(!is_held.swap(true, Ordering::SeqCst));
                        store.load("a").await.unwrap();
                        is_held.store(false, Ordering::SeqCst);
                        lease.release().await;
                        wins += 1;
                    }
                }
            }
        });
    }
    soon(rivals.join_all()).await;
}

async fn of_two_writes_at_one_revision_only_one_lands<S: Store + Clone + 'static>(
    open: impl Fn() -> S,
) {
    let store = open();
    for _ in 0..20 {
        let first = store.replace("a", None, b"one").await.unwrap();
        let (appended, replaced) = tokio::join!(
            store.append("a", &first, b" two"),
            store.replace("a", Some(&first), b"3")
        );
        assert_ne!(appended.is_ok(), replaced.is_ok());
        store.delete("a").await.unwrap();
    }
}
