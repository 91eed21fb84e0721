//! Runs by tenant and by key.

use super::{CheckResult, require, runs};
use crate::store::{Phase, RunQuery, Store, StoreError, StoredRun, Tenants};
use crate::support::Timestamp;

/// No two of these are one tenant.
pub(super) const TENANTS: [Option<&str>; 5] = [None, Some(""), Some("acme"), Some("Acme"), Some("%")];

const KEYS: [&[&str]; 4] = [&[], &["red"], &["red", "round"], &["red round", "round", "\"é\", %"]];

fn owned(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|&key| key.to_owned()).collect()
}

fn sample(number: usize, revision: u64, phase: Phase) -> StoredRun {
    // Shifted by the revision, so that each commit changes what the run is found by.
    let shifted = number + revision as usize;
    let mut run = runs::run(&format!("tenanted {number:02}"), revision, phase);
    run.row.tenant = TENANTS[shifted % TENANTS.len()].map(str::to_owned);
    run.row.keys = owned(KEYS[shifted % KEYS.len()]);
    run.row.owner = [None, Some("ann"), Some("bob")][shifted % 3].map(str::to_owned);
    run
}

/// Each way to say whose runs or records are meant.
pub(super) fn scopes() -> impl Iterator<Item = Tenants> {
    TENANTS.into_iter().map(|tenant| Tenants::Only(tenant.map(str::to_owned))).chain([Tenants::All])
}

async fn all_in(store: &impl Store, phase: Phase) -> Result<Vec<StoredRun>, StoreError> {
    store.list(&RunQuery { limit: u32::MAX, ..RunQuery::new(phase) }).await
}

pub(super) async fn listing(store: &impl Store) -> CheckResult {
    for (revision, phase) in [(1, Phase::Suspended), (2, Phase::Suspended), (3, Phase::Running)] {
        for number in 0..30 {
            let run = sample(number, revision, phase);
            runs::put(store, &run).await?;
            let found = store.load(&run.row.id).await?.map(|found| (found.row.tenant, found.row.keys));
            require("a run keeps its tenant and its keys", found, Some((run.row.tenant, run.row.keys)))?;
        }
        filters(store, phase).await?;
    }
    filters(store, Phase::Suspended).await
}

async fn filters(store: &impl Store, phase: Phase) -> CheckResult {
    let all = all_in(store, phase).await?;
    for tenants in scopes() {
        for keys in [&[][..], &["round"], &["round", "red"], &["red", "absent"], &["\"é\", %"]] {
            for (owner, after, limit) in [(None, "", u32::MAX), (Some("ann"), "", 2), (None, "tenanted 11", 1)] {
                let (tenants, keys, owner) = (tenants.clone(), owned(keys), owner.map(str::to_owned));
                let query = RunQuery { tenants, keys, owner, after: after.to_owned(), limit, ..RunQuery::new(phase) };
                let matching = all.iter().map(|run| &run.row).filter(|run| {
                    query.tenants.includes(run.tenant.as_deref())
                        && query.keys.iter().all(|key| run.keys.contains(key))
                        && (query.owner.is_none() || run.owner == query.owner)
                        && run.id > query.after
                });
                runs::finds(store, &query, matching.map(|run| run.id.clone()).collect()).await?;
            }
        }
    }
    Ok(())
}

pub(super) async fn purging(store: &impl Store) -> CheckResult {
    let mut left = Vec::new();
    for tenant in TENANTS {
        for &phase in Phase::ALL {
            for millis in [499, 500] {
                let mut run = runs::run(&format!("{phase} of {tenant:?} at {millis}"), 1, phase);
                (run.row.tenant, run.row.saved) = (tenant.map(str::to_owned), Timestamp::from_unix_millis(millis));
                runs::put(store, &run).await?;
                left.push(run.row);
            }
        }
    }
    let (before, all) = (Timestamp::from_unix_millis(500), left.clone());
    for tenant in TENANTS {
        let purged = store.purge(&Tenants::Only(tenant.map(str::to_owned)), before).await?;
        require("a tenant's purge counts its old suspended and ended runs", purged, 2)?;
        left.retain(|run| {
            run.tenant.as_deref() != tenant
                || run.saved >= before
                || matches!(run.phase, Phase::Running | Phase::Unsettled)
        });
        for run in &all {
            let rule = format!("the purge of {tenant:?} takes no other run than those; see {:?}", run.id);
            require(&rule, store.load(&run.id).await?.is_some(), left.contains(run))?;
        }
    }
    Ok(())
}
