//! The tables, version by version. A released migration never changes.

use super::engine::SqlSession;
use super::fault::failure;
use super::flavour::Flavour;
use super::legacy::{JOIN_PIECES, adopt_old_runs};
use super::value::Statement;
use crate::store::StoreError;

const MIGRATIONS: &[fn(&Flavour) -> String] = &[version_1, version_2, version_3];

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

/// `owner` is renamed because every statement with which version 1 reads or saves a run names it. So a replica that
/// is still running fails on each, rather than show a tenant's run to all or save a state over its pieces.
fn version_2(Flavour { integer, key, table_options, key_table_options, after_version_2, .. }: &Flavour) -> String {
    format!(
        "ALTER TABLE tool_core_runs RENAME COLUMN owner TO owner_id;
ALTER TABLE tool_core_runs ADD COLUMN tenant {key};
ALTER TABLE tool_core_runs ADD COLUMN search_keys TEXT;
ALTER TABLE tool_core_runs ADD COLUMN writers TEXT NOT NULL DEFAULT '';
CREATE TABLE tool_core_pieces (
    run {key} NOT NULL,
    number {integer} NOT NULL,
    transcript {integer} NOT NULL,
    body TEXT NOT NULL
){table_options};
CREATE UNIQUE INDEX tool_core_pieces_by_run ON tool_core_pieces (run, number);
CREATE INDEX tool_core_pieces_in_brief ON tool_core_pieces (run, number) WHERE transcript = 0;
CREATE TABLE tool_core_search (
    term {integer} NOT NULL,
    run {key} NOT NULL,
    PRIMARY KEY (term, run)
){key_table_options};
CREATE INDEX tool_core_search_by_run ON tool_core_search (run);
ALTER TABLE tool_core_audit ADD COLUMN tenant {key};
ALTER TABLE tool_core_audit ADD COLUMN writer {key};
CREATE INDEX tool_core_audit_by_tenant ON tool_core_audit (tenant, position);
CREATE UNIQUE INDEX tool_core_audit_by_writer ON tool_core_audit (writer) WHERE writer IS NOT NULL;
{after_version_2}"
    )
}

/// `state` is renamed for the same reason: version 2 would join entries as if they were pieces.
///
/// A thread's `id` is a hash of its key, and `owner_key` one of its tenant and owner. So the indexes are small, however
/// long the names are.
fn version_3(Flavour { integer, key, table_options, after_version_3, .. }: &Flavour) -> String {
    format!(
        "ALTER TABLE tool_core_runs RENAME COLUMN state TO head;
ALTER TABLE tool_core_runs ADD COLUMN due {integer};
ALTER TABLE tool_core_runs ADD COLUMN summary TEXT NOT NULL DEFAULT '';
CREATE INDEX tool_core_runs_by_due ON tool_core_runs (phase, due) WHERE due IS NOT NULL;
{JOIN_PIECES}
CREATE TABLE tool_core_threads (
    id {key} NOT NULL,
    owner_key {key} NOT NULL,
    tenant {key},
    owner_id {key} NOT NULL,
    name {key} NOT NULL,
    life {key} NOT NULL,
    revision {integer} NOT NULL CHECK (revision > 0),
    saved {integer} NOT NULL,
    run {key} NOT NULL,
    writers TEXT NOT NULL,
    head TEXT NOT NULL
){table_options};
CREATE UNIQUE INDEX tool_core_threads_by_id ON tool_core_threads (id);
CREATE INDEX tool_core_threads_by_owner ON tool_core_threads (owner_key, saved, name);
CREATE INDEX tool_core_threads_by_age ON tool_core_threads (saved);
CREATE TABLE tool_core_thread_entries (
    thread {key} NOT NULL,
    number {integer} NOT NULL,
    body TEXT NOT NULL
){table_options};
CREATE UNIQUE INDEX tool_core_thread_entries_by_thread ON tool_core_thread_entries (thread, number);
ALTER TABLE tool_core_audit ADD COLUMN call TEXT;
CREATE INDEX tool_core_audit_by_tenant_and_kind ON tool_core_audit (tenant, kind, position);
{after_version_3}"
    )
}

/// The version of the tables, or 0 if there are none. One that is too new is an error. Changes nothing.
pub(in crate::store) async fn installed_version(
    session: &mut dyn SqlSession,
    flavour: &Flavour,
) -> Result<usize, StoreError> {
    if session.fetch(&Statement::plain(flavour.find_migrations)).await.map_err(failure)?.is_empty() {
        return Ok(0);
    }
    let newest = Statement::plain("SELECT max(version) FROM tool_core_migrations");
    let mut rows = session.fetch(&newest).await.map_err(failure)?;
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
pub(in crate::store) async fn migrate(session: &mut dyn SqlSession, flavour: &Flavour) -> Result<(), StoreError> {
    // The usual start takes no lock, and needs no right to create tables.
    if installed_version(session, flavour).await? == MIGRATIONS.len() {
        return Ok(());
    }
    session.run(flavour.begin_alone.to_owned()).await.map_err(failure)?;
    // Another process may have had the lock first.
    let installed = installed_version(session, flavour).await?;
    for (version, migration) in (1..).zip(MIGRATIONS).skip(installed) {
        let script = format!("{}\nINSERT INTO tool_core_migrations VALUES ({version});", migration(flavour));
        session.run(script).await.map_err(failure)?;
        if version == 3 {
            adopt_old_runs(session, flavour).await?;
        }
    }
    session.run("COMMIT".to_owned()).await.map_err(failure)
}
