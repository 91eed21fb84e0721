//! Storing a revision of a run: the swap of its row, and what follows if that succeeds.

use std::sync::Arc;

use super::fault::retrying;
use super::value::{Statement, escape};
use super::{Database, Flavour, trail};
use crate::store::search::{self, Term};
use crate::store::{Commit, Piece, StoreError, StoredRun};

/// Each commit puts a random token of this length at the front of the row's `writers`.
const TOKEN_LENGTH: usize = 16;

/// How many tokens `writers` keeps. Others may move a run on before a commit whose answer was lost can ask.
const TOKENS_KEPT: usize = 32;

pub(super) async fn commit(database: &dyn Database, commit: &Commit) -> Result<bool, StoreError> {
    let Ok(revision @ 1..) = i64::try_from(commit.run.revision) else { return Ok(false) };
    let token = format!("{:016x}", getrandom::u64().map_err(|error| StoreError::new(error.to_string()))?);
    let write = Arc::new(plan(database.flavour(), commit, revision, &token)?);
    let mut was_repeated = false;
    let won = retrying(|repeated| {
        was_repeated = repeated;
        database.try_write(write.clone(), repeated)
    });
    // The swap lets no revision be stored twice, so a repeat may have lost to an earlier attempt of ours.
    Ok(won.await? || (was_repeated && wrote(database, &commit.run, &token).await?))
}

/// Whether this revision of `run` was stored with `token`.
async fn wrote(database: &dyn Database, run: &StoredRun, token: &str) -> Result<bool, StoreError> {
    let statement = Statement::build(|s| {
        format!("SELECT revision, writers FROM tool_core_runs WHERE id = {}", s.bind(run.id.as_str()))
    });
    let Some(mut row) = database.fetch(statement).await?.pop() else { return Ok(false) };
    let unknown = || StoreError::new(format!("after an outage, cannot tell whether run {:?} was saved", run.id));
    let (stored, writers) = row.integer::<u64>().zip(row.text()).ok_or_else(unknown)?;
    match stored.checked_sub(run.revision) {
        None => Ok(false),
        Some(later) if later >= TOKENS_KEPT as u64 => Err(unknown()),
        Some(later) => Ok(writers.as_bytes().chunks(TOKEN_LENGTH).nth(later as usize) == Some(token.as_bytes())),
    }
}

/// Gives a row if the commit won.
fn plan(flavour: &Flavour, commit: &Commit, revision: i64, token: &str) -> Result<Statement, StoreError> {
    let (state, pieces) = match commit.pieces.as_slice() {
        [Piece { key: Piece::WHOLE, text, .. }] => (text.as_str(), &[][..]),
        pieces => ("", pieces),
    };
    let mut s = Statement::default();
    let swap = swap(&mut s, &commit.run, revision, state, token)?;
    s.sql = if flavour.writes_in_with {
        let steps = consequences(&mut s, flavour, commit, pieces, "EXISTS (SELECT FROM won)")?;
        let steps: String = steps.iter().enumerate().map(|(n, step)| format!(", step_{n} AS ({step})")).collect();
        format!("WITH won AS ({swap}){steps} SELECT revision FROM won")
    } else {
        let (id, before) = (s.bind(commit.run.id.as_str()), s.bind(revision - 1));
        let will_win = format!("coalesce((SELECT revision FROM tool_core_runs WHERE id = {id}), 0) = {before}");
        let mut steps = consequences(&mut s, flavour, commit, pieces, &will_win)?;
        steps.push(swap);
        steps.join("; ")
    };
    Ok(s)
}

