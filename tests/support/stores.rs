//! For tests that wrap a store, or change a run behind the loop's back.

use tool_core::store::{Commit, RunChange, Store, StoreError, StoredRun};
use tool_core::{AuditLog, AuditRecord};

pub trait SaveWhole: Store {
    /// Commits `run` in place of all that is stored of it.
    fn save(&self, run: &StoredRun) -> impl Future<Output = Result<bool, StoreError>> + Send {
        async { self.commit(&whole(run)).await }
    }
}

impl<S: Store> SaveWhole for S {}

pub fn whole(run: &StoredRun) -> Commit {
    let StoredRun { row, head, entries } = run.clone();
    Commit { run: Some(RunChange { row, head, keep: 0, append: entries }), ..Commit::default() }
}

/// An audit log that writes to a store's trail.
pub struct TrailOf<S>(pub S);

impl<S: Store> AuditLog for TrailOf<S> {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.0.record(record).await?)
    }
}

/// Inside `impl Store for Wrapper`: hands the named methods to the store in `self.0`.
#[macro_export]
macro_rules! pass_on {
    ($($method:ident),+) => { $($crate::pass_on!(@$method);)+ };
    (@commit) => {
        async fn commit(&self, commit: &tool_core::store::Commit) -> Result<bool, tool_core::store::StoreError> {
            self.0.commit(commit).await
        }
    };
    (@load) => {
        async fn load(&self, id: &str) -> Result<Option<tool_core::store::StoredRun>, tool_core::store::StoreError> {
            self.0.load(id).await
        }
    };
    (@list) => {
        async fn list(
            &self,
            query: &tool_core::store::RunQuery,
        ) -> Result<Vec<tool_core::store::StoredRun>, tool_core::store::StoreError> {
            self.0.list(query).await
        }
    };
    (@count) => {
        async fn count(&self, query: &tool_core::store::RunQuery) -> Result<u64, tool_core::store::StoreError> {
            self.0.count(query).await
        }
    };
    (@renew) => {
        async fn renew(
            &self,
            id: &str,
            due: tool_core::Timestamp,
        ) -> Result<Option<u64>, tool_core::store::StoreError> {
            self.0.renew(id, due).await
        }
    };
    (@load_thread) => {
        async fn load_thread(
            &self,
            key: &tool_core::store::ThreadKey,
            from: u64,
        ) -> Result<Option<tool_core::store::StoredThread>, tool_core::store::StoreError> {
            self.0.load_thread(key, from).await
        }
    };
    (@threads) => {
        async fn threads(
            &self,
            query: &tool_core::store::ThreadQuery,
        ) -> Result<Vec<tool_core::store::StoredThread>, tool_core::store::StoreError> {
            self.0.threads(query).await
        }
    };
    (@thread_changed) => {
        async fn thread_changed(&self, key: &tool_core::store::ThreadKey, revision: u64) {
            self.0.thread_changed(key, revision).await
        }
    };
    (@purge) => {
        async fn purge(
            &self,
            tenants: &tool_core::store::Tenants,
            before: tool_core::Timestamp,
        ) -> Result<u64, tool_core::store::StoreError> {
            self.0.purge(tenants, before).await
        }
    };
    (@record) => {
        async fn record(&self, record: &tool_core::AuditRecord) -> Result<(), tool_core::store::StoreError> {
            self.0.record(record).await
        }
    };
    (@audit) => {
        async fn audit(
            &self,
            query: &tool_core::store::AuditQuery,
        ) -> Result<Vec<(u64, tool_core::AuditRecord)>, tool_core::store::StoreError> {
            self.0.audit(query).await
        }
    };
}
