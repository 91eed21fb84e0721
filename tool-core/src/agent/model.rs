//! What the loop needs of a model.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::conversation::reasoning::ReasoningFilter;
use crate::conversation::{Conversation, Reply, ToolChoice};
use crate::gate::outgoing::Outgoing;
use crate::gate::{Access, Actor};
use crate::policy::{Configuration, Provider};
use crate::schema::Declarations;
use crate::support::BoxFuture;

/// Sends one request to the provider that the request names.
///
/// Retries and fallback belong to the loop, which checks the conversation's label before each
/// attempt. So an implementation sends once, to [`ModelRequest::provider`] and nowhere else.
pub trait Model: Send + Sync + 'static {
    /// Sends `request` and reads the whole reply.
    fn send(&self, request: ModelRequest<'_>) -> impl Future<Output = Result<Reply, ModelError>> + Send;
}

/// [`Model`] as a trait object.
pub(super) trait AnyModel: Send + Sync {
    fn send<'a>(&'a self, request: ModelRequest<'a>) -> BoxFuture<'a, Result<Reply, ModelError>>;
}

impl<M: Model> AnyModel for M {
    fn send<'a>(&'a self, request: ModelRequest<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(Model::send(self, request))
    }
}

/// A send that has passed the gate. Only the loop can make one.
#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    pub(crate) outgoing: &'a Outgoing<'a>,
    pub(crate) access: &'a Access,
    pub(super) owner: &'a Actor,
    pub(super) stream: Option<&'a TextStream<'a>>,
}

impl<'a> ModelRequest<'a> {
    /// Where to send it.
    pub fn provider(&self) -> &'a Provider {
        self.outgoing.provider
    }

    /// The model and its options.
    pub fn configuration(&self) -> &'a Configuration {
        self.outgoing.configuration
    }

    /// What to send.
    pub fn conversation(&self) -> &'a Conversation {
        self.outgoing.conversation
    }

    /// The tools that the model may call, in the provider's dialect. There may be none.
    pub fn tools(&self) -> &'a Declarations {
        &self.outgoing.callable
    }

    /// Whether the model must call one of [`tools`](Self::tools).
    pub fn tool_choice(&self) -> &'a ToolChoice {
        self.outgoing.choice
    }

    /// The JSON Schema that an answer must fit, if the run ends in a typed one.
    pub fn answer_schema(&self) -> Option<&'a str> {
        self.outgoing.answer_schema
    }

    /// The headers that the application set for this run.
    pub fn headers(&self) -> &'a [(String, String)] {
        self.outgoing.run_headers
    }

    /// Whose run it is.
    pub fn owner(&self) -> &'a Actor {
        self.owner
    }

    /// Where to put text as it arrives, if the caller wants the reply streamed.
    pub fn stream(&self) -> Option<&'a TextStream<'a>> {
        self.stream
    }
}

impl fmt::Debug for ModelRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelRequest").field("provider", self.provider()).finish_non_exhaustive()
    }
}

/// Takes the text of a streamed reply.
pub struct TextStream<'a> {
    sink: &'a (dyn Fn(&str) + Sync),
    began: AtomicBool,
    filter: Mutex<ReasoningFilter>,
}

impl<'a> TextStream<'a> {
    pub(crate) fn new(sink: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self { sink, began: AtomicBool::new(false), filter: Mutex::default() }
    }

    /// Passes on a piece of text, but for a leading block of reasoning. An empty one only says that the reply has
    /// begun. From then on, a failure is neither retried nor handed to a fallback, so push nothing until there is
    /// text to show.
    pub fn push(&self, text: &str) {
        let begin = || self.began.store(true, Ordering::Relaxed);
        if text.is_empty() {
            return begin();
        }
        self.filter.lock().unwrap_or_else(PoisonError::into_inner).push(text, |words| {
            begin();
            (self.sink)(words);
        });
    }

    pub(super) fn has_shown_text(&self) -> bool {
        self.filter.lock().unwrap_or_else(PoisonError::into_inner).has_passed_text()
    }

    pub(crate) fn began(&self) -> bool {
        self.began.load(Ordering::Relaxed)
    }
}

impl fmt::Debug for TextStream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextStream").field("began", &self.began()).finish_non_exhaustive()
    }
}

/// A send that brought no reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelError {
    pub(crate) kind: ModelErrorKind,
    pub(crate) message: String,
    pub(crate) retry: Retry,
}

impl ModelError {
    /// An error that is retried with backoff if its kind usually passes. `message` must hold no key.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        let passes = matches!(
            kind,
            ModelErrorKind::Connection | ModelErrorKind::TimedOut | ModelErrorKind::Status(408 | 409 | 429 | 500..=599)
        );
        let retry = if passes { Retry::WithBackoff } else { Retry::Never };
        Self { kind, message: message.into(), retry }
    }

    /// Passes on the provider's own advice on retrying.
    #[must_use]
    pub fn with_retry(mut self, retry: Retry) -> Self {
        self.retry = retry;
        self
    }

    /// What kind of failure it was.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }

    /// Whether and when to try the same provider again.
    pub fn retry(&self) -> Retry {
        self.retry
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)
    }
}

impl std::error::Error for ModelError {}

/// The kinds of [`ModelError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The connection could not be made, or broke.
    Connection,
    /// The provider took too long.
    TimedOut,
    /// The provider answered with this HTTP status.
    Status(u16),
    /// The reply is not in the provider's format, or is too large.
    InvalidReply,
    /// Nothing was sent, because of a missing key, a bad URL or the like.
    Setup,
    /// Nothing was sent, because the provider cannot take an attachment or so long a request.
    Unsendable,
    /// The provider says that the conversation does not fit the model's context. The loop shortens it and sends
    /// it again, and then tries the fallbacks.
    ContextFull,
    /// The provider will not force a call. The loop asks for the call in words.
    ChoiceRefused,
    /// The provider will not take one of the images. The loop puts a note in its place.
    ImageRefused,
}

impl ModelErrorKind {
    /// For spans and serialized events.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Connection => "connection",
            Self::TimedOut => "timedOut",
            Self::Status(_) => "status",
            Self::InvalidReply => "invalidReply",
            Self::Setup => "setup",
            Self::Unsendable => "unsendable",
            Self::ContextFull => "contextFull",
            Self::ChoiceRefused => "choiceRefused",
            Self::ImageRefused => "imageRefused",
        }
    }

    /// Whether the provider is down, overloaded or unpaid, so that a fallback may do better.
    pub(crate) fn is_outage(self) -> bool {
        matches!(self, Self::Connection | Self::TimedOut | Self::Status(402 | 429 | 500..=599))
    }
}

impl fmt::Display for ModelErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Connection => f.write_str("the connection to the provider failed"),
            Self::TimedOut => f.write_str("the provider timed out"),
            Self::Status(status) => write!(f, "the provider answered with status {status}"),
            Self::InvalidReply => f.write_str("the provider's reply is unreadable"),
            Self::Unsendable => f.write_str("the provider cannot take this conversation"),
            Self::ContextFull => f.write_str("the conversation does not fit the model's context"),
            Self::ChoiceRefused => f.write_str("the provider refused the tool choice"),
            Self::ImageRefused => f.write_str("the provider refused an image"),
            Self::Setup => f.write_str("the provider is not set up correctly"),
        }
    }
}

/// Whether and when to repeat a failed send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retry {
    /// It would fail again.
    Never,
    /// After the loop's own, growing delay.
    WithBackoff,
    /// After the delay that the provider asked for.
    After(Duration),
}
