//! The ways in which a run begins, or is taken up again.

use super::controls::Controls;
use super::driver::{Driver, Halt};
use super::save::Hold;
use super::settings::Settings;
use super::state::State;
use super::{Agent, Failure, Finding, Metadata, Outcome, RunError};
use crate::conversation::Conversation;
use crate::gate::turn::{ApprovalError, Grant, Verdict};
use crate::gate::{Actor, Caller};

const METADATA_ENTRIES: usize = 32;
const METADATA_BYTES: usize = 16 << 10;

pub(super) enum Start {
    New(Box<NewRun>),
    Stored { run: String, act: Box<Act>, owner: Option<Actor> },
}

pub(super) struct NewRun {
    pub(super) caller: Caller,
    pub(super) conversation: Conversation,
    pub(super) metadata: Metadata,
    pub(super) grants: Vec<Grant>,
    pub(super) settings: Settings,
}

/// What someone does to a stored run.
pub(super) enum Act {
    Decide { digest: String, verdict: Verdict },
    Edit { digest: String, editor: Actor, call: String, arguments: String },
    Withdraw { actor: Actor },
    Settle { digest: String, operator: Actor, finding: Finding },
}

impl Act {
    fn by(&self) -> &Actor {
        match self {
            Self::Decide { verdict, .. } => &verdict.by,
            Self::Edit { editor: actor, .. } | Self::Withdraw { actor } | Self::Settle { operator: actor, .. } => actor,
        }
    }
}

impl<'a> Driver<'a> {
    pub(super) async fn run(
        agent: &'a Agent,
        controls: &'a Controls,
        id: String,
        start: Start,
    ) -> Result<Outcome, RunError> {
        let refused = |failure| RunError::new(id.clone(), failure, None);
        let (mut driver, halt) = match start {
            Start::New(new) => {
                let NewRun { caller, conversation, metadata, grants, settings } = *new;
                let mut driver = Self::new(
                    agent,
                    controls,
                    id.clone(),
                    State { settings, ..State::new(caller, conversation) },
                    Hold::default(),
                );
                match driver.prepare(metadata, grants) {
                    Ok(()) => (driver, None),
                    Err(failure) => return Err(RunError::new(id, failure, Some(driver.state.conversation))),
                }
            }
            Start::Stored { act, owner, .. } => {
                let mut driver = Self::load(agent, controls, &id, act.by(), owner).await.map_err(refused)?;
                let halt = driver.act(*act).await.map_err(refused)?;
                (driver, halt)
            }
        };
        let halt = match halt {
            Some(halt) => Ok(halt),
            None => driver.drive().await,
        };
        driver.finish(halt).await
    }

    fn prepare(&mut self, metadata: Metadata, grants: Vec<Grant>) -> Result<(), Failure> {
        let bytes: usize = metadata.iter().map(|(key, value)| key.len() + value.len()).sum();
        if metadata.len() > METADATA_ENTRIES || bytes > METADATA_BYTES {
            let limit =
                format!("a run's metadata may have {METADATA_ENTRIES} entries and {METADATA_BYTES} bytes at most");
            return Err(Failure::InvalidSetting(limit));
        }
        self.state.metadata = metadata;
        let grants = grants.into_iter().map(|grant| grant.checked(&self.access));
        self.state.grants = grants.collect::<Result<_, _>>().map_err(Failure::InvalidSetting)?;
        self.state.settings.check()?;
        // The cap on rules is per run.
        if self.controls.compact_to.is_none() {
            self.state.conversation.class_mut().unattended.writes = 0;
        }
        Ok(())
    }

    async fn load(
        agent: &'a Agent,
        controls: &'a Controls,
        id: &str,
        actor: &Actor,
        owner: Option<Actor>,
    ) -> Result<Self, Failure> {
        let (stored, mut state) = agent.load(id, actor).await?.ok_or(ApprovalError::NotPending)?;
        if let Some(owner) = owner {
            if owner.identity() != state.caller.actor.identity() {
                return Err(ApprovalError::NotTheOwner.into());
            }
            state.caller.actor = owner;
        }
        Ok(Self::new(agent, controls, id.to_owned(), state, Hold::of(&stored)))
    }

    /// `None` means that the run goes on.
    async fn act(&mut self, act: Act) -> Result<Option<Halt>, Failure> {
        match act {
            Act::Decide { digest, verdict } => {
                self.check_digest(&digest, &verdict.by)?;
                self.fetch_context().await;
                self.decide(&digest, &verdict).await.map(|()| None)
            }
            Act::Edit { digest, editor, call, arguments } => {
                self.check_digest(&digest, &editor)?;
                self.fetch_context().await;
                self.edit(&editor, &call, &arguments).await.map(Some)
            }
            Act::Withdraw { actor } => self.withdraw(&actor).map(Some),
            Act::Settle { digest, operator, finding } => self.settle(&digest, &operator, finding).await,
        }
    }

    /// Gets the owner's context afresh. A failure is only noted, since a denial needs no context.
    pub(super) async fn fetch_context(&mut self) {
        let Some(context_for) = &self.agent.context_for else { return };
        match context_for(self.state.caller.actor.clone(), self.state.metadata.clone()).await {
            Ok(context) => self.state.caller.context = context,
            Err(error) => self.context_error = Some(error.to_string()),
        }
        self.renew_access();
    }
}
