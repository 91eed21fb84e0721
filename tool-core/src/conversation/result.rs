use std::error::Error;
use std::fmt;
use std::sync::Arc;

use base64::Engine;
use serde::{Deserialize, Serialize};

use super::output::RawOutput;

/// What a call came to. [`text`](Self::text) and [`images`](Self::images) are for the model;
/// [`cause`](Self::cause) is for the application alone.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolResult {
    pub(crate) status: CallStatus,
    pub(crate) text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) json: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
    /// Whether the output was cut at the limit. Only a fresh result knows.
    #[serde(skip)]
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    pub(crate) truncated: bool,
    /// What the loop has yet to set aside of a fresh result.
    #[serde(skip)]
    pub(crate) raw: Option<Arc<RawOutput>>,
    #[serde(skip)]
    pub(crate) cause: Option<Arc<dyn Error + Send + Sync>>,
}

impl ToolResult {
    pub(crate) fn new(status: CallStatus, text: impl Into<String>) -> Self {
        Self { status, text: text.into(), json: false, truncated: false, images: Vec::new(), raw: None, cause: None }
    }

    pub(crate) fn caused_by(mut self, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.cause = Some(Arc::from(cause.into()));
        self
    }

    /// How the call ended.
    pub fn status(&self) -> CallStatus {
        self.status
    }

    /// Whether it ended in any way but [`CallStatus::Ok`].
    pub fn is_error(&self) -> bool {
        self.status != CallStatus::Ok
    }

    /// What the model is told: a string output bare, any other as JSON, or a message.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether [`text`](Self::text) is the tool's whole output as JSON.
    pub fn is_json(&self) -> bool {
        self.json
    }

    /// The images that the tool attached.
    pub fn images(&self) -> &[Image] {
        &self.images
    }

    /// Why it failed: the tool's error, its panic, or the gate's [`Denial`](crate::Denial).
    /// This may be as sensitive as the tool's output. It is never sent or serialized.
    pub fn cause(&self) -> Option<&(dyn Error + Send + Sync + 'static)> {
        self.cause.as_deref()
    }
}

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CallStatus {
    /// The tool returned its output.
    Ok,
    /// The tool is withheld or does not exist; the two look the same.
    Unavailable,
    /// The arguments were refused.
    InvalidArguments,
    /// The call needs an approval, and had none or was denied one.
    NotApproved,
    /// The call was never started, for a reason that its text gives.
    NotRun,
    /// The tool returned an error or panicked.
    Failed,
    /// The tool ran out of time.
    TimedOut,
    /// The tool was stopped by a cancellation or a crash.
    Interrupted,
    /// A non-idempotent write started and did not report back. It may have taken effect.
    OutcomeUnknown,
}

crate::support::named::named!(CallStatus as "call status" {
    Ok = "ok",
    Unavailable = "unavailable",
    InvalidArguments = "invalidArguments",
    NotApproved = "notApproved",
    NotRun = "notRun",
    Failed = "failed",
    TimedOut = "timedOut",
    Interrupted = "interrupted",
    OutcomeUnknown = "outcomeUnknown",
});

/// An image in a tool's result.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    media_type: String,
    base64: String,
}

impl Image {
    pub(crate) fn new(media_type: &str, bytes: &[u8]) -> Self {
        let base64 = base64::engine::general_purpose::STANDARD.encode(bytes);
        Self { media_type: media_type.to_owned(), base64 }
    }

    /// Its type, such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// Its bytes in standard Base64, as every provider takes them.
    pub fn base64(&self) -> &str {
        &self.base64
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("media_type", &self.media_type).finish_non_exhaustive()
    }
}
