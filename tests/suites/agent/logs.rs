//! What spans, logs and the trail say of a run, and what they leave out.

use std::error::Error;
use std::io;
use std::sync::{Arc, Mutex};

use tool_core::store::{AuditQuery, Store};
use tool_core::testing::ScriptedModel;
use tool_core::{Agent, AuditLog, AuditRecord, Enforcement, ModelError, ModelErrorKind, Reply, Usage};
use tool_core_tests::desk::{self, SECRET};

use crate::{Rig, calls};

#[derive(Clone, Default)]
struct Captured(Arc<Mutex<Vec<u8>>>);

impl io::Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct BrokenLog;

impl AuditLog for BrokenLog {
    async fn record(&self, _: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        Err("disk full".into())
    }
}

#[tokio::test(start_paused = true)]
async fn spans_and_logs_name_runs_and_tools_but_hold_no_content() {
    let captured = Captured::default();
    let writer = captured.clone();
    // Global, because a scoped subscriber races with other tests over which call sites are enabled.
    let this_thread = std::thread::current().id();
    let only_here = move || -> Box<dyn io::Write> {
        if std::thread::current().id() == this_thread { Box::new(writer.clone()) } else { Box::new(io::sink()) }
    };
    tracing_subscriber::fmt()
        .with_max_level(tracing_subscriber::filter::LevelFilter::TRACE)
        .with_span_events(tracing_subscriber::fmt::format::FmtSpan::CLOSE)
        .with_writer(only_here)
        .init();

    let invalid = format!(r#"{{"id":"{SECRET}"}}"#);
    let reply = calls(&[
        ("read_secret", ""),
        (SECRET, ""),
        ("read_page", &invalid),
        ("read_page", r#"{"id":1,"ending":"fail"}"#),
    ]);
    let model = ScriptedModel::new()
        .then(reply.with_usage(Usage::new(12, 3)))
        .then_fail(ModelError::new(ModelErrorKind::TimedOut, SECRET))
        .then_say(SECRET);
    let (gate, journal) = desk::gate(desk::policy());
    let outcome = Agent::new(gate.with_audit(BrokenLog), model).run(desk::caller("local"), SECRET).await.unwrap();
    assert_eq!(journal.entries(), ["secret", "read 1"]);

    let log = String::from_utf8(captured.0.lock().unwrap().clone()).unwrap();
    for expected in [outcome.run(), r#"tool_call{tool="read_secret" "#, "disk full", "a send failed"] {
        assert!(log.contains(expected), "{expected} is not in:\n{log}");
    }
    let attributes = [
        "otel.name=invoke_agent local",
        r#"otel.name=chat m otel.kind="client" gen_ai.operation.name="chat" gen_ai.provider.name="openai""#,
        r#"gen_ai.operation.name="execute_tool" gen_ai.tool.name="read_secret""#,
        "gen_ai.usage.input_tokens=12 gen_ai.usage.output_tokens=3",
        r#"error.type="timedOut""#,
        r#"error.type="failed""#,
    ];
    for expected in attributes {
        assert!(log.contains(expected), "{expected} is not in:\n{log}");
    }
    let closed = |span: &str| Vec::from_iter(log.lines().filter(|it| it.contains(span) && it.contains(": close")));
    let sends = closed("send{");
    assert!(sends[0].contains(r#"finish_reasons=["tool_call"]"#) && sends[2].contains(r#"finish_reasons=["stop"]"#));
    assert!(closed("run{").last().unwrap().contains("input_tokens=12") && !log.contains("tokens=0"), "{log}");
    assert!(!log.contains(SECRET), "{log}");
    assert!(log.contains("server.port=") && !log.contains("conversation.id") && !log.contains("request.stream"));

    let write = calls(&[("send_mail", r#"{"number":1}"#)]).with_usage(Usage::new(100, 1));
    let rig = Rig::new(ScriptedModel::new().then(write).then(Reply::new("Sent.").with_usage(Usage::new(7, 1))));
    let pending = rig.suspend().await;
    let resumed = rig.agent.approve(pending.run(), pending.digest(), &desk::owner()).with_conversation_id("T-7");
    assert_eq!(resumed.await.unwrap().usage().input_tokens, 107);
    let log = String::from_utf8(captured.0.lock().unwrap().clone()).unwrap();
    let resumed = log.lines().rfind(|line| line.contains("run{") && line.contains(": close")).unwrap();
    assert!(resumed.contains(r#"conversation.id="T-7""#) && resumed.contains("input_tokens=7 "), "{resumed}");
}

#[tokio::test]
async fn observe_mode_records_the_offer_once_and_each_call_and_send() {
    let model = ScriptedModel::new().then_call("read_secret", "").then_say("Seen.");
    let rig = Rig::with(desk::policy().with_enforcement(Enforcement::Observe), |_| {}, model);
    assert!(rig.agent.run(desk::caller("cloud"), "Go.").await.is_ok());
    let trail = rig.store.audit(&AuditQuery::default()).await.unwrap();
    let kinds: Vec<_> = trail.iter().map(|(_, record)| record.kind.as_str()).collect();
    assert_eq!(kinds, ["offerObserved", "callObserved", "called", "sendObserved"]);
}
