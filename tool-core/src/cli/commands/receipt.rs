//! The command that shows who released each of a run's calls, and how it ended.

use super::agents::overseeing_agent;
use super::approval;
use crate::agent::{CallReceipt, CallState, Receipt, ReleasedBy};
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, Terminal, TextTable};
use crate::gate::Actor;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct ShowReceipt {
    /// The run's id
    run: String,
}

impl ShowReceipt {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let agent = overseeing_agent(session).await?;
        let receipt = agent.receipt(&self.run, &session.options.overseer()).await?;
        let receipt = receipt.ok_or_else(|| no_such_run(&self.run))?;
        if session.options.json {
            return session.terminal.json(&receipt);
        }
        let mut table = TextTable::default();
        table.field("Run", Cell::new(&receipt.run));
        approval::describe_owner(receipt.owner.id(), receipt.owner.tenant(), &receipt.metadata, &mut table);
        receipt.thread.iter().for_each(|thread| table.field("Thread", Cell::new(thread)));
        table.field("Status", Cell::new(receipt.status));
        receipt.calls.iter().for_each(|call| describe_call("Call", call, &mut table));
        session.terminal.table(&table);
        Ok(())
    }
}

pub(super) fn no_such_run(run: &str) -> Error {
    Error::Failed(format!("this actor sees no stored run {run:?}"))
}

pub(super) fn name_of(actor: &Actor) -> &str {
    actor.id().unwrap_or("anonymous")
}

pub(super) fn describe_call(heading: &str, call: &CallReceipt, table: &mut TextTable) {
    table.field(heading, Cell::new(format!("{}, which {}", call.tool, in_words(&call.state))));
    table.field("  Id", Cell::new(&call.id));
    table.field("  Arguments", Cell::json(&call.arguments));
    approval::describe_preview(call.preview.as_deref(), table);
    if !call.calls.is_empty() {
        table.field("  Includes", Cell::new(call.calls.join(", ")));
    }
    for edit in &call.edits {
        table.field("  Edited by", Cell::new(name_of(&edit.by)));
        table.field("    From", Cell::json(&edit.before));
    }
    let releaser = call.released_by.as_ref().map(|released_by| match released_by {
        ReleasedBy::Person(person) => name_of(person).to_owned(),
        ReleasedBy::Rule => "its tool's rule".to_owned(),
        ReleasedBy::Grant(Some(giver)) => format!("a grant from {}", name_of(giver)),
        ReleasedBy::Grant(None) => "a grant from the application".to_owned(),
    });
    releaser.into_iter().for_each(|releaser| table.field("  Released by", Cell::new(releaser)));
}

/// Names each call that was released and is not known to have run.
pub(super) fn warn_of_calls_that_did_not_run(terminal: &Terminal, receipt: &Receipt) {
    for call in &receipt.calls {
        if matches!(call.state, CallState::NotBegun | CallState::Unknown | CallState::CalledOff { .. }) {
            terminal.warn(format!("in run {}, `{}` {}", receipt.run, call.tool, in_words(&call.state)));
        }
    }
}

/// What follows the tool's name.
fn in_words(state: &CallState) -> String {
    match state {
        CallState::Waits => "waits for a person".to_owned(),
        CallState::WaitsAgain => "waits again, since its release lapsed".to_owned(),
        CallState::NotBegun => "is released, and has not begun".to_owned(),
        CallState::Running => "has begun, and has no result".to_owned(),
        CallState::Ran { status } => format!("ran, and ended as {status}"),
        CallState::Unknown => "may have taken effect, and must be settled".to_owned(),
        CallState::Settled { by, finding } => format!("was settled as {finding} by {}", name_of(by)),
        CallState::CalledOff { by, why } => {
            format!("was called off by {} ({why})", by.as_ref().map_or("the gate", name_of))
        }
        CallState::Denied { by, reason } if reason.is_empty() => format!("was denied by {}", name_of(by)),
        CallState::Denied { by, reason } => format!("was denied by {}: {reason}", name_of(by)),
        CallState::Withdrawn { by } => format!("was withdrawn by {}", name_of(by)),
        CallState::Unreleased => "was never released".to_owned(),
    }
}
