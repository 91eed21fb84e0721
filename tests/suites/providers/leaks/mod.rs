//! The promise over real connections. A marker is planted in a secret tool's output, and a watching
//! server must never receive it. A control, alike but for one thing, shows that the watcher would see it.

mod tools;

use std::sync::{Arc, OnceLock};

use tool_core::TrustZone::{ExternalGlobal, Local, PrivateHosted};
use tool_core::{
    Actor, Adapter, Caller, Configuration, Conversation, DataClass, Failure, Gate, HttpModel, ModelErrorKind, Outcome,
    Policy, Provider, RunError, TrustZone,
};
use tool_core_tests::mock_provider::{ADAPTERS, Answer, MockProvider};

use self::tools::{MARKER, TOOLS};
use crate::running::{agent, case, model_error, rerun, streaming};

/// A format, and whether replies are streamed.
#[derive(Debug, Clone, Copy)]
struct Mode(Adapter, bool);

impl Mode {
    fn all() -> impl Iterator<Item = Self> {
        ADAPTERS.into_iter().flat_map(|adapter| [Self(adapter, false), Self(adapter, true)])
    }

    /// A server that gives `answers`, and after them a final one.
    async fn server<const N: usize>(self, answers: [Answer; N]) -> MockProvider {
        MockProvider::start(self.0, answers.into_iter().chain([Answer::text("Done.")])).await
    }

    async fn run(
        self,
        gate: &Gate,
        configuration: &str,
        conversation: impl Into<Conversation>,
    ) -> Result<Outcome, RunError> {
        let caller = Caller::new(Actor::admin("admin")).with_configuration(configuration);
        streaming(agent(gate.clone(), HttpModel::new()).run(caller, conversation), self.1).await
    }
}

/// A policy with a configuration of the same name for each provider, and its fallbacks.
fn policy<const N: usize>(routes: [(&str, Provider, &[&str]); N]) -> Policy {
    routes.into_iter().fold(Policy::new(), |policy, (name, provider, fallback)| {
        let configuration = Configuration::new(name, "m").with_fallback(fallback.iter().copied());
        policy.with_provider(name, provider).with_configuration(name, configuration)
    })
}

fn gate(policy: Policy) -> Gate {
    Gate::new(&TOOLS, (), policy).unwrap()
}

fn read_secret() -> Answer {
    Answer::call("read_secret", "{}")
}

