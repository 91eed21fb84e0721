//! A turn goes back as received only to the provider that wrote it, and only while its signatures hold.

use serde_json::{Value, json};
use tool_core::Adapter::{Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use tool_core::TrustZone::Local;
use tool_core::{Adapter, Agent, Configuration, Conversation, Gate, HttpModel, Limits, Policy, Provider};
use tool_core_tests::mock_provider::{ADAPTERS, Answer, MockProvider};

use crate::by_hand::body_text;
use crate::running::agent;
use crate::tools::{TOOLS, caller, configuration, gate};

/// A call to `read_page`, with the word `musing` where the format keeps its reasoning.
fn reasoned_call(adapter: Adapter, id: &str) -> Answer {
    let function = json!({"name": "read_page", "arguments": r#"{"id":7}"#});
    let body = match adapter {
        OpenAiChat => json!({"choices": [{"finish_reason": "tool_calls", "message": {
            "reasoning_content": "musing", "tool_calls": [{"id": id, "type": "function", "function": function}],
        }}]}),
        OpenAiResponses => json!({"status": "completed", "output": [
            {"type": "reasoning", "encrypted_content": "musing"},
            {"type": "function_call", "call_id": id, "name": "read_page", "arguments": r#"{"id":7}"#},
        ]}),
        Anthropic => json!({"stop_reason": "tool_use", "content": [
            {"type": "thinking", "thinking": format!("musing {id}"), "signature": "s"},
            {"type": "tool_use", "id": id, "name": "read_page", "input": {"id": 7}},
        ]}),
        Gemini => json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [
            {"functionCall": {"name": "read_page", "args": {"id": 7}}, "thoughtSignature": "musing"},
        ]}}]}),
        _ => json!({"done": true, "message": {
            "thinking": "musing", "tool_calls": [{"function": {"name": "read_page", "arguments": {"id": 7}}}],
        }}),
    };
    Answer::body(body.to_string())
}

/// Runs until `primary` fails. Returns the conversation, and what a fallback of the same format was sent.
async fn falling_back(primary: &MockProvider, model: &str, conversation: Conversation) -> (Conversation, Value) {
    let spare = MockProvider::start(primary.provider(Local).adapter(), [Answer::text("Otters.")]).await;
    let policy = Policy::new()
        .with_provider("main", primary.provider(Local))
        .with_provider("spare", spare.provider(Local))
        .with_configuration("main", configuration().with_fallback(["spare"]))
        .with_configuration("spare", Configuration::new("spare", model));
    let outcome = agent(Gate::new(&TOOLS, (), policy).unwrap(), HttpModel::new()).run(caller(), conversation).await;
    (outcome.unwrap().into_conversation(), spare.requests()[0].json())
}

async fn calling_then_down(adapter: Adapter) -> MockProvider {
    MockProvider::start(adapter, [reasoned_call(adapter, "call_from_the_first"), Answer::status(503)]).await
}

#[tokio::test]
async fn reasoning_stays_with_its_provider_in_every_format() {
    for adapter in ADAPTERS {
        let primary = calling_then_down(adapter).await;
        let (conversation, sent) = falling_back(&primary, "m", "Hi".into()).await;
        assert!(primary.requests()[1].body.contains("musing"), "{adapter}");
        assert!(!sent.to_string().contains("musing") && sent.to_string().contains("otters"), "{sent}");

        let moved = Provider::new(adapter, "http://moved.test").with_trust_zone(Local);
        let body = body_text(&gate(moved, configuration()).access(caller()).unwrap(), &conversation, false).await;
        assert!(!body.contains("musing"), "the name now stands for another service: {body}");
    }
}

#[tokio::test]
async fn a_turn_with_no_recorded_author_goes_whole_to_the_callers_own_provider_alone() {
    for adapter in ADAPTERS {
        let primary = calling_then_down(adapter).await;
        let mut stored = json!(falling_back(&primary, "m", "Hi".into()).await.0);
        stored["messages"][1]["model"]["reply"]["original"].as_object_mut().unwrap().remove("author").unwrap();
        let (_, sent) = falling_back(&primary, "m", serde_json::from_value(stored).unwrap()).await;
        assert!(primary.requests()[2].body.contains("musing") && !sent.to_string().contains("musing"), "{adapter}");
    }
}

#[tokio::test]
async fn a_fallback_gets_what_its_model_demands() {
    let turn_for = async |model| {
        let (_, sent) = falling_back(&calling_then_down(OpenAiChat).await, model, "Hi".into()).await;
        let (call, result) = (&sent["messages"][1], &sent["messages"][2]);
        assert_eq!(call["tool_calls"][0]["id"], result["tool_call_id"]);
        (result["tool_call_id"].clone(), call.get("reasoning_content").cloned())
    };
    assert_eq!(turn_for("ministral-8b").await, (json!("id0000000"), None));
    assert_eq!(turn_for("org/DeepSeek-V4").await, (json!("call_from_the_first"), Some(json!(""))));
    assert_eq!(turn_for("llama").await, (json!("call_from_the_first"), None));
}

