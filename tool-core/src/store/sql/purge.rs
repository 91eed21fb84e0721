//! Deleting by age, in batches, so that other writers get their turn.

use super::database::Database;
use super::lanes::Lane;
use super::value::Statement;
use crate::store::{Phase, StoreError, Tenants};
use crate::support::Timestamp;

const RUNS_AT_ONCE: usize = 1000;

/// A thread takes all its entries along.
const THREADS_AT_ONCE: usize = 100;

pub(super) async fn purge(database: &dyn Database, tenants: &Tenants, before: Timestamp) -> Result<u64, StoreError> {
    let mut purged = 0;
    for phase in Phase::PURGEABLE {
        let condition = format!("phase = '{phase}'");
        let again = format!("phase || '' = '{phase}'");
        let runs = Old { table: "tool_core_runs", condition: &condition, again: &again, at_once: RUNS_AT_ONCE };
        purged += runs.delete(database, tenants, before).await?;
    }
    let condition = "(SELECT 1 FROM tool_core_runs WHERE tool_core_runs.id = tool_core_threads.run) IS NULL";
    let threads = Old { table: "tool_core_threads", condition, again: "true", at_once: THREADS_AT_ONCE };
    threads.delete(database, tenants, before).await?;
    Ok(purged)
}

/// The rows of a table that a purge may take, once they are old enough.
struct Old<'a> {
    table: &'static str,
    condition: &'a str,
    /// What is checked again, beside its age, of a row that was changed while the purge waited for its lock. It is
    /// written as an expression, which leaves the planner no index but that of ids.
    again: &'a str,
    at_once: usize,
}

impl Old<'_> {
    async fn delete(&self, database: &dyn Database, tenants: &Tenants, before: Timestamp) -> Result<u64, StoreError> {
        let Self { table, condition, again, at_once } = self;
        // Each batch starts where the last ended, and so does not pass over other tenants' rows again.
        let (mut count, mut oldest) = (0, i64::MIN);
        loop {
            let mut s = Statement::walking(Lane::of(tenants));
            let (from, before, scoped) = (s.bind(oldest), s.bind(before.unix_millis()), s.scope("tenant", tenants));
            let batch = (database.flavour().among)(&format!(
                "SELECT id FROM {table} WHERE {condition} AND saved >= {from} AND saved < {before}{scoped} \
                 ORDER BY saved LIMIT {at_once}"
            ));
            s.sql =
                format!("DELETE FROM {table} WHERE id {batch} AND {again} AND saved + 0 < {before} RETURNING saved");
            let deleted = database.write(s).await?;
            if deleted.is_empty() {
                return Ok(count);
            }
            count += deleted.len() as u64;
            oldest = deleted.into_iter().filter_map(|mut row| row.integer()).fold(oldest, i64::max);
        }
    }
}
