//! Reading a thread, and following it.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::Stream;
use serde::Serialize;

use super::error::ThreadError;
use super::handle::Thread;
use super::load::LoadedThread;
use super::step::{Cursor, Step, expand_handles, steps_of};
use crate::agent::log::Logbook;
use crate::agent::open::Found;
use crate::agent::pending::PendingRun;
use crate::agent::receipt::Receipt;
use crate::agent::status::RunStatus;
use crate::label::Label;
use crate::support::BoxFuture;
use crate::turn::HeldGrant;

/// A thread as it stood at one moment. [`Thread::read`] makes one.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadView {
    steps: Vec<Step>,
    cursor: Cursor,
    run: Option<String>,
    status: Option<RunStatus>,
    pending: Option<PendingRun>,
    receipt: Option<Receipt>,
    label: Label,
    grants: Vec<HeldGrant>,
}

impl ThreadView {
    /// Its whole history: messages, replies with their calls, results, and how each run stood.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Where to [watch](Thread::watch) from, to miss nothing and see nothing twice.
    pub fn cursor(&self) -> Cursor {
        self.cursor.clone()
    }

    /// The id of its latest run. A thread that has had no message has none.
    pub fn run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    /// How that run stands.
    pub fn status(&self) -> Option<RunStatus> {
        self.status
    }

    /// What waits for approval.
    pub fn pending(&self) -> Option<&PendingRun> {
        self.pending.as_ref()
    }

    /// How each released call of that run stands. [`Agent::receipt`](crate::Agent::receipt) has those of earlier runs.
    pub fn receipt(&self) -> Option<&Receipt> {
        self.receipt.as_ref()
    }

    /// The label of all that it holds. It is a third party's if a reply quotes a hidden field, which the model never saw.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// The grants that can still release calls in it.
    pub fn grants(&self) -> &[HeldGrant] {
        &self.grants
    }

    /// A view with no run. `label` is the thread's own, which a step's may be above.
    fn of(steps: Vec<Step>, cursor: Cursor, label: Label) -> Self {
        let label = steps.iter().fold(label, |label, step| label.join(&step.label));
        Self { steps, cursor, run: None, status: None, pending: None, receipt: None, label, grants: Vec::new() }
    }
}

impl Thread {
    /// The thread as it stands. One that has had no message is empty.
    pub async fn read(&self) -> Result<ThreadView, ThreadError> {
        let Some(LoadedThread { stored, head }) = self.agent.load_thread(&self.key()?, 0).await? else {
            return self.read_ownerless().await;
        };
        let (run, mut cursor) = (stored.row.run, Cursor { life: stored.row.life, position: 0 });
        let label = *head.carried.class.label();
        let mut steps = steps_of(&stored.entries, &mut cursor, label)?;
        expand_handles(&mut steps, &stored.entries, self.agent.gate.limits().kept_bytes)?;
        let mut view = ThreadView::of(steps, cursor, label);
        // A run that has moved on since the thread was read is left to the steps that follow the cursor.
        let is_in_step = |found: &Found| found.state.thread.as_ref().is_some_and(|link| link.length == head.length);
        let found = self.agent.find(&run, self.caller.actor()).await?;
        view.status =
            Some(if found.is_none() && !head.status.has_ended() { RunStatus::Withdrawn } else { head.status });
        if let Some(Found { state, .. }) = found.filter(is_in_step) {
            (view.pending, view.receipt) = (PendingRun::of(&run, &state), Some(Receipt::of(&run, &state)));
            view.status = Some(state.status());
        }
        Ok(ThreadView { run: Some(run), grants: self.agent.usable(head.carried.grants.into_owned()), ..view })
    }

    /// A transcript that an older release kept of an anonymous run has no owner, so its tenant's admins may read it.
    async fn read_ownerless(&self) -> Result<ThreadView, ThreadError> {
        let viewer = self.caller.actor();
        let found = if viewer.is_admin() { self.agent.find(self.name(), viewer).await? } else { None };
        let opened = found.filter(|found| found.state.keeps_transcript).map(|found| found.open_in(None)).transpose()?;
        let Some((state, _)) = opened.flatten() else {
            return Ok(ThreadView::of(Vec::new(), Cursor::default(), Label::LOWEST));
        };
        let mut log = Logbook::default();
        log.catch_up(&state.conversation, None);
        let label = *state.conversation.label();
        let view = ThreadView::of(steps_of(&log.unsaved, &mut Cursor::default(), label)?, Cursor::default(), label);
        Ok(ThreadView { run: Some(self.name().to_owned()), status: Some(state.status()), ..view })
    }

    /// Each step after `cursor`, as it is stored, by whichever replica. A step arrives within a second.
    ///
    /// The stream ends only with an error, as when the thread is deleted. After one from the store, watch again from
    /// the last step's cursor. Text in pieces comes only from the [events](crate::RunBuilder::events) of the run itself.
    pub fn watch(&self, cursor: Cursor) -> Steps {
        let more: More = Box::pin(self.clone().follow(cursor));
        Steps { more: Some(more), ready: VecDeque::new() }
    }

    /// Waits until there are steps after `cursor`.
    async fn follow(self, mut cursor: Cursor) -> Result<(Self, Cursor, Vec<Step>), ThreadError> {
        let key = self.key()?;
        loop {
            let thread = self.agent.load_thread(&key, cursor.position).await?;
            let life = thread.as_ref().map_or("", |thread| &thread.stored.row.life);
            if !cursor.life.is_empty() && cursor.life != life {
                return Err(ThreadError::Deleted);
            }
            let revision = thread.as_ref().map_or(0, |thread| thread.stored.row.revision);
            if let Some(LoadedThread { stored, head }) = thread {
                if cursor.position > head.length {
                    return Err(ThreadError::InvalidCursor);
                }
                cursor.life = stored.row.life;
                let mut steps = steps_of(&stored.entries, &mut cursor, *head.carried.class.label())?;
                // Only a handle is worth reading the whole log for.
                if steps.iter().any(Step::has_handles) {
                    let whole = self.agent.load_thread(&key, 0).await?.map(|thread| thread.stored);
                    let whole = whole.filter(|whole| whole.row.life == cursor.life).ok_or(ThreadError::Deleted)?;
                    expand_handles(&mut steps, &whole.entries, self.agent.gate.limits().kept_bytes)?;
                }
                if !steps.is_empty() {
                    return Ok((self, cursor, steps));
                }
            }
            self.agent.store.thread_changed(&key, revision).await;
        }
    }
}

type More = BoxFuture<'static, Result<(Thread, Cursor, Vec<Step>), ThreadError>>;

/// A thread's steps as a [`Stream`]. [`Thread::watch`] makes one.
#[must_use = "a stream does nothing until it is polled"]
pub struct Steps {
    more: Option<More>,
    ready: VecDeque<Step>,
}

impl Steps {
    /// The next step, for those who use no stream library.
    pub async fn next(&mut self) -> Option<Result<Step, ThreadError>> {
        std::future::poll_fn(|task| Pin::new(&mut *self).poll_next(task)).await
    }
}

impl Stream for Steps {
    type Item = Result<Step, ThreadError>;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.ready.is_empty()
            && let Some(more) = &mut self.more
        {
            let followed = ready!(more.as_mut().poll(task));
            self.more = None;
            let (thread, cursor, steps) = followed?;
            self.more = Some(Box::pin(thread.follow(cursor)));
            self.ready = steps.into();
        }
        Poll::Ready(self.ready.pop_front().map(Ok))
    }
}

impl fmt::Debug for Steps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Steps").finish_non_exhaustive()
    }
}
