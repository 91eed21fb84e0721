use std::error::Error;
use std::fmt;

use crate::support::errors;
use crate::support::open_web::NotPublic;

/// Why a tool's request brought no response.
///
/// Its message names at most a scheme, host and port: never a path, query, header or body.
#[derive(Debug)]
pub struct EgressError {
    kind: EgressErrorKind,
    message: String,
    /// The detail of a denial's audit record, unless the URL is simply not listed.
    pub(super) audit_detail: Option<&'static str>,
    source: Option<Box<dyn Error + Send + Sync>>,
}

/// The kind of an [`EgressError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EgressErrorKind {
    /// The tool's scope does not allow the URL, or one that a server redirected to; or the party there may not get
    /// what the conversation holds; or the tool is a read, and the method a write's. Nothing was sent there.
    Denied,
    /// A header or the body cannot be sent. Nothing was sent.
    InvalidRequest,
    /// The connection failed, or the server broke the protocol.
    Transport,
    /// It took longer than [`Limits::egress_timeout`](crate::Limits::egress_timeout).
    TimedOut,
    /// It went past [`Limits::egress_redirects`](crate::Limits::egress_redirects).
    TooManyRedirects,
    /// The body is larger than [`Limits::egress_body_bytes`](crate::Limits::egress_body_bytes).
    TooLarge,
}

impl EgressError {
    pub(super) fn new(kind: EgressErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), audit_detail: None, source: None }
    }

    pub(super) fn denied(message: impl Into<String>) -> Self {
        Self::new(EgressErrorKind::Denied, message)
    }

    pub(super) fn audited_as(self, detail: &'static str) -> Self {
        Self { audit_detail: Some(detail), ..self }
    }

    pub(super) fn caused_by(self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    pub(super) fn transport(url: &url::Url, error: reqwest::Error) -> Self {
        let origin = url.origin().ascii_serialization();
        if errors::chain(&error).any(|cause| cause.is::<NotPublic>()) {
            return Self::denied(format!("{origin} {NotPublic}"));
        }
        let message = match error.is_connect() {
            true => format!("could not connect to {origin}"),
            false => format!("the exchange with {origin} broke off"),
        };
        Self::new(EgressErrorKind::Transport, message).caused_by(error.without_url())
    }

    pub(super) fn after_redirect(self) -> Self {
        Self { message: format!("a redirect was not followed: {}", self.message), ..self }
    }

    /// What went wrong.
    pub fn kind(&self) -> EgressErrorKind {
        self.kind
    }
}

/// The alternate form, `{:#}`, adds the causes.
impl fmt::Display for EgressError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if f.alternate() {
            errors::chain(self).skip(1).try_for_each(|cause| write!(f, ": {cause}"))?;
        }
        Ok(())
    }
}

impl Error for EgressError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}
