//! Real kills, after which workers go on by themselves.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use tool_core::approval::{CallState, Page};
use tool_core::store::{AuditQuery, Phase, RunQuery, Store as _};
use tool_core::{Agent, AuditKind, CallStatus, Caller, Finding, Limits, RunStatus};

use crate::bank::{self, Ledger, PAYEES, PROMPT};
use crate::place::Place;
use crate::worker::{Job, Worker};

on_both!(after_24_kills_under_load_only_unknown_writes_need_a_person, a_run_that_keeps_killing_its_process_is_given_up);

/// Its runs can be taken over soon after its death.
pub fn agent(ledger: &Ledger) -> Agent {
    let mut limits = Limits::default();
    limits.abandoned_after = Duration::from_millis(500);
    bank::agent_with(ledger, limits)
}

/// Each client keeps paying the invoices in new threads.
pub async fn load(agent: &Agent, clients: usize) {
    let client = async |_| loop {
        let thread = agent.thread(Caller::new(bank::owner()), fastrand::u64(..).to_string());
        let outcome = thread.send(PROMPT).await.unwrap();
        let pending = outcome.pending().unwrap();
        let _outcome = agent.approve(pending.run(), pending.digest(), &bank::admin()).await.unwrap();
    };
    join_all((0..clients).map(client)).await;
}

async fn after_24_kills_under_load_only_unknown_writes_need_a_person(place: Place) {
    let (store, ledger, admin) = (place.open().await, place.ledger(), bank::admin());
    let mut dice = fastrand::Rng::with_seed(24);
    for _ in 0..24 {
        let mut worker = Worker::start(&place, &Job::Load(16));
        (0..dice.usize(20..160)).for_each(|_| assert!(worker.step().is_some()));
        worker.kill();
    }
    let (agent, all) = (store.agent(&ledger), Page::new().with_limit(1000));
    let midway = store.count(&RunQuery::new(Phase::Running)).await.unwrap();

    agent.work_until_idle().await.unwrap();

    let unsettled = agent.unsettled(&admin, &all).await.unwrap().runs;
    println!("{midway} runs were midway, and {} need a person", unsettled.len());
    assert!(unsettled.iter().all(|run| run.unknown_writes().len() == 1), "{unsettled:#?}");
    assert!((1..midway).contains(&(unsettled.len() as u64)));

    let mut receipts = BTreeMap::<_, [usize; 2]>::new();
    for run in place.texts("SELECT id FROM tool_core_runs").await {
        let receipt = agent.receipt(&run, &admin).await.unwrap().unwrap();
        assert!(matches!(receipt.status, RunStatus::Finished | RunStatus::Suspended | RunStatus::Unsettled));
        for (payee, call) in PAYEES.into_iter().zip(receipt.calls) {
            let [paid, unknown] = receipts.entry(payee).or_default();
            *paid += usize::from(call.state == CallState::Ran { status: CallStatus::Ok });
            *unknown += usize::from(call.state == CallState::Unknown);
        }
    }
    for (payee, [paid, unknown]) in receipts {
        assert!((paid..=paid + unknown).contains(&ledger.count(&format!("paid {payee}"))), "{payee}");
    }
}

async fn a_run_that_keeps_killing_its_process_is_given_up(place: Place) {
    let (agent, admin) = (place.open().await.agent(&place.ledger()), bank::admin());
    for job in [Job::Load(1), Job::Work, Job::Work, Job::Work] {
        let mut worker = Worker::start(&place, &job);
        worker.run_to("during the model call");
        worker.kill();
    }

    assert_eq!(agent.work_until_idle().await.unwrap(), 1);

    let [run] = &agent.unsettled(&admin, &Page::new()).await.unwrap().runs[..] else { panic!("one run is shown") };
    assert_eq!((run.status(), run.unknown_writes()), (RunStatus::Unsettled, &[][..]));
    let (_, record) = agent.audit(&admin, &AuditQuery::default()).await.unwrap().pop().unwrap();
    assert_eq!((record.kind, record.detail.as_deref()), (AuditKind::GivenUp, Some("crashes")));
    assert_eq!(agent.work_until_idle().await.unwrap(), 0);
    let settled = agent.settle(run.run(), run.digest(), &admin, Finding::Unknown).await.unwrap();
    assert_eq!(settled.status(), RunStatus::Suspended);
}