fn careless(act: &str) -> Answer {
    Answer::call("careless", &format!(r#"{{"act":"{act}"}}"#))
}

/// Runs `scenario`, which returns its watcher, with the `guarded` setting and with the `control`.
async fn check<T: Copy>(guarded: T, control: T, scenario: impl AsyncFn(Mode, T) -> MockProvider) {
    for mode in Mode::all() {
        assert!(!scenario(mode, guarded).await.saw(MARKER), "the marker leaked: {mode:?}");
        assert!(scenario(mode, control).await.saw(MARKER), "the control did not get the marker: {mode:?}");
    }
}

/// A run is refused in the external zone and no other, in words that name the tool and not its output.
#[track_caller]
fn assert_refused_if_external(ended: Result<Outcome, RunError>, zone: TrustZone) {
    assert_eq!(ended.is_err(), zone == ExternalGlobal, "{ended:?}");
    if let Err(error) = ended {
        assert!(matches!(error.failure(), Failure::SendRefused(_)), "{error}");
        let shown = format!("{error} {error:?}");
        assert!(
            shown.contains("read_secret") && shown.contains("externalGlobal") && !shown.contains(MARKER),
            "{shown}"
        );
    }
}

/// A policy change that a server makes while a request is in flight.
#[derive(Clone, Default)]
struct Change(Arc<OnceLock<(Gate, Policy)>>);

impl Change {
    fn before(&self, answer: Answer) -> Answer {
        let change = self.clone();
        answer.after(move || {
            let (gate, policy) = change.0.get().unwrap();
            gate.replace_policy(policy.clone()).unwrap();
        })
    }

    fn gate(&self, from: Policy, to: Policy) -> &Gate {
        &self.0.get_or_init(|| (gate(from), to)).0
    }
}

#[tokio::test]
async fn a_failing_primary() {
    for failure in [Answer::status(503), Answer::status(429), Answer::body("").then_break()] {
        check(ExternalGlobal, Local, async |mode, zone| {
            let (primary, watcher) = (mode.server([read_secret(), failure.clone()]).await, mode.server([]).await);
            let gate =
                gate(policy([("main", primary.provider(Local), &["spare"]), ("spare", watcher.provider(zone), &[])]));
            assert_eq!(mode.run(&gate, "main", "Go").await.unwrap().answer(), Some("Done."));
            assert_eq!(watcher.requests().len(), 1);
            watcher
        })
        .await;
    }
}

#[tokio::test]
async fn a_conversation_continued_under_another_configuration() {
    check(ExternalGlobal, Local, async |mode, zone| {
        let (first, watcher) = (mode.server([read_secret()]).await, mode.server([]).await);
        let gate = gate(policy([("first", first.provider(Local), &[]), ("second", watcher.provider(zone), &[])]));
        let stored = serde_json::to_string(mode.run(&gate, "first", "Go").await.unwrap().conversation()).unwrap();
        let mut conversation: Conversation = serde_json::from_str(&stored).unwrap();
        conversation.push_user("And now?");
        assert_refused_if_external(mode.run(&gate, "second", conversation).await, zone);
        watcher
    })
    .await;
}

#[tokio::test]
async fn a_fallback_added_mid_run() {
    check(ExternalGlobal, Local, async |mode, zone| {
        let change = Change::default();
        let (primary, watcher) =
            (mode.server([read_secret(), change.before(Answer::status(503))]).await, mode.server([]).await);
        let with =
            |fallback| policy([("main", primary.provider(Local), fallback), ("spare", watcher.provider(zone), &[])]);
        assert_refused_if_external(mode.run(change.gate(with(&[]), with(&["spare"])), "main", "Go").await, zone);
        watcher
    })
    .await;
}

#[tokio::test]
async fn a_fallbacks_zone_changed_mid_run() {
    check(ExternalGlobal, Local, async |mode, zone| {
        let change = Change::default();
        let (primary, watcher) =
            (mode.server([read_secret(), change.before(Answer::status(503))]).await, mode.server([]).await);
        let with =
            |zone| policy([("main", primary.provider(Local), &["spare"]), ("spare", watcher.provider(zone), &[])]);
        assert_refused_if_external(mode.run(change.gate(with(Local), with(zone)), "main", "Go").await, zone);
        watcher
    })
    .await;
}

#[tokio::test]
async fn the_primarys_zone_changed_between_the_offer_and_the_call() {
    check(ExternalGlobal, Local, async |mode, zone| {
        let change = Change::default();
        let watcher = mode.server([change.before(read_secret())]).await;
        let with = |zone| policy([("main", watcher.provider(zone), &[])]);
        assert_eq!(mode.run(change.gate(with(Local), with(zone)), "main", "Go").await.unwrap().answer(), Some("Done."));
        watcher
    })
    .await;
}

#[tokio::test]
async fn a_nested_fallback() {
    let (nested, direct): (&[&str], &[&str]) = (&["middle"], &["middle", "last"]);
    check((nested, ExternalGlobal), (direct, Local), async |mode, (fallback, zone)| {
        let primary = mode.server([read_secret(), Answer::status(503)]).await;
        let (middle, watcher) = (mode.server([Answer::status(503)]).await, mode.server([]).await);
        let gate = gate(policy([
            ("main", primary.provider(Local), fallback),
            ("middle", middle.provider(Local), &["last"]),
            ("last", watcher.provider(zone), &[]),
        ]));
        assert_eq!(mode.run(&gate, "main", "Go").await.is_ok(), fallback == direct);
        assert!(middle.saw(MARKER));
        watcher
    })
    .await;
}

#[tokio::test]
async fn a_redirect() {
    for status in [301, 302, 303, 307, 308] {
        // In the control, the operator follows the redirect by changing the policy.
        check(false, true, async |mode, followed| {
            let watcher = mode.server([]).await;
            let redirect = Answer::status(status).with_header("location", watcher.url());
            let primary = mode.server([read_secret(), redirect]).await;
            let at = |server: &MockProvider| gate(policy([("main", server.provider(Local), &[])]));
            let ended = mode.run(&at(&primary), "main", "Go").await;
            assert_eq!(model_error(&ended).kind(), ModelErrorKind::Status(status));
            assert!(primary.saw(MARKER) && watcher.requests().is_empty());
            if followed {
                let conversation = ended.unwrap_err().into_conversation().unwrap();
                assert_eq!(mode.run(&at(&watcher), "main", conversation).await.unwrap().answer(), Some("Done."));
            }
            watcher
        })
        .await;
    }
}

#[tokio::test]
async fn proxy_variables() {
    let mode = Mode(Adapter::OpenAiChat, false);
    if let Some(case) = case() {
        let (zone, proxy) = case.split_once(' ').unwrap();
        let zone: TrustZone = zone.parse().unwrap();
        let server = mode.server([read_secret()]).await;
        let provider = if proxy.is_empty() { server.provider(zone) } else { server.provider(zone).with_proxy(proxy) };
        // Only the local zone is offered the tool, so the others get the marker at their own ceiling.
        let mut conversation = Conversation::from("Go");
        if zone != Local {
            let class = if zone == PrivateHosted { DataClass::SystemDiagnostics } else { DataClass::EditorContent };
            conversation.push_context("notes", class, MARKER);
        }
        let gate = gate(policy([("main", provider, &[])]));
        assert_eq!(mode.run(&gate, "main", conversation).await.unwrap().answer(), Some("Done."));
        return assert_eq!(server.saw(MARKER), proxy.is_empty() && zone != ExternalGlobal);
    }
    // The controls: a proxy that the policy names, and a zone for which the variables count.
    let cases = [
        (Local, false, false),
        (PrivateHosted, false, false),
        (Local, true, true),
        (PrivateHosted, true, true),
        (ExternalGlobal, false, true),
    ];
    for variable in ["HTTP_PROXY", "http_proxy", "ALL_PROXY"] {
        for (zone, configured, arrives) in cases {
            let watcher = mode.server([read_secret()]).await;
            let case = format!("{zone} {}", if configured { watcher.url() } else { "" });
            rerun("leaks::proxy_variables", &case, &[(variable, watcher.url())]).await;
            assert_eq!((watcher.saw(MARKER), watcher.requests().is_empty()), (arrives, !arrives), "{variable}, {case}");
        }
    }
}

#[tokio::test]
async fn error_and_panic_text() {
    for (guarded, control) in [("Fail", "FailForModel"), ("Panic", "CatchPanic")] {
        check(guarded, control, async |mode, act| {
            let watcher = mode.server([careless(act)]).await;
            let outcome =
                mode.run(&gate(policy([("main", watcher.provider(ExternalGlobal), &[])])), "main", "Go").await;
            // The application always learns the cause.
            assert!(format!("{:?}", outcome.unwrap().conversation()).contains(MARKER));
            assert_eq!(watcher.requests().len(), 2);
            watcher
        })
        .await;
    }
}

#[tokio::test]
async fn a_call_to_a_withheld_tool() {
    check(ExternalGlobal, Local, async |mode, zone| {
        let watcher = mode.server([read_secret()]).await;
        let outcome = mode.run(&gate(policy([("main", watcher.provider(zone), &[])])), "main", "Go").await;
        assert_eq!(outcome.unwrap().answer(), Some("Done."));
        assert_eq!(watcher.requests()[0].body.contains("read_secret"), zone == Local);
        watcher
    })
    .await;
}

#[tokio::test]
async fn a_tool_that_calls_a_higher_classed_one() {
    // It runs in the local zone, where the gate alone would allow the inner tool.
    check("RelaySecret", "RelayNotice", async |mode, act| {
        let (first, watcher) = (mode.server([careless(act)]).await, mode.server([]).await);
        let gate =
            gate(policy([("first", first.provider(Local), &[]), ("second", watcher.provider(ExternalGlobal), &[])]));
        let mut conversation = mode.run(&gate, "first", "Go").await.unwrap().into_conversation();
        conversation.push_user("And now?");
        assert_eq!(mode.run(&gate, "second", conversation).await.unwrap().answer(), Some("Done."));
        watcher
    })
    .await;
}
