//! What a run says, and what it leaves in the store, when a save fails or the process goes away.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;
use tool_core::approval::Page;
use tool_core::store::{Phase, Store};
use tool_core::testing::ScriptedModel;
use tool_core::{Agent, ApprovalError, CallStatus, Failure, Finding, ModelError, ModelErrorKind, Retry, RunError};
use tool_core_tests::shop::{self, DOUBTFUL, Rig, owner, reply, waiting};

use crate::settling::Flaky;
use crate::{answered, refusal, statuses};

fn failing_at(save: u32, rig: &Rig) -> Agent {
    rig.agent.clone().with_store(Flaky(rig.store.clone(), AtomicU32::new(save)))
}

/// Whether the model is told of each call that an operator may yet let it run. Only the first has run.
fn left_to_an_operator(error: RunError) -> Vec<bool> {
    let conversation = error.into_conversation().unwrap();
    assert!(statuses(&conversation).iter().skip(1).all(|&status| status == CallStatus::NotRun));
    answered(&conversation).iter().map(|(_, result)| result.text().contains("An operator may yet")).collect()
}

#[tokio::test]
async fn an_approved_write_is_said_to_be_left_to_an_operator_and_a_read_is_not() {
    let rig =
        Rig::new(&[&[("refund", json!({"cents": 500})), ("refund", json!({"cents": 600})), ("read_order", json!({}))]]);
    let pending = rig.suspend().await;
    let error = failing_at(3, &rig).approve(pending.run(), pending.digest(), &owner()).await.unwrap_err();
    assert_eq!(left_to_an_operator(error), [false, true, false]);
    // After the suspension and the first write, a store that has just failed is left alone.
    assert_eq!(rig.store.load(pending.run()).await.unwrap().unwrap().row.revision, 3);
}

#[tokio::test]
async fn an_end_that_cannot_be_stored_is_an_error_that_still_holds_the_conversation() {
    // The saves: the intent, the result, the end.
    let rig = Rig::new(&[&[("refund", json!({"cents": 5}))]]);
    let error = failing_at(3, &rig).run(shop::caller(), "Go.").with_metadata("ticket", "T-7").await.unwrap_err();
    assert!(matches!(error.failure(), Failure::Store(_)));
    assert!(json!(error.into_conversation()).to_string().contains("Done."));
    let left = rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.remove(0);
    assert_eq!((left.phase(), &*left.metadata()["ticket"]), (Phase::Running, "T-7"));
}

#[tokio::test]
async fn a_finding_counts_only_if_it_is_stored_and_comes_first() {
    let rig = Rig::new(&[&[("refund", json!({"cents": DOUBTFUL}))]]);
    assert!(rig.run().await.is_ok());
    let left = rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.remove(0);
    let settle = |failing_save| {
        failing_at(failing_save, &rig).settle(left.run(), left.digest(), &owner(), Finding::Applied).into_future()
    };
    assert!(matches!(settle(1).await.unwrap_err().failure(), Failure::Store(_)));

    let (first, second) = futures_util::future::join(settle(0), settle(0)).await;
    assert_eq!((first.is_ok(), refusal(second)), (true, ApprovalError::NotPending));
}

#[tokio::test(start_paused = true)]
async fn a_stored_run_keeps_what_its_reads_brought_through_a_crash() {
    let busy = ModelError::new(ModelErrorKind::Status(503), "busy").with_retry(Retry::After(Duration::from_secs(2)));
    let model = ScriptedModel::new()
        .then(reply(&[("refund", json!({"cents": 5}))]))
        .then(reply(&[("read_ticket", json!({}))]))
        .then_fail(busy)
        .then(reply(&[("refund", json!({"cents": 6}))]));
    let rig = Rig::with(shop::policy(), |_| {}, model);
    timeout(Duration::from_secs(1), rig.run()).await.unwrap_err();

    let left = rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.remove(0);
    let resumed = rig.agent.settle(left.run(), left.digest(), &owner(), Finding::Unknown).await.unwrap();
    assert_eq!((waiting(resumed).tainted_by(), rig.ran().len()), (Some("read_ticket"), 1));
}

#[test]
fn a_stores_error_keeps_its_chain_of_causes() {
    let error = tool_core::store::StoreError::new(anyhow::anyhow!("disk full").context("cannot save"));
    assert_eq!(std::error::Error::source(&error).unwrap().to_string(), "disk full");
}
