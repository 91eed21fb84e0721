//! What happened, as it is told afterwards.

use tool_core::{Actor, Timestamp};

use crate::client::Client;
use crate::shop::{App, approver, owner, payment};

#[tokio::test]
async fn a_receipt_tells_the_arguments_each_edit_and_who_decided_why() {
    let app = App::new();
    let client = Client::new(app.router());
    let (first, second, by_rule) = (payment(1001, 3000), payment(1002, 4000), payment(1003, 500));
    let run = app.suspend(&[&[("pay", &first), ("pay", &second), ("pay", &by_rule)]]).await;
    let edited = client.signed_in(approver("bob")).submit(&run, "edit", &[("call", "0"), ("field-1", "2500")]).await;
    let form = [("digest", &*edited.digest()), ("call-0", "approve"), ("call-1", "deny"), ("reason-1", "Paid in May.")];
    let decided = client.post(&format!("/runs/{}/decide", run.run()), &form).await;

    let told = [
        "1 call did not run and 2 calls ran.",
        "RanRefund €25.00 of order 1001.",
        "Edited by bob: cents from 3000 to 2500.Approved by ann.order1001cents2500",
        "Denied, did not runRefund €40.00 of order 1002.",
        "Denied by ann: Paid in May.",
        "Released by the tool's own rule.order1003",
    ];
    client.get(decided.says(200, &told).redirected_to.as_ref().unwrap()).await.says(200, &told);
    client.signed_in(owner()).open(&run).await.says(200, &told);
    client.signed_in(Actor::user("colleague").in_tenant("acme")).open(&run).await.says(404, &[]).lacks(&["Refund"]);

    let trail = client.get("/audit?kind=approvalDenied").await;
    assert_eq!(trail.lacks(&["€", "May"]).quoted_after(r#"href="/runs/"#), [format!("{}#receipt-1.2", run.run())]);
    assert!(decided.html.contains(r#"id="receipt-1.2""#));

    app.agent.purge(&Actor::admin("root").in_tenant("acme"), Timestamp::from_unix_millis(i64::MAX)).await.unwrap();
    client.open(&run).await.says(200, &["This run has no receipt", "Approvedpayann"]).lacks(&["€", "May"]);
}

#[tokio::test]
async fn the_banner_is_green_only_if_everything_ran() {
    let app = App::new();
    let client = Client::new(app.router());
    for (order, choice, banner) in [
        (1, "approve", r#"good" role="alert"><b>1 call ran."#),
        (404, "approve", r#"bad" role="alert"><b>1 call failed."#),
        (1, "deny", r#"plain" role="alert"><b>1 call did not run."#),
    ] {
        let run = app.suspend(&[&[("pay", &payment(order, 3000))]]).await;
        let page = client.submit(&run, "decide", &[("call-0", choice)]).await;
        assert!(page.html.contains(banner), "{}", page.html);
    }
}
