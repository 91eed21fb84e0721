//! Saving a run. One commit holds a step, its thread's new entries and its audit records, and is taken only from the
//! process that read the revision before it. So of two processes that hold one run, one can start a call.

use std::borrow::Cow;
use std::mem::take;

use super::digest;
use super::log::{LogEntry, LoggedAnswer, Standing, json};
use super::outline::RunOutline;
use super::state::{Pause, State};
use super::status::RunStatus;
use super::stored::{Carried, ReceiptEntry, RunHead, ThreadHead};
use crate::conversation::Message;
use crate::gate::audit::AuditRecord;
use crate::policy::Limits;
use crate::store::{
    Commit, DynStore, Entry, Phase, RunChange, RunRow, StoreError, StoredRun, StoredThread, ThreadChange, ThreadKey,
    ThreadRow,
};
use crate::support::Timestamp;
use crate::turn::Slot;

/// How much of a thread's first message its list shows.
const TITLE_BYTES: usize = 120;

/// How much text a search can find a waiting run by.
const SUMMARY_BYTES: usize = 16 << 10;

/// What the store holds of a run, as its driver last read or wrote it.
#[derive(Default)]
pub(super) struct Hold {
    /// 0 while the run has never needed storing.
    pub(super) revision: u64,
    /// How many entries the run has.
    entries: u64,
    /// How many of the state's past calls are among them.
    past: usize,
    /// Whether the next commit replaces all of them.
    rewrites: bool,
    pub(super) thread: Option<ThreadHold>,
    /// The records that go with the next commit, beside those of the open turn.
    pub(super) records: Vec<AuditRecord>,
    /// The time to store in place of now, for a commit that is no activity of the run's.
    pub(super) saved_at: Option<Timestamp>,
}

pub(super) struct ThreadHold {
    /// Its revision is 0 until the thread is stored.
    row: ThreadRow,
    title: String,
    length: u64,
    /// How the log last said that the run stands, and after how many changes to what waits.
    logged: Option<(RunStatus, u32)>,
    /// What the entry that ends the run will say of it.
    pub(super) answer: LoggedAnswer,
    pub(super) failure: Option<&'static str>,
}

impl ThreadHold {
    /// For a thread that has no entries yet. Its first run's id tells it from an earlier one of its name.
    pub(super) fn new(key: ThreadKey, run: &str, revision: u64) -> Self {
        let row = ThreadRow { key, life: run.to_owned(), revision, saved: Timestamp::now(), run: run.to_owned() };
        Self { row, title: String::new(), length: 0, logged: None, answer: LoggedAnswer::None, failure: None }
    }

    pub(super) fn of(row: ThreadRow, head: &ThreadHead<'_>) -> Self {
        let title = head.title.to_string();
        Self {
            row,
            title,
            length: head.length,
            logged: Some((head.status, 0)),
            answer: LoggedAnswer::None,
            failure: None,
        }
    }

    /// Makes `run` the thread's latest. The entry that begins it says how it stands.
    pub(super) fn begin(mut self, run: &str) -> Self {
        (self.row.run, self.logged) = (run.to_owned(), Some((RunStatus::Busy, 0)));
        self
    }

    fn log_status(&mut self, state: &mut State) {
        let status = state.status();
        let standing = (status, state.terms.as_ref().filter(|_| state.waits()).map_or(0, |terms| terms.changes));
        if self.logged.replace(standing) != Some(standing) {
            let (run, answer, failure) =
                (self.row.run.clone(), take(&mut self.answer), self.failure.map(str::to_owned));
            let usage = if status.has_ended() { state.usage } else { Default::default() };
            state.log.write(&LogEntry::Status(Standing { run, status, answer, usage, failure }));
        }
    }

    fn head(&mut self, state: &State, length: u64) -> String {
        let mut words = state.conversation.messages().iter().filter_map(|message| match message {
            Message::User(turn) if !turn.is_notice() => Some(turn.text()),
            _ => None,
        });
        if self.length == 0
            && let Some(first) = words.next()
        {
            self.title = first[..first.floor_char_boundary(TITLE_BYTES)].to_owned();
        }
        let (title, carried) = (Cow::Borrowed(&*self.title), Carried::of(state));
        json(&ThreadHead { version: Default::default(), title, status: state.status(), length, carried })
    }
}

impl Hold {
    pub(super) fn of(stored: &StoredRun, state: &State) -> Self {
        Self {
            revision: stored.row.revision,
            entries: stored.entries.len() as u64,
            past: state.past.len(),
            ..Self::default()
        }
    }

    pub(super) fn in_thread(thread: ThreadHold) -> Self {
        Self { thread: Some(thread), ..Self::default() }
    }

    /// Has the next commit replace a run of an old format, and take these records along.
    pub(super) fn rewrite_with(&mut self, records: Vec<AuditRecord>) {
        (self.rewrites, self.records) = (true, records);
    }

