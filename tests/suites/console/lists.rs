use tool_core::Actor;
use tool_core::approval::Page;

use crate::client::Client;
use crate::shop::{App, owner, payment};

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
async fn one_box_finds_a_run_by_anything_that_its_row_or_its_arguments_say() {
    let app = App::new();
    let client = Client::new(app.router());
    for order in 0..199 {
        app.suspend(&[&[("pay", &payment(700_000 + order, 3000))]]).await;
    }
    let zoe = Actor::user("Zoë").in_tenant("acme");
    let wanted = app.suspend_for(zoe, "Case-X", &[&[("publish", r#"{"path": "/Ärger", "notify": ["x"]}"#)]]).await;

    client.get("/").await.says(200, &["200 runs wait."]);
    for words in ["ZOË", "case-x", "PUBLISH", "ärger", "zoë+publish+", &wanted.run().to_uppercase()] {
        let words = words.replace('Ë', "%C3%8B").replace('ë', "%C3%AB").replace('ä', "%C3%A4");
        assert_eq!(
            client.get(&format!("/inbox?q={words}")).await.says(200, &["1 run matches."]).runs(),
            [wanted.run()]
        );
    }
    client.get("/inbox?q=order+700123").await.says(200, &["1 run matches.", "Refund €30.00 of order 700123."]);
    assert_eq!(client.get("/inbox?q=Refund").await.says(200, &["199 runs match."]).runs().len(), 25);
    client.get("/inbox?q=%25").await.says(200, &["No run matches."]);
    client.signed_in(owner()).get("/").await.says(200, &["199 runs wait."]);
}

#[tokio::test]
async fn a_decision_leads_to_the_next_match_and_back_to_the_same_page() {
    let app = App::new();
    let client = Client::new(app.router());
    for order in 0..30 {
        app.suspend(&[&[("pay", &payment(order, 3000))]]).await;
        app.suspend(&[&[("slow_write", "{}")]]).await;
    }
    let second_page = client.get("/inbox?q=refund").await.next().unwrap();
    let listed = client.get(&second_page).await;
    let mut address = listed.quoted_after(r#"class="row" href=""#).remove(0);
    let first = client.get("/inbox?q=refund").await.runs().remove(0);
    for expected in listed.runs()[1..].iter().chain([&first]) {
        let page = client.get(&address).await;
        let action = page.quoted_after(r#"method="post" action=""#).remove(0);
        let decided = client.post(&action, &[("digest", &page.digest()), ("call-0", "deny")]).await;
        assert_eq!(decided.quoted_after(r#"class="button" href=""#), [second_page.as_str()]);
        address = decided.next().unwrap();
        assert!(address.starts_with(&format!("/runs/{expected}?q=refund&after=")), "{address}");
    }
}

#[tokio::test]
async fn the_count_takes_in_a_run_that_also_has_a_write_in_doubt_and_no_other_unsettled_one() {
    let app = App::new();
    let client = Client::new(app.router());
    let doubtful = ("refund", r#"{"cents":500}"#);
    client.approve(&app.suspend(&[&[doubtful], &[("slow_write", "{}")]]).await).await;
    client.approve(&app.suspend(&[&[doubtful]]).await).await;
    app.refund(1).await;
    let anonymous = Actor::anonymous().in_tenant("acme");
    for (viewer, most, count) in [(owner(), 9, 2), (owner(), 1, 1), (anonymous, 9, 0)] {
        assert_eq!(app.agent.count_pending(&viewer, &Page::new(), most).await.unwrap(), count);
    }
    assert_eq!([client.get("/").await.runs().len(), client.get("/unsettled").await.runs().len()], [2, 2]);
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
    let listed = |page: &crate::client::Page| {
        let links = page.quoted_after(r#"href="/runs/"#);
        Vec::from_iter(links.iter().map(|link| link.strip_suffix("#receipt-1.1").unwrap().to_owned()))
    };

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
    page.says(200, &["cloudexternalGlobal, up to unpublished records", "withheldneeds the permission refunds"]);
    page.says(200, &["withheldsecretAdjacent is above editorContent, the ceiling of externalGlobaloffered"]);
    page.says(200, &["offeredneeds a second person", "is_quiet, or by a person; after third-party text, only by a"]);
}
