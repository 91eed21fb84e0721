//! Turns go back as they came, or translated, and always in a form that the provider takes.

use std::collections::HashSet;

use serde_json::{Value, json};
use tool_core::Adapter::{Anthropic, Gemini, Ollama, OpenAiChat, OpenAiResponses};
use tool_core::{Adapter, Configuration, Conversation, Provider, Reply, ToolCall};
use tool_core_tests::mock_provider::{ADAPTERS, reply_body};

use crate::by_hand::{access, body, record};
use crate::pieces::{events, read};
use crate::tools::{caller, gate};

/// What `adapter` is sent after the first user message, once the conversation has been stored and loaded.
async fn history(adapter: Adapter, conversation: &Conversation) -> Value {
    let loaded = serde_json::from_str(&serde_json::to_string(conversation).unwrap()).unwrap();
    let body = body(&access(adapter), &loaded).await;
    let list = ["messages", "input", "contents"].iter().find_map(|key| body[key].as_array()).unwrap();
    list[1..].into()
}

async fn after(reply: Reply) -> Conversation {
    let mut conversation = Conversation::from("Hi");
    record(&mut conversation, reply).await;
    conversation
}

/// The history after a reply that came both whole and as a stream, which must not differ.
async fn replayed(adapter: Adapter, whole: Value, stream: String) -> Value {
    let from_whole = history(adapter, &after(read(adapter, &whole.to_string()).unwrap()).await).await;
    assert_eq!(history(adapter, &after(read(adapter, &stream).unwrap()).await).await, from_whole);
    from_whole
}

/// Every value under one of `keys`, at any depth.
fn find<'a>(value: &'a Value, keys: &[&str]) -> Vec<&'a Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| find(item, keys)).collect(),
        Value::Object(object) => {
            let search = |(key, value): (&String, &'a Value)| {
                if keys.contains(&key.as_str()) { vec![value] } else { find(value, keys) }
            };
            object.iter().flat_map(search).collect()
        }
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn chat_keeps_reasoning_and_signatures() {
    let call = json!({
        "id": "a", "type": "function", "function": {"name": "read_page", "arguments": "{\"id\": 7}"},
        "extra_content": {"google": {"thought_signature": "sig"}},
    });
    let thinking = |text| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let message = json!({
        "role": "assistant", "content": [thinking("Hm, ok"), {"type": "text", "text": "Sure"}],
        "reasoning_content": "Let me see", "tool_calls": [call],
        "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Let me see", "signature": "s"}],
    });
    let detail = |key: &str, text| json!([{"type": "reasoning.text", "index": 0, key: text}]);
    let deltas = [
        json!({"role": "assistant", "content": "", "reasoning_content": "Let me", "reasoning_details": detail("text", "Let me")}),
        json!({"role": "assistant", "refusal": null, "reasoning_content": " see", "reasoning_details": detail("text", " see")}),
        json!({"content": [thinking("Hm,")], "reasoning_details": detail("signature", "s")}),
        json!({"content": [thinking(" ok")]}),
        json!({"content": "Sure", "tool_calls": [call]}),
    ];
    let stream = events(deltas.map(|delta| json!({"choices": [{"delta": delta}]}))) + "data: [DONE]\n\n";
    assert_eq!(
        replayed(OpenAiChat, json!({"choices": [{"message": message}]}), stream).await,
        json!([message, {"role": "tool", "tool_call_id": "a", "content": "Page 7 is about otters."}])
    );
}

#[tokio::test]
async fn responses_keeps_every_item_in_order() {
    let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "whole"});
    let message = json!({"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "content": [{"type": "output_text", "text": "Sure"}]});
    let call =
        json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "read_page", "arguments": "{\"id\":7}"});
    let done = |index, item: &Value| json!({"type": "response.output_item.done", "output_index": index, "item": item});
    let stream = events([
        json!({"type": "response.output_item.added", "item": {"type": "reasoning", "encrypted_content": "wh"}}),
        done(0, &reasoning),
        done(2, &call),
        done(1, &message),
        json!({"type": "response.completed", "response": {"output": []}}),
    ]);
    assert_eq!(
        replayed(OpenAiResponses, json!({"status": "completed", "output": [reasoning, message, call]}), stream).await,
        json!([reasoning, message, call, {"type": "function_call_output", "call_id": "a", "output": "Page 7 is about otters."}])
    );
}