    /// Stores `state` as the next revision, with `records`. On `Ok(false)` the run is no longer this holder's, and
    /// after an error it may or may not be stored. In both cases this hold must not be used again.
    pub(super) async fn commit(
        &mut self,
        store: &dyn DynStore,
        run: &str,
        state: &mut State,
        records: &mut Vec<AuditRecord>,
        limits: &Limits,
    ) -> Result<bool, StoreError> {
        let (receipt, log) = self.new_entries(state);
        let mut commit = self.change(run, state, receipt, log, limits);
        commit.records = take(records);
        let stored = loop {
            match store.commit(&commit).await {
                Ok(false) => match self.take_requests(store, run, state).await {
                    Ok(true) => self.renew(&mut commit, state, limits),
                    other => break other,
                },
                other => break other,
            }
        };
        *records = take(&mut commit.records);
        if stored? {
            self.advance(commit, state);
            return Ok(true);
        }
        Ok(false)
    }

    /// The entries that the store lacks: those of the receipt, and those of the log.
    fn new_entries(&mut self, state: &mut State) -> (Vec<String>, Vec<String>) {
        let keeps_log = self.thread.is_some() || state.holds_conversation();
        // Outside a thread, a conversation is dropped when its run ends.
        self.rewrites |= !keeps_log && state.thread.is_none();
        let mut receipt = Vec::new();
        for slot in state.slots_mut() {
            let unstored = slot.proposals.iter_mut().enumerate().filter(|(_, it)| self.rewrites || !it.is_stored);
            for (edition, proposal) in unstored {
                proposal.is_stored = true;
                receipt.push(json(&ReceiptEntry::Proposal {
                    place: slot.place,
                    edition,
                    proposal: Cow::Borrowed(proposal),
                }));
            }
        }
        let closed = &state.past[if self.rewrites { 0 } else { self.past }..];
        receipt.extend(closed.iter().map(|slot| json(&ReceiptEntry::Closed(Cow::Borrowed(slot)))));
        if !keeps_log {
            return (receipt, Vec::new());
        }
        state.log.catch_up(&state.conversation, state.turn.as_mut());
        self.thread.iter_mut().for_each(|thread| thread.log_status(state));
        (receipt, take(&mut state.log.unsaved))
    }

    fn change(
        &mut self,
        run: &str,
        state: &mut State,
        receipt: Vec<String>,
        log: Vec<String>,
        limits: &Limits,
    ) -> Commit {
        let entry = |transcript| move |body| Entry { body, transcript };
        let mut append: Vec<Entry> = receipt.into_iter().map(entry(false)).collect();
        let thread = match (&self.thread, &mut state.thread) {
            (Some(thread), Some(link)) => {
                link.length = thread.length + log.len() as u64;
                Some(ThreadChange::Save {
                    row: thread.row.clone(),
                    head: String::new(),
                    position: thread.length,
                    append: log,
                })
            }
            _ => {
                append.extend(log.into_iter().map(entry(true)));
                None
            }
        };
        let (row, keep) = (self.row(run, state, limits), if self.rewrites { 0 } else { self.entries });
        let mut commit =
            Commit { run: Some(RunChange { row, head: String::new(), keep, append }), thread, records: Vec::new() };
        self.renew(&mut commit, state, limits);
        commit
    }

    /// Fills in the parts of a commit that a request from another process changes: the revisions and the heads.
    fn renew(&mut self, commit: &mut Commit, state: &State, limits: &Limits) {
        let Some(change) = &mut commit.run else { return };
        change.head = run_head(state);
        change.row.revision = self.revision.saturating_add(1);
        change.row.due = due(state, limits);
        if let (Some(thread), Some(ThreadChange::Save { row, head, position, append })) =
            (&mut self.thread, &mut commit.thread)
        {
            let revision = thread.row.revision.saturating_add(1);
            *row = ThreadRow { revision, saved: change.row.saved, ..thread.row.clone() };
            *head = thread.head(state, *position + append.len() as u64);
        }
    }

    fn row(&self, run: &str, state: &State, limits: &Limits) -> RunRow {
        let (owner, is_listed) = (state.owner(), state.phase() != Phase::Ended);
        RunRow {
            id: run.to_owned(),
            revision: self.revision.saturating_add(1),
            phase: state.phase(),
            owner: owner.id().map(str::to_owned),
            tenant: owner.tenant().map(str::to_owned),
            saved: self.saved_at.unwrap_or_else(Timestamp::now),
            due: due(state, limits),
            keys: if is_listed { keys_of(state) } else { Vec::new() },
            summary: if state.waits() { summary_of(run, state) } else { String::new() },
        }
    }

    fn advance(&mut self, commit: Commit, state: &State) {
        if let Some(RunChange { row, keep, append, .. }) = commit.run {
            (self.revision, self.entries) = (row.revision, keep + append.len() as u64);
        }
        (self.past, self.rewrites) = (state.past.len(), false);
        if let (Some(thread), Some(ThreadChange::Save { row, position, append, .. })) =
            (&mut self.thread, commit.thread)
        {
            (thread.row, thread.length) = (row, position + append.len() as u64);
        }
    }

