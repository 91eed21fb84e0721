//! How a run that has stopped is left in the store, and what its caller gets back.

use super::driver::{Driver, Halt};
use super::settings::Settings;
use super::state::State;
use super::{Failure, Outcome, RunError, RunStatus};
use crate::conversation::{CallStatus, Conversation, ToolResult};
use crate::gate::turn::Stage;
use crate::store::Phase;

const DECIDED_ELSEWHERE: &str = "Outcome unknown: this call was left to another process or approver, \
    so it may have run or may yet. Do not repeat it; tell the user.";

const LEFT_TO_OPERATOR: &str = "The run was stopped before this call started, because it could not be stored. \
    An operator may yet let it run. Do not repeat it; tell the user.";

impl Driver<'_> {
    pub(super) async fn finish(mut self, halt: Result<Halt, Failure>) -> Result<Outcome, RunError> {
        let halt = match halt {
            Ok(Halt::Suspended(pending)) => Ok(Halt::Suspended(pending)),
            Ok(Halt::Ended(status, answer)) => self.end(status).await.map(|()| Halt::Ended(status, answer)),
            Err(failure) => Err(self.fail(failure).await),
        };
        // Someone who lost the race for a decision learns no more than one who came too late.
        let lost_race = self.resumed && !self.hold.has_saved;
        let Self { id: run, state: State { caller, conversation, usage, metadata, .. }, .. } = self;
        let (status, answer, pending) = match halt {
            Ok(Halt::Ended(status, answer)) => (status, answer, None),
            Ok(Halt::Suspended(pending)) => (RunStatus::Suspended, None, Some(*pending)),
            Err(failure) => return Err(RunError::new(run, failure, Some(conversation).filter(|_| !lost_race))),
        };
        tracing::debug!(%status, "the run stopped");
        Ok(Outcome { run, owner: caller.actor, metadata, status, answer, usage, pending, conversation })
    }

    /// Stores the end. Failing to is an error only while calls are open, since another process may then run them.
    async fn end(&mut self, status: RunStatus) -> Result<(), Failure> {
        let before = self.state.turn.is_some().then(|| (self.state.conversation.clone(), self.state.turn.clone()));
        self.state.close_turn();
        match (self.store_ended(status).await, before) {
            (Ok(()), _) => Ok(()),
            (Err(failure), Some((conversation, turn))) => {
                (self.state.conversation, self.state.turn) = (conversation, turn);
                self.let_go_of_turn(&failure);
                Err(failure)
            }
            (Err(failure), None) if self.hold.unclaimed => Err(failure),
            (Err(failure), None) => {
                tracing::error!(?failure, "the end of the run could not be stored; it will be listed as unsettled");
                Ok(())
            }
        }
    }

    async fn fail(&mut self, failure: Failure) -> Failure {
        let stored = match failure {
            // The stored run is waiting, or is no longer ours.
            Failure::Approval(_) | Failure::TakenOver => Ok(()),
            // The store has just failed. What it holds is safe, and shows as pending or unsettled.
            Failure::Store(_) if !self.hold.log_failed => Ok(()),
            Failure::Store(_) if !self.state.waits() => self.commit(Phase::Unsettled).await,
            Failure::Store(_) => self.commit(self.state.phase()).await,
            // Someone waited for this run. An outage should not cost them the answer, so it can be settled.
            Failure::Model(_) if self.resumed => self.commit(Phase::Unsettled).await,
            _ => self.end(RunStatus::Failed).await,
        };
        if let Err(failure) = stored {
            tracing::error!(?failure, "the run's failure could not be stored; it will be listed as unsettled");
        }
        self.let_go_of_turn(&failure);
        failure
    }

    /// Closes a turn that the store may still hold open, without claiming that its calls will never run.
    fn let_go_of_turn(&mut self, failure: &Failure) {
        let result = match failure {
            // A commit that failed may have been stored, a run's first one too.
            Failure::Store(_) => ToolResult::new(CallStatus::NotRun, LEFT_TO_OPERATOR),
            _ => ToolResult::new(CallStatus::OutcomeUnknown, DECIDED_ELSEWHERE),
        };
        for (index, slot) in self.state.turn.iter_mut().flat_map(|turn| &mut turn.batch.slots).enumerate() {
            let still_open = match &slot.stage {
                Stage::Ready => false,
                // A denial or a cancellation that was never stored does not stand.
                Stage::Done(result) => {
                    matches!(result.status(), CallStatus::NotApproved | CallStatus::NotRun)
                        && self.hold.open_slots.contains(&index)
                }
                _ => true,
            };
            if still_open {
                slot.stage = Stage::Done(result.clone());
            }
        }
        self.state.close_turn();
    }

    async fn store_ended(&mut self, status: RunStatus) -> Result<(), Failure> {
        self.state.ended = Some(status);
        self.state.settings = Settings::default();
        self.state.grants.clear();
        if self.state.keep_transcript {
            return self.save().await;
        }
        if self.hold.revision == 0 && self.state.unknown_writes.is_empty() {
            return Ok(());
        }
        let transcript = std::mem::replace(&mut self.state.conversation, Conversation::new());
        let stored = self.save().await;
        self.state.conversation = transcript;
        stored
    }
}
