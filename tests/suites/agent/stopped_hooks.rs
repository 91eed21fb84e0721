//! A released call's hooks are asked again just before it starts. One that a stop cuts short takes no release away.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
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

/// Count the till.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[origin(Own)]
fn count_till() {}

/// Lock the till.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = counted, needs_approval = if_it_asks)]
#[data_class(PublicContent)]
#[origin(Own)]
fn lock_till(#[state] _questions: &AtomicU32, asks: bool) -> bool {
    asks
}

fn counted(_: &lock_till, review: Review<'_, lock_till>) -> bool {
    review.state().fetch_add(1, Ordering::Relaxed);
    true
}

fn if_it_asks(call: &lock_till, _: Review<'_, lock_till>) -> bool {
    call.asks
}

#[tokio::test]
async fn a_rule_is_asked_when_its_reply_comes_and_again_only_when_its_call_is_next() {
    registry! { TOOLS for AtomicU32: [count_till, lock_till] }
    let locking = |asks| ("lock_till", json!({"asks": asks}));
    for (calls, asked) in [([("count_till", json!({})), locking(false)], 2), ([locking(false), locking(true)], 1)] {
        let questions = std::sync::Arc::new(AtomicU32::new(0));
        let gate = Gate::new(&TOOLS, questions.clone(), shop::policy()).unwrap();
        assert!(Agent::new(gate, script(&[&calls])).run(caller(), "Go.").await.is_ok());
        assert_eq!(questions.load(Ordering::Relaxed), asked);
    }
}
