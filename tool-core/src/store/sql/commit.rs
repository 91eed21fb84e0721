//! Storing a commit: the swaps of its rows, and what follows if they succeed.

use std::sync::Arc;

use super::database::Database;
use super::fault::retrying;
use super::flavour::Flavour;
use super::lanes::Lane;
use super::value::{Statement, Writers, number};
use super::{threads, trail};
use crate::store::search::{self, Term};
use crate::store::{Commit, RunChange, StoreError, ThreadChange};
use crate::support::ids;

/// Each commit puts a random token of this length at the front of its rows' `writers`.
const TOKEN_LENGTH: usize = 16;

/// How many tokens `writers` keeps. Others may move a row on before a commit whose answer was lost can ask.
const TOKENS_KEPT: usize = 32;

/// What lets a commit recognise its own work after an outage.
struct Marks {
    /// For the `writers` of its rows.
    token: String,
    /// For the `writer` of its records, if no run's row vouches for them.
    writer: Option<String>,
}

pub(super) async fn commit(database: &dyn Database, commit: &Commit) -> Result<bool, StoreError> {
    let run = commit.run.as_ref().map(|change| &change.row);
    let thread = commit.thread.as_ref().map(ThreadChange::row);
    let mut revisions = run.map(|row| row.revision).into_iter().chain(thread.map(|row| row.revision));
    if !revisions.all(|revision| matches!(i64::try_from(revision), Ok(1..))) {
        return Ok(false);
    }
    if matches!(&commit.thread, Some(ThreadChange::Delete { row }) if row.revision == 1) {
        return Ok(false);
    }
    let tenant = run.map(|row| &row.tenant).or(thread.map(|row| &row.key.tenant));
    let Some(tenant) = tenant.or(commit.records.first().map(|record| &record.tenant)) else { return Ok(true) };

    let marks = Marks::new(commit).map_err(|error| StoreError::new(error.to_string()))?;
    let mut write = Statement::in_lane(Lane::Tenant(tenant.clone()));
    write.sql = plan(&mut write, database.flavour(), commit, &marks)?;
    let write = Arc::new(write);
    let mut was_repeated = false;
    let attempts = retrying(|repeated| {
        was_repeated = repeated;
        database.try_write(write.clone(), repeated)
    });
    let won = !attempts.await?.is_empty();
    // A swap lets no revision be stored twice, so a repeat may have lost to an earlier attempt of ours.
    Ok(won || (was_repeated && wrote(database, commit, &marks).await?))
}

impl Marks {
    fn new(commit: &Commit) -> Result<Self, getrandom::Error> {
        let needs_writer = commit.run.is_none() && !commit.records.is_empty();
        Ok(Self { token: format!("{:016x}", getrandom::u64()?), writer: needs_writer.then(ids::ordered).transpose()? })
    }
}

/// Whether an earlier attempt stored `commit`. It is all or nothing, so one part tells.
async fn wrote(database: &dyn Database, commit: &Commit, marks: &Marks) -> Result<bool, StoreError> {
    if let Some(writer) = &marks.writer {
        return trail::has_writer(database, writer).await;
    }
    let mut s = Statement::default();
    let (stored, revision) = match (&commit.run, &commit.thread) {
        (Some(RunChange { row, .. }), _) => (format!("tool_core_runs WHERE id = {}", s.bind(&*row.id)), row.revision),
        (None, Some(change)) => {
            let (id, life) = (s.bind(&*change.row().key.id()), s.bind(&*change.row().life));
            (format!("tool_core_threads WHERE id = {id} AND life = {life}"), change.row().revision)
        }
        (None, None) => return Ok(true),
    };
    s.sql = format!("SELECT revision, writers FROM {stored}");
    let Some(mut row) = database.fetch(s).await?.pop() else {
        // A deletion leaves no token. The thread is gone, which is all that it was to bring about.
        return Ok(commit.run.is_none() && matches!(commit.thread, Some(ThreadChange::Delete { .. })));
    };
    let unknown = || StoreError::new("after an outage, cannot tell whether a commit was stored");
    let (stored, writers) = row.integer::<u64>().zip(row.text()).ok_or_else(unknown)?;
    let token = marks.token.as_bytes();
    match stored.checked_sub(revision) {
        None => Ok(false),
        Some(later) if later >= TOKENS_KEPT as u64 => Err(unknown()),
        Some(later) => Ok(writers.as_bytes().chunks(TOKEN_LENGTH).nth(later as usize) == Some(token)),
    }
}

