//! Running calls outside the loop, where only the audit trail is kept and nobody can be asked later.

use std::convert::Infallible;

use super::calls::Calls;
use super::grants::Grants;
use super::run::{Entered, Journal, Progressed, Watch};
use super::slot::Fate;
use crate::call::{Attempt, Cancellation, Examined, Hiding, Permit, Surroundings, never_started, unrecorded};
use crate::conversation::{CallStatus, Conversation, ConversationClass, Finish, Reply, ToolCall, ToolResult};
use crate::gate::{Access, Gate};
use crate::label::Label;

/// Calls that may run. Running consumes it, so a release is used once.
#[derive(Debug)]
#[must_use]
pub struct ReadyTurn {
    pub(super) access: Access,
    pub(super) calls: Calls,
    /// The ids that the calls came with, before those that were blank or repeated were replaced.
    pub(super) given_ids: Vec<String>,
}

/// Asked as a rule's release of a write is spent. A no ends the call with the result given.
pub(crate) type CountRelease<'a> = &'a (dyn Fn() -> Result<(), ToolResult> + Sync);

/// The journal of a turn that lives in memory.
struct TrailOnly<'a> {
    gate: &'a Gate,
    class: &'a mut ConversationClass,
    /// Always empty: a grant lives only in a stored run.
    grants: Grants,
    count_release: Option<CountRelease<'a>>,
    writes_counted: u32,
}

impl Journal for TrailOnly<'_> {
    type Error = Infallible;

    fn standing(&mut self) -> (&mut ConversationClass, &mut Grants) {
        (self.class, &mut self.grants)
    }

    async fn commit(&mut self, calls: &mut Calls) -> Result<Entered, Infallible> {
        let records = std::mem::take(&mut calls.records);
        let counted = std::mem::replace(&mut self.writes_counted, self.class.unattended.writes);
        if let Some(Err(result)) = self.count_release.filter(|_| self.writes_counted > counted).map(|count| count()) {
            return Ok(Entered::NoMoreWrites(result));
        }
        Ok(self
            .gate
            .record(&records)
            .await
            .map_or_else(|error| Entered::NoMoreWrites(unrecorded(error)), |()| Entered::Whole))
    }
}

impl ReadyTurn {
    /// Runs the calls, each through the gate again: neighbouring reads together, writes in order.
    /// Returns one result per call, in the calls' order, and raises `class` to cover them.
    ///
    /// A call that a rule released, and no longer does when its time comes, does not run.
    pub async fn run(self, class: &mut ConversationClass) -> Vec<ToolResult> {
        self.run_watched(class, Watch::default(), None).await
    }

    /// Runs the calls as [`run`](Self::run) does, and adds `reply` to `conversation` with their
    /// results and their label. `reply` is the one whose calls this turn was made from; it may have none.
    ///
    /// If `reply` is not [`Finish::Complete`], or its calls are not this turn's, none runs and each
    /// result says so.
    pub async fn run_into(self, conversation: &mut Conversation, mut reply: Reply) {
        let own_calls =
            self.given_ids.iter().map(String::as_str).zip(self.calls.reply.calls.iter().map(ToolCall::name));
        let same_calls = own_calls.eq(reply.calls().iter().map(|call| (call.id(), call.name())));
        conversation.class_mut().absorb(&self.calls.seen);
        let not_run = |why| vec![ToolResult::new(CallStatus::NotRun, why); reply.calls().len()];
        let results = match reply.finish() {
            Finish::Complete if same_calls => self.run(conversation.class_mut()).await,
            Finish::Complete => not_run("Not run: the application did not pass this call on."),
            _ => not_run("Not run: the reply was cut off or incomplete. Make the call again, more briefly if you can."),
        };
        conversation.make_ids_unique(&mut reply);
        conversation.push_turn(reply, results);
    }

