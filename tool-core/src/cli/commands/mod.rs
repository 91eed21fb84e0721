//! The commands. A doc comment here is the command's line in `--help`.

mod agents;
mod approval;
mod attach;
mod call;
mod chat;
mod check;
mod console;
mod decide;
mod explain;
mod flows;
mod follow;
mod grants;
mod list;
mod lock;
mod mcp;
mod receipt;
mod report;
mod run;
mod schema;
mod serving;
mod settle;
mod stamp;
mod stored;
mod threads;
mod upstream;
mod work;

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
    /// Show what a model is offered, why not the rest, and where outputs can go
    Explain(explain::Explain),
    /// Make one gated call
    Call(call::CallCommand),
    /// Give a prompt to a model, and run its calls through the gate
    Run(run::RunCommand),
    /// Talk to a model at the terminal, in a thread
    Chat(chat::ChatCommand),
    /// List the actor's threads, newest first
    Threads(threads::ListThreads),
    /// Show, stop or delete one of the actor's threads
    Thread(threads::OneThread),
    /// Continue the runs that a process has left, of every tenant
    Work(work::Work),
    /// List the runs that wait for approval
    Pending(stored::Selection),
    /// Release a pending run's calls, and continue it
    Approve(decide::Approve),
    /// Refuse a pending run's calls, and continue it
    Deny(decide::Deny),
    /// Give a waiting call other arguments, with which it waits again
    Edit(decide::EditCommand),
    /// End a pending run, so that its calls can never be approved
    Withdraw(decide::Withdraw),
    /// Show who released each of a run's calls, and how it ended
    Receipt(receipt::ShowReceipt),
    /// List the grants that can still release calls in a run or its thread
    Grants(grants::ListGrants),
    /// Take one of those grants back
    Revoke(grants::Revoke),
    /// List the runs that were left midway, or have a write whose outcome is unknown
    Unsettled(stored::Selection),
    /// Record what became of an unsettled run's writes, and continue it or give it up
    Settle(settle::Settle),
    /// Serve the review page, on which runs are decided and settled in a browser
    Console(console::ConsoleCommand),
    /// Delete old runs and threads, pending ones included
    Purge(stored::Purge),
    /// Validate the policy file, and warn of what may not be meant
    Check(check::CheckCommand),
    /// Write a zone for each provider that has none
    Stamp(stamp::StampCommand),
    /// Show what each configuration loses under `enforce`, and how often that was called
    Report(report::Report),
    /// Print a JSON Schema of the policy file, for editors
    PolicySchema,
    /// Record each tool's class and output in a lock file, or check that file
    Lock(lock::LockCommand),
    /// Serve the tools to an MCP client
    Mcp(mcp::Mcp),
    /// Pin the tools of other people's MCP servers, and compare the servers with that
    #[command(subcommand)]
    Upstream(upstream::UpstreamCommand),
}

impl Command {
    pub(super) async fn run<App>(self, session: &Session, registry: &'static Registry<App>) -> Result<(), Error> {
        match self {
            Self::List => list::run(session),
            Self::Schema(command) => command.run(session).await,
            Self::Explain(command) => command.run(session).await,
            Self::Call(command) => command.run(session).await,
            Self::Run(command) => command.run(session).await,
            Self::Chat(command) => command.run(session).await,
            Self::Threads(command) => command.run(session).await,
            Self::Thread(command) => command.run(session).await,
            Self::Work(command) => command.run(session).await,
            Self::Pending(selection) => stored::pending(session, selection).await,
            Self::Approve(command) => command.run(session).await,
            Self::Deny(command) => command.run(session).await,
            Self::Edit(command) => command.run(session).await,
            Self::Withdraw(command) => command.run(session).await,
            Self::Receipt(command) => command.run(session).await,
            Self::Grants(command) => command.run(session).await,
            Self::Revoke(command) => command.run(session).await,
            Self::Unsettled(selection) => stored::unsettled(session, selection).await,
            Self::Settle(command) => command.run(session).await,
            Self::Console(command) => command.run(session).await,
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
            Self::Upstream(command) => command.run(session).await,
        }
    }
}
