//! Running calls outside the loop, where nothing is stored and nobody can be asked later.

use super::assess::Assessor;
use super::batch::{Batch, Slot, Stage, Unattended};
use super::step::{Next, Watch};
use crate::conversation::{CallStatus, Conversation, ConversationClass, Finish, Reply, ToolCall, ToolResult};
use crate::gate::Access;
use crate::gate::call::{Cancellation, Clearance, Invocation, Standpoint};

/// Calls that may run. Running consumes it, so a release is used once.
#[derive(Debug)]
#[must_use]
pub struct ReadyTurn {
    pub(super) access: Access,
    /// What the model had seen when it wrote the calls.
    pub(super) seen: ConversationClass,
    pub(super) batch: Batch,
}

impl ReadyTurn {
    /// Runs the calls, each through the gate again: neighbouring reads together, writes in order.
    /// Returns one result per call, in the calls' order, and raises `class` to cover them.
    ///
    /// A call that a rule released, and no longer does when its time comes, does not run.
    pub async fn run(self, class: &mut ConversationClass) -> Vec<ToolResult> {
        self.run_watched(class, Watch::default()).await
    }

    /// Runs the calls as [`run`](Self::run) does, and adds `reply` to `conversation` with their
    /// results and their label. `reply` is the one whose calls this turn was made from; it may have none.
    ///
    /// If `reply` is not [`Finish::Complete`], or its calls are not this turn's, none runs and each
    /// result says so.
    pub async fn run_into(self, conversation: &mut Conversation, mut reply: Reply) {
        fn id_and_name(call: &ToolCall) -> (&str, &str) {
            (call.id(), call.name())
        }
        let own_calls = self.batch.slots.iter().map(|slot| id_and_name(&slot.call));
        let same_calls = own_calls.eq(reply.calls().iter().map(id_and_name));
        conversation.class_mut().absorb(&self.seen);
        let not_run = |why| vec![ToolResult::new(CallStatus::NotRun, why); reply.calls().len()];
        let results = match reply.finish() {
            Finish::Complete if same_calls => self.run(conversation.class_mut()).await,
            Finish::Complete => not_run("Not run: the application did not pass this call on."),
            _ => not_run("Not run: the reply was cut off or incomplete. Make the call again, more briefly if you can."),
        };
        conversation.make_ids_unique(&mut reply);
        conversation.push_turn(reply, results);
    }

    pub(crate) async fn run_watched(self, class: &mut ConversationClass, watch: Watch<'_>) -> Vec<ToolResult> {
        let Self { access, seen, mut batch } = self;
        let at = Standpoint { access: &access, seen: seen.label() };
        class.absorb(&seen);
        loop {
            let assessor = Assessor { at, cancellation: watch.cancellation, previews: false };
            match batch.next_step(assessor, &mut class.unattended).await {
                Next::Finished => return batch.into_results(),
                Next::Waits => batch.refuse_waiting(&access).await,
                Next::Step(step) => match access.record_before(step.is_write(), &step.release_records(&access)).await {
                    Ok(()) => batch.run_step(&step, at, class, watch).await,
                    Err(unrecorded) => batch.end_step(&step, &unrecorded),
                },
            }
        }
    }
}

impl Access {
    /// Makes one gated call, and raises `class` to cover its result.
    ///
    /// Nothing that a model sends makes this fail: a refusal is a result too. A call that needs a
    /// person's approval does not run here; [`offer`](Self::offer) is the way to one.
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
        class: &'a mut ConversationClass,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        self.call_directly(name, arguments, class)
    }

    async fn call_directly(&self, name: &str, arguments: &str, class: &mut ConversationClass) -> ToolResult {
        self.current().taint_if_outside(class);
        let found = self.find(name);
        if found.is_some_and(|(_, tool)| tool.rule().is_some()) {
            return Box::pin(self.call_by_rule(ToolCall::new("", name, arguments), class)).await;
        }
        let seen = *class.label();
        let call = Invocation {
            name,
            arguments,
            seen: &seen,
            clearance: Clearance::None,
            recorded: false,
            progress: None,
            parent: None,
            cancellation: Cancellation::default(),
        };
        self.invoke(&call, found, |tool| class.join(tool.name(), tool.label())).await
    }

    /// A turn asks the rule, and counts its release, before the call starts.
    async fn call_by_rule(&self, call: ToolCall, class: &mut ConversationClass) -> ToolResult {
        let batch = Batch { slots: vec![Slot::new(call, Stage::Unattended(Unattended::Rule))] };
        let turn = ReadyTurn { access: self.clone(), seen: class.clone(), batch };
        turn.run(class).await.pop().unwrap_or_else(crate::gate::call::never_started)
    }
}
