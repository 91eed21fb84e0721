//! Runs a batch in steps, so that a caller can store its state between them.

use std::future::poll_fn;
use std::task::Poll;

use super::batch::{Batch, Stage};
use crate::conversation::{ConversationClass, ToolCall, ToolResult};
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::call::{Cancellation, Invocation, Progress, never_started, unrecorded};
use crate::gate::{Access, Actor};
use crate::tool::{Effect, ToolInfo};

/// One write, or neighbouring reads. It holds their approvals, which the batch no longer has.
pub(crate) struct Step {
    jobs: Vec<Job>,
}

struct Job {
    slot: usize,
    approver: Option<Actor>,
}

#[cfg(feature = "runtime")]
impl Step {
    pub(crate) fn slots(&self) -> impl Iterator<Item = usize> {
        self.jobs.iter().map(|job| job.slot)
    }

    /// Whether the batch must be stored before this step runs.
    pub(crate) fn spends_approval(&self) -> bool {
        self.jobs.iter().any(|job| job.approver.is_some())
    }
}

type OnProgress<'a> = dyn Fn(&ToolCall, Progress) + Sync + 'a;
type OnFinished<'a> = dyn Fn(&ToolCall, &ToolResult) + Sync + 'a;

/// Someone who follows the calls as they run, and may stop them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Watch<'a> {
    pub(crate) started: Option<&'a (dyn Fn(&ToolCall) + Sync)>,
    pub(crate) progress: Option<&'a OnProgress<'a>>,
    pub(crate) finished: Option<&'a OnFinished<'a>>,
    pub(crate) cancellation: Cancellation<'a>,
}

impl Batch {
    /// Picks the next calls to run, and marks the approved ones as started.
    pub(crate) fn begin_step(&mut self, access: &Access) -> Option<Step> {
        let mut jobs = Vec::new();
        for (index, slot) in self.slots.iter_mut().enumerate() {
            let approver = match &slot.stage {
                Stage::Ready => None,
                Stage::Approved(approver) => Some(approver.clone()),
                Stage::Waiting(_) | Stage::Started(_) | Stage::Done(_) => continue,
            };
            let effect = access.find(&slot.call.name).map_or(Effect::ReadOnly, |(_, tool)| tool.effect());
            if effect.is_write() && !jobs.is_empty() {
                break;
            }
            if approver.is_some() {
                slot.stage = Stage::Started(effect);
            }
            jobs.push(Job { slot: index, approver });
            if effect.is_write() {
                break;
            }
        }
        (!jobs.is_empty()).then_some(Step { jobs })
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn abandon_step(&mut self, step: Step) {
        for slot in step.slots() {
            self.slots[slot].stage = Stage::Done(never_started());
        }
    }

    pub(crate) async fn run_step(
        &mut self,
        step: Step,
        access: &Access,
        class: &mut ConversationClass,
        watch: Watch<'_>,
    ) {
        let (mut queue, mut running, mut results) = (step.jobs.into_iter(), Vec::new(), Vec::new());
        let at_once = access.gate.limits().concurrent_reads.max(1);
        poll_fn(|task| {
            let mut polled = 0;
            loop {
                if polled == running.len() {
                    let next = if running.len() < at_once { queue.next() } else { None };
                    let Some(Job { slot, approver }) = next else { break };
                    running.push((slot, Box::pin(run(&self.slots[slot].call, approver, access, watch))));
                }
                let Poll::Ready((result, ran)) = running[polled].1.as_mut().poll(task) else {
                    polled += 1;
                    continue;
                };
                let (slot, _) = running.remove(polled);
                if let Some(tool) = ran {
                    class.raise(tool.name(), tool.class());
                }
                watch.finished.inspect(|finished| finished(&self.slots[slot].call, &result));
                results.push((slot, result));
            }
            if running.is_empty() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        drop(running);
        for (slot, result) in results {
            self.slots[slot].stage = Stage::Done(result);
        }
    }
}

/// The result, and the tool if its body began.
async fn run(
    call: &ToolCall,
    approver: Option<Actor>,
    access: &Access,
    watch: Watch<'_>,
) -> (ToolResult, Option<&'static ToolInfo>) {
    let tool = access.find(&call.name).map(|(_, tool)| tool);
    if let (Some(approver), Some(tool)) = (&approver, tool)
        && let Err(error) = access.try_audit(Entry::about(AuditKind::Approved, tool).by(approver)).await
        && tool.effect().is_write()
    {
        return (unrecorded(error), None);
    }
    if watch.cancellation.is_requested() {
        return (never_started(), None);
    }
    let mut ran = None;
    let starting = |tool| {
        ran = Some(tool);
        watch.started.inspect(|started| started(call));
    };
    let progress = |progress| {
        if let Some(report) = watch.progress {
            report(call, progress);
        }
    };
    let invocation = Invocation {
        name: &call.name,
        arguments: &call.arguments,
        approved: approver.is_some(),
        progress: Some(&progress),
        cancellation: watch.cancellation,
    };
    let invoked = access.invoke(invocation, starting);
    #[cfg(feature = "runtime")]
    let invoked =
        tracing::Instrument::instrument(invoked, tracing::info_span!("tool_call", tool = tool.map(|tool| tool.name())));
    (invoked.await, ran)
}
