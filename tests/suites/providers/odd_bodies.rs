//! Broken characters, long streams, crowded objects and token counts.

use serde_json::json;
use tool_core::Adapter::{Anthropic, Gemini, Ollama, OpenAiChat, OpenAiResponses};
use tool_core::wire::{ReadError, ReplyReader};
use tool_core::{Finish, ToolCall};
use tool_core_tests::mock_provider::{ADAPTERS, reply_body};

use crate::pieces::{read, read_in_pieces};

/// `body` with these bytes for its `<` and its `>`.
fn with_halves(body: &str, first: &[u8], second: &[u8]) -> Vec<u8> {
    let replaced = body.as_bytes().chunks(1).flat_map(|byte| match byte {
        b"<" => first,
        b">" => second,
        other => other,
    });
    replaced.copied().collect()
}

#[test]
fn half_a_character_in_the_text_becomes_a_replacement_character() {
    for adapter in ADAPTERS {
        for streamed in [false, true] {
            for half in [&br"\ud83d"[..], br"\uDE00", b"\xff", b"\xf0\x9f"] {
                let body = with_halves(&reply_body(adapter, streamed, r"a <b \ud83d", &[]), half, b"");
                let (reply, shown) = read_in_pieces(adapter, &body, || 1).unwrap();
                assert_eq!((reply.text(), reply.finish()), ("a \u{fffd}b \\ud83d", Finish::Complete), "{adapter}");
                assert!(!streamed || shown == reply.text(), "{adapter}: {shown}");
                assert_eq!(serde_json::to_string(&reply).unwrap().matches('\u{fffd}').count(), 2, "{adapter}");
            }
        }
    }
}

