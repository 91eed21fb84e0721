//! A run as a store holds it.

use std::fmt;

use crate::support::Timestamp;
use crate::support::named::named;

/// What a store knows about a run, and finds it by.
#[derive(Clone, PartialEq, Eq)]
pub struct RunRow {
    /// Unique, and later for a later run.
    pub id: String,
    /// How many commits have changed the run.
    pub revision: u64,
    /// What it waits for.
    pub phase: Phase,
    /// The id of the actor who started it.
    pub owner: Option<String>,
    /// The tenant of its owner.
    pub tenant: Option<String>,
    /// When it was last committed.
    pub saved: Timestamp,
    /// From when any process may take the run over. With `None`, none does so by itself.
    pub due: Option<Timestamp>,
    /// Opaque words to find it by, a few dozen at most.
    pub keys: Vec<String>,
    /// Lower-case text to search in, of at most 16 KiB. It is empty unless the run waits, and a read may leave it empty.
    pub summary: String,
}

impl fmt::Debug for RunRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunRow")
            .field("id", &self.id)
            .field("revision", &self.revision)
            .field("phase", &self.phase)
            .field("due", &self.due)
            .finish_non_exhaustive()
    }
}

/// A part of a run that can be large, such as a message or a call's arguments.
#[derive(Clone, PartialEq, Eq)]
pub struct Entry {
    /// The loop's own text. It may hold data of any class.
    pub body: String,
    /// Whether lists leave it out.
    pub transcript: bool,
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry").field("transcript", &self.transcript).finish_non_exhaustive()
    }
}

/// A run as it is read from a store.
///
/// One that was last written in run format 1 or 2 has all of its state in `head`, no entries and no `due`.
#[derive(Clone, PartialEq, Eq)]
pub struct StoredRun {
    /// Its row.
    pub row: RunRow,
    /// The part of its state that each commit replaces. It may hold data of any class.
    pub head: String,
    /// Its entries, in the order in which they were appended.
    pub entries: Vec<Entry>,
}

impl fmt::Debug for StoredRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoredRun")
            .field("row", &self.row)
            .field("entries", &self.entries.len())
            .finish_non_exhaustive()
    }
}

/// The next revision of a run. It holds if `row.revision` is one more than the stored one, or 1 for a new id.
#[derive(Clone, PartialEq, Eq)]
pub struct RunChange {
    /// Replaces the row.
    pub row: RunRow,
    /// Replaces the head.
    pub head: String,
    /// How many of the stored entries stay, from the first. It is never more than there are.
    pub keep: u64,
    /// The entries that follow those.
    pub append: Vec<Entry>,
}

impl fmt::Debug for RunChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunChange")
            .field("row", &self.row)
            .field("keep", &self.keep)
            .field("append", &self.append.len())
            .finish_non_exhaustive()
    }
}

/// What a stored run waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// An approver's decision.
    Suspended,
    /// The process that resumed it, which may have died.
    Running,
    /// An operator, and perhaps an approver too.
    Unsettled,
    /// Nothing.
    Ended,
}

named!(Phase as "run phase" { Suspended = "suspended", Running = "running", Unsettled = "unsettled", Ended = "ended" });

impl Phase {
    /// The others hold what an operator has yet to settle.
    pub(super) const PURGEABLE: [Self; 2] = [Self::Suspended, Self::Ended];
}
