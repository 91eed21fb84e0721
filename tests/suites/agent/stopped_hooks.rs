//! A released call's hooks are asked again before it starts. One that a stop cuts short takes no release away.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;
use tool_core::approval::CallState;
use tool_core::prelude::*;
use tool_core::{Agent, Gate, Outcome, RunStatus};
use tool_core_tests::shop::{self, caller, owner, script, waiting};

use crate::office::{SECOND, states};

#[derive(Clone, Copy, PartialEq)]
enum Hook {
    Rule,
    NeedsApproval,
    SecondPerson,
}

/// Its slow hook answers once, and hangs from then on.
struct Till {
    slow: Hook,
    has_answered: AtomicBool,
}

impl Till {
    async fn answer(&self, hook: Hook, answer: bool) -> bool {
        if hook == self.slow && self.has_answered.swap(true, Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
        answer
    }
}

/// Open the till.
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[tool(unattended_if = rule, needs_approval = needs_approval, second_person_if = needs_second_person)]
#[data_class(PublicContent)]
#[origin(Own)]
fn open_till(#[state] _till: &Till, asks: bool) -> bool {
    asks
}

async fn rule(_: &open_till, review: Review<'_, open_till>) -> bool {
    review.state().answer(Hook::Rule, true).await
}

async fn needs_approval(call: &open_till, review: Review<'_, open_till>) -> bool {
    review.state().answer(Hook::NeedsApproval, call.asks).await
}

async fn needs_second_person(_: &open_till, review: Review<'_, open_till>) -> bool {
    review.state().answer(Hook::SecondPerson, false).await
}

registry! { TOOLS for Till: [open_till] }

/// Shuts down while `slow` hangs, for a call that its owner has released if it `asks`, and else its rule.
async fn shut_down_during(slow: Hook, asks: bool) -> Outcome {
    let gate = Gate::new(&TOOLS, Till { slow, has_answered: false.into() }, shop::policy()).unwrap();
    let agent = Agent::new(gate, script(&[&[("open_till", json!({"asks": asks}))]]));
    let mut run = agent.run(caller(), "Go.").into_future();
    if asks {
        let pending = waiting(run.await.unwrap());
        run = agent.approve(pending.run(), pending.digest(), &owner()).into_future();
    }
    let run = tokio::spawn(run);
    sleep(SECOND).await;
    agent.shutdown(Duration::ZERO).await;
    run.await.unwrap().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_during_a_released_calls_hook_hands_the_run_back_with_its_release() {
    let cases =
        [(Hook::SecondPerson, true), (Hook::SecondPerson, false), (Hook::NeedsApproval, false), (Hook::Rule, false)];
    let mut ends = Vec::new();
    for (slow, asks) in cases {
        let outcome = shut_down_during(slow, asks).await;
        ends.push((outcome.status(), states(outcome.receipt())));
    }
    assert_eq!(ends, vec![(RunStatus::Postponed, vec![CallState::NotBegun]); 4]);
}
