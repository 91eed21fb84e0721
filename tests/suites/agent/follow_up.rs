//! Continuing a chat by the id of its last run.

use std::sync::atomic::AtomicU32;

use tool_core::testing::ScriptedModel;
use tool_core::{Actor, Agent, ApprovalError, CallStatus, Failure};
use tool_core_tests::desk::{caller, owner};

use crate::approvals::{MAIL, approve};
use crate::settling::Flaky;
use crate::{Rig, calls, refusal, statuses};

fn mailing() -> Rig {
    Rig::new(ScriptedModel::new().then(calls(&[MAIL])).then_say("Done."))
}

#[tokio::test]
async fn a_waiting_run_is_withdrawn_for_its_owner_and_for_nobody_else() {
    let rig = mailing();
    let pending = rig.suspend().await;
    assert!(rig.agent.follow_up(pending.run(), &Actor::admin("boss")).await.unwrap().is_none());

    let conversation = rig.agent.follow_up(pending.run(), &owner()).await.unwrap().unwrap();
    assert_eq!(statuses(&conversation), [CallStatus::NotApproved]);
    assert_eq!(refusal(approve(&rig.agent, &pending).await), ApprovalError::NotPending);
}

#[tokio::test]
async fn an_ended_run_is_continued_only_if_its_transcript_was_kept() {
    for keep in [false, true] {
        let agent: Agent = mailing().agent.with_transcripts(keep);
        let pending = agent.run(caller("local"), "Go.").await.unwrap().pending().unwrap().clone();
        assert!(approve(&agent, &pending).await.is_ok());
        let conversation = agent.follow_up(pending.run(), &owner()).await.unwrap();
        assert_eq!(conversation.map(|it| statuses(&it)), keep.then(|| vec![CallStatus::Ok]));
    }
}

#[tokio::test]
async fn losing_to_an_approver_is_no_error_and_a_failing_store_is_one() {
    let rig = mailing();
    let pending = rig.suspend().await;
    let flaky = |failing_save| rig.agent.clone().with_store(Flaky(rig.store.clone(), AtomicU32::new(failing_save)));
    let error = flaky(1).follow_up(pending.run(), &owner()).await.unwrap_err();
    assert!(matches!(error.failure(), Failure::Store(_)));

    let (slow, owner) = (flaky(0), owner());
    let (followed, approved) =
        tokio::join!(biased; slow.follow_up(pending.run(), &owner), approve(&rig.agent, &pending).into_future());
    assert!(followed.unwrap().is_none() && approved.is_ok());
}
