//! Reading runs, and renewing their signs of life.

use std::collections::BTreeMap;

use super::database::Database;
use super::flavour::Flavour;
use super::lanes::Lane;
use super::value::{Row, Statement, number};
use crate::store::search::{self, Term};
use crate::store::{Entry, RunQuery, RunRow, StoreError, StoredRun, Tenants};
use crate::support::Timestamp;

/// The most runs that one statement reads.
const READ_AT_ONCE: usize = 256;

pub(super) async fn load(database: &dyn Database, id: &str) -> Result<Option<StoredRun>, StoreError> {
    let statement = Statement::build(|s| select(&format!("= {}", s.bind(id)), Some("true")));
    match read(database.fetch(statement).await?).next() {
        None => Ok(None),
        Some(ReadRun::Whole(run)) => Ok(Some(run)),
        Some(_) => Err(StoreError::new(format!("run {id:?} cannot be read and was left as it is: its row is corrupt"))),
    }
}

pub(super) async fn list(database: &dyn Database, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
    let Flavour { texts, among, .. } = database.flavour();
    let (limit, mut runs) = (query.limit as usize, Vec::new());
    let (mut after, mut count) = (query.after.clone(), i64::from(query.limit));
    while runs.len() < limit {
        let Candidates { ids, is_last } = candidates(database, query, &after, count).await?;
        for ids in ids.chunks(READ_AT_ONCE) {
            let mut s = Statement::in_lane(Lane::of(&query.tenants));
            let wanted = among(&format!("SELECT value FROM {}", texts(&s.bind_texts(ids.iter().cloned()))));
            s.sql = select(&wanted, query.entries.then_some("transcript = 0"));
            runs.extend(read(database.fetch(s).await?).filter_map(|found| found.listed_for(query)));
            if runs.len() >= limit {
                break;
            }
        }
        if is_last {
            break;
        }
        after = ids.into_iter().next_back().unwrap_or(after);
        count = count.saturating_mul(2);
    }
    runs.truncate(limit);
    Ok(runs)
}

pub(super) async fn count(database: &dyn Database, query: &RunQuery) -> Result<u64, StoreError> {
    let terms = search::terms_for(query);
    if terms.is_empty() && !query.keys.is_empty() {
        return count_by_listing(database, query).await;
    }
    let mut s = Statement::in_lane(Lane::of(&query.tenants));
    let (phase, after) = (s.bind(query.phase.as_str()), s.bind(&*query.after));
    let filter = format!("phase = {phase}{}", filter(&mut s, database.flavour(), query));
    let matching = match terms.split_first() {
        None => format!("SELECT 1 FROM tool_core_runs WHERE {filter} AND id > {after}"),
        Some((first, others)) => {
            let also_filed = |term: &Term| {
                let term = s.bind(*term);
                format!(" AND (SELECT true FROM tool_core_search WHERE term = {term} AND run = filed.run)")
            };
            let others: String = others.iter().map(also_filed).collect();
            format!(
                "SELECT 1 FROM tool_core_search AS filed WHERE term = {} AND run > {after}{others} \
                 AND (SELECT {filter} FROM tool_core_runs WHERE id = filed.run)",
                s.bind(*first)
            )
        }
    };
    s.sql = format!("SELECT count(*) FROM ({matching} LIMIT {}) AS matching", s.bind(number(query.count_up_to)));
    let counted = database.fetch(s).await?.pop().and_then(|mut row| row.integer());
    counted.ok_or_else(|| StoreError::new("the database gave no count"))
}

/// Running and ended runs are not filed under their keys, so each one's keys must be read.
async fn count_by_listing(database: &dyn Database, query: &RunQuery) -> Result<u64, StoreError> {
    let (mut query, mut count) = (RunQuery { limit: READ_AT_ONCE as u32, entries: false, ..query.clone() }, 0);
    while count < query.count_up_to
        && let page @ [.., last] = &list(database, &query).await?[..]
    {
        count += page.len() as u64;
        query.after.clone_from(&last.row.id);
    }
    Ok(count.min(query.count_up_to))
}

