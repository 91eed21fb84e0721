//! The one driver of calls. [`Calls::run`] is why a write runs at most once: its release is stored as spent
//! before its body begins, and a spent release comes back only if the body certainly changed nothing, or is
//! safe to repeat.

use std::sync::{Mutex, PoisonError};

use super::assess::{Assessor, SeenLabel};
use super::calls::Calls;
use super::grants::Grants;
use super::own_tools::OwnTool;
use super::slot::{Fate, Slot, Stage};
use super::together::together;
use crate::call::{
    Attempt, Cancellation, Examined, Hiding, Parent, Permit, Progress, Refusal, Release, Surroundings, unknown_after,
};
use crate::conversation::{CallStatus, ConversationClass, ToolCall, ToolResult};
use crate::gate::Access;
use crate::gate::audit::{AuditEntry, AuditKind};
use crate::label::DataClass;
use crate::support::Timestamp;
use crate::tool::ToolInfo;

/// Makes the changes to a turn durable. The loop commits them to its store, and the others append to the audit trail.
pub(crate) trait Journal: Send {
    type Error: Send;

    /// The conversation's label, and the grants that its calls may use.
    fn standing(&mut self) -> (&mut ConversationClass, &mut Grants);

    /// Sets aside what the model is not shown of a result. `is_public` says whether its hidden values are.
    fn take_in(&mut self, _call: &ToolCall, _result: &mut ToolResult, _is_public: bool) {}

    /// Stores `calls` as they are, and takes their records. After an error the driver starts nothing more.
    fn commit(&mut self, calls: &mut Calls) -> impl Future<Output = Result<Entered, Self::Error>> + Send;
}

/// What became of a commit.
pub(crate) enum Entered {
    Whole,
    /// Reads may go on, but no further write of this turn may start. Each gets this result.
    NoMoreWrites(ToolResult),
}

/// How far [`Calls::run`] got.
pub(crate) enum Progressed {
    /// Every call has its result.
    Finished,
    /// A person must decide. Until then nothing runs.
    Waits,
    /// The next call is of one of the library's own tools, which the caller answers.
    OwnTool {
        index: usize,
        #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
        tool: OwnTool,
    },
    /// The watcher asked it to stop.
    Stopped,
    /// The call at `index` has its release back, and can be tried again. The others have not passed it.
    TryAgain { index: usize, result: ToolResult },
}

type OnProgress<'a> = dyn Fn(&ToolCall, Progress) + Sync + 'a;
type OnFinished<'a> = dyn Fn(&ToolCall, &ToolResult) + Sync + 'a;

/// Someone who follows the calls as they run, and may stop them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Watch<'a> {
    pub(crate) started: Option<&'a (dyn Fn(&ToolCall) + Sync)>,
    pub(crate) progress: Option<&'a OnProgress<'a>>,
    pub(crate) finished: Option<&'a OnFinished<'a>>,
    /// Starts nothing more, and drops the reads that are running.
    pub(crate) cancellation: Cancellation<'a>,
    /// Drops a write that is running, which leaves its outcome in doubt.
    pub(crate) abortion: Cancellation<'a>,
    /// Starts no more released calls.
    pub(crate) pause: Cancellation<'a>,
    /// The id of the run, if its calls can be tried again. Their idempotency keys are made from it.
    pub(crate) run: Option<&'a str>,
    /// The run in which a tool may start a sub-agent.
    pub(crate) parent: Option<&'a dyn Parent>,
    /// Whether a plain `fn` tool gets a thread of its own.
    pub(crate) offloads: bool,
    /// Whether the journal [takes in](Journal::take_in) the rest of long results, and hidden values.
    pub(crate) keeps: bool,
    pub(crate) hides: bool,
}

/// A call that may start now, by its index.
type Confirmed<'a> = (usize, Examined<'a>);

