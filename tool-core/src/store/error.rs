use std::error::Error;
use std::fmt;
use std::sync::Arc;

/// A store that cannot be reached, or holds something unreadable.
#[derive(Debug, Clone)]
pub struct StoreError(pub(super) Arc<dyn Error + Send + Sync>);

impl StoreError {
    /// An error with this cause or message. It must hold no run's state and no password.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(cause.into().into())
    }

    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub(super) fn opening(self, place: impl fmt::Display) -> Self {
        Self::new(format!("cannot open {place}: {}", self.0))
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "run store: {}", self.0)
    }
}

impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}