/// Gives a row if `run` was the next revision.
fn swap(s: &mut Statement, run: &StoredRun, revision: i64, state: &str, token: &str) -> Result<String, StoreError> {
    let (id, number, phase) = (s.bind(run.id.as_str()), s.bind(revision), s.bind(run.phase.as_str()));
    let (owner, tenant) = (s.bind(run.owner.as_deref()), s.bind(run.tenant.as_deref()));
    let (keys, saved) = (s.bind_json(&run.keys)?, s.bind(run.saved.unix_millis()));
    let (state, token, kept) = (s.bind(state), s.bind(token), TOKENS_KEPT * TOKEN_LENGTH);
    Ok(if revision == 1 {
        format!(
            "INSERT INTO tool_core_runs (id, revision, phase, owner_id, tenant, search_keys, saved, state, writers) \
             VALUES ({id}, {number}, {phase}, {owner}, {tenant}, {keys}, {saved}, {state}, {token}) \
             ON CONFLICT (id) DO NOTHING RETURNING revision"
        )
    } else {
        format!(
            "UPDATE tool_core_runs SET revision = {number}, phase = {phase}, owner_id = {owner}, tenant = {tenant}, \
             search_keys = {keys}, saved = {saved}, state = {state}, writers = substr({token} || writers, 1, {kept}) \
             WHERE id = {id} AND revision = {number} - 1 RETURNING revision"
        )
    })
}

/// The statements that go with a swap, each on the condition `won`. No two touch one row, so their order is free.
fn consequences(
    s: &mut Statement,
    flavour: &Flavour,
    commit: &Commit,
    pieces: &[Piece],
    won: &str,
) -> Result<Vec<String>, StoreError> {
    let Flavour { elements, among, .. } = flavour;
    let numbers = |list: String| among(&format!("SELECT CAST(value AS BIGINT) FROM {}", elements(&list)));
    let (id, is_new) = (s.bind(commit.run.id.as_str()), commit.run.revision == 1);
    let terms: Vec<Term> = search::terms_of(&commit.run);
    let mut steps = Vec::new();

    if !is_new && (commit.replace_all || !commit.removed.is_empty()) {
        let kept = s.bind_json(&pieces.iter().map(|piece| piece.key).collect::<Vec<_>>())?;
        let kept = format!("SELECT CAST(value AS BIGINT) FROM {}", elements(&kept));
        let only = match commit.replace_all {
            true => String::new(),
            false => format!(" AND number {}", numbers(s.bind_json(&commit.removed)?)),
        };
        steps.push(format!("DELETE FROM tool_core_pieces WHERE run = {id}{only} AND number NOT IN ({kept}) AND {won}"));
    }
    if !pieces.is_empty() {
        let rows = pieces.iter().map(|piece| (piece.key, u8::from(piece.transcript), escape(&piece.text)));
        let rows = elements(&s.bind_json(&rows.collect::<Vec<_>>())?);
        steps.push(format!(
            "INSERT INTO tool_core_pieces AS stored (run, number, transcript, body) \
             SELECT {id}, CAST(value ->> 0 AS BIGINT), CAST(value ->> 1 AS BIGINT), value ->> 2 FROM {rows} \
             WHERE {won} \
             ON CONFLICT (run, number) DO UPDATE SET transcript = excluded.transcript, body = excluded.body \
             WHERE stored.transcript <> excluded.transcript OR stored.body <> excluded.body"
        ));
    }
    let mut stale = String::new();
    if !terms.is_empty() {
        let terms = elements(&s.bind_json(&terms)?);
        stale = format!(" AND NOT term {}", among(&format!("SELECT CAST(value AS BIGINT) FROM {terms}")));
        steps.push(format!(
            "INSERT INTO tool_core_search (term, run) SELECT CAST(value AS BIGINT), {id} FROM {terms} WHERE {won} \
             ON CONFLICT DO NOTHING"
        ));
    }
    if !is_new {
        steps.push(format!("DELETE FROM tool_core_search WHERE run = {id}{stale} AND {won}"));
    }
    if !commit.records.is_empty() {
        steps.push(trail::insert(s, flavour, &commit.records, None, won)?);
    }
    Ok(steps)
}
