//! The form that asks a person for approval, and their answer.

use rmcp::ErrorData;
use rmcp::model::{
    ClientCapabilities, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
    FormElicitationCapability,
};
use serde_json::{Value, json};

use super::history::UNSEEN;
use crate::gate::Reason;
use crate::label::Label;
use crate::support::escape;
use crate::turn::{PendingCall, PendingTurn};

/// `incomplete` says that the conversation may hold more than its label shows.
pub(super) fn question(turn: &PendingTurn, incomplete: bool) -> serde_json::Result<ElicitRequest> {
    // Some clients accept a form without fields on their own, so a yes takes a ticked box.
    let requested_schema = serde_json::from_value(json!({
        "type": "object",
        "properties": {
            "approve": { "type": "boolean", "title": "Run this call", "default": false },
            "reason": { "type": "string", "title": "If not, why (the model reads this)" },
        },
        "required": ["approve"],
    }))?;
    let message = turn.calls().map(|call| describe(call, turn, incomplete)).collect();
    Ok(ElicitRequest::new(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema }))
}

/// What revision 2026-07-28 answers to a client that cannot be asked.
pub(super) fn lacks_forms() -> ErrorData {
    let mut required = ClientCapabilities::default();
    required.elicitation = Some(ElicitationCapability::new().with_form(FormElicitationCapability::default()));
    ErrorData::missing_required_client_capability(required)
}

/// Anything but a plain yes is a no, with the reason if one was given.
pub(super) fn verdict(answer: &ElicitResult) -> Result<(), &str> {
    let field = |name| answer.content.as_ref()?.get(name);
    if answer.action == ElicitationAction::Accept && field("approve") == Some(&Value::Bool(true)) {
        return Ok(());
    }
    Err(field("reason").and_then(Value::as_str).unwrap_or_default())
}

/// The arguments are shown whole, on one line. The preview is quoted, so it cannot pass for our words.
fn describe(call: &PendingCall, turn: &PendingTurn, incomplete: bool) -> String {
    let mut text = format!("Run {}?", call.tool());
    text.extend(call.facts(turn.label()).iter().map(|fact| format!(" {}", escape::line(&fact.sentence))));
    text += &format!("\n\n{}", describe_label(turn.label(), incomplete));
    match turn.tainted_by() {
        // Most sessions start so, and it is worth saying only where it matters.
        Some(UNSEEN) if call.reason() != Reason::Tainted && call.sends_to().is_none() => {}
        Some(UNSEEN) => text += "\n\nThe model may be following a third party.",
        Some(source) => {
            text += &format!(
                "\n\nThe model has read text from {}, so it may be following a third party.",
                escape::line(source)
            )
        }
        None => {}
    }
    text += &format!("\n\nArguments: {}", escape::line(&escape::json(call.arguments())));
    if let Some(preview) = call.preview() {
        text.push_str("\n\nThe tool's preview:");
        text.extend(preview.lines().map(|line| format!("\n> {}", escape::json(line))));
    }
    text
}

/// What the model could have copied into the arguments.
fn describe_label(label: &Label, incomplete: bool) -> String {
    let mut text = format!("From this server, the conversation may hold {}.", escape::line(&label.in_plain_words()));
    if incomplete {
        text += " That may be incomplete: this server cannot see all that the model has read.";
    }
    text
}
