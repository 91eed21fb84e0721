use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::mpsc;
use tool_core::console::{Console, Decided};
use tool_core::context::Context;
use tool_core::{Actor, Limits, RunStatus};

use crate::client::Client;
use crate::shop::{App, PRIVATE, approver, owner};

fn delivering(app: &App) -> (Console, mpsc::UnboundedReceiver<Decided>) {
    let (sender, delivered) = mpsc::unbounded_channel();
    let deliver = move |decided| {
        sender.send(decided).unwrap();
        async {}
    };
    (app.console().on_decided(deliver), delivered)
}

#[tokio::test]
async fn an_approval_runs_the_call_as_its_owner_who_alone_gets_the_answer() {
    let app = App::new();
    let (console, mut delivered) = delivering(&app);
    let (client, run) = (Client::new(console.router()), app.refund(700).await);

    let page = client.open(&run).await;
    page.says(200, &["Pay back 700 cents.", "cents700", "If you approve", "in 7 days", "T-1"]);
    assert_eq!((page.digest().as_str(), app.ran().len()), (run.digest(), 0));

    client
        .approve(&run)
        .await
        .says(200, &["1 call ran.", "RanPay back 700 cents.", "Approved by ann.", "Approvedrefundann"]);
    assert_eq!(app.ran(), ["refund 700 as owner"]);
    let Decided { owner, metadata, result, .. } = delivered.try_recv().unwrap();
    assert_eq!((owner, metadata["ticket"].as_str()), (Actor::user("owner").in_tenant("acme"), "T-1"));
    assert_eq!(result.unwrap().answer(), Some(PRIVATE));
    client.open(&run).await.says(200, &["Receipt", "1 call ran.", "Write ended ok"]);
}

