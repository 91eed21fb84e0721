//! What the loop does about each class of a provider's errors.

use serde_json::{Value, json};
use tool_core::Adapter::OpenAiChat;
use tool_core::TrustZone::Local;
use tool_core::{Agent, Configuration, Gate, HttpModel, Limits, Policy, RunStatus};
use tool_core_tests::mock_provider::{Answer, MockProvider};

use crate::pieces::events;
use crate::running::streaming;
use crate::tools::{TOOLS, caller};

/// How a run ends whose provider always gives `error`, and how many requests that provider and the fallback got.
async fn ending(status: u16, error: &Value, in_stream: bool) -> (Option<RunStatus>, usize, usize) {
    let answer = || match in_stream {
        true => Answer::body(events([json!({"choices": [{"delta": {"role": "assistant"}}]}), json!({"error": error})])),
        false => Answer::body(json!({"error": error}).to_string()).with_status(status),
    };
    let main = MockProvider::start(OpenAiChat, (0..5).map(|_| answer())).await;
    let spare = MockProvider::start(OpenAiChat, [Answer::text("Here.")]).await;
    let policy = Policy::new()
        .with_provider("main", main.provider(Local))
        .with_provider("spare", spare.provider(Local))
        .with_configuration("main", Configuration::new("main", "m").with_fallback(["spare"]))
        .with_configuration("spare", Configuration::new("spare", "m"));
    let mut limits = Limits::default();
    (limits.retries, limits.retry_delay) = (1, std::time::Duration::ZERO);
    let agent = Agent::new(Gate::new(&TOOLS, (), policy).unwrap().with_limits(limits), HttpModel::new());
    let ended = streaming(agent.run(caller(), "Read page 7."), in_stream).await;
    assert!(!main.saw("otters"), "a call ran");
    (ended.ok().map(|outcome| outcome.status()), main.requests().len(), spare.requests().len())
}

#[tokio::test]
async fn each_class_is_treated_alike_as_a_status_and_in_a_stream() {
    let (retried, given_up) = ((Some(RunStatus::Finished), 2, 1), (Some(RunStatus::Finished), 1, 1));
    let botched = r#"{"name":"read_page","arguments":{"id":7}}"#;
    let cases = [
        (503, json!({"type": "service_unavailable_error", "code": "server_is_overloaded"}), retried),
        (429, json!({"type": "rate_limit_error"}), retried),
        (429, json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}), given_up),
        (429, json!({"type": "invalid_request_error", "code": "project_spend_limit_exceeded"}), given_up),
        (429, json!({"code": "organization_usage_limit_exceeded"}), given_up),
        (429, json!({"code": "credit_balance_exhausted"}), given_up),
        (429, json!({"type": "insufficient_quota"}), given_up),
        (402, json!({"type": "billing_error"}), given_up),
        // The model is asked again twice, which is the bound on malformed replies.
        (400, json!({"code": "tool_use_failed", "failed_generation": botched}), (Some(RunStatus::Truncated), 3, 0)),
        (400, json!({"type": "invalid_request_error", "message": "tool_use_failed"}), (None, 1, 0)),
    ];
    for (status, error, expected) in cases {
        for in_stream in [false, true] {
            assert_eq!(ending(status, &error, in_stream).await, expected, "{error}, in a stream: {in_stream}");
        }
    }
}
