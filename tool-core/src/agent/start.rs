//! Beginning a run.

use super::controls::Controls;
use super::driver::Driver;
use super::journal::Hold;
use super::outcome::{Failure, Outcome, RunError};
use super::settings::Settings;
use super::setup::Agent;
use super::state::{Metadata, State};
use crate::conversation::{Conversation, ToolChoice};
use crate::gate::Caller;
use crate::turn::Grant;

const METADATA_ENTRIES: usize = 32;
const METADATA_BYTES: usize = 16 << 10;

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
    pub(super) async fn start(agent: &'a Agent, controls: &'a Controls, new: Box<NewRun>) -> Result<Outcome, RunError> {
        let NewRun { caller, conversation, metadata, grants, settings, .. } = *new;
        let state =
            State { settings, metadata, ..State::new(agent.gate.with_only_configuration(caller), conversation) };
        let mut driver = Self::new(agent, controls, controls.token.clone(), state, Hold::default());
        let mut ready = driver.prepare(grants);
        if ready.is_ok()
            && controls.compact_to.is_none()
            && let Some(awaited) = driver.state.conversation.awaited().cloned()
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
        // A tool that must be called cannot stay deferred.
        if let ToolChoice::One(tool) = &self.state.settings.tool_choice
            && self.access.may_defer()
        {
            self.state.conversation.class_mut().recent_tools.note([tool.as_str()]);
        }
        // `Limits::unattended_writes` counts anew in each run, and compacting a conversation is none.
        if self.controls.compact_to.is_none() {
            self.state.conversation.class_mut().unattended.writes = 0;
        }
        Ok(())
    }
}
