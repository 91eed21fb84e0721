//! One thread, as its owner holds it.

use std::fmt;

use super::error::ThreadError;
use super::load::{LoadedThread, Occupancy, key_of};
use crate::agent::amend::{MOST_TRIES, contended};
use crate::agent::builder::{InThread, RunBuilder};
use crate::agent::journal::amendment;
use crate::agent::setup::Agent;
use crate::agent::start::NewRun;
use crate::conversation::Conversation;
use crate::gate::Caller;
use crate::store::{Commit, ThreadChange, ThreadKey, ThreadRow};

impl Agent {
    /// The caller's thread of this name, which its first message makes. The name has 1 to 256 bytes, and counts
    /// within its owner: nobody else, admins included, can read or continue the thread.
    ///
    /// ```
    /// use tool_core::{Agent, Caller, RunError};
    ///
    /// async fn chat(agent: &Agent, caller: Caller, text: &str, submit_id: &str) -> Result<String, RunError> {
    ///     let outcome = agent.thread(caller, "T-7").send(text).with_key(submit_id).await?;
    ///     Ok(outcome.answer().unwrap_or_default().to_owned())
    /// }
    /// ```
    pub fn thread(&self, caller: Caller, name: impl Into<String>) -> Thread {
        Thread { agent: self.clone(), caller, name: name.into(), system: None }
    }
}

/// A stored conversation with one owner and one line of history. [`Agent::thread`] makes a handle, and clones are cheap.
///
/// Each step is stored once, as it happens, and a failure keeps all that was done. Its label and its lasting grants
/// carry over from run to run.
#[derive(Clone)]
#[must_use]
pub struct Thread {
    pub(super) agent: Agent,
    pub(super) caller: Caller,
    name: String,
    system: Option<String>,
}

impl Thread {
    /// Sets the system prompt from the next message on. Without it, the thread keeps the one that it has.
    pub fn with_system(self, prompt: impl Into<String>) -> Self {
        Self { system: Some(prompt.into()), ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Stores a message, and runs until the model answers. The run does not depend on whoever awaits it.
    ///
    /// If the thread is working, nothing is stored and the status is [`Busy`](crate::RunStatus::Busy). Otherwise
    /// what waits is withdrawn first, and every release that has not begun is called off.
    ///
    /// For attachments or labelled context, pass a [`Conversation`] that holds them: its messages and its label are
    /// added to the thread's. A message has 4 MiB of text and 128 MiB of attachments at most.
    pub fn send(&self, message: impl Into<Conversation>) -> RunBuilder<InThread> {
        let mut message = message.into();
        if let Some(system) = self.system.as_ref().filter(|_| message.system().is_none()) {
            message = message.with_system(system);
        }
        RunBuilder::starting(
            &self.agent,
            NewRun { thread: Some(self.name.clone()), ..NewRun::new(self.caller.clone(), message) },
        )
    }

    /// Ends the thread's run, in whichever process it works, and returns once it has ended.
    ///
    /// What waits is withdrawn, and every release that has not begun is called off. A write that is running is let
    /// finish, so that its outcome is known. Another replica notices at its next step or sign of life.
    pub async fn stop(&self) -> Result<(), ThreadError> {
        self.idle(&self.key()?).await.map(drop)
    }

    /// [Stops](Self::stop) the thread, and deletes it with its attachments and grants. Its runs' receipts stay until
    /// they are purged, and a write that is in doubt until it is settled.
    pub async fn delete(&self) -> Result<(), ThreadError> {
        let key = self.key()?;
        for _ in 0..MOST_TRIES {
            let Some(LoadedThread { stored, .. }) = self.idle(&key).await? else { return Ok(()) };
            let row = ThreadRow { revision: stored.row.revision.saturating_add(1), ..stored.row };
            if self
                .agent
                .commit_alone(Commit { thread: Some(ThreadChange::Delete { row }), ..Commit::default() })
                .await?
            {
                return Ok(());
            }
        }
        Err(contended().into())
    }

    /// Revokes one of the thread's [grants](super::ThreadView::grants), by its id, and says whether it was held.
    /// No call starts on it afterwards, in any process.
    pub async fn revoke(&self, grant: u32) -> Result<bool, ThreadError> {
        Ok(self.agent.revoke_in(&self.key()?, &self.caller, self.caller.actor(), grant).await?)
    }

    pub(super) fn key(&self) -> Result<ThreadKey, ThreadError> {
        key_of(self.caller.actor(), &self.name)
    }

    /// The thread, once no run of it is open.
    async fn idle(&self, key: &ThreadKey) -> Result<Option<LoadedThread>, ThreadError> {
        let (agent, mut tries) = (&self.agent, 0);
        while tries < MOST_TRIES {
            let Some(thread) = agent.load_thread(key, 0).await? else { return Ok(None) };
            let revision = thread.stored.row.revision;
            match agent.vacate(thread, self.caller.actor()).await? {
                Occupancy::Free(thread) => return Ok(Some(*thread)),
                Occupancy::Changed => tries += 1,
                Occupancy::Working(found) if found.state.custody.stop_requested => {
                    agent.store.thread_changed(key, revision).await
                }
                Occupancy::Working(mut found) => {
                    found.state.custody.stop_requested = true;
                    let request = Commit { run: Some(amendment(&found.stored, &found.state)), ..Commit::default() };
                    tries += usize::from(!agent.commit_alone(request).await?);
                    agent.crew.stop(&found.row().id);
                }
            }
        }
        Err(contended().into())
    }
}

impl fmt::Debug for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread").field("name", &self.name).finish_non_exhaustive()
    }
}