#[test]
fn a_character_split_over_two_events_is_joined() {
    // The mock ends a piece after each colon, which is then taken out.
    let call = [ToolCall::new("a", "f", r#"{"face":"<:>"}"#)];
    for (first, second) in [(&br"\ud83d"[..], &br"\ude00"[..]), (b"\xf0\x9f", b"\x98\x80")] {
        for adapter in ADAPTERS {
            let body = reply_body(adapter, true, "Hi <:>!", &call).replace("<:", "<");
            let (reply, shown) = read_in_pieces(adapter, &with_halves(&body, first, second), || 3).unwrap();
            assert_eq!((reply.text(), &*shown), ("Hi 😀!", "Hi 😀!"), "{adapter}");
            let arguments: serde_json::Value = serde_json::from_str(reply.calls()[0].arguments()).unwrap();
            assert_eq!((arguments, reply.finish()), (json!({"face": "😀"}), Finish::Complete), "{adapter}");
        }
    }
}

#[test]
fn a_call_with_half_a_character_does_not_run() {
    for adapter in ADAPTERS {
        for (streamed, half) in [(false, &br"\ud83d"[..]), (true, br"\ud83d"), (false, b"\xff"), (true, b"\xff")] {
            let body = reply_body(adapter, streamed, "", &[ToolCall::new("a", "f", r#"{"path":"a<b"}"#)]);
            let (reply, _) = read_in_pieces(adapter, &with_halves(&body, half, b""), || 7).unwrap();
            assert_eq!(reply.finish(), Finish::Malformed, "{adapter}");
        }
    }
}

#[test]
fn half_a_character_in_an_error_becomes_a_replacement_character() {
    for half in [&br"\ud83d"[..], b"\xe9"] {
        let body = with_halves(r#"{"error":{"message":"caf< closed"}}"#, half, b"");
        let error = read_in_pieces(OpenAiChat, &body, || 1).unwrap_err();
        assert_eq!(error.to_string(), "the provider reported an error: caf\u{fffd} closed");
    }
}

/// A client stops reading at the end, so the network decides how much of what follows is in its last piece.
#[test]
fn what_follows_the_end_of_a_stream_changes_nothing() {
    for adapter in [OpenAiChat, OpenAiResponses, Anthropic, Ollama] {
        let body = reply_body(adapter, true, "Hi", &[ToolCall::new("a", "f", "{}")]);
        let expected = read(adapter, &body).unwrap();
        for more in ["data: [DONE]\n\n", "data: {\"cost\":\"0\"}\n\n", "data: bye\n\n"] {
            for end in 0..=more.len() {
                assert_eq!(read(adapter, &format!("{body}{}", &more[..end])).as_ref(), Ok(&expected), "{adapter}");
            }
        }
    }
}

#[test]
fn only_the_text_of_a_text_block_is_shown() {
    let body = crate::pieces::events([
        json!({"type": "content_block_start", "content_block": {"type": "thinking"}}),
        json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Let me think."}}),
        json!({"type": "content_block_stop"}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
    ]);
    let (reply, shown) = read_in_pieces(Anthropic, body.as_bytes(), || usize::MAX).unwrap();
    assert_eq!((reply.text(), &*shown), ("", ""));
}

#[test]
fn a_streams_framing_does_not_count_as_what_it_says() {
    let choice = json!({"index": 0, "delta": {"content": "word"}});
    let event = format!("data: {}\n\n", json!({"id": "x".repeat(220), "choices": [choice]}));
    assert!(event.len() * 128_000 > 32 << 20);
    let mut reader = ReplyReader::new(OpenAiChat);
    (0..128_000).for_each(|_| reader.push(event.as_bytes(), |_| ()).unwrap());
    reader.push(b"data: [DONE]\n\n", |_| ()).unwrap();
    assert_eq!(reader.finish().unwrap().text().len(), 4 * 128_000);
}

#[test]
fn what_a_stream_says_is_limited() {
    let event = format!("data: {}\n\n", json!({"choices": [{"delta": {"reasoning": "x".repeat(1 << 20)}}]}));
    let mut reader = ReplyReader::new(OpenAiChat);
    let error = (0..33).find_map(|_| reader.push(event.as_bytes(), |_| ()).err());
    assert!(matches!(error, Some(ReadError::TooLarge { limit, .. }) if limit == 32 << 20));
}

#[test]
fn small_pieces_count_as_what_a_stream_says_wherever_they_are() {
    let (text, numbers) = ("x".repeat(800), vec![123_456_789; 80]);
    let call = json!({"index": 0, "function": {"arguments": numbers}});
    let events = [
        (OpenAiChat, json!({"choices": [{"delta": {"content": text}}]})),
        (OpenAiResponses, json!({"type": "response.output_text.delta", "delta": text})),
        (OpenAiResponses, json!({"type": "other", "item": call})),
    ];
    for (adapter, event) in events {
        let (event, mut reader) = (format!("data: {event}\n\n"), ReplyReader::new(adapter));
        let error = (0..43_000).find_map(|_| reader.push(event.as_bytes(), |_| ()).err());
        assert!(matches!(error, Some(ReadError::TooLarge { limit, .. }) if limit == 32 << 20), "{error:?}");
    }
}

#[test]
fn small_events_cannot_crowd_a_streams_entries() {
    let start = |index| json!({"type": "content_block_start", "index": index, "content_block": {"type": "text"}});
    let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let keys = (0..9).map(|key| delta(0, json!({key.to_string(): ""})));
    let citations = (0..4097).map(|n| delta(n % 2, json!({"type": "citations_delta", "citation": {}})));
    for (deltas, expected) in [(Vec::from_iter(keys), "more than 8 keys"), (citations.collect(), "more than 4096")] {
        let body = crate::pieces::events([start(0), start(1)].into_iter().chain(deltas));
        let error = read_in_pieces(Anthropic, body.as_bytes(), || usize::MAX).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn the_fields_of_arguments_are_not_counted() {
    let arguments = json!({"rows": vec![json!({"n": "}\",\\"}); 40_000]}).to_string();
    for adapter in ADAPTERS {
        let body = reply_body(adapter, false, "", &[ToolCall::new("a", "f", &arguments)]);
        assert!(read_in_pieces(adapter, body.as_bytes(), || usize::MAX).unwrap().0.calls()[0].arguments() == arguments);
    }
}

#[test]
fn many_small_objects_are_refused_before_they_fill_the_memory() {
    let fields: String = (0..1000).map(|key| format!(r#""{key}":0,"#)).collect();
    let calls: Vec<ToolCall> = (0..70).map(|id| ToolCall::new(format!("c{id}"), "f", "{}")).collect();
    for adapter in ADAPTERS {
        for streamed in [false, true] {
            // The object that stands for a call is the one with this key.
            let key = match adapter {
                Gemini => r#""functionCall":"#,
                OpenAiResponses => r#""call_id":"#,
                _ => r#""id":"#,
            };
            let body = reply_body(adapter, streamed, "", &calls).replace(key, &format!("{fields}{key}"));
            let error = read_in_pieces(adapter, body.as_bytes(), || usize::MAX).unwrap_err();
            assert!(error.to_string().contains("more than 65536 fields"), "{adapter}: {error}");
        }
    }
}

#[test]
fn a_compressed_body_is_named_and_not_shown() {
    let bodies: [(&[u8], _); 3] = [
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xabV", "compressed with gzip"),
        (b"\x28\xb5\x2f\xfd\x04X{", "compressed with zstd"),
        (b"\x8b\x05\x80\xe1\x02a\xf3\x03", "may be compressed"),
    ];
    for (body, expected) in bodies {
        let error = read_in_pieces(OpenAiChat, body, || 1).unwrap_err().to_string();
        assert!(error.contains(expected) && error.is_ascii(), "{error}");
    }
}

#[test]
fn cached_and_reasoning_tokens_are_parts_of_the_totals() {
    let read_from = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    let written = json!({"reasoning_tokens": 15, "thinking_tokens": 15});
    let chat = json!({"prompt_tokens": 100, "prompt_tokens_details": read_from, "completion_tokens": 20, "completion_tokens_details": written});
    let responses = json!({"input_tokens": 100, "input_tokens_details": read_from, "output_tokens": 20, "output_tokens_details": written});
    let anthropic = json!({"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 1});
    let gemini = json!({"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 5, "thoughtsTokenCount": 15});
    let streamed = crate::pieces::events([
        json!({"type": "message_start", "message": {"usage": anthropic}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 20, "output_tokens_details": written}}),
    ]);
    let cases = [
        (OpenAiChat, json!({"choices": [{"message": {}}], "usage": chat}).to_string(), 30),
        (OpenAiResponses, json!({"output": [], "usage": responses}).to_string(), 30),
        (Anthropic, streamed, 30),
        (Gemini, json!({"candidates": [{}], "usageMetadata": gemini}).to_string(), 0),
    ];
    for (adapter, body, cache_writes) in cases {
        let used = read(adapter, &body).unwrap().usage();
        assert_eq!(
            [used.input_tokens, used.cached_tokens, used.cache_write_tokens, used.output_tokens, used.reasoning_tokens],
            [100, 60, cache_writes, 20, 15],
            "{adapter}"
        );
    }
}
