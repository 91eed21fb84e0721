//! The process's own standard streams.

use std::io;

use tokio::io::AsyncRead;
use tokio_util::io::SyncIoBridge;

use super::{Server, lines};

#[cfg(unix)]
pub(super) async fn serve(server: &Server) -> io::Result<()> {
    let diverted = Diverted::new()?;
    let output = tokio::fs::File::from_std(diverted.stdout.try_clone()?.into());
    lines::serve(server, input()?, output).await
}

#[cfg(not(unix))]
pub(super) async fn serve(server: &Server) -> io::Result<()> {
    lines::serve(server, input()?, tokio::io::stdout()).await
}

/// Reads on a thread of its own, because a runtime cannot shut down while tokio's `stdin` waits.
fn input() -> io::Result<impl AsyncRead + Unpin + Send> {
    let (input, feed) = tokio::io::duplex(1 << 16);
    let mut feed = SyncIoBridge::new(feed);
    std::thread::Builder::new().name("mcp-stdin".to_owned()).spawn(move || {
        if let Err(error) = io::copy(&mut io::stdin(), &mut feed) {
            tracing::warn!(%error, "standard input is no longer read");
        }
    })?;
    Ok(input)
}

/// While this lives, a `println!` in a tool or the output of its child process goes to standard error.
#[cfg(unix)]
struct Diverted {
    stdout: std::os::fd::OwnedFd,
}

#[cfg(unix)]
impl Diverted {
    fn new() -> io::Result<Self> {
        let stdout = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Self { stdout })
    }
}

#[cfg(unix)]
impl Drop for Diverted {
    fn drop(&mut self) {
        // An unfinished line is still in the buffer, and belongs with the rest.
        let _nowhere_to_report = io::Write::flush(&mut io::stdout());
        let _nowhere_to_report = rustix::stdio::dup2_stdout(&self.stdout);
    }
}
