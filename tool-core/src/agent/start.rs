//! Beginning a run, and outside a thread, withdrawing the one that its conversation still waits for.

use super::controls::Controls;
use super::driver::Driver;
use super::journal::Hold;
use super::open::Found;
use super::outcome::{Failure, Outcome, RunError};
use super::settings::Settings;
use super::setup::Agent;
use super::state::{Metadata, State};
use super::status::RunStatus;
use crate::conversation::{Awaited, Conversation, ToolChoice};
use crate::gate::{Actor, Caller};
use crate::turn::{ApprovalError, Grant, Slot, Stage};

const METADATA_ENTRIES: usize = 32;
const METADATA_BYTES: usize = 16 << 10;

const MAY_HAVE_RUN: &str = "The calls that were last asked for in this conversation waited for approval, and may have \
    run since. Do not repeat them before you have checked.";

#[derive(Clone)]
pub(super) struct NewRun {
    pub(super) caller: Caller,
    /// In a thread, only what is to be added.
    pub(super) conversation: Conversation,
    pub(super) metadata: Metadata,
    pub(super) grants: Vec<Grant>,
    pub(super) settings: Settings,
    pub(super) thread: Option<String>,
    pub(super) key: Option<String>,
}

impl NewRun {
    pub(super) fn new(caller: Caller, conversation: Conversation) -> Self {
        let (metadata, settings) = Default::default();
        Self { caller, conversation, metadata, grants: Vec::new(), settings, thread: None, key: None }
    }
}

impl<'a> Driver<'a> {
    pub(super) async fn start(agent: &'a Agent, controls: &'a Controls, new: NewRun) -> Result<Outcome, RunError> {
        let NewRun { caller, conversation, metadata, grants, settings, .. } = new;
        let state =
            State { settings, metadata, ..State::new(agent.gate.with_only_configuration(caller), conversation) };
        let mut driver = Self::new(agent, controls, controls.token.clone(), state, Hold::default());
        let mut ready = driver.prepare(grants);
        if let Some(awaited) =
            driver.state.conversation.awaited().filter(|_| ready.is_ok() && controls.compact_to.is_none()).cloned()
        {
            ready = Box::pin(driver.withdraw_awaited(awaited)).await;
        }
        if let Err(failure) = ready {
            return Err(RunError::new(driver.id, failure, Some(driver.state.conversation)));
        }
        let halt = driver.drive().await;
        driver.finish(halt).await
    }

    /// Checks a new run's settings, and gives it its grants.
    pub(super) fn prepare(&mut self, grants: Vec<Grant>) -> Result<(), Failure> {
        let bytes: usize = self.state.metadata.iter().map(|(key, value)| key.len() + value.len()).sum();
        if self.state.metadata.len() > METADATA_ENTRIES || bytes > METADATA_BYTES {
            let limit =
                format!("a run's metadata may have {METADATA_ENTRIES} entries and {METADATA_BYTES} bytes at most");
            return Err(Failure::InvalidSetting(limit));
        }
        if let Some(unknown) = self.access.unknown_tool() {
            return Err(Failure::InvalidSetting(unknown.to_string()));
        }
        let grants = grants.into_iter().map(|grant| self.check_grant(grant)).collect::<Result<_, _>>();
        grants.and_then(|grants| self.hold_grants(grants, None)).map_err(Failure::InvalidSetting)?;
        self.state.settings.check().map_err(Failure::InvalidSetting)?;
        if let ToolChoice::One(tool) = &self.state.settings.tool_choice
            && self.access.may_defer()
        {
            self.state.conversation.class_mut().recent_tools.note([tool.as_str()]);
        }
        // The cap on rules is per run.
        if self.controls.compact_to.is_none() {
            self.state.conversation.class_mut().unattended.writes = 0;
        }
        Ok(())
    }

    /// Ends the run that this one's conversation was taken from, and puts that run's last turn in its place.
    async fn withdraw_awaited(&mut self, awaited: Awaited) -> Result<(), Failure> {
        let owner = self.state.owner();
        let stored = self.agent.store.load(&awaited.run).await?;
        let stored = stored.filter(|it| (it.row.tenant.as_deref(), it.row.owner.as_deref()) == owner.identity());
        let found = stored.map(|stored| self.agent.read(stored)).transpose()?;
        let is_untouched = |it: &Found| {
            it.state.owner().identity() == owner.identity() && it.state.custody.resumptions == awaited.resumptions
        };
        let withdrawn = match found.filter(is_untouched) {
            Some(found) if found.state.ended.is_some() => ended_before_anything_ran(&found.state).then_some(None),
            Some(found) => match self.agent.open(found).await? {
                Some((state, hold)) => {
                    let has_turn = state.turn.is_some();
                    end_unheld(self.agent, awaited.run, (state, hold), owner)
                        .await?
                        .map(|it| Some(it).filter(|_| has_turn))
                }
                None => None,
            },
            None => None,
        };
        let conversation = &mut self.state.conversation;
        let Some(withdrawn) = withdrawn else {
            conversation.end_wait_with_notice(MAY_HAVE_RUN);
            return Err(ApprovalError::DecidedMeanwhile.into());
        };
        conversation.end_wait(withdrawn.map(Outcome::into_conversation));
        Ok(())
    }
}

/// Whether a run was withdrawn, and no call of its last turn had begun.
fn ended_before_anything_ran(state: &State) -> bool {
    let has_begun = |slot: &Slot| matches!(&slot.stage, Stage::Done { fate, .. } if fate.has_begun());
    matches!(state.ended, Some(RunStatus::Withdrawn | RunStatus::Cancelled))
        && !state.slots().any(|slot| slot.place.round == state.rounds && has_begun(slot))
}

/// Ends a run that no process drives, in the name of `by`. There is no outcome if someone else got to it first.
pub(super) async fn end_unheld(
    agent: &Agent,
    run: String,
    (state, hold): (State, Hold),
    by: &Actor,
) -> Result<Option<Outcome>, Failure> {
    let controls = Controls::default();
    let mut driver = Driver::new(agent, &controls, run, state, hold);
    let halt = driver.withdraw(by);
    match driver.finish(Ok(halt)).await {
        Ok(outcome) => Ok(Some(outcome)),
        Err(error) if matches!(error.failure(), Failure::Approval(_)) => Ok(None),
        Err(error) => Err(error.failure().clone()),
    }
}
