//! A reply as each provider would send it.

use serde_json::{Value, json};
use tool_core::{Adapter, ToolCall};

/// The body of a complete reply that read 10 tokens and wrote 5. A stream sends text and arguments in pieces.
pub fn reply_body(adapter: Adapter, streamed: bool, text: &str, calls: &[ToolCall]) -> String {
    let objects = match adapter {
        Adapter::OpenAiChat => chat(streamed, text, calls),
        Adapter::OpenAiResponses => responses(streamed, text, calls),
        Adapter::Anthropic => anthropic(streamed, text, calls),
        Adapter::Gemini => gemini(streamed, text, calls),
        Adapter::Ollama => ollama(streamed, text, calls),
        other => unimplemented!("no mock speaks {other}"),
    };
    let frame = |object: &Value| match (streamed, adapter) {
        (false, _) => object.to_string(),
        (true, Adapter::Ollama) => format!("{object}\n"),
        (true, _) => format!("data: {object}\n\n"),
    };
    let end = if streamed && adapter == Adapter::OpenAiChat { "data: [DONE]\n\n" } else { "" };
    objects.iter().map(frame).collect::<String>() + end
}

fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive([' ', ':'])
}

fn input(call: &ToolCall) -> Value {
    serde_json::from_str(call.arguments()).expect("this format carries only valid JSON as arguments")
}

fn chat(streamed: bool, text: &str, calls: &[ToolCall]) -> Vec<Value> {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5});
    let reason = if calls.is_empty() { "stop" } else { "tool_calls" };
    let item = |call: &ToolCall, arguments: &str| json!({"id": call.id(), "type": "function", "function": {"name": call.name(), "arguments": arguments}});
    if !streamed {
        let calls: Vec<Value> = calls.iter().map(|call| item(call, call.arguments())).collect();
        let message = json!({"role": "assistant", "content": text, "tool_calls": calls});
        return vec![json!({"choices": [{"message": message, "finish_reason": reason}], "usage": usage})];
    }
    let mut deltas = vec![json!({"role": "assistant"})];
    deltas.extend(pieces(text).map(|piece| json!({"content": piece})));
    for (index, call) in calls.iter().enumerate() {
        let mut first = item(call, "");
        first["index"] = index.into();
        deltas.push(json!({"tool_calls": [first]}));
        deltas.extend(
            pieces(call.arguments())
                .map(|piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})),
        );
    }
    let mut events: Vec<Value> = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    events.push(json!({"choices": [{"delta": {}, "finish_reason": reason}]}));
    events.push(json!({"choices": [], "usage": usage}));
    events
}

fn responses(streamed: bool, text: &str, calls: &[ToolCall]) -> Vec<Value> {
    let message = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
    let mut items = Vec::from_iter((!text.is_empty()).then_some(message));
    items.extend(calls.iter().map(|call| json!({"type": "function_call", "call_id": call.id(), "name": call.name(), "arguments": call.arguments()})));
    let response = json!({"status": "completed", "output": items, "usage": {"input_tokens": 10, "output_tokens": 5}});
    if !streamed {
        return vec![response];
    }
    let mut events = vec![json!({"type": "response.created"})];
    events.extend(pieces(text).map(|piece| json!({"type": "response.output_text.delta", "delta": piece})));
    for (index, item) in items.iter().enumerate() {
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    }
    events.push(json!({"type": "response.completed", "response": response}));
    events
}

fn anthropic(streamed: bool, text: &str, calls: &[ToolCall]) -> Vec<Value> {
    let reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    let text_block = |text| json!({"type": "text", "text": text});
    let call_block =
        |call: &ToolCall, input| json!({"type": "tool_use", "id": call.id(), "name": call.name(), "input": input});
    let text = Some(text).filter(|text| !text.is_empty());
    if !streamed {
        let content = text.map(text_block).into_iter().chain(calls.iter().map(|call| call_block(call, input(call))));
        let usage = json!({"input_tokens": 10, "output_tokens": 5});
        return vec![json!({"content": Vec::from_iter(content), "stop_reason": reason, "usage": usage})];
    }
    let text = text.map(|text| (text_block(""), "text_delta", "text", text));
    let calls =
        calls.iter().map(|call| (call_block(call, json!({})), "input_json_delta", "partial_json", call.arguments()));
    let mut events =
        vec![json!({"type": "message_start", "message": {"usage": {"input_tokens": 10, "output_tokens": 1}}})];
    for (index, (block, kind, key, whole)) in text.into_iter().chain(calls).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            pieces(whole).map(
                |piece| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn gemini(streamed: bool, text: &str, calls: &[ToolCall]) -> Vec<Value> {
    let texts = if streamed { pieces(text).collect() } else { Vec::from_iter((!text.is_empty()).then_some(text)) };
    let texts = texts.into_iter().map(|text| json!({"text": text}));
    let calls =
        calls.iter().map(|call| json!({"functionCall": {"id": call.id(), "name": call.name(), "args": input(call)}}));
    let mut parts: Vec<Value> = texts.chain(calls).collect();
    let mut events = Vec::new();
    if streamed {
        events.extend(
            parts.drain(..).map(|part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]})),
        );
    }
    events.push(json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 3, "thoughtsTokenCount": 2},
    }));
    events
}

fn ollama(streamed: bool, text: &str, calls: &[ToolCall]) -> Vec<Value> {
    let calls =
        calls.iter().map(|call| json!({"id": call.id(), "function": {"name": call.name(), "arguments": input(call)}}));
    let mut events = Vec::new();
    if streamed {
        events.extend(
            pieces(text).map(|piece| json!({"message": {"role": "assistant", "content": piece}, "done": false})),
        );
    }
    let message =
        json!({"role": "assistant", "content": if streamed { "" } else { text }, "tool_calls": Vec::from_iter(calls)});
    events.push(
        json!({"message": message, "done": true, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5}),
    );
    events
}
