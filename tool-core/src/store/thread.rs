//! A thread as a store holds it.

use std::fmt;

use crate::support::Timestamp;

/// Names a thread. A name counts only within its owner, and an owner only within its tenant.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ThreadKey {
    /// The owner's tenant.
    pub tenant: Option<String>,
    /// The owner's id.
    pub owner: String,
    /// Any text of at most 256 bytes.
    pub name: String,
}

/// What a store knows about a thread.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ThreadRow {
    /// Which thread it is.
    pub key: ThreadKey,
    /// Tells the thread from an earlier one of its name. It never changes.
    pub life: String,
    /// How many commits have changed the thread.
    pub revision: u64,
    /// When it was last committed.
    pub saved: Timestamp,
    /// The id of its latest run.
    pub run: String,
}

/// A thread as it is read from a store.
#[derive(Clone, PartialEq, Eq)]
pub struct StoredThread {
    /// Its row.
    pub row: ThreadRow,
    /// The part of its state that each commit replaces. It may hold data of any class.
    pub head: String,
    /// The entries that were asked for, oldest first.
    pub entries: Vec<String>,
}

impl fmt::Debug for StoredThread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoredThread")
            .field("row", &self.row)
            .field("entries", &self.entries.len())
            .finish_non_exhaustive()
    }
}

/// The next revision of a thread.
///
/// It holds if `row.revision` is 1 and the key is not stored, or if it is one more than the stored revision and the
/// stored `life` is `row.life`.
#[derive(Clone, PartialEq, Eq)]
pub enum ThreadChange {
    /// Makes the thread or moves it on. No stored entry ever changes.
    Save {
        /// Replaces the row.
        row: ThreadRow,
        /// Replaces the head.
        head: String,
        /// The number of entries that are stored, which is the position of the first in `append`.
        position: u64,
        /// The new entries.
        append: Vec<String>,
    },
    /// Deletes the thread and its entries. Its runs stay. It never holds for a key that is not stored.
    Delete {
        /// Only its key, life and revision count.
        row: ThreadRow,
    },
}

impl ThreadChange {
    /// The row of either kind of change.
    pub fn row(&self) -> &ThreadRow {
        match self {
            Self::Save { row, .. } | Self::Delete { row } => row,
        }
    }
}

impl fmt::Debug for ThreadChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Save { row, position, append, .. } => f
                .debug_struct("Save")
                .field("row", row)
                .field("position", position)
                .field("append", &append.len())
                .finish_non_exhaustive(),
            Self::Delete { row } => f.debug_struct("Delete").field("row", row).finish(),
        }
    }
}
