//! What became of a conversation's calls.

use tool_core::{CallStatus, Conversation, Message, ToolCall, ToolResult};

pub fn answered(conversation: &Conversation) -> Vec<(&ToolCall, &ToolResult)> {
    let turns = conversation.messages().iter().filter_map(|message| match message {
        Message::Model(turn) => Some(turn.calls()),
        _ => None,
    });
    turns.flatten().collect()
}

pub fn statuses(conversation: &Conversation) -> Vec<CallStatus> {
    answered(conversation).iter().map(|(_, result)| result.status()).collect()
}