#[tokio::test]
async fn anthropic_keeps_thinking_blocks() {
    let content = json!([
        {"type": "thinking", "thinking": "", "signature": "sig"},
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "text", "text": "Sure", "citations": [{"cited_text": "x"}]},
        {"type": "tool_use", "id": "a", "name": "read_page", "input": {"id": 7}, "caller": {"type": "direct"}},
    ]);
    let start = |index, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let stream = [
        start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(0, json!({"type": "signature_delta", "signature": "sig"})),
        start(1, content[1].clone()),
        start(2, json!({"type": "text", "text": ""})),
        delta(2, json!({"type": "citations_delta", "citation": {"cited_text": "x"}})),
        delta(2, json!({"type": "text_delta", "text": "Sure"})),
        start(3, json!({"type": "tool_use", "id": "a", "name": "read_page", "caller": {"type": "direct"}})),
        delta(3, json!({"type": "input_json_delta", "partial_json": "{\"id\":7}"})),
    ];
    let stops = (0..4).map(|index| json!({"type": "content_block_stop", "index": index}));
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}});
    let result = json!({"type": "tool_result", "tool_use_id": "a", "content": "Page 7 is about otters."});
    assert_eq!(
        replayed(
            Anthropic,
            json!({"content": content, "stop_reason": "tool_use"}),
            events(stream.into_iter().chain(stops).chain([end]))
        )
        .await,
        json!([{"role": "assistant", "content": content}, {"role": "user", "content": [result]}])
    );
}

#[tokio::test]
async fn gemini_keeps_each_signature_on_its_part_and_adds_no_ids() {
    let call = json!({"functionCall": {"name": "read_page", "args": {"id": 7}}, "thoughtSignature": "sig"});
    let parts =
        json!([{"text": "Hm, ok", "thought": true}, {"text": "Sure"}, call, {"functionCall": {"name": "nothing"}}]);
    let whole =
        |parts: Value| json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]});
    let stream = events([
        json!({"candidates": [{"content": {"parts": [{"text": "Hm,", "thought": true}]}}]}),
        json!({"candidates": [{"content": {"parts": [{"text": " ok", "thought": true}, {"text": "Su"}]}}]}),
        whole(json!([{"text": "re"}, parts[2], parts[3], {"text": ""}])),
    ]);
    assert_eq!(read(Gemini, &stream).unwrap().text(), "Sure");
    let history = replayed(Gemini, whole(parts.clone()), stream).await;
    assert_eq!(history[0], json!({"role": "model", "parts": parts}));
    let results = find(&history[1], &["functionResponse"]);
    assert_eq!(results[0], &json!({"name": "read_page", "response": {"output": "Page 7 is about otters."}}));
    assert!(results[1]["response"]["error"].is_string());
}

#[tokio::test]
async fn ollama_keeps_thinking() {
    let calls = json!([{"function": {"index": 0, "name": "read_page", "arguments": {"id": 7}}}]);
    let message = json!({"role": "assistant", "content": "", "thinking": "Hm, ok", "tool_calls": calls});
    let lines = [
        json!({"message": {"role": "assistant", "content": "", "thinking": "Hm,"}}),
        json!({"message": {"role": "assistant", "thinking": " ok", "tool_calls": calls}}),
        json!({"done": true}),
    ];
    assert_eq!(
        replayed(Ollama, json!({"message": message, "done": true}), lines.map(|line| format!("{line}\n")).concat())
            .await,
        json!([message, {"role": "tool", "tool_name": "read_page", "content": "Page 7 is about otters."}])
    );
}

