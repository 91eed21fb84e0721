//! A provider that stalls, drops the connection, or sends garbage or no end.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tool_core::ModelErrorKind::{Connection, InvalidReply, Status, TimedOut};
use tool_core::TrustZone::Local;
use tool_core::{Adapter, CallStatus, HttpModel, ModelErrorKind, Provider, ToolCall};
use tool_core_tests::history::statuses;
use tool_core_tests::mock_provider::{ADAPTERS, Answer, MockProvider, reply_body};

use crate::running::{agent, model_error, run, streaming};
use crate::tools::{caller, configuration, gate};

const SHORT: Duration = Duration::from_millis(100);

/// The first half of a reply with a call.
fn half_a_reply(adapter: Adapter, streamed: bool) -> Answer {
    let body = reply_body(adapter, streamed, "Let me see", &[ToolCall::new("b", "read_page", r#"{"id":8}"#)]);
    Answer::body(&body[..body.len() / 2])
}

/// In every format and mode: the error is of `kind` and says `text`, and an earlier turn is kept and can be sent again.
async fn fails(model: HttpModel, fault: impl Fn(Adapter, bool) -> Answer, kind: ModelErrorKind, text: &str) {
    let cases = ADAPTERS.into_iter().flat_map(|adapter| [(adapter, false), (adapter, true)]);
    let check = async |(adapter, streamed): (Adapter, bool)| {
        // The sound turns get the default limits, so that a slow machine cannot fail them.
        let script = [Answer::call("read_page", r#"{"id":7}"#), Answer::status(400), Answer::text("Otters.")];
        let sound = MockProvider::start(adapter, script).await;
        let earlier =
            run(sound.provider(Local), HttpModel::new(), streamed).await.unwrap_err().into_conversation().unwrap();

        let faulty = MockProvider::start(adapter, [fault(adapter, streamed)]).await;
        let failing = agent(gate(faulty.provider(Local), configuration()), model.clone()).run(caller(), earlier);
        let ended = streaming(failing, streamed).await;
        let error = model_error(&ended);
        assert!(error.kind() == kind && error.to_string().contains(text), "{adapter}, streamed {streamed}: {error}");

        let kept = ended.unwrap_err().into_conversation().unwrap();
        assert_eq!((kept.messages().len(), statuses(&kept)), (2, vec![CallStatus::Ok]));
        let resumed = agent(gate(sound.provider(Local), configuration()), HttpModel::new()).run(caller(), kept).await;
        assert_eq!(resumed.unwrap().answer(), Some("Otters."));
    };
    futures_util::future::join_all(cases.map(check)).await;
}

#[tokio::test]
async fn silence_before_or_inside_a_reply() {
    let model = HttpModel::new().with_idle_timeout(SHORT);
    fails(model.clone(), |_, _| Answer::silence(), TimedOut, "sent nothing for 100ms").await;
    fails(model, |adapter, streamed| half_a_reply(adapter, streamed).then_stall(), TimedOut, "sent nothing for 100ms")
        .await;
}

#[tokio::test]
async fn a_trickle_that_never_ends() {
    let trickle = |_, _| Answer::body("").then_repeat("\n", Duration::from_millis(5));
    fails(HttpModel::new().with_total_timeout(SHORT), trickle, TimedOut, "not complete after 100ms").await;
}

#[tokio::test]
async fn a_connection_dropped_or_closed_inside_a_reply() {
    fails(HttpModel::new(), |adapter, streamed| half_a_reply(adapter, streamed).then_break(), Connection, "connection")
        .await;
    fails(HttpModel::new(), half_a_reply, Connection, "truncated").await;
}

#[tokio::test]
async fn garbage() {
    let deep = format!("{{\"a\":{}}}", "[".repeat(20_000));
    for body in ["", "<html>Log in</html>", "\0\u{1}\u{2}", "{oops}", "{}", "[]", "data: 7\n\n", "data: {}\n\n", &deep]
    {
        fails(HttpModel::new(), |_, _| Answer::body(body), InvalidReply, "not in the adapter's format").await;
    }
}

#[tokio::test]
async fn an_endless_body() {
    let model = HttpModel::new().with_max_reply_bytes(100_000);
    for (start, piece) in [("{\"a\":\"", "x"), ("data: ", "x"), ("", ": ping\n\n"), ("", "\n")] {
        let endless = |_, _| Answer::body(start).then_repeat(&piece.repeat(2000), Duration::ZERO);
        fails(model.clone(), endless, InvalidReply, "limit of 100000 bytes").await;
    }
}

#[tokio::test]
async fn an_error_whose_body_is_endless_or_stalls() {
    let endless = |_, _| Answer::body("").with_status(500).then_repeat(&"x".repeat(9000), Duration::ZERO);
    fails(HttpModel::new(), endless, Status(500), "x…").await;
    fails(HttpModel::new(), |_, _| Answer::status(500).then_stall(), Status(500), "scripted failure").await;
}

#[tokio::test]
async fn a_reply_of_exactly_the_limit_is_read() {
    let body = reply_body(Adapter::Ollama, false, "Hi", &[]);
    let server = MockProvider::start(Adapter::Ollama, [Answer::body(&body)]).await;
    let limited = |bytes| run(server.provider(Local), HttpModel::new().with_max_reply_bytes(bytes), false);
    assert_eq!(limited(body.len()).await.unwrap().answer(), Some("Hi"));
    assert_eq!(model_error(&limited(body.len() - 1).await).kind(), InvalidReply);
}

#[tokio::test]
async fn a_server_that_does_not_speak_http() {
    for greeting in ["", "SSH-2.0-OpenSSH\r\n"] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let provider = Provider::new(Adapter::Ollama, format!("http://{}", listener.local_addr().unwrap()));
        let serve = async {
            let (mut socket, _) = listener.accept().await.unwrap();
            socket.read_u8().await.unwrap();
            socket.write_all(greeting.as_bytes()).await.unwrap();
        };
        let (ended, ()) =
            tokio::join!(run(provider.with_trust_zone(Local), HttpModel::new(), false).into_future(), serve);
        assert_eq!(model_error(&ended).kind(), Connection);
    }
}

#[tokio::test]
async fn a_handshake_that_never_ends() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let provider = Provider::new(Adapter::Ollama, format!("https://{}", listener.local_addr().unwrap()));
    let ended = run(provider.with_trust_zone(Local), HttpModel::new().with_connect_timeout(SHORT), false).await;
    assert_eq!(model_error(&ended).to_string(), "the provider timed out: no connection was made in 100ms");
}

#[tokio::test]
async fn the_first_64_kibibytes_of_an_error_are_read() {
    for (bytes, shown) in [(64 << 10, ": why"), ((64 << 10) + 1, r#"{"error":"why""#)] {
        let body = " ".repeat(bytes - 15) + r#"{"error":"why"}"#;
        let server = MockProvider::start(Adapter::Ollama, [Answer::body(body).with_status(400)]).await;
        let error = model_error(&run(server.provider(Local), HttpModel::new(), false).await).to_string();
        assert!(error.ends_with(shown), "{error}");
    }
}
