//! A conversation driven with `wire` and an `Offer`, without the loop or any I/O.

use serde_json::Value;
use tool_core::wire::{Request, RequestError};
use tool_core::{
    Access, Actor, Adapter, CallStatus, Caller, Configuration, Conversation, DataClass, Finish, Provider, Reply,
    ToolCall, TrustZone, Turn,
};
use tool_core_tests::history::statuses;
use tool_core_tests::mock_provider::{ADAPTERS, reply_body};

use crate::pieces::read;
use crate::tools::{caller, configuration, gate};

pub fn access(adapter: Adapter) -> Access {
    gate(Provider::new(adapter, "http://provider.test"), configuration()).access(caller()).unwrap()
}

/// Runs the calls of `reply` and adds the turn.
pub async fn record(conversation: &mut Conversation, reply: Reply) {
    let offer = access(Adapter::Ollama).offer(conversation.class()).await.unwrap();
    let Turn::Ready(turn) = offer.accept(reply.calls().to_vec()).await else { panic!("no tool here needs approval") };
    turn.run_into(conversation, reply).await;
}

pub async fn body_text(access: &Access, conversation: &Conversation, streamed: bool) -> String {
    let offer = access.offer(conversation.class()).await.unwrap();
    Request::new(&offer, conversation).unwrap().with_stream(streamed).body()
}

pub async fn body(access: &Access, conversation: &Conversation) -> Value {
    serde_json::from_str(&body_text(access, conversation, false).await).unwrap()
}

fn read_page() -> ToolCall {
    ToolCall::new("a", "read_page", r#"{"id":7}"#)
}

#[tokio::test]
async fn a_turn_brings_its_results_and_their_class() {
    for adapter in ADAPTERS {
        let mut conversation = Conversation::from("Read page 7.");
        record(&mut conversation, read(adapter, &reply_body(adapter, true, "", &[read_page()])).unwrap()).await;
        assert_eq!(conversation.class().get(), DataClass::EditorContent);
        assert!(body_text(&access(adapter), &conversation, false).await.contains("Page 7 is about otters."));
    }
}

#[tokio::test]
async fn no_call_of_an_incomplete_or_another_reply_runs() {
    let mut conversation = Conversation::from("Read page 7.");
    record(&mut conversation, Reply::new("").with_call(read_page()).with_finish(Finish::CutOff)).await;

    let offer = access(Adapter::Ollama).offer(conversation.class()).await.unwrap();
    let Turn::Ready(turn) = offer.accept([read_page()]).await else { panic!("reading needs no approval") };
    turn.run_into(&mut conversation, Reply::new("").with_call(read_page()).with_call(read_page())).await;

    assert_eq!(statuses(&conversation), [CallStatus::NotRun; 3]);
    assert_eq!(conversation.class().get(), DataClass::PublicContent);
}

#[tokio::test]
async fn a_request_needs_an_offer_that_covers_its_conversation() {
    let mut conversation = Conversation::from("Hi");
    let offer = access(Adapter::Ollama).offer(conversation.class()).await.unwrap();
    conversation.push_context("crash report", DataClass::SecretAdjacent, "password");
    assert_eq!(Request::new(&offer, &conversation).unwrap_err(), RequestError::Unchecked);

    let gate = gate(Provider::new(Adapter::Ollama, "http://provider.test"), configuration());
    let conversation = Conversation::from("Hi");
    let offer = gate.access(Caller::new(Actor::anonymous())).unwrap().offer(conversation.class()).await.unwrap();
    assert_eq!(Request::new(&offer, &conversation).unwrap_err(), RequestError::NoConfiguration);
}

#[tokio::test]
async fn an_offer_makes_no_request_that_a_newer_policy_forbids() {
    let provider = |url, zone| Provider::new(Adapter::Ollama, url).with_trust_zone(zone);
    let mut conversation = Conversation::new();
    conversation.push_context("crash report", DataClass::SecretAdjacent, "password");
    let (gate, spare) =
        (gate(provider("http://provider.test", TrustZone::Local), configuration()), Configuration::new("cloud", "m"));
    let before = gate.policy().with_provider("cloud", provider("http://cloud.test", TrustZone::ExternalGlobal));
    for (after, error) in [
        (before.clone(), None),
        (
            before.clone().with_provider("main", provider("http://moved.test", TrustZone::Local)),
            Some(RequestError::Outdated),
        ),
        (
            before
                .clone()
                .with_configuration("spare", spare)
                .with_configuration("main", configuration().with_fallback(["spare"])),
            Some(RequestError::Outdated),
        ),
    ] {
        gate.replace_policy(before.clone()).unwrap();
        let offer = gate.access(caller()).unwrap().offer(conversation.class()).await.unwrap();
        gate.replace_policy(after).unwrap();
        assert_eq!(Request::new(&offer, &conversation).err(), error);
    }
}
