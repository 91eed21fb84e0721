//! The gate around `genai`.

use anyhow::{Result, bail};
use genai::chat::{ChatMessage, ChatRequest, StopReason, Tool, ToolResponse};
use genai::{Client, ModelSpec};
use tool_core::{Access, DeclaredTool, Dialect, ToolCall};

use crate::{Chat, Confirm, decide};

/// Continues `chat` until the model answers. `access` must declare the zone that `model` is in.
pub async fn ask(
    client: &Client,
    model: &ModelSpec,
    access: &Access,
    chat: &mut Chat<ChatMessage>,
    prompt: &str,
    confirm: Confirm,
) -> Result<String> {
    chat.messages.push(ChatMessage::user(prompt));
    for _ in 0..16 {
        // Fails, with nothing sent, if the history holds more than this zone may see.
        let offer = access.offer(&chat.class).await?;
        let tools: Vec<Tool> = offer.declarations(Dialect::OpenAiChat)?.tools().into_iter().map(declared).collect();
        let mut request = ChatRequest::new(chat.messages.clone());
        request.tools = (!tools.is_empty()).then_some(tools);
        let reply = client.exec_chat(model.clone(), request, None).await?;
        if !matches!(reply.stop_reason, Some(StopReason::Completed(_) | StopReason::ToolCall(_))) {
            bail!("the reply is incomplete, so none of its calls may run");
        }

        let calls = reply.tool_calls();
        let gated = calls.iter().map(|call| ToolCall::new(&call.call_id, &call.fn_name, call.fn_arguments.to_string()));
        let ready = decide(offer.accept(gated).await, access, confirm).await?;
        // Raises the class before any result is in the history.
        let results = ready.run(&mut chat.class).await;

        chat.messages.push(ChatMessage::assistant(reply.content.clone()));
        if calls.is_empty() {
            return Ok(reply.texts().concat());
        }
        for (call, result) in calls.into_iter().zip(results) {
            chat.messages.push(ToolResponse::from_tool_call(call, result.text()).into());
        }
    }
    bail!("the model was still calling tools after 16 rounds")
}

fn declared(tool: DeclaredTool) -> Tool {
    Tool::new(tool.name).with_description(tool.description).with_schema(tool.schema)
}
