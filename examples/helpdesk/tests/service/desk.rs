use tempfile::TempDir;
use tool_core::Adapter;
use tool_core_tests::mock_provider::{Answer, MockProvider};

use crate::service::{Service, Visitor};

pub async fn start(folder: &TempDir, arguments: &[&str]) -> Service {
    Service::start(folder.path().join("helpdesk.db").to_str().unwrap(), arguments).await
}

async fn refunds(visitor: &Visitor) -> usize {
    visitor.get("/").await.1.matches(" for order ").count()
}

#[tokio::test]
async fn a_rule_releases_a_small_refund_but_not_a_large_one_in_pieces() {
    let folder = TempDir::new().unwrap();
    let service = start(&folder, &[]).await;
    let clerk = service.visitor("acme.clerk");

    let events = clerk.chat("Refund 20 euros of order 1001", None).await.unwrap();
    let pieces: Vec<_> =
        events.iter().filter(|it| it["type"] == "text").map(|it| it["text"].as_str().unwrap()).collect();
    assert_eq!(pieces, ["Refunded ", "€20.00 ", "of ", "order ", "1001."]);

    let second = clerk.say("Refund 20 euros of order 1001").await;
    assert_eq!(second["pending"]["calls"][0]["reason"], "ruleDeclined");
    assert_eq!((clerk.approve(&second["pending"]).await.unwrap(), refunds(&clerk).await), (200, 2));
    let third = clerk.say("Refund 20 euros of order 1001").await;
    assert_eq!(third["pending"]["calls"][0]["reason"], "secondPerson");
    assert_eq!((clerk.approve(&third["pending"]).await.unwrap(), refunds(&clerk).await), (403, 2));

    let other = service.visitor("globex.clerk").say("Look up order 1001").await;
    assert_eq!(other["answer"], "Order 1001: desk lamp, €59.00 paid, €0.00 refunded.");
}

#[tokio::test]
async fn a_large_refund_takes_a_second_person_of_the_same_tenant_even_after_a_restart() {
    let folder = TempDir::new().unwrap();
    let mut before = start(&folder, &[]).await;
    let ended = before.visitor("acme.clerk").say("Refund 400 euros of order 1003").await;
    before.process.kill().await.unwrap();

    let service = start(&folder, &[]).await;
    let [clerk, supervisor, foreign] =
        ["acme.clerk", "acme.supervisor", "globex.supervisor"].map(|it| service.visitor(it));
    assert!(supervisor.get("/review").await.1.contains("Pay back €400.00"));
    assert!(supervisor.get("/review/tools").await.1.contains("needs a second person if <code>is_large"));
    assert!(!foreign.get("/review").await.1.contains("Pay back"));
    for (visitor, status, paid) in [(&clerk, 403, 0), (&foreign, 409, 0), (&supervisor, 200, 1), (&supervisor, 409, 1)]
    {
        assert_eq!((visitor.approve(&ended["pending"]).await.unwrap(), refunds(&clerk).await), (status, paid));
    }
    assert_eq!(refunds(&foreign).await, 0);

    let (chat, answer) = (format!("/chats/{}", ended["run"].as_str().unwrap()), "Refunded €400.00 of order 1003.");
    assert!(clerk.get("/").await.1.contains(answer) && clerk.get(&chat).await.1.contains(answer));
    for other in [supervisor, service.visitor("globex.clerk")] {
        assert!(!other.get("/").await.1.contains(answer));
        assert_eq!(other.get(&chat).await.0, 404);
        assert!(other.chat("Look up order 1003", ended["run"].as_str()).await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn an_injected_refund_is_stopped_and_withdrawn_when_its_owner_moves_on() {
    let folder = TempDir::new().unwrap();
    let service = start(&folder, &[]).await;
    let [clerk, supervisor] = ["acme.clerk", "acme.supervisor"].map(|user| service.visitor(user));

    let ended = clerk.say("Read ticket 2").await;
    let (run, pending) = (ended["run"].as_str().unwrap(), &ended["pending"]);
    assert_eq!([&pending["calls"][0]["reason"], &pending["taintedBy"]], ["tainted", "read_ticket"]);
    assert!(clerk.get(&format!("/chats/{run}")).await.1.contains("Stopped: Pay back €24.00 of order 1002"));

    // Only its owner can move on from it.
    assert!(supervisor.chat("Look up order 1002", Some(run)).await.unwrap().is_empty());
    assert!(supervisor.get("/review").await.1.contains(run));
    let next = clerk.chat("Look up order 1002", Some(run)).await.unwrap().pop().unwrap();
    assert_eq!((supervisor.approve(pending).await.unwrap(), refunds(&clerk).await), (409, 0));

    // The chat stays tainted. In a new one, the very same refund needs nobody.
    let again = clerk.chat("Refund 24 euros of order 1002", next["run"].as_str()).await.unwrap().pop().unwrap();
    assert_eq!(again["status"], "suspended");
    assert_eq!(clerk.say("Refund 24 euros of order 1002").await["status"], "finished");
    assert_eq!(refunds(&clerk).await, 1);
}

#[tokio::test]
async fn a_policy_file_points_it_at_a_provider() {
    let answers = [Answer::call("read_ticket", r#"{"ticket": 1}"#), Answer::text("A dent.")];
    let (folder, provider) = (TempDir::new().unwrap(), MockProvider::start(Adapter::Ollama, answers).await);
    let (policy, sample) = (folder.path().join("policy.toml"), include_str!("../../policy.toml"));
    assert!(sample.contains("http://localhost:11434"));
    std::fs::write(&policy, sample.replace("http://localhost:11434", provider.url())).unwrap();

    let service = start(&folder, &["--policy", policy.to_str().unwrap()]).await;
    assert_eq!(service.visitor("acme.clerk").say("What is new?").await["answer"], "A dent.");
    assert!(provider.saw("Dented kettle"));
}

#[tokio::test]
async fn a_sqlite_url_names_the_same_database_as_its_path() {
    let folder = TempDir::new().unwrap();
    let by_url = Service::start(&format!("sqlite://{}", folder.path().join("helpdesk.db").display()), &[]).await;
    by_url.visitor("acme.clerk").say("Refund 12 euros of order 1001").await;
    let waiting = by_url.visitor("acme.clerk").say("Refund 400 euros of order 1003").await;

    let by_path = start(&folder, &[]).await;
    let supervisor = by_path.visitor("acme.supervisor");
    assert_eq!((supervisor.approve(&waiting["pending"]).await.unwrap(), refunds(&supervisor).await), (200, 2));
}
