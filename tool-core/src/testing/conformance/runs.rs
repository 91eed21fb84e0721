use std::sync::Arc;

use super::{Checked, at_once, require};
use crate::store::{AuditQuery, Phase, RunQuery, RunStore, StoreError, StoredRun};
use crate::support::Timestamp;

/// Needs more than 32 bits, as real times do.
const NOW: Timestamp = Timestamp::from_unix_millis(1_800_000_000_123);

pub(super) fn run(id: &str, revision: u64, phase: Phase) -> StoredRun {
    StoredRun::new(id.to_owned(), revision, phase, None, NOW, format!(r#"{{"z": {revision},  "a": 1.0}}"#))
}

pub(super) async fn put(store: &impl RunStore, run: &StoredRun) -> Checked {
    require("the next revision is saved", store.save(run).await?, true)
}

async fn holds(store: &impl RunStore, rule: &str, run: &StoredRun) -> Checked {
    let found = store.load(&run.id).await?;
    let columns = |run: &StoredRun| (run.id.clone(), run.revision, run.phase, run.owner.clone(), run.saved);
    require(rule, found.as_ref().map(columns), Some(columns(run)))?;
    require("a state comes back byte for byte", found.is_some_and(|found| found.state == run.state), true)
}

async fn ids(store: &impl RunStore, query: &RunQuery) -> Result<Vec<String>, StoreError> {
    Ok(store.list(query).await?.into_iter().map(|run| run.id).collect())
}

pub(super) async fn listing(store: &impl RunStore) -> Checked {
    // In byte order, which no language's collation agrees with, nor UTF-16's.
    let sorted = ["10", "9", "B", "Z", "_", "a", "a ", "a-c", "ab", "b", "é", "\u{ff5e}", "😀"].map(str::to_owned);
    let owners = [Some("owner"), Some("Owner"), Some(""), None];
    let mut runs = Vec::new();
    for (id, owner) in sorted.iter().zip(owners.iter().cycle()) {
        runs.push(StoredRun { owner: owner.map(str::to_owned), ..run(id, 1, Phase::Suspended) });
    }
    for run in runs.iter().rev() {
        put(store, run).await?;
    }
    for phase in [Phase::Running, Phase::Unsettled, Phase::Ended] {
        let only = StoredRun { owner: Some("owner".to_owned()), ..run(phase.as_str(), 1, phase) };
        put(store, &only).await?;
        require("a list holds one phase", store.list(&RunQuery::new(phase)).await?, vec![only])?;
    }
    let all = RunQuery::new(Phase::Suspended);
    require("ids are listed in byte order", &ids(store, &all).await?[..], &sorted)?;
    require("a list holds whole runs", &store.list(&all).await?, &runs)?;
    for owner in [None, Some("owner"), Some("Owner"), Some(""), Some("%"), Some("own")] {
        let owned = runs.iter().filter(|run| owner.is_none() || run.owner.as_deref() == owner);
        for after in ["", "B", "a", "aa", "😀"] {
            for limit in [0, 1, 2, u32::MAX] {
                let query = RunQuery { owner: owner.map(str::to_owned), after: after.to_owned(), limit, ..all.clone() };
                let page = owned.clone().map(|run| run.id.clone()).filter(|id| id.as_str() > after);
                let rule = format!("a page holds the first runs that match {query:?}");
                require(&rule, ids(store, &query).await?, page.take(limit as usize).collect())?;
            }
        }
    }
    Ok(())
}

pub(super) async fn revisions(store: &impl RunStore) -> Checked {
    const ID: &str = "revised";
    for revision in [0, 2, u64::MAX] {
        require("a new run starts at revision 1", store.save(&run(ID, revision, Phase::Running)).await?, false)?;
    }
    require("an id that was never saved has no run", store.load(ID).await?, None)?;
    for (revision, &phase) in (1..).zip(Phase::ALL) {
        let saved = Timestamp::from_unix_millis(NOW.unix_millis() + revision as i64);
        let next = StoredRun { owner: Some(format!("owner {revision}")), saved, ..run(ID, revision, phase) };
        put(store, &next).await?;
        holds(store, "a save replaces every field", &next).await?;
        for wrong in [0, 1, revision - 1, revision, revision + 2, (1 << 32) + revision + 1, u64::MAX] {
            require("only the next revision is saved", store.save(&run(ID, wrong, Phase::Ended)).await?, false)?;
        }
        holds(store, "a refused save changes nothing", &next).await?;
        for &other in Phase::ALL {
            let listed = ids(store, &RunQuery::new(other)).await?.iter().any(|id| id == ID);
            require("a run is listed in its latest phase alone", listed, other == phase)?;
        }
    }
    Ok(())
}

pub(super) async fn races(store: &Arc<impl RunStore>) -> Checked {
    for revision in 1..=5 {
        let attempts = (0..16).map(|rival| {
            let attempt = StoredRun { state: format!("rival {rival}"), ..run("contested", revision, Phase::Running) };
            let store = Arc::clone(store);
            async move { Ok(store.save(&attempt).await?.then_some(attempt)) }
        });
        let winners: Vec<_> = at_once(attempts).await?.into_iter().flatten().collect();
        require("of concurrent saves exactly one wins", winners.len(), 1)?;
        holds(store, "the winner's save is the one stored", &winners[0]).await?;
    }
    Ok(())
}

pub(super) async fn any_text(store: &impl RunStore) -> Checked {
    let ordinary = ["'; DELETE FROM runs; --", "\"\\ $1 ?1 %_", "line\r\nbreak\t", "é e\u{301} 😀", "NULL", "007"];
    let long = "long ".repeat(2000);
    let awkward = ["\0", "\0a", "\0b", "\u{1}", "\u{1}\u{1}", "\u{feff}\u{ffff}", &long];
    for text in ordinary.into_iter().chain(awkward) {
        let id = format!("text {text}");
        let odd = StoredRun { owner: Some(text.to_owned()), state: text.to_owned(), ..run(&id, 1, Phase::Running) };
        match store.save(&odd).await {
            Err(_) if awkward.contains(&text) => {
                require("refused text is not stored", store.load(&id).await.unwrap_or(None), None)?;
            }
            saved => {
                require("different texts are different ids", saved?, true)?;
                holds(store, "text is kept as it is or refused", &odd).await?;
                let query = RunQuery { owner: odd.owner, ..RunQuery::new(Phase::Running) };
                require("an owner is matched exactly", ids(store, &query).await?, vec![id])?;
            }
        }
    }
    let large = StoredRun { state: "é".repeat(1 << 20), ..run("large", 1, Phase::Running) };
    put(store, &large).await?;
    holds(store, "a state of 2 MiB is kept", &large).await
}

pub(super) async fn purging(store: &impl RunStore) -> Checked {
    let trail = store.audit(&AuditQuery::default()).await?;
    let aged = |phase: Phase, millis| StoredRun {
        saved: Timestamp::from_unix_millis(millis),
        ..run(&format!("{phase} at {millis}"), 1, phase)
    };
    for &phase in Phase::ALL {
        put(store, &aged(phase, 999)).await?;
        put(store, &aged(phase, 1000)).await?;
    }
    let before = Timestamp::from_unix_millis(1000);
    require("a purge counts the old suspended and ended runs", store.purge(before).await?, 2)?;
    for &phase in Phase::ALL {
        holds(store, "a purge keeps a run saved at its limit", &aged(phase, 1000)).await?;
        let old = aged(phase, 999);
        if matches!(phase, Phase::Running | Phase::Unsettled) {
            holds(store, "a purge keeps what an operator has yet to settle", &old).await?;
            continue;
        }
        require("a purged run cannot be continued", store.save(&run(&old.id, 2, Phase::Running)).await?, false)?;
        require("a purged run is gone", store.load(&old.id).await?, None)?;
    }
    require("a second purge finds nothing", store.purge(before).await?, 0)?;
    require("a purge keeps the audit trail", store.audit(&AuditQuery::default()).await?, trail)
}
