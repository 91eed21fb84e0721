//! The HTTP client that holds a tool to its scope.

mod error;
mod request;
mod response;

use std::fmt;

use reqwest::Method;
use url::{Origin, ParseError, Url};

pub use self::error::{EgressError, EgressErrorKind};
pub use self::request::EgressRequest;
pub use self::response::EgressResponse;
use super::{Sender, Traffic};
use crate::gate::{Access, Party};
use crate::label::EgressScope;
use crate::policy::Endpoint;
use crate::support::address::Location;
use crate::support::http_url::{has_credentials, is_http};
use crate::support::open_web::{NotPublic, may_be_public};
use crate::tool::ToolInfo;

/// A tool's HTTP client. [`Cx::egress`](crate::Cx::egress) makes one.
///
/// It checks the URL and every redirect against the policy in force at that moment, and the conversation's label
/// against the [`Endpoint`] there. A read sends no `PUT`, `PATCH` or `DELETE`.
///
/// It keeps honest tools consistent and is no sandbox: nothing stops a tool from opening a socket of its own.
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
///
#[doc = include_str!("reference.md")]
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
    /// Each is a base URL with no trailing slash, such as `http://search.internal:8983`. An entry without a scheme
    /// gets `https`, unless it has a port other than 443 and its host may be reached over plain http.
    ///
    /// The conversation's label plays no part here, so that a request which it rules out fails with the reason.
    pub fn destinations(&self) -> Vec<String> {
        let access = self.access.current();
        let base_url = |endpoint| {
            let urls: Vec<String> = origins(endpoint).iter().map(Origin::ascii_serialization).collect();
            urls.iter().find(|url| access.policy().in_clear(url).is_none()).or(urls.first()).cloned()
        };
        access.policy().endpoints_of(self.tool).iter().filter_map(base_url).collect()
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
        let url = url.map_err(|error| EgressError::denied(format!("the URL is malformed: {error}")))?;
        if !is_http(&url) {
            return Err(EgressError::denied("only http and https URLs are allowed"));
        }
        if has_credentials(&url) {
            return Err(EgressError::denied("a URL may not hold a user name or password"));
        }
        match self.tool.group().egress() {
            // A name is judged again by its addresses, when it is resolved. The label was checked against the
            // tool's sink, before the call began.
            EgressScope::OpenWeb if may_be_public(&url) => {}
            _ => self.admit_to_endpoint(&url.origin())?,
        }
        Ok(url)
    }

    /// If the policy lists an origin twice, each entry must allow the request.
    fn admit_to_endpoint(&self, origin: &Origin) -> Result<(), EgressError> {
        let (access, seen, name) = (self.access.current(), self.sender.seen(), origin.ascii_serialization());
        let is_listed = |endpoint: &&Endpoint| origins(endpoint).contains(origin);
        let endpoints: Vec<&Endpoint> = access.policy().endpoints_of(self.tool).iter().filter(is_listed).collect();
        if endpoints.is_empty() {
            return Err(self.unlisted(&name));
        }
        if let Some(in_clear) = access.policy().in_clear(&name) {
            return Err(EgressError::denied(in_clear.to_string()).audited_as("unencrypted"));
        }
        let Some(excess) = endpoints.into_iter().find_map(|endpoint| Party::from(endpoint).excess(&seen)) else {
            return Ok(());
        };
        let why = format!("in the zone {}, which may not get {} in this conversation", excess.zone(), excess.data());
        // The model is not told the origin, which is the operator's configuration.
        self.traffic.refusal.get_or_init(|| {
            format!("The tool's request was refused, and no approval can change that: it goes to a party {why}.")
        });
        let word = if excess.tag().is_some() { "notAccepted" } else { "aboveCeiling" };
        Err(EgressError::denied(format!("{name} is a party {why}; {}", excess.remedy())).audited_as(word))
    }

    fn unlisted(&self, origin: &str) -> EgressError {
        let group = self.tool.group().name();
        EgressError::denied(match self.tool.group().egress() {
            EgressScope::OpenWeb => format!("{origin} {NotPublic}"),
            EgressScope::None => format!("tools of the group `{group}` may send no requests"),
            EgressScope::OwnSite => format!("{origin} is not one of the own sites"),
            EgressScope::ConfiguredEndpoint => format!("{origin} is not an endpoint of the group `{group}`"),
        })
    }
}

impl fmt::Debug for Egress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Egress").field("group", &self.tool.group().name()).finish_non_exhaustive()
    }
}

/// The origins that an entry of the policy stands for: one, or two if it names no scheme. The likelier comes first.
fn origins(endpoint: &Endpoint) -> Vec<Origin> {
    let entry = endpoint.url.trim();
    let urls = match Location::of(entry).port {
        _ if entry.contains("://") => vec![entry.to_owned()],
        None | Some(443) => vec![format!("https://{entry}"), format!("http://{entry}")],
        Some(_) => vec![format!("http://{entry}"), format!("https://{entry}")],
    };
    urls.iter().filter_map(|url| Some(Url::parse(url).ok()?.origin())).collect()
}
