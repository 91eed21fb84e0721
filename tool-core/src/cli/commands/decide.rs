//! The commands that act on one stored run.

use super::follow::{self, Follow};
use crate::agent::Agent;
use crate::cli::Error;
use crate::cli::session::Session;
use crate::turn::{Finding, Verdict};

/// A stored run, as the person who decides it has seen it.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
struct Seen {
    /// The run's id
    run: String,
    /// The digest that was listed with the run
    #[arg(long)]
    digest: String,
}

/// A run that is resumed without its configuration can only fail, so the policy must be there.
async fn resuming_agent(session: &Session) -> Result<Agent, Error> {
    session.load_policy()?;
    deciding_agent(session).await
}

async fn deciding_agent(session: &Session) -> Result<Agent, Error> {
    if session.options.actor().id().is_none() {
        session.terminal.note("the anonymous actor can decide no run; add `--as user` or `--as admin`");
    }
    Ok(session.agent(session.store.open_existing().await?))
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Approve {
    #[command(flatten)]
    seen: Seen,
    /// Deny this call, and approve the others; may be repeated
    #[arg(long, value_name = "CALL_ID")]
    deny: Vec<String>,
    /// What the model is told of the denied calls
    #[arg(long, value_name = "TEXT", requires = "deny")]
    reason: Option<String>,
    #[command(flatten)]
    follow: Follow,
}

impl Approve {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let agent = resuming_agent(session).await?;
        let (approval, reason) = (Verdict::approve(&session.options.overseer()), self.reason.unwrap_or_default());
        let verdict = self.deny.iter().fold(approval, |verdict, call| verdict.denying(call, &reason));
        let run = agent.decide(&self.seen.run, &self.seen.digest, verdict);
        self.follow.to_the_end(session, &agent, run).await
    }
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Deny {
    #[command(flatten)]
    seen: Seen,
    /// What the model is told
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    follow: Follow,
}

impl Deny {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let agent = resuming_agent(session).await?;
        let run = agent.deny(
            &self.seen.run,
            &self.seen.digest,
            &session.options.overseer(),
            &self.reason.unwrap_or_default(),
        );
        self.follow.to_the_end(session, &agent, run).await
    }
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Edit {
    #[command(flatten)]
    seen: Seen,
    /// The waiting call
    #[arg(long, value_name = "CALL_ID")]
    call: String,
    /// All of its new arguments, as a JSON object
    arguments: String,
    #[command(flatten)]
    follow: Follow,
}

impl Edit {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let (agent, editor) = (resuming_agent(session).await?, session.options.overseer());
        let run = agent.edit(&self.seen.run, &self.seen.digest, &editor, &self.call, &self.arguments);
        self.follow.to_the_end(session, &agent, run).await
    }
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Withdraw {
    /// The run's id
    run: String,
}

impl Withdraw {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        session.load_any_policy()?;
        let agent = deciding_agent(session).await?;
        match agent.withdraw(&self.run, &session.options.overseer()).await {
            Ok(outcome) if session.options.json => follow::show_json(&session.terminal, &outcome),
            Ok(_) => {
                session.terminal.line("The run is withdrawn. Its waiting calls did not run, and now cannot.");
                Ok(())
            }
            Err(error) => follow::show_failure(session, &agent, &error).await,
        }
    }
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Settle {
    #[command(flatten)]
    seen: Seen,
    /// Whether the run's unknown writes took effect: applied, not-applied or unknown
    #[arg(long)]
    finding: Finding,
    #[command(flatten)]
    follow: Follow,
}

impl Settle {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let agent = resuming_agent(session).await?;
        let run = agent.settle(&self.seen.run, &self.seen.digest, &session.options.overseer(), self.finding);
        self.follow.to_the_end(session, &agent, run).await
    }
}
