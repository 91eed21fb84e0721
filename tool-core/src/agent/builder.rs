//! A run that has yet to start or resume, and what can be chosen for it.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;

use tokio::sync::mpsc;

use super::answer::AnswerType;
use super::controls::Controls;
use super::event::{Event, EventStream};
use super::launch::{Start, launch};
use super::outcome::{Outcome, RunError};
use super::resume::Act;
use super::settings::LimitChanges;
use super::settle::Findings;
use super::setup::Agent;
use super::signal::Signal;
use super::start::NewRun;
use crate::conversation::{Conversation, ToolChoice};
use crate::gate::{Actor, Caller};
use crate::policy::Limits;
use crate::turn::{Grant, Verdict};

/// A run that starts, or resumes, when it is awaited. `Kind` decides which choices it has.
///
/// Outside a thread, dropping it midway is like a crash: the conversation is gone, and a run that was stored is left
/// to [`Agent::work`]. Use [`cancel_on`](Self::cancel_on) to stop in good order, and [`detached`](Self::detached)
/// wherever a client can disconnect. A thread's run is always detached.
#[must_use = "a run does nothing until it is awaited"]
pub struct RunBuilder<Kind = OneOff> {
    agent: Agent,
    start: Start,
    pub(super) controls: Controls,
    detached: bool,
    kind: PhantomData<fn() -> Kind>,
}

/// A stored run that goes on when it is awaited. It keeps the settings that it began with.
pub type Resume = RunBuilder<Resumed>;

/// The kind of [`Agent::run`]'s builder.
#[derive(Debug)]
pub enum OneOff {}

/// The kind of [`Thread::send`](crate::thread::Thread::send)'s builder.
#[derive(Debug)]
pub enum InThread {}

/// The kind of a [`Resume`].
#[derive(Debug)]
pub enum Resumed {}

/// The kinds of builder that begin a run.
#[diagnostic::on_unimplemented(
    message = "a resumed run keeps the settings that it began with",
    note = "choose this where the run is started; an approver adds a grant with `Verdict::and_grant`"
)]
pub trait Starts: sealed::Sealed {}

impl Starts for OneOff {}
impl Starts for InThread {}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::OneOff {}
    impl Sealed for super::InThread {}
}

impl Agent {
    /// Continues `conversation`, which may be just a prompt, until the model answers. For a chat, use a
    /// [thread](Self::thread).
    ///
    /// The caller needs a configuration, unless the policy has only one. If the conversation is that of a run which
    /// still waits, that run is withdrawn first; if it was decided meanwhile, this one fails and sends nothing.
    pub fn run(&self, caller: Caller, conversation: impl Into<Conversation>) -> RunBuilder {
        RunBuilder::starting(self, NewRun::new(caller, conversation.into()))
    }

    /// Releases the calls of a suspended run, and continues it under today's policy.
    ///
    /// `digest` is that of the [`PendingRun`](crate::PendingRun) that the approver saw. Of several decisions on one
    /// run, in any number of processes, one is taken.
    pub fn approve(&self, run: &str, digest: &str, approver: &Actor) -> Resume {
        self.decide(run, digest, Verdict::approve(approver))
    }

    /// Refuses the calls of a suspended run, tells the model `reason`, and continues it.
    pub fn deny(&self, run: &str, digest: &str, approver: &Actor, reason: &str) -> Resume {
        self.decide(run, digest, Verdict::deny(approver, reason))
    }

    /// Approves some calls of a suspended run and denies others, in one decision, and continues it.
    pub fn decide(&self, run: &str, digest: &str, verdict: Verdict) -> Resume {
        self.act(run, Act::Decide { digest: digest.to_owned(), verdict })
    }

    /// Gives the waiting call with this [id](crate::PendingCall::id) other arguments. The run stays suspended,
    /// with a new preview and a new digest. Arguments that the tool would refuse change nothing.
    pub fn edit(&self, run: &str, digest: &str, editor: &Actor, call: &str, arguments: &str) -> Resume {
        let (call, arguments) = (call.to_owned(), arguments.to_owned());
        self.act(run, Act::Edit { digest: digest.to_owned(), editor: editor.clone(), call, arguments })
    }

