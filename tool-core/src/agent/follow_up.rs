//! Continuing a chat that is known only by the id of its last run.

use super::{Agent, Failure, RunError};
use crate::conversation::Conversation;
use crate::gate::Actor;

impl Agent {
    /// The conversation to continue after a stored run of `owner`'s. If the run still waits, it is
    /// [withdrawn](Self::withdraw) first, so that its calls can never be approved behind the chat's back.
    ///
    /// There is none if the run is someone else's, is still going or was left midway, or ended without
    /// [`with_transcripts`](Self::with_transcripts).
    pub async fn follow_up(&self, run: &str, owner: &Actor) -> Result<Option<Conversation>, RunError> {
        let loaded = self.load::<Conversation>(run, owner).await;
        let loaded = loaded.map_err(|error| RunError::new(run.to_owned(), Failure::Store(error), None))?;
        let Some((_, state)) = loaded.filter(|(_, state)| state.caller.actor.identity() == owner.identity()) else {
            return Ok(None);
        };
        if !state.waits() {
            return Ok((state.ended.is_some() && state.keep_transcript).then_some(state.conversation));
        }
        match self.withdraw(run, owner).detached().await {
            Ok(outcome) => Ok(Some(outcome.into_conversation())),
            // Someone decided it meanwhile.
            Err(error) if matches!(error.failure(), Failure::Approval(_) | Failure::TakenOver) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
