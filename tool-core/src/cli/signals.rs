//! Ctrl-C and SIGTERM. The first stops a command in good order, and a second ends the process.

use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::platform::Signals;

/// Listens for as long as it lives.
pub(super) struct Interruption {
    /// Cancelled by either signal.
    pub(super) either: CancellationToken,
    /// Cancelled by Ctrl-C: a person wants what is running to stop.
    pub(super) ctrl_c: CancellationToken,
    /// Cancelled by SIGTERM: the process is to go, and its work is still wanted.
    pub(super) sigterm: CancellationToken,
    _listener: AbortOnDropHandle<()>,
}

impl Interruption {
    pub(super) fn listen() -> Self {
        let [either, ctrl_c, sigterm] = std::array::from_fn(|_| CancellationToken::new());
        // Made outside the task, so that no signal can come before it listens.
        let (signals, tokens) = (Signals::new(), [&either, &ctrl_c, &sigterm].map(CancellationToken::clone));
        let listener = tokio::spawn(async move {
            let (Ok(mut signals), [either, ctrl_c, sigterm]) = (signals, tokens) else { return };
            if let Some(number) = signals.next().await {
                if number == SIGINT { ctrl_c } else { sigterm }.cancel();
                either.cancel();
            }
            // A tool that blocks its thread ignores the first signal. Shells report a signal as 128 plus its number.
            if let Some(number) = signals.next().await {
                std::process::exit(128 + number);
            }
        });
        Self { either, ctrl_c, sigterm, _listener: AbortOnDropHandle::new(listener) }
    }
}

const SIGINT: i32 = 2;

#[cfg(unix)]
mod platform {
    use tokio::signal::unix::{Signal, SignalKind, signal};

    const SIGTERM: i32 = 15;

    pub(super) struct Signals {
        interrupt: Signal,
        terminate: Signal,
    }

    impl Signals {
        pub(super) fn new() -> std::io::Result<Self> {
            Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
        }

        pub(super) async fn next(&mut self) -> Option<i32> {
            tokio::select! {
                signal = self.interrupt.recv() => signal.map(|()| super::SIGINT),
                signal = self.terminate.recv() => signal.map(|()| SIGTERM),
            }
        }
    }
}

#[cfg(windows)]
mod platform {
    use tokio::signal::windows::{CtrlC, ctrl_c};

    pub(super) struct Signals(CtrlC);

    impl Signals {
        pub(super) fn new() -> std::io::Result<Self> {
            ctrl_c().map(Self)
        }

        pub(super) async fn next(&mut self) -> Option<i32> {
            self.0.recv().await.map(|()| super::SIGINT)
        }
    }
}