/// SQL that gives a row if the commit won.
fn plan(s: &mut Statement, flavour: &Flavour, commit: &Commit, marks: &Marks) -> Result<String, StoreError> {
    let token = s.bind(&*marks.token);
    let writers = Writers { later: format!("substr({token} || writers, 1, {})", TOKENS_KEPT * TOKEN_LENGTH), token };
    let run = commit.run.as_ref().map(|change| RunSwap::new(s, change));
    let thread = commit.thread.as_ref().map(|change| threads::Swap::new(s, change));
    let parts = CommitParts { flavour, commit, marks, writers, run, thread };
    match flavour.durably {
        Some(durably) => parts.as_one_statement(s, durably),
        None => parts.as_script(s),
    }
}

struct CommitParts<'a> {
    flavour: &'a Flavour,
    commit: &'a Commit,
    marks: &'a Marks,
    writers: Writers,
    run: Option<RunSwap<'a>>,
    thread: Option<threads::Swap<'a>>,
}

impl CommitParts<'_> {
    /// For PostgreSQL, where others write meanwhile. Two swaps cannot undo each other, so the run's row is locked
    /// first, the thread's swap decides, and the run's then cannot lose. A new run has no row to lock: if a rival
    /// inserts it meanwhile, the whole statement fails, and its repeat finds that run.
    fn as_one_statement(&self, s: &mut Statement, durably: &str) -> Result<String, StoreError> {
        const WON: &str = "EXISTS (SELECT FROM won)";
        let mut steps = self.consequences(s, WON)?;
        let decider = match (&self.run, &self.thread) {
            (Some(run), Some(thread)) => {
                steps.push(run.write(s, &self.writers, WON, "")?);
                thread.write(s, &self.writers, &run.is_next(" FOR UPDATE"))
            }
            (Some(run), None) => run.write(s, &self.writers, "true", " ON CONFLICT (id) DO NOTHING")?,
            (None, Some(thread)) => thread.write(s, &self.writers, "true"),
            (None, None) => "SELECT 1".to_owned(),
        };
        let steps: String = steps.iter().enumerate().map(|(n, step)| format!(", step_{n} AS ({step})")).collect();
        Ok(format!("WITH won AS ({decider}){steps} SELECT {durably} FROM won"))
    }

    /// For SQLite, in a transaction that keeps all other writers out. The swaps come last, since every step before
    /// them asks whether they will succeed.
    fn as_script(&self, s: &mut Statement) -> Result<String, StoreError> {
        let run_is_next = self.run.as_ref().map_or("true".to_owned(), |run| run.is_next(""));
        let thread_is_next = self.thread.as_ref().map_or("true".to_owned(), threads::Swap::is_next);
        // SQLite would turn a bare `EXISTS` into a join, and then plan the statement anew for each set of parameters.
        let (run_is_next, thread_is_next) = (format!("(SELECT {run_is_next})"), format!("(SELECT {thread_is_next})"));
        let mut steps = self.consequences(s, &format!("{run_is_next} AND {thread_is_next}"))?;
        if let Some(thread) = &self.thread {
            steps.push(thread.write(s, &self.writers, &run_is_next));
        }
        match &self.run {
            Some(run) if self.thread.is_some() => steps.push(run.write(s, &self.writers, "changes() = 1", "")?),
            Some(run) => steps.push(run.write(s, &self.writers, "true", " ON CONFLICT (id) DO NOTHING")?),
            None if self.thread.is_none() => steps.push("SELECT 1".to_owned()),
            None => {}
        }
        Ok(steps.join("; "))
    }

    /// The statements that go with the swaps, each on the condition `won`. No two touch one row, so their order is free.
    fn consequences(&self, s: &mut Statement, won: &str) -> Result<Vec<String>, StoreError> {
        let mut steps = Vec::new();
        if let Some(run) = &self.run {
            steps.extend(run.entries(s, self.flavour, won));
            steps.extend(run.terms(s, self.flavour, won)?);
        }
        steps.extend(self.thread.as_ref().and_then(|thread| thread.entries(s, self.flavour, won)));
        if !self.commit.records.is_empty() {
            steps.push(trail::insert(s, self.flavour, &self.commit.records, self.marks.writer.as_deref(), won)?);
        }
        Ok(steps)
    }
}

/// A run's change, with the placeholders that its statements share.
struct RunSwap<'a> {
    change: &'a RunChange,
    id: String,
    revision: String,
}

impl<'a> RunSwap<'a> {
    fn new(s: &mut Statement, change: &'a RunChange) -> Self {
        Self { change, id: s.bind(&*change.row.id), revision: s.bind(number(change.row.revision)) }
    }

