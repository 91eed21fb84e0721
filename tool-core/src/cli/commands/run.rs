//! The commands that start or continue a run.

use super::attach::Attach;
use super::follow::Follow;
use crate::agent::{Agent, Finding};
use crate::cli::Error;
use crate::cli::session::Session;
use crate::conversation::Conversation;
use crate::gate::Caller;
use crate::support::UnknownName;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Run {
    /// What to ask the model
    prompt: String,
    /// The system prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// Offer these tools only; this can narrow what the gate allows, never widen it
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tools: Option<Vec<String>>,
    #[command(flatten)]
    attach: Attach,
    #[command(flatten)]
    follow: Follow,
}

impl Run {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        session.load_policy()?;
        let mut caller = Caller::new(session.options.actor()).with_configuration(configuration(session)?);
        let access = session.gate.access(caller.clone())?;
        if let Some(tools) = &self.tools {
            let tools = tools.iter().map(|tool| tool.trim()).filter(|tool| !tool.is_empty());
            for tool in tools.clone() {
                match access.find(tool) {
                    None => session.terminal.warn(UnknownName::new(
                        "tool",
                        tool,
                        session.gate.tools().iter().map(|tool| tool.name()),
                    )),
                    Some(_) if access.decide(tool).is_offered() => {}
                    Some(_) => session.terminal.warn(format!("`{tool}` is {}", access.decide(tool))),
                }
            }
            caller = caller.with_tools(tools);
        }
        let mut conversation = Conversation::new();
        conversation.push_user_with(self.prompt, self.attach.read()?);
        if let Some(system) = self.system {
            conversation = conversation.with_system(system);
        }
        let agent = session.agent(session.store.open().await?);
        self.follow.to_the_end(session, &agent, agent.run(caller, conversation)).await
    }
}

/// The one that was named, else the policy's only one.
fn configuration(session: &Session) -> Result<String, Error> {
    let policy = session.gate.policy();
    match (&session.options.configuration, &policy.configurations().collect::<Vec<_>>()[..]) {
        (Some(name), _) => Ok(name.clone()),
        (None, []) => Err(Error::Failed("the policy has no configuration, so there is no model to ask".to_owned())),
        (None, [only]) if session.options.zone.is_none() => Ok((*only).to_owned()),
        (None, names) => {
            Err(Error::Usage(format!("a run needs `--configuration`; the policy has {}", names.join(", "))))
        }
    }
}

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
    if session.options.actor().id().is_none() {
        session.terminal.note("the anonymous actor can decide no run; add `--as user` or `--as admin`");
    }
    Ok(session.agent(session.store.open_existing().await?))
}

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Approve {
    #[command(flatten)]
    seen: Seen,
    #[command(flatten)]
    follow: Follow,
}

impl Approve {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let agent = resuming_agent(session).await?;
        let run = agent.approve(&self.seen.run, &self.seen.digest, &session.options.actor());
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
        let run =
            agent.deny(&self.seen.run, &self.seen.digest, &session.options.actor(), &self.reason.unwrap_or_default());
        self.follow.to_the_end(session, &agent, run).await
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
        let run = agent.settle(&self.seen.run, &self.seen.digest, &session.options.actor(), self.finding);
        self.follow.to_the_end(session, &agent, run).await
    }
}
