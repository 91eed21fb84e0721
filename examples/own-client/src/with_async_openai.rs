//! The gate around `async-openai`.

use anyhow::{Context, Result, bail};
use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::types::chat::{
    ChatCompletionMessageToolCalls as Calls, ChatCompletionRequestAssistantMessage as AssistantMessage,
    ChatCompletionRequestMessage as Message, ChatCompletionRequestToolMessage as ToolMessage,
    CreateChatCompletionRequest, FinishReason,
};
use tool_core::{Access, Dialect, ToolCall};

use crate::{Chat, Confirm, decide};

/// Continues `chat` until the model answers. `access` must declare the zone that `client` sends to.
pub async fn ask(
    client: &Client<OpenAIConfig>,
    model: &str,
    access: &Access,
    chat: &mut Chat<Message>,
    prompt: &str,
    confirm: Confirm,
) -> Result<String> {
    chat.messages.push(Message::User(prompt.into()));
    for _ in 0..16 {
        // Fails, with nothing sent, if the history holds more than this zone may see.
        let offer = access.offer(&chat.class).await?;
        let tools = offer.declarations(Dialect::OpenAiChat)?;
        let request = CreateChatCompletionRequest {
            model: model.to_owned(),
            messages: chat.messages.clone(),
            tools: (!tools.is_empty()).then(|| serde_json::from_str(tools.json())).transpose()?,
            ..Default::default()
        };
        let choice = client.chat().create(request).await?.choices.pop().context("the reply has no choice")?;
        if !matches!(choice.finish_reason, Some(FinishReason::Stop | FinishReason::ToolCalls)) {
            bail!("the reply is incomplete, so none of its calls may run");
        }

        let (text, tool_calls) = (choice.message.content, choice.message.tool_calls);
        let calls = tool_calls.iter().flatten().map(|call| match call {
            Calls::Function(call) => Ok(ToolCall::new(&call.id, &call.function.name, &call.function.arguments)),
            Calls::Custom(_) => bail!("the model called a custom tool, and none was offered"),
        });
        let calls: Vec<ToolCall> = calls.collect::<Result<_>>()?;
        let ready = decide(offer.accept(calls.clone()).await, access, confirm).await?;
        // Raises the class before any result is in the history.
        let results = ready.run(&mut chat.class).await;

        let content = text.clone().map(Into::into);
        chat.messages.push(AssistantMessage { content, tool_calls, ..Default::default() }.into());
        if calls.is_empty() {
            return Ok(text.unwrap_or_default());
        }
        for (call, result) in calls.iter().zip(results) {
            chat.messages.push(ToolMessage { tool_call_id: call.id().into(), content: result.text().into() }.into());
        }
    }
    bail!("the model was still calling tools after 16 rounds")
}
