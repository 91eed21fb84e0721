//! The gate inside `rig`'s own agent: a hook checks each send, and each tool's body is the gate.

use std::sync::Arc;

use anyhow::Result;
use rig::agent::{
    AgentBuilder, AgentHook, CompletionCallAction, CompletionCallEvent, HookContext, OutcomeAction, OutcomeEvent,
    RequestPatch, RunSettled,
};
use rig::message::{Message, StopReason, ToolName};
use rig::tool::server::ToolServerHandle;
use rig::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use tokio::sync::Mutex;
use tool_core::{Access, Dialect, Offer, ToolCall};

use crate::{Chat, Confirm, decide};

/// Continues `chat` until the model answers. `access` must declare the zone of the agent's model.
///
/// It builds the agent anew, because rig's runs share their agent's tools and these belong to one caller.
pub async fn ask(
    agent: AgentBuilder,
    access: &Access,
    chat: &mut Chat<Message>,
    prompt: &str,
    confirm: Confirm,
) -> Result<String> {
    let agent = agent.build();
    let state = State { chat: chat.clone(), offer: None, refusal: None };
    let gated = Arc::new(Gated { access: access.clone(), confirm, state: Mutex::new(state) });
    let hook = GateHook { gated: gated.clone(), tools: agent.tool_server_handle().clone() };
    let response = agent.prompt(prompt).history(chat.messages.clone()).max_turns(16).add_hook(hook).await;

    let mut state = gated.state.lock().await;
    *chat = std::mem::take(&mut state.chat);
    match state.refusal.take() {
        Some(refusal) => Err(refusal),
        None => Ok(response?.output()),
    }
}

struct Gated {
    access: Access,
    confirm: Confirm,
    state: Mutex<State>,
}

struct State {
    chat: Chat<Message>,
    /// What went with the last send. Without it no call runs.
    offer: Option<Offer>,
    /// Why a send was stopped. rig itself would pass on only the text.
    refusal: Option<anyhow::Error>,
}

impl Gated {
    async fn call(&self, call: ToolCall) -> Result<ToolOutput, ToolExecutionError> {
        let State { chat, offer, .. } = &mut *self.state.lock().await;
        let offer = offer.as_ref().ok_or_else(|| ToolExecutionError::other("Not run: the reply is incomplete."))?;
        let ready = decide(offer.accept([call]).await, &self.access, self.confirm).await;
        // Raises the class before rig has the result.
        let results = ready.map_err(|error| ToolExecutionError::other(error.to_string()))?.run(&mut chat.class).await;
        match &results[0] {
            failed if failed.is_error() => Err(ToolExecutionError::other(failed.text())),
            result => Ok(ToolOutput::text(result.text())),
        }
    }
}

struct GateHook {
    gated: Arc<Gated>,
    tools: ToolServerHandle,
}

impl GateHook {
    /// Hands rig the offered tools, and hides all others. Fails if the history holds more than this zone may see.
    async fn offer(&self, state: &mut State) -> Result<RequestPatch> {
        let offer = self.gated.access.offer(&state.chat.class).await?;
        let declared = offer.declarations(Dialect::OpenAiChat)?.tools();
        let only_these = RequestPatch::new().active_tools(declared.iter().map(|tool| &tool.name));
        for tool in declared {
            let (gated, name) = (self.gated.clone(), ToolName::new(tool.name.clone())?);
            self.tools.add_dynamic_tool(DynamicTool::new(name, tool.description, tool.schema, move |arguments| {
                let (gated, call) = (gated.clone(), ToolCall::new("", &tool.name, arguments.to_string()));
                Box::pin(async move { gated.call(call).await })
            }));
        }
        state.offer = Some(offer);
        Ok(only_these)
    }
}

impl AgentHook for GateHook {
    async fn on_completion_call(&self, _: &HookContext, _: CompletionCallEvent<'_>) -> CompletionCallAction {
        let mut state = self.gated.state.lock().await;
        match self.offer(&mut state).await {
            Ok(patch) => CompletionCallAction::patch(patch),
            Err(refusal) => CompletionCallAction::stop(state.refusal.insert(refusal).to_string()),
        }
    }

    /// No call of a reply that was cut off may run. rig skips `on_model_turn_finished` for a reply that it repaired.
    async fn on_outcome(&self, _: &HookContext, event: OutcomeEvent<'_>) -> OutcomeAction {
        if event.completion().is_some_and(|reply| !matches!(reply.stop(), StopReason::Stop | StopReason::ToolUse)) {
            self.gated.state.lock().await.offer = None;
        }
        OutcomeAction::proceed()
    }

    /// Keeps the messages of a run that failed too, or the model would not know of a write that it made.
    async fn on_run_settled(&self, _: &HookContext, event: RunSettled<'_>) {
        let mut state = self.gated.state.lock().await;
        let added = event.messages.unwrap_or_default().iter().map(|message| Message::clone(message));
        state.chat.messages.extend(added);
    }
}
