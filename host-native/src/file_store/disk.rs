//! Private, durable files. Everything here blocks.

use std::{
    fs::{self, DirBuilder, File, Metadata, OpenOptions},
    io::{self, ErrorKind, Read, Write},
    path::Path,
    time::{Duration, SystemTime},
};

use turnkeep_core::{
    backend::check_size,
    store::{Revision, Stored},
};

/// Options to write a file which, if they create it, only its owner can read.
pub(super) fn private_file() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Creates the folders above `path` that are missing, for their owner only.
pub(super) fn create_parents(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    missing.into_iter().rev().try_for_each(|folder| {
        builder.recursive(true).create(folder)?;
        sync_parent(folder)
    })
}

/// The revision of the file at `path`, or `None` if there is no file.
pub(super) fn revision(path: &Path) -> io::Result<Option<Revision>> {
    if_found(fs::metadata(path))?.as_ref().map(revision_of).transpose()
}

pub(super) fn read(path: &Path) -> io::Result<Option<Stored>> {
    let Some(file) = if_found(File::open(path))? else { return Ok(None) };
    let metadata = file.metadata()?;
    check_size(metadata.len()).map_err(io::Error::other)?;
    let mut bytes = Vec::new();
    // Whatever is appended meanwhile belongs to a later revision.
    file.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(Some(Stored::new(bytes, revision_of(&metadata)?)))
}

pub(super) fn append(path: &Path, bytes: &[u8]) -> io::Result<Revision> {
    write(private_file().append(true).open(path)?, bytes)?;
    revision_of(&fs::metadata(path)?)
}

pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<Revision> {
    create_parents(path)?;
    let draft = path.with_extension("tmp");
    if_found(fs::remove_file(&draft))?;
    write(private_file().create_new(true).open(&draft)?, bytes)
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))?;
    sync_parent(path)?;
    revision_of(&fs::metadata(path)?)
}

/// Removes the file, and any copy that a crash left in the middle of a [`replace`].
pub(super) fn remove(path: &Path) -> io::Result<()> {
    if_found(fs::remove_file(path.with_extension("tmp")))?;
    if_found(fs::remove_file(path))?;
    sync_parent(path)
}

pub(super) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn write(mut file: File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes)?;
    // The kernel's own timestamps are milliseconds apart, which would give two quick writes of the
    // same length one revision. If a mount refuses our timestamp, the kernel's has to do.
    let _ = file.set_modified(SystemTime::now());
    file.sync_all()
}

/// Taken from the file itself, so that it also changes when another program writes.
fn revision_of(metadata: &Metadata) -> io::Result<Revision> {
    let modified = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH);
    let nanoseconds = modified.as_ref().map_or(0, Duration::as_nanos);
    Ok(Revision::new(format!("{nanoseconds}-{}", metadata.len())))
}

/// A file's name is in its folder, which is synced apart from it. Windows has no such call.
fn sync_parent(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
