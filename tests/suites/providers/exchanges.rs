//! The loop against a well-behaved server, and against its refusals.

use std::time::Duration;

use serde_json::json;
use tool_core::Adapter::{Anthropic, Gemini, OpenAiChat};
use tool_core::TrustZone::Local;
use tool_core::{
    Agent, CallStatus, Configuration, Gate, HttpModel, ModelErrorKind, Policy, Provider, Retry, RunStatus, ToolCall,
};
use tool_core_tests::history::statuses;
use tool_core_tests::mock_provider::{ADAPTERS, Answer, MockProvider, reply_body};

use crate::running::{agent, model_error, run, with_text};
use crate::tools::{TOOLS, caller, configuration, gate};

fn read_page() -> Answer {
    Answer::call("read_page", r#"{"id":7}"#)
}

pub fn with_fallback(primary: &MockProvider, spare: &MockProvider) -> Agent {
    let policy = Policy::new()
        .with_provider("main", primary.provider(Local))
        .with_provider("spare", spare.provider(Local))
        .with_configuration("main", configuration().with_fallback(["spare"]))
        .with_configuration("spare", Configuration::new("spare", "m"));
    agent(Gate::new(&TOOLS, (), policy).unwrap(), HttpModel::new())
}

#[tokio::test]
async fn the_loop_completes_in_every_format() {
    for adapter in ADAPTERS {
        for streamed in [false, true] {
            let server = MockProvider::start(adapter, [read_page(), Answer::text("About otters.")]).await;
            let (outcome, pieces) = with_text(run(server.provider(Local), HttpModel::new(), streamed)).await;
            let outcome = outcome.unwrap();
            let counts = (outcome.usage().input_tokens, outcome.usage().output_tokens);
            assert_eq!((outcome.answer(), counts), (Some("About otters."), (20, 10)), "{adapter}");
            assert_eq!(pieces, if streamed { vec!["About ", "otters."] } else { vec!["About otters."] }, "{adapter}");
            assert!(server.requests()[1].body.contains("Page 7 is about otters."), "{adapter}");
        }
    }
}

#[tokio::test]
async fn a_request_states_its_length_and_is_not_sent_in_chunks() {
    for adapter in ADAPTERS {
        let server = MockProvider::start(adapter, [Answer::text("Hello")]).await;
        let outcome = run(server.provider(Local), HttpModel::new(), false).await.unwrap();
        assert_eq!(outcome.answer(), Some("Hello"), "{adapter}");
        let request = &server.requests()[0];
        assert_eq!(request.headers["content-length"], request.body.len().to_string(), "{adapter}");
        assert!(!request.headers.contains_key("transfer-encoding"), "{adapter}");
    }
}

#[tokio::test]
async fn a_server_may_ignore_the_wish_to_stream_or_leave_a_finished_stream_open() {
    let whole = Answer::body(reply_body(OpenAiChat, false, "Hello", &[]));
    for answer in [whole, Answer::text("Hello").then_stall()] {
        let server = MockProvider::start(OpenAiChat, [answer]).await;
        let (outcome, pieces) = with_text(run(server.provider(Local), HttpModel::new(), true)).await;
        assert_eq!((outcome.unwrap().answer(), pieces), (Some("Hello"), vec!["Hello".to_owned()]));
    }
}

#[tokio::test]
async fn the_decoder_gets_arguments_as_they_were_sent() {
    let calls = [
        ("screenshot", ""),
        ("screenshot", "null"),
        ("read_page", r#""{\"id\":7}""#),
        ("read_page", r#"{"id":1,"id":2}"#),
    ];
    let server = MockProvider::start(OpenAiChat, [Answer::calls(calls), Answer::text("Done.")]).await;
    let outcome = run(server.provider(Local), HttpModel::new(), true).await.unwrap();
    assert_eq!(
        statuses(outcome.conversation()),
        [CallStatus::Ok, CallStatus::Ok, CallStatus::Ok, CallStatus::InvalidArguments]
    );
}

#[tokio::test]
async fn no_call_of_a_cut_off_reply_runs() {
    let call = ToolCall::new("a", "read_page", r#"{"id":7}"#);
    let cut = reply_body(OpenAiChat, false, "", &[call])
        .replace(r#""finish_reason":"tool_calls""#, r#""finish_reason":"length""#);
    let server = MockProvider::start(OpenAiChat, [Answer::body(cut)]).await;
    let outcome = run(server.provider(Local), HttpModel::new(), false).await.unwrap();
    assert_eq!(outcome.status(), RunStatus::Truncated);
    assert!(!server.saw("otters"));
}

#[tokio::test]
async fn a_fallback_of_another_format_gets_the_history_translated() {
    let primary = MockProvider::start(Anthropic, [read_page(), Answer::status(529)]).await;
    let spare = MockProvider::start(Gemini, [Answer::text("Otters.")]).await;
    assert_eq!(with_fallback(&primary, &spare).run(caller(), "Hi").await.unwrap().answer(), Some("Otters."));
    let sent = spare.requests()[0].json();
    assert_eq!(sent["contents"][2]["parts"][0]["functionResponse"]["response"]["output"], "Page 7 is about otters.");
    assert_eq!(sent["tools"][0]["functionDeclarations"][0]["name"], "read_page");
}

#[tokio::test]
async fn a_stream_falls_back_only_before_its_first_text() {
    let start = "data: {\"type\":\"message_start\"}\n\n";
    let text = crate::pieces::events([
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hel"}}),
    ]);
    let overloaded = "data: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\",\"message\":\"busy\"}}\n\n";
    let cases = [
        (Answer::body(overloaded), true),
        (Answer::body(": waiting\n\n").then_break(), true),
        (Answer::body(format!("{start}{overloaded}")), true),
        (Answer::body(start).then_break(), true),
        (Answer::body(format!("{start}{text}{overloaded}")), false),
        (Answer::body(format!("{start}{text}")).then_break(), false),
    ];
    for (answer, falls_back) in cases {
        let primary = MockProvider::start(Anthropic, [answer]).await;
        let spare = MockProvider::start(Gemini, [Answer::text("Hello")]).await;
        let ended = with_fallback(&primary, &spare).run(caller(), "Hi").streamed().await;
        assert_eq!((ended.is_ok(), spare.requests().len()), (falls_back, usize::from(falls_back)));
    }
}

#[tokio::test]
async fn the_providers_advice_on_retrying_is_passed_on() {
    let after = |milliseconds| Retry::After(Duration::from_millis(milliseconds));
    let busy = || Answer::status(429);
    let cases = [
        (busy(), Retry::WithBackoff),
        (busy().with_header("retry-after", "3"), after(3000)),
        (busy().with_header("retry-after", "3").with_header("retry-after-ms", "250"), after(250)),
        (busy().with_header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), after(0)),
        (busy().with_header("retry-after", "1e99"), Retry::After(Duration::MAX)),
        (busy().with_header("retry-after", "-1"), Retry::WithBackoff),
        (busy().with_header("retry-after", "NaN"), Retry::WithBackoff),
        (busy().with_header("retry-after", "3").with_header("x-should-retry", "false"), Retry::Never),
        (Answer::body(r#"{"error":{"code":"insufficient_quota"}}"#).with_status(429), Retry::Never),
        (Answer::body(r#"[{"error":{"details":[{},{"retryDelay":"1.5s"}]}}]"#).with_status(429), after(1500)),
        (Answer::status(400).with_header("retry-after", "3"), Retry::Never),
        (Answer::status(400).with_header("x-should-retry", "true"), Retry::WithBackoff),
    ];
    for (answer, retry) in cases {
        let server = MockProvider::start(OpenAiChat, [answer]).await;
        assert_eq!(model_error(&run(server.provider(Local), HttpModel::new(), false).await).retry(), retry);
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_retry_sends_the_same_bytes() {
    let server =
        MockProvider::start(OpenAiChat, [Answer::status(503).with_header("retry-after-ms", "1"), Answer::text("Hi")])
            .await;
    let agent = Agent::new(gate(server.provider(Local), configuration()), HttpModel::new());
    assert_eq!(agent.run(caller(), "Hi").await.unwrap().answer(), Some("Hi"));
    assert_eq!(server.requests()[0].body, server.requests()[1].body);
}

#[tokio::test]
async fn a_refusal_gives_the_status_and_the_providers_reason() {
    let cases = [
        (Answer::status(400).with_header("request-id", "req_1"), "400: scripted failure (request req_1)"),
        (Answer::body(r#"{"error":"no such model"}"#).with_status(404), "404: no such model"),
        (Answer::body("<h1>Down</h1>\n").with_status(502), "502: <h1>Down</h1>"),
        (Answer::body("").with_status(503), "503: Service Unavailable"),
    ];
    for (answer, text) in cases {
        let server = MockProvider::start(OpenAiChat, [answer]).await;
        let error = run(server.provider(Local), HttpModel::new(), false).await.unwrap_err();
        assert_eq!(error.to_string(), format!("the provider answered with status {text}"));
    }
}

#[tokio::test]
async fn a_bad_url_or_proxy_sends_nothing() {
    let server = MockProvider::start(OpenAiChat, [Answer::text("Hi")]).await;
    let socks = server.url().replace("http", "socks5");
    for provider in [
        Provider::new(OpenAiChat, "nowhere"),
        Provider::new(OpenAiChat, &socks),
        server.provider(Local).with_proxy(&socks),
    ] {
        assert_eq!(model_error(&run(provider, HttpModel::new(), false).await).kind(), ModelErrorKind::Setup);
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn an_unpaid_account_falls_back_without_a_retry() {
    let quota = Answer::body(r#"{"error":{"code":"insufficient_quota"}}"#).with_status(429);
    for unpaid in [Answer::status(402), quota] {
        let primary = MockProvider::start(OpenAiChat, [unpaid]).await;
        let spare = MockProvider::start(Gemini, [Answer::text("Hello")]).await;
        let gate = with_fallback(&primary, &spare).gate().clone().with_limits(tool_core::Limits::default());
        let outcome = Agent::new(gate, HttpModel::new()).run(caller(), "Hi").await.unwrap();
        assert_eq!((outcome.answer(), primary.requests().len()), (Some("Hello"), 1));
    }
}
