//! A request goes only to a party that may get what the conversation holds.

use std::error::Error;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tool_core::DataClass::{EditorContent, PublicContent, SecretAdjacent, SourceCode};
use tool_core::flow::Label;
use tool_core::tags::Personal;
use tool_core::{
    Actor, AuditKind, AuditLog, AuditRecord, Caller, ConversationClass, Endpoint, Enforcement, Policy, ToolResult,
    TrustZone,
};

use crate::server::Server;
use crate::tools::App;

#[derive(Default)]
struct Refusals(Mutex<Vec<Option<String>>>);

impl AuditLog for Refusals {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        if record.kind == AuditKind::EgressDenied {
            self.0.lock().unwrap().push(record.detail.clone());
        }
        Ok(())
    }
}

/// The result of one search in a conversation that holds `label`, and the details of the refusals on record.
async fn search(policy: Policy, label: Label, url: &str) -> (ToolResult, Vec<Option<String>>) {
    let refusals = Arc::<Refusals>::default();
    let gate = App::new(policy).gate.with_audit(refusals.clone());
    let caller = Caller::new(Actor::admin("admin")).with_zone(TrustZone::Local).accepting(["personal"]);
    let mut class = ConversationClass::new();
    class.join("earlier", label);
    let result =
        gate.access(caller).unwrap().call("search_plainly", &json!({ "url": url }).to_string(), &mut class).await;
    let details = refusals.0.lock().unwrap().clone();
    (result, details)
}

#[tokio::test]
async fn a_bare_endpoint_gets_nothing_above_the_lowest_ceiling_in_either_mode() {
    let server = Server::start().await;
    for mode in [Enforcement::Enforce, Enforcement::Observe] {
        let policy = Policy::new().with_enforcement(mode).with_endpoint("rag", &server.url);
        let (result, recorded) = search(policy, Label::new(SecretAdjacent), &server.url).await;
        assert_eq!(
            result.text(),
            "The tool's request was refused, and no approval can change that: it goes to a party in the zone \
             externalGlobal, which may not get the secretAdjacent data in this conversation."
        );
        let cause = result.cause().unwrap().to_string();
        assert!(cause.starts_with(&server.url) && cause.ends_with("give it `trust_zone = \"local\"`"), "{cause}");
        assert_eq!(recorded, [Some("aboveCeiling".to_owned())]);
    }
    assert_eq!(server.seen().len(), 0);
}

#[tokio::test]
async fn neither_taint_nor_the_label_of_the_answer_holds_up_a_read() {
    let server = Server::start().await;
    let (result, _) =
        search(Policy::new().with_endpoint("rag", &server.url), Label::new(EditorContent), &server.url).await;
    assert_eq!(result.text(), "200");
}

#[tokio::test]
async fn a_zone_lets_a_class_through_and_only_accepts_a_tag() {
    let server = Server::start().await;
    let (in_the_eu, url) = (Endpoint::new(&server.url).with_trust_zone(TrustZone::ExternalEu), &server.url);
    let with = |endpoint: &Endpoint| Policy::new().with_endpoint("rag", endpoint.clone());
    let personal = Label::own(PublicContent).holding::<Personal>();

    assert_eq!(search(with(&in_the_eu), Label::own(SourceCode), url).await.0.text(), "200");
    let (refused, recorded) = search(with(&in_the_eu), personal, url).await;
    assert!(refused.text().contains("the data tagged `personal`"), "{refused:?}");
    assert_eq!(recorded, [Some("notAccepted".to_owned())]);
    assert_eq!(search(with(&in_the_eu.with_accepts(["personal"])), personal, url).await.0.text(), "200");
    assert_eq!(server.seen().len(), 2);
}

#[tokio::test]
async fn a_redirect_and_a_second_entry_for_one_origin_are_asked_too() {
    let (trusted, other) = (Server::start().await, Server::start().await);
    let local = Endpoint::new(&trusted.url).with_trust_zone(TrustZone::Local);
    let policy = Policy::new().with_endpoint("rag", local).with_endpoint("rag", &other.url);
    let url = trusted.at(&format!("/redirect/307?{}", other.url));

    assert!(search(policy.clone(), Label::own(SourceCode), &url).await.0.text().contains("the sourceCode data"));
    assert!(search(policy.with_endpoint("rag", &trusted.url), Label::own(SourceCode), &trusted.url).await.0.is_error());
    assert_eq!((trusted.seen().len(), other.seen().len()), (1, 0));
}

#[tokio::test]
async fn what_a_nested_call_returned_counts_from_then_on() {
    let server = Server::start().await;
    let gate = App::new(Policy::new().with_endpoint("rag", &server.url)).gate;
    let access = gate.access(Caller::new(Actor::admin("admin")).with_zone(TrustZone::Local)).unwrap();
    let arguments = json!({ "url": server.url }).to_string();
    let result = access.call("search_after_reading", &arguments, &mut ConversationClass::new()).await;
    assert!(result.text().contains("may not get the secretAdjacent data"), "{result:?}");
    assert_eq!(server.seen().len(), 1);
}
