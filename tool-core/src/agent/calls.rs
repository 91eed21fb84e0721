//! The loop's side of a turn: it hands the calls to [`Calls::run`], and acts on how far they get.

use std::sync::Arc;
use std::time::Duration;

use super::driver::{Driver, Halt, Possession};
use super::event::Event;
use super::outcome::Failure;
use super::parent::ParentRun;
use super::state::Pause;
use super::status::RunStatus;
use super::terms::Terms;
use crate::call::{Cancellation, Parent, unknown_after};
use crate::conversation::{CallStatus, Reply, ToolCall, ToolResult};
use crate::gate::Offer;
use crate::label::Label;
use crate::support::Timestamp;
use crate::turn::{Calls, Fate, Means, Progressed, Watch};

/// How often a write that is safe to repeat is tried without a clear end, before a person is asked to look.
const MOST_DOUBTFUL_TRIES: u32 = 3;

/// The first wait before a call that could not begin is tried again in this process. Each later one is twice as long.
const FIRST_RETRY: Duration = Duration::from_millis(250);

/// The same for a run that is postponed, up to the longest.
const FIRST_POSTPONEMENT: Duration = Duration::from_secs(2);
const LONGEST_POSTPONEMENT: Duration = Duration::from_secs(60);

impl Driver<'_> {
    pub(super) async fn open_turn(&mut self, offer: Offer, mut reply: Reply) {
        self.state.conversation.make_ids_unique(&mut reply);
        let (round, cancellation) = (self.state.rounds, self.controls.cancellation());
        let (own_tools, aside) =
            (&self.own_tools_answered(&offer.access), self.knows_handles().then(|| self.state.conversation.aside()));
        let means = Means { grants: Some(&self.state.grants), aside, own_tools };
        self.state.turn = Some(Calls::accept(&offer, reply, round, means, cancellation).await);
        self.offered = Some(offer.access);
        self.unanswered_in_store.clear();
        (self.state.custody.crashes, self.state.custody.postponements) = (0, 0);
    }

    /// Runs what is left of the open turn, if there is one, and moves it into the conversation.
    pub(super) async fn finish_turn(&mut self) -> Result<Option<Halt>, Failure> {
        let mut retries = 0;
        while self.state.turn.is_some() {
            // A denial is taken without the owner's context. The reply's released calls then keep until it can be had.
            if !self.state.waits()
                && self.state.has_open_release()
                && !self.controls.cancellation.is_cancelled()
                && self.can_go_on().is_err()
            {
                return Ok(Some(self.postpone()));
            }
            self.outwait_earlier_tries().await;
            let progressed = match self.run_calls().await? {
                // A run that waits is handed back by suspending it.
                Progressed::Stopped if self.state.waits() && !self.controls.cancellation.calls_off() => {
                    Progressed::Waits
                }
                progressed => progressed,
            };
            match progressed {
                Progressed::Finished => {
                    let has_news = self.state.turn.as_ref().is_some_and(|turn| !turn.records.is_empty());
                    if has_news || matches!(self.possession, Possession::Read | Possession::Contested { .. }) {
                        self.save().await?;
                    }
                    self.state.close_turn();
                }
                Progressed::OwnTool { index, tool } => self.run_own_tool(index, tool).await,
                Progressed::Waits => {
                    if let Some(halt) = self.seek_decision().await? {
                        return Ok(Some(halt));
                    }
                }
                Progressed::Stopped if self.controls.cancellation.is_cancelled() => {
                    return Ok(Some(Halt::Ended(RunStatus::Cancelled, None)));
                }
                Progressed::Stopped => return Ok(Some(Halt::Paused(Pause::Until(Timestamp::now())))),
                Progressed::TryAgain { index, result } => {
                    if !self.try_again(index, result, &mut retries).await {
                        return Ok(Some(self.postpone()));
                    }
                }
            }
        }
        Ok(None)
    }

    async fn run_calls(&mut self) -> Result<Progressed, Failure> {
        let (controls, access, agent) = (self.controls, self.access.clone(), self.agent);
        let parent = Arc::new(ParentRun::of(self));
        let label_of = |call: &ToolCall| {
            access.find(call.name()).map_or(Label::LOWEST, |(_, tool)| tool.label().join(&parent.gathered()))
        };
        let watch = Watch {
            started: Some(&|call| controls.emit(|| Event::CallStarted { call: call.clone() })),
            progress: Some(&|call, progress| {
                controls.emit(|| Event::Progress { call: call.clone(), progress, label: Box::new(label_of(call)) })
            }),
            finished: Some(&|call, result| controls.emit_end(call, result)),
            cancellation: controls.cancellation(),
            abortion: controls.cancellation.abortion(),
            pause: Cancellation(Some(&agent.crew.leaving as _).filter(|_| !self.state.is_sub_agent())),
            run: access.run.as_deref().filter(|_| !self.state.is_sub_agent()),
            parent: Some(&*parent),
            offloads: true,
            keeps: true,
            hides: self.hides(),
        };
        let mut calls = self.state.turn.take().unwrap_or_default();
        calls.expand_again(self.state.conversation.aside(), &access);
        self.parent = Some(parent.clone());
        let progressed = calls.run(&access, self, watch).await;
        (self.state.turn, self.parent) = (Some(calls), None);
        progressed
    }

    /// Waits until no earlier try of a call can still be running, so that it cannot land after a later write.
    async fn outwait_earlier_tries(&mut self) {
        let Some(until) =
            self.state.open_slots().filter_map(|slot| slot.not_before).max().filter(|_| !self.state.waits())
        else {
            return;
        };
        if self.sleep(Timestamp::now().until(until)).await {
            self.state.slots_mut().for_each(|slot| slot.not_before = None);
        }
    }

    /// Deals with a call that got its release back. It says whether the turn goes on in this process.
    async fn try_again(&mut self, index: usize, result: ToolResult, retries: &mut u32) -> bool {
        let is_sub_agent = self.state.is_sub_agent();
        let Some(slot) = self.state.turn.as_mut().map(|turn| &mut turn.slots[index]) else { return true };
        let Some(release) = slot.open_release().cloned() else { return true };
        if slot.doubtful_tries >= MOST_DOUBTFUL_TRIES {
            slot.not_before = None;
            slot.end(Fate::Unknown { release }, unknown_after(result));
        } else if is_sub_agent {
            slot.end(Fate::Ran { release, status: result.status() }, result);
        } else if result.status() == CallStatus::TimedOut {
            slot.not_before = None;
        } else if slot.not_before.is_none() {
            if *retries >= self.access.gate.limits().retries {
                tracing::warn!(call = %slot.place, "a released call could not begin, so its run is postponed");
                return false;
            }
            self.sleep(FIRST_RETRY.saturating_mul(2u32.saturating_pow(*retries))).await;
            *retries += 1;
        }
        true
    }

    /// Hands the run back for a while that grows each time. Its releases get terms, so that they do not keep for ever.
    pub(super) fn postpone(&mut self) -> Halt {
        if let Some(turn) = &self.state.turn {
            self.state.terms.get_or_insert_with(|| Terms::new(&self.access)).cover(turn, &self.access);
        }
        let postponements = &mut self.state.custody.postponements;
        let wait = FIRST_POSTPONEMENT.saturating_mul(2u32.saturating_pow(*postponements)).min(LONGEST_POSTPONEMENT);
        *postponements = postponements.saturating_add(1);
        Halt::Paused(Pause::Until(Timestamp::now().plus(wait)))
    }

    /// It says whether the whole time passed, with no stop or shutdown.
    async fn sleep(&self, time: Duration) -> bool {
        let sleep = self.agent.crew.leaving.run_until_cancelled(tokio::time::sleep(time));
        self.controls.cancellation.run_until_cancelled(sleep).await.flatten().is_some()
    }
}
