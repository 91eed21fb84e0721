//! The gate around a `rig` model.

use anyhow::{Result, bail};
use rig::DynModel;
use rig::completion::{CompletionRequest, ToolDefinition};
use rig::message::{self, Message, StopReason, ToolResultContent};
use rig::operation::Completion;
use tool_core::{Access, Dialect, ToolCall};

use crate::{Chat, Confirm, decide};

/// Continues `chat` until the model answers. `access` must declare the zone that `model` is in.
pub async fn ask(
    model: &DynModel<Completion>,
    access: &Access,
    chat: &mut Chat<Message>,
    prompt: &str,
    confirm: Confirm,
) -> Result<String> {
    chat.messages.push(Message::user(prompt));
    for _ in 0..16 {
        // Fails, with nothing sent, if the history holds more than this zone may see.
        let offer = access.offer(&chat.class).await?;
        // This dialect has `name`, `description` and `parameters` at the top, as rig's definition does.
        let tools: Vec<ToolDefinition> = serde_json::from_str(offer.declarations(Dialect::OpenAiResponses)?.json())?;
        let reply = model.call(CompletionRequest::from(chat.messages.clone()).tools(tools)).await?;
        if !matches!(reply.stop(), StopReason::Stop | StopReason::ToolUse) {
            bail!("the reply is incomplete, so none of its calls may run");
        }

        let ready = decide(offer.accept(reply.tool_calls().map(gated)).await, access, confirm).await?;
        // Raises the class before any result is in the history.
        let results = ready.run(&mut chat.class).await;

        chat.messages.extend(reply.message());
        if results.is_empty() {
            return Ok(reply.text());
        }
        let answers = reply.tool_calls().zip(results).map(|(call, result)| {
            let content = vec![ToolResultContent::text(result.text())];
            if result.is_error() { call.error_result(content) } else { call.result(content) }
        });
        chat.messages.push(Message::tool_results(answers.collect()));
    }
    bail!("the model was still calling tools after 16 rounds")
}

fn gated(message::ToolCall { id, function, .. }: &message::ToolCall) -> ToolCall {
    // rig holds `{}` for arguments that it could not parse. The gate must see what the model wrote.
    let arguments = function.invalid_arguments.clone().unwrap_or_else(|| function.arguments_value().to_string());
    ToolCall::new(id.wire(), function.name.as_str(), arguments)
}
