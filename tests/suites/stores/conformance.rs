//! The public suite: the three stores pass it, and stores with typical mistakes do not.

use tool_core::store::{
    AuditQuery, Commit, MemoryStore, Phase, RunQuery, Store, StoreError, StoredRun, Tenants, ThreadChange,
};
use tool_core::testing::check_store;
use tool_core::{AuditRecord, Timestamp};
use tool_core_tests::stores::SaveWhole;

use crate::place::{Place, stored};

on_both!(conforms, control_characters_are_kept_and_ordered, a_purge_goes_on_past_one_batch, a_closed_store_says_so);

#[tokio::test]
async fn memory_conforms() {
    check_store(MemoryStore::new()).await.unwrap();
}

async fn conforms(place: Place) {
    check_store(place.open().await).await.unwrap();
}

async fn control_characters_are_kept_and_ordered(place: Place) {
    let (store, mut random) = (place.open().await, fastrand::Rng::with_seed(5));
    let mut text = || (0..random.usize(1..5)).map(|_| ['\0', '\u{1}', '\u{2}', 'a'][random.usize(..4)]).collect();
    let ids: std::collections::BTreeSet<String> = (0..80).map(|_| text()).collect();
    let runs: Vec<_> = ids.iter().map(|id| stored(id, 1, id)).collect();
    for run in &runs {
        assert!(store.save(run).await.unwrap());
    }

    let mut query = RunQuery::new(Phase::Suspended);
    for skipped in 0..runs.len() {
        assert_eq!(store.list(&query).await.unwrap(), runs[skipped..]);
        query.after.clone_from(&runs[skipped].row.id);
    }
}

async fn a_purge_goes_on_past_one_batch(place: Place) {
    let store = place.open().await;
    crate::cost::add_ended_runs(&place, 1001).await;
    assert_eq!(store.purge(&Tenants::All, Timestamp::now()).await.unwrap(), 1001);
    assert_eq!(store.list(&RunQuery::new(Phase::Ended)).await.unwrap(), []);
}

async fn a_closed_store_says_so(place: Place) {
    let store = place.open().await;
    store.clone().close().await;
    assert_eq!(store.load("any").await.unwrap_err().to_string(), "run store: the store was closed");
}

#[tokio::test]
async fn the_suite_leaves_a_store_in_use_alone() {
    let (store, run) = (MemoryStore::new(), stored("real", 1, "{}"));
    store.save(&run).await.unwrap();
    assert!(check_store(store.clone()).await.unwrap_err().to_string().contains("needs an empty store"));
    assert_eq!(store.list(&RunQuery::new(Phase::Suspended)).await.unwrap(), [run]);
}

#[tokio::test]
async fn the_suite_names_each_mistake() {
    for (mistake, rule) in [
        (Mistake::ChecksThenWrites, "exactly one wins"),
        (Mistake::AlwaysSaysSaved, "starts at revision 1"),
        (Mistake::CutsAtNul, "byte for byte"),
        (Mistake::SortsByLanguage, "byte order"),
        (Mistake::IgnoresOwner, "first runs that match"),
        (Mistake::IgnoresTenants, "first runs that match"),
        (Mistake::IgnoresKeys, "first runs that match"),
        (Mistake::IgnoresDue, "first runs that match"),
        (Mistake::IgnoresSummaries, "first runs that match"),
        (Mistake::IgnoresBefore, "records that match"),
        (Mistake::KeepsNoEntries, "keeps the first entries"),
        (Mistake::PurgesAtTheLimit, "a purge counts"),
        (Mistake::PurgesEveryTenant, "a tenant's purge"),
        (Mistake::DropsDetail, "come back whole"),
        (Mistake::RecordsFirst, "records stand or fall"),
        (Mistake::SavesTheRunFirst, "a run's change stands or falls"),
        (Mistake::IgnoresLife, "the same life"),
    ] {
        let error = check_store(Faulty(MemoryStore::new(), mistake)).await.unwrap_err().to_string();
        assert!(error.contains(rule), "{mistake:?}: {error}");
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mistake {
    ChecksThenWrites,
    AlwaysSaysSaved,
    CutsAtNul,
    SortsByLanguage,
    IgnoresOwner,
    IgnoresTenants,
    IgnoresKeys,
    IgnoresDue,
    IgnoresSummaries,
    IgnoresBefore,
    KeepsNoEntries,
    PurgesAtTheLimit,
    PurgesEveryTenant,
    DropsDetail,
    RecordsFirst,
    SavesTheRunFirst,
    IgnoresLife,
}

struct Faulty(MemoryStore, Mistake);

impl Store for Faulty {
    async fn commit(&self, commit: &Commit) -> Result<bool, StoreError> {
        let mut commit = commit.clone();
        match (self.1, &mut commit.run, &mut commit.thread) {
            (Mistake::ChecksThenWrites, Some(run), _) => {
                let is_next = self.0.load(&run.row.id).await?.map_or(1, |old| old.row.revision + 1) == run.row.revision;
                tokio::task::yield_now().await;
                return self.0.commit(&commit).await.map(|_| is_next);
            }
            (Mistake::CutsAtNul, Some(run), _) => run.head.truncate(run.head.find('\0').unwrap_or(run.head.len())),
            (Mistake::KeepsNoEntries, Some(run), _) => run.keep = 0,
            (Mistake::DropsDetail, ..) => commit.records.iter_mut().for_each(|record| record.detail = None),
            (Mistake::RecordsFirst, ..) => {
                self.0.commit(&Commit { records: std::mem::take(&mut commit.records), ..Commit::default() }).await?;
            }
            (Mistake::SavesTheRunFirst, Some(_), Some(_)) => {
                let run = Commit { run: commit.run.take(), ..Commit::default() };
                return Ok(self.0.commit(&run).await? && self.0.commit(&commit).await?);
            }
            (Mistake::IgnoresLife, _, Some(ThreadChange::Save { row, .. })) => {
                if let Some(stored) = self.0.load_thread(&row.key, 0).await? {
                    row.life = stored.row.life;
                }
            }
            _ => {}
        }
        Ok(self.0.commit(&commit).await? || self.1 == Mistake::AlwaysSaysSaved)
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        let mut query = query.clone();
        match self.1 {
            Mistake::IgnoresOwner => query.owner = None,
            Mistake::IgnoresTenants => query.tenants = Tenants::All,
            Mistake::IgnoresKeys => query.keys.clear(),
            Mistake::IgnoresDue => query.due_by = None,
            Mistake::IgnoresSummaries => query.containing.clear(),
            _ => {}
        }
        let mut runs = self.0.list(&query).await?;
        if self.1 == Mistake::SortsByLanguage {
            runs.sort_by_key(|run| run.row.id.to_lowercase());
        }
        Ok(runs)
    }

    async fn purge(&self, tenants: &Tenants, before: Timestamp) -> Result<u64, StoreError> {
        let tenants = if self.1 == Mistake::PurgesEveryTenant { &Tenants::All } else { tenants };
        let slack = i64::from(self.1 == Mistake::PurgesAtTheLimit);
        self.0.purge(tenants, Timestamp::from_unix_millis(before.unix_millis() + slack)).await
    }

    async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        let mut query = query.clone();
        query.before.take_if(|_| self.1 == Mistake::IgnoresBefore);
        self.0.audit(&query).await
    }

    tool_core_tests::pass_on!(load, count, renew, load_thread, threads);
}