#[tokio::test]
async fn deepseeks_own_reasoning_goes_back_unchanged() {
    let server = MockProvider::start(OpenAiChat, [reasoned_call(OpenAiChat, "a"), Answer::text("Done.")]).await;
    let gate = gate(server.provider(Local), Configuration::new("main", "deepseek-v4"));
    let _ = agent(gate, HttpModel::new()).run(caller(), "Hi").await.unwrap();
    assert_eq!(server.requests()[1].body.matches("reasoning_content").count(), 1);
    assert_eq!(server.requests()[1].json()["messages"][1]["reasoning_content"], "musing");
}

#[tokio::test]
async fn the_last_round_keeps_its_tools_where_a_choice_can_forbid_them() {
    let forbidden = [
        None,
        Some(("/tool_choice", json!("none"))),
        Some(("/tool_choice", json!({"type": "none"}))),
        Some(("/toolConfig/functionCallingConfig/mode", json!("NONE"))),
        None,
    ];
    for (adapter, forbidden) in ADAPTERS.into_iter().zip(forbidden) {
        let server = MockProvider::start(adapter, [reasoned_call(adapter, "a"), Answer::text("Done.")]).await;
        let mut limits = Limits::default();
        limits.rounds = 1;
        let gate = gate(server.provider(Local), configuration()).with_limits(limits);
        let _ = Agent::new(gate, HttpModel::new()).run(caller(), "Hi").await.unwrap();
        let (first, last) = (server.requests()[0].json(), server.requests()[1].json());
        assert!(last.to_string().contains("musing"), "{last}");
        assert_eq!(last.get("tools"), forbidden.as_ref().map(|_| &first["tools"]), "{adapter}");
        if let Some((pointer, value)) = forbidden {
            assert_eq!(last.pointer(pointer), Some(&value));
        }
        if adapter == Gemini {
            let parts = |content: usize| last["contents"][content]["parts"].as_array().unwrap();
            assert_eq!((parts(2).len(), parts(3).len()), (1, 1), "the notice is not beside the response");
        }
    }
}

#[tokio::test]
async fn thinking_is_left_out_for_good_once_what_it_was_signed_with_changes() {
    let script = ["a", "b", "c", "d"].into_iter().flat_map(|id| [reasoned_call(Anthropic, id), Answer::text("Done.")]);
    let server = MockProvider::start(Anthropic, script).await;
    let agent = agent(gate(server.provider(Local), configuration()), HttpModel::new());
    let (both, one) = (caller(), caller().with_tools(["read_page"]));
    let mut conversation = Conversation::new();
    for (caller, expected) in [(&both, "a"), (&both, "ab"), (&one, "c"), (&both, "d")] {
        conversation.push_user("Again.");
        conversation = agent.run(caller.clone(), conversation).await.unwrap().into_conversation();
        let sent = server.requests().pop().unwrap().body;
        assert_eq!(String::from_iter(sent.split("musing ").skip(1).map(|rest| &rest[..1])), expected);
    }

    let access = agent.gate().access(caller()).unwrap();
    assert!(body_text(&access, &conversation, false).await.contains("musing d"));
    assert!(conversation.trim(40));
    let trimmed = body_text(&access, &conversation, false).await;
    assert!(trimmed.contains(r#""tool_use_id":"d""#) && !trimmed.contains("musing"), "{trimmed}");
}

#[tokio::test]
async fn manual_thinking_keeps_the_block_of_the_open_turn() {
    let script = [reasoned_call(Anthropic, "a"), reasoned_call(Anthropic, "b"), Answer::status(400)];
    let server = MockProvider::start(Anthropic, script).await;
    let thinking = configuration().with_option("thinking", json!({"type": "enabled", "budget_tokens": 1024}));
    let gate = gate(server.provider(Local), thinking);
    let open = agent(gate.clone(), HttpModel::new()).run(caller(), "Hi").await.unwrap_err().into_conversation();
    let sent = body_text(&gate.access(caller().with_tools(["read_page"])).unwrap(), &open.unwrap(), false).await;
    assert!(sent.contains("musing b") && !sent.contains("musing a"), "{sent}");
}

#[tokio::test]
async fn each_request_repeats_the_last_byte_for_byte_and_only_adds_to_its_history() {
    for adapter in ADAPTERS {
        let script = [reasoned_call(adapter, "a"), reasoned_call(adapter, "a"), Answer::call("screenshot", "{}")];
        let server = MockProvider::start(adapter, script.into_iter().chain([Answer::text("Done.")])).await;
        let gate = gate(server.provider(Local), configuration().with_prompt_cache(true));
        let _ = agent(gate, HttpModel::new())
            .run(caller(), Conversation::from("Hi").with_system("Be brief."))
            .await
            .unwrap();
        assert_eq!(server.requests().len(), 4);
        for pair in server.requests().windows(2) {
            let (earlier, later) = (&pair[0].body, &pair[1].body);
            let shared = earlier.bytes().zip(later.bytes()).take_while(|(a, b)| a == b).count();
            let rest = &earlier[shared..];
            assert!(rest.starts_with(']') && later.ends_with(rest), "{earlier}\n{later}");
        }
    }
}