    /// Ends a run that is suspended or postponed, so that no more of its calls can run. No model is asked. The
    /// outcome's conversation says which did not.
    pub fn withdraw(&self, run: &str, actor: &Actor) -> Resume {
        self.act(run, Act::Withdraw { actor: actor.clone() })
    }

    /// Records what became of an [`UnsettledRun`](crate::UnsettledRun)'s unknown writes and, if the run had not
    /// ended, takes it over and continues it. That sets off its [released](crate::UnsettledRun::released) calls.
    ///
    /// To give the run up instead, and call those off, add `.cancel_on(async {})`.
    ///
    /// A model that has been told that an outcome is unknown is not told the finding, which goes to the receipt and
    /// the trail. Either way, later calls of that tool in the conversation wait for a person.
    pub fn settle(&self, run: &str, digest: &str, operator: &Actor, findings: impl Into<Findings>) -> Resume {
        self.act(run, Act::Settle { digest: digest.to_owned(), operator: operator.clone(), findings: findings.into() })
    }

    pub(super) fn act(&self, run: &str, act: Act) -> Resume {
        RunBuilder::new(self, Start::Stored { run: run.to_owned(), act: Box::new(act) })
    }
}

impl<Kind: Starts> RunBuilder<Kind> {
    pub(super) fn starting(agent: &Agent, new: NewRun) -> Self {
        Self::new(agent, Start::New(Box::new(new)))
    }

    fn choosing(mut self, choose: impl FnOnce(&mut NewRun)) -> Self {
        if let Start::New(new) = &mut self.start {
            choose(new);
        }
        self
    }

    /// Notes a string of the application's own on the run, such as a ticket's number. It is stored and
    /// returned with the run, and never shown to a model. A run takes 32 entries and 16 KiB.
    pub fn with_metadata(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.choosing(|new| drop(new.metadata.insert(key.into(), value.into())))
    }

    /// Gives the run a [`Grant`]. One that does not fit its tool fails the run before anything is sent.
    pub fn with_grant(self, grant: Grant) -> Self {
        self.choosing(|new| new.grants.push(grant))
    }

    /// For a job that nobody watches: the run never suspends. A call that needs a person fails it with
    /// [`Failure::NeedsPerson`](crate::Failure::NeedsPerson), and no further call of that reply runs.
    pub fn unattended(self) -> Self {
        self.choosing(|new| new.settings.unattended = true)
    }

    /// Says whether the first reply must call a tool. Later rounds are free.
    ///
    /// A tool that the gate does not offer fails the run before anything is sent. The calls of a reply that
    /// disobeys do not run, and the model is asked again up to [`Limits::broken_replies`] times.
    pub fn with_tool_choice(self, choice: ToolChoice) -> Self {
        self.choosing(|new| new.settings.tool_choice = choice)
    }

    /// Sets a provider option, over the configuration's. Objects are merged, and null removes nothing. A fallback
    /// gets it only if it speaks the same format.
    ///
    /// An option that the loop writes, or that takes the conversation to outside parties, other models or the
    /// provider's storage, fails the run before anything is sent: that is the operator's to decide.
    pub fn with_option(self, key: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
        self.choosing(|new| drop(new.settings.options.insert(key.into(), value.into())))
    }

    /// Changes some of the gate's limits for the run and its sub-agents. The others follow the gate, also after a
    /// suspension. The limits on releases and rights can only be lowered, and those that runs share stay the gate's.
    ///
    /// ```
    /// # fn example(run: tool_core::RunBuilder) {
    /// let run = run.with_limits(|limits| {
    ///     limits.rounds = 4;
    ///     limits.run_tokens = Some(50_000);
    /// });
    /// # }
    /// ```
    pub fn with_limits(self, change: impl FnOnce(&mut Limits)) -> Self {
        let gates = *self.agent.gate.limits();
        self.choosing(|new| {
            let mut own = new.settings.limits.applied_to(&gates).unwrap_or(gates);
            change(&mut own);
            new.settings.limits = LimitChanges::between(&gates, &own);
        })
    }
}

impl RunBuilder<InThread> {
    /// Makes a message that is sent twice, as by a double click or a retried request, count once.
    ///
    /// If the thread has had a message with this key, nothing is started or withdrawn, and the outcome is how that
    /// message's run stands. Other text with that key fails with [`Failure::KeyReused`](crate::Failure::KeyReused).
    /// A key has 256 bytes at most.
    pub fn with_key(self, key: impl Into<String>) -> Self {
        self.choosing(|new| new.key = Some(key.into()))
    }
}

