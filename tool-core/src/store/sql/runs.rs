//! Reading and purging runs.

use super::value::{Row, Statement, escape};
use super::{Database, Flavour};
use crate::store::search::{self, Term};
use crate::store::{Phase, RunQuery, StoreError, StoredRun, Tenants};
use crate::support::Timestamp;

/// The most runs that one statement reads.
const READ_AT_ONCE: usize = 256;

/// The most runs that one statement deletes, so that other writers get their turn.
const PURGED_AT_ONCE: usize = 1000;

/// A state is in the run's row if it was saved whole, and else in its pieces. One statement reads both, so they are
/// of one revision.
fn select(brief: bool) -> String {
    let only = if brief { " AND transcript = 0" } else { "" };
    format!(
        "SELECT id, owner_id, tenant, search_keys, revision, phase, saved, state || coalesce((\
             SELECT string_agg(body, '' ORDER BY number) FROM tool_core_pieces WHERE run = tool_core_runs.id{only}\
         ), '') FROM tool_core_runs"
    )
}

pub(super) async fn load(database: &dyn Database, id: &str) -> Result<Option<StoredRun>, StoreError> {
    let statement = Statement::build(|s| format!("{} WHERE id = {}", select(false), s.bind(id)));
    match database.fetch(statement).await?.pop().map(read) {
        None => Ok(None),
        Some(Some(Found::Run(run) | Found::Keyless(run))) => Ok(Some(run)),
        Some(_) => Err(StoreError::new(format!("run {id:?} cannot be read and was left as it is: its row is corrupt"))),
    }
}

