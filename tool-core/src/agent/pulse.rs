//! The sign of life by which a process keeps others from taking its run over.
//!
//! The clock only decides when others try. Who may write is still decided by the commit, and every body is preceded by one.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::pin;

use super::controls::Controls;
use super::journal::may_go_on;
use super::setup::Agent;
use super::signal::Cause;
use crate::gate::host;
use crate::support::Timestamp;

/// How many signs fit into the time after which a run counts as abandoned.
const SIGNS: u32 = 5;

/// Drives `run`, and meanwhile shows that it is alive.
pub(super) async fn with_pulse<F: Future>(agent: &Agent, controls: &Controls, id: &str, run: F) -> F::Output {
    let (mut run, mut beat) = (pin!(run), pin!(beat(agent, controls, id)));
    poll_fn(|task| {
        let polled = run.as_mut().poll(task);
        if polled.is_pending() {
            let _never_ends = beat.as_mut().poll(task);
        }
        polled
    })
    .await
}

async fn beat(agent: &Agent, controls: &Controls, id: &str) -> Infallible {
    let (mut pulse, lifetime) = (controls.pulse.subscribe(), agent.gate.limits().abandoned_after);
    loop {
        let _the_sender_outlives_this = pulse.wait_for(|&revision| revision > 0).await.map(drop);
        host::sleep(lifetime / SIGNS).await;
        let held = *pulse.borrow();
        if held == 0 {
            continue;
        }
        match agent.store.renew(id, Timestamp::now().plus(lifetime)).await {
            Ok(stored) if stored == Some(held) => {}
            // Another process has written to the run, or this one's next commit has landed.
            Ok(_) => {
                let is_to_stop = agent
                    .store
                    .load(id)
                    .await
                    .is_ok_and(|run| !run.is_some_and(|run| may_go_on(&run, &controls.token)));
                if is_to_stop && *pulse.borrow() == held {
                    controls.cancellation.fire(Cause::Stopped);
                }
            }
            Err(error) => tracing::warn!(%error, "the run's sign of life could not be stored"),
        }
    }
}
