//! What only `FileStore` has to cope with. `store.rs` has the promises that every store keeps.

use turnkeep::{ErrorKind, store::Store};

use crate::world::World;

#[tokio::test]
async fn a_file_that_was_edited_by_hand_is_a_conflict() {
    let world = World::new().await;
    let revision = world.store().replace("a", None, b"one").await.unwrap();
    world.write("home/sessions/a.jsonl", "edited by hand");
    let error = world.store().append("a", &revision, b"!").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Conflict);
}

#[tokio::test]
async fn delete_also_removes_the_copy_that_a_crash_left() {
    let world = World::new().await;
    world.store().replace("a", None, b"private").await.unwrap();
    world.write("home/sessions/a.tmp", "private");
    assert_eq!(world.store().list().await.unwrap(), ["a"]);
    world.store().delete("a").await.unwrap();
    assert!(world.files("home/sessions").iter().all(|name| name.ends_with(".lock")));
}

#[cfg(unix)]
#[tokio::test]
async fn a_claim_counts_only_while_its_socket_answers() {
    for address in ["home/sessions/a.claims/0", "elsewhere"] {
        let world = World::new().await;
        std::fs::create_dir_all(world.path("home/sessions/a.claims")).unwrap();
        let holder = std::os::unix::net::UnixListener::bind(world.path(address)).unwrap();
        if address == "elsewhere" {
            world.write("home/sessions/a.claims/0", world.path(address).to_str().unwrap());
        }
        // A claim in the older format, named for a process id. It is ignored though process 1 runs.
        world.write("home/sessions/a.claims/1-1-x", "");
        assert_eq!(world.store().delete("a").await.unwrap_err().kind(), ErrorKind::InUse);

        drop(holder);
        // A child that another test is starting holds a copy of the socket until its `exec`.
        test_support::soon(async { while world.store().delete("a").await.is_err() {} }).await;
        assert!(world.files("home/sessions").is_empty());
    }
}

#[tokio::test]
async fn a_file_too_large_to_open_is_not_read() {
    let world = World::new().await;
    let store = world.store();
    store.replace("big", None, b"").await.unwrap();
    let file = std::fs::File::options().write(true).open(store.path("big").unwrap()).unwrap();
    file.set_len(500_000_001).unwrap();

    let error = store.load("big").await.err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.message().contains("big.jsonl: the history is over the limit of 500 MB"));
}
