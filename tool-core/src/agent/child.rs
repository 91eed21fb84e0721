//! Sub-agents: a run that a tool starts, inside its own call. It only reads, so it is never stored.

use std::any::Any;
use std::sync::Mutex;

use super::controls::Controls;
use super::driver::Driver;
use super::journal::Hold;
use super::parent::ParentRun;
use super::setup::Agent;
use super::state::State;
use super::status::RunStatus;
use crate::call::{Cx, Scope};
use crate::conversation::{Conversation, ConversationClass};
use crate::gate::audit::{AuditEntry, AuditKind};
use crate::gate::{Access, Caller};
use crate::label::{Label, Origin};
use crate::tool::{Run, ToolError, ToolInfo};

impl ParentRun {
    pub(super) fn of(driver: &Driver<'_>) -> Self {
        Self {
            agent: Agent { gate: driver.access.gate.clone(), ..driver.agent.clone() },
            id: driver.id.clone(),
            depth: driver.state.depth,
            cancellation: driver.controls.cancellation.clone(),
            meter: driver.meter.clone(),
            headers: driver.controls.headers.clone(),
            headers_for: driver.access.chain().first().map(|own| driver.provider_for_headers(own).to_owned()),
            trace: driver.controls.trace.clone(),
            class: driver.state.conversation.class().clone(),
            returns: Mutex::default(),
        }
    }
}

impl<T: Run> Cx<'_, T> {
    /// Runs another configuration on `prompt`, as the same actor with the same context, and returns its answer.
    ///
    /// The sub-agent starts with the conversation's label joined with this tool's, and its answer raises the
    /// conversation's. An answer that this run's providers may not see is refused.
    ///
    /// It is offered no write, and never suspends: a call that would wait is denied. It shares this run's budget and
    /// cancellation, and this tool's timeout. It fails outside the loop, and in a nested call under a tool that has
    /// `sends_to`.
    pub async fn agent(&self, configuration: &str, prompt: impl Into<Conversation>) -> Result<String, ToolError> {
        Box::pin(delegate(self.scope(), T::INFO, configuration, prompt.into())).await
    }
}

async fn delegate(
    scope: &Scope<'_>,
    tool: &ToolInfo,
    configuration: &str,
    mut conversation: Conversation,
) -> Result<String, ToolError> {
    let refusal = |why: &str| ToolError::new(format!("`{}` cannot start a sub-agent: {why}", tool.name()));
    let parent = scope.parent().and_then(|parent| (parent as &dyn Any).downcast_ref::<ParentRun>());
    let parent =
        parent.ok_or_else(|| refusal("it was not called by the loop, or was called by a tool with `sends_to`"))?;
    let access = scope.access();
    if parent.depth as usize >= access.gate.limits().nested_agents {
        return Err(refusal("sub-agents are nested too deeply"));
    }
    conversation.class_mut().absorb(&parent.class);
    conversation.class_mut().absorb(&parent.returns().class);
    // The answer is expanded, so it may quote a hidden value that the prompt has brought along.
    conversation.join(tool.name(), scope.known().join(&conversation.label_when_expanded()));
    let reads = access.gate.tools().iter().filter(|tool| !tool.effect().is_write()).map(|tool| tool.name());
    let mut caller = Caller::new(access.actor().clone()).with_configuration(configuration).with_tools(reads);
    caller.context = access.caller().context.clone();

    let controls = Controls {
        cancellation: parent.cancellation.clone(),
        headers: parent.headers.clone(),
        headers_for: parent.headers_for.clone(),
        trace: parent.trace.clone(),
        ..Controls::default()
    };
    let state = State { depth: parent.depth + 1, ..State::new(caller, conversation) };
    let mut child = Driver::new(&parent.agent, &controls, parent.id.clone(), state, Hold::default());
    child.meter = parent.meter.clone();
    let halt = child.drive().await;
    let (class, usage) = (child.state.conversation.class().clone(), child.state.usage);
    let ended = child.finish(halt).await;
    parent.returns().usage += usage;

    // Even a failure's message may quote what the sub-agent has read.
    check_return(&access.current(), tool, &class).await?;
    if scope.hides_output() {
        parent.returns().class.join(tool.name(), Label { origin: Origin::Own, ..*class.label() });
    } else {
        parent.returns().class.absorb(&class);
    }
    let outcome = ended.map_err(ToolError::new)?;
    match (outcome.status(), outcome.answer) {
        (RunStatus::Finished | RunStatus::CutShort, Some(answer)) => Ok(answer),
        (status, _) => Err(ToolError::for_model(format!("The sub-agent gave no answer ({status})."))),
    }
}

/// An answer goes to the parent's providers, and to the calling tool's own sink if it has one.
async fn check_return(access: &Access, tool: &ToolInfo, class: &ConversationClass) -> Result<(), ToolError> {
    if access.may_send(class.label()) && !access.would_leak(tool, class.label()) {
        return Ok(());
    }
    access
        .audit(AuditEntry::new(AuditKind::SendBlocked, class.source(), class.label().class()).detail("subAgent"))
        .await;
    let cause = format!("the sub-agent's answer is labelled ({}), which its caller may not get", class.label());
    Err(ToolError::for_model("The sub-agent's answer is withheld: it may not enter this conversation.")
        .with_cause(cause))
}
