//! Gated calls and turns with the default features, on no executor but `block_on`.

mod audit;
mod author_code;
mod conversations;
mod failures;
mod flows;
mod nested;
mod nested_bounds;
mod outputs;
mod policy_changes;
mod turns;

use tool_core::testing::block_on;
use tool_core::{Access, ConversationClass, ToolCall, ToolResult, Turn};

fn call(access: &Access, name: &str, arguments: &str) -> ToolResult {
    block_on(access.call(name, arguments, &mut ConversationClass::new()))
}

fn accept(access: &Access, calls: &[(&str, &str)]) -> Turn {
    let offer = block_on(access.offer(&ConversationClass::new())).unwrap();
    block_on(offer.accept(calls.iter().map(|(name, arguments)| ToolCall::new("same id", *name, *arguments))))
}