    /// `count_release` is for a caller whose count of releases is shared by turns that run at once.
    pub(crate) async fn run_watched(
        self,
        class: &mut ConversationClass,
        watch: Watch<'_>,
        count_release: Option<CountRelease<'_>>,
    ) -> Vec<ToolResult> {
        class.absorb(&self.calls.seen);
        run_in_memory(self.calls, &self.access, class, watch, count_release).await
    }
}

async fn run_in_memory(
    mut calls: Calls,
    access: &Access,
    class: &mut ConversationClass,
    watch: Watch<'_>,
    count_release: Option<CountRelease<'_>>,
) -> Vec<ToolResult> {
    let writes_counted = class.unattended.writes;
    let mut journal = TrailOnly { gate: &access.gate, class, grants: Grants::default(), count_release, writes_counted };
    loop {
        let Ok(progressed) = calls.run(access, &mut journal, watch).await;
        match progressed {
            Progressed::Finished => break,
            // Outside the loop, `load_tools` is the only one that is answered.
            Progressed::OwnTool { index, .. } => {
                let loaded = access.load_tools(&calls.reply.calls[index], &mut journal.class.recent_tools);
                calls.end_own(index, loaded.unwrap_or_else(|refusal| refusal), access);
            }
            Progressed::Waits => calls.refuse_waiting(access, "needsApproval", None),
            Progressed::Stopped => {
                calls.call_off(access, access.actor(), "cancelled", &never_started());
                break;
            }
            // Nothing keeps a release here, so the first try is the only one.
            Progressed::TryAgain { index, result } => {
                let slot = &mut calls.slots[index];
                let fate = slot.open_release().cloned().map(|release| Fate::Ran { release, status: result.status() });
                slot.end(fate.unwrap_or(Fate::Unreleased), result);
            }
        }
    }
    let _nothing_follows = journal.commit(&mut calls).await;
    calls.take_results()
}

impl Access {
    /// Makes one gated call, and raises `class` to cover its result. Keep one `class` for as long as its
    /// conversation lasts: a new one knows nothing of what the model has read.
    ///
    /// Nothing that a model sends makes this fail: a refusal is a result too. A call that needs a
    /// person's approval does not run here; [`offer`](Self::offer) is the way to one.
    #[inline]
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
        class: &'a mut ConversationClass,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        self.call_alone(name, arguments, class)
    }

    async fn call_alone(&self, name: &str, arguments: &str, class: &mut ConversationClass) -> ToolResult {
        self.current().taint_if_outside(class);
        let seen = *class.label();
        if let Some((examined, permit)) = self.plain_read(name, arguments, &seen, class) {
            return match examined.run(permit, arguments, Surroundings::NONE).await {
                Attempt::Ended(result) | Attempt::NotBegun(result) | Attempt::SafeToRepeat(result) => result,
                Attempt::Withheld(refusal) => refusal.into_result(&self.current()),
            };
        }
        let reply = Reply::default().with_call(ToolCall::new("", name, arguments));
        let calls = Calls::unassessed(reply, ConversationClass::of(seen), 0);
        Box::pin(run_in_memory(calls, self, class, Watch::default(), None)).await.pop().unwrap_or_else(never_started)
    }

    /// A read that nobody is asked about and no trail records has nothing to spend or store, and so needs no turn.
    fn plain_read<'a>(
        &'a self,
        name: &str,
        arguments: &str,
        seen: &'a Label,
        class: &mut ConversationClass,
    ) -> Option<(Examined<'a>, Permit<'a>)> {
        let (_, tool) = self.find(name)?;
        let has_hook = tool.needs_approval_if.is_some() || tool.second_person_if.is_some();
        if tool.effect().is_write() || has_hook || tool.calls_brought_tools() || self.gate.keeps_trail() {
            return None;
        }
        let examined = Examined::new(self, name, arguments, seen, Cancellation::default()).ok()?;
        Some((examined, Permit::new(self, tool, seen, None, Hiding::Nothing, class)?))
    }
}
