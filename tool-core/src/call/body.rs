//! One try of a tool's body, and what can be said of its effect afterwards.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::contain::{Stop, contain};
use super::encode::Encoder;
use super::handler::AnyCall;
use super::outcome::{Refusal, failed, unknown_after};
use super::permit::{Hiding, Permit};
use super::scope::{Effects, Scope, Surroundings};
use crate::conversation::ToolResult;
use crate::tool::{Effect, Extent, ToolError};

/// What came of one try of a call.
pub(crate) enum Attempt {
    /// It succeeded or failed, or its outcome is unknown and it must not be repeated.
    Ended(ToolResult),
    /// Its tool says that nothing was sent or changed.
    NotBegun(ToolResult),
    /// An idempotent write that may or may not have taken effect.
    SafeToRepeat(ToolResult),
    /// Its upstream turned out to have changed, so nothing was sent.
    Withheld(Refusal),
}

impl Attempt {
    /// For a body that began, and never reported back.
    pub(super) fn stopped(stop: Stop, effect: Effect) -> Self {
        let is_repeatable = effect == Effect::IdempotentWrite && !matches!(stop, Stop::Panicked(_));
        if is_repeatable { Self::SafeToRepeat(stop.in_body(effect)) } else { Self::Ended(stop.in_body(effect)) }
    }

    pub(crate) fn result(&self) -> Option<&ToolResult> {
        match self {
            Self::Ended(result) | Self::NotBegun(result) | Self::SafeToRepeat(result) => Some(result),
            Self::Withheld(_) => None,
        }
    }
}

/// Runs `call`, which is `arguments` decoded, on this task.
pub(super) async fn run(
    call: Box<dyn AnyCall + '_>,
    permit: Permit<'_>,
    arguments: &str,
    around: Surroundings<'_>,
    timeout: Duration,
) -> Attempt {
    let (tool, effects) = (permit.tool(), Effects::default());
    let (limits, hiding) = (permit.access().gate.limits(), permit.hiding());
    let limit = tool.result_bytes().unwrap_or(limits.result_bytes);
    let keep = if around.keeps { limits.kept_result_bytes } else { limit };
    let (scope, mut output) = (Scope::new(permit, arguments, around, &effects, 0), Encoder::new(limit, keep, hiding));
    let ended = contain(call.body(&scope, &mut output), timeout, around.cancellation).await;
    let is_half_done = effects.inner_writes.load(Relaxed) > 0;
    let error = match ended {
        // A person must look into that write, whatever the body made of its error.
        Ok(Ok(())) if effects.has_unknown_write.load(Relaxed) => {
            ToolError::outcome_unknown("a write that it made never reported back")
        }
        Ok(Ok(())) => {
            let images = std::mem::take(&mut *effects.images.lock().unwrap_or_else(PoisonError::into_inner));
            return Attempt::Ended(output.into_result(images));
        }
        Ok(Err(error)) => match error.as_refusal(tool, scope.access()) {
            Some(refusal) => return Attempt::Withheld(refusal),
            None => effects.traffic.explain(error),
        },
        Err(stop @ Stop::Panicked(_)) if is_half_done => {
            return Attempt::Ended(unknown_after(stop.in_body(tool.effect())));
        }
        Err(stop) => return Attempt::stopped(stop, tool.effect()),
    };
    let extent = if effects.traffic.is_in_doubt() { Extent::Unknown } else { error.0.extent };
    let hides_message = hiding != Hiding::Nothing && error.0.for_model.is_some() && !error.0.is_literal;
    let mut result = failed(error, limit);
    if hides_message {
        result =
            ToolResult { cause: result.cause, ..output.hide_message(result.status, "The tool failed: ", result.text) };
    }
    match (extent, tool.effect()) {
        (Extent::Unknown, Effect::NonIdempotentWrite) => Attempt::Ended(unknown_after(result)),
        (Extent::Unknown, Effect::IdempotentWrite) => Attempt::SafeToRepeat(result),
        _ if is_half_done => Attempt::Ended(unknown_after(result)),
        (Extent::NotBegun, _) => Attempt::NotBegun(result),
        (Extent::Failed | Extent::Unknown, _) => Attempt::Ended(result),
    }
}
