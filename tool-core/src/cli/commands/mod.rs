//! The commands. A doc comment here is the command's line in `--help`.

mod approval;
mod attach;
mod call;
mod check;
mod explain;
mod follow;
mod list;
mod lock;
mod mcp;
mod report;
mod run;
mod schema;
mod stamp;
mod stored;

use super::Error;
use super::session::Session;
use crate::policy_file::PolicyFile;
use crate::registry::Registry;

#[derive(Debug, Clone, clap::Subcommand)]
pub(super) enum Command {
    /// List every tool with its group, class and effect
    List,
    /// Print the tools' declarations as a request's `tools` array
    Schema(schema::Schema),
    /// Show what a model is offered, and why not the rest
    Explain,
    /// Make one gated call
    Call(call::Call),
    /// Give a prompt to a model, and run its calls through the gate
    Run(run::Run),
    /// List the runs that wait for approval
    Pending,
    /// Release a pending run's calls, and continue it
    Approve(run::Approve),
    /// Refuse a pending run's calls, and continue it
    Deny(run::Deny),
    /// List the runs that were left midway, or have a write whose outcome is unknown
    Unsettled,
    /// Record what became of an unsettled run's writes, and continue it
    Settle(run::Settle),
    /// Delete old runs, pending ones included
    Purge(stored::Purge),
    /// Validate the policy file, and warn of what may not be meant
    Check(check::Check),
    /// Write a zone for each provider that has none
    Stamp(stamp::Stamp),
    /// Show what each configuration loses under `enforce`, and how often that was called
    Report(report::Report),
    /// Print a JSON Schema of the policy file, for editors
    PolicySchema,
    /// Record each tool's class and output in a lock file, or check that file
    Lock(lock::Lock),
    /// Serve the tools to an MCP client
    Mcp(mcp::Mcp),
}

impl Command {
    pub(super) async fn run<App>(self, session: &Session, registry: &'static Registry<App>) -> Result<(), Error> {
        match self {
            Self::List => list::run(session),
            Self::Schema(command) => command.run(session),
            Self::Explain => explain::run(session),
            Self::Call(command) => command.run(session).await,
            Self::Run(command) => command.run(session).await,
            Self::Pending => stored::pending(session).await,
            Self::Approve(command) => command.run(session).await,
            Self::Deny(command) => command.run(session).await,
            Self::Unsettled => stored::unsettled(session).await,
            Self::Settle(command) => command.run(session).await,
            Self::Purge(command) => command.run(session).await,
            Self::Check(command) => command.run(session),
            Self::Stamp(command) => command.run(session, registry),
            Self::Report(command) => command.run(session).await,
            Self::PolicySchema => {
                PolicyFile::SCHEMA.lines().for_each(|line| session.terminal.line(line));
                Ok(())
            }
            Self::Lock(command) => command.run(session, registry),
            Self::Mcp(command) => command.run(session).await,
        }
    }
}