impl Calls {
    /// Runs the calls in steps: one released call, or neighbouring reads that need no release.
    pub(crate) async fn run<J: Journal>(
        &mut self,
        access: &Access,
        journal: &mut J,
        watch: Watch<'_>,
    ) -> Result<Progressed, J::Error> {
        let seen = SeenLabel::of(&self.seen);
        let assessor = Assessor::new(access, &seen, watch.cancellation);
        let mut no_more_writes = None;
        loop {
            // 1. Confirm: the gate, and the rule or grant, are asked once all earlier calls have run.
            let step = self.confirm_next(assessor, journal, watch).await;
            if watch.cancellation.is_requested() {
                return Ok(Progressed::Stopped);
            } else if self.waits() {
                return Ok(Progressed::Waits);
            }
            self.announce(watch);
            let Some(&(first, ref examined)) = step.first() else { return Ok(self.without_step()) };
            let is_write = examined.tool().effect().is_write();
            if self.slots[first].open_release().is_some() && watch.pause.is_requested() {
                return Ok(Progressed::Stopped);
            }

            // 2. Spend, and store that. Whoever reads the store from now on knows that the body may have begun.
            if let Some(result) = no_more_writes.clone().filter(|_| is_write) {
                assessor.refuse(&mut self.slots[first], Refusal::unrecorded(result), &mut self.records);
                continue;
            }
            step.iter().for_each(|(index, examined)| self.spend(*index, examined, access, journal));
            let entered = journal.commit(self).await.inspect_err(|_| self.give_back(first, journal))?;
            if let Entered::NoMoreWrites(result) = entered {
                no_more_writes = Some(result);
                if is_write {
                    self.give_back(first, journal);
                    continue;
                }
            }

            // 3. Run.
            let attempts = self.attempt(step, assessor, journal, watch).await;

            // 4. Store what came of it.
            let mut try_again = None;
            for (index, tool, attempt) in attempts {
                let result = self.conclude(index, tool, attempt, assessor, journal);
                try_again = try_again.or(result.map(|result| Progressed::TryAgain { index, result }));
            }
            if let Entered::NoMoreWrites(result) = journal.commit(self).await? {
                no_more_writes = Some(result);
            }
            if let Some(try_again) = try_again {
                return Ok(try_again);
            }
        }
    }

    /// Every call has its result, unless the next is of one of the library's own tools.
    fn without_step(&self) -> Progressed {
        let next = self.slots.iter().find(|slot| slot.result().is_none());
        let own = next.and_then(|slot| Some(Progressed::OwnTool { index: slot.place.index, tool: slot.own_tool? }));
        own.unwrap_or(Progressed::Finished)
    }