pub(super) async fn list(database: &dyn Database, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
    let Flavour { elements, among, .. } = database.flavour();
    let (limit, mut runs) = (query.limit as usize, Vec::new());
    let (mut after, mut count) = (query.after.clone(), i64::from(query.limit));
    while runs.len() < limit {
        let Candidates { ids, is_last } = candidates(database, query, &after, count).await?;
        for ids in ids.chunks(READ_AT_ONCE) {
            let mut s = Statement::default();
            let ids = elements(&s.bind_json(&ids.iter().map(|id| [escape(id)]).collect::<Vec<_>>())?);
            let wanted = among(&format!("SELECT value ->> 0 FROM {ids}"));
            s.sql = format!("{} WHERE id {wanted} ORDER BY id", select(query.brief));
            runs.extend(database.fetch(s).await?.into_iter().filter_map(|row| read(row)?.listed_for(query)));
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
    let mut by_term = Vec::new();
    for term in search::terms_for(query, &query.keys) {
        by_term.push(Candidates::fetch(database, filed_under(term, after, count), count).await?);
    }
    // Any of them would do. The one that reaches furthest has the fewest runs to pass over.
    let Some(mut found) = by_term.into_iter().max_by(|a, b| a.reach().cmp(&b.reach())) else {
        return Candidates::fetch(database, in_phase(query, after, count), count).await;
    };
    if !query.keys.is_empty()
        && query.tenants.includes(None)
        && let Some(&term) = search::terms_for(query, &[search::UNKNOWN_KEYS.to_owned()]).first()
    {
        found = found.merge(Candidates::fetch(database, filed_under(term, after, count), count).await?);
    }
    Ok(found)
}

// Both statements compare pairs. With a plain `phase = $1 ORDER BY id` a planner could walk the index of ids instead,
// and as waiting runs are the newest, that would read every ended run first.

fn filed_under(term: Term, after: &str, count: i64) -> Statement {
    Statement::build(|s| {
        let (term, after, count) = (s.bind(term), s.bind(after), s.bind(count));
        format!(
            "SELECT run FROM tool_core_search WHERE (term, run) > ({term}, {after}) AND term <= {term} \
             ORDER BY term, run LIMIT {count}"
        )
    })
}

fn in_phase(query: &RunQuery, after: &str, count: i64) -> Statement {
    Statement::build(|s| {
        let (phase, after, count) = (s.bind(query.phase.as_str()), s.bind(after), s.bind(count));
        let owned = query.owner.as_deref().map(|owner| format!(" AND owner_id = {}", s.bind(owner)));
        let (owned, scoped) = (owned.unwrap_or_default(), s.scope("tenant", &query.tenants));
        format!(
            "SELECT id FROM tool_core_runs WHERE (phase, id) > ({phase}, {after}) AND phase <= {phase}{owned}{scoped} \
             ORDER BY phase, id LIMIT {count}"
        )
    })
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

    /// Greater for those that account for more runs.
    fn reach(&self) -> (bool, Option<&String>) {
        (self.is_last, self.ids.last().filter(|_| !self.is_last))
    }

    /// The ids of both, as far as both reach.
    fn merge(self, other: Self) -> Self {
        let (mut near, far) = if self.reach() <= other.reach() { (self, other) } else { (other, self) };
        let end = near.ids.last().cloned();
        near.ids.extend(far.ids.into_iter().filter(|id| near.is_last || Some(id) <= end.as_ref()));
        near.ids.sort_unstable();
        near.ids.dedup();
        near
    }
}

enum Found {
    Run(StoredRun),
    /// Last saved in version 1 of the tables, which had no keys.
    Keyless(StoredRun),
    Corrupt {
        id: String,
        owner: Option<String>,
        tenant: Option<Option<String>>,
    },
}

/// `None` if not even the id can be read.
fn read(mut row: Row) -> Option<Found> {
    let (id, owner, tenant) = (row.text()?, row.nullable_text(), row.nullable_text());
    let mut rest = || {
        let (keys, revision, phase) = (row.nullable_text()?, row.integer()?, row.name()?);
        let saved = Timestamp::from_unix_millis(row.integer()?);
        let run = StoredRun::new(id.clone(), revision, phase, owner.clone()?, saved, row.text()?);
        let run = StoredRun { tenant: tenant.clone()?, ..run };
        Some(match keys {
            Some(keys) => Found::Run(StoredRun { keys: serde_json::from_str(&keys).ok()?, ..run }),
            None => Found::Keyless(run),
        })
    };
    Some(rest().unwrap_or_else(|| Found::Corrupt { id, owner: owner.flatten(), tenant }))
}

impl Found {
    fn listed_for(self, query: &RunQuery) -> Option<StoredRun> {
        match self {
            Self::Run(run) => search::matches(query, &run).then_some(run),
            Self::Keyless(run) => search::matches_but_for_keys(query, &run).then_some(run),
            // Listed without a state, so that the loop reports it and goes on to the others.
            Self::Corrupt { id, owner, tenant } => {
                let is_meant = match &tenant {
                    Some(tenant) => query.tenants.includes(tenant.as_deref()),
                    None => query.tenants == Tenants::All,
                };
                let run = StoredRun::new(id, 0, query.phase, owner, Timestamp::from_unix_millis(0), String::new());
                is_meant.then(|| StoredRun { tenant: tenant.flatten(), ..run })
            }
        }
    }
}

pub(super) async fn purge(database: &dyn Database, tenants: &Tenants, before: Timestamp) -> Result<u64, StoreError> {
    let mut purged = 0;
    for phase in Phase::PURGEABLE {
        // Each batch starts where the last ended, and so does not pass over other tenants' runs again.
        let mut from = i64::MIN;
        loop {
            let statement = Statement::build(|s| {
                let (phase, from, before) = (s.bind(phase.as_str()), s.bind(from), s.bind(before.unix_millis()));
                let scoped = s.scope("tenant", tenants);
                let batch = (database.flavour().among)(&format!(
                    "SELECT id FROM tool_core_runs WHERE phase = {phase} AND saved >= {from} AND saved < {before}\
                     {scoped} ORDER BY saved LIMIT {PURGED_AT_ONCE}"
                ));
                // The conditions are checked again on a run that was approved while this waited for its lock. As
                // expressions, they leave the planner no index but that of ids.
                format!(
                    "DELETE FROM tool_core_runs WHERE id {batch} AND phase || '' = {phase} AND saved + 0 < {before} \
                     RETURNING saved"
                )
            });
            let deleted = database.fetch(statement).await?;
            if deleted.is_empty() {
                break;
            }
            purged += deleted.len() as u64;
            from = deleted.into_iter().filter_map(|mut row| row.integer()).fold(from, i64::max);
        }
    }
    Ok(purged)
}
