//! Writes that the operating system refuses: a limit on file size, and a full disk.

use super::*;
use crate::world::{PROGRAM, Process};

/// Runs `script` with the program and its options as `"$@"`, and no input.
async fn shell(world: &World, launcher: &[&str], script: &str) -> Outcome {
    let args = [&launcher[1..], &["-c", script, "sh", PROGRAM, "run"], &OPTIONS].concat();
    Process::start(&mut world.program(launcher[0], &args)).finish().await
}

#[tokio::test]
async fn a_file_that_cannot_grow_stops_the_turn_and_the_session_goes_on() {
    let mut tools_started = BTreeSet::new();
    // Going over the limit raises SIGXFSZ, which kills. If that is ignored, the write fails.
    for (trap, code) in [("trap '' XFSZ", Some(1)), (":", None)] {
        for blocks in 0..4 {
            let world = booking_desk("").await;
            let script = format!(r#"{trap}; ulimit -c 0; ulimit -f {blocks}; exec "$@" 'A table'"#);
            let stopped = shell(&world, &["sh"], &script).await;
            assert_eq!(stopped.code, code, "{stopped:#?}");
            assert_eq!(stored(&world), blocks * 512, "the write is torn at the limit");
            let printed = steps(&stopped);
            if code.is_some() {
                stopped.says("/s.jsonl: File too large");
            }
            assert_goes_on(&world, &printed).await;
            tools_started.insert(starts(&world).len());
        }
    }
    assert_eq!(tools_started, [0, 1, 2].into());
}

#[tokio::test]
#[ignore = "needs mounts of its own, from `unshare`"]
async fn a_disk_that_fills_up_stops_the_next_tool_and_the_session_goes_on() {
    const OWN_MOUNTS: &[&str] = &["unshare", "--map-root-user", "--mount", "sh"];
    const MOUNT: &str = "mkdir -p home && mount -t tmpfs -o size=256k tmpfs home";

    // The result is larger than what is left of the history's last page.
    let world = booking_desk("cat /dev/zero >home/filler; printf '%070000d' 0").await;
    // The mount ends with the shell, which copies out what is on it.
    let script = format!(
        r#"{MOUNT} || exit
        "$@" 'A table' >filling; echo $?
        "$@" 'Another' >full; echo $?
        rm home/filler
        "$@" '{LAST_MESSAGE}' >freed; echo $?
        cp -R home saved"#
    );
    let outcome = shell(&world, OWN_MOUNTS, &script).await.exits(0).prints("1\n1\n0\n");
    outcome.says("s.jsonl: No space left on device").says("it will not be run again");
    fs::remove_dir(world.path("home")).unwrap();
    fs::rename(world.path("saved"), world.path("home")).unwrap();

    let transcript = assert_goes_on(&world, &[]).await;
    let statuses = Vec::from_iter(transcript[1].tool_calls.iter().flat_map(|call| call.status));
    assert_eq!(statuses, [ToolStatus::Unknown, ToolStatus::Cancelled]);
    assert_eq!(transcript.len(), 4, "the message that found the disk full left no trace");
}