    /// The next calls to start. There are none if one waits, or all have their results.
    async fn confirm_next<'a>(
        &mut self,
        assessor: Assessor<'a>,
        journal: &mut impl Journal,
        watch: Watch<'_>,
    ) -> Vec<Confirmed<'a>> {
        let mut step = Vec::new();
        if self.waits() || watch.cancellation.is_requested() {
            return step;
        }
        let (class, grants) = journal.standing();
        for (slot, call) in self.slots.iter_mut().zip(&self.reply.calls) {
            slot.note_doubt(&mut class.unattended);
            match slot.stage {
                Stage::Free if slot.own_tool.is_some() => break,
                Stage::Free => {}
                Stage::Released(_) if step.is_empty() => {}
                Stage::Done { .. } => continue,
                Stage::Released(_) | Stage::Waiting { .. } | Stage::Started { .. } => break,
            }
            let Some(examined) = assessor.assess(slot, call, (&class.unattended, grants), &mut self.records).await
            else {
                slot.note_doubt(&mut class.unattended);
                if slot.waits() { break } else { continue }
            };
            let goes_alone = slot.open_release().is_some();
            if !goes_alone || step.is_empty() {
                step.push((slot.place.index, examined));
            }
            if goes_alone {
                break;
            }
        }
        step
    }

    fn spend(&mut self, index: usize, examined: &Examined<'_>, access: &Access, journal: &mut impl Journal) {
        let (slot, tool) = (&mut self.slots[index], examined.tool());
        if access.may_defer() {
            journal.standing().0.recent_tools.note([tool.name()]);
        }
        if let Stage::Released(release) = slot.stage.clone() {
            let (class, grants) = journal.standing();
            grants.spend(&release, tool.effect(), &mut class.unattended);
            // A person's approval was recorded when it was given.
            if let Some(word) = release.unattended_word() {
                self.records.extend(slot.record(access, AuditKind::Released, release.person(), Some(word)));
            }
            slot.stage = Stage::Started { release, deadline: Timestamp::now().plus(examined.timeout()) };
        }
        let kinds =
            examined.is_only_observed().then_some(AuditKind::CallObserved).into_iter().chain([AuditKind::Called]);
        self.records.extend(kinds.filter_map(|kind| slot.record_of(access, AuditEntry::about(kind, tool))));
    }

    /// Undoes [`spend`](Self::spend). Only for a call whose body changed nothing, or is safe to repeat.
    pub(crate) fn give_back(&mut self, index: usize, journal: &mut impl Journal) {
        let slot = &mut self.slots[index];
        if let (Stage::Started { release, .. }, Some(proposal)) = (&slot.stage, slot.proposal()) {
            let (class, grants) = journal.standing();
            grants.give_back(release, proposal.effect, &mut class.unattended);
            slot.stage = Stage::Released(release.clone());
        }
    }

    /// Runs the bodies of one step. A call has no attempt if, by now, it is not to start after all.
    async fn attempt(
        &self,
        step: Vec<Confirmed<'_>>,
        assessor: Assessor<'_>,
        journal: &mut impl Journal,
        watch: Watch<'_>,
    ) -> Vec<(usize, &'static ToolInfo, Option<Attempt>)> {
        let (class, grants) = journal.standing();
        let (class, grants, access) = (&Mutex::new(class), &*grants, assessor.access);
        let attempts = step.into_iter().map(|(index, examined)| async move {
            let (slot, call, tool) = (&self.slots[index], &self.reply.calls[index], examined.tool());
            // The commit took time, in which a stop, a revocation or another policy may have come.
            let holds =
                !watch.cancellation.is_requested() && slot.open_release().is_none_or(|it| grants.still_allows(it));
            let raised = || class.lock().unwrap_or_else(PoisonError::into_inner);
            let (seen, hiding) = (assessor.at(slot).seen, watch.hiding(slot, tool));
            let permit =
                holds.then(|| Permit::new(access, tool, seen, slot.open_release(), hiding, &mut raised())).flatten();
            let Some(permit) = permit else { return (index, tool, None) };
            (index, tool, Some(watch.over(examined, permit, slot, call).await))
        });
        together(attempts.map(Box::pin).collect(), access.gate.limits().concurrent_reads).await
    }

    /// Ends a call, or gives its release back. The result is that of a try after which it can be tried again.
    fn conclude(
        &mut self,
        index: usize,
        tool: &ToolInfo,
        attempt: Option<Attempt>,
        assessor: Assessor<'_>,
        journal: &mut impl Journal,
    ) -> Option<ToolResult> {
        let (slot, access) = (&mut self.slots[index], assessor.access);
        let Some(attempt) = attempt else {
            self.records.extend(slot.record(access, AuditKind::NotBegun, None, None));
            self.give_back(index, journal);
            return None;
        };
        let is_public = tool.label().is_public() && !slot.expansion.as_ref().is_some_and(|it| it.has_private_words);
        let mut take_in = |slot: &mut Slot, result: &mut ToolResult| {
            slot.is_announced = result.raw.is_none();
            journal.take_in(&self.reply.calls[index], result, is_public);
            // Anyone may have drawn words on an image, so it taints even where the text is hidden.
            if !result.images.is_empty() && (tool.label().is_tainted() || slot.expansion.is_some()) {
                journal.standing().0.join(tool.name(), DataClass::PublicContent);
            }
        };
        let write_ended = |slot: &Slot, result: &ToolResult| {
            slot.record(access, AuditKind::WriteEnded, None, Some(result.status().as_str()))
                .filter(|_| tool.effect().is_write())
        };
        match (attempt, slot.open_release().cloned()) {
            (Attempt::Withheld(refusal), _) => assessor.refuse(slot, refusal, &mut self.records),
            (Attempt::Ended(mut result) | Attempt::NotBegun(mut result) | Attempt::SafeToRepeat(mut result), None) => {
                take_in(slot, &mut result);
                slot.end(Fate::Unreleased, result);
            }
            (Attempt::Ended(mut result), Some(release)) => {
                self.records.extend(write_ended(slot, &result));
                take_in(slot, &mut result);
                slot.end(Fate::of(release, &result), result);
                slot.note_doubt(&mut journal.standing().0.unattended);
            }
            (Attempt::NotBegun(result), Some(_)) => {
                self.records.extend(slot.record(access, AuditKind::NotBegun, None, None));
                self.give_back(index, journal);
                return Some(result);
            }
            (Attempt::SafeToRepeat(result), Some(_)) => {
                self.records.extend(write_ended(slot, &result));
                slot.note_doubtful_try();
                self.give_back(index, journal);
                return Some(result);
            }
        }
        None
    }

    /// Reports the end of each call that ended without its body's return.
    pub(crate) fn announce(&mut self, watch: Watch<'_>) {
        for (slot, call) in self.slots.iter_mut().zip(&self.reply.calls) {
            if let Stage::Done { result, .. } = &slot.stage
                && !std::mem::replace(&mut slot.is_announced, true)
            {
                watch.finished.inspect(|finished| finished(call, result));
            }
        }
    }
}