    /// After a lost commit: whether the run is still this holder's, and others have only asked it to stop or have
    /// revoked grants. If so, `state` takes that on.
    async fn take_requests(&mut self, store: &dyn DynStore, run: &str, state: &mut State) -> Result<bool, StoreError> {
        let Some(stored) = store.load(run).await?.filter(|_| self.revision > 0) else { return Ok(false) };
        let Ok(head) = serde_json::from_str::<RunHead<'_, State>>(&stored.head) else { return Ok(false) };
        let mut is_news = stored.row.revision != self.revision;
        // Whoever only ends or adopts a run has no token, and so never counts as its holder.
        if is_news && (state.custody.holder.is_empty() || head.run.custody.holder != state.custody.holder) {
            return Ok(false);
        }
        let mut carried = head.carried;
        if let Some(thread) = &mut self.thread {
            let is_same = |it: &StoredThread| it.row.life == thread.row.life && it.row.run == run;
            let Some(stored) = store.load_thread(&thread.row.key, u64::MAX).await?.filter(is_same) else {
                return Ok(false);
            };
            let head = ThreadHead::read(&stored.head)?;
            if head.length != thread.length {
                return Ok(false);
            }
            is_news |= std::mem::replace(&mut thread.row.revision, stored.row.revision) != stored.row.revision;
            carried = Some(head.carried);
        }
        // A grant with a later number has been given here, and is not stored yet.
        if let Some(Carried { grants, .. }) = carried {
            state
                .grants
                .held
                .retain(|mine| mine.id > grants.given || grants.held.iter().any(|held| held.id == mine.id));
        }
        state.custody.stop_requested |= head.run.custody.stop_requested;
        self.revision = stored.row.revision;
        Ok(is_news)
    }
}

/// A commit that rewrites a run's head and leaves the run with its holder, who finds the change at its next commit.
pub(super) fn amendment(stored: &StoredRun, state: &State) -> RunChange {
    let summary = if state.waits() { summary_of(&stored.row.id, state) } else { String::new() };
    let row = RunRow { revision: stored.row.revision.saturating_add(1), summary, ..stored.row.clone() };
    RunChange { row, head: run_head(state), keep: stored.entries.len() as u64, append: Vec::new() }
}

fn run_head(state: &State) -> String {
    json(&RunHead {
        version: Default::default(),
        run: state,
        carried: state.holds_conversation().then(|| Carried::of(state)),
        outline: if state.phase() == Phase::Running { RunOutline::default() } else { RunOutline::of(state) },
    })
}

/// Whether a stored run is still held with `token`, and has not been asked to stop.
pub(super) fn may_go_on(stored: &StoredRun, token: &str) -> bool {
    let head = serde_json::from_str::<RunHead<'_, State>>(&stored.head);
    head.is_ok_and(|head| head.run.custody.holder == token && !head.run.custody.stop_requested)
}

/// From when another process may take the run over.
fn due(state: &State, limits: &Limits) -> Option<Timestamp> {
    match state.custody.pause {
        _ if !state.is_midway() => None,
        None => Some(Timestamp::now().plus(limits.abandoned_after)),
        Some(Pause::Until(time)) => Some(time),
        Some(Pause::ForOperator) => None,
    }
}

pub(super) fn tool_key(tool: &str) -> String {
    format!("tool:{tool}")
}

/// The words by which a [`Page`](super::Page) finds a run. A store indexes them.
pub(super) fn keys_of(state: &State) -> Vec<String> {
    let of_interest = state.open_slots().filter(|slot| slot.waits()).chain(state.unknown_writes());
    let mut keys: Vec<_> = of_interest.filter_map(Slot::proposal).map(|proposal| tool_key(&proposal.tool)).collect();
    keys.extend(state.metadata.iter().map(|(key, value)| digest::of_metadata(key, value)));
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// The text in which a search finds a waiting run. Its parts share the room, so that a long one hides no other.
fn summary_of(run: &str, state: &State) -> String {
    let mut parts = vec![run, state.owner().id().unwrap_or_default()];
    parts.extend(state.metadata.iter().flat_map(|(key, value)| [&**key, value]));
    for proposal in state.open_slots().filter(|slot| slot.result().is_none()).filter_map(Slot::proposal) {
        parts.extend([&*proposal.tool, proposal.preview.as_deref().unwrap_or_default(), &proposal.arguments]);
    }
    parts.sort_by_key(|part| part.len());
    let mut summary = String::new();
    for (index, part) in parts.iter().enumerate() {
        let room = (SUMMARY_BYTES - summary.len()) / (parts.len() - index);
        let lowered = part[..part.floor_char_boundary(room)].to_lowercase() + "\n";
        summary.push_str(&lowered[..lowered.floor_char_boundary(room)]);
    }
    summary
}