    fn is_new(&self) -> bool {
        self.change.row.revision == 1
    }

    /// The condition on which the change holds.
    fn is_next(&self, lock: &str) -> String {
        let Self { id, revision, .. } = self;
        match self.is_new() {
            true => format!("NOT EXISTS (SELECT 1 FROM tool_core_runs WHERE id = {id})"),
            false => {
                format!("EXISTS (SELECT 1 FROM tool_core_runs WHERE id = {id} AND revision = {revision} - 1{lock})")
            }
        }
    }

    /// Writes the row on `condition`, and gives a row if it did. `if_stored` ends the insert of a new run.
    fn write(
        &self,
        s: &mut Statement,
        writers: &Writers,
        condition: &str,
        if_stored: &str,
    ) -> Result<String, StoreError> {
        let Self { change: RunChange { row, head, .. }, id, revision } = self;
        let (phase, owner, tenant) =
            (s.bind(row.phase.as_str()), s.bind(row.owner.as_deref()), s.bind(row.tenant.as_deref()));
        let (keys, summary, head) = (s.bind_json(&row.keys)?, s.bind(&*row.summary), s.bind(&**head));
        let (saved, due) = (s.bind(row.saved.unix_millis()), s.bind(row.due.map(|due| due.unix_millis())));
        let Writers { token, later } = writers;
        Ok(if self.is_new() {
            format!(
                "INSERT INTO tool_core_runs \
                 (id, revision, phase, owner_id, tenant, search_keys, summary, saved, due, head, writers) \
                 SELECT {id}, {revision}, {phase}, {owner}, {tenant}, {keys}, {summary}, {saved}, {due}, {head}, {token} \
                 WHERE {condition}{if_stored} RETURNING revision"
            )
        } else {
            format!(
                "UPDATE tool_core_runs SET revision = {revision}, phase = {phase}, owner_id = {owner}, \
                 tenant = {tenant}, search_keys = {keys}, summary = {summary}, saved = {saved}, due = {due}, \
                 head = {head}, writers = {later} \
                 WHERE id = {id} AND revision = {revision} - 1 AND {condition} RETURNING revision"
            )
        })
    }

    /// One statement cannot delete a row and insert its key again, so new entries overwrite, and the rest is deleted.
    fn entries(&self, s: &mut Statement, flavour: &Flavour, won: &str) -> Vec<String> {
        let Self { change: RunChange { keep, append, .. }, id, .. } = self;
        let mut steps = Vec::new();
        if !self.is_new() {
            let end = s.bind(number(keep.saturating_add(append.len() as u64)));
            steps.push(format!("DELETE FROM tool_core_pieces WHERE run = {id} AND number >= {end} AND {won}"));
        }
        if !append.is_empty() {
            // Each element is a digit for `transcript`, and then the body.
            let marked = append.iter().map(|entry| format!("{}{}", u8::from(entry.transcript), entry.body));
            let (first, rows) = (s.bind(number(*keep)), (flavour.texts)(&s.bind_texts(marked)));
            steps.push(format!(
                "INSERT INTO tool_core_pieces (run, number, transcript, body) \
                 SELECT {id}, {first} + key, CAST(substr(value, 1, 1) AS BIGINT), substr(value, 2) FROM {rows} \
                 WHERE {won} \
                 ON CONFLICT (run, number) DO UPDATE SET transcript = excluded.transcript, body = excluded.body"
            ));
        }
        steps
    }

    /// Files the run under its terms, and under no others.
    fn terms(&self, s: &mut Statement, flavour: &Flavour, won: &str) -> Result<Vec<String>, StoreError> {
        let (id, terms): (_, Vec<Term>) = (&self.id, search::terms_of(&self.change.row));
        let (mut steps, mut stale) = (Vec::new(), String::new());
        if !terms.is_empty() {
            let terms = (flavour.elements)(&s.bind_json(&terms)?);
            stale = format!(" AND NOT term {}", (flavour.among)(&format!("SELECT CAST(value AS BIGINT) FROM {terms}")));
            steps.push(format!(
                "INSERT INTO tool_core_search (term, run) SELECT CAST(value AS BIGINT), {id} FROM {terms} WHERE {won} \
                 ON CONFLICT DO NOTHING"
            ));
        }
        if !self.is_new() {
            steps.push(format!("DELETE FROM tool_core_search WHERE run = {id}{stale} AND {won}"));
        }
        Ok(steps)
    }
}
