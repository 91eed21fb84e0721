use std::fmt;

use super::json::Object;
use crate::conversation::AttachmentError;
use crate::schema::TooManyTools;
use crate::support::escape;

/// How much of a provider's own words an error repeats.
const MAX_QUOTED_CHARS: usize = 1000;

/// Why an offer makes no [`Request`](super::Request).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum RequestError {
    /// The caller names a zone and no configuration, so there is no provider to write for.
    NoConfiguration,
    /// The conversation's class is above the one that the offer was made for.
    Unchecked,
    /// The policy was replaced since the offer was made, and would not send this there.
    Outdated,
    /// The provider takes fewer tools than are offered.
    TooManyTools(TooManyTools),
    /// The provider or the model cannot take one of the attachments.
    Attachment(AttachmentError),
}

impl fmt::Display for RequestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoConfiguration => {
                f.write_str("the caller has no configuration; choose one with `Caller::with_configuration`")
            }
            Self::Unchecked => f.write_str(
                "the offer was made for a lower class than the conversation's; make a new one with its class",
            ),
            Self::Outdated => f.write_str("the policy has changed since the offer was made; make a new one"),
            Self::TooManyTools(error) => error.fmt(f),
            Self::Attachment(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for RequestError {}

/// Why bytes from a provider make no [`Reply`](crate::Reply).
///
/// Its text can quote the provider, which may have echoed a key or a part of the request.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReadError {
    /// The bytes are not in the provider's format.
    #[non_exhaustive]
    Invalid {
        /// What does not fit.
        reason: String,
    },
    /// The reply is longer than the reader takes.
    #[non_exhaustive]
    TooLarge {
        /// The limit, in bytes.
        limit: usize,
    },
    /// The bytes ended before the reply did.
    Incomplete,
    /// The provider sent an error in place of the reply, or in the middle of it.
    #[non_exhaustive]
    Provider {
        /// The HTTP status that the error stands for, where it says.
        status: Option<u16>,
        /// The provider's words.
        message: String,
    },
}

impl ReadError {
    pub(super) fn invalid(reason: impl fmt::Display) -> Self {
        Self::Invalid { reason: quote(&reason.to_string()) }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid { reason } => write!(f, "it is not in the adapter's format: {reason}"),
            Self::TooLarge { limit } => write!(f, "it is longer than the limit of {limit} bytes"),
            Self::Incomplete => f.write_str("the reply was truncated: its bytes ended before it was complete"),
            Self::Provider { message, .. } => write!(f, "the provider reported an error: {message}"),
        }
    }
}

impl std::error::Error for ReadError {}

/// The error object of any of the formats.
pub(crate) struct Failure(Object);

impl Failure {
    /// The error that `reply` holds under `error`, be it an object or bare text.
    pub(super) fn within(reply: &Object) -> Option<Self> {
        let bare = || reply.get::<String>("error").map(|text| Object::new().with("message", text));
        reply.get("error").or_else(bare).map(Self)
    }

    pub(super) fn new(error: Object) -> Self {
        Self(error)
    }

    pub(crate) fn message(&self) -> String {
        match self.0.get::<String>("message") {
            Some(message) => quote(&message),
            None => quote(super::json::raw(&self.0).get()),
        }
    }

    fn status(&self) -> Option<u16> {
        let named = |key| match self.0.text(key).as_str() {
            "invalid_request_error" => Some(400),
            "rate_limit_error" | "rate_limit_exceeded" => Some(429),
            "api_error" | "server_error" => Some(500),
            "timeout_error" => Some(504),
            "overloaded_error" => Some(529),
            _ => None,
        };
        let number = self.0.get("code").filter(|code| (400..600).contains(code));
        number.or_else(|| named("code")).or_else(|| named("type"))
    }
}

#[cfg(feature = "http")]
impl Failure {
    /// Reads the body of an answer whose status is not a success.
    pub(crate) fn from_body(body: &[u8]) -> Self {
        // Gemini wraps the error of a streamed request in a list.
        let listed = || serde_json::from_slice::<[Object; 1]>(body).ok().map(|[object]| object);
        match serde_json::from_slice::<Object>(body).ok().or_else(listed) {
            Some(object) => Self::within(&object).unwrap_or(Self(object)),
            None => Self(Object::new().with("message", String::from_utf8_lossy(body))),
        }
    }

    /// Whether the account is out of credit, which no waiting cures.
    pub(crate) fn is_out_of_quota(&self) -> bool {
        ["code", "type"].iter().any(|key| self.0.text(key) == "insufficient_quota")
    }

    /// The wait that Gemini advises, in seconds, as text.
    pub(crate) fn retry_delay(&self) -> Option<String> {
        let details: super::json::List = self.0.get("details")?;
        let delay: String = details.iter().find_map(|detail| detail.get("retryDelay"))?;
        delay.strip_suffix('s').map(str::to_owned)
    }
}

impl From<Failure> for ReadError {
    fn from(failure: Failure) -> Self {
        Self::Provider { status: failure.status(), message: failure.message() }
    }
}

/// A provider's text, short and on one line, so that it is safe in a log or a terminal.
fn quote(text: &str) -> String {
    // Its line breaks are only layout, so they become spaces.
    let start = text.trim().chars().take(MAX_QUOTED_CHARS + 1);
    escape::clip(&start.map(|c| if c.is_control() { ' ' } else { c }).collect::<String>(), MAX_QUOTED_CHARS)
}
