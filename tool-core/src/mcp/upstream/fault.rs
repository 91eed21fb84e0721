//! What went wrong with an upstream: a few fixed words for the model, and the details for the application.

use std::error::Error;
use std::fmt::{self, Display};

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::support::escape;
use crate::tool::{Extent, ToolError};

/// The most characters of a server's or a library's words that an error repeats.
const MOST_DETAIL: usize = 600;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Setup,
    NotStarted,
    Unreachable,
    Refused,
    StillStarting,
    Silent,
    Closed,
    TooLarge,
    Malformed,
    AskedForInput,
}

impl Kind {
    fn words(self) -> &'static str {
        match self {
            Self::Setup => "cannot be used as it is set up",
            Self::NotStarted => "could not be started",
            Self::Unreachable => "could not be reached",
            Self::Refused => "refused the credentials",
            Self::StillStarting => "is not ready yet",
            Self::Silent => "did not answer in time",
            Self::Closed => "ended the connection",
            Self::TooLarge => "sent a message over the size limit",
            Self::Malformed => "gave an answer that is not valid",
            Self::AskedForInput => "asked for input of its own, which is declined",
        }
    }

    /// Whether a request that ended so may have been carried out.
    fn leaves_doubt(self) -> bool {
        matches!(self, Self::Silent | Self::Closed | Self::TooLarge | Self::Malformed)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Fault {
    pub(super) kind: Kind,
    detail: String,
}

impl Fault {
    pub(super) fn new(kind: Kind, detail: impl Display) -> Self {
        Self { kind, detail: detail.to_string() }
    }

    pub(super) fn and(mut self, more: impl Display) -> Self {
        self.detail = if self.detail.is_empty() { more.to_string() } else { format!("{}; {more}", self.detail) };
        self
    }

    pub(super) fn hiding(self, secrets: &Secrets) -> Self {
        Self { detail: secrets.hide_in(self.detail), ..self }
    }

    pub(super) fn at(self, upstream: &str) -> UpstreamError {
        UpstreamError { upstream: upstream.to_owned(), fault: self }
    }
}

impl From<Kind> for Fault {
    fn from(kind: Kind) -> Self {
        Self::new(kind, "")
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => Kind::Closed.into(),
            ServiceError::Timeout { .. } => Kind::Silent.into(),
            ServiceError::ResponseTooLarge { max_line_length } => too_large(max_line_length),
            error => Self::new(Kind::Malformed, error),
        }
    }
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::Cancelled => Kind::Closed.into(),
            ClientInitializeError::ResponseTooLarge { max_line_length } => too_large(max_line_length),
            error => Self::new(Kind::Malformed, error),
        }
    }
}

impl From<DynamicTransportError> for Fault {
    fn from(DynamicTransportError { error, .. }: DynamicTransportError) -> Self {
        let error = match error.downcast::<StreamableHttpError<reqwest::Error>>() {
            Ok(error) => *error,
            Err(error) => return Self::new(Kind::Closed, error),
        };
        match error {
            StreamableHttpError::Client(error) => {
                let kind = if error.is_connect() { Kind::Unreachable } else { Kind::Closed };
                // People put credentials in URLs.
                Self::new(kind, with_sources(&error.without_url()))
            }
            StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_) => Kind::Refused.into(),
            // rmcp has only the text of a refusal that comes without a challenge.
            StreamableHttpError::UnexpectedServerResponse(text)
                if text.starts_with("HTTP 401") || text.starts_with("HTTP 403") =>
            {
                Self::new(Kind::Refused, text)
            }
            StreamableHttpError::SessionExpired => Self::new(Kind::Unreachable, "its session has expired"),
            StreamableHttpError::HttpStatus(error) if error.status == 429 => Self::new(Kind::Unreachable, error),
            StreamableHttpError::ResponseBodyTooLarge { max_size } => too_large(max_size),
            error @ (StreamableHttpError::UnexpectedServerResponse(_)
            | StreamableHttpError::UnexpectedContentType(_)
            | StreamableHttpError::Deserialize(_)) => Self::new(Kind::Malformed, error),
            error => Self::new(Kind::Closed, error),
        }
    }
}

fn too_large(limit: usize) -> Fault {
    Fault::new(Kind::TooLarge, format_args!("`Limits::upstream_message_bytes` is {limit}"))
}

fn with_sources(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The credentials that a server was given, and might repeat.
#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// A shorter value would be found in text that has nothing to do with it.
    const SHORTEST: usize = 8;

    pub(super) fn of(values: impl IntoIterator<Item = String>) -> Self {
        Self(values.into_iter().filter(|value| value.len() >= Self::SHORTEST).collect())
    }

    pub(super) fn hide_in(&self, text: String) -> String {
        let hide =
            |text: String, secret: &String| if text.contains(secret) { text.replace(secret, "[hidden]") } else { text };
        self.0.iter().fold(text, hide)
    }
}

/// Why an upstream gave no answer. It is the [cause](crate::ToolResult::cause) of a call that failed so.
#[derive(Debug, Clone)]
pub struct UpstreamError {
    upstream: String,
    fault: Fault,
}

impl UpstreamError {
    /// The upstream's name in the policy.
    pub fn upstream(&self) -> &str {
        &self.upstream
    }

    /// The failure of a call that never left this program.
    pub(super) fn before_sending(self) -> ToolError {
        let words = self.fault.kind.words();
        ToolError::for_model(format_args!("The call was not sent: this tool's server {words}.")).with_cause(self)
    }

    pub(super) fn after_sending(self, is_write: bool) -> ToolError {
        let kind = self.fault.kind;
        let warning = if is_write && kind.leaves_doubt() { " The write may have taken effect." } else { "" };
        let mut error = ToolError::for_model(format_args!("This tool's server {}.{warning}", kind.words()));
        error.0.extent = if kind.leaves_doubt() { Extent::Unknown } else { Extent::Failed };
        error.with_cause(self)
    }
}

impl Display for UpstreamError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the upstream `{}` {}", escape::line(&self.upstream), self.fault.kind.words())?;
        match self.fault.detail.as_str() {
            "" => Ok(()),
            detail => write!(f, ": {}", escape::clip(detail, MOST_DETAIL)),
        }
    }
}

impl Error for UpstreamError {}
