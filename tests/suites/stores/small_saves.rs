//! A save that changes very little of a run.

use serde_json::json;
use tool_core::approval::Page;
use tool_core::testing::ScriptedModel;
use tool_core::{Finding, Finish, ModelError, ModelErrorKind, Reply, RunStatus};
use tool_core_tests::shop::{self, Rig, owner, reply};

use crate::place::Place;

on_both!(an_end_that_adds_no_message_leaves_the_run_readable);

async fn an_end_that_adds_no_message_leaves_the_run_readable(place: Place) {
    let model = ScriptedModel::new()
        .then(reply(&[("refund", json!({"cents": 500}))]))
        .then_fail(ModelError::new(ModelErrorKind::Status(401), "scripted"))
        .then(Reply::new("").with_finish(Finish::Filtered));
    let mut rig = Rig::with(shop::policy(), |_| {}, model);
    rig.agent = place.open().await.attach(rig.agent);
    rig.approve(&rig.suspend().await, &owner()).await.unwrap_err();

    let left = rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.remove(0);
    let outcome = rig.agent.settle(left.run(), left.digest(), &owner(), Finding::Unknown).await.unwrap();

    assert_eq!(outcome.status(), RunStatus::Filtered);
    assert!(rig.agent.receipt(left.run(), &owner()).await.unwrap().is_some());
}
