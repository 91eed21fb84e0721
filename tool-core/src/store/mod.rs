//! Where runs, threads and the audit trail are kept.
//!
//! A store knows nothing of approvals. It offers one atomic step, [`Store::commit`], and the loop builds
//! "at most once" on that.
//!
#![doc = include_str!("reference.md")]

#[cfg(feature = "sqlite")]
pub(crate) mod any;
mod attach;
mod contract;
mod erased;
mod error;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod query;
mod run;
mod search;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
mod thread;
mod watchers;

#[cfg(feature = "sqlite")]
pub use self::any::AnyStore;
pub use self::contract::{Commit, Store};
pub(crate) use self::erased::DynStore;
pub use self::error::StoreError;
pub use self::memory::MemoryStore;
pub(crate) use self::memory::default_store;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
pub use self::query::{AuditQuery, RunQuery, Tenants, ThreadQuery};
pub use self::run::{Entry, Phase, RunChange, RunRow, StoredRun};
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
pub use self::thread::{StoredThread, ThreadChange, ThreadKey, ThreadRow};