#[tokio::test]
async fn each_call_is_decided_and_none_by_default() {
    let app = App::new();
    let (console, mut delivered) = delivering(&app);
    let client = Client::new(console.router());
    let calls = [("refund", r#"{"cents":1}"#), ("refund", r#"{"cents":2}"#), ("refund", r#"{"cents":404}"#)];
    let run = app.suspend(&[&calls]).await;
    assert!(!client.open(&run).await.html.contains("checked"));

    let mut form = vec![("call-0", "deny"), ("reason-0", "Paid already."), ("call-1", "approve")];
    client.submit(&run, "decide", &form).await.says(400, &["Choose Approve or Deny for every call", "Paid already."]);
    let twice = [&form[..], &[("call-2", "deny"), ("call-2", "approve")]].concat();
    client.submit(&run, "decide", &twice).await.says(400, &["sent twice"]);
    assert!(app.ran().is_empty());

    form.push(("call-2", "approve"));
    client
        .submit(&run, "decide", &form)
        .await
        .says(200, &["Denied, did not runPay back 1 cents.", "RanPay back 2 cents.", "FailedPay back 404 cents."]);
    assert_eq!(app.ran(), ["refund 2 as owner", "refund 404 as owner"]);
    let told = serde_json::to_string(delivered.try_recv().unwrap().result.unwrap().conversation()).unwrap();
    assert!(told.contains("The approver's reason: Paid already."), "{told}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_double_click_and_other_reviewers_get_a_message_and_no_second_write() {
    let app = App::new();
    let (console, mut delivered) = delivering(&app);
    let (client, run) = (Client::new(console.router()), app.refund(7).await);

    let clicks = ["ann", "ann", "bob", "cy"].map(|id| {
        let (client, run) = (client.signed_in(approver(id)), run.clone());
        tokio::spawn(async move { client.approve(&run).await })
    });
    let mut pages: Vec<_> = join_all(clicks).await.into_iter().map(Result::unwrap).collect();
    pages.push(client.signed_in(approver("late")).submit(&run, "decide", &[("call-0", "deny")]).await);
    pages.sort_by_key(|page| page.status);
    pages[0].says(200, &["1 call ran."]);
    for page in &pages[1..] {
        page.says(409, &["This request did nothing", "already been decided"]);
    }
    assert_eq!(app.ran(), ["refund 7 as owner"]);
    assert!(delivered.try_recv().is_ok() && delivered.try_recv().is_err());
}

#[tokio::test]
async fn a_stale_page_decides_nothing_and_is_shown_what_waits_now() {
    let app = App::new();
    let (client, seen) = (Client::new(app.router()), app.refund(7).await);
    let page = client.open(&seen).await;
    let [watched, stamp] = [r#"data-source=""#, r#"data-stamp=""#].map(|name| page.quoted_after(name).remove(0));
    assert_eq!(client.get(&watched).await.html, stamp);

    let edit = client.signed_in(approver("bob")).submit(&seen, "edit", &[("call", "0"), ("field-0", "9000")]).await;
    assert!(edit.redirected_to.is_some());
    assert_ne!(client.get(&watched).await.html, stamp);
    client.approve(&seen).await.says(409, &["The run has changed since you opened it", "Pay back 9000 cents."]);
    client.submit(&seen, "edit", &[("call", "0"), ("field-0", "1")]).await.says(409, &["Pay back 9000 cents."]);
    assert!(app.ran().is_empty());
}

#[tokio::test]
async fn a_repeated_post_does_not_approve_the_runs_next_turn() {
    let app = App::new();
    let (console, mut delivered) = delivering(&app);
    let client = Client::new(console.router());
    let run = app.suspend(&[&[("refund", r#"{"cents":1}"#)], &[("refund", r#"{"cents":2}"#)]]).await;

    client.approve(&run).await.says(200, &["waits for another decision", "Pay back 2 cents."]);
    assert_eq!(delivered.try_recv().unwrap().result.unwrap().status(), RunStatus::Suspended);
    client.approve(&run).await.says(409, &["The run has changed"]);
    assert_eq!(app.ran(), ["refund 1 as owner"]);
}

#[tokio::test]
async fn who_may_not_approve_is_told_before_and_refused_after() {
    let app = App::new();
    let client = Client::new(app.router());

    let (run, plain) = (app.refund(7).await, Actor::user("pat").in_tenant("acme").with_permission(Actor::APPROVER));
    let page = client.signed_in(plain.clone()).open(&run).await;
    assert!(!page.says(200, &["You may not use this tool"]).html.contains("/edit") && !page.offers("Approve"));
    client.signed_in(plain).approve(&run).await.says(403, &["did nothing. You may not use"]);

    let run = app.suspend(&[&[("close_account", r#"{"account":1}"#)]]).await;
    assert!(!client.signed_in(owner()).open(&run).await.says(200, &["needs a second person"]).offers("Approve"));
    client.signed_in(owner()).approve(&run).await.says(403, &["needs a second person"]);
    let edited = client.submit(&run, "edit", &[("call", "0"), ("field-0", "2")]).await;
    assert!(!edited.says(200, &["You started this run or edited this call"]).offers("Approve"));
    let run = app.agent.pending_run(run.run(), &owner()).await.unwrap().unwrap();
    client.approve(&run).await.says(403, &["needs a second person"]);
    assert!(app.ran().is_empty());
    client.signed_in(approver("bob")).approve(&run).await.says(200, &["1 call ran."]);
    assert_eq!(app.ran(), ["close 2"]);
}

#[tokio::test]
async fn an_expired_run_can_only_be_denied() {
    let mut limits = Limits::default();
    limits.approval_lifetime = Duration::ZERO;
    let app = App::with_limits(limits);
    let (client, run) = (Client::new(app.router()), app.refund(7).await);
    client.get("/").await.says(200, &["expired"]);
    client.approve(&run).await.says(409, &["has expired", "can only be denied"]);
    client.submit(&run, "decide", &[("call-0", "deny")]).await.says(200, &["Denied, did not run"]);
    assert!(app.ran().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_run_outlives_its_request_and_is_still_delivered() {
    let app = App::new();
    let (console, mut delivered) = delivering(&app);
    let client = Client::new(console.router());
    let (left, slow) = (app.suspend(&[&[("slow_write", "{}")]]).await, app.suspend(&[&[("slow_write", "{}")]]).await);

    assert!(tokio::time::timeout(Duration::from_secs(1), client.approve(&left)).await.is_err());
    let page = client.approve(&slow).await;
    page.says(200, &["Running", "no result yet"]);
    assert!(!page.html.contains("/settle"), "a run that is known to be alive is not offered for settling");
    assert!(tokio::time::timeout(Duration::from_secs(1), console.idle()).await.is_err());

    let (address, digest) =
        (format!("/runs/{}/settle", slow.run()), app.agent.unsettled_run(slow.run(), &owner()).await);
    let form = [("digest", digest.as_ref().unwrap().as_ref().unwrap().digest()), ("finding-0", "applied")];
    client.post(&address, &form).await.says(409, &["did nothing", "Running"]);
    assert!(client.get("/unsettled").await.runs().is_empty());

    app.shop.latch.add_permits(2);
    console.idle().await;
    assert_eq!(app.ran(), ["began", "began", "ended", "ended"]);
    assert!(delivered.try_recv().unwrap().result.is_ok() && delivered.try_recv().unwrap().result.is_ok());
    assert!(client.get("/unsettled").await.runs().is_empty());
}

#[tokio::test]
async fn a_failure_after_the_decision_goes_to_the_application_with_its_conversation() {
    let app = App::new();
    let (console, mut delivered) = delivering(&app);
    let run = app.suspend(&[&[("refund", r#"{"cents":1}"#)], &[]]).await;
    Client::new(console.router())
        .approve(&run)
        .await
        .says(200, &["1 call ran. The run then stopped midway", "RanPay back 1 cents.", "Needs settling"]);
    assert!(delivered.try_recv().unwrap().result.unwrap_err().into_conversation().is_some());
}

#[tokio::test]
async fn an_unknown_write_is_settled_once() {
    let app = App::new();
    let (client, run) = (Client::new(app.router()), app.refund(500).await);
    client.approve(&run).await.says(200, &["Started, outcome unknown"]);
    assert_eq!(client.get("/unsettled?tool=refund").await.runs(), [run.run()]);

    let digest = client.open(&run).await.says(200, &["Needs settling", "cents500"]).digest();
    let address = format!("/runs/{}/settle", run.run());
    client.post(&address, &[("digest", &digest)]).await.says(400, &["Choose what you found"]);
    client.post(&address, &[("digest", "old"), ("finding", "applied")]).await.says(409, &["The run has changed"]);
    let form = [("digest", digest.as_str()), ("finding-0", "notApplied")];
    client.post(&address, &form).await.says(200, &["Had no effect", "ann looked into it", "Settled not applied"]);
    client.post(&address, &form).await.says(409, &["did nothing"]);
    client.get("/unsettled").await.says(200, &["Nothing needs settling"]);
    assert_eq!(app.ran().len(), 1);
}

#[tokio::test]
async fn a_run_resumes_with_its_owners_rights_of_today() {
    let app = App::new();
    let run = app.refund(7).await;
    let unreachable = App { agent: app.agent.clone().on_resume(|_, _| async { Err(PRIVATE.into()) }), ..app.clone() };
    Client::new(unreachable.router())
        .approve(&run)
        .await
        .says(503, &["could not sign the run in", "Pay back 7 cents."]);

    let without_rights = |_, _| async { Ok((Actor::user("owner").in_tenant("acme"), Context::new())) };
    let demoted = App { agent: app.agent.clone().on_resume(without_rights), ..app.clone() };
    Client::new(demoted.router())
        .approve(&run)
        .await
        .says(200, &["1 call was called off", "Refused when it was to begin: not permitted"]);
    assert!(app.ran().is_empty());
}
