//! To another tenant, a run does not exist.

use serde_json::json;
use tool_core::approval::Page;
use tool_core::context::Context;
use tool_core::store::{AuditQuery, MemoryStore, RunQuery, Store, StoreError, StoredRun};
use tool_core::testing::ScriptedModel;
use tool_core::{Actor, Agent, ApprovalError, Caller, Failure, Finding, Timestamp};
use tool_core_tests::shop::{self, DOUBTFUL, Rig, owner, reply, reviewer, waiting};
use tool_core_tests::stores::SaveWhole;

use crate::refusal;

/// A faulty store, which ignores the tenants and keys of a query. The loop checks each run's state all the same.
struct Unaware(MemoryStore);

impl Store for Unaware {
    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        let mut plain = RunQuery::new(query.phase);
        (plain.owner, plain.after, plain.limit) = (query.owner.clone(), query.after.clone(), query.limit);
        self.0.list(&plain).await
    }

    tool_core_tests::pass_on!(commit, load, count, renew, load_thread, threads, purge, audit);
}

/// A rig on the built-in store, and one on a store that knows nothing of tenants.
fn rigs(model: impl Fn() -> ScriptedModel) -> [Rig; 2] {
    let [native, mut unaware] = [(); 2].map(|()| Rig::with(shop::policy(), |_| {}, model()));
    unaware.agent = unaware.agent.with_store(Unaware(unaware.store.clone()));
    [native, unaware]
}

fn strangers() -> [Actor; 5] {
    [
        Actor::user("u1").in_tenant("globex").with_permission("refunds"),
        Actor::admin("u1").in_tenant("globex"),
        Actor::admin("u1"),
        Actor::user("u2").across_tenants(),
        Actor::anonymous().in_tenant("acme"),
    ]
}

async fn sees_nothing(agent: &Agent, viewer: &Actor) {
    let (pending, unsettled) =
        (agent.pending(viewer, &Page::new()).await.unwrap(), agent.unsettled(viewer, &Page::new()).await.unwrap());
    assert!(pending.runs.is_empty() && unsettled.runs.is_empty(), "{viewer:?}");
    assert!(pending.unreadable.is_empty() && unsettled.unreadable.is_empty(), "{viewer:?}");
}