impl Fate {
    fn of(release: Release, result: &ToolResult) -> Self {
        match result.status() {
            CallStatus::OutcomeUnknown => Self::Unknown { release },
            status => Self::Ran { release, status },
        }
    }
}

impl Watch<'_> {
    fn hiding(self, slot: &Slot, tool: &ToolInfo) -> Hiding {
        match &slot.expansion {
            _ if !self.hides => Hiding::Nothing,
            Some(expansion) if expansion.is_misplaced => Hiding::Whole,
            _ if tool.hides_fields() => Hiding::Fields,
            _ => Hiding::Nothing,
        }
    }

    async fn over(self, examined: Examined<'_>, permit: Permit<'_>, slot: &Slot, call: &ToolCall) -> Attempt {
        self.started.inspect(|started| started(call));
        let progress = |progress| {
            self.progress.inspect(|report| report(call, progress));
        };
        // An edit makes another call of it, so it gets another key.
        let key = || Some(format!("{}-{}-{}", self.run?, slot.place, slot.proposals.len()));
        let surroundings = Surroundings {
            progress: &progress,
            parent: self.parent,
            cancellation: if permit.tool().effect().is_write() { self.abortion } else { self.cancellation },
            idempotency_key: &key,
            offloads: self.offloads,
            keeps: self.keeps,
        };
        let attempt = match examined.run(permit, slot.arguments(call), surroundings).await {
            // A failure says nothing of an earlier try that may have taken effect.
            Attempt::Ended(result) if result.is_error() && slot.doubtful_tries > 0 => {
                Attempt::Ended(unknown_after(result))
            }
            attempt => attempt,
        };
        match (&attempt, slot.open_release()) {
            (Attempt::Ended(result), _) | (Attempt::NotBegun(result) | Attempt::SafeToRepeat(result), None) => {
                // A result that is yet to be taken in is announced after that.
                self.finished.filter(|_| result.raw.is_none()).inspect(|finished| finished(call, result));
            }
            _ => {}
        }
        attempt
    }
}
