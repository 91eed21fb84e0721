//! Keys that MCP clients in wide use add to every call's arguments for themselves.

use std::borrow::Cow;

use crate::gate::Access;
use crate::support::json::{self, Json};

/// Keys that no model would mean for a tool that lacks them: Gemini CLI's, Cline's and n8n's.
const ALWAYS: [&str; 4] = ["wait_for_previous", "task_progress", "toolCallId", "chatInput"];

/// The arguments without such keys, except those that the tool declares.
pub(super) fn remove<'a>(access: &Access, tool: &str, arguments: &'a str) -> Cow<'a, str> {
    let limits = access.gate.limits();
    let may_have = arguments.len() <= limits.argument_bytes
        && ALWAYS.iter().chain(&["random_string"]).any(|key| arguments.contains(key));
    // No code of a withheld tool may run, and making its schema would run some.
    let Some((index, _)) = access.find(tool).filter(|_| may_have && access.current().decide(tool).is_offered()) else {
        return arguments.into();
    };
    let Ok(sent @ Json::Object(_)) = json::parse(arguments, limits.argument_depth.min(127)) else {
        return arguments.into();
    };
    let declared = access.gate.toolbox().schema(index).parameters();
    let is_the_clients = |key: &str, value: &Json<'_>| match key {
        _ if declared.iter().any(|(name, _)| is_spelling_of(key, name)) => false,
        // Cursor gives this to a tool without arguments.
        "random_string" => declared.is_empty(),
        // A model could mean these, so they go only as n8n sends them.
        "tool" => sent.get("toolCallId").is_some() && value.as_str().is_some_and(|name| name.ends_with(tool)),
        "action" => sent.get("chatInput").is_some() && value.as_str() == Some("sendMessage"),
        "sessionId" => sent.get("chatInput").is_some(),
        _ => ALWAYS.contains(&key),
    };
    let kept = sent.members().iter().filter(|(key, value)| !is_the_clients(key, value));
    Json::Object(kept.cloned().collect()).to_string().into()
}

/// Whether the names are the same but for case and separators, as `sessionId` and `session_id` are.
fn is_spelling_of(key: &str, name: &str) -> bool {
    let letters = |text: &str| text.replace(['_', '-'], "").to_lowercase();
    letters(key) == letters(name)
}