pub(super) async fn renew(database: &dyn Database, id: &str, due: Timestamp) -> Result<Option<u64>, StoreError> {
    let mut s = Statement::in_lane(Lane::Renewals);
    s.sql = format!(
        "UPDATE tool_core_runs SET due = CASE WHEN due IS NOT NULL THEN {} END WHERE id = {} RETURNING revision",
        s.bind(due.unix_millis()),
        s.bind(id)
    );
    Ok(database.write(s).await?.pop().and_then(|mut row| row.integer()))
}

/// What to append to a condition on `tool_core_runs` for all of `query` but its phase, its keys and its page.
fn filter(s: &mut Statement, flavour: &Flavour, query: &RunQuery) -> String {
    let mut filter = s.scope("tenant", &query.tenants);
    filter.extend(query.owner.as_deref().map(|owner| format!(" AND owner_id = {}", s.bind(owner))));
    filter.extend(query.due_by.map(|time| format!(" AND due <= {}", s.bind(time.unix_millis()))));
    // One condition for each word: as a list in one parameter, SQLite would parse them again for every run.
    let find = flavour.find_text;
    filter.extend(query.containing.iter().map(|word| format!(" AND {find}(summary, {}) > 0", s.bind(&**word))));
    filter
}

/// Ids in order. Every run that matches, up to the last of them, is among them.
struct Candidates {
    ids: Vec<String>,
    /// Whether no run matches after them.
    is_last: bool,
}

async fn candidates(
    database: &dyn Database,
    query: &RunQuery,
    after: &str,
    count: i64,
) -> Result<Candidates, StoreError> {
    let flavour = database.flavour();
    let mut by_term = Vec::new();
    for term in search::terms_for(query) {
        by_term.push(Candidates::fetch(database, filed_under(term, flavour, query, after, count), count).await?);
    }
    // Any of them would do. The one that reaches furthest has the fewest runs to pass over.
    match by_term.into_iter().max_by(|a, b| a.reach().cmp(&b.reach())) {
        Some(found) => Ok(found),
        None => Candidates::fetch(database, in_phase(flavour, query, after, count), count).await,
    }
}

// Both statements compare pairs. With a plain `phase = $1 ORDER BY id` a planner could walk the index of ids instead,
// and as waiting runs are the newest, that would read every ended run first.

fn filed_under(term: Term, flavour: &Flavour, query: &RunQuery, after: &str, count: i64) -> Statement {
    let mut s = Statement::walking(Lane::of(&query.tenants));
    let (term, after, count) = (s.bind(term), s.bind(after), s.bind(count));
    let filtered = match query.containing.is_empty() && query.due_by.is_none() {
        true => String::new(),
        false => format!(" AND (SELECT true{} FROM tool_core_runs WHERE id = run)", filter(&mut s, flavour, query)),
    };
    s.sql = format!(
        "SELECT run FROM tool_core_search WHERE (term, run) > ({term}, {after}) AND term <= {term}{filtered} \
         ORDER BY term, run LIMIT {count}"
    );
    s
}

fn in_phase(flavour: &Flavour, query: &RunQuery, after: &str, count: i64) -> Statement {
    let lane = Lane::of(&query.tenants);
    let mut s = if query.due_by.is_some() { Statement::in_lane(lane) } else { Statement::walking(lane) };
    let (phase, after, count) = (s.bind(query.phase.as_str()), s.bind(after), s.bind(count));
    let filter = filter(&mut s, flavour, query);
    let (range, order) = match query.due_by {
        // Few runs are due. As an expression, the id leaves the planner no index but theirs.
        Some(_) => (format!("phase = {phase} AND id || '' > {after}"), "id || ''"),
        None => (format!("(phase, id) > ({phase}, {after}) AND phase <= {phase}"), "phase, id"),
    };
    s.sql = format!("SELECT id FROM tool_core_runs WHERE {range}{filter} ORDER BY {order} LIMIT {count}");
    s
}

