//! Runs as a list shows them. They are read from their heads alone, so large calls cost a list nothing.

use crate::agent::journal::tool_key;
use crate::agent::listing::{Listing, Page};
use crate::agent::open::Found;
use crate::agent::outline::{Gist, RunOutline};
use crate::agent::setup::Agent;
use crate::agent::state::{Metadata, State};
use crate::agent::status::RunStatus;
use crate::agent::stored::{RUN_VERSION, RunHead, corrupt, version_of};
use crate::gate::Actor;
use crate::store::{Phase, RunRow, StoreError, StoredRun};
use crate::support::Timestamp;

pub(crate) struct ListedRun {
    pub(crate) run: String,
    pub(crate) owner: Actor,
    pub(crate) metadata: Metadata,
    pub(crate) status: RunStatus,
    pub(crate) saved: Timestamp,
    pub(crate) expires: Option<Timestamp>,
    pub(crate) outline: RunOutline,
    /// How many calls wait, how many are released beside them, and how many writes are in doubt.
    pub(crate) waiting: usize,
    pub(crate) released: usize,
    pub(crate) unknown: usize,
    pub(crate) is_tainted: bool,
    pub(crate) needs_second_person: bool,
    is_alive: bool,
}

impl Agent {
    /// The runs of [`pending`](Self::pending).
    pub(crate) async fn pending_rows(&self, viewer: &Actor, page: &Page) -> Result<Listing<ListedRun>, StoreError> {
        let read = |stored| Ok(self.listed(viewer, stored)?.filter(|run| run.waiting > 0));
        self.list_with(viewer, page, [Phase::Suspended, Phase::Unsettled], false, &read).await
    }

    /// The runs of [`unsettled`](Self::unsettled) that no process is working on.
    pub(crate) async fn unsettled_rows(&self, viewer: &Actor, page: &Page) -> Result<Listing<ListedRun>, StoreError> {
        let is_midway = |run: &ListedRun| !run.status.has_ended() && run.waiting == 0;
        let is_left = |run: &ListedRun| !run.is_alive && (run.unknown > 0 || is_midway(run));
        let read = |stored| Ok(self.listed(viewer, stored)?.filter(is_left));
        self.list_with(viewer, page, [Phase::Unsettled, Phase::Running], false, &read).await
    }

    /// The [stamp](super::RunReview::stamp) that a run has now. An open page asks for it every few seconds.
    pub(crate) async fn stamp(&self, run: &str, viewer: &Actor) -> Result<String, StoreError> {
        // `Store::load` would read every entry. A list that starts just before the id reads one head.
        let mut before = run.to_owned();
        let last = before.pop().and_then(|last| char::from_u32(u32::from(last).checked_sub(1)?));
        before.extend(last.into_iter().chain([char::MAX]));
        for phase in [Phase::Suspended, Phase::Running, Phase::Unsettled] {
            let mut query = Page::new().after(&before).query(viewer, phase);
            (query.limit, query.entries) = (1, false);
            let mut rows = self.store.list(&query).await?.into_iter().map(|stored| stored.row);
            if let Some(row) = rows.find(|row| row.id == run && may_know(viewer, row)) {
                return Ok(stamp_of(&row));
            }
        }
        Ok(String::new())
    }

    fn listed(&self, viewer: &Actor, stored: StoredRun) -> Result<Option<ListedRun>, StoreError> {
        let row_allows = may_know(viewer, &stored.row);
        match self.read_head(stored) {
            Ok((found, outline)) => {
                Ok(viewer.oversees(found.state.owner().identity()).then(|| ListedRun::of(found, outline)))
            }
            Err(error) if row_allows => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// The state has no proposals, unless the run is of an old format, which keeps everything in its head.
    fn read_head(&self, stored: StoredRun) -> Result<(Found, RunOutline), StoreError> {
        let what = &format!("run {:?}", stored.row.id);
        if version_of(what, &stored.head, RUN_VERSION)? < RUN_VERSION {
            let found = self.read(stored)?;
            let outline = RunOutline::of(&found.state);
            return Ok((found, outline));
        }
        let RunHead { run: state, mut outline, .. }: RunHead<'_, State> =
            serde_json::from_str(&stored.head).map_err(|error| corrupt(what, &error))?;
        // A running head is rewritten at every step, and so has no outline. Its keys name the tools.
        if stored.row.phase == Phase::Running {
            let tools = stored.row.keys.iter().filter_map(|key| key.strip_prefix(&tool_key("")));
            outline.unknown = tools.map(|tool| Gist(tool.to_owned(), String::new())).collect();
        }
        Ok((Found { stored, state, legacy: None }, outline))
    }
}

fn may_know(viewer: &Actor, row: &RunRow) -> bool {
    viewer.oversees((row.tenant.as_deref(), row.owner.as_deref()))
}

pub(super) fn stamp_of(row: &RunRow) -> String {
    match row.phase {
        Phase::Ended => String::new(),
        _ if row.due.is_some_and(|due| due > Timestamp::now()) => format!("{}-held", row.revision),
        _ => row.revision.to_string(),
    }
}

impl ListedRun {
    fn of(found: Found, outline: RunOutline) -> Self {
        let is_alive = found.is_alive();
        let Found { stored: StoredRun { row, .. }, state, .. } = found;
        let waiting = || state.open_slots().filter(|slot| slot.waits());
        Self {
            run: row.id,
            owner: state.owner().without_rights(),
            status: state.status(),
            saved: row.saved,
            expires: state.terms.as_ref().map(|terms| terms.expires),
            waiting: waiting().count(),
            released: state.open_slots().filter(|slot| slot.open_release().is_some()).count(),
            // Without its proposal, a started call cannot be told from a write that must not be repeated.
            unknown: if outline.unknown.is_empty() { 0 } else { state.unknown_writes().count() },
            is_tainted: state.turn.as_ref().is_some_and(|turn| turn.seen.label().is_tainted()),
            needs_second_person: waiting().any(|slot| slot.needs_second_person),
            is_alive,
            outline,
            metadata: state.metadata.clone(),
        }
    }
}
