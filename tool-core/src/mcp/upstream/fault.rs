//! What went wrong with an upstream: a few fixed words for the model, and the details for the application.

use std::error::Error;
use std::fmt::{self, Display};
use std::io;

use rmcp::ServiceError;
use rmcp::model::ErrorData;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use serde_json::json;

use crate::policy::Limits;
use crate::support::errors::with_sources;
use crate::support::escape;
use crate::support::secrets::{Secrets, variable_in_words};
use crate::tool::{Extent, ToolError};

/// The most characters of a server's or a library's words that an error repeats.
const MOST_DETAIL: usize = 600;

/// The key that marks a protocol error as this client's own verdict on a response, and says if that was too large.
const OWN_VERDICT: &str = "tool-core/tooLarge";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FaultKind {
    Setup,
    NotStarted,
    Unreachable,
    /// The server forgot the session, or closed its input, before it could take the request.
    SessionLost,
    Refused,
    Busy,
    StillStarting,
    Silent,
    Closed,
    TooLarge,
    Malformed,
    AskedForInput,
    Unfinished,
}

impl FaultKind {
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Setup => "cannot be used as it is set up",
            Self::NotStarted => "could not be started",
            Self::Unreachable => "could not be reached",
            Self::SessionLost => "has lost the session",
            Self::Busy => "is too busy",
            Self::Refused => "refused the credentials",
            Self::StillStarting => "is not ready yet",
            Self::Silent => "did not answer in time",
            Self::Closed => "ended the connection",
            Self::TooLarge => "sent a message over the size limit",
            Self::Malformed => "gave an answer that is not valid",
            Self::AskedForInput => "asked for input of its own, which is declined",
            Self::Unfinished => "began the call and did not finish it",
        }
    }

    /// How far a request got that ended so.
    fn extent(self) -> Extent {
        match self {
            Self::Setup | Self::NotStarted | Self::Unreachable | Self::SessionLost | Self::StillStarting => {
                Extent::NotBegun
            }
            Self::Refused | Self::Busy | Self::AskedForInput => Extent::Failed,
            Self::Silent | Self::Closed | Self::TooLarge | Self::Malformed | Self::Unfinished => Extent::Unknown,
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct LinkFault {
    pub(super) kind: FaultKind,
    detail: String,
}

impl LinkFault {
    pub(super) fn new(kind: FaultKind, detail: impl Display) -> Self {
        Self { kind, detail: detail.to_string() }
    }

    pub(super) fn unset(variable: &str, key: &str) -> Self {
        Self::new(FaultKind::Setup, format_args!("{} is not set", variable_in_words(variable, key)))
    }

    pub(super) fn too_long(limit: usize) -> Self {
        Self::new(FaultKind::TooLarge, format_args!("`Limits::upstream_message_bytes` is {limit}"))
    }

    pub(super) fn too_slow(limits: &Limits) -> Self {
        let limit = limits.upstream_start;
        let detail = format!("it had {limit:?} (`Limits::upstream_start`) to start and list its tools");
        Self::new(FaultKind::Silent, detail)
    }

    pub(super) fn no_free_connection(limits: &Limits) -> Self {
        let limit = limits.upstream_connections;
        let detail =
            format!("the call gave up its wait for one of {limit} connections (`Limits::upstream_connections`)");
        Self::new(FaultKind::StillStarting, detail)
    }

    /// The fault of a response that cannot be used, in the form in which rmcp takes it to the request that waits.
    pub(super) fn into_error_data(self) -> ErrorData {
        ErrorData::internal_error(self.detail, Some(json!({OWN_VERDICT: self.kind == FaultKind::TooLarge})))
    }

    /// The reverse of [`into_error_data`](Self::into_error_data). Both kinds leave doubt, so a server gains nothing
    /// by forging one.
    pub(super) fn carried_by(error: &ErrorData) -> Option<Self> {
        let is_too_large = error.data.as_ref()?.get(OWN_VERDICT)?.as_bool()?;
        Some(Self::new(if is_too_large { FaultKind::TooLarge } else { FaultKind::Malformed }, &error.message))
    }

    pub(super) fn into_unfinished(self) -> Self {
        Self::new(FaultKind::Unfinished, format_args!("it then {}", self.kind.words())).and(self.detail)
    }

    pub(super) fn and(mut self, more: impl Display) -> Self {
        self.detail = if self.detail.is_empty() { more.to_string() } else { format!("{}; {more}", self.detail) };
        self
    }

    pub(super) fn hiding(self, secrets: &Secrets) -> Self {
        Self { detail: secrets.hide_in_error(&self.detail), ..self }
    }

    pub(super) fn at(self, upstream: &str) -> UpstreamError {
        UpstreamError { upstream: upstream.to_owned(), fault: self }
    }
}

impl From<FaultKind> for LinkFault {
    fn from(kind: FaultKind) -> Self {
        Self::new(kind, "")
    }
}

impl From<ServiceError> for LinkFault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => FaultKind::Closed.into(),
            ServiceError::Timeout { .. } => FaultKind::Silent.into(),
            ServiceError::McpError(error) => {
                Self::carried_by(&error).unwrap_or_else(|| Self::new(FaultKind::Malformed, error))
            }
            error => Self::new(FaultKind::Malformed, error),
        }
    }
}

