//! What an approver is shown, and the question that follows at a terminal.

use crate::agent::{Agent, CallReceipt, Metadata, PendingRun};
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, DOUBTFUL, TextTable};
use crate::gate::Actor;
use crate::label::Label;
use crate::support::Timestamp;
use crate::turn::{Appears, PendingCall, Verdict};

pub(super) enum TypedAnswer {
    Yes,
    /// With a reason, which may be empty.
    No(String),
    /// An empty line, the end of the input, or Ctrl-C.
    Undecided,
}

pub(super) fn describe_run(pending: &PendingRun) -> TextTable {
    let mut table = TextTable::default();
    table.field("Run", Cell::new(pending.run()));
    table.field("Digest", Cell::new(pending.digest()));
    describe_owner(pending.owner(), pending.tenant(), pending.metadata(), &mut table);
    table.field("Configuration", Cell::new(pending.configuration()));
    let expired = if pending.expires() <= Timestamp::now() { " (expired: it can only be denied)" } else { "" };
    table.field("Expires", Cell::new(format!("{}{expired}", pending.expires().to_rfc3339())));
    table.field("Conversation", Cell::new(conversation(pending.label())));
    if pending.label().is_tainted() {
        let source = pending.tainted_by().unwrap_or("an earlier history");
        table.field(
            "Tainted by",
            Cell::styled(DOUBTFUL, format!("{source}, whose text a third party may have written")),
        );
    }
    pending.calls().iter().for_each(|call| describe_call(call, pending.label(), &mut table));
    pending.released().iter().for_each(|call| describe_released(call, &mut table));
    table
}

pub(super) fn describe_owner(owner: Option<&str>, tenant: Option<&str>, metadata: &Metadata, table: &mut TextTable) {
    table.field("Owner", Cell::new(owner.unwrap_or("anonymous")));
    tenant.into_iter().for_each(|tenant| table.field("Tenant", Cell::new(tenant)));
    metadata.iter().for_each(|(key, value)| table.field("Metadata", Cell::new(format!("{key}={value}"))));
}

fn conversation(label: &Label) -> String {
    let caution = if label.is_public() { "" } else { ", which the model may have copied into the arguments" };
    format!("holds {}{caution}", label.in_plain_words())
}

/// `seen` is the label of the call's conversation.
pub(super) fn describe_call(call: &PendingCall, seen: &Label, table: &mut TextTable) {
    table.field("Call", Cell::styled(DOUBTFUL, call.tool()));
    describe_preview(call.preview(), table);
    table.field("  Arguments", Cell::json(call.arguments()));
    for mark in call.marks() {
        let text = format!("{} is {}", mark.argument, mark.appears.in_plain_words("the owner's"));
        table.field("", cell(text, matches!(mark.appears, Appears::InThirdPartyText(_))));
    }
    for part in call.hidden_parts() {
        table.field("  A third party wrote", cell(format!("in {}: {}", part.argument, part.text), true));
    }
    for fact in call.facts(seen) {
        table.field(&format!("  {}", fact.topic), cell(fact.sentence, fact.is_warning));
    }
    table.field("  Id", Cell::new(call.id()));
}

/// A call that any decision sets off.
fn describe_released(call: &CallReceipt, table: &mut TextTable) {
    let text = format!("{}, whether you approve or deny: it is released already", call.tool);
    table.field("Also runs", Cell::styled(DOUBTFUL, text));
    describe_preview(call.preview.as_deref(), table);
    table.field("  Arguments", Cell::json(&call.arguments));
}

pub(super) fn describe_preview(preview: Option<&str>, table: &mut TextTable) {
    table.lines("  Preview", preview.unwrap_or_default());
}

fn cell(text: String, is_warning: bool) -> Cell {
    if is_warning { Cell::styled(DOUBTFUL, text) } else { Cell::new(text) }
}

/// Shows `subject` and asks. Nothing but a plain yes approves.
pub(super) async fn ask(session: &Session, subject: &TextTable, question: &str) -> TypedAnswer {
    session.terminal.show_aside(subject);
    loop {
        if let Some(answer) = read_answer(session, &prompt(session, question).await).await {
            return answer;
        }
    }
}

/// Shows a suspended run and asks `approver`, who may also give the obvious grants. `None` leaves it pending.
pub(super) async fn ask_verdict(
    session: &Session,
    agent: &Agent,
    pending: &PendingRun,
    approver: &Actor,
) -> Option<Verdict> {
    let (mut subject, mut grants) = (describe_run(pending), Vec::new());
    for grant in pending.calls().iter().filter_map(|call| agent.obvious_grant(pending, call)) {
        if !grants.contains(&grant) {
            subject.field("If you answer a", Cell::styled(DOUBTFUL, grant.warning()));
            grants.push(grant);
        }
    }
    let again = if grants.is_empty() { "" } else { ", a for yes and again" };
    let question = format!("Approve? [y/n{again}, or Enter to leave it pending]");
    session.terminal.show_aside(&subject);
    loop {
        let typed = prompt(session, &question).await;
        if typed == "a" && !grants.is_empty() {
            return Some(grants.into_iter().fold(Verdict::approve(approver), Verdict::and_grant));
        }
        match read_answer(session, &typed).await {
            Some(TypedAnswer::Yes) => return Some(Verdict::approve(approver)),
            Some(TypedAnswer::No(reason)) => return Some(Verdict::deny(approver, &reason)),
            Some(TypedAnswer::Undecided) => return None,
            None => {}
        }
    }
}

async fn prompt(session: &Session, question: &str) -> String {
    session.terminal.ask(question, session.interrupted()).await.unwrap_or_default().to_lowercase()
}

/// `None` if `typed` is not understood, so that the question is put again. After a no, it asks for the reason.
async fn read_answer(session: &Session, typed: &str) -> Option<TypedAnswer> {
    match typed {
        "y" | "yes" => Some(TypedAnswer::Yes),
        "n" | "no" => {
            let reason = session.terminal.ask("Reason (optional):", session.interrupted()).await;
            Some(reason.map_or(TypedAnswer::Undecided, TypedAnswer::No))
        }
        "" => Some(TypedAnswer::Undecided),
        _ => None,
    }
}
