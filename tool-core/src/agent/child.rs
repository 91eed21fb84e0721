//! Sub-agents: a run that a tool starts, inside its own call.
//!
//! One that spends a release is stored as a run of its own, so a crash or a timeout leaves its write to be settled.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::budget::Meter;
use super::controls::{Controls, Signal};
use super::driver::Driver;
use super::save::Hold;
use super::spans::Trace;
use super::state::State;
use super::{Agent, Failure, Metadata, RunStatus};
use crate::conversation::{Conversation, ConversationClass, Tally, Usage};
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::call::{Clearance, Cx, Parent, Scope};
use crate::gate::{Access, Caller};
use crate::label::Label;
use crate::support::ids;
use crate::tool::{Run, ToolError, ToolInfo};

/// What a run lends to the tools of one step.
pub(super) struct Lender {
    agent: Agent,
    /// The outermost run, which the audit trail names.
    run: Option<Arc<str>>,
    metadata: Metadata,
    depth: u32,
    cancellation: Arc<Signal>,
    meter: Meter,
    trace: Trace,
    headers: Vec<(String, String)>,
    headers_for: Option<String>,
    /// The conversation's label when the step began.
    class: ConversationClass,
    returns: Mutex<Returns>,
}

/// What the step's sub-agents have brought back.
#[derive(Default)]
struct Returns {
    class: ConversationClass,
    usage: Usage,
    /// The count of releases by rule. A sub-agent that may write takes it, so that two at once cannot both use up
    /// the cap. It stays taken if that one is dropped midway.
    tally: Option<Tally>,
    /// The run id for the first sub-agent that may write. After a crash, the parent looks for a run with this id.
    first_writer: Option<String>,
}

impl Lender {
    fn returns(&self) -> MutexGuard<'_, Returns> {
        self.returns.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A driver for a sub-agent, and whether it has taken the tally.
    fn child<'a>(
        &'a self,
        controls: &'a Controls,
        mut state: State,
        may_write: bool,
    ) -> Result<(Driver<'a>, bool), ToolError> {
        let mut returns = self.returns();
        let tally = returns.tally.take_if(|_| may_write);
        let has_tally = tally.is_some();
        let id = returns.first_writer.take_if(|_| has_tally).map_or_else(ids::ordered, Ok)?;
        let used_up = || Tally { writes: u32::MAX, ..self.class.unattended.clone() };
        state.conversation.class_mut().unattended = tally.unwrap_or_else(used_up);
        (state.depth, state.metadata) = (self.depth + 1, self.metadata.clone());
        let mut driver = Driver::new(&self.agent, controls, id, state, Hold::default());
        (driver.meter, driver.access.run) = (self.meter.clone(), self.run.clone());
        Ok((driver, has_tally))
    }
}

impl Parent for Lender {
    fn gathered(&self) -> Label {
        *self.returns().class.label()
    }
}

impl Driver<'_> {
    pub(super) fn as_parent(&self) -> Lender {
        let class = self.state.conversation.class();
        let own = self.access.chain().first().filter(|_| !self.controls.headers.is_empty());
        Lender {
            agent: Agent { gate: self.access.gate.clone(), keep_transcripts: false, ..self.agent.clone() },
            run: self.access.run.clone(),
            metadata: self.state.metadata.clone(),
            depth: self.state.depth,
            cancellation: self.controls.cancellation.clone(),
            meter: self.meter.clone(),
            trace: self.controls.trace.clone(),
            headers: self.controls.headers.clone(),
            headers_for: own.map(|own| self.provider_for_headers(own).to_owned()),
            class: class.clone(),
            returns: Mutex::new(Returns {
                tally: Some(class.unattended.clone()),
                first_writer: Some(self.first_writer()),
                ..Returns::default()
            }),
        }
    }

    pub(super) fn take_back(&mut self, lender: Lender) {
        let returns = lender.returns.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.state.conversation.class_mut().absorb(&returns.class);
        self.state.usage += returns.usage;
        self.state.estimated_tokens = self.meter.used().saturating_sub(self.state.usage.total_tokens());
        match returns.tally {
            // No sub-agent could write.
            Some(_) if returns.first_writer.is_some() => {}
            Some(Tally { writes, in_doubt, .. }) => {
                self.state.grants.retain(|grant| !in_doubt.contains(grant.tool()));
                let tally = &mut self.state.conversation.class_mut().unattended;
                tally.writes = writes;
                tally.in_doubt.extend(in_doubt);
            }
            None => self.lose_count(),
        }
    }

    /// For a run that is taken over: if a sub-agent was writing when it was last saved, its count is lost.
    pub(super) async fn look_for_lost_count(&mut self) -> Result<(), Failure> {
        if self.agent.store.load(&self.first_writer()).await?.is_some() {
            self.lose_count();
        }
        Ok(())
    }

    /// What a sub-agent wrote is not known, so every later write of this run asks a person.
    fn lose_count(&mut self) {
        self.state.conversation.class_mut().unattended.writes = u32::MAX;
        self.state.grants.clear();
    }

    /// A released write is saved before it starts, so the revision tells its step from any other.
    fn first_writer(&self) -> String {
        format!("{}-{}", self.id, self.hold.revision)
    }
}

