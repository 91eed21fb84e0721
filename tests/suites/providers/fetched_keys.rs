//! Keys that the application fetches: for each tenant, and anew when they expire or are refused.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tool_core::Adapter::OpenAiChat;
use tool_core::TrustZone::Local;
use tool_core::http::Key;
use tool_core::{Actor, Agent, Caller, HttpModel, ModelErrorKind};
use tool_core_tests::mock_provider::{Answer, MockProvider};

use crate::running::{model_error, run};
use crate::tools::{configuration, gate};

const HOUR: Duration = Duration::from_secs(3600);

/// An agent whose keys are named after their tenant and numbered.
fn agent(server: &MockProvider, lifetime: Duration) -> Agent {
    let fetched = AtomicUsize::new(0);
    let model = HttpModel::new().with_keys("main", move |request| {
        let key = format!("token-{}-{}", request.tenant().unwrap(), fetched.fetch_add(1, Ordering::SeqCst));
        async move {
            tokio::task::yield_now().await;
            Ok(Key::new(key).expiring_in(lifetime))
        }
    });
    Agent::new(gate(server.provider(Local), configuration()), model)
}

fn of(tenant: &str) -> Caller {
    Caller::new(Actor::user("u1").in_tenant(tenant)).with_configuration("main")
}

fn keys(server: &MockProvider) -> Vec<String> {
    let requests = server.requests().into_iter();
    requests.map(|request| request.headers["authorization"].to_str().unwrap().replace("Bearer token-", "")).collect()
}

#[tokio::test]
async fn each_tenant_has_its_own_key_until_shortly_before_it_expires() {
    let server = MockProvider::start(OpenAiChat, [Answer::text("Hi")]).await;
    let agent = agent(&server, HOUR);
    for (minutes_later, tenant) in [(0, "acme"), (0, "globex"), (50, "acme"), (9, "acme")] {
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(minutes_later * 60)).await;
        tokio::time::resume();
        let _ = agent.run(of(tenant), "Hi").await.unwrap();
    }
    assert_eq!(keys(&server), ["acme-0", "globex-1", "acme-0", "acme-2"]);
}

#[tokio::test]
async fn runs_that_start_together_share_one_fetch_unless_the_key_is_for_one_send() {
    for (lifetime, expected) in [(HOUR, ["acme-0"; 3]), (Duration::ZERO, ["acme-0", "acme-1", "acme-2"])] {
        let server = MockProvider::start(OpenAiChat, [Answer::text("Hi")]).await;
        let agent = agent(&server, lifetime);
        futures_util::future::try_join_all([(); 3].map(|()| agent.run(of("acme"), "Hi").into_future())).await.unwrap();
        let mut keys = keys(&server);
        keys.sort();
        assert_eq!(keys, expected);
    }
}

#[tokio::test]
async fn a_kept_key_that_is_refused_is_replaced_once_and_never_shown() {
    let refusal = Answer::body("token-acme-1 is revoked").with_status(401);
    let server = MockProvider::start(OpenAiChat, [Answer::text("Hi"), refusal]).await;
    let agent = agent(&server, HOUR);
    let _ = agent.run(of("acme"), "Hi").await.unwrap();
    let error = agent.run(of("acme"), "Hi").await.unwrap_err();
    assert_eq!(keys(&server), ["acme-0", "acme-0", "acme-1"]);
    assert!(error.to_string().ends_with("[hidden] is revoked"), "{error}");
}

#[tokio::test]
async fn without_a_usable_key_nothing_is_sent() {
    let server = MockProvider::start(OpenAiChat, [Answer::text("Hi")]).await;
    let cases = [
        (HttpModel::new().with_keys("main", async |_| Err("the vault is sealed".into())), "the vault is sealed"),
        (HttpModel::new().with_keys("main", async |_| Ok(Key::new("a\r\nb: c"))), "characters that no key has"),
    ];
    for (model, text) in cases {
        let ended = run(server.provider(Local), model, false).await;
        let error = model_error(&ended);
        assert!(error.kind() == ModelErrorKind::Setup && error.to_string().ends_with(text), "{error}");
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn a_key_goes_only_to_the_provider_that_it_is_for() {
    let server = MockProvider::start(OpenAiChat, [Answer::text("Hi")]).await;
    let model = HttpModel::new().with_keys("other", async |_| Ok(Key::new("canary")));
    let _ = run(server.provider(Local), model, false).await.unwrap();
    assert!(!server.saw("canary"));
}
