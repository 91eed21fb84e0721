//! How a tool fails.

use std::error::Error;
use std::fmt::{self, Debug, Display};

/// Why a tool failed. The model is told only that it did, unless you write it a message.
///
/// `?` converts anything printable, which takes in `Box<dyn Error>`, `anyhow::Error` and lock
/// errors. That keeps the cause as text; [`ToolError::new`] keeps its type too.
///
/// ```
/// use tool_core::ToolError;
///
/// fn read(path: &str) -> Result<String, ToolError> {
///     if path.contains("..") {
///         return Err(ToolError::for_model("Give a path inside the project."));
///     }
///     Ok(std::fs::read_to_string(path)?) // the model never sees this error's text
/// }
/// ```
///
/// `?` also passes it on into a `Box<dyn Error>`, and with the `anyhow` feature into an `anyhow::Error`. For any
/// other error type there is [`into_error`](Self::into_error).
// It is not `Display`, or the blanket `From` would overlap with the reflexive one.
#[derive(Debug)]
pub struct ToolError(pub(crate) Box<Details>);

/// Boxed, so that a body's `Result` is hardly larger than its output.
#[derive(Debug)]
pub(crate) struct Details {
    pub(crate) for_model: Option<String>,
    /// Whether the message is a constant of the program, and so cannot hold a third party's text.
    pub(crate) is_literal: bool,
    pub(crate) cause: Option<Box<dyn Error + Send + Sync>>,
    pub(crate) extent: Extent,
}

/// How far a failed call got, as its tool tells it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    NotBegun,
    Failed,
    Unknown,
}

impl ToolError {
    /// A failure whose cause goes to the application alone, where it can be downcast.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::caused(cause.into(), Extent::Failed)
    }

    /// A failure that the model may read. The message must be within the tool's data class.
    ///
    /// To show the model another error's text, write `.map_err(ToolError::for_model)?`.
    pub fn for_model(message: impl Display) -> Self {
        Self(Box::new(Details {
            for_model: Some(message.to_string()),
            cause: None,
            is_literal: false,
            extent: Extent::Failed,
        }))
    }

    /// As [`for_model`](Self::for_model), with a message that cannot hold a third party's text.
    ///
    /// In a `Fields` tool, or a call that was given a handle, the loop shows the model only such a message, and any other
    /// as a handle. In the body of a [function tool](macro@crate::tool), `ToolError::for_model("…")` with a string literal
    /// counts as this.
    pub fn literal(message: &'static str) -> Self {
        let mut error = Self::for_model(message);
        error.0.is_literal = true;
        error
    }

    /// A failure after which the write may have taken effect, such as a commit that got no answer.
    ///
    /// From a non-idempotent write it is reported as [`OutcomeUnknown`](crate::CallStatus::OutcomeUnknown),
    /// and in the loop waits for an operator. The loop runs an idempotent write again. From a read it is a plain failure.
    pub fn outcome_unknown(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::caused(cause.into(), Extent::Unknown)
    }

    /// A failure before anything was sent or changed, such as a service that refuses the connection.
    ///
    /// In the loop a released write then keeps its release, and is tried again. Anywhere else it is a plain failure.
    pub fn not_begun(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::caused(cause.into(), Extent::NotBegun)
    }

    fn caused(cause: Box<dyn Error + Send + Sync>, extent: Extent) -> Self {
        Self(Box::new(Details { for_model: None, cause: Some(cause), is_literal: false, extent }))
    }

    /// Adds a cause, for the application alone.
    #[must_use]
    pub fn with_cause(mut self, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.0.cause = Some(cause.into());
        self
    }

    /// The message for the model.
    pub fn model_message(&self) -> Option<&str> {
        self.0.for_model.as_deref()
    }

    /// The cause for the application.
    pub fn cause(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.0.cause.as_deref()
    }

    /// This as an [`Error`], which it cannot be itself. It displays the model's message, or else the cause.
    ///
    /// If a tool then fails with that error, it is a plain failure: the model is told nothing of it. So a tool that
    /// has a message for the model, or an unknown outcome, must return the `ToolError` itself.
    pub fn into_error(self) -> impl Error + Send + Sync + 'static {
        *self.0
    }
}

impl Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.for_model {
            Some(message) => f.write_str(message),
            None => self.cause.iter().try_for_each(|cause| Display::fmt(cause, f)),
        }
    }
}

impl Error for Details {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        let cause = self.cause.as_deref()?;
        if self.for_model.is_some() { Some(cause) } else { cause.source() }
    }
}

impl From<ToolError> for Box<dyn Error> {
    fn from(error: ToolError) -> Self {
        error.0
    }
}

impl From<ToolError> for Box<dyn Error + Send + Sync> {
    fn from(error: ToolError) -> Self {
        error.0
    }
}

#[cfg(feature = "anyhow")]
impl From<ToolError> for anyhow::Error {
    fn from(error: ToolError) -> Self {
        Self::new(error.into_error())
    }
}

impl<E: Display + Debug> From<E> for ToolError {
    fn from(error: E) -> Self {
        // The alternate form makes anyhow print its whole chain.
        Self::new(Printed { display: format!("{error:#}"), debug: format!("{error:?}") })
    }
}

/// An error that need not have been `Send` or `'static`, as text.
struct Printed {
    display: String,
    debug: String,
}

impl Display for Printed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.display)
    }
}

impl Debug for Printed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.debug)
    }
}

impl Error for Printed {}