impl<T: Run> Cx<'_, T> {
    /// Runs another configuration on `prompt`, as the same actor with the same context, and returns its answer.
    ///
    /// The sub-agent starts with the conversation's label joined with this tool's, and its answer raises the
    /// conversation's. An answer that this run's providers may not see is refused.
    ///
    /// It never suspends: a call that would wait is denied. It writes only by rule, only if this call is itself
    /// a released write, and within this run's cap. It shares this run's budget and cancellation, and this
    /// tool's timeout. It fails outside the loop, and in a nested call under a tool that has `sends_to`.
    pub async fn agent(&self, configuration: &str, prompt: impl Into<Conversation>) -> Result<String, ToolError> {
        Box::pin(delegate(self.scope, T::INFO, configuration, prompt.into())).await
    }
}

async fn delegate(
    scope: &Scope<'_>,
    tool: &ToolInfo,
    configuration: &str,
    mut conversation: Conversation,
) -> Result<String, ToolError> {
    let refusal = |why: &str| ToolError::new(format!("`{}` cannot start a sub-agent: {why}", tool.name()));
    let lender = scope.call.parent.and_then(|parent| (parent as &dyn Any).downcast_ref::<Lender>());
    let lender =
        lender.ok_or_else(|| refusal("it was not called by the loop, or was called by a tool with `sends_to`"))?;
    if lender.depth as usize >= scope.access.gate.limits().nested_agents {
        return Err(refusal("sub-agents are nested too deeply"));
    }
    conversation.class_mut().absorb(&lender.class);
    conversation.class_mut().absorb(&lender.returns().class);
    conversation.join(tool.name(), &scope.known_to(tool.label()));
    let mut caller = Caller::new(scope.access.actor().clone()).with_configuration(configuration);
    caller.context = scope.access.caller().context.clone();

    let controls = Controls {
        cancellation: lender.cancellation.clone(),
        headers: lender.headers.clone(),
        headers_for: lender.headers_for.clone(),
        trace: lender.trace.clone(),
        ..Controls::default()
    };
    let may_write = tool.effect().is_write() && scope.call.clearance != Clearance::None;
    let (mut child, has_tally) = lender.child(&controls, State::new(caller, conversation), may_write)?;
    if has_tally {
        child.save().await.map_err(|_| refusal("it could not be stored"))?;
    }
    let halt = child.drive().await;
    let (class, usage) = (child.state.conversation.class().clone(), child.state.usage);
    let ended = child.finish(halt).await;
    lender.returns().usage += usage;
    if has_tally {
        lender.returns().tally = Some(class.unattended.clone());
    }

    // Even a failure's message may quote what the sub-agent has read.
    check_return(&scope.access.current(), tool, &class).await?;
    lender.returns().class.absorb(&class);
    let outcome = ended.map_err(ToolError::new)?;
    match (outcome.status, outcome.answer) {
        (RunStatus::Finished | RunStatus::CutShort, Some(answer)) => Ok(answer),
        (status, _) => Err(ToolError::for_model(format!("The sub-agent gave no answer ({status})."))),
    }
}

/// An answer goes to the parent's providers, and to the calling tool's own sink if it has one.
async fn check_return(access: &Access, tool: &ToolInfo, class: &ConversationClass) -> Result<(), ToolError> {
    if access.may_send(class.label()) && access.leak(tool, class.label()).is_none() {
        return Ok(());
    }
    access.audit(Entry::new(AuditKind::SendBlocked, class.source(), class.get()).detail("subAgent")).await;
    let cause = format!("the sub-agent's answer is labelled ({}), which its caller may not get", class.label());
    Err(ToolError::for_model("The sub-agent's answer is withheld: it may not enter this conversation.")
        .with_cause(cause))
}
