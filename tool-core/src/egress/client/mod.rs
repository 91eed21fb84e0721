//! The HTTP client that holds a tool to its scope.

mod error;
mod request;
mod response;

use std::fmt;

use reqwest::Method;
use url::{ParseError, Url};

pub use self::error::{EgressError, EgressErrorKind};
pub use self::request::EgressRequest;
pub use self::response::EgressResponse;
use super::{Sender, Traffic};
use crate::gate::Access;
use crate::label::EgressScope;
use crate::support::address::Distance;
use crate::support::http_url::is_http;
use crate::support::open_web::NotPublic;
use crate::tool::ToolInfo;

/// A tool's HTTP client. [`Cx::egress`](crate::Cx::egress) makes one.
///
/// It checks the URL and every redirect against the policy in force at that moment. It keeps honest
/// tools consistent and is no sandbox: nothing stops a tool from opening a socket of its own.
///
/// ```
/// use tool_core::prelude::*;
///
/// /// Get the HTTP status of a page on one of our sites.
/// #[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
/// #[tool(group = groups::System, effect = ReadOnly)]
/// #[data_class(group)]
/// struct Probe { url: String }
///
/// impl Run for Probe {
///     type State = NoState;
///     type Output = u16;
///     async fn call(self, cx: Cx<'_, Self>) -> Result<u16, ToolError> {
///         Ok(cx.egress().head(&self.url).send().await?.status())
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Egress<'a> {
    pub(crate) access: &'a Access,
    pub(crate) sender: &'a dyn Sender,
    pub(crate) traffic: &'a Traffic,
    pub(crate) tool: &'static ToolInfo,
}

impl<'a> Egress<'a> {
    /// What this tool may reach, in the policy's order: the own sites, or its group's endpoints. The open web
    /// lists nothing.
    ///
    /// Each is a base URL with no trailing slash, such as `http://search.internal:8983`. An entry
    /// without a scheme gets `https` if its port is 443 or absent, else `http`.
    pub fn destinations(&self) -> Vec<String> {
        let entries = self.entries();
        entries.iter().filter_map(|origins| Some(origins.first()?.origin().ascii_serialization())).collect()
    }

    /// Whether a request to `url` would be allowed. It sends nothing and resolves no name, so on the open
    /// web a name that passes here may still be denied for its addresses.
    pub fn check(&self, url: &str) -> Result<(), EgressError> {
        self.admit(Url::parse(url)).map(drop)
    }

    /// Starts a `GET` request.
    pub fn get(&self, url: &str) -> EgressRequest<'a> {
        EgressRequest::new(*self, Method::GET, url)
    }

    /// Starts a `HEAD` request.
    pub fn head(&self, url: &str) -> EgressRequest<'a> {
        EgressRequest::new(*self, Method::HEAD, url)
    }

    /// Starts a `POST` request.
    pub fn post(&self, url: &str) -> EgressRequest<'a> {
        EgressRequest::new(*self, Method::POST, url)
    }

    /// Starts a `PUT` request.
    pub fn put(&self, url: &str) -> EgressRequest<'a> {
        EgressRequest::new(*self, Method::PUT, url)
    }

    /// Starts a `PATCH` request.
    pub fn patch(&self, url: &str) -> EgressRequest<'a> {
        EgressRequest::new(*self, Method::PATCH, url)
    }

    /// Starts a `DELETE` request.
    pub fn delete(&self, url: &str) -> EgressRequest<'a> {
        EgressRequest::new(*self, Method::DELETE, url)
    }

    /// The one check. The `Url` that it returns is the one to send, so no second parser can disagree.
    pub(super) fn admit(&self, url: Result<Url, ParseError>) -> Result<Url, EgressError> {
        let denied = |message: String| EgressError::new(EgressErrorKind::Denied, message);
        let url = url.map_err(|error| denied(format!("the URL is malformed: {error}")))?;
        if !is_http(&url) {
            return Err(denied("only http and https URLs are allowed".to_owned()));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(denied("a URL may not hold a user name or password".to_owned()));
        }
        let origin = url.origin();
        let is_allowed = match self.tool.group().egress() {
            // A name is judged again by its addresses, when it is resolved.
            EgressScope::OpenWeb => url.host().is_some_and(|host| Distance::of(&host) == Distance::Public),
            _ => self.entries().iter().flatten().any(|allowed| allowed.origin() == origin),
        };
        if is_allowed {
            return Ok(url);
        }
        let (origin, group) = (origin.ascii_serialization(), self.tool.group().name());
        Err(denied(match self.tool.group().egress() {
            EgressScope::OpenWeb => format!("{origin} {NotPublic}"),
            EgressScope::None => format!("tools of the group `{group}` may send no requests"),
            EgressScope::OwnSite => format!("{origin} is not one of the own sites"),
            EgressScope::ConfiguredEndpoint => format!("{origin} is not an endpoint of the group `{group}`"),
        }))
    }

    fn entries(&self) -> Vec<Vec<Url>> {
        let access = self.access.current();
        let entries = match self.tool.group().egress() {
            EgressScope::None | EgressScope::OpenWeb => None,
            EgressScope::OwnSite => Some(&access.policy().own_sites),
            EgressScope::ConfiguredEndpoint => access.policy().endpoints.get(self.tool.group().name()),
        };
        entries.into_iter().flatten().filter_map(|entry| origins(entry).ok()).collect()
    }
}

impl fmt::Debug for Egress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Egress").field("group", &self.tool.group().name()).finish_non_exhaustive()
    }
}

/// The origins that an entry of the policy stands for: one, or two if it names no scheme. The first is the one to use.
fn origins(entry: &str) -> Result<Vec<Url>, ParseError> {
    let entry = entry.trim();
    if entry.contains("://") {
        return Ok(vec![Url::parse(entry)?]);
    }
    let (secure, plain) = (Url::parse(&format!("https://{entry}"))?, Url::parse(&format!("http://{entry}"))?);
    // `port` is `None` when there is none or it is the scheme's own.
    Ok(if secure.port().is_none() { vec![secure, plain] } else { vec![plain, secure] })
}