impl<Kind> RunBuilder<Kind> {
    fn new(agent: &Agent, start: Start) -> Self {
        Self { agent: agent.clone(), start, controls: Controls::default(), detached: false, kind: PhantomData }
    }

    /// Has the provider stream its replies, so that [`Event::Text`] comes piece by piece.
    pub fn streamed(mut self) -> Self {
        self.controls.streamed = true;
        self
    }

    /// Calls `listener` with each event but the last, which is what awaiting the run returns.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.controls.listeners.push(Box::new(listener));
        self
    }

    /// Stops the run for good when `signal` completes. Running tools are dropped, and released calls that have not
    /// begun are called off in the name of whoever started or resumed the run. The outcome is
    /// [`Cancelled`](crate::RunStatus::Cancelled), with the conversation so far.
    ///
    /// To stop a process, use [`Agent::shutdown`], which keeps the releases.
    pub fn cancel_on(mut self, signal: impl Future + Send + 'static) -> Self {
        self.controls.cancellation = Arc::new(Signal::new(signal));
        self
    }

    /// Runs in a tokio task of its own, which goes on to the end if the future or the stream is dropped.
    ///
    /// A web server drops a handler whose client disconnects. Without this, that can leave an approved write in
    /// doubt. To get the outcome all the same, await the run in a task of your own.
    pub fn detached(mut self) -> Self {
        self.detached = true;
        self
    }

    /// Adds a header to the requests that go to the caller's own provider, a sub-agent's included, and to no other.
    /// It is never stored. To have it wherever the run is resumed, put [`Headers`](crate::request::Headers) in the context.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.controls.headers.push((name.into(), value.into()));
        self
    }

    /// Has the run end in a `T`, which [`Outcome::answer_as`] then gives.
    ///
    /// The provider is given its schema, and the answer goes through the decoder that checks a tool's arguments.
    /// One that does not fit is asked for again, up to [`broken_replies`](crate::Limits::broken_replies) times.
    /// The schema is stored with a suspended run. Say this again on resuming if `T`'s `Deserialize` refuses
    /// more than its schema does.
    ///
    /// ```
    /// # use tool_core::{Agent, Caller};
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Triage {
    ///     urgent: bool,
    /// }
    ///
    /// async fn is_urgent(agent: &Agent, caller: Caller) -> Result<bool, Box<dyn std::error::Error>> {
    ///     let outcome = agent.run(caller, "Triage ticket 7.").with_answer::<Triage>().await?;
    ///     Ok(outcome.answer_as::<Triage>()?.urgent)
    /// }
    /// ```
    pub fn with_answer<T: serde::de::DeserializeOwned + schemars::JsonSchema>(mut self) -> Self {
        self.controls.answer = Some(AnswerType::of::<T>().into());
        self
    }

    /// Names the chat that this run belongs to, as `gen_ai.conversation.id` in its spans. The default is its
    /// thread's name. It is not stored, so set it again when you resume the run.
    pub fn with_conversation_id(mut self, id: impl Into<String>) -> Self {
        self.controls.trace.conversation_id = Some(id.into().into());
        self
    }

    /// Runs as a stream of events, which ends with [`Event::Ended`]. A message to a thread is sent even if the
    /// stream is never polled.
    pub fn events(self) -> EventStream {
        // It holds what one poll of the run produces or, for a detached run, at most all of its events.
        let (sender, events) = mpsc::unbounded_channel();
        let run = self.on_event(move |event| drop(sender.send(Box::new(event.clone()))));
        EventStream::new(run.into_future(), events)
    }
}

#[cfg(feature = "console")]
impl Resume {
    /// For a decision whose outcome nobody will pass on to the run's owner.
    pub(crate) fn keeping_answer(mut self) -> Self {
        self.controls.keeps_answer = true;
        self
    }
}

impl<Kind> IntoFuture for RunBuilder<Kind> {
    type Output = Result<Outcome, RunError>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        launch(self.agent, self.controls, self.start, self.detached)
    }
}

impl<Kind> fmt::Debug for RunBuilder<Kind> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunBuilder").finish_non_exhaustive()
    }
}