impl Candidates {
    async fn fetch(database: &dyn Database, statement: Statement, count: i64) -> Result<Self, StoreError> {
        let rows = database.fetch(statement).await?;
        let fetched = rows.len();
        // No page can follow on from an id that is not text, so such rows are passed over.
        let ids: Vec<_> = rows.into_iter().filter_map(|mut row| row.text()).collect();
        if ids.len() < fetched {
            tracing::error!(rows = fetched - ids.len(), "`tool_core_runs` has corrupt ids; their rows are not listed");
        }
        Ok(Self { ids, is_last: (fetched as i64) < count })
    }

    /// How far the ids go: to the very end, or else to the last of them.
    fn reach(&self) -> (bool, Option<&String>) {
        (self.is_last, self.ids.last().filter(|_| !self.is_last))
    }
}

/// The number under which [`select`] gives a run's own row.
const OWN_ROW: i64 = -1;

/// The rows of the runs whose id is `wanted`, and their entries that meet a condition. One statement reads both, so
/// they are of one revision.
fn select(wanted: &str, entries: Option<&str>) -> String {
    let entries = entries.map_or_else(String::new, |condition| {
        format!(
            " UNION ALL SELECT run, number, body, transcript, NULL, NULL, NULL, NULL, NULL, NULL \
             FROM tool_core_pieces WHERE run {wanted} AND {condition}"
        )
    });
    format!(
        "SELECT id, CAST({OWN_ROW} AS BIGINT), head, revision, owner_id, tenant, search_keys, phase, saved, due \
         FROM tool_core_runs WHERE id {wanted}{entries}"
    )
}

enum ReadRun {
    Whole(StoredRun),
    Corrupt { id: String, owner: Option<String>, tenant: Option<Option<String>> },
}

/// The runs in the rows of a [`select`], in the order of their ids.
fn read(rows: Vec<Row>) -> impl Iterator<Item = ReadRun> {
    let mut by_run = BTreeMap::<String, BTreeMap<i64, Row>>::new();
    for mut row in rows {
        if let Some((id, number)) = row.text().zip(row.integer()) {
            by_run.entry(id).or_default().insert(number, row);
        }
    }
    by_run.into_iter().filter_map(|(id, mut rows)| Some(read_run(id, rows.remove(&OWN_ROW)?, rows)))
}

fn read_run(id: String, mut row: Row, entries: BTreeMap<i64, Row>) -> ReadRun {
    let (head, revision, owner, tenant) = (row.text(), row.integer(), row.nullable_text(), row.nullable_text());
    let entry = |mut row: Row| Some(Entry { body: row.text()?, transcript: row.integer::<i64>()? != 0 });
    let whole = || {
        let row = RunRow {
            id: id.clone(),
            revision: revision?,
            owner: owner.clone()?,
            tenant: tenant.clone()?,
            keys: row.nullable_text()?.map_or(Some(Vec::new()), |keys| serde_json::from_str(&keys).ok())?,
            phase: row.name()?,
            saved: Timestamp::from_unix_millis(row.integer()?),
            due: row.integer().map(Timestamp::from_unix_millis),
            summary: String::new(),
        };
        Some(StoredRun { row, head: head?, entries: entries.into_values().map(entry).collect::<Option<_>>()? })
    };
    whole().map_or_else(|| ReadRun::Corrupt { id, owner: owner.flatten(), tenant }, ReadRun::Whole)
}

impl ReadRun {
    fn listed_for(self, query: &RunQuery) -> Option<StoredRun> {
        let (id, owner, tenant) = match self {
            Self::Whole(run) => return search::matches(query, &run.row).then_some(run),
            Self::Corrupt { id, owner, tenant } => (id, owner, tenant),
        };
        let is_meant = match &tenant {
            Some(tenant) => query.tenants.includes(tenant.as_deref()),
            None => query.tenants == Tenants::All,
        };
        // It is listed without a head, so that the loop reports it and goes on to the others.
        let row = RunRow {
            id,
            revision: 0,
            phase: query.phase,
            owner,
            tenant: tenant.flatten(),
            saved: Timestamp::from_unix_millis(0),
            due: None,
            keys: Vec::new(),
            summary: String::new(),
        };
        is_meant.then(|| StoredRun { row, head: String::new(), entries: Vec::new() })
    }
}
