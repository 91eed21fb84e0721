//! What the SQLite and PostgreSQL stores share, which is all but how they connect.

mod engine;
mod migrations;
mod runs;
mod trail;
mod value;

pub(super) use self::engine::{Database, Engine, PATIENCE, Session, failure, patiently};
#[cfg(feature = "sqlite")]
pub(super) use self::migrations::installed_version;
pub(super) use self::migrations::{Flavour, migrate};

/// Implements the store traits for a type whose `database` field is an `Arc<dyn Database>`.
macro_rules! sql_store {
    ($store:ty) => {
        const _: () = {
            use $crate::gate::audit::{AuditLog, AuditRecord};
            use $crate::store::{AuditQuery, RunQuery, RunStore, StoreError, StoredRun};
            use $crate::support::Timestamp;

            impl AuditLog for $store {
                async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
                    Ok(self.database.record(record).await?)
                }
            }

            impl RunStore for $store {
                async fn save(&self, run: &StoredRun) -> Result<bool, StoreError> {
                    self.database.save(run).await
                }

                async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
                    self.database.load(id).await
                }

                async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
                    self.database.list(query).await
                }

                async fn purge(&self, before: Timestamp) -> Result<u64, StoreError> {
                    self.database.purge(before).await
                }

                async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
                    self.database.audit(query).await
                }
            }
        };
    };
}
pub(super) use sql_store;
