//! What every store does.

use std::time::Duration;

use super::{
    AuditQuery, RunChange, RunQuery, StoreError, StoredRun, StoredThread, Tenants, ThreadChange, ThreadKey, ThreadQuery,
};
use crate::gate::audit::AuditRecord;
use crate::support::Timestamp;

/// Changes that stand or fall together.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Commit {
    /// The next revision of a run.
    pub run: Option<RunChange>,
    /// The next revision of a thread.
    pub thread: Option<ThreadChange>,
    /// What to append to the audit trail, in order. With neither a run nor a thread, they are stored unconditionally.
    pub records: Vec<AuditRecord>,
}

/// Keeps runs, threads and audit records. Attach one with [`Agent::with_store`](crate::Agent::with_store), and test
/// your own with [`check_store`](crate::testing::check_store).
pub trait Store: Send + Sync + 'static {
    /// Stores all of `commit` if each of its changes holds. Otherwise it stores nothing and gives `false`.
    ///
    /// This must be atomic across processes, and durable when it returns. A store that repeats an attempt whose answer
    /// was lost must not take its own earlier success for a rival's, nor store a record twice. After an error, the
    /// commit may or may not be stored.
    fn commit(&self, commit: &Commit) -> impl Future<Output = Result<bool, StoreError>> + Send;

    /// The row, the head and all entries of a run, from one snapshot.
    fn load(&self, id: &str) -> impl Future<Output = Result<Option<StoredRun>, StoreError>> + Send;

    /// One page of the runs that match, in the byte order of their ids, which is oldest first. They come without their
    /// transcript entries, and with the others only if [`RunQuery::entries`] is set.
    ///
    /// A page may be shorter than the query's limit only if no more runs match: it is then taken for the last.
    /// List a corrupt run with an empty head rather than failing, so that it does not hide the others.
    fn list(&self, query: &RunQuery) -> impl Future<Output = Result<Vec<StoredRun>, StoreError>> + Send;

    /// How many runs [`list`](Self::list) would give without a limit, or [`RunQuery::count_up_to`] if that is less.
    fn count(&self, query: &RunQuery) -> impl Future<Output = Result<u64, StoreError>> + Send;

    /// A sign of life: if the run has a [`due`](super::RunRow::due), sets it to this one. It never changes the
    /// revision. It gives the stored revision, or `None` if there is no such run.
    fn renew(&self, id: &str, due: Timestamp) -> impl Future<Output = Result<Option<u64>, StoreError>> + Send;

    /// A thread's row, its head and its entries from position `from` on, from one snapshot. The first entry is at 0,
    /// and `u64::MAX` gives none.
    fn load_thread(
        &self,
        key: &ThreadKey,
        from: u64,
    ) -> impl Future<Output = Result<Option<StoredThread>, StoreError>> + Send;

    /// One page of an owner's threads, without their entries, by `(saved, name)` descending. Names compare as bytes.
    fn threads(&self, query: &ThreadQuery) -> impl Future<Output = Result<Vec<StoredThread>, StoreError>> + Send;

    /// Ends when the thread may have moved on from `revision`, which is 0 for one that is not stored.
    ///
    /// It ends promptly after such a commit, also a deletion or one made just before this call, and after half a second
    /// at the latest. It may end early. The provided method sleeps for 250 ms.
    fn thread_changed(&self, key: &ThreadKey, revision: u64) -> impl Future<Output = ()> + Send {
        let _ = (key, revision);
        async { tokio::time::sleep(Duration::from_millis(250)).await }
    }

    /// Deletes the suspended and ended runs last saved before this time, and counts them. Then it deletes the threads
    /// last saved before it whose [`run`](super::ThreadRow::run) is not stored. The audit trail stays.
    fn purge(&self, tenants: &Tenants, before: Timestamp) -> impl Future<Output = Result<u64, StoreError>> + Send;

    /// Appends one record to the audit trail. The provided method commits it alone.
    fn record(&self, record: &AuditRecord) -> impl Future<Output = Result<(), StoreError>> + Send {
        async { self.commit(&Commit { records: vec![record.clone()], ..Commit::default() }).await.map(drop) }
    }

    /// One page of the audit records that match, each with its position in the trail. They come oldest first, unless
    /// [`AuditQuery::before`] is set. A reader who pages with `after` must miss no record.
    fn audit(&self, query: &AuditQuery) -> impl Future<Output = Result<Vec<(u64, AuditRecord)>, StoreError>> + Send;
}
