//! Grants with a count, a lifetime, folders and a bound, and what beats them.

use std::time::Duration;

use serde_json::json;
use tool_core::approval::{Grant, Lasts, Reason, ReleasedBy};
use tool_core::{
    Actor, ApprovalError, AuditKind, CallStatus, Conversation, DataClass, Failure, PendingRun, Resume, RunStatus,
    Verdict, tags,
};
use tool_core_tests::shop::{self, caller, owner, reviewer, script, waiting};

use crate::office::{Call, SECOND, Site, Try, paying, plain, saving};
use crate::{refusal, statuses};

fn in_src() -> Grant {
    Grant::new("save").under("path", "src/").leave_open("text").times(50).lasts(Lasts::Thread)
}

fn any_payment() -> Grant {
    Grant::new("pay").leave_open("cents").times(50).lasts(Lasts::Thread)
}

fn telling(channel: &str) -> Call {
    ("tell", json!({"channel": channel, "text": "Hello."}))
}

fn approve_with(site: &Site, pending: &PendingRun, by: &Actor, grant: Grant) -> Resume {
    site.agent.decide(pending.run(), pending.digest(), Verdict::approve(by).and_grant(grant))
}

/// Why the call waits although the thread has this grant, after these reads. It is `None` if the call ran.
async fn near_miss(grant: Grant, reads: &[&'static str], call: Call) -> Option<String> {
    let reads = Vec::from_iter(["read_issue"].iter().chain(reads).map(|tool| plain(tool)));
    let site = Site::new(&[&reads, &[call]]);
    let outcome = site.thread().send("Go.").with_grant(grant).await.unwrap();
    assert_eq!(site.ran().len(), usize::from(outcome.pending().is_none()));
    outcome.pending().map(|pending| pending.calls()[0].near_miss().unwrap().to_owned())
}

async fn left(site: &Site) -> Vec<u32> {
    site.thread().read().await.unwrap().grants().iter().map(|held| held.left()).collect()
}

#[tokio::test]
async fn a_count_is_spent_across_the_runs_of_a_thread_and_not_in_another() {
    let save: &[Call] = &[saving("src/a")];
    let site = Site::new(&[save, &[], save, save, save, &[], save]);
    assert!(site.thread().send("One.").with_grant(in_src().times(3)).await.is_ok());
    assert_eq!(left(&site).await, [2]);
    assert!(site.agent.thread(caller(), "another").send("Go.").await.unwrap().pending().is_some());

    assert_eq!(site.replica().thread().send("Two.").await.unwrap().status(), RunStatus::Finished);
    assert!(site.thread().send("Three.").await.unwrap().pending().is_some());
    assert_eq!((site.ran().len(), left(&site).await), (3, vec![]));
}

#[tokio::test]
async fn by_default_a_grant_ends_with_its_run_and_it_never_travels_in_a_conversation() {
    let (grant, save): (_, &[Call]) = (|| in_src().lasts(Lasts::Run), &[saving("src/a")]);
    let site = Site::new(&[&[], save, &[], save]);
    assert!(site.thread().send("One.").with_grant(grant()).await.is_ok());
    assert!(site.thread().send("Two.").await.unwrap().pending().is_some());

    let first = site.agent.run(caller(), "One.").with_grant(grant()).await.unwrap().into_conversation();
    assert!(!json!(first).to_string().contains("src/"));
    assert!(site.agent.run(caller(), first).await.unwrap().pending().is_some());
    let outside = site.agent.run(caller(), "Go.").with_grant(in_src()).await.unwrap_err();
    assert!(matches!(outside.failure(), Failure::InvalidSetting(why) if why.contains("this run is in none")));
}

#[tokio::test]
async fn a_grant_that_is_sent_with_every_message_does_not_pile_up() {
    let site = Site::new(&[]);
    for _ in 0..3 {
        assert!(site.thread().send("Go.").with_grant(in_src()).await.is_ok());
    }
    assert_eq!(left(&site).await, [50]);
}

#[tokio::test]
async fn a_folder_covers_whole_segments_below_it_and_no_way_out() {
    for inside in ["src/a.rs", "./src/deep/a.rs", "src//a..b"] {
        assert_eq!(near_miss(in_src(), &[], saving(inside)).await, None, "{inside}");
    }
    let outside = ["src", "src2/a", "SRC/a", "/src/a", "src/../a", "src/a/../b", r"src/..\a", "~/src/a", "src/a\0", ""];
    for path in outside {
        assert!(near_miss(in_src(), &[], saving(path)).await.unwrap().ends_with("`path` is not in `src/`"), "{path}");
    }
    let climbing = Site::new(&[]).thread().send("Go.").with_grant(in_src().under("path", "../")).await;
    assert!(matches!(climbing.unwrap_err().failure(), Failure::InvalidSetting(_)));
}

#[tokio::test]
async fn a_sinks_open_fields_are_covered_within_the_grants_class_and_tags() {
    let team = || Grant::new("tell").pin("channel", "team").leave_open("text");
    let wide = || team().up_to(DataClass::SourceCode).accepting::<tags::Personal>();
    assert_eq!(near_miss(team(), &[], telling("team")).await, None);
    assert_eq!(near_miss(wide(), &["read_file", "read_mail"], telling("team")).await, None);

    assert!(near_miss(team(), &["read_file"], telling("team")).await.unwrap().contains("above its `upTo`"));
    let untagged = team().up_to(DataClass::SourceCode);
    assert!(near_miss(untagged, &["read_mail"], telling("team")).await.unwrap().contains("`personal`"));
    assert!(near_miss(wide(), &[], telling("press")).await.unwrap().contains("`channel` differs"));

    // What a folder lets the model choose leaves too.
    let under = Grant::new("tell").under("channel", "team/").pin("text", "Hello.");
    assert!(
        near_miss(under, &["read_file"], telling("team/a")).await.unwrap().contains("`channel` is open and leaves")
    );
}

#[tokio::test]
async fn a_second_person_the_tool_the_policy_an_unknown_outcome_and_the_ceiling_each_beat_a_grant() {
    let reason = async |site: Site| {
        let pending = waiting(site.thread().send("Go.").with_grant(any_payment()).await.unwrap());
        assert_eq!(site.agent.obvious_grant(&pending, &pending.calls()[0]), None);
        pending.calls()[0].reason()
    };
    assert_eq!(reason(Site::new(&[&[paying(20_000)]])).await, Reason::SecondPerson);
    assert_eq!(reason(Site::new(&[&[paying(666)]])).await, Reason::Arguments);
    assert_eq!(reason(Site::new(&[&[paying(1)], &[paying(2)]]).trying([Try::Doubtful])).await, Reason::OutcomeUnknown);
    let site = Site::new(&[&[paying(1)]]);
    site.agent.gate().replace_policy(shop::policy().with_approval_always("pay")).unwrap();
    assert_eq!(reason(site).await, Reason::Policy);

    let site = Site::new(&[&[plain("read_key")], &[telling("team")]]);
    let widest = Grant::new("tell").pin("channel", "team").leave_open("text").up_to(DataClass::SecretAdjacent);
    let outcome = site.thread().send("Go.").with_grant(widest).await.unwrap();
    assert_eq!((statuses(outcome.conversation())[1], site.ran().len()), (CallStatus::NotRun, 0));
}

#[tokio::test]
async fn an_approvers_grant_does_not_count_the_approved_call_and_the_trail_names_them_for_each_later_one() {
    let site = Site::new(&[&[saving("src/a")], &[saving("src/b")], &[saving("src/c")]]);
    let pending = site.suspend_in_thread().await;
    let outcome = approve_with(&site, &pending, &reviewer("ann"), in_src().times(1)).await.unwrap();
    let second = &outcome.receipt().calls[1];
    assert!(matches!(&second.released_by, Some(ReleasedBy::Grant(Some(by))) if by.id() == Some("ann")));
    assert!(waiting(outcome).calls()[0].near_miss().unwrap().ends_with("it is used up"));
    assert_eq!(
        site.trail(&[AuditKind::Granted, AuditKind::Released]).await,
        ["granted save ann thread", "released save ann grant"]
    );
}

#[tokio::test]
async fn an_approvers_grant_must_cover_a_call_that_they_approve_and_may_release() {
    let site = Site::new(&[&[saving("docs/a"), paying(1)]]);
    let pending = site.suspend_in_thread().await;
    let (ann, payment) = (reviewer("ann"), pending.calls()[1].id());
    for verdict in [
        Verdict::approve(&ann).and_grant(in_src()),
        Verdict::approve(&ann).and_grant(Grant::new("stage")),
        Verdict::approve(&ann).denying(payment, "").and_grant(any_payment()),
        Verdict::deny(&ann, "").and_grant(any_payment()),
    ] {
        let refused = refusal(site.agent.decide(pending.run(), pending.digest(), verdict).await);
        assert!(matches!(refused, ApprovalError::InvalidGrant { .. }), "{refused}");
    }
    let unpermitted = Actor::user("bob").in_tenant("acme").with_permission(Actor::APPROVER);
    let refused = refusal(approve_with(&site, &pending, &unpermitted, any_payment()).await);
    assert!(matches!(refused, ApprovalError::NotPermitted { .. }));
    assert_eq!((site.pending().await, left(&site).await, site.ran().len()), (vec![pending], vec![], 0));
}

#[tokio::test]
async fn the_obvious_grant_is_this_tool_again_in_this_folder_and_says_what_it_risks() {
    let site = Site::new(&[&[saving("src/a")], &[plain("read_mail")], &[telling("team")], &[saving("src/a")]]);
    let obvious = |pending: &PendingRun| site.agent.obvious_grant(pending, &pending.calls()[0]);
    let first = site.suspend_in_thread().await;
    assert_eq!(obvious(&first), Some(in_src()));
    assert_eq!(
        in_src().warning(),
        "Any text that the model reads, a stranger's too, can then use save up to 50 more times in this conversation \
         without asking you, with any path in src/, with any text."
    );

    let second = waiting(approve_with(&site, &first, &owner(), in_src()).await.unwrap());
    let written = json!({
        "tool": "tell", "pinned": {"channel": "team"}, "open": ["text"],
        "upTo": "sourceCode", "accepts": ["personal"], "times": 50, "lasts": "thread",
    });
    assert_eq!(json!(obvious(&second)), written);
    assert_eq!(obvious(&site.suspend().await), None, "outside a thread there is none");
}

#[tokio::test(start_paused = true)]
async fn no_call_starts_on_a_grant_once_it_is_revoked_at_any_replica() {
    for is_in_thread in [true, false] {
        let site = Site::new(&[&[paying(1), paying(2)]]).trying([Try::TakesFiveSeconds]);
        let run = tokio::spawn(match is_in_thread {
            true => site.thread().send("Go.").with_grant(any_payment()).into_future(),
            false => site.agent.run(caller(), "Go.").with_grant(any_payment().lasts(Lasts::Run)).into_future(),
        });
        tokio::time::sleep(SECOND).await;
        let (elsewhere, id) = (site.replica().agent, site.unsettled().await[0].run().to_owned());
        let held = elsewhere.grants(&id, &owner()).await.unwrap().remove(0);
        assert_eq!(held.left(), 49, "the count is spent in the commit that starts the call");

        let stranger = Actor::admin("u1").in_tenant("globex");
        assert!(elsewhere.grants(&id, &stranger).await.unwrap().is_empty());
        assert!(!elsewhere.revoke(&id, &stranger, held.id()).await.unwrap());
        assert!(elsewhere.revoke(&id, &reviewer("ann"), held.id()).await.unwrap());
        assert_eq!((run.await.unwrap().unwrap().status(), site.ran().len()), (RunStatus::Suspended, 1));
        assert_eq!(site.trail(&[AuditKind::Revoked]).await, ["revoked pay ann"]);
    }
}

#[tokio::test]
async fn revoking_or_deleting_ends_a_grant_that_has_released_a_call_of_a_waiting_reply() {
    let site = Site::new(&[&[paying(1), saving("a")]]);
    let pending = waiting(site.thread().send("Go.").with_grant(any_payment()).await.unwrap());
    let held = site.thread().read().await.unwrap().grants()[0].id();
    assert!(site.thread().revoke(held).await.unwrap() && !site.thread().revoke(held).await.unwrap());
    assert_eq!(waiting(site.approve(&pending).await.unwrap()).calls()[0].tool(), "pay");

    assert!(site.thread().send("Again.").with_grant(any_payment()).await.is_ok());
    site.thread().delete().await.unwrap();
    assert!(site.thread().send("Anew.").await.is_ok());
    assert_eq!((left(&site).await, site.ran().len()), (vec![], 0));
}

#[tokio::test]
async fn a_grant_expires_as_an_approval_does_and_lapses_when_its_tool_changes() {
    let site = Site::with(script(&[&[paying(1)]]), |limits| limits.approval_lifetime = Duration::ZERO);
    let pending = waiting(site.thread().send("Go.").with_grant(any_payment()).await.unwrap());
    assert!(pending.calls()[0].near_miss().unwrap().ends_with("it has expired"));

    let site = Site::new(&[&[], &[saving("src/a")], &[paying(1)]]);
    assert!(site.thread().send("Go.").with_grant(any_payment()).with_grant(in_src()).await.is_ok());
    let next = site.redeployed();
    assert_eq!(left(&next).await, [50]);
    assert_eq!(waiting(next.thread().send("Go on.").await.unwrap()).calls()[0].tool(), "pay");
    assert_eq!(site.ran(), ["save src/a new"]);
}

#[tokio::test(start_paused = true)]
async fn a_try_that_did_not_begin_or_is_repeated_costs_a_grant_no_second_call() {
    let site = Site::new(&[&[saving("src/a")]]).trying([Try::Unsent, Try::Doubtful]);
    let outcome = site.thread().send("Go.").with_grant(in_src().times(2)).await.unwrap();
    assert_eq!((outcome.status(), site.keys().len(), left(&site).await), (RunStatus::Finished, 3, vec![1]));
}

#[tokio::test]
async fn an_unattended_run_fails_where_it_would_wait_says_why_and_leaves_nothing_pending() {
    let site = Site::new(&[&[saving("src/a")], &[saving("src/b"), saving("docs/c")]]);
    let job = site.agent.run(caller(), Conversation::from("Go.")).with_grant(in_src().lasts(Lasts::Run));
    let error = job.unattended().await.unwrap_err();
    assert!(matches!(error.failure(), Failure::NeedsPerson(call) if call.arguments().contains("docs/c")));
    assert!(error.to_string().ends_with("`path` is not in `src/`") && !format!("{error:?}").contains("docs/c"));
    assert_eq!((site.ran().len(), site.pending().await.len(), site.unsettled().await.len()), (1, 0, 0));
    assert_eq!(site.receipt(error.run()).await.status, RunStatus::Failed);
}

#[tokio::test]
async fn grants_keys_and_edits_have_bounds() {
    let site = Site::new(&[&[paying(1)]]);
    let many =
        (0..1001).fold(site.thread().send("Go."), |run, cents| run.with_grant(Grant::new("pay").pin("cents", cents)));
    let large = site.thread().send("Go.").with_grant(Grant::new("save").pin("text", "x".repeat(64 << 10)));
    for run in [many, large, site.thread().send("Go.").with_key("k".repeat(257))] {
        assert!(matches!(run.await.unwrap_err().failure(), Failure::InvalidSetting(_)));
    }

    let mut pending = site.suspend_in_thread().await;
    let edit = |it: &PendingRun| site.agent.edit(it.run(), it.digest(), &owner(), it.calls()[0].id(), r#"{"cents":2}"#);
    for _ in 0..32 {
        pending = waiting(edit(&pending).await.unwrap());
    }
    assert!(matches!(refusal(edit(&pending).await), ApprovalError::InvalidEdit { .. }));
}
