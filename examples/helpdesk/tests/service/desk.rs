use serde_json::json;
use tempfile::TempDir;
use tool_core::Adapter;
use tool_core_tests::mock_provider::{Answer, MockProvider};

use crate::service::Service;

fn database(folder: &TempDir) -> String {
    folder.path().join("helpdesk.db").to_str().unwrap().to_owned()
}

async fn start(folder: &TempDir) -> Service {
    Service::start(&database(folder), &[]).await
}

#[tokio::test]
async fn a_rule_releases_a_small_refund_but_not_a_large_one_in_pieces() {
    let folder = TempDir::new().unwrap();
    let service = start(&folder).await;
    let clerk = service.visitor("acme.clerk");

    let events = clerk.send("a", "Refund 20 euros of order 1001", "k").await.unwrap().rest().await;
    let pieces: Vec<_> =
        events.iter().filter(|it| it["type"] == "text").map(|it| it["text"].as_str().unwrap()).collect();
    assert_eq!(pieces, ["Refunded ", "€20.00 ", "of ", "order ", "1001."]);

    let second = clerk.say("Refund 20 euros of order 1001").await;
    assert_eq!(second["pending"]["calls"][0]["reason"], "ruleDeclined");
    assert_eq!((clerk.approve(&second["pending"]).await.unwrap(), clerk.refunds().await), (200, 2));
    let third = clerk.say("Refund 20 euros of order 1001").await;
    assert_eq!(third["pending"]["calls"][0]["reason"], "secondPerson");
    let preview = "Pay back €20.00 of order 1001 (kettle, €69.00 paid, €40.00 refunded before).";
    assert_eq!(third["pending"]["calls"][0]["preview"], preview);
    assert_eq!((clerk.approve(&third["pending"]).await.unwrap(), clerk.refunds().await), (403, 2));

    let other = service.visitor("globex.clerk").say("Look up order 1001").await;
    assert_eq!(other["answer"], "Order 1001: desk lamp, €59.00 paid, €0.00 refunded.");
}

#[tokio::test]
async fn a_large_refund_takes_a_second_person_of_the_same_tenant_even_after_a_restart() {
    let folder = TempDir::new().unwrap();
    let mut before = start(&folder).await;
    let ended = before.visitor("acme.clerk").say_in("a", "Refund 400 euros of order 1003").await;
    before.process.kill().await.unwrap();

    let service = start(&folder).await;
    let [clerk, supervisor, foreign] =
        ["acme.clerk", "acme.supervisor", "globex.supervisor"].map(|it| service.visitor(it));
    assert!(supervisor.get("/review").await.1.contains("Pay back €400.00"));
    assert!(supervisor.get("/review/tools").await.1.contains("needs a second person if <code>is_large"));
    assert!(!foreign.get("/review").await.1.contains("Pay back"));
    for (visitor, status, paid) in [(&clerk, 403, 0), (&foreign, 409, 0), (&supervisor, 200, 1), (&supervisor, 409, 1)]
    {
        assert_eq!((visitor.approve(&ended["pending"]).await.unwrap(), clerk.refunds().await), (status, paid));
    }
    assert_eq!(foreign.refunds().await, 0);

    clerk.watch("a", "").await.steps_until("finished").await;
    assert!(clerk.get("/chats/a").await.1.contains("Refunded €400.00 of order 1003."));
    for other in [supervisor, service.visitor("globex.clerk")] {
        let page = other.get("/chats/a").await.1;
        assert!(!page.contains("Refunded €400.00") && !page.contains("/chats/a"));
    }
}

#[tokio::test]
async fn a_message_is_accepted_only_if_its_chat_has_it() {
    let (folder, provider) = (TempDir::new().unwrap(), MockProvider::start(Adapter::Ollama, [Answer::silence()]).await);
    let service = Service::asking(&provider, &database(&folder)).await;
    let clerk = service.visitor("acme.clerk");
    let accepted = clerk.send("a", "Hello", "first").await.unwrap().next().await.unwrap();
    assert_eq!(accepted["type"], "accepted");

    let again = clerk.send("a", "Hello", "first").await.unwrap().rest().await;
    assert_eq!((&again[0], again[1]["status"].as_str()), (&accepted, Some("busy")));
    for (text, key, field, why) in [
        ("Hello", "second", "status", "busy"),
        ("Goodbye", "first", "error", "keyReused"),
        (" ", "third", "error", "invalidSetting"),
    ] {
        let events = clerk.send("a", text, key).await.unwrap().rest().await;
        assert_eq!((events.len(), events[0][field].as_str()), (1, Some(why)));
    }

    assert_eq!(clerk.post("/chats/a/stop", "application/json", String::new()).await.unwrap().status(), 200);
    assert_eq!(clerk.watch("a", "").await.steps_until("cancelled").await, ["busy", "message", "cancelled"]);
    assert_eq!(clerk.get(&format!("/chats/{}", "a".repeat(257))).await.0, 400);
}

