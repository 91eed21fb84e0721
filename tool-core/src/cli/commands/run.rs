//! The command that starts a run.

use std::path::PathBuf;

use super::attach::Attach;
use super::follow::Follow;
use super::grants;
use crate::agent::{Metadata, RunBuilder, Starts};
use crate::cli::Error;
use crate::cli::options::{ACCEPTS_IN_POLICY, key_and_value};
use crate::cli::session::Session;
use crate::conversation::Conversation;
use crate::gate::Caller;
use crate::turn::Grant;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct RunCommand {
    /// What to ask the model
    prompt: String,
    /// Send it as the next message of the actor's thread of this name, which its first message makes
    #[arg(long, value_name = "NAME")]
    thread: Option<String>,
    /// If the thread has had a message with this key, send nothing and show that message's run
    #[arg(long, requires = "thread")]
    key: Option<String>,
    /// Never wait for a person: a call that needs one fails the run
    #[arg(long)]
    unattended: bool,
    #[command(flatten)]
    choices: RunChoices,
    #[command(flatten)]
    attach: Attach,
    #[command(flatten)]
    follow: Follow,
}

impl RunCommand {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        super::check::show_warnings(session, &session.load_policy()?);
        if self.thread.is_some() {
            super::threads::require_owner(session)?;
        }
        let plan = self.choices.plan(session).await?;
        let mut message = plan.conversation();
        message.push_user_with(self.prompt.clone(), self.attach.read()?);
        let agent = session.agent(session.store.open().await?);
        let Some(name) = &self.thread else {
            let run = agent.run(plan.caller.clone(), message);
            return self.follow.to_the_end(session, &agent, self.chosen(&plan, run)).await;
        };
        let run = agent.thread(plan.caller.clone(), name).send(message);
        let run = self.key.iter().fold(run, |run, key| run.with_key(key));
        self.follow.to_the_end(session, &agent, self.chosen(&plan, run)).await
    }

    fn chosen<Kind: Starts>(&self, plan: &RunPlan, run: RunBuilder<Kind>) -> RunBuilder<Kind> {
        plan.applied_to(if self.unattended { run.unattended() } else { run })
    }
}

/// The options that `run` and `chat` share.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct RunChoices {
    /// The system prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// Offer these tools only; this can narrow what the gate allows, never widen it
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tools: Option<Vec<String>>,
    /// Release calls in advance, as {"tool":…,"pinned":{…},"under":{…},"open":[…],"times":…}; may be repeated
    #[arg(long = "grant", value_name = "JSON", value_parser = grants::parse)]
    grants: Vec<Grant>,
    /// A file with a JSON array of such grants
    #[arg(long = "grants", value_name = "FILE")]
    grants_file: Option<PathBuf>,
    /// A note that is stored with the run, and never shown to the model; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    metadata: Vec<(String, String)>,
}

/// What those options come to, under the policy that is loaded.
pub(super) struct RunPlan {
    pub(super) caller: Caller,
    system: Option<String>,
    grants: Vec<Grant>,
    metadata: Metadata,
}

impl RunPlan {
    /// It holds the system prompt, and no message yet.
    pub(super) fn conversation(&self) -> Conversation {
        self.system.iter().fold(Conversation::new(), |conversation, system| conversation.with_system(system))
    }

    pub(super) fn applied_to<Kind: Starts>(&self, run: RunBuilder<Kind>) -> RunBuilder<Kind> {
        let run = self.grants.iter().cloned().fold(run, RunBuilder::with_grant);
        self.metadata.iter().fold(run, |run, (key, value)| run.with_metadata(key, value))
    }
}

impl RunChoices {
    pub(super) async fn plan(&self, session: &Session) -> Result<RunPlan, Error> {
        let caller = Caller::new(session.options.actor()).with_configuration(configuration(session)?);
        let metadata = self.metadata()?;
        let mut caller = caller.with_context(session.context(&metadata).await?);
        session.gate.access(caller.clone())?;
        if let Some(tools) = &self.tools {
            let tools = tools.iter().map(|tool| tool.trim()).filter(|tool| !tool.is_empty());
            caller = caller.with_tools(tools.clone());
            let access = session.gate.access(caller.clone())?;
            for tool in tools.filter(|tool| !access.decide(tool).is_offered()) {
                session.terminal.warn(format!("`{tool}` is {}", access.decide(tool)));
            }
        }
        let mut grants = self.grants.clone();
        if let Some(path) = &self.grants_file {
            grants.extend(grants::read(path)?);
        }
        Ok(RunPlan { caller, system: self.system.clone(), grants, metadata })
    }

    fn metadata(&self) -> Result<Metadata, Error> {
        let mut metadata = Metadata::new();
        for (key, value) in &self.metadata {
            if metadata.insert(key.clone(), value.clone()).is_some() {
                return Err(Error::Usage(format!("`--metadata` gives `{key}` twice")));
            }
        }
        Ok(metadata)
    }
}

/// The one that was named, else the policy's only one.
fn configuration(session: &Session) -> Result<String, Error> {
    if session.options.accepted_tags().next().is_some() {
        return Err(Error::usage(ACCEPTS_IN_POLICY));
    }
    let policy = session.gate.policy();
    let only = policy.only_configuration().filter(|_| session.options.zone.is_none());
    match (session.options.configuration.as_deref().or(only), &policy.configurations().collect::<Vec<_>>()[..]) {
        (Some(name), _) => Ok(name.to_owned()),
        (None, []) => Err(Error::Failed("the policy has no configuration, so there is no model to ask".to_owned())),
        (None, names) => {
            Err(Error::Usage(format!("a run needs `--configuration`; the policy has {}", names.join(", "))))
        }
    }
}
