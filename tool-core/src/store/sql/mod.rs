//! What the SQLite and PostgreSQL stores share: the tables, and the statements on them.

mod commit;
mod database;
mod engine;
mod fault;
mod flavour;
mod lanes;
mod legacy;
mod migrations;
mod purge;
mod runs;
mod tables;
mod threads;
mod trail;
mod value;

pub(super) use self::database::Database;
pub(super) use self::engine::{Engine, SqlSession};
pub(super) use self::fault::{PATIENCE, SqlAttempt, SqlFault, failure, patiently};
pub(super) use self::flavour::Flavour;
pub(super) use self::lanes::Lane;
#[cfg(feature = "sqlite")]
pub(super) use self::migrations::installed_version;
pub(super) use self::migrations::migrate;
pub(super) use self::tables::SqlStore;
pub(super) use self::value::{Row, Statement, TextList};
