//! The tables, version by version. A released migration never changes.

use super::{Session, failure};
use crate::store::StoreError;

/// The words that differ between databases.
pub(in crate::store) struct Flavour {
    /// Gives a row if `tool_core_migrations` exists.
    pub(in crate::store) find_migrations: &'static str,
    /// Begins a transaction that waits for every other process's migration.
    pub(in crate::store) begin_alone: &'static str,
    /// The type of a 64-bit number.
    pub(in crate::store) integer: &'static str,
    /// The type of text that is ordered by its bytes.
    pub(in crate::store) key: &'static str,
    /// The type of a primary key that counts up from 1.
    pub(in crate::store) counter: &'static str,
    /// What follows a table's columns.
    pub(in crate::store) table_options: &'static str,
    /// What version 1 needs besides the shared statements.
    pub(in crate::store) after_version_1: &'static str,
}

const MIGRATIONS: &[fn(&Flavour) -> String] = &[version_1];

fn version_1(Flavour { integer, key, counter, table_options, after_version_1, .. }: &Flavour) -> String {
    format!(
        "CREATE TABLE tool_core_migrations (version {integer} PRIMARY KEY){table_options};
CREATE TABLE tool_core_runs (
    id {key} NOT NULL,
    revision {integer} NOT NULL CHECK (revision > 0),
    phase {key} NOT NULL CHECK (phase IN ('suspended', 'running', 'unsettled', 'ended')),
    owner {key},
    saved {integer} NOT NULL,
    state TEXT NOT NULL
){table_options};
CREATE UNIQUE INDEX tool_core_runs_by_id ON tool_core_runs (id);
CREATE INDEX tool_core_runs_by_phase ON tool_core_runs (phase, id);
CREATE INDEX tool_core_runs_by_owner ON tool_core_runs (owner, phase, id);
CREATE INDEX tool_core_runs_by_age ON tool_core_runs (phase, saved);
CREATE TABLE tool_core_audit (
    position {counter},
    time {integer} NOT NULL,
    kind {key} NOT NULL,
    run {key},
    actor TEXT,
    configuration TEXT,
    tool TEXT,
    class TEXT NOT NULL,
    zone TEXT NOT NULL,
    detail TEXT
){table_options};
CREATE INDEX tool_core_audit_by_run ON tool_core_audit (run, position);
CREATE INDEX tool_core_audit_by_kind ON tool_core_audit (kind, position);
{after_version_1}"
    )
}

/// The version of the tables, or 0 if there are none. One that is too new is an error. Changes nothing.
pub(in crate::store) async fn installed_version(
    session: &mut dyn Session,
    flavour: &Flavour,
) -> Result<usize, StoreError> {
    if session.fetch(flavour.find_migrations, Vec::new()).await.map_err(failure)?.is_empty() {
        return Ok(0);
    }
    let mut rows = session.fetch("SELECT max(version) FROM tool_core_migrations", Vec::new()).await.map_err(failure)?;
    let known = MIGRATIONS.len();
    match rows.first_mut().and_then(|row| row.integer::<usize>()) {
        None | Some(0) => Err(StoreError::new("`tool_core_migrations` names no version; the store was left as it is")),
        Some(version) if version > known => Err(StoreError::new(format!(
            "the store has version {version}, and this tool-core reads up to version {known}; \
             it was left as it is; upgrade tool-core"
        ))),
        Some(version) => Ok(version),
    }
}

/// Brings the tables up to date, wholly or not at all. After an error, close the connection.
pub(in crate::store) async fn migrate(session: &mut dyn Session, flavour: &Flavour) -> Result<(), StoreError> {
    // The usual start takes no lock, and needs no right to create tables.
    if installed_version(session, flavour).await? == MIGRATIONS.len() {
        return Ok(());
    }
    session.run(flavour.begin_alone.to_owned()).await.map_err(failure)?;
    // Another process may have had the lock first.
    let installed = installed_version(session, flavour).await?;
    let mut script = String::new();
    for (version, migration) in (1..).zip(MIGRATIONS).skip(installed) {
        script += &format!("{}\nINSERT INTO tool_core_migrations VALUES ({version});\n", migration(flavour));
    }
    session.run(script + "COMMIT").await.map_err(failure)
}
