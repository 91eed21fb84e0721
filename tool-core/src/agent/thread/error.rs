use std::fmt;

use crate::store::StoreError;

/// Why a thread could not be read or changed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum ThreadError {
    /// The anonymous actor has no threads.
    Anonymous,
    /// A thread's name has 1 to 256 bytes.
    InvalidName,
    /// The cursor is of a thread that has been deleted. One that has its name now is another thread.
    Deleted,
    /// The cursor is none that this thread or list gave.
    InvalidCursor,
    /// The page has a filter, and threads can only be listed whole.
    Filtered,
    /// The store failed.
    Store(StoreError),
}

impl fmt::Display for ThreadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Anonymous => "the anonymous actor has no threads; sign the user in, or use `Agent::run`",
            Self::InvalidName => "a thread's name must have 1 to 256 bytes",
            Self::Deleted => "the thread has been deleted; read it again for a new cursor",
            Self::InvalidCursor => "the cursor is none that was given out; start again without one",
            Self::Filtered => "threads cannot be filtered by tool, metadata or text",
            Self::Store(error) => return error.fmt(f),
        })
    }
}

impl std::error::Error for ThreadError {}

impl From<StoreError> for ThreadError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
