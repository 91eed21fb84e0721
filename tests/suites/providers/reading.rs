//! From bytes to replies: what all formats share, then each one's habits.

use serde_json::{Value, json};
use tool_core::Adapter::{Anthropic, Gemini, Ollama, OpenAiChat, OpenAiResponses};
use tool_core::wire::{ReadError, ReplyReader};
use tool_core::{Finish, ToolCall};
use tool_core_tests::mock_provider::{ADAPTERS, reply_body};

use crate::pieces::{calls, events, read, read_in_pieces};

const TEXT: &str = "Grüße: 你好 🦀 done";

fn two_calls() -> [ToolCall; 2] {
    [ToolCall::new("a", "f", r#"{"city":"Tromsø"}"#), ToolCall::new("b", "g", "{}")]
}

fn chat_stream(deltas: impl IntoIterator<Item = Value>) -> String {
    events(deltas.into_iter().map(|call| json!({"choices": [{"delta": {"tool_calls": [call]}}]}))) + "data: [DONE]\n\n"
}

fn chat_reply(reason: &str, arguments: Value) -> String {
    let call = json!({"id": "c", "function": {"name": "f", "arguments": arguments}});
    json!({"choices": [{"finish_reason": reason, "message": {"tool_calls": [call]}}]}).to_string()
}

#[test]
fn every_format_gives_text_calls_and_usage() {
    for adapter in ADAPTERS {
        for streamed in [false, true] {
            let body = reply_body(adapter, streamed, TEXT, &two_calls());
            let reply = read(adapter, &body).unwrap();
            assert_eq!((reply.text(), reply.calls()), (TEXT, &two_calls()[..]), "{adapter}");
            let counts = (reply.usage().input_tokens, reply.usage().output_tokens);
            assert_eq!((reply.finish(), counts), (Finish::Complete, (10, 5)), "{adapter}");
            if streamed {
                assert_eq!(read_in_pieces(adapter, body.as_bytes(), || 3).unwrap().1, TEXT, "{adapter}");
            }
        }
    }
}

#[test]
fn no_prefix_of_a_body_gives_a_runnable_part_of_its_calls() {
    for adapter in ADAPTERS {
        for streamed in [false, true] {
            let body = reply_body(adapter, streamed, "Hi", &two_calls());
            for end in 0..body.len() {
                if let Ok((reply, _)) = read_in_pieces(adapter, &body.as_bytes()[..end], || usize::MAX) {
                    assert_eq!(reply.calls(), two_calls(), "{adapter}, cut at {end}");
                }
            }
            let half = &body.as_bytes()[..body.len() / 2];
            assert_eq!(read_in_pieces(adapter, half, || usize::MAX), Err(ReadError::Incomplete), "{adapter}");
        }
    }
}

#[test]
fn damaged_bodies_never_panic_and_read_the_same_in_any_pieces() {
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..2000 {
        let adapter = ADAPTERS[round % ADAPTERS.len()];
        let mut body = reply_body(adapter, random.bool(), TEXT, &two_calls()).into_bytes();
        for _ in 0..random.usize(1..4) {
            let (at, other) = (random.usize(..body.len()), random.usize(..body.len()));
            match random.u8(..3) {
                0 => body[at] = random.u8(..),
                1 => body.swap(at, other),
                _ => drop(body.drain(at..at.max(other))),
            }
        }
        let whole = read_in_pieces(adapter, &body, || usize::MAX);
        assert_eq!(read_in_pieces(adapter, &body, || random.usize(1..40)), whole, "{}", String::from_utf8_lossy(&body));
    }
}

#[test]
fn arguments_stay_exactly_as_sent() {
    const SENT: &str = r#"{"b": 1, "a":0.10000000000000000001, "b":2}"#;
    for adapter in ADAPTERS {
        let as_text = matches!(adapter, OpenAiChat | OpenAiResponses);
        let call = ToolCall::new("a", "f", if as_text { SENT } else { "[7]" });
        let body = reply_body(adapter, false, "", &[call]).replace("[7]", SENT);
        assert_eq!(calls(&read(adapter, &body).unwrap()), [("a", "f", SENT)], "{adapter}");
    }
    for (sent, kept) in
        [(json!(""), ""), (json!("null"), "null"), (json!({"n": 1}), r#"{"n":1}"#), (json!("\"{}\""), "\"{}\"")]
    {
        let reply = read(OpenAiChat, &chat_reply("tool_calls", sent)).unwrap();
        assert_eq!((reply.finish(), reply.calls()[0].arguments()), (Finish::Complete, kept));
    }
}

#[test]
fn a_call_written_as_text_stays_text() {
    for adapter in ADAPTERS {
        let text = r#"{"name":"f","arguments":{}}"#;
        let reply = read(adapter, &reply_body(adapter, false, text, &[])).unwrap();
        assert_eq!((reply.text(), reply.calls().len()), (text, 0));
    }
}

#[test]
fn framing_may_vary() {
    let stream = reply_body(Anthropic, true, TEXT, &two_calls());
    let expected = read(Anthropic, &stream).unwrap();
    let with_comments = stream.replace("data: ", ": keep-alive\n\nevent: any\ndata:");
    for body in
        [stream.replace('\n', "\r\n"), format!("\u{feff}\n{stream}"), stream.trim_end().to_owned(), with_comments]
    {
        assert_eq!(read(Anthropic, &body).unwrap(), expected);
    }
    let indented = format!("{:#}", json!({"message": {"content": "Hi"}, "done": true}));
    assert_eq!(read(Ollama, &indented).unwrap().text(), "Hi");
}

#[test]
fn each_way_to_end_is_told_apart() {
    let call = [ToolCall::new("a", "f", "{}")];
    let cases = [
        (OpenAiChat, r#""finish_reason":"tool_calls""#, r#""finish_reason":"length""#, Finish::CutOff),
        (
            OpenAiChat,
            r#""finish_reason""#,
            r#""native_finish_reason":"max_output_tokens","finish_reason""#,
            Finish::CutOff,
        ),
        (OpenAiChat, r#""finish_reason":"tool_calls""#, r#""finish_reason":"content_filter""#, Finish::Filtered),
        (OpenAiResponses, r#""completed""#, r#""incomplete""#, Finish::CutOff),
        (OpenAiResponses, r#""arguments":"{}""#, r#""arguments":"{""#, Finish::CutOff),
        (OpenAiResponses, r#""call_id""#, r#""status":"incomplete","call_id""#, Finish::CutOff),
        (
            OpenAiResponses,
            r#""completed""#,
            r#""incomplete","incomplete_details":{"reason":"content_filter"}"#,
            Finish::Filtered,
        ),
        (Anthropic, r#""stop_reason":"tool_use""#, r#""stop_reason":"max_tokens""#, Finish::CutOff),
        (Anthropic, r#""stop_reason":"tool_use""#, r#""stop_reason":"model_context_window_exceeded""#, Finish::CutOff),
        (Anthropic, r#""stop_reason":"tool_use""#, r#""stop_reason":"schema_enforcement_failed""#, Finish::Malformed),
        (Anthropic, r#""stop_reason":"tool_use""#, r#""stop_reason":"pause_turn""#, Finish::Paused),
        (Anthropic, r#""stop_reason":"tool_use""#, r#""stop_reason":"refusal""#, Finish::Filtered),
        (Gemini, "STOP", "MAX_TOKENS", Finish::CutOff),
        (Gemini, "STOP", "MALFORMED_FUNCTION_CALL", Finish::Malformed),
        (Gemini, "STOP", "SAFETY", Finish::Filtered),
        (Ollama, r#""stop""#, r#""length""#, Finish::CutOff),
    ];
    for (adapter, from, to, finish) in cases {
        for streamed in [false, true] {
            let body = reply_body(adapter, streamed, "", &call).replace(from, to);
            assert_eq!(read(adapter, &body).unwrap().finish(), finish, "{body}");
        }
    }
    assert_eq!(read(OpenAiChat, &chat_reply("length", json!(""))).unwrap().finish(), Finish::CutOff);
    assert_eq!(read(Gemini, r#"{"promptFeedback":{"blockReason":"OTHER"}}"#).unwrap().finish(), Finish::Filtered);
}

#[test]
fn a_stream_that_ends_inside_a_call_is_cut_off() {
    for arguments in ["", r#"{"text":"first ha"#] {
        let body = chat_stream([json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": arguments}})]);
        assert_eq!(read(OpenAiChat, &body).unwrap().finish(), Finish::CutOff);
    }
    let never_stopped = reply_body(Anthropic, true, "", &two_calls()).replace("content_block_stop", "ping");
    assert_eq!(read(Anthropic, &never_stopped).unwrap().finish(), Finish::CutOff);
    let never_done = events([
        json!({"type": "response.output_item.added", "item": {"type": "function_call"}}),
        json!({"type": "response.completed", "response": {"status": "completed", "output": []}}),
    ]);
    assert_eq!(read(OpenAiResponses, &never_done).unwrap().finish(), Finish::CutOff);
}

#[test]
fn streamed_chat_calls_are_told_apart_however_they_are_labelled() {
    let delta = |index: Value, id: &str, name: &str, arguments: &str| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    let at_zero = |id, name, arguments| delta(json!(0), id, name, arguments);
    let cases = [
        (vec![at_zero("a", "f", "{}"), at_zero("b", "f", "{}")], vec![("a", "f", "{}"), ("b", "f", "{}")]),
        (vec![at_zero("", "f", "{}"), at_zero("", "g", "{}")], vec![("", "f", "{}"), ("", "g", "{}")]),
        (vec![at_zero("x", "f", "[1]"), at_zero("x", "f", "[2]")], vec![("x", "f", "[1]"), ("x", "f", "[2]")]),
        (
            vec![at_zero("", "f", "[1]"), at_zero("", "f", ""), at_zero("", "", "[2]")],
            vec![("", "f", "[1]"), ("", "f", "[2]")],
        ),
        (
            vec![delta(Value::Null, "a", "f", "{}"), delta(Value::Null, "b", "g", "{}")],
            vec![("a", "f", "{}"), ("b", "g", "{}")],
        ),
        (
            vec![delta(json!(0), "x", "f", "{}"), delta(json!(1), "x", "g", "{}")],
            vec![("x", "f", "{}"), ("x", "g", "{}")],
        ),
        (
            vec![
                delta(json!(0), "a", "f", "["),
                delta(json!(9), "b", "g", "["),
                at_zero("", "", "1]"),
                delta(json!(9), "", "", "2]"),
            ],
            vec![("a", "f", "[1]"), ("b", "g", "[2]")],
        ),
        // One call each: labels on every piece, a closing summary, a name in pieces.
        (
            vec![at_zero("a", "f", r#"["\"]"#), at_zero("a", "f", r#""]"#), at_zero("a", "f", "")],
            vec![("a", "f", r#"["\"]"]"#)],
        ),
        (vec![at_zero("a", "f", "["), at_zero("", "", "1]"), at_zero("a", "f", "[1]")], vec![("a", "f", "[1]")]),
        (vec![at_zero("a", "read_", ""), at_zero("", "page", "{}")], vec![("a", "read_page", "{}")]),
    ];
    for (deltas, expected) in cases {
        let reply = read(OpenAiChat, &chat_stream(deltas)).unwrap();
        assert_eq!((calls(&reply), reply.finish()), (expected, Finish::Complete));
    }
}

#[test]
fn an_error_under_status_200_is_the_providers() {
    let cases = [
        (OpenAiChat, events([json!({"error": {"code": 502, "message": "boom"}})]), Some(502)),
        (OpenAiChat, json!({"choices": [{"error": {"message": "boom"}}]}).to_string(), None),
        (
            OpenAiResponses,
            events([json!({"type": "error", "code": "rate_limit_exceeded", "message": "boom"})]),
            Some(429),
        ),
        (
            OpenAiResponses,
            events([
                json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": "boom"}}}),
            ]),
            Some(500),
        ),
        (
            Anthropic,
            events([json!({"type": "error", "error": {"type": "overloaded_error", "message": "boom"}})]),
            Some(529),
        ),
        (Gemini, events([json!({"error": {"code": 503, "message": "boom"}})]), Some(503)),
        (Ollama, "{\"message\":{\"content\":\"a\"}}\n{\"error\":\"boom\"}\n".to_owned(), None),
    ];
    for (adapter, body, expected) in cases {
        let error = read(adapter, &body).unwrap_err();
        assert!(
            matches!(&error, ReadError::Provider { status, message, .. } if *status == expected && message == "boom"),
            "{error:?}"
        );
    }
}

#[test]
fn a_providers_words_are_short_and_hold_no_control_characters() {
    let message = |text: String| match read(Ollama, &json!({"error": text}).to_string()) {
        Err(ReadError::Provider { message, .. }) => message,
        other => panic!("{other:?}"),
    };
    assert_eq!(message("a\u{1b}[2J\nb".into()), "a [2J b");
    assert_eq!(message("é".repeat(1000)), "é".repeat(1000));
    assert_eq!(message("é".repeat(1001)), "é".repeat(1000) + "…");
}

#[test]
fn a_reader_that_failed_stays_failed() {
    let mut reader = ReplyReader::new(OpenAiChat);
    let error = reader.push(b"data: {oops\n\n", |_| ()).unwrap_err();
    assert_eq!(reader.push(reply_body(OpenAiChat, true, "", &two_calls()).as_bytes(), |_| ()), Err(error.clone()));
    assert_eq!(reader.finish(), Err(error));
}

#[test]
fn bytes_and_entries_are_limited() {
    let body = reply_body(Gemini, true, TEXT, &[]);
    let push = |limit| ReplyReader::new(Gemini).with_max_bytes(limit).push(body.as_bytes(), |_| ());
    assert_eq!(push(body.len()), Ok(()));
    assert!(matches!(push(body.len() - 1), Err(ReadError::TooLarge { limit, .. }) if limit == body.len() - 1));

    let mut reader = ReplyReader::new(Gemini);
    reader.push(b"{", |_| ()).unwrap();
    reader.push(&vec![b' '; (32 << 20) - 1], |_| ()).unwrap();
    assert!(matches!(reader.push(b" ", |_| ()), Err(ReadError::TooLarge { limit, .. }) if limit == 32 << 20));

    let many: Vec<ToolCall> = (0..4097).map(|id| ToolCall::new(id.to_string(), "f", "{}")).collect();
    for (adapter, streamed) in [(OpenAiChat, true), (Anthropic, false)] {
        let read = |calls| read_in_pieces(adapter, reply_body(adapter, streamed, "", calls).as_bytes(), || usize::MAX);
        assert_eq!(read(&many[..4096]).unwrap().0.calls().len(), 4096);
        assert!(read(&many).unwrap_err().to_string().contains("more than 4096 entries"));
    }

    let wide = |entries: usize| {
        let unknown: String = (2..entries).map(|key| format!(r#""{key}":0,"#)).collect();
        let body = format!(r#"{{{unknown}"message":{{"content":"Hi"}},"done":true}}"#);
        read_in_pieces(Ollama, body.as_bytes(), || usize::MAX)
    };
    assert_eq!(wide(4096).unwrap().0.text(), "Hi");
    assert!(wide(4097).unwrap_err().to_string().contains("more than 4096 entries"));
}

#[test]
fn a_long_stream_of_text_is_not_a_long_list() {
    let text = "a ".repeat(5000);
    for adapter in ADAPTERS {
        let body = reply_body(adapter, true, &text, &[]);
        assert_eq!(read_in_pieces(adapter, body.as_bytes(), || 4096).unwrap().0.text(), text);
    }
}
