//! Sub-agents: a run that a tool starts, inside its own call.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::budget::Meter;
use super::controls::{Controls, Signal};
use super::driver::{Driver, Halt};
use super::save::Hold;
use super::state::State;
use super::{Agent, RunError, RunStatus, UnknownWrite};
use crate::conversation::{Conversation, ConversationClass, Tally, Usage};
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::call::{Clearance, Cx, Parent, Scope};
use crate::gate::{Access, Caller};
use crate::label::Label;
use crate::tool::{Run, ToolError, ToolInfo};

/// How many runs stand above a sub-agent.
#[derive(Clone, Copy)]
pub(super) struct Ancestry {
    depth: usize,
}

/// What a run lends to the tools of one step.
pub(super) struct Lender {
    agent: Agent,
    run: String,
    depth: usize,
    cancellation: Arc<Signal>,
    meter: Meter,
    headers: Vec<(&'static str, String)>,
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
    /// `None` while a sub-agent has it, so that two at once cannot both use up the cap.
    tally: Option<Tally>,
    unknown_writes: Vec<UnknownWrite>,
}

impl Lender {
    fn returns(&self) -> MutexGuard<'_, Returns> {
        self.returns.lock().unwrap_or_else(PoisonError::into_inner)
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
            agent: Agent { gate: self.access.gate.clone(), ..self.agent.clone() },
            run: self.id.clone(),
            depth: self.parent.map_or(0, |parent| parent.depth),
            cancellation: self.controls.cancellation.clone(),
            meter: self.meter.clone(),
            headers: self.controls.headers.clone(),
            headers_for: own.map(|own| self.provider_for_headers(own).to_owned()),
            class: class.clone(),
            returns: Mutex::new(Returns { tally: Some(class.unattended.clone()), ..Returns::default() }),
        }
    }

    pub(super) fn take_back(&mut self, lender: Lender) {
        let returns = lender.returns.into_inner().unwrap_or_else(PoisonError::into_inner);
        let class = self.state.conversation.class_mut();
        class.absorb(&returns.class);
        if let Some(Tally { writes, in_doubt }) = returns.tally {
            class.unattended.writes = writes;
            class.unattended.in_doubt.extend(in_doubt);
        }
        self.state.usage += returns.usage;
        self.state.add_unknown_writes(returns.unknown_writes);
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
    /// tool's timeout. Outside the loop there is no model to ask, and it fails.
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
    let lender = lender.ok_or_else(|| refusal("it was not called by the loop"))?;
    if lender.depth >= scope.access.gate.limits().nested_agents {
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
        ..Controls::default()
    };
    let may_write = tool.effect().is_write() && scope.call.clearance != Clearance::None;
    let mut child = Child::new(lender, &controls, State::new(caller, conversation), may_write);
    let halt = child.driver.drive().await;

    // Even a failure's message may quote what the sub-agent has read.
    let class = child.driver.state.conversation.class().clone();
    check_return(&scope.access.current(), tool, &class).await?;
    lender.returns().class.absorb(&class);
    match halt.map_err(|failure| ToolError::new(RunError::new(lender.run.clone(), failure, None)))? {
        Halt::Ended(RunStatus::Finished | RunStatus::CutShort, Some(answer)) => Ok(answer),
        Halt::Ended(status, _) => Err(ToolError::for_model(format!("The sub-agent gave no answer ({status})."))),
        Halt::Suspended(_) => Err(refusal("it came to wait for approval")),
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

/// A running sub-agent. It reports what it used and wrote when it is dropped, which a timeout may do at any point.
struct Child<'a> {
    driver: Driver<'a>,
    lender: &'a Lender,
    has_tally: bool,
}

impl<'a> Child<'a> {
    fn new(lender: &'a Lender, controls: &'a Controls, mut state: State, may_write: bool) -> Self {
        let tally = lender.returns().tally.take_if(|_| may_write);
        let has_tally = tally.is_some();
        let used_up = || Tally { writes: u32::MAX, ..lender.class.unattended.clone() };
        state.conversation.class_mut().unattended = tally.unwrap_or_else(used_up);
        let mut driver = Driver::new(&lender.agent, controls, lender.run.clone(), state, Hold::default());
        driver.meter = lender.meter.clone();
        driver.parent = Some(Ancestry { depth: lender.depth + 1 });
        Self { driver, lender, has_tally }
    }
}

impl Drop for Child<'_> {
    fn drop(&mut self) {
        let (state, mut returns) = (&self.driver.state, self.lender.returns());
        let unknown_writes = state.all_unknown_writes();
        if self.has_tally {
            let mut tally = state.conversation.class().unattended.clone();
            tally.in_doubt.extend(unknown_writes.iter().map(|write| write.tool().to_owned()));
            returns.tally = Some(tally);
        }
        returns.usage += state.usage;
        returns.unknown_writes.extend(unknown_writes);
    }
}
