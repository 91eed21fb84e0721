//! A run's row and head.

use std::sync::Arc;

use super::{CheckResult, at_once, require};
use crate::store::{
    AuditQuery, Commit, Entry, Phase, RunChange, RunQuery, RunRow, Store, StoreError, StoredRun, Tenants,
};
use crate::support::Timestamp;

/// Needs more than 32 bits, as real times do.
pub(super) const NOW: Timestamp = Timestamp::from_unix_millis(1_800_000_000_123);

pub(super) fn run(id: &str, revision: u64, phase: Phase) -> StoredRun {
    let row = RunRow {
        id: id.to_owned(),
        revision,
        phase,
        owner: None,
        tenant: None,
        saved: NOW,
        due: None,
        keys: Vec::new(),
        summary: String::new(),
    };
    StoredRun { row, head: format!(r#"{{"z": {revision},  "a": 1.0}}"#), entries: Vec::new() }
}

/// A commit that replaces all of a run.
pub(super) fn whole(run: &StoredRun) -> Commit {
    let StoredRun { row, head, entries } = run.clone();
    Commit { run: Some(RunChange { row, head, keep: 0, append: entries }), ..Commit::default() }
}

async fn save(store: &impl Store, run: &StoredRun) -> Result<bool, StoreError> {
    store.commit(&whole(run)).await
}

pub(super) async fn put(store: &impl Store, run: &StoredRun) -> CheckResult {
    require("the next revision is saved", save(store, run).await?, true)
}

async fn holds(store: &impl Store, rule: &str, run: &StoredRun) -> CheckResult {
    let found = store.load(&run.row.id).await?;
    require(rule, found.as_ref().map(|found| &found.row), Some(&run.row))?;
    require("a head and its entries come back byte for byte", found.as_ref() == Some(run), true)
}

async fn ids(store: &impl Store, query: &RunQuery) -> Result<Vec<String>, StoreError> {
    Ok(store.list(query).await?.into_iter().map(|run| run.row.id).collect())
}

/// Checks the page and the count of `query`, given the ids of all runs that it matches, in order.
pub(super) async fn finds(store: &impl Store, query: &RunQuery, matching: Vec<String>) -> CheckResult {
    let page = matching.iter().take(query.limit as usize).cloned().collect();
    require(&format!("a page holds the first runs that match {query:?}"), ids(store, query).await?, page)?;
    let (all, bounded) = (matching.len() as u64, RunQuery { count_up_to: 2, ..query.clone() });
    require(&format!("a count is of all runs that match {query:?}"), store.count(query).await?, all)?;
    require(&format!("a count stops at the bound of {bounded:?}"), store.count(&bounded).await?, all.min(2))
}

fn owned_by(owner: Option<&str>, mut run: StoredRun) -> StoredRun {
    run.row.owner = owner.map(str::to_owned);
    run
}

pub(super) async fn listing(store: &impl Store) -> CheckResult {
    // In byte order, which no language's collation agrees with, nor UTF-16's.
    let sorted = ["10", "9", "B", "Z", "_", "a", "a ", "a-c", "ab", "b", "é", "\u{ff5e}", "😀"].map(str::to_owned);
    let owners = [Some("owner"), Some("Owner"), Some(""), None].into_iter().cycle();
    let runs: Vec<_> =
        sorted.iter().zip(owners).map(|(id, owner)| owned_by(owner, run(id, 1, Phase::Suspended))).collect();
    for run in runs.iter().rev() {
        put(store, run).await?;
    }
    for phase in [Phase::Running, Phase::Unsettled, Phase::Ended] {
        let only = owned_by(Some("owner"), run(phase.as_str(), 1, phase));
        put(store, &only).await?;
        require("a list holds one phase", store.list(&RunQuery::new(phase)).await?, vec![only])?;
    }
    let all = RunQuery::new(Phase::Suspended);
    require("ids are listed in byte order", &ids(store, &all).await?[..], &sorted)?;
    require("a list holds rows and heads", &store.list(&all).await?, &runs)?;
    for owner in [None, Some("owner"), Some("Owner"), Some(""), Some("%"), Some("own")] {
        let owned = runs.iter().filter(|run| owner.is_none() || run.row.owner.as_deref() == owner);
        for after in ["", "B", "a", "aa", "😀"] {
            for limit in [0, 1, 2, u32::MAX] {
                let query = RunQuery { owner: owner.map(str::to_owned), after: after.to_owned(), limit, ..all.clone() };
                let matching = owned.clone().map(|run| run.row.id.clone()).filter(|id| id.as_str() > after);
                finds(store, &query, matching.collect()).await?;
            }
        }
    }
    Ok(())
}

pub(super) async fn revisions(store: &impl Store) -> CheckResult {
    const ID: &str = "revised";
    for revision in [0, 2, u64::MAX] {
        require("a new run starts at revision 1", save(store, &run(ID, revision, Phase::Running)).await?, false)?;
    }
    require("an id that was never saved has no run", store.load(ID).await?, None)?;
    for (revision, &phase) in (1..).zip(Phase::ALL) {
        let mut next = owned_by(Some(&format!("owner {revision}")), run(ID, revision, phase));
        next.row.saved = Timestamp::from_unix_millis(NOW.unix_millis() + revision as i64);
        next.row.due = (phase == Phase::Running).then_some(NOW);
        put(store, &next).await?;
        holds(store, "a commit replaces every field", &next).await?;
        for wrong in [0, 1, revision - 1, revision, revision + 2, (1 << 32) + revision + 1, u64::MAX] {
            require("only the next revision is saved", save(store, &run(ID, wrong, Phase::Ended)).await?, false)?;
        }
        holds(store, "a refused commit changes nothing", &next).await?;
        for &other in Phase::ALL {
            let listed = ids(store, &RunQuery::new(other)).await?.iter().any(|id| id == ID);
            require("a run is listed in its latest phase alone", listed, other == phase)?;
        }
    }
    Ok(())
}

pub(super) async fn races(store: &Arc<impl Store>) -> CheckResult {
    for revision in 1..=5 {
        let attempts = (0..16).map(|rival| {
            let (store, head) = (Arc::clone(store), format!("rival {rival}"));
            let entries = vec![Entry { body: head.clone(), transcript: false }; rival % 3];
            let attempt = StoredRun { head, entries, ..run("contested", revision, Phase::Running) };
            async move { Ok(save(&store, &attempt).await?.then_some(attempt)) }
        });
        let winners: Vec<_> = at_once(attempts).await?.into_iter().flatten().collect();
        require("of concurrent commits exactly one wins", winners.len(), 1)?;
        holds(store, "the winner's commit is the one stored", &winners[0]).await?;
    }
    Ok(())
}

pub(super) async fn any_text(store: &impl Store) -> CheckResult {
    let ordinary = ["'; DELETE FROM runs; --", "\"\\ $1 ?1 %_", "line\r\nbreak\t", "é e\u{301} 😀", "NULL", "007"];
    let long = "long ".repeat(2000);
    let awkward = ["\0", "\0a", "\0b", "\u{1}", "\u{1}\u{1}", "\u{feff}\u{ffff}", &long];
    for text in ordinary.into_iter().chain(awkward) {
        let id = format!("text {text}");
        let entries = [text, ""].map(|body| Entry { body: body.to_owned(), transcript: true }).into();
        let odd = owned_by(Some(text), StoredRun { head: text.to_owned(), entries, ..run(&id, 1, Phase::Running) });
        match save(store, &odd).await {
            Err(_) if awkward.contains(&text) => {
                require("refused text is not stored", store.load(&id).await.unwrap_or(None), None)?;
            }
            saved => {
                require("different texts are different ids", saved?, true)?;
                holds(store, "text is kept as it is or refused", &odd).await?;
                let query = RunQuery { owner: odd.row.owner, ..RunQuery::new(Phase::Running) };
                require("an owner is matched exactly", ids(store, &query).await?, vec![id])?;
            }
        }
    }
    let head = "é".repeat(1 << 20);
    let entries = vec![Entry { body: head.clone(), transcript: true }];
    let large = StoredRun { head, entries, ..run("large", 1, Phase::Ended) };
    put(store, &large).await?;
    holds(store, "a head and an entry of 2 MiB are kept", &large).await
}

pub(super) async fn due(store: &impl Store) -> CheckResult {
    let at = |millis| Some(Timestamp::from_unix_millis(millis));
    let mut runs = Vec::new();
    for (id, due) in [("due a", at(30)), ("due b", None), ("due c", at(10)), ("due d", at(20))] {
        let mut run = run(id, 1, Phase::Running);
        run.row.due = due;
        put(store, &run).await?;
        runs.push(run);
    }
    for renewed in ["due b", "due c", "due absent"] {
        for (time, after, limit) in [(9, "", 9), (20, "", 9), (30, "", 1), (30, "due a", 9)] {
            let query = RunQuery { due_by: at(time), after: after.to_owned(), limit, ..RunQuery::new(Phase::Running) };
            let due = runs.iter().map(|run| &run.row).filter(|row| row.due.is_some() && row.due <= at(time));
            finds(store, &query, due.map(|row| row.id.clone()).filter(|id| *id > query.after).collect()).await?;
        }
        let run = runs.iter_mut().find(|run| run.row.id == renewed);
        require("a renewal gives the revision", store.renew(renewed, NOW).await?, run.is_some().then_some(1))?;
        if let Some(run) = run {
            run.row.due = run.row.due.and(Some(NOW));
            holds(store, "a renewal moves a `due` that is set, and nothing else", run).await?;
        }
    }
    Ok(())
}

pub(super) async fn summaries(store: &impl Store) -> CheckResult {
    let texts = ["refund 100% of order 7", "refund 1000 of order_7", "é \\ 'mail'", ""];
    // The second revision gives each run another summary.
    for revision in 1..=2 {
        let summary_of = |number: usize| texts[(number + revision) % texts.len()];
        for number in 0..texts.len() {
            let mut run = run(&format!("summary {number}"), revision as u64, Phase::Suspended);
            summary_of(number).clone_into(&mut run.row.summary);
            put(store, &run).await?;
        }
        for words in [&["refund"][..], &["100%"], &["r_7"], &["7", "refund 1"], &["\\ '"], &["refund", "é"]] {
            for tenants in [Tenants::All, Tenants::Only(None)] {
                let containing = words.iter().map(|&word| word.to_owned()).collect();
                let query = RunQuery { containing, tenants, limit: 1, ..RunQuery::new(Phase::Suspended) };
                let matching =
                    (0..texts.len()).filter(|&number| words.iter().all(|it| summary_of(number).contains(it)));
                finds(store, &query, matching.map(|number| format!("summary {number}")).collect()).await?;
            }
        }
    }
    Ok(())
}

pub(super) async fn purging(store: &impl Store) -> CheckResult {
    let trail = store.audit(&AuditQuery::default()).await?;
    let aged = |phase: Phase, millis| {
        let mut run = run(&format!("{phase} at {millis}"), 1, phase);
        run.row.saved = Timestamp::from_unix_millis(millis);
        run
    };
    for &phase in Phase::ALL {
        put(store, &aged(phase, 999)).await?;
        put(store, &aged(phase, 1000)).await?;
    }
    let before = Timestamp::from_unix_millis(1000);
    require("a purge counts the old suspended and ended runs", store.purge(&Tenants::All, before).await?, 2)?;
    for &phase in Phase::ALL {
        holds(store, "a purge keeps a run saved at its limit", &aged(phase, 1000)).await?;
        let old = aged(phase, 999);
        if matches!(phase, Phase::Running | Phase::Unsettled) {
            holds(store, "a purge keeps what an operator has yet to settle", &old).await?;
            continue;
        }
        require("a purged run cannot be continued", save(store, &run(&old.row.id, 2, Phase::Running)).await?, false)?;
        require("a purged run is gone", store.load(&old.row.id).await?, None)?;
    }
    require("a second purge finds nothing", store.purge(&Tenants::All, before).await?, 0)?;
    require("a purge keeps the audit trail", store.audit(&AuditQuery::default()).await?, trail)
}
