//! A call whose arguments have been read. No panic or hang of its tool's code gets out of here.

use std::time::Duration;

use super::contain::{Cancellation, Contained, Stop, catch, contain};
use super::cx::Scope;
use super::encode::{Encoder, cap};
use super::handler::AnyCall;
use super::invoke::Admitted;
use super::review::Standpoint;
use crate::conversation::ToolResult;
use crate::gate::Access;
use crate::tool::{Hook, Question, ToolError};

pub(crate) struct Decoded<'a> {
    /// Taken when the body starts.
    call: Option<Box<dyn AnyCall + 'a>>,
    timeout: Duration,
}

impl Access {
    pub(crate) fn decode(&self, Admitted { index, tool, .. }: Admitted, text: &str) -> Result<Decoded<'_>, ToolResult> {
        let (toolbox, limits) = (self.gate.toolbox(), self.gate.limits());
        let call = catch(|| toolbox.handlers.decode(index, &toolbox.input(index, text, limits)));
        let call = call.map_err(Stop::before_body)??;
        Ok(Decoded { call: Some(call), timeout: tool.timeout().unwrap_or(limits.tool_timeout) })
    }
}

// `&mut` keeps these futures `Send`, since a tool's arguments need not be `Sync`.
impl Decoded<'_> {
    /// Whether the tool's `needs_approval` asks for a person. A panic or a timeout there fails the call.
    pub(crate) async fn needs_approval(
        &mut self,
        at: Standpoint<'_>,
        cancellation: Cancellation<'_>,
    ) -> Result<bool, ToolResult> {
        let answer = self.decide(Question::NeedsApproval, at, cancellation).await.map_err(Stop::before_body)?;
        Ok(answer.unwrap_or(false))
    }

    /// Whether the tool's rule says yes in time.
    pub(crate) async fn rule(&mut self, at: Standpoint<'_>, cancellation: Cancellation<'_>) -> bool {
        matches!(self.decide(Question::MayRunUnattended, at, cancellation).await, Ok(Some(true)))
    }

    /// Whether the tool's `second_person_if` fails to say no in time.
    pub(crate) async fn needs_second_person(&mut self, at: Standpoint<'_>, cancellation: Cancellation<'_>) -> bool {
        !matches!(self.decide(Question::NeedsSecondPerson, at, cancellation).await, Ok(Some(false)))
    }

    /// A preview that fails is left out, since the approver still has the arguments.
    pub(crate) async fn preview(&mut self, at: Standpoint<'_>, cancellation: Cancellation<'_>) -> Option<String> {
        let preview = self.ask(Question::Preview, at).ok()?.description()?;
        let preview = contain(preview, self.timeout, cancellation).await.ok()??;
        Some(cap(preview, at.access.gate.limits().result_bytes))
    }

    /// `None` if the tool names no function for this question.
    async fn decide(
        &mut self,
        question: Question,
        at: Standpoint<'_>,
        cancellation: Cancellation<'_>,
    ) -> Result<Option<bool>, Stop> {
        let Some(answer) = self.ask(question, at)?.decision() else { return Ok(None) };
        contain(answer, self.timeout, cancellation).await.map(Some)
    }

    fn ask<'s>(&'s self, question: Question, at: Standpoint<'s>) -> Result<Hook<'s>, Stop> {
        let call = self.call.as_ref().ok_or(Stop::Cancelled)?;
        catch(|| call.ask(question, at))
    }

    /// The body, unless it was started before.
    pub(super) fn start<'s>(
        &'s mut self,
        scope: &'s Scope<'s>,
        output: &'s mut Encoder,
        cancellation: Cancellation<'s>,
    ) -> Option<Contained<'s, Result<(), ToolError>>> {
        Some(contain(self.call.take()?.body(scope, output), self.timeout, cancellation))
    }
}

impl Drop for Decoded<'_> {
    fn drop(&mut self) {
        // The arguments' destructors are the author's code too.
        if self.call.is_some() {
            let _panic = catch(|| self.call = None);
        }
    }
}
