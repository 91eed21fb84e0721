//! What a tool changes.

use crate::support::named::named;

/// What a tool changes. A write runs only when released.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Effect {
    /// Nothing.
    ReadOnly,
    /// Something, and doing it twice is the same as doing it once.
    IdempotentWrite,
    /// Something, anew on each call.
    NonIdempotentWrite,
}

named!(Effect as "effect" {
    ReadOnly = "readOnly",
    IdempotentWrite = "idempotentWrite",
    NonIdempotentWrite = "nonIdempotentWrite",
});

impl Effect {
    /// Whether it changes anything.
    pub const fn is_write(self) -> bool {
        !matches!(self, Self::ReadOnly)
    }
}
