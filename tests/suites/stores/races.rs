//! Many processes on one store.

use std::collections::BTreeSet;

use tool_core::approval::Page;
use tool_core::store::{AuditQuery, Store};
use tool_core::{AuditKind, Finding, PendingRun, RunStatus};

use crate::bank::{self, ALL_DONE};
use crate::place::Place;
use crate::worker::{Job, Worker};

on_both!(
    of_32_approving_processes_one_writes,
    of_32_commits_only_the_winners_records_are_kept,
    a_new_store_is_created_once_by_32_processes,
    a_process_that_was_taken_over_starts_no_write,
);

/// Brings 32 processes to one checkpoint, lets them all go, and gives their results.
pub fn race(place: &Place, job: &Job, starting_line: &str) -> Vec<String> {
    let mut workers: Vec<_> = (0..32).map(|_| Worker::start(place, job)).collect();
    workers.iter_mut().for_each(|worker| worker.run_to(starting_line));
    workers.iter_mut().for_each(Worker::release);
    workers.iter_mut().map(Worker::finish).collect()
}

async fn of_32_approving_processes_one_writes(place: Place) {
    // By then each has read the run as suspended, and found the approval valid.
    one_of_32_writes(place, Job::approve, "before saving revision 2").await;
}

async fn of_32_commits_only_the_winners_records_are_kept(place: Place) {
    one_of_32_writes(place, Job::approve_natively, "after opening").await;
}

async fn one_of_32_writes(place: Place, job: fn(&PendingRun) -> Job, starting_line: &str) {
    let store = place.open().await;
    let pending = bank::suspend(&store.agent(&place.ledger())).await;

    let mut results = race(&place, &job(&pending), starting_line);

    results.sort();
    assert_eq!(results, [vec!["Approval(NotPending)"; 31], vec!["finished"]].concat());
    assert_eq!(place.ledger().lines(), ALL_DONE);
    let mut approvals = AuditQuery::default();
    approvals.kind = Some(AuditKind::Approved);
    assert_eq!(store.audit(&approvals).await.unwrap().len(), 2);
}

async fn a_new_store_is_created_once_by_32_processes(place: Place) {
    let started: BTreeSet<_> = race(&place, &Job::Suspend, "before opening").into_iter().collect();

    let listed = place.open().await.agent(&place.ledger()).pending(&bank::owner(), &Page::new()).await.unwrap();
    assert_eq!(started.len(), 32);
    assert_eq!(listed.runs.iter().map(|run| run.run().to_owned()).collect::<BTreeSet<_>>(), started);
    assert_eq!(place.texts("SELECT CAST(version AS TEXT) FROM tool_core_migrations ORDER BY 1").await, ["1", "2", "3"]);
}

async fn a_process_that_was_taken_over_starts_no_write(place: Place) {
    let agent = place.open().await.agent(&place.ledger());
    for job in [Job::approve, Job::approve_natively] {
        place.ledger().clear();
        let mut stalled = Worker::start(&place, &job(&bank::suspend(&agent).await));
        stalled.run_to("after paying the-baker");

        let run = agent.unsettled(&bank::admin(), &Page::new()).await.unwrap().runs.remove(0);
        let settled = agent.settle(run.run(), run.digest(), &bank::admin(), Finding::Applied).await.unwrap();
        assert_eq!(settled.status(), RunStatus::Finished);
        let rest = "SELECT body FROM tool_core_pieces UNION ALL SELECT kind FROM tool_core_audit ORDER BY 1";
        let before = place.texts(rest).await;

        assert_eq!(stalled.finish(), "TakenOver");
        assert_eq!(place.ledger().lines(), ALL_DONE);
        // The stalled process may still record how its write ended.
        let others = |texts: Vec<String>| texts.into_iter().filter(|text| text != "writeEnded").collect::<Vec<_>>();
        assert_eq!(others(place.texts(rest).await), others(before));
    }
}
