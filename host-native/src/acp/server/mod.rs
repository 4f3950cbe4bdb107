//! The agent role: Gemini conversations for an editor.

mod catalog;
mod content;
mod dispatch;
mod errors;
mod feed;
mod permission;
mod pipes;
mod session;
mod sessions;
mod updates;

use std::{fmt, future, path::Path, sync::Arc};

use tokio::io::{AsyncRead, AsyncWrite};
use turnkeep_core::{Config, Result, store::Store};

use crate::mcp;

type Configure = dyn Fn(&Path) -> Result<Config> + Send + Sync;

/// An ACP agent whose sessions are Gemini conversations, with their tools, decisions and flow.
///
/// ```no_run
/// use tokio::io::{AsyncRead, AsyncWrite};
/// use turnkeep::{FileStore, acp::Server};
///
/// async fn run(
///     stdin: impl AsyncRead + Unpin + Send + 'static,
///     stdout: impl AsyncWrite + Unpin + Send + 'static,
/// ) -> turnkeep::Result<()> {
///     let server = Server::new(FileStore::from_env()?, |cwd| {
///         Ok(turnkeep::config_from_env().system(format!("The project is {}.", cwd.display())))
///     });
///     server.serve(stdin, stdout).await
/// }
/// ```
///
/// The client can create, load, list and close sessions, and bring MCP servers over stdio or HTTP.
/// When the gate asks a person, the client is asked, with the options to allow or reject that one
/// call. A prompt that arrives during a turn cancels that turn and then starts.
#[derive(Clone)]
#[must_use]
pub struct Server {
    store: Arc<dyn Store>,
    configure: Arc<Configure>,
    mcp: Vec<(String, mcp::Server)>,
}

impl Server {
    /// An agent that keeps its sessions in `store`.
    ///
    /// `configure` is given the working directory of each session that is created or loaded. The
    /// id, the store and the permission handler of what it returns are replaced. The directory is
    /// saved in the conversation's state, under `acp:cwd`.
    pub fn new(
        store: impl Store + Clone + 'static,
        configure: impl Fn(&Path) -> Result<Config> + Send + Sync + 'static,
    ) -> Self {
        Self {
            store: Arc::new(store.clone()),
            configure: Arc::new(move |cwd| Ok(configure(cwd)?.store(store.clone()))),
            mcp: Vec::new(),
        }
    }

    /// Gives every session the tools of `server`, besides those that the client brings. Each
    /// session connects for itself, [within](mcp::Server::within) its working directory.
    pub fn mcp(mut self, name: impl Into<String>, server: mcp::Server) -> Self {
        self.mcp.push((name.into(), server));
        self
    }

    /// Serves one client until `input` ends. Nothing but protocol is written to `output`.
    ///
    /// However it returns, turns have been cancelled, sessions saved and MCP servers stopped. It
    /// fails if a pipe breaks or a session cannot be saved.
    ///
    /// Turns do not wait for `output`. What the client has not read is held in memory, and has to
    /// be read before this returns. Past 512 MiB of that, it fails.
    pub async fn serve(
        self,
        input: impl AsyncRead + Unpin + Send + 'static,
        output: impl AsyncWrite + Unpin + Send + 'static,
    ) -> Result<()> {
        self.serve_until(input, output, future::pending()).await
    }

    /// Like [`serve`](Self::serve), but takes `stop`, such as a signal, for the end of the input.
    pub async fn serve_until(
        self,
        input: impl AsyncRead + Unpin + Send + 'static,
        output: impl AsyncWrite + Unpin + Send + 'static,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Result<()> {
        crate::tokio_host::runtime()?;
        // A broken output ends the input too, so that the sessions are closed as usual.
        let (is_writing, has_stopped_writing) = tokio::sync::oneshot::channel::<()>();
        let stop = async {
            tokio::select! { () = stop => {}, _ = has_stopped_writing => {} }
        };
        let (lines, writing) = pipes::lines(input, output, stop);
        let writing = async {
            let _held = is_writing;
            Ok(writing.await)
        };
        let ((), written) = tokio::try_join!(dispatch::run(self, lines), writing)?;
        written.map_err(dispatch::lost)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("mcp", &self.mcp).finish_non_exhaustive()
    }
}
