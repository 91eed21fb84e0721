use tool_core::Actor;

use crate::client::Client;
use crate::shop::{App, owner};

#[tokio::test]
async fn the_inbox_is_paged_and_keeps_its_filter() {
    let app = App::new();
    let client = Client::new(app.router());
    client.get("/").await.says(200, &["Nothing waits for approval"]);
    let mut runs = Vec::new();
    for number in 0..60 {
        let call = if number % 2 == 0 { ("refund", r#"{"cents":1}"#) } else { ("slow_write", "{}") };
        runs.push(app.suspend_for(owner(), &format!("T & {}", number % 20), &[&[call]]).await.run().to_owned());
    }
    for (start, step, pages) in [("/", 1, 3), ("/inbox?tool=refund+&key=", 2, 2), ("/?key=ticket&value=T+%26+0", 20, 1)]
    {
        let (mut next, mut listed) = (Some(start.to_owned()), Vec::new());
        while let Some(address) = next {
            let page = client.get(&address).await;
            listed.push(page.runs());
            next = page.next();
        }
        let mut expected: Vec<_> = runs.iter().step_by(step).cloned().collect();
        expected.sort();
        assert_eq!((listed.len(), listed.concat()), (pages, expected));
    }
    client.get("/?tool=ship").await.says(200, &["No run matches"]);
}

#[tokio::test]
async fn the_audit_trail_starts_at_the_newest_record() {
    let app = App::new();
    let client = Client::new(app.router());
    let mut runs = Vec::new();
    for _ in 0..60 {
        runs.push(app.refund(1).await);
    }
    client.approve(&runs[3]).await;
    let listed = |page: &crate::client::Page| page.quoted_after(r#"href="/runs/"#);

    let first = client.get("/audit?kind=approvalRequested").await;
    let second = client.get(&first.next().unwrap()).await;
    let expected: Vec<_> = runs.iter().rev().map(|run| run.run()).collect();
    assert_eq!([listed(&first), listed(&second)].concat(), expected);
    assert_eq!(second.next(), None);
    assert_eq!(listed(&client.get(&format!("/audit?run={}", runs[3].run())).await), [runs[3].run(); 4]);
}

#[tokio::test]
async fn the_matrix_gives_each_decision_with_its_reason() {
    let client = Client::new(App::new().router());
    let page = client.signed_in(Actor::user("pat").with_permission(Actor::APPROVER)).get("/tools").await;
    page.says(200, &["cloudexternalGlobal, up to editorContent", "withheldneeds the permission `refunds`"]);
    page.says(200, &["withheldsecretAdjacent is above editorContent, the ceiling of externalGlobaloffered"]);
    page.says(200, &["offeredneeds a second person", "is_quiet, or by a person; after third-party text, only by a"]);
}