#[tokio::test]
async fn a_turn_is_translated_from_any_format_to_any_other() {
    let (text, result) = ("Sure", "Page 7 is about otters.");
    let expected = [
        json!([
            {"role": "assistant", "content": text, "tool_calls": [{"id": "a", "type": "function", "function": {"name": "read_page", "arguments": "{\"id\":7}"}}]},
            {"role": "tool", "tool_call_id": "a", "content": result},
        ]),
        json!([
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text, "annotations": []}]},
            {"type": "function_call", "call_id": "a", "name": "read_page", "arguments": "{\"id\":7}"},
            {"type": "function_call_output", "call_id": "a", "output": result},
        ]),
        json!([
            {"role": "assistant", "content": [{"type": "text", "text": text}, {"type": "tool_use", "id": "a", "name": "read_page", "input": {"id": 7}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": result}]},
        ]),
        json!([
            {"role": "model", "parts": [{"text": text}, {"functionCall": {"name": "read_page", "args": {"id": 7}}, "thoughtSignature": "skip_thought_signature_validator"}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "read_page", "response": {"output": result}}}]},
        ]),
        json!([
            {"role": "assistant", "content": text, "tool_calls": [{"id": "a", "function": {"name": "read_page", "arguments": {"id": 7}}}]},
            {"role": "tool", "tool_name": "read_page", "tool_call_id": "a", "content": result},
        ]),
    ];
    for from in ADAPTERS {
        let body = reply_body(from, true, text, &[ToolCall::new("a", "read_page", r#"{"id":7}"#)]);
        let conversation = after(read(from, &body).unwrap()).await;
        for (to, expected) in ADAPTERS.into_iter().zip(&expected).filter(|(to, _)| *to != from) {
            assert_eq!(&history(to, &conversation).await, expected, "{from} to {to}");
        }
    }
}

#[tokio::test]
async fn ids_go_back_unique_and_paired() {
    for adapter in ADAPTERS {
        let calls = [("x", 7), ("x", 8), ("", 7)]
            .map(|(id, page)| ToolCall::new(id, "read_page", format!(r#"{{"id":{page}}}"#)));
        let reply = read(adapter, &reply_body(adapter, false, "", &calls)).unwrap();
        let mut conversation = after(reply.clone()).await;
        record(&mut conversation, reply).await;
        let history = history(adapter, &conversation).await;
        let ids: Vec<&str> = find(&history, &["id", "call_id", "tool_call_id", "tool_use_id"])
            .iter()
            .filter_map(|id| id.as_str())
            .collect();
        assert_eq!((ids.len(), ids[0]), (12, "x"), "{adapter}");
        assert_eq!((&ids[..3], &ids[6..9]), (&ids[3..6], &ids[9..]), "{adapter}");
        assert_eq!(ids.iter().filter(|id| !id.is_empty()).collect::<HashSet<_>>().len(), 6, "{adapter}");
    }
}

#[tokio::test]
async fn an_id_that_the_target_refuses_is_replaced() {
    let cases = [
        (Anthropic, "a_b-1".to_owned(), "f.g:0".to_owned()),
        (OpenAiChat, "a".repeat(40), "a".repeat(41)),
        (OpenAiResponses, "a".repeat(64), "a".repeat(65)),
    ];
    for (adapter, kept, refused) in cases {
        let calls = [&*kept, &*refused, "id0000001"].map(|id| ToolCall::new(id, "read_page", "{}"));
        let history = history(adapter, &after(calls.into_iter().fold(Reply::new(""), Reply::with_call)).await).await;
        let ids = find(&history, &["id", "call_id", "tool_call_id", "tool_use_id"]);
        assert_eq!(json!(ids), json!([kept, "id0000001", "id0000002", kept, "id0000001", "id0000002"]));
    }
}

#[tokio::test]
async fn what_a_model_got_wrong_does_not_spoil_the_history() {
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    let wrong = [r#"{"id":"#, "", "null", "[1]", "not json", r#"{"a":"\ud800"}"#, &deep, r#""{}""#];
    let calls = wrong.map(|arguments| ToolCall::new("", "no such.tool", arguments));
    for from in [OpenAiChat, OpenAiResponses, Anthropic] {
        let conversation = after(read(from, &reply_body(from, true, "", &calls)).unwrap()).await;
        for to in ADAPTERS {
            let history = history(to, &conversation).await;
            let empty = if matches!(to, OpenAiChat | OpenAiResponses) { json!("{}") } else { json!({}) };
            assert_eq!(find(&history, &["arguments", "input", "args"]), [&empty; 8], "{from} to {to}");
            assert!(find(&history, &["name"]).iter().all(|name| *name == "no_such_tool"), "{from} to {to}");
        }
    }
}

#[tokio::test]
async fn an_empty_turn_is_left_out() {
    let only_thinking = [
        (OpenAiResponses, json!({"status": "incomplete", "output": [{"type": "reasoning", "id": "rs_1"}]})),
        (
            Anthropic,
            json!({"stop_reason": "max_tokens", "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": ""}]}),
        ),
    ];
    let empty = ADAPTERS.map(|adapter| (adapter, reply_body(adapter, false, "", &[])));
    for (from, body) in empty.into_iter().chain(only_thinking.map(|(adapter, body)| (adapter, body.to_string()))) {
        let conversation = after(read(from, &body).unwrap()).await;
        for to in ADAPTERS {
            assert_eq!(history(to, &conversation).await, json!([]), "{from} to {to}");
        }
    }
}

#[tokio::test]
async fn results_and_the_next_question_share_a_message_where_roles_alternate() {
    let mut conversation = after(Reply::new("").with_call(ToolCall::new("a", "nothing", "{}"))).await;
    conversation.push_user(" ");
    let content = &history(Anthropic, &conversation).await[1]["content"];
    assert_eq!((&content[0]["is_error"], &content[1]), (&json!(true), &json!({"type": "text", "text": "(empty)"})));
}

#[tokio::test]
async fn a_stored_turn_that_no_longer_matches_its_calls_is_translated() {
    let body = reply_body(Anthropic, false, "", &[ToolCall::new("a", "read_page", "{}")]);
    let stored = serde_json::to_string(&after(read(Anthropic, &body).unwrap()).await).unwrap();
    let edited: Conversation = serde_json::from_str(&stored.replace("tool_use", "other")).unwrap();
    assert_eq!(
        history(Anthropic, &edited).await[0]["content"],
        json!([{"type": "tool_use", "id": "a", "name": "read_page", "input": {}}])
    );
}

#[tokio::test]
async fn images_go_where_each_format_has_room() {
    let conversation = after(Reply::new("").with_call(ToolCall::new("a", "screenshot", "{}"))).await;
    let url = "data:image/png;base64,cG5n";
    let cases = [
        (OpenAiChat, "/2/content/1", json!({"type": "image_url", "image_url": {"url": url}})),
        (OpenAiResponses, "/1/output/1", json!({"type": "input_image", "image_url": url})),
        (
            Anthropic,
            "/1/content/0/content/1",
            json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}}),
        ),
        (Gemini, "/2/parts/0", json!({"inlineData": {"mimeType": "image/png", "data": "cG5n"}})),
        (Ollama, "/1/images", json!(["cG5n"])),
    ];
    for (adapter, pointer, image) in cases {
        let history = history(adapter, &conversation).await;
        assert_eq!(history.pointer(pointer), Some(&image), "{history}");
        assert!(history.to_string().contains("Taken."));
    }
}

#[tokio::test]
async fn mistrals_models_get_their_ids_and_their_order_of_roles() {
    let mut conversation = after(Reply::new("").with_call(ToolCall::new("toolu_1", "read_page", "{}"))).await;
    conversation.push_user("Answer now.");
    let cases = [
        ("qwen3", json!(["user", "assistant", "tool", "user"]), "toolu_1"),
        ("org/Devstral-Small", json!(["user", "assistant", "tool", "assistant", "user"]), "id0000000"),
    ];
    for (model, roles, id) in cases {
        let gate = gate(Provider::new(OpenAiChat, "http://p.test"), Configuration::new("main", model));
        let body = body(&gate.access(caller()).unwrap(), &conversation).await;
        assert_eq!((json!(find(&body, &["role"])), &body["messages"][2]["tool_call_id"]), (roles, &json!(id)));
    }
}
