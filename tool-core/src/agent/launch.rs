//! Setting a run going: on which task, under which span, and among the runs that a shutdown waits for.

use std::pin::pin;

use tokio::runtime::Handle;
use tracing::Instrument;

use super::controls::Controls;
use super::driver::Driver;
use super::open::Found;
use super::outcome::{Failure, Outcome, RunError};
use super::pulse::with_pulse;
use super::resume::Act;
use super::setup::Agent;
use super::spans;
use super::start::NewRun;
use crate::store::StoreError;
use crate::support::{BoxFuture, ids};
use crate::turn::ApprovalError;

type Ended = Result<Outcome, RunError>;

pub(super) enum Start {
    New(Box<NewRun>),
    Stored { run: String, act: Box<Act> },
}

/// A message to a thread is on its way when this returns. Any other run begins when it is first polled.
pub(super) fn launch(agent: Agent, mut controls: Controls, start: Start, detached: bool) -> BoxFuture<'static, Ended> {
    controls.token = match ids::ordered() {
        Ok(token) => token,
        Err(error) => return Box::pin(std::future::ready(Err(store_failed(String::new(), &error.to_string())))),
    };
    match start {
        Start::New(new) if new.thread.is_some() => {
            detach(controls.token.clone(), drive(agent, controls, Begin::New(new)))
        }
        Start::New(new) if detached => {
            Box::pin(async { detach(controls.token.clone(), drive(agent, controls, Begin::New(new))).await })
        }
        Start::New(new) => Box::pin(async { drive(agent, controls, Begin::New(new)).await }),
        Start::Stored { run, act } if detached => {
            Box::pin(async { detach(run.clone(), resume(agent, controls, run, act)).await })
        }
        Start::Stored { run, act } => Box::pin(resume(agent, controls, run, act)),
    }
}

enum Begin {
    New(Box<NewRun>),
    Stored(Box<Found>, Box<Act>),
}

async fn resume(agent: Agent, controls: Controls, run: String, act: Box<Act>) -> Ended {
    let found = match act.find(&agent, &run).await {
        Ok(Some(found)) => Box::new(found),
        Ok(None) => return Err(RunError::new(run, ApprovalError::NotPending.into(), None)),
        Err(error) => return Err(RunError::new(run, error.into(), None)),
    };
    let is_in_thread = found.state.thread.is_some();
    let driven = drive(agent, controls, Begin::Stored(found, act));
    if is_in_thread { detach(run, driven).await } else { driven.await }
}

/// The run is among the agent's from this call on, so that a shutdown cannot miss a task that has yet to be polled.
fn drive(agent: Agent, mut controls: Controls, begin: Begin) -> impl Future<Output = Ended> + Send + 'static {
    let (id, thread) = match &begin {
        Begin::New(new) => (controls.token.clone(), new.thread.as_ref()),
        Begin::Stored(found, _) => (found.row().id.clone(), found.state.thread.as_ref().map(|thread| &thread.name)),
    };
    controls.trace.conversation_id = controls.trace.conversation_id.take().or(thread.map(|name| name.as_str().into()));
    let span = spans::of_run(&id, &controls.trace);
    controls.span = Some(span.clone());
    let membership = agent.crew.join(&id, &controls.cancellation);
    let run = async move {
        let _membership = membership;
        // Pinned here, or each function that it passes through would make room for it twice.
        let driven = pin!(async {
            match begin {
                Begin::New(new) if new.thread.is_some() => {
                    Box::pin(Driver::send_message(&agent, &controls, *new)).await
                }
                Begin::New(new) => Driver::start(&agent, &controls, new).await,
                Begin::Stored(found, act) => Box::pin(Driver::resume(&agent, &controls, *found, *act)).await,
            }
        });
        let ended = controls.cancellation.watch_over(with_pulse(&agent, &controls, &id, driven)).await;
        controls.span.iter().for_each(|span| spans::end_run(span, &controls.trace, &ended));
        ended
    };
    run.instrument(span)
}

/// Starts `run` in a task of its own, if there is a tokio runtime.
fn detach(id: String, run: impl Future<Output = Ended> + Send + 'static) -> BoxFuture<'static, Ended> {
    let Ok(runtime) = Handle::try_current() else { return Box::pin(run) };
    let task = runtime.spawn(run);
    Box::pin(async move {
        match task.await.map_err(|error| error.try_into_panic()) {
            Ok(ended) => ended,
            // A listener's or a model's panic surfaces as it would without the task.
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_)) => Err(store_failed(id, "the runtime shut down before the run ended")),
        }
    })
}

fn store_failed(id: String, why: &str) -> RunError {
    RunError::new(id, Failure::Store(StoreError::new(why)), None)
}
