use serde_json::{Value, json};
use tool_core::testing::block_on;
use tool_core::{Conversation, DataClass, SendRefused};
use tool_core_tests::desk::{self, SECRET};

const VERSION_1: &str = include_str!("../../fixtures/conversation-v1.json");

#[test]
fn version_1_opens_whole() {
    let conversation: Conversation = serde_json::from_str(VERSION_1).unwrap();
    let (old, new) = (serde_json::from_str::<Value>(VERSION_1).unwrap(), json!(conversation));
    assert_eq!((&new["system"], &new["messages"][0]["user"]["text"]), (&old["system"], &old["messages"][0]["user"]));
    assert_eq!(new["messages"].as_array().unwrap()[1..], old["messages"].as_array().unwrap()[1..]);
    assert_eq!(json!(serde_json::from_value::<Conversation>(new.clone()).unwrap()), new);
    assert_eq!((conversation.class().source(), conversation.label().is_tainted()), (Some("read_secret"), true));
    assert_eq!((conversation.class().get(), conversation.messages().len()), (DataClass::SecretAdjacent, 3));
}

#[test]
fn a_newer_version_a_missing_class_and_an_open_call_are_refused() {
    let refusal = |change: fn(&mut Value)| {
        let mut stored = serde_json::from_str(VERSION_1).unwrap();
        change(&mut stored);
        serde_json::from_value::<Conversation>(stored).unwrap_err().to_string()
    };
    assert!(refusal(|stored| stored["version"] = json!(4)).contains("upgrade tool-core"));
    assert!(refusal(|stored| drop(stored.as_object_mut().unwrap().remove("class"))).contains("missing field `class`"));
    assert!(refusal(|stored| stored["messages"][1]["model"]["results"] = json!([])).contains("1 calls but 0 results"));
}

#[test]
fn labelled_context_is_refused_by_source_and_zone_and_never_quoted() {
    let (gate, _) = desk::gate(desk::policy());
    let mut conversation = Conversation::from("Why did it crash?");
    conversation.push_context("crash report", DataClass::SystemDiagnostics, SECRET);
    conversation.push_context("later report", DataClass::SystemDiagnostics, SECRET);
    conversation.join("manual", DataClass::PublicContent);
    assert!(block_on(gate.access(desk::caller("local")).unwrap().offer(conversation.class())).is_ok());

    let refused = block_on(gate.access(desk::caller("cloud")).unwrap().offer(conversation.class())).unwrap_err();
    assert!(matches!(&refused, SendRefused::AboveCeiling { source, .. } if source == "later report"));
    let said = format!("{refused} {refused:?}");
    assert!(said.contains("`later report`") && said.contains("externalGlobal") && !said.contains(SECRET));
}
