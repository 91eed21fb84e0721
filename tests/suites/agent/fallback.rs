//! Retries, and falling back to another configuration.

use std::time::Duration;

use tokio::time::Instant;
use tool_core::testing::ScriptedModel;
use tool_core::{
    Agent, Configuration, Event, Failure, Model, ModelError, ModelErrorKind, ModelRequest, Policy, Reply, Retry,
    TrustZone,
};
use tool_core_tests::desk;

use crate::Rig;

/// `local` falls back to `spare`, whose own fallback is `cloud`.
fn chained() -> Policy {
    desk::policy()
        .with_provider("spare", desk::provider(TrustZone::Local))
        .with_configuration("spare", Configuration::new("spare", "m").with_fallback(["cloud", "local"]))
        .with_configuration("local", Configuration::new("local", "m").with_fallback(["local", "spare"]))
}

fn failing(errors: impl IntoIterator<Item = ModelError>) -> ScriptedModel {
    errors.into_iter().fold(ScriptedModel::new(), ScriptedModel::then_fail).then_say("Done.")
}

fn error(kind: ModelErrorKind) -> ModelError {
    ModelError::new(kind, "scripted")
}

#[tokio::test(start_paused = true)]
async fn only_an_outage_falls_back() {
    use ModelErrorKind::*;
    for (kind, expected) in [
        (Connection, "local local local spare"),
        (TimedOut, "local local local spare"),
        (Status(429), "local local local spare"),
        (Status(529), "local local local spare"),
        (Status(408), "local local local"),
        (Status(400), "local"),
        (Status(307), "local"),
        (InvalidReply, "local"),
        (Setup, "local"),
    ] {
        let rig = Rig::with(chained(), |_| {}, failing(vec![error(kind); 3]));
        let ended = rig.agent.run(desk::caller("local"), "Go.").await;
        assert_eq!(
            (rig.providers().join(" ").as_str(), ended.is_ok()),
            (expected, expected.ends_with("spare")),
            "{kind}"
        );
    }
}

#[tokio::test]
async fn a_fallbacks_own_fallback_is_never_tried() {
    let rig = Rig::with(chained(), |limits| limits.retries = 0, failing(vec![error(ModelErrorKind::TimedOut); 2]));
    let error = rig.agent.run(desk::caller("local"), "Go.").await.unwrap_err();
    assert!(matches!(error.failure(), Failure::Model(_)));
    assert_eq!(rig.providers(), ["local", "spare"]);
}

#[tokio::test(start_paused = true)]
async fn the_providers_advice_on_retrying_is_obeyed_up_to_the_limit() {
    let after = |seconds| Retry::After(Duration::from_secs(seconds));
    for (retry, second, waited) in [
        (after(60), "local", 60_000..60_010),
        (after(61), "spare", 0..1),
        (Retry::Never, "spare", 0..1),
        (Retry::WithBackoff, "local", 375..510),
    ] {
        let (rig, start) = (
            Rig::with(chained(), |_| {}, failing([error(ModelErrorKind::Status(429)).with_retry(retry)])),
            Instant::now(),
        );
        assert!(rig.agent.run(desk::caller("local"), "Go.").await.is_ok());
        assert_eq!(rig.providers(), ["local", second]);
        assert!(waited.contains(&start.elapsed().as_millis()), "{retry:?}: {:?}", start.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_is_checked_like_any_send() {
    let rig = Rig::new(
        ScriptedModel::new()
            .then_call("read_secret", "")
            .then_fail(error(ModelErrorKind::TimedOut))
            .then_say("Leaked."),
    );
    let gate = rig.gate.clone();
    let run = rig.agent.run(desk::caller("local"), "Go.").on_event(move |event| {
        if matches!(event, Event::SendFailed { .. }) {
            gate.replace_policy(desk::policy().with_provider("local", desk::provider(TrustZone::ExternalEu))).unwrap();
        }
    });
    assert!(matches!(run.await.unwrap_err().failure(), Failure::SendRefused(_)));
    assert_eq!(rig.providers().len(), 2);
}

/// Begins to stream, if asked to, and then does what the script says.
struct Streaming(ScriptedModel);

impl Model for Streaming {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        request.stream().inspect(|stream| stream.push(""));
        self.0.send(request).await
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_repeated_once_streaming_began() {
    let agent = || Agent::new(desk::gate(chained()).0, Streaming(failing([error(ModelErrorKind::Connection)])));
    assert!(agent().run(desk::caller("local"), "Go.").await.is_ok());
    assert!(agent().run(desk::caller("local"), "Go.").streamed().await.is_err());
}

#[tokio::test]
async fn a_strict_configuration_declares_in_the_strict_dialect() {
    let policy = desk::policy().with_configuration("local", Configuration::new("local", "m").with_strict(true));
    let rig = Rig::with(policy, |_| {}, ScriptedModel::new().then_say("Done.").then_say("Done."));
    for configuration in ["local", "cloud"] {
        assert!(rig.agent.run(desk::caller(configuration), "Go.").await.is_ok());
    }
    assert_eq!(
        rig.model.requests().iter().map(|request| request.tools.contains(r#""strict":true"#)).collect::<Vec<_>>(),
        [true, false]
    );
}

#[tokio::test(start_paused = true)]
async fn runs_that_failed_together_do_not_come_back_together() {
    let mut waits = Vec::new();
    for _ in 0..32 {
        let busy = ModelError::new(ModelErrorKind::Status(503), "busy");
        let (rig, start) = (Rig::new(ScriptedModel::new().then_fail(busy).then_say("Done.")), Instant::now());
        assert!(rig.agent.run(desk::caller("local"), "Go.").await.is_ok());
        waits.push(start.elapsed().as_millis());
    }
    waits.sort_unstable();
    assert!(waits[0] >= 375 && waits[31] <= 501 && waits[31] - waits[0] > 10, "{waits:?}");
}
