//! Threads, alone and in one commit with a run.

use std::sync::Arc;
use std::time::Duration;

use super::runs::{self, NOW};
use super::{CheckResult, at_once, require, tenants, trail};
use crate::gate::audit::AuditRecord;
use crate::store::{
    Commit, Phase, Store, StoreError, StoredRun, StoredThread, Tenants, ThreadChange, ThreadKey, ThreadQuery, ThreadRow,
};
use crate::support::Timestamp;

fn row(name: &str, life: &str, revision: u64) -> ThreadRow {
    let key = ThreadKey { tenant: Some("acme".to_owned()), owner: "ann".to_owned(), name: name.to_owned() };
    ThreadRow { key, life: life.to_owned(), revision, saved: NOW, run: format!("run {revision}") }
}

fn save(row: &ThreadRow, position: usize, append: &[String]) -> ThreadChange {
    let head = format!("head \"{}\"", row.revision);
    ThreadChange::Save { row: row.clone(), head, position: position as u64, append: append.to_vec() }
}

fn saved(row: &ThreadRow, entries: &[String]) -> StoredThread {
    StoredThread { row: row.clone(), head: format!("head \"{}\"", row.revision), entries: entries.to_vec() }
}

async fn change(store: &impl Store, change: ThreadChange) -> Result<bool, StoreError> {
    store.commit(&Commit { thread: Some(change), ..Commit::default() }).await
}

async fn put(store: &impl Store, row: &ThreadRow) -> CheckResult {
    require("different keys are different threads", change(store, save(row, 0, &["entry".to_owned()])).await?, true)
}

pub(super) async fn revisions(store: &impl Store) -> CheckResult {
    const NAME: &str = "revised";
    let (key, stray) = (row(NAME, "", 0).key, ["stray".to_owned()]);
    for (life, other_life) in [("first", "second"), ("second", "first")] {
        for revision in [0, 2, 5, u64::MAX] {
            require(
                "a new thread starts at revision 1",
                change(store, save(&row(NAME, life, revision), 0, &stray)).await?,
                false,
            )?;
        }
        let mut entries = Vec::new();
        for (revision, added) in (1..).zip([2, 0, 10]) {
            let (next, position) = (row(NAME, life, revision), entries.len());
            entries.extend((0..added).map(|number| format!("{life} {revision} '{number}' é")));
            require(
                "a thread's next revision is saved",
                change(store, save(&next, position, &entries[position..])).await?,
                true,
            )?;
            let wrong =
                [(life, 1), (other_life, 1), (life, revision), (life, revision + 2), (other_life, revision + 1)];
            for wrong in wrong.map(|(life, revision)| row(NAME, life, revision)) {
                for refused in [save(&wrong, entries.len(), &stray), ThreadChange::Delete { row: wrong }] {
                    require("only the next revision of the same life holds", change(store, refused).await?, false)?;
                }
            }
            for from in [0, 1, entries.len() as u64, u64::MAX] {
                let tail: Vec<_> =
                    (0..).zip(&entries).filter(|(at, _)| *at >= from).map(|(_, it)| it.clone()).collect();
                let rule = format!("a thread comes back with its entries from {from} on");
                require(&rule, store.load_thread(&key, from).await?, Some(saved(&next, &tail)))?;
            }
        }
        for holds in [true, false] {
            let delete = ThreadChange::Delete { row: row(NAME, life, 4) };
            require("a thread is deleted once", change(store, delete).await?, holds)?;
            require("a deleted thread is gone", store.load_thread(&key, 0).await?, None)?;
        }
    }
    Ok(())
}

pub(super) async fn listing(store: &impl Store) -> CheckResult {
    let longest = "é".repeat(128);
    // Newest first, and then against the byte order of names.
    let listed = [(3, "a"), (2, "😀"), (2, &longest), (2, "b"), (2, "B"), (2, "%"), (2, ""), (1, "z")];
    let rows_of = |tenant: Option<&str>, owner: &str| {
        listed.map(|(millis, name)| ThreadRow {
            key: ThreadKey { tenant: tenant.map(str::to_owned), owner: owner.to_owned(), name: name.to_owned() },
            saved: Timestamp::from_unix_millis(NOW.unix_millis() + millis),
            ..row("", "life", 1)
        })
    };
    let owners = || tenants::TENANTS.into_iter().flat_map(|tenant| [(tenant, "lister"), (tenant, "Lister")]);
    let all: Vec<_> = owners().map(|(tenant, owner)| rows_of(tenant, owner)).collect();
    for row in all.iter().flatten().collect::<Vec<_>>() {
        put(store, row).await?;
    }
    for rows in &all {
        let first = ThreadQuery::new(rows[0].key.tenant.clone(), rows[0].key.owner.clone());
        for (skipped, limit) in [(0, u32::MAX), (0, 0), (1, 2), (4, 1), (7, 5), (8, 5)] {
            let after = rows[..skipped].last().map(|row| (row.saved, row.key.name.clone()));
            let query = ThreadQuery { after, limit, ..first.clone() };
            let page = rows[skipped..].iter().take(limit as usize).map(|row| saved(row, &[])).collect();
            require(
                &format!("a page holds the newest threads that match {query:?}"),
                store.threads(&query).await?,
                page,
            )?;
        }
    }
    Ok(())
}

/// A commit of a run, a thread and a record, each of which names `by`.
fn step(run: (&str, u64), thread: (&str, u64), by: &str) -> Commit {
    let stored = StoredRun { head: by.to_owned(), ..runs::run(run.0, run.1, Phase::Ended) };
    let record = AuditRecord { run: Some(thread.0.to_owned()), actor: Some(by.to_owned()), ..trail::sample(0) };
    let thread = save(&row(thread.0, "life", thread.1), thread.1 as usize - 1, &[by.to_owned()]);
    Commit { thread: Some(thread), records: vec![record], ..runs::whole(&stored) }
}

