//! Ctrl-C and SIGTERM. The first stops a command in good order, and a second ends the process.

use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::platform::Signals;

/// Listens for as long as it lives.
pub(super) struct Interruption {
    pub(super) token: CancellationToken,
    _listener: AbortOnDropHandle<()>,
}

impl Interruption {
    pub(super) fn listen() -> Self {
        let token = CancellationToken::new();
        // Made outside the task, so that no signal can come before it listens.
        let (signals, interrupted) = (Signals::new(), token.clone());
        let listener = tokio::spawn(async move {
            let Ok(mut signals) = signals else { return };
            if signals.next().await.is_some() {
                interrupted.cancel();
            }
            // For a tool that blocks its thread. Shells report a signal as 128 and its number.
            if let Some(number) = signals.next().await {
                std::process::exit(128 + number);
            }
        });
        Self { token, _listener: AbortOnDropHandle::new(listener) }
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
