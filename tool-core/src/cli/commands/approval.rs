//! What an approver is shown, and the question that follows at a terminal.

use crate::agent::{Metadata, PendingRun};
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, DOUBTFUL, Table};
use crate::label::Label;
use crate::support::Timestamp;
use crate::turn::PendingCall;

pub(super) enum Answer {
    Yes,
    /// With a reason, which may be empty.
    No(String),
    /// An empty line, the end of the input, or Ctrl-C.
    Undecided,
}

pub(super) fn describe_run(pending: &PendingRun) -> Table {
    let mut table = Table::default();
    table.field("Run", Cell::new(pending.run()));
    table.field("Digest", Cell::new(pending.digest()));
    describe_owner(pending.owner(), pending.tenant(), pending.metadata(), &mut table);
    table.field("Configuration", Cell::new(pending.configuration()));
    let expired = if pending.expires() <= Timestamp::now() { " (expired: it can only be denied)" } else { "" };
    table.field("Expires", Cell::new(format!("{}{expired}", pending.expires().to_rfc3339())));
    table.field("Conversation", Cell::new(conversation(pending.label())));
    if pending.label().is_tainted() {
        let source = pending.tainted_by().map_or("an earlier history".to_owned(), |source| format!("`{source}`"));
        table.field(
            "Tainted by",
            Cell::styled(DOUBTFUL, format!("{source}, whose text a third party may have written")),
        );
    }
    pending.calls().iter().for_each(|call| describe_call(call, &mut table));
    table
}

pub(super) fn describe_owner(owner: Option<&str>, tenant: Option<&str>, metadata: &Metadata, table: &mut Table) {
    table.field("Owner", Cell::new(owner.unwrap_or("anonymous")));
    tenant.into_iter().for_each(|tenant| table.field("Tenant", Cell::new(tenant)));
    metadata.iter().for_each(|(key, value)| table.field("Metadata", Cell::new(format!("{key}={value}"))));
}

fn conversation(label: &Label) -> String {
    let tags: String = label.tags().map(|tag| format!(" and `{tag}`")).collect();
    let caution = if label.is_public() { "" } else { ", which the model may have copied into the arguments" };
    format!("holds {}{tags}{caution}", label.class())
}

pub(super) fn describe_call(call: &PendingCall, table: &mut Table) {
    table.field("Call", Cell::styled(DOUBTFUL, format!("{} ({}, {})", call.tool(), call.effect(), call.class())));
    table.field("  Id", Cell::new(call.id()));
    table.field("  Waits because", Cell::new(call.reason()));
    if let Some(zone) = call.sends_to() {
        table.field("  Sends to", Cell::styled(DOUBTFUL, format!("a party in {zone}, which gets the arguments")));
    }
    table.field("  Arguments", Cell::json(call.arguments()));
    for (index, line) in call.preview().unwrap_or_default().lines().enumerate() {
        table.field(if index == 0 { "  Preview" } else { "" }, Cell::new(line));
    }
}

/// Shows `subject` and asks. Nothing but a plain yes approves.
pub(super) async fn ask(session: &Session, subject: &Table, question: &str) -> Answer {
    let ask = |question| session.terminal.ask(question, session.interrupted());
    session.terminal.show_aside(subject);
    loop {
        match ask(question).await.unwrap_or_default().to_lowercase().as_str() {
            "y" | "yes" => return Answer::Yes,
            "n" | "no" => return ask("Reason (optional):").await.map_or(Answer::Undecided, Answer::No),
            "" => return Answer::Undecided,
            _ => {}
        }
    }
}
