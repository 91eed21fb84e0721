//! Carries out a decision whether or not its browser stays. The approver learns how it went, and the owner gets the answer.

use std::sync::Arc;
use std::time::Duration;

use super::Console;
use super::visit::Visit;
use crate::agent::{Failure, Metadata, Outcome, Resume, RunError};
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

/// What became of a decision. How its calls ended is read from the store.
pub(super) enum Ending {
    Taken,
    /// The run is as it was.
    Refused(ApprovalError),
    /// The store failed, and may or may not have taken the decision.
    Unconfirmed,
    StillGoing,
}

/// What [`Decided`] says of a run beside its result.
pub(super) struct RunOwner {
    owner: Actor,
    metadata: Metadata,
}

impl RunOwner {
    pub(super) fn new(id: Option<&str>, tenant: Option<&str>, metadata: &Metadata) -> Self {
        let owner = tenant.into_iter().fold(id.map_or(Actor::anonymous(), Actor::user), Actor::in_tenant);
        Self { owner, metadata: metadata.clone() }
    }
}

/// With an `owner`, the application is told when the run stops. An edit gives none, since it runs nothing.
pub(super) async fn carry_out(visit: &Visit, run: Resume, owner: Option<RunOwner>) -> Ending {
    let run = run.detached().keeping_answer();
    let task = visit.console.runs.spawn(finish(visit.console.clone(), run, owner));
    match tokio::time::timeout(PATIENCE, task).await {
        Ok(ending) => ending.unwrap_or(Ending::Unconfirmed),
        Err(_) => Ending::StillGoing,
    }
}

async fn finish(console: Arc<Console>, run: Resume, owner: Option<RunOwner>) -> Ending {
    let result = run.await;
    let ending = match &result {
        Ok(_) => Ending::Taken,
        Err(error) if error.clone().into_conversation().is_some() => {
            tracing::error!(%error, run = error.run(), "a run that was decided on the review page failed");
            Ending::Taken
        }
        Err(error) => {
            if let Failure::Approval(refusal) = error.failure() {
                return Ending::Refused(refusal.clone());
            }
            tracing::error!(%error, run = error.run(), "the review page could not store a decision");
            return Ending::Unconfirmed;
        }
    };
    if let (Some(deliver), Some(RunOwner { owner, metadata })) = (&console.on_decided, owner) {
        deliver(Decided { owner, metadata, result }).await;
    }
    ending
}
