//! How a run that has stopped is left in the store, and what its caller gets back.

use super::driver::{Driver, Halt, Possession};
use super::log::LoggedAnswer;
use super::outcome::{Failure, Outcome, RunError};
use super::receipt::Receipt;
use super::settings::Settings;
use super::signal::Cause;
use super::state::Pause;
use super::status::RunStatus;
use crate::call::never_started;
use crate::conversation::{CallStatus, Message, ToolResult};
use crate::support::Timestamp;
use crate::turn::{Fate, Lasts, Stage, Watch};

const DECIDED_ELSEWHERE: &str = "Outcome unknown: this call was left to another process or approver, \
    so it may have run or may yet. Do not repeat it; tell the user.";

const LEFT_IN_STORE: &str = "The run was stopped before this call started, because it could not be stored. \
    An operator may yet let it run. Do not repeat it; tell the user.";

const UNANSWERED: &str = "The run failed here, before you had answered.";

impl Driver<'_> {
    pub(super) async fn finish(mut self: Box<Self>, halt: Result<Halt, Failure>) -> Result<Outcome, RunError> {
        let stopped = match halt.map(|halt| self.after_shutdown(halt)) {
            Ok(Halt::Suspended(pending)) => Ok((None, Some(*pending))),
            Ok(Halt::Paused(pause)) => self.pause(pause).await.map(|()| (None, None)),
            Ok(Halt::Ended(status, answer)) => self.end(status, answer.as_deref()).await.map(|()| (answer, None)),
            Err(failure) => Err(self.fail(failure).await),
        };
        let (status, receipt) = (self.state.status(), Receipt::of(&self.id, &self.state));
        let Self { id: run, state, possession, .. } = *self;
        let mut conversation = state.conversation;
        let (answer, pending) = match stopped {
            Ok(stopped) => stopped,
            // Someone who lost the race for a decision learns no more than one who came too late.
            Err(failure) => {
                return Err(RunError::new(run, failure, Some(conversation).filter(|_| possession != Possession::Read)));
            }
        };
        if !status.has_ended() {
            conversation.await_run(&run, state.custody.resumptions);
        }
        tracing::debug!(%status, "the run stopped");
        let (usage, rights_lapsed) = (state.usage, state.rights_lapsed);
        Ok(Outcome { answer, usage, pending, conversation, rights_lapsed, receipt })
    }

    /// A shutdown calls nothing off. A run that another process can continue is handed back.
    fn after_shutdown(&self, halt: Halt) -> Halt {
        match halt {
            Halt::Ended(RunStatus::Cancelled, _) if self.controls.cancellation.cause() == Some(Cause::Shutdown) => {
                match self.hold.thread.is_some() || (self.state.has_open_release() && !self.state.is_sub_agent()) {
                    true => Halt::Paused(Pause::Until(Timestamp::now())),
                    false => Halt::Ended(RunStatus::Interrupted, None),
                }
            }
            halt => halt,
        }
    }

    async fn pause(&mut self, pause: Pause) -> Result<(), Failure> {
        self.state.custody.pause = Some(pause);
        self.save().await.map(drop).inspect_err(|failure| self.let_go_of_turn(failure))
    }

    /// Calls off what has not begun, and stores the end. If that fails, so has the run.
    async fn end(&mut self, status: RunStatus, answer: Option<&str>) -> Result<(), Failure> {
        // If the end is not stored, the caller must not get a conversation which says that the calls were called off.
        let before = self.state.turn.is_some().then(|| (self.state.conversation.clone(), self.state.turn.clone()));
        let is_stopped = self.controls.cancellation.cause() == Some(Cause::Stopped);
        let by = if is_stopped { self.state.owner() } else { &self.acting }.clone();
        self.call_off(&by, status.as_str(), &never_started());
        if let Some(turn) = &mut self.state.turn {
            let controls = self.controls;
            turn.announce(Watch {
                finished: Some(&|call, result| controls.emit_end(call, result)),
                ..Watch::default()
            });
            self.hold.records.append(&mut turn.records);
        }
        self.state.close_turn();
        self.keep(answer);
        (self.state.ended, self.state.settings) = (Some(status), Settings::default());
        (self.state.caller.tools, self.state.custody.pause) = (None, None);
        let now = Timestamp::now();
        self.state.grants.held.retain(|held| held.grant.lasts == Lasts::Thread && held.left > 0 && now < held.expires);
        let saved = self.save().await.map(drop);
        if let (Err(failure), Some((conversation, turn))) = (&saved, before) {
            (self.state.conversation, self.state.turn) = (conversation, turn);
            self.let_go_of_turn(failure);
        }
        saved
    }

    /// Keeps the answer where its owner will look for it: in the thread, or with a run that they are not awaiting.
    fn keep(&mut self, answer: Option<&str>) {
        let Some(answer) = answer else { return };
        let last = self.state.conversation.messages().last();
        let is_last_reply = matches!(last, Some(Message::Model(turn)) if turn.reply().text() == answer);
        match &mut self.hold.thread {
            Some(thread) => {
                thread.answer =
                    if is_last_reply { LoggedAnswer::LastReply } else { LoggedAnswer::Text(answer.to_owned()) }
            }
            None if self.controls.keeps_answer || self.acting.identity() != self.state.owner().identity() => {
                self.state.kept_answer =
                    Some(Box::new((answer.to_owned(), self.state.conversation.label_when_expanded())));
            }
            None => {}
        }
    }

    async fn fail(&mut self, failure: Failure) -> Failure {
        self.hold.thread.iter_mut().for_each(|thread| thread.failure = Some(failure.name()));
        let stored = match failure {
            // The stored run waits, or is no longer ours, or the store has just failed. What it holds is safe.
            Failure::Approval(_) | Failure::TakenOver | Failure::Store(_) => Ok(()),
            // Someone waited for this run, and it has no thread to go on in. Settling it gets them their answer.
            Failure::Model(_) if self.was_resumed() && self.hold.thread.is_none() => {
                self.pause(Pause::ForOperator).await
            }
            _ => {
                // Compaction spares the user's latest messages in a row. The notice ends that row, or a message that
                // overflows the context would fail every later one.
                if self.hold.thread.is_some() && self.state.turn.is_none() {
                    self.state.conversation.push_notice(UNANSWERED);
                }
                self.end(RunStatus::Failed, None).await
            }
        };
        if let Err(failure) = stored {
            tracing::error!(?failure, "the run's failure could not be stored; it will be listed as unsettled");
        }
        self.let_go_of_turn(&failure);
        failure
    }

    /// Closes a turn that the store may still hold open, without claiming that its calls will never run.
    fn let_go_of_turn(&mut self, failure: &Failure) {
        let left_open = match failure {
            // A commit that failed may have been stored, a run's first one too.
            Failure::Store(_) => ToolResult::new(CallStatus::NotRun, LEFT_IN_STORE),
            _ => ToolResult::new(CallStatus::OutcomeUnknown, DECIDED_ELSEWHERE),
        };
        let Some(mut turn) = self.state.turn.take() else { return };
        for slot in &mut turn.slots {
            let is_open = match &slot.stage {
                Stage::Free => false,
                // A denial or a withdrawal that was never stored does not stand.
                Stage::Done { fate, .. } => {
                    matches!(fate, Fate::Denied { .. } | Fate::Withdrawn { .. } | Fate::CalledOff { .. })
                        && self.unanswered_in_store.contains(&slot.place.index)
                }
                Stage::Waiting { .. } | Stage::Released(_) | Stage::Started { .. } => true,
            };
            if is_open {
                slot.end(Fate::Unreleased, left_open.clone());
            }
        }
        let results = turn.take_results();
        self.state.conversation.push_turn(turn.reply, results);
    }
}
