//! Which runs a worker takes up, and when.

use tokio::time::sleep;
use tool_core::store::Store;
use tool_core::{ApprovalError, RunStatus, Timestamp};
use tool_core_tests::shop::caller;

use crate::office::{RAN, SECOND, Site, Try, paying, states};
use crate::refusal;

/// Each write takes five seconds, and was approved at a process that was stopping.
async fn site_with_postponed(runs: usize) -> Site {
    let site = Site::new(&vec![&[paying(1)][..]; runs]).trying(vec![Try::TakesFiveSeconds; runs]);
    let stopping = site.replica();
    stopping.agent.shutdown(SECOND).await;
    for _ in 0..runs {
        assert_eq!(stopping.approve(&site.suspend().await).await.unwrap().status(), RunStatus::Postponed);
    }
    site
}

#[tokio::test(start_paused = true)]
async fn a_worker_continues_64_runs_of_a_tenant_at_once_and_the_next_as_soon_as_one_ends() {
    let site = site_with_postponed(130).await;
    tokio::spawn(site.agent.work());
    sleep(SECOND / 10).await;
    for begun in [64, 128, 130] {
        assert_eq!(site.ran().len(), begun);
        sleep(5 * SECOND).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_leaves_the_runs_that_wait_for_room_to_another_worker() {
    let site = site_with_postponed(70).await;
    let (taken, ()) = tokio::join!(site.agent.work_until_idle(), async {
        sleep(SECOND).await;
        site.agent.shutdown(20 * SECOND).await;
    });
    assert_eq!((taken.unwrap(), site.ran().len()), (64, 64));
    assert_eq!((site.replica().agent.work_until_idle().await.unwrap(), site.ran().len()), (6, 70));
}

#[tokio::test(start_paused = true)]
async fn a_worker_reads_on_past_its_first_page_of_runs() {
    assert_eq!(site_with_postponed(501).await.agent.work_until_idle().await.unwrap(), 501);
}

#[tokio::test(start_paused = true)]
async fn a_worker_leaves_a_run_that_it_could_not_take_up_alone_for_15_seconds() {
    let site = site_with_postponed(1).await;
    site.line.set_cut(true);
    tokio::spawn(site.agent.work());
    sleep(SECOND).await;
    site.line.set_cut(false);
    for (wait, begun) in [(13, 0), (2, 1)] {
        sleep(wait * SECOND).await;
        assert_eq!(site.ran().len(), begun);
    }
}

#[tokio::test(start_paused = true)]
async fn working_until_idle_waits_for_a_run_that_is_not_due_yet() {
    let site = Site::new(&[&[paying(1)]]).trying([Try::Unsent; 3]);
    let outcome = site.approve(&site.suspend().await).await.unwrap();
    site.store.renew(outcome.run(), Timestamp::now().plus(SECOND / 10)).await.unwrap();
    assert_eq!((site.agent.work_until_idle().await.unwrap(), site.ran().len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn an_old_conversation_does_not_end_a_run_that_a_worker_has_taken_up() {
    let site = Site::new(&[&[paying(1)]]).trying([Try::Unsent, Try::Unsent, Try::Unsent, Try::TakesFiveSeconds]);
    let postponed = site.approve(&site.suspend().await).await.unwrap();
    site.make_due(postponed.run()).await;
    tokio::spawn(site.replica().agent.work());
    sleep(SECOND).await;
    let continued = site.agent.run(caller(), postponed.conversation().clone()).await;
    assert_eq!(refusal(continued), ApprovalError::DecidedMeanwhile);
    sleep(5 * SECOND).await;
    assert_eq!(states(&site.receipt(postponed.run()).await), [RAN]);
}
