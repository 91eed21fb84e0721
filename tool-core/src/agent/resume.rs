//! The ways in which a stored run is taken up again.

use super::controls::Controls;
use super::driver::{Driver, Halt, Possession};
use super::open::Found;
use super::outcome::{Failure, Outcome, RunError};
use super::settle::Findings;
use super::setup::Agent;
use super::state::is_started_unrepeatably;
use super::status::RunStatus;
use crate::gate::Actor;
use crate::store::StoreError;
use crate::support::Timestamp;
use crate::turn::{ApprovalError, Verdict};

/// What someone does to a stored run.
pub(super) enum Act {
    Decide {
        digest: String,
        verdict: Verdict,
    },
    Edit {
        digest: String,
        editor: Actor,
        call: String,
        arguments: String,
    },
    Withdraw {
        actor: Actor,
    },
    Settle {
        digest: String,
        operator: Actor,
        findings: Findings,
    },
    /// A worker continues it, once it is due.
    TakeOver,
}

impl Act {
    fn by(&self) -> Option<&Actor> {
        match self {
            Self::Decide { verdict, .. } => Some(&verdict.by),
            Self::Edit { editor: actor, .. } | Self::Withdraw { actor } | Self::Settle { operator: actor, .. } => {
                Some(actor)
            }
            Self::TakeOver => None,
        }
    }

    /// The run, if whoever acts may.
    pub(super) async fn find(&self, agent: &Agent, run: &str) -> Result<Option<Found>, StoreError> {
        match self.by() {
            Some(actor) => agent.find(run, actor).await,
            None => {
                let due =
                    agent.store.load(run).await?.filter(|it| it.row.due.is_some_and(|due| due <= Timestamp::now()));
                due.map(|stored| agent.read(stored)).transpose()
            }
        }
    }
}

impl<'a> Driver<'a> {
    pub(super) async fn resume(
        agent: &'a Agent,
        controls: &'a Controls,
        found: Found,
        act: Act,
    ) -> Result<Outcome, RunError> {
        let id = found.row().id.clone();
        let refused = |failure| RunError::new(id.clone(), failure, None);
        let opened = agent.open(found).await.map_err(|error| refused(error.into()))?;
        let (state, hold) = opened.ok_or_else(|| refused(ApprovalError::NotPending.into()))?;
        let mut driver = Self::new(agent, controls, id.clone(), state, hold);
        driver.acting = act.by().unwrap_or(&driver.acting).clone();
        // Outside a thread the caller may have asked again already, so a worker asks no model.
        let only_calls = matches!(act, Act::TakeOver) && driver.state.thread.is_none();
        let halt = match driver.act(act).await.map_err(refused)? {
            Some(halt) => Ok(halt),
            None if only_calls => {
                driver.finish_turn().await.map(|it| it.unwrap_or(Halt::Ended(RunStatus::Interrupted, None)))
            }
            None => driver.drive().await,
        };
        driver.finish(halt).await
    }

    /// `None` means that the run goes on.
    async fn act(&mut self, act: Act) -> Result<Option<Halt>, Failure> {
        match act {
            Act::Decide { digest, verdict } => {
                self.look_up_owner_for(&digest, &verdict.by).await?;
                self.decide(&digest, &verdict).map(|()| None)
            }
            Act::Edit { digest, editor, call, arguments } => {
                self.look_up_owner_for(&digest, &editor).await?;
                self.edit(&editor, &call, &arguments).await.map(Some)
            }
            Act::Withdraw { actor } if self.state.waits() || self.state.custody.pause.is_some() => {
                Ok(Some(self.withdraw(&actor)))
            }
            Act::Withdraw { .. } => Err(ApprovalError::NotPending.into()),
            Act::Settle { digest, operator, findings } => self.settle(&digest, &operator, &findings).await,
            Act::TakeOver if self.state.is_midway() => self.take_over().await,
            Act::TakeOver => Err(ApprovalError::NotPending.into()),
        }
    }

    /// The application is not asked about an owner for a decision that cannot be taken anyway.
    async fn look_up_owner_for(&mut self, digest: &str, actor: &Actor) -> Result<(), ApprovalError> {
        self.check_digest(digest, actor)?;
        self.look_up_owner().await
    }

    /// Gets the owner's rights and context of today. A failure is only noted, since a denial needs neither.
    pub(super) async fn look_up_owner(&mut self) -> Result<(), ApprovalError> {
        let Some(look_up) = &self.agent.on_resume else { return Ok(()) };
        match look_up.0(self.state.owner().clone(), self.state.metadata.clone()).await {
            Ok((today, _)) if today.identity() != self.state.owner().identity() => {
                return Err(ApprovalError::NotTheOwner);
            }
            Ok((today, context)) => {
                (self.state.caller.actor, self.state.caller.context) = (today, context);
                (self.state.rights_checked, self.state.rights_lapsed) = (Timestamp::now(), false);
            }
            Err(error) => self.look_up_error = Some(error.to_string()),
        }
        self.renew_access();
        Ok(())
    }

    /// Fails if a resumed run lacks its configuration, or context that its open calls need. No release is spent then.
    pub(super) fn can_go_on(&self) -> Result<(), ApprovalError> {
        if self.possession == Possession::Began {
            return Ok(());
        }
        if let Some(unknown) = self.access.current().unknown_configuration() {
            return Err(ApprovalError::UnknownConfiguration(unknown));
        }
        if let Some(why) = &self.look_up_error {
            return Err(ApprovalError::MissingContext { why: why.clone() });
        }
        let open = self.state.open_slots().filter(|slot| slot.result().is_none() && !is_started_unrepeatably(slot));
        let mut tools = open.filter_map(|slot| self.access.find(&slot.proposal()?.tool)).map(|(_, tool)| tool);
        match tools.find_map(|tool| Some((tool.name(), self.access.missing_context(tool)?))) {
            Some((tool, need)) => {
                let why = format!("`{tool}` needs a `{need}`; supply it with `Agent::on_resume`");
                Err(ApprovalError::MissingContext { why })
            }
            None => Ok(()),
        }
    }
}
