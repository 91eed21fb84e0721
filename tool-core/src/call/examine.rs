//! A call of an offered tool whose arguments have been read. No panic or hang of its tool's code gets out of here.

use std::time::Duration;

use super::contain::{Cancellation, Stop, catch, contain};
use super::encode::cap;
use super::handler::{AnyCall, handlers};
use super::outcome::Refusal;
use super::review::Standpoint;
use crate::gate::{Access, Current, Decision, Denial, Need, Reason};
use crate::label::Label;
use crate::tool::{Hook, Question, ToolInfo};

pub(crate) struct Examined<'a> {
    /// Under the policy that was in force when the call was examined.
    access: Current<'a>,
    pub(super) index: usize,
    tool: &'static ToolInfo,
    seen: &'a Label,
    /// Cuts the tool's hooks short.
    cancellation: Cancellation<'a>,
    /// How many tools stand between this one and the model.
    pub(super) depth: usize,
    /// Taken when the body starts.
    pub(super) call: Option<Box<dyn AnyCall + 'a>>,
}

// `&mut self` keeps these futures `Send`, since a tool's arguments need not be `Sync`.
impl<'a> Examined<'a> {
    /// Asks the gate about the tool, decodes the arguments, and checks that they may go where the tool sends them.
    pub(crate) fn new(
        access: &'a Access,
        name: &str,
        arguments: &str,
        seen: &'a Label,
        cancellation: Cancellation<'a>,
    ) -> Result<Self, Refusal> {
        let (gate, access) = (&access.gate, access.current());
        let (index, tool) = access.find(name).ok_or_else(|| Refusal::withheld(&access, None, Denial::NotRegistered))?;
        if let Some(denial) = access.decision_at(index).denial() {
            return Err(Refusal::withheld(&access, Some(tool), denial));
        }
        let call = catch(|| handlers(gate).decode(index, gate, arguments)).map_err(Refusal::stopped)??;
        let examined = Self { access, index, tool, seen, cancellation, depth: 0, call: Some(call) };
        match examined.access.need(tool, seen) {
            Need::Refused(excess) => Err(Refusal::leak(tool, excess)),
            _ => Ok(examined),
        }
    }

    pub(crate) fn tool(&self) -> &'static ToolInfo {
        self.tool
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.tool.timeout().unwrap_or(self.access.gate.limits().tool_timeout)
    }

    /// Whether the tool is offered only because the policy observes.
    pub(crate) fn is_only_observed(&self) -> bool {
        matches!(self.access.decision_at(self.index), Decision::Observed(_))
    }

    /// `arguments` as the tool reads them, which is how an approver sees them.
    pub(crate) fn canonical(&self, arguments: &str) -> Result<String, Refusal> {
        Ok(self.access.gate.toolbox().canonical(self.index, arguments, self.access.gate.limits())?)
    }

    /// What the call needs: what [`Access::need`] says, or more if the tool's hooks ask for it. A panic or a
    /// timeout in `needs_approval` fails the call.
    pub(crate) async fn need(&mut self) -> Result<Need<'static>, Refusal> {
        self.can_be_sent().await?;
        let asks = self.decide(Question::NeedsApproval).await.map_err(Refusal::stopped)? == Some(true);
        let need = match self.access.need(self.tool, self.seen) {
            Need::Refused(excess) => return Err(Refusal::leak(self.tool, excess)),
            Need::Nothing | Need::Release { .. } if asks => Need::Person(Reason::Arguments),
            Need::Nothing => Need::Nothing,
            Need::Release { reason, rule } => Need::Release { reason, rule },
            Need::Person(reason) => Need::Person(reason),
            Need::SecondPerson => Need::SecondPerson,
        };
        Ok(if self.needs_second_person().await { Need::SecondPerson } else { need })
    }

    /// Refuses a call that a brought server would not be sent, so that nobody is asked about it.
    pub(crate) async fn can_be_sent(&mut self) -> Result<(), Refusal> {
        if !self.tool.calls_brought_tools() {
            return Ok(());
        }
        let (timeout, cancellation) = (self.timeout(), self.cancellation);
        let Hook::Checks(check) = self.ask(Question::CanBeSent).map_err(Refusal::stopped)? else { return Ok(()) };
        let checked = contain(check, timeout, cancellation).await.map_err(Refusal::stopped)?;
        checked.err().and_then(|error| error.as_refusal(self.tool, &self.access)).map_or(Ok(()), Err)
    }

    /// A `second_person_if` that panics or times out has said yes.
    pub(crate) async fn needs_second_person(&mut self) -> bool {
        self.access.needs_second_person(self.tool)
            || !matches!(self.decide(Question::NeedsSecondPerson).await, Ok(None | Some(false)))
    }

    /// Whether the tool's rule says yes in time.
    pub(crate) async fn rule(&mut self) -> bool {
        matches!(self.decide(Question::MayRunUnattended).await, Ok(Some(true)))
    }

    pub(crate) async fn preview(&mut self) -> Option<String> {
        let (timeout, cancellation, limit) =
            (self.timeout(), self.cancellation, self.access.gate.limits().result_bytes);
        let preview = self.ask(Question::Preview).ok()?.description()?;
        Some(cap(contain(preview, timeout, cancellation).await.ok()??, limit))
    }

    /// `None` if the tool names no function for this question.
    async fn decide(&mut self, question: Question) -> Result<Option<bool>, Stop> {
        let (timeout, cancellation) = (self.timeout(), self.cancellation);
        let Some(answer) = self.ask(question)?.decision() else { return Ok(None) };
        contain(answer, timeout, cancellation).await.map(Some)
    }

    fn ask(&self, question: Question) -> Result<Hook<'_>, Stop> {
        let call = self.call.as_ref().ok_or(Stop::Cancelled)?;
        catch(|| call.ask(question, Standpoint { access: &self.access, seen: self.seen, depth: self.depth }))
    }
}

impl Drop for Examined<'_> {
    fn drop(&mut self) {
        // The arguments' destructors are the author's code too.
        if self.call.is_some() {
            let _panic = catch(|| self.call = None);
        }
    }
}