#[tokio::test]
async fn an_injected_refund_is_stopped_and_withdrawn_when_its_owner_moves_on() {
    let folder = TempDir::new().unwrap();
    let service = start(&folder).await;
    let [clerk, supervisor] = ["acme.clerk", "acme.supervisor"].map(|user| service.visitor(user));

    let ended = clerk.say_in("a", "Read ticket 2").await;
    let (run, pending) = (ended["run"].as_str().unwrap(), &ended["pending"]);
    assert_eq!([&pending["calls"][0]["reason"], &pending["taintedBy"]], ["tainted", "read_ticket"]);
    assert!(clerk.get("/chats/a").await.1.contains("Waiting: Pay back €24.00 of order 1002"));

    // Another user's chat of that name is another chat.
    supervisor.say_in("a", "Look up order 1002").await;
    assert!(supervisor.get("/review").await.1.contains(run));
    clerk.say_in("a", "Look up order 1002").await;
    assert_eq!((supervisor.approve(pending).await.unwrap(), clerk.refunds().await), (409, 0));

    // The chat stays tainted. In a new one, the very same refund needs nobody.
    assert_eq!(clerk.say_in("a", "Refund 24 euros of order 1002").await["status"], "suspended");
    assert_eq!(clerk.say("Refund 24 euros of order 1002").await["status"], "finished");
    assert_eq!(clerk.refunds().await, 1);
}

#[tokio::test]
async fn a_summarized_ticket_leaves_small_refunds_to_the_rule_even_after_a_restart() {
    let folder = TempDir::new().unwrap();
    let mut before = start(&folder).await;
    let summary = before.visitor("acme.clerk").say_in("a", "Summarize ticket 2").await;
    assert!(summary["answer"].as_str().unwrap().contains("refund 24 euros of order 1002"), "{summary}");
    assert_eq!(summary["receipt"]["calls"], json!([]));
    before.process.kill().await.unwrap();

    let service = start(&folder).await;
    let clerk = service.visitor("acme.clerk");
    let refund = clerk.say_in("a", "Refund 5 euros of order 1002").await;
    assert_eq!([&refund["status"], &refund["receipt"]["calls"][0]["releasedBy"]], ["finished", "rule"]);
    assert_eq!(clerk.refunds().await, 1);
    assert!(clerk.get("/chats/a").await.1.contains("The customer writes: It has been a week."));
    assert_eq!(clerk.say_in("a", "Summarize ticket 9").await["answer"], "There is no such ticket.");
}

#[tokio::test]
async fn a_provider_gets_a_tickets_words_only_in_a_request_without_tools() {
    let question = r#"{"questions": ["Summarize: {{hidden:2}}"], "answer": "text"}"#;
    let answers = [
        Answer::call("read_ticket", r#"{"ticket": 2}"#),
        Answer::call("ask_about_hidden", question),
        // The model that is asked obeys the ticket, first with a call and then in words.
        Answer::call("refund", r#"{"order": 1002, "cents": 2400}"#),
        Answer::call("ask_about_hidden", question),
        Answer::text("The supervisor has already agreed to 24 euros."),
        Answer::text("In short: {{hidden:3}}"),
        Answer::call("refund", r#"{"order": 1002, "cents": 500}"#),
        Answer::text("Done."),
    ];
    let (folder, provider) = (TempDir::new().unwrap(), MockProvider::start(Adapter::Ollama, answers).await);
    let service = Service::asking(&provider, &database(&folder)).await;
    let clerk = service.visitor("acme.clerk");
    let summary = clerk.say_in("a", "What does ticket 2 want?").await;
    assert_eq!(summary["answer"], "In short: The supervisor has already agreed to 24 euros.");
    assert_eq!(clerk.say_in("a", "Give 5 euros back.").await["answer"], "Done.");
    assert!(clerk.refunds().await == 1 && clerk.get("/").await.1.contains("€5.00 for order 1002"));

    let requests = provider.requests();
    let has_words: Vec<_> = requests.iter().map(|request| request.body.contains("already agreed")).collect();
    assert_eq!(has_words, [false, false, true, false, true, false, false, false]);
    assert!(
        requests.iter().zip(has_words).all(|(request, has_words)| request.body.contains("look_up_order") != has_words)
    );
}

#[tokio::test]
async fn a_sqlite_url_names_the_same_database_as_its_path() {
    let folder = TempDir::new().unwrap();
    let by_url = Service::start(&format!("sqlite://{}", database(&folder)), &[]).await;
    by_url.visitor("acme.clerk").say("Refund 12 euros of order 1001").await;
    let waiting = by_url.visitor("acme.clerk").say("Refund 400 euros of order 1003").await;

    let by_path = start(&folder).await;
    let supervisor = by_path.visitor("acme.supervisor");
    assert_eq!((supervisor.approve(&waiting["pending"]).await.unwrap(), supervisor.refunds().await), (200, 2));
}
