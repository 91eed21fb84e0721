//! Changing a stored run or thread without driving it, as a stop, a revocation or a deletion does.

use super::setup::Agent;
use crate::store::{Commit, StoreError};

/// How often a change is tried that keeps losing to the commits of a working run.
pub(super) const MOST_TRIES: usize = 32;

/// The error after that many tries.
pub(super) fn contended() -> StoreError {
    StoreError::new("other commits kept coming first, so nothing was changed; try again")
}

impl Agent {
    /// Says whether the commit was taken. If not, read again and retry.
    pub(super) async fn commit_alone(&self, commit: Commit) -> Result<bool, StoreError> {
        let is_stored = self.store.commit(&commit).await?;
        if is_stored {
            let _nothing_follows = self.gate.record_committed(&commit.records).await;
        }
        Ok(is_stored)
    }
}
