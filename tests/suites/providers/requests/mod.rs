//! Everything in a request but its history.

mod defaults;
pub mod steering;

use serde_json::{Value, json};
use tool_core::Adapter::{Anthropic, Gemini, Ollama, OpenAiChat, OpenAiResponses};
use tool_core::wire::Request;
use tool_core::{Adapter, Configuration, Conversation, Finish, Provider};
use tool_core_tests::mock_provider::{ADAPTERS, reply_body};

use crate::by_hand::{body, body_text};
use crate::tools::{caller, configuration, gate};

async fn with_request<T>(
    adapter: Adapter,
    url: &str,
    configuration: Configuration,
    look: impl FnOnce(Request<'_>) -> T,
) -> T {
    let conversation = Conversation::from("Hi").with_system("Be brief.");
    let access = gate(Provider::new(adapter, url), configuration).access(caller()).unwrap();
    look(Request::new(&access.offer(conversation.class()).await.unwrap(), &conversation).unwrap())
}

async fn streamed_body(adapter: Adapter, url: &str, configuration: Configuration) -> Value {
    with_request(adapter, url, configuration, |request| {
        serde_json::from_str(&request.with_stream(true).body()).unwrap()
    })
    .await
}

#[tokio::test]
async fn urls_extend_the_base_that_each_sdk_takes() {
    let cases = [
        (OpenAiChat, "https://p.test/v1/", false, "https://p.test/v1/chat/completions"),
        (OpenAiChat, "https://p.test/d?api-version=1", true, "https://p.test/d/chat/completions?api-version=1"),
        (OpenAiResponses, "https://p.test/v1", false, "https://p.test/v1/responses"),
        (Anthropic, "https://p.test", false, "https://p.test/v1/messages"),
        (Anthropic, "https://p.test/v1", false, "https://p.test/v1/messages"),
        (Gemini, "https://p.test", false, "https://p.test/v1beta/models/a%2Fb%3F-1.5:generateContent"),
        (
            Gemini,
            "https://p.test/v1beta",
            true,
            "https://p.test/v1beta/models/a%2Fb%3F-1.5:streamGenerateContent?alt=sse",
        ),
        (Ollama, "http://p.test:11434", true, "http://p.test:11434/api/chat"),
    ];
    for (adapter, base, streamed, expected) in cases {
        let configuration = Configuration::new("main", "models/a/b?-1.5");
        assert_eq!(
            with_request(adapter, base, configuration, |request| request.with_stream(streamed).url()).await,
            expected
        );
    }
}

#[tokio::test]
async fn each_format_has_its_own_frame() {
    let messages = json!([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]);
    let expected = [
        json!({"model": "m", "messages": messages, "max_tokens": 9, "stream": true, "stream_options": {"include_usage": true}}),
        json!({"model": "m", "instructions": "Be brief.", "input": [messages[1]], "max_output_tokens": 9, "stream": true, "store": false}),
        json!({
            "model": "m", "system": "Be brief.", "max_tokens": 9, "stream": true,
            "messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}],
        }),
        json!({
            "systemInstruction": {"parts": [{"text": "Be brief."}]}, "generationConfig": {"maxOutputTokens": 9},
            "contents": [{"role": "user", "parts": [{"text": "Hi"}]}],
        }),
        json!({"model": "m", "messages": messages, "options": {"num_predict": 9}, "stream": true, "shift": false, "truncate": false}),
    ];
    for (adapter, expected) in ADAPTERS.into_iter().zip(expected) {
        let mut body = streamed_body(adapter, "http://p.test", configuration().with_max_tokens(9)).await;
        let tools = body.as_object_mut().unwrap().remove("tools").unwrap();
        assert!(tools.to_string().contains("read_page"));
        assert_eq!(body, expected);
    }
    assert_eq!(streamed_body(Anthropic, "http://p.test", configuration()).await["max_tokens"], 16_000);
    let strict = streamed_body(OpenAiResponses, "http://p.test", configuration().with_strict(true)).await;
    assert_eq!(strict["tools"][0]["strict"], true);
}

#[tokio::test]
async fn services_that_refuse_the_common_fields_get_their_own() {
    let limited = || configuration().with_max_tokens(9);
    let openai = streamed_body(OpenAiChat, "https://api.openai.com/v1", limited()).await;
    assert_eq!((openai.get("max_tokens"), &openai["max_completion_tokens"]), (None, &json!(9)));
    assert_eq!(streamed_body(OpenAiChat, "https://api.mistral.ai/v1", limited()).await.get("stream_options"), None);
    let removed = limited().with_option("stream_options", Value::Null);
    assert_eq!(streamed_body(OpenAiChat, "http://p.test", removed).await.get("stream_options"), None);
}

#[tokio::test]
async fn options_are_merged_and_written_with_sorted_keys() {
    let options = json!({"z": {"b": 1, "a": 2}, "a": 0});
    let configuration = configuration().with_max_tokens(9).with_option("options", options);
    let access =
        gate(Provider::new(Ollama, "http://p.test"), configuration).access(caller().with_tools([""; 0])).unwrap();
    assert_eq!(
        body_text(&access, &"Hi".into(), false).await,
        r#"{"messages":[{"content":"Hi","role":"user"}],"model":"m","options":{"a":0,"num_predict":9,"z":{"a":2,"b":1}},"shift":false,"stream":false,"truncate":false}"#
    );
}

#[tokio::test]
async fn with_no_tool_offered_nothing_speaks_of_tools() {
    for adapter in ADAPTERS {
        let gate = gate(Provider::new(adapter, "http://p.test"), configuration().with_option("tool_choice", "auto"));
        let with_tools = body(&gate.access(caller()).unwrap(), &"Hi".into()).await;
        assert_eq!(with_tools["tool_choice"], "auto");
        let without = body_text(&gate.access(caller().with_tools([""; 0])).unwrap(), &"Hi".into(), false).await;
        assert!(!without.contains("tool"), "{without}");
    }
}

#[tokio::test]
async fn a_response_that_used_up_the_token_limit_is_cut_off_whatever_it_says() {
    for (limit, finish) in [(5, Finish::CutOff), (6, Finish::Complete)] {
        let configuration = configuration().with_max_tokens(limit);
        let mut reader =
            with_request(OpenAiResponses, "http://p.test", configuration, |request| request.reader()).await;
        reader.push(reply_body(OpenAiResponses, false, "Five tokens", &[]).as_bytes(), |_| ()).unwrap();
        assert_eq!(reader.finish().unwrap().finish(), finish);
    }
}

#[tokio::test]
async fn the_limits_field_follows_the_host_unless_it_is_named() {
    let cases = [
        ("https://shop.services.ai.azure.com/openai/v1", "max_completion_tokens"),
        ("https://user:pw@SHOP.cognitiveservices.azure.com:443/openai/v1", "max_completion_tokens"),
        ("https://gateway.test/api.openai.com", "max_tokens"),
    ];
    for (url, field) in cases {
        assert_eq!(streamed_body(OpenAiChat, url, configuration().with_max_tokens(9)).await[field], 9, "{url}");
    }
    let named = Provider::new(OpenAiChat, "http://p.test").with_max_tokens_field("max_completion_tokens");
    let body = body(&gate(named, configuration().with_max_tokens(9)).access(caller()).unwrap(), &"Hi".into()).await;
    assert_eq!((body.get("max_tokens"), &body["max_completion_tokens"]), (None, &json!(9)));
}

#[tokio::test]
async fn claudes_default_limit_leaves_room_beyond_its_thinking() {
    let thinking = configuration().with_option("thinking", json!({"type": "enabled", "budget_tokens": 20_000}));
    assert_eq!(streamed_body(Anthropic, "http://p.test", thinking).await["max_tokens"], 28_000);
}

#[tokio::test]
async fn ollama_truncates_only_if_told_to() {
    let body = streamed_body(Ollama, "http://p.test", configuration().with_option("truncate", true)).await;
    assert_eq!((&body["truncate"], &body["shift"]), (&json!(true), &json!(false)));
}

#[tokio::test]
async fn claude_is_asked_to_cache_the_system_prompt_and_the_history_alike() {
    let hour = json!({"type": "ephemeral", "ttl": "1h"});
    let cached = configuration().with_prompt_cache(true);
    for (configuration, mark) in
        [(cached.clone(), json!({"type": "ephemeral"})), (cached.with_option("cache_control", hour.clone()), hour)]
    {
        let body = streamed_body(Anthropic, "http://p.test", configuration).await;
        assert_eq!(body["system"], json!([{"type": "text", "text": "Be brief.", "cache_control": mark}]));
        assert_eq!(body["cache_control"], mark);
    }
}

#[tokio::test]
async fn a_path_cannot_lengthen_the_host() {
    let provider = Provider::new(OpenAiChat, "https://p.test?a=1").with_path(".other.test/{model}?b=2");
    let offer = gate(provider, configuration()).access(caller()).unwrap().offer(&Default::default()).await.unwrap();
    assert_eq!(Request::new(&offer, &"Hi".into()).unwrap().url(), "https://p.test/.other.test/m?a=1&b=2");
}