/// Checks that the thread's entries and records are those of the commits that won.
async fn holds_steps(store: &impl Store, thread: &str, winners: &[String]) -> CheckResult {
    let entries = store.load_thread(&row(thread, "", 0).key, 0).await?.map(|thread| thread.entries);
    require("a thread's change stands or falls with its commit", &entries.unwrap_or_default()[..], winners)?;
    let actors: Vec<_> = trail::of_run(store, thread).await?.into_iter().filter_map(|record| record.actor).collect();
    require("records stand or fall with their commit", &actors[..], winners)
}

pub(super) async fn with_runs(store: &impl Store) -> CheckResult {
    const THREAD: &str = "joint";
    runs::put(store, &runs::run("joint 0", 1, Phase::Ended)).await?;
    let mut winners = Vec::new();
    for (run, thread, holds) in [
        (("joint 0", 1), 1, false),
        (("joint 0", 3), 1, false),
        (("joint 1", 1), 2, false),
        (("joint 1", 1), 1, true),
        (("joint 2", 1), 1, false),
        (("joint 1", 2), 1, false),
        (("joint 1", 1), 2, false),
        (("joint 1", 3), 2, false),
        (("joint 1", 2), 3, false),
        (("joint 1", 2), 2, true),
        (("joint 2", 1), 3, true),
    ] {
        let by = format!("{run:?} and {thread}");
        let stored = store.commit(&step(run, (THREAD, thread), &by)).await?;
        require("a commit holds only if both of its changes do", stored, holds)?;
        let head = store.load(run.0).await?.map(|run| run.head);
        require("a run's change stands or falls with its commit", head.as_ref() == Some(&by), holds)?;
        winners.extend(holds.then_some(by));
        holds_steps(store, THREAD, &winners).await?;
    }
    Ok(())
}

/// Rivals start different runs in one thread, and then move one run on from different threads.
pub(super) async fn races(store: &Arc<impl Store>) -> CheckResult {
    let race = async |commits: Vec<Commit>| {
        let attempts = commits.into_iter().enumerate().map(|(rival, commit)| {
            let store = Arc::clone(store);
            async move { Ok(store.commit(&commit).await?.then_some(rival)) }
        });
        let winners: Vec<_> = at_once(attempts).await?.into_iter().flatten().collect();
        require("of concurrent commits exactly one wins", winners.len(), 1).map(|()| winners[0])
    };
    let mut winners = Vec::new();
    for revision in 1..=3 {
        let names: Vec<_> = (0..12).map(|rival| format!("rival {rival} for {revision}")).collect();
        let winner = race(names.iter().map(|name| step((name, 1), ("raced", revision), name)).collect()).await?;
        winners.push(names[winner].clone());
        holds_steps(store, "raced", &winners).await?;
        for (rival, name) in names.iter().enumerate() {
            require(
                "a run's change stands or falls with its commit",
                store.load(name).await?.is_some(),
                rival == winner,
            )?;
        }

        let winner = race(names.iter().map(|name| step(("raced", revision), (name, 1), name)).collect()).await?;
        for (rival, name) in names.iter().enumerate() {
            holds_steps(store, name, if rival == winner { std::slice::from_ref(name) } else { &[] }).await?;
        }
    }
    Ok(())
}

pub(super) async fn purging(store: &impl Store) -> CheckResult {
    let at = Timestamp::from_unix_millis;
    let mut threads = Vec::new();
    for (name, millis, its_run, is_purged) in [
        ("old with an old run", 199, Some((Phase::Ended, 199)), true),
        ("old without a run", 199, None, true),
        ("old with a newer run", 199, Some((Phase::Suspended, 200)), false),
        ("old with an unsettled run", 199, Some((Phase::Unsettled, 199)), false),
        ("at the limit", 200, None, false),
    ] {
        let thread = ThreadRow { saved: at(millis), run: name.to_owned(), ..row(name, "life", 1) };
        if let Some((phase, millis)) = its_run {
            let mut run = runs::run(name, 1, phase);
            (run.row.tenant, run.row.saved) = (thread.key.tenant.clone(), at(millis));
            runs::put(store, &run).await?;
        }
        put(store, &thread).await?;
        threads.push((thread, is_purged));
    }
    for (tenant, is_theirs) in [(None, false), (Some("Acme"), false), (Some("acme"), true)] {
        let purged = store.purge(&Tenants::Only(tenant.map(str::to_owned)), at(200)).await?;
        require("a purge counts runs, and no threads", purged, u64::from(is_theirs))?;
        for (thread, is_purged) in &threads {
            let rule = format!("a purge takes its tenant's old threads whose run is gone; see {:?}", thread.key.name);
            require(&rule, store.load_thread(&thread.key, 0).await?.is_none(), is_theirs && *is_purged)?;
        }
    }
    let (again, _) = &threads[0];
    put(store, again).await?;
    let entries = store.load_thread(&again.key, 0).await?.map(|thread| thread.entries.len());
    require("a purged thread's entries are gone", entries, Some(1))
}

/// The limit is far above the half second that is promised, so that a busy machine fails no store.
pub(super) async fn waiting(store: &impl Store) -> CheckResult {
    let thread = row("awaited", "life", 1);
    put(store, &thread).await?;
    for revision in [0, 1] {
        let waited = tokio::time::timeout(Duration::from_secs(10), store.thread_changed(&thread.key, revision)).await;
        require("a wait for a thread ends, even if nothing changes", waited.is_ok(), true)?;
    }
    Ok(())
}
