//! Suspending a run, and taking the one decision on it.

use serde::Serialize;

use super::driver::Driver;
use super::state::{OpenTurn, State, Terms};
use super::{Failure, digest};
use crate::conversation::Reply;
use crate::gate::turn::{ApprovalError, Batch, PendingCall};
use crate::gate::{Access, Actor};
use crate::label::DataClass;
use crate::store::Phase;
use crate::support::Timestamp;

/// A suspended run, as its approver sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingRun {
    run: String,
    digest: String,
    calls: Vec<PendingCall>,
    owner: Option<String>,
    configuration: String,
    conversation_class: DataClass,
    expires: Timestamp,
}

impl PendingRun {
    /// There is one if the state has calls that wait.
    pub(super) fn of(run: &str, state: &State) -> Option<Self> {
        let turn = state.turn.as_ref().filter(|turn| turn.batch.waiting().next().is_some())?;
        Some(Self::new(run, state, turn, turn.terms.as_ref()?))
    }

    fn new(run: &str, state: &State, turn: &OpenTurn, terms: &Terms) -> Self {
        Self {
            run: run.to_owned(),
            digest: digest::of_approval(run, state, turn, terms),
            calls: turn.batch.waiting().cloned().collect(),
            owner: state.caller.actor.id().map(str::to_owned),
            configuration: state.caller.configuration().unwrap_or_default().to_owned(),
            conversation_class: state.conversation.class().get(),
            expires: terms.expires,
        }
    }

    /// The run's id.
    pub fn run(&self) -> &str {
        &self.run
    }

    /// Stands for exactly these calls, of this turn of this run. A decision must quote it.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The calls that need approval. One decision covers them all.
    pub fn calls(&self) -> &[PendingCall] {
        &self.calls
    }

    /// The id of the actor whom the calls would run as.
    pub fn owner(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    /// The configuration that the run continues with.
    pub fn configuration(&self) -> &str {
        &self.configuration
    }

    /// The conversation's class. The model may have copied anything that it has seen into the arguments.
    pub fn conversation_class(&self) -> DataClass {
        self.conversation_class
    }

    /// From when it can only be denied.
    pub fn expires(&self) -> Timestamp {
        self.expires
    }
}

/// The answer of an [approver callback](crate::Agent::with_approver).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    pub(super) by: Actor,
    denial: Option<String>,
}

impl Verdict {
    /// `approver` says yes.
    pub fn approve(approver: &Actor) -> Self {
        Self { by: approver.clone(), denial: None }
    }

    /// `approver` says no. The model is told `reason`.
    pub fn deny(approver: &Actor, reason: &str) -> Self {
        Self { by: approver.clone(), denial: Some(reason.to_owned()) }
    }
}

impl Terms {
    /// Whether an approval given on these terms may be acted on now.
    pub(super) fn check(&self, access: &Access) -> Result<(), ApprovalError> {
        if Timestamp::now() >= self.expires {
            return Err(ApprovalError::Expired);
        }
        // A tool that is no longer registered will be refused by the gate.
        let changed =
            |(tool, then): &(&String, &String)| digest::of_definition(access, tool).is_some_and(|now| now != **then);
        match self.definitions.iter().find(changed) {
            Some((tool, _)) => Err(ApprovalError::ToolChanged { tool: tool.clone() }),
            None => Ok(()),
        }
    }
}

impl Driver<'_> {
    pub(super) async fn suspend(&mut self, reply: Reply, batch: Batch) -> Result<PendingRun, Failure> {
        let definition =
            |call: &PendingCall| Some((call.tool.clone(), digest::of_definition(&self.access, &call.tool)?));
        let terms = Terms {
            expires: Timestamp::now().plus(self.agent.gate.limits().approval_lifetime),
            definitions: batch.waiting().filter_map(definition).collect(),
        };
        let turn = OpenTurn { reply, batch, terms: None };
        let pending = PendingRun::new(&self.id, &self.state, &turn, &terms);
        self.state.turn = Some(OpenTurn { terms: Some(terms), ..turn });
        self.save(self.state.waiting_phase()).await?;
        Ok(pending)
    }

    /// Takes the decision, if it is valid and no other was taken first.
    pub(super) async fn decide(&mut self, digest: &str, Verdict { by, denial }: Verdict) -> Result<(), Failure> {
        let can_go_on = self.can_go_on();
        let pending = PendingRun::of(&self.id, &self.state).filter(|_| by.oversees(self.access.actor().identity()));
        let (Some(pending), Some(OpenTurn { batch, terms: Some(terms), .. })) = (pending, &mut self.state.turn) else {
            return Err(ApprovalError::NotPending.into());
        };
        if pending.digest != digest {
            return Err(ApprovalError::WrongDigest.into());
        }
        let denied = denial.map(|reason| batch.deny(&self.access, &reason));
        if denied.is_none() {
            batch.check_approver(&self.access, &by)?;
            terms.check(&self.access)?;
            can_go_on?;
            batch.release(&by);
        }
        self.claim(Phase::Running).await?;
        if let Some(denied) = denied {
            denied.record(&self.access, &by).await;
        }
        Ok(())
    }

    /// An approval is not spent on a run that today's policy could not continue.
    pub(super) fn can_go_on(&self) -> Result<(), ApprovalError> {
        self.access.current().unknown_configuration().map_or(Ok(()), |it| Err(ApprovalError::UnknownConfiguration(it)))
    }

    /// Saves a run that others may be deciding too. All but the first are too late.
    pub(super) async fn claim(&mut self, phase: Phase) -> Result<(), Failure> {
        self.save(phase).await.map_err(|failure| match failure {
            Failure::TakenOver => ApprovalError::NotPending.into(),
            other => other,
        })
    }
}
