//! The statements on `tool_core_threads` and `tool_core_thread_entries`.

use super::database::Database;
use super::flavour::Flavour;
use super::lanes::Lane;
use super::value::{Row, Statement, Writers, number};
use crate::store::search::thread_id;
use crate::store::{StoreError, StoredThread, ThreadChange, ThreadKey, ThreadQuery, ThreadRow};
use crate::support::Timestamp;

/// A thread's change, with the placeholders that its statements share.
pub(super) struct Swap<'a> {
    change: &'a ThreadChange,
    id: String,
    life: String,
    revision: String,
}

impl<'a> Swap<'a> {
    pub(super) fn new(s: &mut Statement, change: &'a ThreadChange) -> Self {
        let row = change.row();
        Self { change, id: s.bind(&*row.key.id()), life: s.bind(&*row.life), revision: s.bind(number(row.revision)) }
    }

    fn is_new(&self) -> bool {
        self.change.row().revision == 1
    }

    /// Picks the stored row, if it is the revision before this one.
    fn predecessor(&self) -> String {
        let Self { id, life, revision, .. } = self;
        format!("id = {id} AND life = {life} AND revision = {revision} - 1")
    }

    /// The condition on which the change holds.
    pub(super) fn is_next(&self) -> String {
        match self.is_new() {
            true => format!("NOT EXISTS (SELECT 1 FROM tool_core_threads WHERE id = {})", self.id),
            false => format!("EXISTS (SELECT 1 FROM tool_core_threads WHERE {})", self.predecessor()),
        }
    }

    /// Changes the row on `condition`, and gives a row if it did. A trigger deletes a deleted thread's entries.
    pub(super) fn write(&self, s: &mut Statement, writers: &Writers, condition: &str) -> String {
        let (Self { id, life, revision, .. }, predecessor) = (self, self.predecessor());
        let ThreadChange::Save { row, head, .. } = self.change else {
            return format!("DELETE FROM tool_core_threads WHERE {predecessor} AND {condition} RETURNING revision");
        };
        let (saved, run, head) = (s.bind(row.saved.unix_millis()), s.bind(&*row.run), s.bind(&**head));
        let Writers { token, later } = writers;
        if !self.is_new() {
            return format!(
                "UPDATE tool_core_threads SET revision = {revision}, saved = {saved}, run = {run}, head = {head}, \
                 writers = {later} WHERE {predecessor} AND {condition} RETURNING revision"
            );
        }
        let ThreadKey { tenant, owner, name } = &row.key;
        let owner_key = s.bind(&*thread_id(tenant.as_deref(), owner, None));
        let (tenant, owner, name) = (s.bind(tenant.as_deref()), s.bind(&**owner), s.bind(&**name));
        format!(
            "INSERT INTO tool_core_threads \
             (id, owner_key, tenant, owner_id, name, life, revision, saved, run, writers, head) \
             SELECT {id}, {owner_key}, {tenant}, {owner}, {name}, {life}, {revision}, {saved}, {run}, {token}, {head} \
             WHERE {condition} ON CONFLICT (id) DO NOTHING RETURNING revision"
        )
    }

    /// Appends the new entries on the condition `won`.
    pub(super) fn entries(&self, s: &mut Statement, flavour: &Flavour, won: &str) -> Option<String> {
        let ThreadChange::Save { position, append, .. } = self.change else { return None };
        (!append.is_empty()).then(|| {
            let (first, rows) = (s.bind(number(*position)), (flavour.texts)(&s.bind_texts(append.iter().cloned())));
            format!(
                "INSERT INTO tool_core_thread_entries (thread, number, body) \
                 SELECT {}, {first} + key, value FROM {rows} WHERE {won}",
                self.id
            )
        })
    }
}

const COLUMNS: &str = "head, name, life, revision, saved, run";

pub(super) async fn load(
    database: &dyn Database,
    key: &ThreadKey,
    from: u64,
) -> Result<Option<StoredThread>, StoreError> {
    let mut s = Statement::in_lane(Lane::Tenant(key.tenant.clone()));
    let (id, from) = (s.bind(&*key.id()), s.bind(number(from)));
    // One statement reads the row, as number -1, and the entries, so they are of one revision.
    s.sql = format!(
        "SELECT CAST(-1 AS BIGINT), {COLUMNS} FROM tool_core_threads WHERE id = {id} UNION ALL \
         SELECT number, body, NULL, NULL, NULL, NULL, NULL FROM tool_core_thread_entries \
         WHERE thread = {id} AND number >= {from}"
    );
    let mut rows: Vec<_> = database.fetch(s).await?.into_iter().map(|mut row| (row.integer::<i64>(), row)).collect();
    rows.sort_by_key(|(number, _)| *number);
    let mut rows = rows.into_iter();
    let Some((number, row)) = rows.next() else { return Ok(None) };
    let thread = read(row, key.tenant.as_deref(), &key.owner).filter(|_| number == Some(-1));
    match (thread, rows.map(|(_, mut row)| row.text()).collect()) {
        (Some(thread), Some(entries)) => Ok(Some(StoredThread { entries, ..thread })),
        _ => Err(StoreError::new(format!("thread {:?} is corrupt, and was left as it is", key.name))),
    }
}

pub(super) async fn list(database: &dyn Database, query: &ThreadQuery) -> Result<Vec<StoredThread>, StoreError> {
    let (tenant, owner) = (query.tenant.as_deref(), &query.owner);
    let mut s = Statement::walking(Lane::Tenant(query.tenant.clone()));
    let (owner_key, limit) = (s.bind(&*thread_id(tenant, owner, None)), s.bind(i64::from(query.limit)));
    let later = query.after.as_ref().map_or_else(String::new, |(saved, name)| {
        format!(" AND (saved, name) < ({}, {})", s.bind(saved.unix_millis()), s.bind(&**name))
    });
    s.sql = format!(
        "SELECT {COLUMNS} FROM tool_core_threads WHERE owner_key = {owner_key}{later} \
         ORDER BY saved DESC, name DESC LIMIT {limit}"
    );
    let rows = database.fetch(s).await?;
    let fetched = rows.len();
    let threads: Vec<_> = rows.into_iter().filter_map(|row| read(row, tenant, owner)).collect();
    if threads.len() < fetched {
        tracing::error!(rows = fetched - threads.len(), "`tool_core_threads` has corrupt rows, which are not listed");
    }
    Ok(threads)
}

fn read(mut row: Row, tenant: Option<&str>, owner: &str) -> Option<StoredThread> {
    let head = row.text()?;
    let row = ThreadRow {
        key: ThreadKey { tenant: tenant.map(str::to_owned), owner: owner.to_owned(), name: row.text()? },
        life: row.text()?,
        revision: row.integer()?,
        saved: Timestamp::from_unix_millis(row.integer()?),
        run: row.text()?,
    };
    Some(StoredThread { row, head, entries: Vec::new() })
}
