//! The process's own standard streams.

use std::io;

use tokio::io::AsyncRead;
use tokio_util::io::SyncIoBridge;

use super::{Server, lines};

pub(super) async fn serve(server: &Server) -> io::Result<()> {
    let (output, _diverted) = platform::output()?;
    lines::serve(server, input()?, output).await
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

#[cfg(unix)]
mod platform {
    use std::io::{self, Write};
    use std::os::fd::{AsFd, OwnedFd};

    /// While this lives, a `println!` in a tool or the output of its child process goes to standard error.
    pub(super) struct Diverted {
        stdout: OwnedFd,
    }

    pub(super) fn output() -> io::Result<(tokio::fs::File, Diverted)> {
        let stdout = io::stdout().as_fd().try_clone_to_owned()?;
        let output = tokio::fs::File::from_std(stdout.try_clone()?.into());
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok((output, Diverted { stdout }))
    }

    impl Drop for Diverted {
        fn drop(&mut self) {
            // An unfinished line is still in the buffer, and belongs with the rest.
            let _nowhere_to_report = io::stdout().flush();
            let _nowhere_to_report = rustix::stdio::dup2_stdout(&self.stdout);
        }
    }
}

#[cfg(not(unix))]
mod platform {
    pub(super) fn output() -> std::io::Result<(tokio::io::Stdout, ())> {
        Ok((tokio::io::stdout(), ()))
    }
}
