//! What an approver is shown, and the question that follows at a terminal.

use crate::agent::PendingRun;
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, DOUBTFUL, Table, time};
use crate::gate::turn::PendingCall;
use crate::label::DataClass;
use crate::support::Timestamp;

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
    table.field("Owner", Cell::new(pending.owner().unwrap_or("anonymous")));
    table.field("Configuration", Cell::new(pending.configuration()));
    let expired = if pending.expires() <= Timestamp::now() { " (expired: it can only be denied)" } else { "" };
    table.field("Expires", Cell::new(format!("{}{expired}", time(pending.expires()))));
    table.field("Conversation", Cell::new(conversation(pending.conversation_class())));
    pending.calls().iter().for_each(|call| describe_call(call, &mut table));
    table
}

fn conversation(class: DataClass) -> String {
    match class {
        DataClass::PublicContent => format!("holds {class}"),
        _ => format!("holds {class}, which the model may have copied into the arguments"),
    }
}

pub(super) fn describe_call(call: &PendingCall, table: &mut Table) {
    table.field("Call", Cell::styled(DOUBTFUL, format!("{} ({}, {})", call.tool(), call.effect(), call.class())));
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
