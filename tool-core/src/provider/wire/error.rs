//! Why a request cannot be written or a reply read, and the errors that providers send.

use std::fmt;

use super::complaint::{Complaint, is_botched_call};
use super::json::WireObject;
use super::unicode::mend;
use crate::conversation::{AttachmentError, Finish, Reply};
use crate::schema::TooManyTools;
use crate::support::escape;

/// How much of a provider's own words an error repeats.
const MAX_QUOTED_CHARS: usize = 1000;

/// The codes and types with which providers say that an account has nothing left to spend.
const OUT_OF_QUOTA: &[&str] = &[
    "billing_error",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "organization_usage_limit_exceeded",
];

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
    /// An Ollama server had another host answer, which the provider's zone rules out.
    Forwarded,
    /// The provider sent an error in place of the reply, or in the middle of it.
    #[non_exhaustive]
    Provider {
        /// The HTTP status that the error stands for, where it says.
        status: Option<u16>,
        /// The provider's words.
        message: String,
        /// Whether the account is out of credit or at its spending limit, which no retry cures.
        out_of_quota: bool,
        /// What it holds against the request, if a changed one could pass.
        complaint: Option<Complaint>,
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
            Self::Forwarded => f.write_str(
                "Ollama forwarded the request to another host, outside the provider's zone; \
                 use a model that runs there, or move the provider to `externalGlobal`",
            ),
            Self::Provider { message, .. } => write!(f, "the provider reported an error: {message}"),
        }
    }
}

impl std::error::Error for ReadError {}

/// The error object of any of the formats.
pub(crate) struct ReportedError(WireObject);

impl ReportedError {
    /// The error that `reply` holds under `error`, be it an object or bare text.
    pub(super) fn within(reply: &WireObject) -> Option<Self> {
        let bare = || reply.get::<String>("error").map(|text| WireObject::new().with("message", text));
        reply.get("error").or_else(bare).map(Self)
    }

    pub(super) fn new(error: WireObject) -> Self {
        Self(error)
    }

    pub(crate) fn message(&self) -> String {
        match self.0.get::<String>("message") {
            Some(message) => quote(&message),
            None => quote(super::json::raw(&self.0).get()),
        }
    }

    /// The reply that this error stands for, if the provider checked the model's call itself and refused it.
    /// What the error quotes of that call is left out, so none of it can run.
    pub(crate) fn malformed_reply(&self) -> Option<Reply> {
        let is_botched = self.names().contains(&"tool_use_failed".to_owned()) || is_botched_call(&self.words());
        is_botched.then(|| Reply::default().with_finish(Finish::Malformed))
    }

    /// What the provider holds against the request, which it answered with `http_status`.
    pub(crate) fn complaint(&self, http_status: Option<u16>) -> Option<Complaint> {
        Complaint::of(http_status.or(self.status()), &self.words()).filter(|_| !self.is_out_of_quota())
    }

    /// All that the error says of itself, in lower case. OpenRouter keeps its own provider's words under `raw`.
    fn words(&self) -> String {
        let relayed = self.0.get::<WireObject>("metadata").unwrap_or_default().text("raw");
        [self.names().join(" "), self.0.text("param"), self.message(), quote(&relayed)].join(" ").to_lowercase()
    }

    /// Whether the account is out of credit or at its spending limit, which no waiting cures.
    pub(crate) fn is_out_of_quota(&self) -> bool {
        self.names().iter().any(|name| OUT_OF_QUOTA.contains(&name.as_str()) || name.ends_with("_spend_limit_exceeded"))
    }

    /// What the provider calls this error, from the most exact name to the most general.
    fn names(&self) -> [String; 3] {
        let details: WireObject = self.0.get("details").unwrap_or_default();
        [details.text("error_code"), self.0.text("code"), self.0.text("type")]
    }

    fn status(&self) -> Option<u16> {
        let named = |name: &String| match name.as_str() {
            "billing_error" => Some(402),
            _ if self.is_out_of_quota() => None,
            "invalid_request_error" => Some(400),
            "rate_limit_error" | "rate_limit_exceeded" => Some(429),
            "api_error" | "server_error" => Some(500),
            "server_is_overloaded" | "service_unavailable_error" => Some(503),
            "timeout_error" => Some(504),
            "overloaded_error" => Some(529),
            _ => None,
        };
        let number =
            |key| self.0.get(key).or_else(|| self.0.text(key).parse().ok()).filter(|it| (400..600).contains(it));
        (number("code").or_else(|| number("status_code")))
            .or_else(|| self.names().iter().find_map(named))
            .or_else(|| self.is_out_of_quota().then_some(429))
    }
}

#[cfg(feature = "http")]
impl ReportedError {
    /// Reads the body of an answer whose status is not a success.
    pub(crate) fn from_body(body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body);
        // Gemini wraps the error of a streamed request in a list.
        let listed = || serde_json::from_str::<[WireObject; 1]>(&text).ok().map(|[object]| object);
        match serde_json::from_str::<WireObject>(&text).ok().or_else(listed) {
            Some(object) => Self::within(&object).unwrap_or(Self(object)),
            None => Self(WireObject::new().with("message", sample(body))),
        }
    }

    /// The wait that Gemini advises, in seconds, as text.
    pub(crate) fn retry_delay(&self) -> Option<String> {
        let details: super::json::WireList = self.0.get("details")?;
        let delay: String = details.iter().find_map(|detail| detail.get("retryDelay"))?;
        delay.strip_suffix('s').map(str::to_owned)
    }
}

impl From<ReportedError> for ReadError {
    fn from(failure: ReportedError) -> Self {
        Self::Provider {
            status: failure.status(),
            message: failure.message(),
            out_of_quota: failure.is_out_of_quota(),
            complaint: failure.complaint(None),
        }
    }
}

/// The start of a body that is in no known form, or words for it if it is not text.
pub(super) fn sample(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(body);
    let is_odd = |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    let what = match body {
        [0x1f, 0x8b, ..] => "compressed with gzip",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "compressed with zstd",
        [0x78, 0x01 | 0x9c | 0xda, ..] => "compressed with deflate",
        _ if text.chars().filter(is_odd).count() * 5 > text.chars().count() => "not text, and may be compressed",
        _ => return text.into_owned(),
    };
    format!("the body is {what}; have the server, or a proxy before it, send replies uncompressed")
}

/// A provider's text, short and on one line, so that it is safe in a log or a terminal.
fn quote(text: &str) -> String {
    // Its line breaks are only layout, so they become spaces.
    let start = text.trim().chars().take(MAX_QUOTED_CHARS + 1);
    let mut start = start.map(|c| if c.is_control() { ' ' } else { c }).collect();
    mend(&mut start);
    escape::clip(&start, MAX_QUOTED_CHARS)
}
