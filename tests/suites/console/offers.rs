//! What each button sets off, and that it is offered only if it will work.

use crate::client::Client;
use crate::shop::{App, owner, payment, script};

#[tokio::test]
async fn a_write_that_a_denial_sets_off_is_shown_and_can_be_stopped() {
    for (form, paid) in [("decide", &["pay 2000 for 1001"][..]), ("stop", &[])] {
        let app = App::new();
        let client = Client::new(app.router());
        let run = app.suspend(&[&[("pay", &payment(1001, 2000)), ("pay", &payment(1002, 20_000))]]).await;
        client.get("/").await.says(200, &["1 more released"]);
        let page = client.open(&run).await;
        page.says(200, &["If you approveRefund €200.00", "Whether you approve or denyRefund €20.00"]);
        assert!(page.says(200, &["Runs even if you denyRefund €20.00"]).offers("Stop the run"));

        let outcome = if paid.is_empty() { "Called off, did not runRefund €20.00" } else { "RanRefund €20.00" };
        client.submit(&run, form, &[("call-0", "deny")]).await.says(200, &[outcome]);
        assert_eq!(app.ran(), paid);
    }
}

#[tokio::test]
async fn an_approval_that_the_policy_would_undo_is_not_offered() {
    let app = App::new();
    let (client, run) = (Client::new(app.router()), app.refund(7).await);
    assert!(client.open(&run).await.offers("Approve"));
    let policy = tool_core_tests::desk::policy().with_tool_switch("refund", false);
    app.agent.gate().replace_policy(policy).unwrap();
    let page = client.open(&run).await;
    assert!(!page.says(200, &["no longer allows this tool"]).offers("Approve") && page.offers("Deny"));
}

#[tokio::test]
async fn the_obvious_grant_is_offered_in_a_thread_given_once_and_can_be_revoked() {
    let app = App::new();
    let client = Client::new(app.router());
    let write = |path: &str| format!(r#"{{"path": "{path}", "text": "x"}}"#);
    let [a, b, c, elsewhere] = ["src/a", "src/b", "src/c", "etc/d"].map(write);
    let replies: [&[_]; 3] =
        [&[("write_file", &*a), ("write_file", &*b)], &[("write_file", &*c)], &[("write_file", &*elsewhere)]];
    client.open(&app.suspend(&replies).await).await.lacks(&["do not ask again"]);

    let run = app.suspend_thread("work", script("Go.", &replies)).await;
    client.open(&run).await.says(200, &["do not ask again", "a stranger's too", "with any path in src"]);
    let form = [("call-0", "approve"), ("grant-0", "yes"), ("call-1", "approve"), ("grant-1", "yes")];
    let page = client.submit(&run, "decide", &form).await;
    page.says(200, &["3 calls ran.", "Allowed in advance by ann.", "49 more times", "path is not in src"]);

    let grants = page.quoted_after(r#"name="grant" value=""#);
    assert_eq!(grants.len(), 1);
    client.submit(&run, "revoke", &[("grant", &grants[0])]).await.says(200, &[]).lacks(&["49 more times"]);
    assert_eq!(app.agent.grants(run.run(), &owner()).await.unwrap(), []);
}

#[tokio::test]
async fn a_compound_write_and_a_reviewed_send_say_what_a_yes_allows_in_plain_words() {
    let app = App::new();
    let client = Client::new(app.router());
    let compound = app.suspend(&[&[("release", "{}")]]).await;
    client.open(&compound).await.says(200, &["The same approval lets it use write_file and publish."]);

    let send = app.suspend(&[&[("read_record", r#"{"says": ""}"#)], &[("ask_forum", r#"{"question": "Why?"}"#)]]).await;
    let page = client.open(&send).await;
    page.says(200, &["The conversation holds source code.", "so read every word"]);
    page.lacks(&["`", "sourceCode", "publicContent", "externalGlobal"]);
}

#[tokio::test]
async fn a_number_and_a_flag_are_edited_in_fields_of_their_kind() {
    let app = App::new();
    let client = Client::new(app.router());
    let flagged = ("write_file", r#"{"path": "a", "text": "b", "append": true}"#);
    let run = app.suspend(&[&[("pay", &payment(1001, 3000)), flagged]]).await;
    let editor =
        async |call| client.get(&format!("/runs/{}/edit?call={call}&digest={}", run.run(), run.digest())).await;
    let page = editor(0).await;
    assert_eq!(page.says(200, &["As it stands: Refund €30.00"]).html.matches(r#"type="number""#).count(), 2);
    assert!(editor(1).await.html.contains(r#"<option value="true" selected>"#));
}
