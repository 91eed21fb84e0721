//! The commands that decide a waiting run.

use super::agents::{overseeing_agent, resuming_agent};
use super::follow::{self, Follow};
use super::grants;
use crate::cli::Error;
use crate::cli::session::Session;
use crate::turn::{Grant, Verdict};

/// A stored run, as the person who decides it has seen it.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Seen {
    /// The run's id
    pub(super) run: String,
    /// The digest that was listed with the run
    #[arg(long)]
    pub(super) digest: String,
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
    /// Also release later calls like an approved one, as {"tool":…,"times":…,"lasts":"thread",…}; may be repeated
    #[arg(long = "grant", value_name = "JSON", value_parser = grants::parse)]
    grants: Vec<Grant>,
    #[command(flatten)]
    follow: Follow,
}

impl Approve {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let agent = resuming_agent(session).await?;
        let (approval, reason) = (Verdict::approve(&session.options.overseer()), self.reason.unwrap_or_default());
        let verdict = self.deny.iter().fold(approval, |verdict, call| verdict.denying(call, &reason));
        self.grants.iter().for_each(|grant| session.terminal.warn(grant.warning()));
        let verdict = self.grants.into_iter().fold(verdict, Verdict::and_grant);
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
pub(in crate::cli) struct EditCommand {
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

impl EditCommand {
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
        let agent = overseeing_agent(session).await?;
        match agent.withdraw(&self.run, &session.options.overseer()).await {
            Ok(outcome) if session.options.json => follow::show_json(&session.terminal, &outcome),
            Ok(_) => {
                session.terminal.line("The run is withdrawn. Its open calls did not run, and now cannot.");
                Ok(())
            }
            Err(error) => follow::show_failure(session, &agent, &error).await,
        }
    }
}
