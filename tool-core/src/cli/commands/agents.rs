//! The agent for a command that acts on a stored run.

use crate::agent::Agent;
use crate::cli::Error;
use crate::cli::session::Session;

/// A run that is resumed without its configuration can only fail, so the policy must be there.
pub(super) async fn resuming_agent(session: &Session) -> Result<Agent, Error> {
    session.load_policy()?;
    agent(session).await
}

/// For a command that asks no model.
pub(super) async fn overseeing_agent(session: &Session) -> Result<Agent, Error> {
    session.load_any_policy()?;
    agent(session).await
}

async fn agent(session: &Session) -> Result<Agent, Error> {
    if session.options.actor().id().is_none() {
        session.terminal.note("the anonymous actor can see or decide no run; add `--as user` or `--as admin`");
    }
    Ok(session.agent(session.store.open_existing().await?))
}
