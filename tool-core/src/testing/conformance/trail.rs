//! The audit trail.

use std::sync::Arc;

use super::{CheckResult, at_once, require, runs, tenants};
use crate::gate::audit::{AuditKind, AuditRecord};
use crate::label::{DataClass, TrustZone};
use crate::store::{AuditQuery, Commit, Phase, Store, StoreError};
use crate::support::Timestamp;

/// Over a few dozen numbers, every kind, class and zone occurs, and each optional field is both set and not.
pub(super) fn sample(number: usize) -> AuditRecord {
    let text = |field: &str, period: usize| (!number.is_multiple_of(period)).then(|| format!("{field} '{number}' é"));
    AuditRecord {
        // Clocks go backwards, so the trail is not ordered by time.
        time: Timestamp::from_unix_millis(100 - number as i64),
        kind: AuditKind::ALL[number % AuditKind::ALL.len()],
        run: [None, Some("a"), Some("A")][number % 3].map(str::to_owned),
        actor: text("actor", 2),
        configuration: text("configuration", 4),
        tool: text("tool", 5),
        class: DataClass::ALL[number % DataClass::ALL.len()],
        zone: TrustZone::ALL[number % TrustZone::ALL.len()],
        detail: text("detail", 7),
        tenant: tenants::TENANTS[number / 2 % tenants::TENANTS.len()].map(str::to_owned),
        call: text("call", 3),
    }
}

/// The page that `query` must give of `trail`.
fn page_of(trail: &[(u64, AuditRecord)], query: &AuditQuery) -> Vec<(u64, AuditRecord)> {
    let matching = trail.iter().filter(|(position, record)| {
        *position > query.after
            && query.before.is_none_or(|before| *position < before)
            && query.tenants.includes(record.tenant.as_deref())
            && query.kind.is_none_or(|kind| kind == record.kind)
            && (query.run.is_none() || record.run == query.run)
    });
    let (matching, limit) = (matching.cloned(), query.limit as usize);
    if query.before.is_some() { matching.rev().take(limit).collect() } else { matching.take(limit).collect() }
}

pub(super) async fn queries(store: &impl Store) -> CheckResult {
    // The last two are alike, and both count.
    let records: Vec<_> = (0..60).chain([59]).map(sample).collect();
    for record in &records {
        store.record(record).await?;
    }
    let trail = store.audit(&AuditQuery::default()).await?;
    require("every record is kept", trail.len(), records.len())?;
    let mut last = 0;
    for ((position, found), record) in trail.iter().zip(&records) {
        require("records come back whole, in the order they were made", found, record)?;
        require("positions rise from 1", *position > last, true)?;
        last = *position;
    }
    let (early, late) = (trail[9].0, trail[30].0);
    let forwards =
        [(0, u32::MAX), (0, 0), (early, 2), (last, 1), (u64::MAX, 1)].map(|(after, limit)| (after, None, limit));
    let backwards = [(0, Some(u64::MAX), 2), (early, Some(late), u32::MAX), (0, Some(late), 1), (0, Some(0), 1)];
    let approved = Some(AuditKind::Approved);
    for tenants in tenants::scopes() {
        for (kind, run) in [(None, None), (approved, None), (None, Some("a")), (approved, Some("a")), (None, Some("%"))]
        {
            for (after, before, limit) in forwards.into_iter().chain(backwards) {
                let (tenants, run) = (tenants.clone(), run.map(str::to_owned));
                let query = AuditQuery { tenants, kind, run, after, before, limit };
                let rule = format!("a page holds the records that match {query:?}");
                require(&rule, store.audit(&query).await?, page_of(&trail, &query))?;
            }
        }
    }
    Ok(())
}

/// The records of `run`, in order.
pub(super) async fn of_run(store: &impl Store, run: &str) -> Result<Vec<AuditRecord>, StoreError> {
    let page = store.audit(&AuditQuery { run: Some(run.to_owned()), ..AuditQuery::default() }).await?;
    Ok(page.into_iter().map(|(_, record)| record).collect())
}

pub(super) async fn commits(store: &impl Store) -> CheckResult {
    const RUN: &str = "recorded";
    let records: Vec<_> = (0..3).map(|number| AuditRecord { run: Some(RUN.to_owned()), ..sample(number) }).collect();
    let step = |revision| Commit { records: records.clone(), ..runs::whole(&runs::run(RUN, revision, Phase::Ended)) };
    let alone = Commit { records: records.clone(), ..Commit::default() };
    let commits = [
        (step(1), true),
        (step(1), false),
        (step(3), false),
        (step(2), true),
        (alone, true),
        (Commit::default(), true),
    ];
    let mut expected = Vec::new();
    for (commit, holds) in commits {
        require("a commit holds if its changes do", store.commit(&commit).await?, holds)?;
        expected.extend(commit.records.into_iter().filter(|_| holds));
        require("records stand or fall with their commit", &of_run(store, RUN).await?, &expected)?;
    }
    Ok(())
}

pub(super) async fn races(store: &Arc<impl Store>) -> CheckResult {
    const WRITERS: usize = 48;
    let mut query = AuditQuery { run: Some("busy".to_owned()), ..AuditQuery::default() };
    let writers = (0..WRITERS).map(|number| {
        let (store, record) = (Arc::clone(store), AuditRecord { run: Some("busy".to_owned()), ..sample(number) });
        async move { store.record(&record).await }
    });
    let writing = tokio::spawn(at_once(writers.collect::<Vec<_>>().into_iter()));
    let (mut seen, mut written) = (0, false);
    while !written {
        written = writing.is_finished();
        let page = store.audit(&query).await?;
        seen += page.len();
        query.after = page.last().map_or(query.after, |(position, _)| *position);
        tokio::task::yield_now().await;
    }
    writing.await.map_err(StoreError::new)??;
    require("a reader who follows the trail sees each concurrent record once", seen, WRITERS)
}
