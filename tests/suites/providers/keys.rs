//! Keys reach the provider and nothing else.

use serde_json::json;
use tool_core::Adapter::{Anthropic, Gemini, OpenAiChat};
use tool_core::TrustZone::Local;
use tool_core::{HttpModel, ModelErrorKind, Provider};
use tool_core_tests::mock_provider::{ADAPTERS, Answer, MockProvider};

use crate::running::{case, model_error, rerun, run};

const KEY: &str = "sk-Zq81/xT4vB0nW7yLp2RdK";

#[tokio::test]
async fn a_key_goes_in_its_header_and_in_no_error() {
    if case().is_none() {
        return rerun("keys::a_key_goes_in_its_header_and_in_no_error", "", &[("API_KEY", &format!("{KEY}\n"))]).await;
    }
    let echoes = [
        Answer::body(json!({"error": {"message": format!("{KEY} is wrong")}}).to_string()).with_status(401),
        Answer::body(json!({"detail": KEY}).to_string().replace('/', "\\/")).with_status(401),
        Answer::body(format!("{}{KEY}", "x".repeat(985))).with_status(401),
        Answer::status(401).with_header("x-request-id", KEY),
        Answer::body(format!("data: {}\n\n", json!({"error": KEY}))),
        Answer::body(format!("data: {}\n\n", json!(KEY))),
        Answer::body(KEY),
    ];
    for adapter in ADAPTERS {
        for echo in echoes.clone() {
            let (server, model) = (MockProvider::start(adapter, [echo]).await, HttpModel::new());
            let error = run(server.provider(Local).with_api_key_env("API_KEY"), model.clone(), true).await.unwrap_err();
            let shown = format!("{error} {error:?} {model:?}");
            assert!(
                shown.contains("[hidden]") && !shown.contains(&KEY[..8]) && !shown.contains(&KEY[8..16]),
                "{shown}"
            );

            let (header, value) = match adapter {
                Anthropic => ("x-api-key", KEY.to_owned()),
                Gemini => ("x-goog-api-key", KEY.to_owned()),
                _ => ("authorization", format!("Bearer {KEY}")),
            };
            let request = &server.requests()[0];
            assert_eq!(request.headers[header], value);
            assert!(!request.uri.contains("sk-") && !request.body.contains("sk-"));
        }
    }
}

#[tokio::test]
async fn without_a_usable_key_nothing_is_sent() {
    if case().is_none() {
        return rerun("keys::without_a_usable_key_nothing_is_sent", "", &[("EMPTY", " "), ("BROKEN", "sk-a\r\nb: c")])
            .await;
    }
    let server = MockProvider::start(OpenAiChat, [Answer::text("Hi")]).await;
    let cases = [
        ("UNSET", "`UNSET` is not set"),
        ("EMPTY", "`EMPTY` is empty"),
        ("BROKEN", "`BROKEN` holds characters that no key has"),
        (KEY, "that `api_key_env` names is not set"),
    ];
    for (variable, text) in cases {
        let ended = run(server.provider(Local).with_api_key_env(variable), HttpModel::new(), false).await;
        let error = model_error(&ended);
        assert!(error.kind() == ModelErrorKind::Setup && error.to_string().ends_with(text), "{error}");
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn credentials_in_a_url_are_in_no_error() {
    let echo = Answer::body("hunter2 and query-token are wrong").with_status(401);
    for answer in [echo, Answer::body("{").then_break()] {
        let server = MockProvider::start(OpenAiChat, [answer]).await;
        let url = server.url().replace("//", "//user:hunter2@") + "?key=query-token";
        let error =
            run(Provider::new(OpenAiChat, url).with_trust_zone(Local), HttpModel::new(), false).await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(server.saw("query-token") && !shown.contains("hunter2") && !shown.contains("query-token"), "{shown}");
    }
}
