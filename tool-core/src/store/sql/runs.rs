//! The statements on `tool_core_runs`.

use super::Database;
use super::value::Row;
use crate::store::{Phase, RunQuery, StoreError, StoredRun};
use crate::support::Timestamp;

const INSERT: &str = "INSERT INTO tool_core_runs (id, revision, phase, owner, saved, state) \
    VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING RETURNING revision";

const ADVANCE: &str = "UPDATE tool_core_runs SET revision = $2, phase = $3, owner = $4, saved = $5, state = $6 \
    WHERE id = $1 AND revision = $2 - 1 RETURNING revision";

const LOAD: &str = "SELECT id, owner, revision, phase, saved, state FROM tool_core_runs WHERE id = $1";

// With a plain `phase = $1 ORDER BY id` a planner could walk the index of ids instead. Pending runs are the
// newest, so that would read every ended run first.
const LIST: &str = "SELECT id, owner, revision, phase, saved, state FROM tool_core_runs \
    WHERE (phase, id) > ($1, $2) AND phase <= $1 ORDER BY phase, id LIMIT $3";

const LIST_OWNED: &str = "SELECT id, owner, revision, phase, saved, state FROM tool_core_runs \
    WHERE owner = $4 AND (phase, id) > ($1, $2) AND phase <= $1 ORDER BY phase, id LIMIT $3";

// In batches, so that other writers get their turn. The outer condition is checked again on a run that
// was approved while this waited for its lock.
const PURGE: &str = "DELETE FROM tool_core_runs WHERE phase = $1 AND saved < $2 \
    AND id IN (SELECT id FROM tool_core_runs WHERE phase = $1 AND saved < $2 LIMIT 1000) RETURNING revision";

impl dyn Database {
    pub(in crate::store) async fn save(&self, run: &StoredRun) -> Result<bool, StoreError> {
        let Ok(revision @ 1..) = i64::try_from(run.revision) else { return Ok(false) };
        let columns = vec![
            run.id.as_str().into(),
            revision.into(),
            run.phase.as_str().into(),
            run.owner.as_deref().into(),
            run.saved.unix_millis().into(),
            run.state.as_str().into(),
        ];
        Ok(!self.fetch(if revision == 1 { INSERT } else { ADVANCE }, columns).await?.is_empty())
    }

    pub(in crate::store) async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        let Some(mut row) = self.fetch(LOAD, vec![id.into()]).await?.pop() else { return Ok(None) };
        let corrupt =
            || StoreError::new(format!("run {id:?} cannot be read and was left as it is: its row is corrupt"));
        let (id, owner) = row.text().zip(row.nullable_text()).ok_or_else(corrupt)?;
        read_rest(&id, &owner, row).map(Some).ok_or_else(corrupt)
    }

    pub(in crate::store) async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        let sql = if query.owner.is_some() { LIST_OWNED } else { LIST };
        let mut nameless = 0;
        loop {
            let limit = i64::from(query.limit) + nameless;
            let mut parameters = vec![query.phase.as_str().into(), query.after.as_str().into(), limit.into()];
            parameters.extend(query.owner.as_deref().map(Into::into));
            let rows = self.fetch(sql, parameters).await?;
            let fetched = rows.len();
            let mut runs: Vec<_> = rows.into_iter().filter_map(|row| read_listed(row, query.phase)).collect();
            // No page can follow on from an id that is not text, so such rows are passed over.
            nameless = (fetched - runs.len()) as i64;
            if (fetched as i64) < limit || runs.len() >= query.limit as usize {
                if nameless > 0 {
                    tracing::error!(rows = nameless, "`tool_core_runs` has corrupt ids; their rows are not listed");
                }
                runs.truncate(query.limit as usize);
                return Ok(runs);
            }
        }
    }

    pub(in crate::store) async fn purge(&self, before: Timestamp) -> Result<u64, StoreError> {
        let mut purged = 0;
        for phase in [Phase::Suspended, Phase::Ended] {
            while let batch @ 1.. =
                self.fetch(PURGE, vec![phase.as_str().into(), before.unix_millis().into()]).await?.len()
            {
                purged += batch as u64;
            }
        }
        Ok(purged)
    }
}

fn read_rest(id: &str, owner: &Option<String>, mut row: Row) -> Option<StoredRun> {
    let (revision, phase, saved) = (row.integer()?, row.name()?, Timestamp::from_unix_millis(row.integer()?));
    Some(StoredRun::new(id.to_owned(), revision, phase, owner.clone(), saved, row.text()?))
}

/// A corrupt row is listed without its state, so that the loop reports it and goes on to the others.
fn read_listed(mut row: Row, phase: Phase) -> Option<StoredRun> {
    let (id, owner) = (row.text()?, row.nullable_text());
    let whole = owner.as_ref().and_then(|owner| read_rest(&id, owner, row));
    whole.or_else(|| Some(StoredRun::new(id, 0, phase, owner.flatten(), Timestamp::from_unix_millis(0), String::new())))
}
