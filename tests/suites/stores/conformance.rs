//! The public suite: the three stores pass it, and stores with typical mistakes do not.

use std::error::Error;

use tool_core::store::{AuditQuery, MemoryStore, Phase, RunQuery, RunStore, StoreError, StoredRun, Tenants};
use tool_core::testing::{check_store, check_tenant_store};
use tool_core::{AuditLog, AuditRecord, Timestamp};

use crate::place::{Place, stored};

on_both!(
    conforms,
    the_trail_pages_backwards,
    control_characters_are_kept_and_ordered,
    a_purge_goes_on_past_one_batch,
    a_closed_store_says_so
);

#[tokio::test]
async fn memory_conforms() {
    check_tenant_store(MemoryStore::new()).await.unwrap();
}

async fn conforms(place: Place) {
    check_tenant_store(place.open().await).await.unwrap();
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
        query.after.clone_from(&runs[skipped].id);
    }
}

async fn a_purge_goes_on_past_one_batch(place: Place) {
    let store = place.open().await;
    crate::cost::add_ended_runs(&place, 1001).await;
    assert_eq!(store.purge(Timestamp::now()).await.unwrap(), 1001);
    assert_eq!(store.list(&RunQuery::new(Phase::Ended)).await.unwrap(), []);
}

async fn the_trail_pages_backwards(place: Place) {
    pages_backwards(place.open().await).await;
    pages_backwards(MemoryStore::new()).await;
}

async fn pages_backwards(store: impl RunStore) {
    for number in 1..=6 {
        let mut record = crate::outages::record("ann");
        record.tenant = (number % 2 == 0).then(|| "acme".to_owned());
        store.record(&record).await.unwrap();
    }
    let positions = |page: Vec<(u64, AuditRecord)>| page.into_iter().map(|(position, _)| position).collect::<Vec<_>>();
    for (after, before, all, acme) in
        [(0, u64::MAX, &[6, 5][..], &[6, 4][..]), (0, 4, &[3, 2], &[2]), (3, 5, &[4], &[4]), (0, 0, &[], &[])]
    {
        let mut query = AuditQuery::default();
        (query.after, query.before, query.limit) = (after, Some(before), 2);
        assert_eq!(positions(store.audit(&query).await.unwrap()), all);
        assert_eq!(positions(store.audit_tenant(Some("acme"), &query).await.unwrap()), acme);
    }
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
        (Mistake::PurgesAtTheLimit, "a purge counts"),
        (Mistake::DropsDetail, "come back whole"),
    ] {
        let error = check_store(Faulty(MemoryStore::new(), mistake)).await.unwrap_err().to_string();
        assert!(error.contains(rule), "{mistake:?}: {error}");
    }
}

#[tokio::test]
async fn a_store_that_knows_no_tenants_passes_the_basic_suite_alone() {
    for (mistake, rule) in [
        (Mistake::KnowsNoTenants, "keeps its tenant"),
        (Mistake::IgnoresTenants, "first runs that match"),
        (Mistake::IgnoresKeys, "first runs that match"),
        (Mistake::HasNoScopedMethods, "cannot purge by tenant"),
    ] {
        check_store(Faulty(MemoryStore::new(), mistake)).await.unwrap();
        let error = check_tenant_store(Faulty(MemoryStore::new(), mistake)).await.unwrap_err().to_string();
        assert!(error.contains(rule), "{mistake:?}: {error}");
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mistake {
    KnowsNoTenants,
    IgnoresTenants,
    IgnoresKeys,
    HasNoScopedMethods,
    ChecksThenWrites,
    AlwaysSaysSaved,
    CutsAtNul,
    SortsByLanguage,
    IgnoresOwner,
    PurgesAtTheLimit,
    DropsDetail,
}

struct Faulty(MemoryStore, Mistake);

impl AuditLog for Faulty {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        let mut record = record.clone();
        record.detail.take_if(|_| self.1 == Mistake::DropsDetail);
        self.0.record(&record).await
    }
}

impl RunStore for Faulty {
    async fn save(&self, run: &StoredRun) -> Result<bool, StoreError> {
        let mut run = run.clone();
        match self.1 {
            Mistake::ChecksThenWrites => {
                let is_next = self.0.load(&run.id).await?.map_or(1, |old| old.revision + 1) == run.revision;
                tokio::task::yield_now().await;
                return self.0.save(&run).await.map(|_| is_next);
            }
            Mistake::CutsAtNul => run.state.truncate(run.state.find('\0').unwrap_or(run.state.len())),
            Mistake::KnowsNoTenants => {
                run = StoredRun::new(run.id, run.revision, run.phase, run.owner, run.saved, run.state)
            }
            _ => {}
        }
        Ok(self.0.save(&run).await? || self.1 == Mistake::AlwaysSaysSaved)
    }

    async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        self.0.load(id).await
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        let mut query = query.clone();
        query.owner.take_if(|_| self.1 == Mistake::IgnoresOwner);
        query.keys.retain(|_| self.1 != Mistake::IgnoresKeys);
        if matches!(self.1, Mistake::KnowsNoTenants | Mistake::IgnoresTenants) {
            query.tenants = Tenants::All;
        }
        let mut runs = self.0.list(&query).await?;
        if self.1 == Mistake::SortsByLanguage {
            runs.sort_by_key(|run| run.id.to_lowercase());
        }
        Ok(runs)
    }

    async fn purge(&self, before: Timestamp) -> Result<u64, StoreError> {
        let slack = i64::from(self.1 == Mistake::PurgesAtTheLimit);
        self.0.purge(Timestamp::from_unix_millis(before.unix_millis() + slack)).await
    }

    async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        self.0.audit(query).await
    }
}
