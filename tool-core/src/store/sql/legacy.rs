//! Reads the runs that versions 1 and 2 of the tables hold, once, while they are migrated to version 3.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::engine::SqlSession;
use super::fault::failure;
use super::flavour::Flavour;
use super::threads::Swap;
use super::value::{Row, Statement, Writers};
use crate::store::{Phase, RunRow, StoreError, ThreadChange, ThreadKey, ThreadRow, search};
use crate::support::Timestamp;

const SUMMARY_BYTES: usize = 16 << 10;

/// Version 2 kept a state in pieces that join into one JSON text. Version 1 kept it whole.
pub(super) const JOIN_PIECES: &str = "UPDATE tool_core_runs SET head = head || (
    SELECT string_agg(body, '' ORDER BY number) FROM tool_core_pieces WHERE run = tool_core_runs.id
) WHERE id IN (SELECT run FROM tool_core_pieces);
DELETE FROM tool_core_pieces;";

/// Gives each open run its keys, terms and summary, and each transcript that was kept its thread.
///
/// A row that cannot be read is passed over. It is reported when it is listed.
pub(super) async fn adopt_old_runs(session: &mut dyn SqlSession, flavour: &Flavour) -> Result<(), StoreError> {
    // Inside a JSON string the quotes would be escaped, so this text can only be the field itself.
    let select = format!(
        "SELECT id, phase, owner_id, tenant, saved, search_keys FROM tool_core_runs \
         WHERE phase <> 'ended' OR {}(head, '\"keepTranscript\":true') > 0",
        flavour.find_text
    );
    for row in session.fetch(&Statement::build(|_| select)).await.map_err(failure)? {
        let Some((mut run, has_keys)) = read_row(row) else { continue };
        if run.phase == Phase::Ended {
            add_thread(session, &run).await?;
            continue;
        }
        let state = load_state(session, &run.id).await?;
        if !has_keys {
            run.keys = state.keys();
        }
        run.summary = state.summary(&run);
        file(session, flavour, &run).await?;
        // A run that ended with an unknown write is in the phase `Unsettled`.
        if state.keep_transcript && state.ended.is_some() {
            add_thread(session, &run).await?;
        }
    }
    Ok(())
}

/// Also tells whether the row has keys, which those of version 1 have not.
fn read_row(mut row: Row) -> Option<(RunRow, bool)> {
    let (id, phase, owner, tenant) = (row.text()?, row.name()?, row.nullable_text()?, row.nullable_text()?);
    let saved = Timestamp::from_unix_millis(row.integer()?);
    let stored_keys = row.nullable_text()?;
    let keys = stored_keys.as_deref().map_or(Some(Vec::new()), |keys| serde_json::from_str(keys).ok())?;
    let run = RunRow { id, revision: 0, phase, owner, tenant, saved, due: None, keys, summary: String::new() };
    Some((run, stored_keys.is_some()))
}

async fn load_state(session: &mut dyn SqlSession, id: &str) -> Result<IndexedState, StoreError> {
    let select = Statement::build(|s| format!("SELECT head FROM tool_core_runs WHERE id = {}", s.bind(id)));
    let head = session.fetch(&select).await.map_err(failure)?.pop().and_then(|mut row| row.text());
    Ok(head.and_then(|head| serde_json::from_str(&head).ok()).unwrap_or_default())
}

async fn file(session: &mut dyn SqlSession, flavour: &Flavour, run: &RunRow) -> Result<(), StoreError> {
    let mut update = Statement::default();
    let (id, keys, summary) = (update.bind(&*run.id), update.bind_json(&run.keys)?, update.bind(&*run.summary));
    update.sql = format!("UPDATE tool_core_runs SET search_keys = {keys}, summary = {summary} WHERE id = {id}");
    session.fetch(&update).await.map_err(failure)?;

    // Version 2 filed a keyless run under terms that no search asks for now. Its next commit removes them.
    let mut insert = Statement::default();
    let (id, terms) = (insert.bind(&*run.id), (flavour.elements)(&insert.bind_json(&search::terms_of(run))?));
    insert.sql = format!(
        "INSERT INTO tool_core_search (term, run) SELECT CAST(value AS BIGINT), {id} FROM {terms} WHERE true \
         ON CONFLICT DO NOTHING"
    );
    session.fetch(&insert).await.map(drop).map_err(failure)
}

/// The thread is named by the run's id, and is empty: its history stays in the run's head until it is continued.
async fn add_thread(session: &mut dyn SqlSession, run: &RunRow) -> Result<(), StoreError> {
    let Some(owner) = run.owner.clone() else { return Ok(()) };
    let key = ThreadKey { tenant: run.tenant.clone(), owner, name: run.id.clone() };
    let row = ThreadRow { key, life: run.id.clone(), revision: 1, saved: run.saved, run: run.id.clone() };
    let change = ThreadChange::Save { row, head: String::new(), position: 0, append: Vec::new() };
    let no_writers = Writers { token: "''".to_owned(), later: String::new() };
    let insert = Statement::build(|s| Swap::new(s, &change).write(s, &no_writers, "true"));
    session.fetch(&insert).await.map(drop).map_err(failure)
}

/// As much of run formats 1 and 2 as the migration needs.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct IndexedState {
    ended: Option<IgnoredAny>,
    keep_transcript: bool,
    metadata: BTreeMap<String, String>,
    unknown_writes: Vec<IndexedWrite>,
    turn: Option<IndexedTurn>,
}

#[derive(Deserialize)]
struct IndexedWrite {
    tool: String,
}

#[derive(Deserialize)]
struct IndexedTurn {
    batch: Vec<IndexedSlot>,
}

#[derive(Deserialize)]
struct IndexedSlot {
    call: OldCall,
    stage: Value,
}

#[derive(Deserialize)]
struct OldCall {
    name: String,
    arguments: String,
}

impl IndexedState {
    fn slots(&self) -> impl Iterator<Item = &IndexedSlot> {
        self.turn.iter().flat_map(|turn| &turn.batch)
    }

    /// A version 1 run has no metadata, so its keys are the tools that wait or whose outcome is unknown.
    fn keys(&self) -> Vec<String> {
        let is_open =
            |slot: &&IndexedSlot| slot.stage["waiting"].is_object() || slot.stage["started"] == "nonIdempotentWrite";
        let open = self.slots().filter(is_open).map(|slot| &slot.call.name);
        let tools = open.chain(self.unknown_writes.iter().map(|write| &write.tool));
        let mut keys: Vec<_> = tools.map(|tool| format!("tool:{tool}")).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// What an approver is shown of the run. Arguments come last, since they may not fit.
    fn summary(&self, run: &RunRow) -> String {
        let waiting: Vec<_> = self.slots().filter(|slot| slot.stage["waiting"].is_object()).collect();
        if waiting.is_empty() {
            return String::new();
        }
        let mut parts = vec![run.id.as_str()];
        parts.extend(run.owner.as_deref());
        parts.extend(waiting.iter().map(|slot| slot.call.name.as_str()));
        parts.extend(self.metadata.values().map(String::as_str));
        parts.extend(waiting.iter().filter_map(|slot| slot.stage["waiting"]["preview"].as_str()));
        parts.extend(waiting.iter().map(|slot| slot.call.arguments.as_str()));
        let mut summary = parts.join("\n").to_lowercase();
        summary.truncate(summary.floor_char_boundary(SUMMARY_BYTES));
        summary
    }
}
