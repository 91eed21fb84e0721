//! Runs a batch in steps, so that a caller can store its state between them.

use std::sync::{Mutex, PoisonError};

use super::assess::Assessor;
use super::batch::{Batch, Slot, Stage, Unattended};
use super::together::together;
use crate::conversation::{ConversationClass, Tally, ToolCall, ToolResult};
use crate::gate::audit::{AuditKind, AuditRecord, Entry};
use crate::gate::call::{Cancellation, Clearance, Invocation, Parent, Progress, Standpoint};
use crate::gate::{Access, Actor, host};
use crate::tool::{Effect, ToolInfo};

/// What a batch needs next.
pub(crate) enum Next {
    Step(Step),
    /// A person's decision. Until then nothing runs.
    Waits,
    Finished,
}

/// One write, or neighbouring reads. It holds their releases, which the batch no longer has.
pub(crate) struct Step {
    pub(super) jobs: Vec<Job>,
}

pub(super) struct Job {
    pub(super) slot: usize,
    pub(super) tool: Option<&'static ToolInfo>,
    pub(super) release: Option<Release>,
}

pub(super) enum Release {
    Person(Actor),
    Unattended(Unattended),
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
    /// The run in which a tool may start a sub-agent.
    pub(crate) parent: Option<&'a dyn Parent>,
    /// Whether the watcher records the start and end of each released call, as the loop does with its saves.
    pub(crate) records_released: bool,
}

impl Batch {
    /// Picks the next calls to run. Their releases are confirmed, counted in `tally`, and marked as spent.
    pub(crate) async fn next_step(&mut self, assessor: Assessor<'_>, tally: &mut Tally) -> Next {
        if self.waits() {
            return Next::Waits;
        }
        let access = &*assessor.at.access.current();
        let assessor = Assessor { at: Standpoint { access, ..assessor.at }, ..assessor };
        let mut jobs = Vec::new();
        for index in 0..self.slots.len() {
            let (earlier, [slot, ..]) = self.slots.split_at_mut(index) else { break };
            if matches!(slot.stage, Stage::Started(_) | Stage::Done(_)) {
                continue;
            }
            let tool = access.find(&slot.call.name).map(|(_, tool)| tool);
            let effect = tool.map_or(Effect::ReadOnly, ToolInfo::effect);
            // A release is confirmed only when all the calls before it have run.
            let unconfirmed = assessor.must_confirm(slot);
            let goes_alone = effect.is_write() || unconfirmed;
            if goes_alone && !jobs.is_empty() {
                break;
            }
            if unconfirmed {
                let after_unknown = earlier.iter().any(|it| it.call.name == slot.call.name && it.ended_unknown());
                assessor.confirm(slot, tally, after_unknown).await;
            }
            let release = match &slot.stage {
                Stage::Ready => None,
                Stage::Approved(approver) => Some(Release::Person(approver.clone())),
                Stage::Unattended(by) => Some(Release::Unattended(*by)),
                Stage::Waiting(_) => return Next::Waits,
                Stage::Started(_) | Stage::Done(_) => continue,
            };
            if release.is_some() {
                slot.stage = Stage::Started(effect);
            }
            jobs.push(Job { slot: index, tool, release });
            if goes_alone {
                break;
            }
        }
        if jobs.is_empty() { Next::Finished } else { Next::Step(Step { jobs }) }
    }

    /// Ends the calls of a step that will not run.
    pub(super) fn end_step(&mut self, step: &Step, result: &ToolResult) {
        for job in &step.jobs {
            self.slots[job.slot].stage = Stage::Done(result.clone());
        }
    }

    /// Runs a step. Each call raises `class` as its body begins.
    pub(crate) async fn run_step(
        &mut self,
        step: &Step,
        at: Standpoint<'_>,
        class: &mut ConversationClass,
        watch: Watch<'_>,
    ) {
        let shared = Mutex::new(&mut *class);
        let runs = step.jobs.iter().map(|job| job.run(&self.slots[job.slot], at, &shared, watch));
        let results = together(runs.collect(), at.access.gate.limits().concurrent_reads).await;
        for (job, result) in step.jobs.iter().zip(results) {
            let slot = &mut self.slots[job.slot];
            slot.stage = Stage::Done(result);
            if slot.ended_unknown() && job.tool.is_some_and(|tool| tool.rule().is_some()) {
                class.unattended.in_doubt.insert(slot.call.name.clone());
            }
        }
    }
}

impl Step {
    pub(crate) fn is_write(&self) -> bool {
        self.jobs.iter().any(|job| job.tool.is_some_and(|tool| tool.effect().is_write()))
    }

    /// Says for each released call who or what released it.
    pub(super) fn release_records(&self, access: &Access) -> Vec<AuditRecord> {
        self.jobs.iter().filter_map(|job| job.release_record(access)).collect()
    }
}

impl Job {
    pub(super) fn release_record(&self, access: &Access) -> Option<AuditRecord> {
        let entry = match (self.release.as_ref()?, self.tool?) {
            (Release::Person(approver), tool) => Entry::about(AuditKind::Approved, tool).by(approver),
            (Release::Unattended(Unattended::Rule), tool) => Entry::about(AuditKind::Released, tool).detail("rule"),
            (Release::Unattended(Unattended::Grant), tool) => Entry::about(AuditKind::Released, tool).detail("grant"),
        };
        Some(access.record_of(entry))
    }

    async fn run(
        &self,
        Slot { call, .. }: &Slot,
        at: Standpoint<'_>,
        class: &Mutex<&mut ConversationClass>,
        watch: Watch<'_>,
    ) -> ToolResult {
        let starting = |tool: &ToolInfo| {
            class.lock().unwrap_or_else(PoisonError::into_inner).join(tool.name(), tool.label());
            watch.started.inspect(|started| started(call));
        };
        let progress = |progress| {
            watch.progress.inspect(|report| report(call, progress));
        };
        let invocation = Invocation {
            name: &call.name,
            arguments: &call.arguments,
            seen: at.seen,
            clearance: match self.release {
                None => Clearance::None,
                Some(Release::Unattended(_)) => Clearance::Unattended,
                Some(Release::Person(_)) => Clearance::Person,
            },
            recorded: watch.records_released && self.release.is_some(),
            progress: Some(&progress),
            parent: watch.parent,
            cancellation: watch.cancellation,
        };
        let invoked = at.access.invoke(&invocation, at.access.find(invocation.name), starting);
        let result = host::in_call_span(self.tool, invoked).await;
        watch.finished.inspect(|finished| finished(call, &result));
        result
    }
}
