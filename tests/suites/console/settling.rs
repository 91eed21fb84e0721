//! A run whose process went away.

use tool_core::PendingRun;

use crate::client::Client;
use crate::shop::{App, HANGING_ORDER, owner, payment};

async fn killed_during_the_first_of_two(app: &App, cents: u32) -> PendingRun {
    let run = app.suspend(&[&[("pay", &payment(HANGING_ORDER, cents)), ("pay", &payment(1500, 50_000))]]).await;
    app.approve_and_die(&run).await;
    run
}

#[tokio::test]
async fn settling_tells_of_the_writes_that_it_sets_off_and_can_call_them_off() {
    for gives_up in [true, false] {
        let app = App::new();
        let (client, run) = (Client::new(app.router()), killed_during_the_first_of_two(&app, 6000).await);
        assert_eq!(client.get("/unsettled").await.says(200, &["pay outcome unknown"]).runs(), [run.run()]);
        let page = client.open(&run).await;
        page.says(200, &["If you continue the runRefund €500.00", "outcome unknownRefund €60.00"]);

        let digest = page.digest();
        let mut form = vec![("digest", digest.as_str()), ("finding-0", "applied")];
        form.extend(gives_up.then_some(("give-up", "yes")));
        let settled = client.post(&format!("/runs/{}/settle", run.run()), &form).await;
        settled.says(200, &["Took effectRefund €60.00"]);
        if gives_up {
            settled.says(200, &["Called off, did not runRefund €500.00", "Called off by ann."]);
        }
        assert_eq!(app.ran().contains(&"pay 50000 for 1500".to_owned()), !gives_up);
        client.get("/unsettled").await.says(200, &["Nothing needs settling"]);
    }
}

#[tokio::test]
async fn an_owner_who_may_not_settle_is_told_before() {
    let app = App::new();
    let (client, run) = (Client::new(app.router()), killed_during_the_first_of_two(&app, 60_000).await);
    let page = client.signed_in(owner()).open(&run).await;
    page.says(200, &["a second person must settle it"]);
    assert!(!page.offers("Settle and continue") && !page.offers("Settle and give up"));
    let page = client.open(&run).await;
    assert!(page.offers("Settle and continue") && page.offers("Settle and give up"));
}

#[tokio::test]
async fn each_unknown_write_gets_its_own_finding() {
    let app = App::new();
    let (client, doubtful) = (Client::new(app.router()), ("refund", r#"{"cents":500}"#));
    let run = app.suspend(&[&[doubtful], &[doubtful]]).await;
    let address = |form| format!("/runs/{}/{form}", run.run());
    client.approve(&run).await.says(200, &["Waiting for a decision", "Started, outcome unknown"]);
    let again = app.agent.pending_run(run.run(), &owner()).await.unwrap().unwrap();
    let digest = client.approve(&again).await.digest();

    let mut form = vec![("digest", digest.as_str()), ("finding-0", "applied")];
    let page = client.post(&address("settle"), &form).await;
    assert!(page.says(400, &["for every write"]).html.contains(r#"value="applied" required checked"#));
    form.push(("finding-1", "notApplied"));
    client.post(&address("settle"), &form).await.says(200, &["1 call had no effect and 1 call ran."]);
}
