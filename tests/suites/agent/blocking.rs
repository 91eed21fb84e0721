//! A plain `fn` tool holds up no other run. The tests' runtime has one thread, and the real clock.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::json;
use tool_core::approval::Grant;
use tool_core::prelude::*;
use tool_core::{Agent, CallStatus, Gate, Outcome, RunStatus};
use tool_core_tests::shop::{self, caller, script};

use crate::statuses;

struct Latch(Mutex<mpsc::Receiver<()>>);

impl Latch {
    fn wait(&self) {
        let _ = self.0.lock().unwrap().recv_timeout(Duration::from_secs(60));
    }
}

/// Block until the test ends.
#[tool(group = groups::Content, effect = ReadOnly, timeout = "1s")]
#[data_class(PublicContent)]
fn read_slowly(#[state] latch: &Latch) {
    latch.wait();
}

/// The same, as a write.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, timeout = "1s")]
#[data_class(PublicContent)]
fn write_slowly(#[state] latch: &Latch) {
    latch.wait();
}

registry! { TOOLS for Latch: [read_slowly, write_slowly] }

async fn run_blocked(tool: &str) -> Outcome {
    let (_held, latch) = mpsc::channel();
    let gate = Gate::new(&TOOLS, Arc::new(Latch(Mutex::new(latch))), shop::policy()).unwrap();
    let agent = Agent::new(gate, script(&[&[(tool, json!({}))]]));
    agent.run(caller(), "Go.").with_grant(Grant::new("write_slowly")).await.unwrap()
}

#[tokio::test]
async fn a_body_that_still_blocks_times_out_and_a_write_is_then_unknown() {
    let (read, write) = tokio::join!(run_blocked("read_slowly"), run_blocked("write_slowly"));
    assert_eq!((read.status(), statuses(read.conversation())), (RunStatus::Finished, vec![CallStatus::TimedOut]));
    assert_eq!(
        (write.status(), statuses(write.conversation())),
        (RunStatus::Incomplete, vec![CallStatus::OutcomeUnknown])
    );
}
