//! The leases of Node processes, which cannot lock a file. This is a released format: see
//! `docs/command-line.md`.

use std::{fs, io, path::Path};

use super::disk;

/// Whether a running process claims the history at `history`. Dead ones' claims are removed.
pub(super) fn is_claimed(history: &Path) -> io::Result<bool> {
    let folder = history.with_extension("claims");
    let Some(claims) = disk::if_found(fs::read_dir(&folder))? else { return Ok(false) };
    for claim in claims {
        let claim = claim?;
        let name = claim.file_name();
        match name.to_str().and_then(|name| name.split_once('-')?.0.parse().ok()) {
            // Our own id was that of an earlier process, as after a container's restart.
            Some(pid) if pid != std::process::id() && is_running(pid) => return Ok(true),
            Some(_) => drop(fs::remove_file(claim.path())),
            None => {}
        }
    }
    // Only tidiness. It fails if a claim has just been made, whose maker will see our lock.
    let _ = fs::remove_dir(folder);
    Ok(false)
}

#[cfg(unix)]
fn is_running(pid: u32) -> bool {
    use nix::{errno::Errno, sys::signal::kill, unistd::Pid};

    // No signal is sent. Another user's process gives `EPERM`.
    i32::try_from(pid)
        .is_ok_and(|pid| pid > 0 && kill(Pid::from_raw(pid), None) != Err(Errno::ESRCH))
}

/// Without a way to ask, the claim stands until Node, which has one, removes it.
#[cfg(not(unix))]
fn is_running(_: u32) -> bool {
    true
}
