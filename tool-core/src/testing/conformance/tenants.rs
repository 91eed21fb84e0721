use super::{Checked, require, runs, trail};
use crate::gate::audit::{AuditKind, AuditRecord};
use crate::store::{AuditQuery, Phase, RunQuery, RunStore, StoreError, StoredRun, Tenants};
use crate::support::Timestamp;

/// No two of these are one tenant.
const TENANTS: [Option<&str>; 5] = [None, Some(""), Some("acme"), Some("Acme"), Some("%")];

const KEYS: [&[&str]; 4] = [&[], &["red"], &["red", "round"], &["red round", "round", "\"é\", %"]];

fn owned(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|&key| key.to_owned()).collect()
}

fn sample(number: usize, revision: u64, phase: Phase) -> StoredRun {
    // Shifted by the revision, so that each save changes what the run is found by.
    let shifted = number + revision as usize;
    StoredRun {
        tenant: TENANTS[shifted % TENANTS.len()].map(str::to_owned),
        keys: owned(KEYS[shifted % KEYS.len()]),
        owner: [None, Some("ann"), Some("bob")][shifted % 3].map(str::to_owned),
        ..runs::run(&format!("tenanted {number:02}"), revision, phase)
    }
}

async fn all_in(store: &impl RunStore, phase: Phase) -> Result<Vec<StoredRun>, StoreError> {
    store.list(&RunQuery { limit: u32::MAX, ..RunQuery::new(phase) }).await
}

pub(super) async fn listing(store: &impl RunStore) -> Checked {
    for (revision, phase) in [(1, Phase::Suspended), (2, Phase::Suspended), (3, Phase::Running)] {
        for number in 0..30 {
            let run = sample(number, revision, phase);
            runs::put(store, &run).await?;
            let found = store.load(&run.id).await?.map(|found| (found.tenant, found.keys));
            require("a run keeps its tenant and its keys", found, Some((run.tenant, run.keys)))?;
        }
        filters(store, phase).await?;
    }
    filters(store, Phase::Suspended).await
}

async fn filters(store: &impl RunStore, phase: Phase) -> Checked {
    let all = all_in(store, phase).await?;
    for tenants in TENANTS.map(|tenant| Tenants::Only(tenant.map(str::to_owned))).into_iter().chain([Tenants::All]) {
        for keys in [&[][..], &["round"], &["round", "red"], &["red", "absent"], &["\"é\", %"]] {
            for (owner, after, limit) in [(None, "", u32::MAX), (Some("ann"), "", 2), (None, "tenanted 11", 1)] {
                let (tenants, keys, owner) = (tenants.clone(), owned(keys), owner.map(str::to_owned));
                let query = RunQuery { phase, tenants, keys, owner, after: after.to_owned(), limit, brief: true };
                let page = all.iter().filter(|run| {
                    query.tenants.includes(run.tenant.as_deref())
                        && query.keys.iter().all(|key| run.keys.contains(key))
                        && (query.owner.is_none() || run.owner == query.owner)
                        && run.id > query.after
                });
                let rule = format!("a page holds the first runs that match {query:?}");
                require(&rule, store.list(&query).await?, page.take(limit as usize).cloned().collect())?;
            }
        }
    }
    Ok(())
}

pub(super) async fn purging(store: &impl RunStore) -> Checked {
    let mut left = Vec::new();
    for tenant in TENANTS {
        for &phase in Phase::ALL {
            for millis in [499, 500] {
                let run = runs::run(&format!("{phase} of {tenant:?} at {millis}"), 1, phase);
                let run =
                    StoredRun { tenant: tenant.map(str::to_owned), saved: Timestamp::from_unix_millis(millis), ..run };
                runs::put(store, &run).await?;
                left.push(run);
            }
        }
    }
    let (before, all) = (Timestamp::from_unix_millis(500), left.clone());
    for tenant in TENANTS {
        let purged = store.purge_tenant(tenant, before).await?;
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

pub(super) async fn trail(store: &impl RunStore) -> Checked {
    let records = (0..3 * AuditKind::ALL.len()).map(|number| AuditRecord {
        tenant: TENANTS[number / 2 % TENANTS.len()].map(str::to_owned),
        kind: AuditKind::ALL[number % AuditKind::ALL.len()],
        ..trail::sample(number)
    });
    let records: Vec<_> = records.collect();
    for record in &records {
        store.record(record).await.map_err(StoreError::new)?;
    }
    let all = store.audit(&AuditQuery::default()).await?;
    let added = all.iter().skip(all.len().saturating_sub(records.len()));
    let middle = added.clone().nth(records.len() / 2).map_or(0, |(position, _)| *position);
    require("a record keeps its tenant", added.map(|(_, record)| record.clone()).collect(), records)?;
    for tenant in TENANTS {
        for (kind, run) in [(None, None), (Some(AuditKind::Approved), None), (None, Some("a"))] {
            for (after, limit) in [(0, u32::MAX), (middle, 1)] {
                let query = AuditQuery { kind, run: run.map(str::to_owned), after, before: None, limit };
                let page =
                    all.iter().filter(|entry| entry.1.tenant.as_deref() == tenant && trail::matches(&query, entry));
                let rule = format!("a page holds the first records of {tenant:?} that match {query:?}");
                require(
                    &rule,
                    store.audit_tenant(tenant, &query).await?,
                    page.take(limit as usize).cloned().collect(),
                )?;
            }
        }
    }
    Ok(())
}
