use std::sync::Arc;

use super::{Checked, at_once, require};
use crate::gate::audit::{AuditKind, AuditRecord};
use crate::label::{DataClass, TrustZone};
use crate::store::{AuditQuery, RunStore, StoreError};
use crate::support::Timestamp;

/// The first kinds of [`AuditKind::ALL`]. A store that knows no tenants may not know the later ones either.
const BASIC_KINDS: usize = 12;

/// Over a few dozen numbers, every basic kind, class and zone occurs, and each optional field is both set and not.
pub(super) fn sample(number: usize) -> AuditRecord {
    let text = |field: &str, period: usize| (!number.is_multiple_of(period)).then(|| format!("{field} '{number}' é"));
    AuditRecord {
        // Clocks go backwards, so the trail is not ordered by time.
        time: Timestamp::from_unix_millis(100 - number as i64),
        kind: AuditKind::ALL[number % BASIC_KINDS],
        run: [None, Some("a"), Some("A")][number % 3].map(str::to_owned),
        actor: text("actor", 2),
        configuration: text("configuration", 4),
        tool: text("tool", 5),
        class: DataClass::ALL[number % DataClass::ALL.len()],
        zone: TrustZone::ALL[number % TrustZone::ALL.len()],
        detail: text("detail", 7),
        tenant: None,
    }
}

pub(super) fn matches(query: &AuditQuery, (position, record): &(u64, AuditRecord)) -> bool {
    *position > query.after
        && query.kind.is_none_or(|kind| kind == record.kind)
        && (query.run.is_none() || record.run == query.run)
}

pub(super) async fn queries(store: &impl RunStore) -> Checked {
    // The last two are alike, and both count.
    let records: Vec<_> = (0..36).chain([35]).map(sample).collect();
    for record in &records {
        store.record(record).await.map_err(StoreError::new)?;
    }
    let trail = store.audit(&AuditQuery::default()).await?;
    require("every record is kept", trail.len(), records.len())?;
    let mut last = 0;
    for ((position, found), record) in trail.iter().zip(&records) {
        require("records come back whole, in the order they were made", found, record)?;
        require("positions rise from 1", *position > last, true)?;
        last = *position;
    }
    for kind in [None, Some(AuditKind::Approved)] {
        for run in [None, Some("a"), Some("%")] {
            for (after, limit) in [(0, u32::MAX), (0, 0), (0, 1), (trail[9].0, 2), (last, 1), (u64::MAX, 1)] {
                let query = AuditQuery { kind, run: run.map(str::to_owned), after, before: None, limit };
                let page = trail.iter().filter(|entry| matches(&query, entry));
                let rule = format!("a page holds the first records that match {query:?}");
                require(&rule, store.audit(&query).await?, page.take(limit as usize).cloned().collect())?;
            }
        }
    }
    Ok(())
}

pub(super) async fn races(store: &Arc<impl RunStore>) -> Checked {
    const WRITERS: usize = 48;
    let mut query = AuditQuery { run: Some("busy".to_owned()), ..AuditQuery::default() };
    let writers = (0..WRITERS).map(|number| {
        let (store, record) = (Arc::clone(store), AuditRecord { run: Some("busy".to_owned()), ..sample(number) });
        async move { store.record(&record).await.map_err(StoreError::new) }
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
