//! Running the loop over HTTP, in this process or in one with other variables.

use std::sync::{Arc, Mutex};

use tool_core::{Agent, Event, Failure, Gate, HttpModel, Limits, ModelError, Outcome, Provider, RunBuilder, RunError};

use crate::tools::{caller, configuration, gate};

const CASE: &str = "TOOL_CORE_TEST_CASE";

/// An agent that does not retry, so that each failure shows at once.
pub fn agent(gate: Gate, model: HttpModel) -> Agent {
    let mut limits = Limits::default();
    limits.retries = 0;
    Agent::new(gate.with_limits(limits), model)
}

pub fn run(provider: Provider, model: HttpModel, streamed: bool) -> RunBuilder {
    streaming(agent(gate(provider, configuration()), model).run(caller(), "Read page 7."), streamed)
}

pub fn streaming(run: RunBuilder, streamed: bool) -> RunBuilder {
    if streamed { run.streamed() } else { run }
}

/// Awaits `run`, and also returns the pieces of text that it reported.
pub async fn with_text(run: RunBuilder) -> (Result<Outcome, RunError>, Vec<String>) {
    let pieces = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&pieces);
    let listener = move |event: &Event| {
        if let Event::Text { text, .. } = event {
            sink.lock().unwrap().push(text.clone());
        }
    };
    let ended = run.on_event(listener).await;
    (ended, pieces.lock().unwrap().clone())
}

#[track_caller]
pub fn model_error(ended: &Result<Outcome, RunError>) -> &ModelError {
    match ended.as_ref().map_err(RunError::failure) {
        Err(Failure::Model(error)) => error,
        other => panic!("expected a provider's failure: {other:?}"),
    }
}

/// The case that this process was started for by [`rerun`], if it was.
pub fn case() -> Option<String> {
    std::env::var(CASE).ok()
}

/// Runs the current test again in a new process, because a test cannot safely set a variable in its own.
pub async fn rerun(test: &str, case: &str, variables: &[(&str, &str)]) {
    let mut command = tokio::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test]).env_clear().env(CASE, case).envs(variables.iter().copied());
    // Windows has no sockets without it.
    command.envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    let output = command.output().await.unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "case {case}:\n{report}");
}
