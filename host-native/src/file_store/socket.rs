//! Unix sockets that say nothing, and only show that their process lives. Everything here blocks.

use std::{
    env,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    os::{fd::AsRawFd, unix::fs::symlink},
    path::{Path, PathBuf},
    sync::Arc,
};

use socket2::{Domain, SockAddr, Socket, Type};
use tokio::{net::UnixListener, task::AbortHandle};

use super::disk;

/// The longest address that every system takes.
const MAX_ADDRESS: usize = 100;

pub(super) struct Listener {
    /// Held here too, so that it answers even if its runtime stops.
    _socket: Arc<UnixListener>,
    accepting: AbortHandle,
    elsewhere: Option<PathBuf>,
}

impl Listener {
    /// Where the file system takes no socket, `path` is a file that holds the address of one.
    pub fn bind(path: &Path) -> io::Result<Self> {
        match by_short_path(path, |path| UnixListener::bind(path)) {
            Ok(socket) => Ok(Self::new(socket, None)),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(error),
            Err(_) => {
                let address = temporary(path);
                let socket = UnixListener::bind(&address).map_err(io::Error::other)?;
                let listener = Self::new(socket, Some(address.clone()));
                let mut file = disk::private_file().create_new(true).open(path)?;
                file.write_all(address.as_os_str().as_encoded_bytes())?;
                Ok(listener)
            }
        }
    }

    fn new(socket: UnixListener, elsewhere: Option<PathBuf>) -> Self {
        let socket = Arc::new(socket);
        let door = socket.clone();
        // Some systems refuse connections once the backlog is full, which would look as if this
        // process had died.
        let accepting = tokio::spawn(async move { while door.accept().await.is_ok() {} });
        Self { _socket: socket, accepting: accepting.abort_handle(), elsewhere }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.accepting.abort();
        self.elsewhere.iter().for_each(|address| drop(fs::remove_file(address)));
    }
}

/// Whether anyone may be listening at `path`, or at the address that it holds.
pub(super) fn is_live(path: &Path) -> bool {
    let answer = if path.is_file() {
        fs::read_to_string(path).and_then(|address| match address.as_str() {
            "" => Err(ErrorKind::NotFound.into()),
            address => knock(Path::new(address)),
        })
    } else {
        by_short_path(path, knock)
    };
    !answer.is_err_and(|e| matches!(e.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused))
}

fn knock(address: &Path) -> io::Result<()> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    // A suspended process accepts nothing, so the connection must not block.
    socket.set_nonblocking(true)?;
    socket.connect(&SockAddr::unix(address)?)
}

/// Calls `work` with a path to the same file that fits in a socket's address.
fn by_short_path<T>(path: &Path, work: fn(&Path) -> io::Result<T>) -> io::Result<T> {
    if path.as_os_str().len() <= MAX_ADDRESS {
        return work(path);
    }
    let (folder, name) = (path.with_file_name(""), path.file_name().unwrap_or_default());
    let open = File::open(&folder)?;
    let handle = PathBuf::from(format!("/proc/self/fd/{}", open.as_raw_fd()));
    if handle.exists() {
        return work(&handle.join(name));
    }
    let link = temporary(Path::new(&format!("{:08x}", getrandom::u32().unwrap_or_default())));
    // Not `NotFound`, which would say that nobody is there.
    symlink(folder, &link).map_err(io::Error::other)?;
    let result = work(&link.join(name));
    let _ = fs::remove_file(link);
    result
}

/// A short path in the system's temporary folder, named after `path`.
fn temporary(path: &Path) -> PathBuf {
    env::temp_dir().join(format!("turnkeep-{}", path.file_name().unwrap_or_default().display()))
}
