//! What a server spends on its clients.

use std::time::Duration;

/// How much a [`Server`](super::Server) holds for its clients. Its fixed limits are listed at [`Limits`](crate::Limits).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerLimits {
    /// The size of one line or request body. A longer one gets error -32600, with status 413 over HTTP. On stdio the
    /// line is skipped, and the error has its `id` only if that precedes `params`. Default 4 MiB.
    pub message_bytes: usize,
    /// The calls that one actor may have open at once. Anonymous clients count as one actor, and a further call gets an
    /// error result. Default 32.
    pub calls_per_actor: usize,
    /// The calls that one actor may make in a minute, at once or spread out. A further one gets an error result that
    /// says when to try again. Default 6,000.
    pub calls_per_minute: u32,
    /// How long an HTTP client has to send a request's body, and in [`serve_loopback`](super::Server::serve_loopback)
    /// its head too. A late body gets status 408, and the connection is closed. Default 10 seconds for each.
    pub request_time: Duration,
    /// How long a person has to answer a request for approval. After that the call does not run. Default 10 minutes.
    pub answer_time: Duration,
    /// The approvals kept for one tenant's clients that will come back with an answer. One more displaces the
    /// oldest of that tenant's actor who has the most. Default 256.
    pub pending_approvals: usize,
    /// The HTTP sessions of one tenant's clients that open with `initialize`. One more ends the oldest of that
    /// tenant's actor who has the most. Default 1,024.
    pub sessions: usize,
    /// How long such a session is kept while its client neither sends nor listens. Default 5 minutes.
    pub session_idle_time: Duration,
    /// How long after an actor's last call and last session their class and tags are kept, with their count of
    /// releases by rule outside sessions. Default 1 hour.
    pub label_time: Duration,
}

impl Default for ServerLimits {
    fn default() -> Self {
        Self {
            message_bytes: 4 << 20,
            calls_per_actor: 32,
            calls_per_minute: 6000,
            request_time: Duration::from_secs(10),
            answer_time: Duration::from_secs(10 * 60),
            pending_approvals: 256,
            sessions: 1024,
            session_idle_time: Duration::from_secs(5 * 60),
            label_time: Duration::from_secs(60 * 60),
        }
    }
}
