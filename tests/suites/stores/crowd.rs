//! A store full of waiting runs, and the pages that are asked of it.

use tool_core::store::{Phase, RunQuery, Store as _, Tenants};
use tool_core_tests::stores::SaveWhole;

use crate::place::{Place, Store, stored};

const PAGE: u32 = 20;

fn owned(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|&key| key.to_owned()).collect()
}

/// Two large tenants whose runs alternate, and after them two runs that are unlike the rest.
pub async fn fill(place: &Place, runs: usize) {
    let store = place.open().await;
    for (id, tenant, owner, keys) in [
        ("a", "acme", "ann", &["red"][..]),
        ("b", "globex", "bob", &["blue"]),
        ("y", "acme", "cat", &["red", "rare"]),
        ("z", "tiny", "ann", &["red"]),
    ] {
        let mut run = stored(id, 1, "{}");
        (run.row.tenant, run.row.owner, run.row.keys) = (Some(tenant.to_owned()), Some(owner.to_owned()), owned(keys));
        assert!(store.save(&run).await.unwrap());
    }
    store.close().await;
    // Copying the rows of the first two is much quicker than saving each run.
    let (copies, id) = (runs / 2 - 2, "(1000000 + n) ||");
    let numbers =
        format!("WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {copies})");
    let columns = "revision, phase, owner_id, tenant, search_keys, saved, head";
    place
        .execute(&format!(
            "{numbers} INSERT INTO tool_core_runs (id, {columns})
             SELECT {id} id, {columns} FROM numbers CROSS JOIN (SELECT * FROM tool_core_runs WHERE id < 'c') AS two;
             {numbers} INSERT INTO tool_core_search (term, run)
             SELECT term, {id} run FROM numbers CROSS JOIN (SELECT * FROM tool_core_search WHERE run < 'c') AS two"
        ))
        .await;
}

pub async fn read_pages(store: &Store) {
    let only = |tenant: &str| Tenants::Only(Some(tenant.to_owned()));
    for (tenants, owner, keys, found) in [
        (Tenants::All, None, &[][..], PAGE),
        (Tenants::All, Some("cat"), &[], 1),
        (Tenants::All, None, &["rare"], 1),
        (Tenants::Only(None), None, &["red"], 0),
        (only("tiny"), None, &[], 1),
        (only("tiny"), Some("ann"), &["red"], 1),
        (only("acme"), None, &[], PAGE),
        (only("acme"), Some("ann"), &["red"], PAGE),
        (only("acme"), Some("cat"), &[], 1),
        (only("acme"), None, &["red", "rare"], 1),
        // Each half of these matches every other run, and the whole matches none.
        (only("acme"), Some("bob"), &[], 0),
        (only("acme"), None, &["blue"], 0),
    ] {
        let mut query = RunQuery::new(Phase::Suspended);
        (query.tenants, query.owner, query.keys) = (tenants, owner.map(str::to_owned), owned(keys));
        query.limit = PAGE;
        assert_eq!(store.list(&query).await.unwrap().len(), found as usize, "{query:?}");
    }
}
