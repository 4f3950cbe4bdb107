//! The task that owns a connection's pipes.

use std::{sync::Arc, time::Duration};

use tokio::{
    io::{self, AsyncRead, AsyncWrite, AsyncWriteExt},
    time::timeout,
};

use crate::acp::{
    Error, Exit,
    router::Router,
    rpc::{Driver, LAST_WORDS},
};

/// How long after its pipes close a process may exit, and still be reported as the cause.
const EXIT_DELAY: Duration = Duration::from_secs(3);
/// How long the output of an agent that is leaving is still read, to spare it a broken pipe.
const FAREWELL: Duration = Duration::from_secs(10);

pub(super) async fn drive(
    driver: Driver,
    router: Arc<Router>,
    mut reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
    exit: Option<impl Future<Output = Exit>>,
) {
    let talking = driver.run(&mut reader, &mut writer, &*router);
    let talking = async {
        match exit {
            Some(exit) => blaming(exit, talking).await,
            None => talking.await,
        }
    };
    tokio::select! {
        cause = talking => router.end(cause),
        _ = router.ended() => {}
    }
    let farewell = async {
        let _ = writer.shutdown().await;
        drop(writer);
        io::copy(&mut reader, &mut io::sink()).await
    };
    let _ = timeout(FAREWELL, farewell).await;
}

/// A lost pipe says little, so the exit behind it is reported instead.
async fn blaming(exit: impl Future<Output = Exit>, talking: impl Future<Output = Error>) -> Error {
    tokio::pin!(exit, talking);
    tokio::select! {
        cause = &mut talking => match cause {
            Error::Transport(_) => timeout(EXIT_DELAY, exit).await.map_or(cause, Error::Exited),
            cause => cause,
        },
        exit = &mut exit => {
            // What it wrote may still be in the pipe, which another process may be holding open.
            let _ = timeout(LAST_WORDS, talking).await;
            Error::Exited(exit)
        }
    }
}
