//! The owner's rights, context and request headers on every way to resume a run.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tool_core::approval::CallState;
use tool_core::context::Context;
use tool_core::{Actor, Agent, AuditKind, Finding, RunStatus};
use tool_core_tests::shop::{owner, reviewer, script, waiting};

use crate::office::{RAN, Site, Try, called_off_by, paying, saving, states};

fn demoted() -> Actor {
    Actor::user("u1").in_tenant("acme")
}

#[tokio::test(start_paused = true)]
async fn every_way_to_resume_asks_about_the_owner_and_never_about_whoever_acts() {
    let mut site = Site::new(&[&[paying(1), paying(2)]]).trying([Try::Hangs, Try::Unsent, Try::Unsent, Try::Unsent]);
    let asked = Arc::new(Mutex::new(Vec::new()));
    let noted = asked.clone();
    site.agent = site.agent.on_resume(move |owner, _| {
        noted.lock().unwrap().push(owner.clone());
        async { Ok((owner, Context::new())) }
    });
    let (first, ann) = (site.suspend().await, reviewer("ann"));
    let edit = site.agent.edit(first.run(), first.digest(), &ann, first.calls()[0].id(), r#"{"cents":3}"#);
    let edited = waiting(edit.await.unwrap());
    tokio::time::timeout(Duration::from_secs(1), site.approve(&edited)).await.unwrap_err();
    let left = site.unsettled().await.remove(0);
    assert!(site.agent.settle(left.run(), left.digest(), &ann, Finding::Applied).await.is_ok());
    site.make_due(left.run()).await;
    site.agent.work_until_idle().await.unwrap();

    assert_eq!(site.ran(), ["pay 3", "pay 2"]);
    assert_eq!(*asked.lock().unwrap(), vec![owner(); 4]);
}

#[tokio::test(start_paused = true)]
async fn a_worker_calls_off_what_the_owner_may_no_longer_do_and_runs_the_rest() {
    let site = Site::new(&[&[paying(1), saving("a")]]).trying([Try::Unsent; 3]);
    let run = site.approve(&site.suspend_in_thread().await).await.unwrap().run().to_owned();
    site.make_due(&run).await;
    let worker = site.replica().agent.on_resume(|_, _| async { Ok((demoted(), Context::new())) });
    worker.work_until_idle().await.unwrap();

    let receipt = site.receipt(&run).await;
    assert_eq!((receipt.status, called_off_by(&receipt.calls[0].state)), (RunStatus::Incomplete, None));
    assert_eq!(site.ran(), ["save a new"]);
}

#[tokio::test(start_paused = true)]
async fn while_the_look_up_fails_a_release_keeps_and_in_the_end_an_operator_is_told() {
    let site = Site::new(&[&[paying(1)]]).trying([Try::Unsent; 3]);
    let run = site.approve(&site.suspend().await).await.unwrap().run().to_owned();
    let worker: Agent = site.replica().agent.on_resume(|_, _| async { Err("the directory is down".into()) });
    for _ in 0..10 {
        assert_eq!(site.receipt(&run).await.status, RunStatus::Postponed);
        site.make_due(&run).await;
        worker.work_until_idle().await.unwrap();
    }
    assert_eq!(states(&site.receipt(&run).await), [CallState::NotBegun]);
    assert_eq!(site.trail(&[AuditKind::GivenUp]).await, ["givenUp u1 cannotResume"]);

    let left = site.unsettled().await.remove(0);
    let settled = site.agent.settle(&run, left.digest(), &reviewer("ann"), Finding::Unknown).await.unwrap();
    assert_eq!((settled.status(), states(settled.receipt())), (RunStatus::Finished, vec![RAN]));
}

#[tokio::test]
async fn rights_that_are_too_old_run_the_approved_calls_and_no_more_unless_they_are_looked_up() {
    for (lifetime, is_looked_up, lapses) in [(3600, false, false), (0, false, true), (0, true, false)] {
        let model = script(&[&[paying(1)]]);
        let mut site = Site::with(model, |limits| limits.rights_lifetime = Duration::from_secs(lifetime));
        if is_looked_up {
            site.agent = site.agent.on_resume(|owner, _| async { Ok((owner, Context::new())) });
        }
        let outcome = site.approve(&site.suspend().await).await.unwrap();
        assert_eq!((outcome.rights_lapsed(), site.ran().len()), (lapses, 1));
        assert_eq!(site.model.requests()[1].tools.contains(r#""pay""#), !lapses);
    }
}