impl From<ClientInitializeError> for LinkFault {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::Cancelled => FaultKind::Closed.into(),
            error => Self::new(FaultKind::Malformed, error),
        }
    }
}

impl From<DynamicTransportError> for LinkFault {
    fn from(DynamicTransportError { error, .. }: DynamicTransportError) -> Self {
        let error = match error.downcast::<StreamableHttpError<reqwest::Error>>() {
            Ok(error) => *error,
            Err(error) => {
                // A line that could not be written to its end is no request to the child.
                let is_unread =
                    error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe);
                return Self::new(if is_unread { FaultKind::SessionLost } else { FaultKind::Closed }, error);
            }
        };
        match error {
            StreamableHttpError::Client(error) => {
                let kind = if error.is_connect() { FaultKind::Unreachable } else { FaultKind::Closed };
                // People put credentials in URLs.
                Self::new(kind, with_sources(&error.without_url()))
            }
            StreamableHttpError::SessionExpired => FaultKind::SessionLost.into(),
            StreamableHttpError::HttpStatus(error) => match error.status {
                401 | 403 => Self::new(FaultKind::Refused, error),
                429 => Self::new(FaultKind::Busy, error),
                _ => Self::new(FaultKind::Closed, error),
            },
            StreamableHttpError::ResponseBodyTooLarge { max_size } => Self::too_long(max_size),
            error @ (StreamableHttpError::UnexpectedServerResponse(_)
            | StreamableHttpError::UnexpectedContentType(_)
            | StreamableHttpError::Deserialize(_)) => Self::new(FaultKind::Malformed, error),
            error => Self::new(FaultKind::Closed, error),
        }
    }
}

/// Why an upstream gave no answer. It is the [cause](crate::ToolResult::cause) of a call that failed so.
#[derive(Debug, Clone)]
pub struct UpstreamError {
    upstream: String,
    fault: LinkFault,
}

impl UpstreamError {
    /// The upstream's name in the policy, or the server's in its caller's [`Servers`](crate::upstream::Servers).
    pub fn upstream(&self) -> &str {
        &self.upstream
    }

    pub(super) fn kind(&self) -> FaultKind {
        self.fault.kind
    }

    /// The failure of a call that never left this program, whatever kept it.
    pub(super) fn before_sending(self) -> ToolError {
        let words = self.fault.kind.words();
        let mut error = ToolError::for_model(format_args!("The call was not sent: this tool's server {words}."));
        error.0.extent = Extent::NotBegun;
        error.with_cause(self)
    }

    /// The failure of a call that was handed to a connection.
    pub(super) fn after_sending(self, is_write: bool) -> ToolError {
        let (words, extent) = (self.fault.kind.words(), self.fault.kind.extent());
        if extent == Extent::NotBegun {
            return self.before_sending();
        }
        let warning = if is_write && extent == Extent::Unknown { " The write may have taken effect." } else { "" };
        let mut error = ToolError::for_model(format_args!("This tool's server {words}.{warning}"));
        error.0.extent = extent;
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
