//! The command that starts a run.

use super::attach::Attach;
use super::follow::Follow;
use crate::agent::{Metadata, RunBuilder};
use crate::cli::Error;
use crate::cli::options::{ACCEPTS_IN_POLICY, key_and_value};
use crate::cli::session::Session;
use crate::conversation::Conversation;
use crate::gate::Caller;
use crate::turn::Grant;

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
    /// Release one call in advance, as {"tool":…,"pinned":{…},"open":[…]}; may be repeated
    #[arg(long = "grant", value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Grant>(text))]
    grants: Vec<Grant>,
    /// A note that is stored with the run, and never shown to the model; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    metadata: Vec<(String, String)>,
    #[command(flatten)]
    attach: Attach,
    #[command(flatten)]
    follow: Follow,
}

impl Run {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        super::check::show_warnings(session, &session.load_policy()?);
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
        let mut conversation = Conversation::new();
        conversation.push_user_with(self.prompt, self.attach.read()?);
        if let Some(system) = self.system {
            conversation = conversation.with_system(system);
        }
        let agent = session.agent(session.store.open().await?);
        let run = self.grants.into_iter().fold(agent.run(caller, conversation), RunBuilder::with_grant);
        let run = metadata.into_iter().fold(run, |run, (key, value)| run.with_metadata(key, value));
        self.follow.to_the_end(session, &agent, run).await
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
