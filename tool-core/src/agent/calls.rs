//! The calls of one reply, from assessing them to their results. A release is stored as spent before its call starts.

use super::driver::{Driver, Halt};
use super::state::OpenTurn;
use super::{Event, Failure, UnknownWrite};
use crate::conversation::{Reply, ToolCall};
use crate::gate::call::{Parent, Standpoint, never_started};
use crate::gate::turn::{Assessor, Next, Offer, Stage, Step, Watch};
use crate::label::Label;

impl Driver<'_> {
    pub(super) async fn open_turn(&mut self, Offer { access, seen }: Offer, mut reply: Reply) {
        self.state.conversation.make_ids_unique(&mut reply);
        let current = access.current().into_owned();
        let at = Standpoint { access: &current, seen: seen.label() };
        let assessor =
            Assessor { at, cancellation: self.controls.cancellation(), previews: !self.state.is_sub_agent() };
        let batch = assessor.assess(reply.calls.clone(), &seen.unattended, &mut self.state.grants).await;
        self.offered = Some(access);
        self.hold.open_slots.clear();
        self.state.turn = Some(OpenTurn { reply, batch, terms: None, seen });
    }

    /// Runs what is left of the open turn, if there is one, and moves it into the conversation.
    pub(super) async fn finish_turn(&mut self) -> Result<Option<Halt>, Failure> {
        let mut announced = Vec::new();
        loop {
            match self.next_step().await {
                Next::Finished => break,
                Next::Waits => match self.seek_decision().await? {
                    Some(halt) => return Ok(Some(halt)),
                    None => continue,
                },
                Next::Step(step) => {
                    let step = self.spend(step).await?;
                    self.announce_results(&mut announced, Some(&step));
                    self.run_step(&step).await;
                    if self.hold.revision > 0 || step.spends_release() {
                        self.save().await?;
                    }
                }
            }
        }
        if self.hold.unclaimed {
            self.save().await?;
        }
        self.announce_results(&mut announced, None);
        self.state.close_turn();
        Ok(None)
    }

    async fn next_step(&mut self) -> Next {
        let previews = !self.state.is_sub_agent();
        let Some(OpenTurn { batch, seen, .. }) = &mut self.state.turn else { return Next::Finished };
        let (at, cancellation) =
            (Standpoint { access: &self.access, seen: seen.label() }, self.controls.cancellation());
        let tally = &mut self.state.conversation.class_mut().unattended;
        let next = batch.next_step(Assessor { at, cancellation, previews }, tally).await;
        if !cancellation.is_requested() {
            return next;
        }
        if let Next::Step(step) = next {
            step.undo(batch, tally);
        }
        for slot in batch.slots.iter_mut().filter(|slot| !matches!(slot.stage, Stage::Done(_))) {
            slot.stage = Stage::Done(never_started());
        }
        Next::Finished
    }

    /// Stores the step's releases as spent, with their records. If that fails nothing has begun, and they are given back.
    async fn spend(&mut self, step: Step) -> Result<Step, Failure> {
        if !step.spends_release() && !self.hold.unclaimed {
            return Ok(step);
        }
        self.hold.records.extend(step.opening_records(&self.access.current()));
        let spent = async {
            self.commit(self.state.phase()).await?;
            self.flush_records(step.is_write()).await
        };
        let Err(failure) = spent.await else { return Ok(step) };
        self.hold.records.clear();
        if let Some(turn) = &mut self.state.turn {
            step.undo(&mut turn.batch, &mut self.state.conversation.class_mut().unattended);
        }
        Err(failure)
    }

    async fn run_step(&mut self, step: &Step) {
        let (parent, controls, access) = (self.as_parent(), self.controls, &self.access);
        let Some(OpenTurn { batch, seen, .. }) = &mut self.state.turn else { return };
        let label_of = |call: &ToolCall| {
            access.find(call.name()).map_or(Label::LOWEST, |(_, tool)| tool.label().join(&parent.gathered()))
        };
        let watch = Watch {
            started: Some(&|call| controls.emit(|| Event::CallStarted { call: call.clone() })),
            progress: Some(&|call, progress| {
                controls.emit(|| Event::Progress { call: call.clone(), progress, label: Box::new(label_of(call)) })
            }),
            finished: Some(&|call, result| {
                controls.emit(|| Event::CallEnded { call: call.clone(), result: result.clone() })
            }),
            cancellation: controls.cancellation(),
            parent: Some(&parent),
            records_released: true,
        };
        let at = Standpoint { access, seen: seen.label() };
        batch.run_step(step, at, self.state.conversation.class_mut(), watch).await;

        self.hold.records.extend(step.closing_records(batch, access));
        let ended = step.slots().map(|slot| &batch.slots[slot]);
        let unknown: Vec<_> = ended.filter(|slot| slot.ended_unknown()).map(UnknownWrite::of).collect();
        self.state.add_unknown_writes(unknown);
        self.take_back(parent);
    }

    /// Emits `CallEnded` once for each call that ended without running. The calls of `coming` will emit their own.
    fn announce_results(&self, announced: &mut Vec<bool>, coming: Option<&Step>) {
        let Some(turn) = &self.state.turn else { return };
        announced.resize(turn.batch.slots.len(), false);
        for (slot, announced) in turn.batch.slots.iter().zip(announced.iter_mut()) {
            if let Stage::Done(result) = &slot.stage
                && !std::mem::replace(announced, true)
            {
                self.controls.emit(|| Event::CallEnded { call: slot.call.clone(), result: result.clone() });
            }
        }
        coming.into_iter().flat_map(Step::slots).for_each(|slot| announced[slot] = true);
    }
}
