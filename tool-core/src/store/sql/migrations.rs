//! The tables, version by version. A released migration never changes.

use super::value::{Statement, escape};
use super::{Flavour, Session, failure};
use crate::store::{StoreError, StoredRun, search};
use crate::support::Timestamp;

const MIGRATIONS: &[fn(&Flavour) -> String] = &[version_1, version_2];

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

/// Files the waiting runs of version 1, which have no tenant and whose keys only the loop could tell.
async fn file_old_runs(session: &mut dyn Session, flavour: &Flavour) -> Result<(), StoreError> {
    let waiting = "SELECT id, phase, owner_id FROM tool_core_runs WHERE phase IN ('suspended', 'unsettled')";
    let mut entries = Vec::new();
    for mut row in session.fetch(&Statement::plain(waiting)).await.map_err(failure)? {
        let Some((id, phase)) = row.text().zip(row.name()) else { continue };
        let mut run = StoredRun::new(id, 1, phase, row.text(), Timestamp::from_unix_millis(0), String::new());
        run.keys.push(search::UNKNOWN_KEYS.to_owned());
        entries.extend(search::terms_of(&run).into_iter().map(|term| (term, escape(&run.id).into_owned())));
    }
    for entries in entries.chunks(10_000) {
        let mut s = Statement::default();
        let rows = (flavour.elements)(&s.bind_json(&entries)?);
        s.sql = format!(
            "INSERT INTO tool_core_search (term, run) SELECT CAST(value ->> 0 AS BIGINT), value ->> 1 FROM {rows}"
        );
        session.fetch(&s).await.map_err(failure)?;
    }
    Ok(())
}

/// The version of the tables, or 0 if there are none. One that is too new is an error. Changes nothing.
pub(in crate::store) async fn installed_version(
    session: &mut dyn Session,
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
pub(in crate::store) async fn migrate(session: &mut dyn Session, flavour: &Flavour) -> Result<(), StoreError> {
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
        if version == 2 {
            file_old_runs(session, flavour).await?;
        }
    }
    session.run("COMMIT".to_owned()).await.map_err(failure)
}
