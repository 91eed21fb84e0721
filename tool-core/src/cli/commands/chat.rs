//! The command that sends each line from the terminal to a thread.

use super::follow::{self, Follow};
use super::run::RunChoices;
use crate::agent::{Agent, PendingRun};
use crate::cli::Error;
use crate::cli::session::Session;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct ChatCommand {
    /// The actor's thread, which its first message makes
    name: String,
    #[command(flatten)]
    choices: RunChoices,
    #[command(flatten)]
    follow: Follow,
}

impl ChatCommand {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        super::threads::require_owner(session)?;
        // With nobody to ask, each line would withdraw the calls of the line before.
        if !session.terminal.is_interactive() {
            return Err(Error::usage("`chat` needs a terminal; a script sends a message with `run --thread NAME`"));
        }
        super::check::show_warnings(session, &session.load_policy()?);
        let caller = self.choices.plan(session).await?.caller;
        let agent = session.agent(session.store.open().await?);
        session.terminal.note("each line is a message; Ctrl-D leaves, and the thread stays");
        if let Some(pending) = agent.thread(caller, &self.name).read().await?.pending() {
            session.terminal.report(self.ask_again(session, &agent, pending).await);
        }
        while !session.was_interrupted()
            && let Some(text) = session.terminal.read_line(">", session.interrupted()).await
        {
            if !text.is_empty() {
                session.terminal.report(self.send(session, &agent, text).await);
            }
        }
        Ok(())
    }

    /// The first message would withdraw what was left waiting, so the person is asked about it before.
    async fn ask_again(&self, session: &Session, agent: &Agent, pending: &PendingRun) -> Result<(), Error> {
        if let Some(decided) = follow::decide(session, agent, pending).await? {
            return self.follow.to_the_end(session, agent, decided).await;
        }
        follow::show_how_to_decide(&session.terminal, pending);
        Ok(())
    }

    /// A chat may stand for days, so each message gets the policy, the context and the grants of its moment.
    async fn send(&self, session: &Session, agent: &Agent, text: String) -> Result<(), Error> {
        session.load_policy()?;
        let plan = self.choices.plan(session).await?;
        let mut message = plan.conversation();
        message.push_user(text);
        let run = agent.thread(plan.caller.clone(), &self.name).send(message);
        self.follow.to_the_end(session, agent, plan.applied_to(run)).await
    }
}
