//! Carries out a decision whether or not its browser stays, and parts what the approver may see from what is the owner's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::Console;
use super::visit::Visit;
use crate::agent::{Event, Failure, Metadata, Outcome, Resume, RunError, RunStatus};
use crate::conversation::CallStatus;
use crate::gate::Actor;
use crate::turn::ApprovalError;

/// How long an approver is kept waiting for a run's end.
const PATIENCE: Duration = Duration::from_secs(10);

/// A run that was decided or settled on the page, and has stopped again. [`Console::on_decided`] is given it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Decided {
    /// Whose run it is: an actor with the owner's id and tenant, and no rights.
    pub owner: Actor,
    /// What the application noted on the run.
    pub metadata: Metadata,
    /// What awaiting the run returned. An error here comes with its conversation.
    pub result: Result<Outcome, RunError>,
}

/// All that an approver learns of a run's end.
pub(super) enum Ending {
    Stopped(RunStatus),
    /// The run is as it was.
    Refused(ApprovalError),
    /// The store failed, and may or may not have taken the decision.
    Unconfirmed,
    /// The decision was taken, and the run failed later.
    Failed,
    StillGoing,
}

pub(super) struct Report {
    pub(super) ending: Ending,
    /// How the calls that have ended did so, by their ids.
    pub(super) calls: HashMap<String, CallStatus>,
}

pub(super) fn owner_named(id: Option<&str>, tenant: Option<&str>) -> Actor {
    tenant.into_iter().fold(id.map_or(Actor::anonymous(), Actor::user), Actor::in_tenant)
}

/// With `metadata`, the application is told of the run's end. An edit has none to tell of.
pub(super) async fn carry_out(visit: &Visit, run: Resume, owner: Actor, metadata: Option<Metadata>) -> Report {
    let calls = Arc::new(Mutex::new(HashMap::new()));
    let ended = calls.clone();
    let run = run.detached().keeping_answer().on_event(move |event| {
        if let Event::CallEnded { call, result } = event {
            ended.lock().unwrap_or_else(PoisonError::into_inner).entry(call.id().to_owned()).or_insert(result.status());
        }
    });
    let task = visit.console.runs.spawn(finish(visit.console.clone(), run, owner, metadata));
    let ending = match tokio::time::timeout(PATIENCE, task).await {
        Ok(ending) => ending.unwrap_or(Ending::Unconfirmed),
        Err(_) => Ending::StillGoing,
    };
    let calls = calls.lock().unwrap_or_else(PoisonError::into_inner).clone();
    Report { ending, calls }
}

async fn finish(console: Arc<Console>, run: Resume, owner: Actor, metadata: Option<Metadata>) -> Ending {
    let result = run.await;
    let ending = match &result {
        Ok(outcome) => Ending::Stopped(outcome.status()),
        Err(error) if error.clone().into_conversation().is_some() => {
            tracing::error!(%error, run = error.run(), "a run that was decided on the review page failed");
            Ending::Failed
        }
        Err(error) => {
            if let Failure::Approval(refusal) = error.failure() {
                return Ending::Refused(refusal.clone());
            }
            tracing::error!(%error, run = error.run(), "the review page could not store a decision");
            return Ending::Unconfirmed;
        }
    };
    if let (Some(deliver), Some(metadata)) = (&console.on_decided, metadata) {
        deliver(Decided { owner, metadata, result }).await;
    }
    ending
}