#[tokio::test]
async fn another_tenant_can_neither_see_nor_decide_a_run() {
    let refund = |cents| [("refund", json!({"cents": cents}))];
    for rig in rigs(|| shop::script(&[&refund(DOUBTFUL), &refund(500)])) {
        let (agent, pending) = (&rig.agent, rig.suspend().await);
        let (run, digest) = (pending.run(), pending.digest());
        let unsettled = agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.remove(0);
        assert_eq!((pending.tenant(), unsettled.tenant()), (Some("acme"), Some("acme")));
        for stranger in strangers() {
            sees_nothing(agent, &stranger).await;
            assert!(agent.receipt(run, &stranger).await.unwrap().is_none());
            assert!(agent.pending_run(run, &stranger).await.unwrap().is_none());
            for attempt in [
                agent.approve(run, digest, &stranger),
                agent.approve(run, "wrong", &stranger),
                agent.deny(run, digest, &stranger, ""),
                agent.edit(run, digest, &stranger, pending.calls()[0].id(), r#"{"cents": 1}"#),
                agent.withdraw(run, &stranger),
                agent.settle(run, unsettled.digest(), &stranger, Finding::Applied),
            ] {
                assert_eq!(refusal(attempt.await), ApprovalError::NotPending, "{stranger:?}");
            }
        }
        let namesake = Actor::admin("u1").in_tenant("globex");
        let confused = agent.clone().on_resume(move |_, _| std::future::ready(Ok((namesake.clone(), Context::new()))));
        assert_eq!(refusal(confused.approve(run, digest, &owner()).await), ApprovalError::NotTheOwner);

        let outcome = rig.approve(&pending, &Actor::admin("ops").across_tenants()).await.unwrap();
        assert_eq!((outcome.owner(), outcome.tenant()), (Some("u1"), Some("acme")));
        assert!(outcome.belongs_to(&owner()) && !strangers().iter().any(|it| outcome.belongs_to(it)));
        assert_eq!(rig.ran(), ["refund 7", "refund 500"]);
    }
}

#[tokio::test]
async fn a_damaged_run_is_not_even_mentioned_to_another_tenant() {
    let damages: [fn(&str) -> String; 2] =
        [|state| state.replace(r#""rounds":1"#, r#""rounds":"x""#), |state| state[..state.len() / 2].into()];
    for damage in damages {
        for rig in rigs(|| shop::script(&[&[("pay", json!({"cents": 1}))]])) {
            let pending = rig.suspend().await;
            let mut stored = rig.store.load(pending.run()).await.unwrap().unwrap();
            (stored.head, stored.row.revision) = (damage(&stored.head), 2);
            assert!(rig.store.save(&stored).await.unwrap());
            for stranger in strangers() {
                sees_nothing(&rig.agent, &stranger).await;
                assert_eq!(refusal(rig.approve(&pending, &stranger).await), ApprovalError::NotPending);
            }
            assert_eq!(
                rig.agent.pending(&Actor::admin("ops").across_tenants(), &Page::new()).await.unwrap().unreadable.len(),
                1
            );
        }
    }
}

#[tokio::test]
async fn the_trail_and_purging_are_scoped() {
    let rig = Rig::new(&[&[("pay", json!({"cents": 1}))]]);
    let (all, later) = (AuditQuery::default(), Timestamp::now().plus(std::time::Duration::from_secs(60)));
    rig.suspend().await;
    for stranger in strangers().into_iter().chain([owner()]) {
        assert!(rig.agent.audit(&stranger, &all).await.unwrap().is_empty());
        assert_eq!(rig.agent.purge(&stranger, later).await.unwrap(), 0);
    }
    let admin = Actor::admin("boss").in_tenant("acme");
    assert_eq!(rig.agent.audit(&admin, &all).await.unwrap()[0].1.tenant.as_deref(), Some("acme"));
    assert_eq!(rig.agent.purge(&admin, later).await.unwrap(), 1);
}

#[tokio::test]
async fn pages_follow_a_cursor_and_filter_by_tool_and_metadata() {
    let model = || {
        let tool = |n: usize| if n.is_multiple_of(3) { "pay" } else { "refund" };
        (0..24).fold(ScriptedModel::new(), |model, n| model.then(reply(&[(tool(n), json!({"cents": 500}))])))
    };
    for rig in rigs(model) {
        let mut ours = Vec::new();
        for n in 0..24 {
            let actor = if n % 4 == 3 { owner().in_tenant("globex") } else { owner() };
            let run = rig.agent.run(Caller::new(actor).with_configuration("local"), "Go.");
            let pending = waiting(run.with_metadata("parity", (n % 2).to_string()).await.unwrap());
            ours.extend((pending.tenant() == Some("acme")).then_some(pending));
        }
        ours.sort_by(|a, b| a.run().cmp(b.run()));
        for (filter, tool, parity) in [
            (Page::new(), None, None),
            (Page::new().with_tool("pay"), Some("pay"), None),
            (Page::new().with_tool("refund").with_metadata("parity", "1"), Some("refund"), Some("1")),
        ] {
            let (mut page, mut found) = (Some(filter.with_limit(2)), Vec::new());
            while let Some(this) = page {
                let listing = rig.agent.pending(&reviewer("r1"), &this).await.unwrap();
                assert!(matches!(listing.runs.len(), 1 | 2));
                page = listing.next.map(|next| this.after(next));
                found.extend(listing.runs);
            }
            let expected = ours.iter().filter(|run| {
                tool.is_none_or(|it| run.calls()[0].tool() == it)
                    && parity.is_none_or(|it| run.metadata()["parity"] == it)
            });
            assert_eq!(found, expected.cloned().collect::<Vec<_>>());
        }
    }
}

#[tokio::test]
async fn metadata_comes_back_with_the_run_within_its_limit() {
    let rig = Rig::new(&[&[("refund", json!({"cents": 500}))]]);
    let error = rig.run().with_metadata("long", "x".repeat(16 << 10)).await.unwrap_err();
    assert!(matches!(error.failure(), Failure::InvalidSetting(_)) && rig.model.requests().is_empty());

    let pending = waiting(rig.run().with_metadata("ticket", "T-7").await.unwrap());
    assert_eq!(rig.approve(&pending, &owner()).await.unwrap().metadata()["ticket"], "T-7");
    assert!(!format!("{:?}", rig.model.requests()).contains("T-7"));
}
