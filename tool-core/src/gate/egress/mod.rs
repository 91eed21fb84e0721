//! Where a tool may send requests, and the HTTP client that holds it to that.

#[cfg(feature = "http")]
mod client;
#[cfg(any(feature = "http", feature = "policy-file"))]
mod destination;
#[cfg(feature = "http")]
mod error;
#[cfg(feature = "http")]
mod request;
#[cfg(feature = "http")]
mod response;

#[cfg(feature = "http")]
pub(crate) use self::client::Pool;
#[cfg(feature = "http")]
pub use self::{
    client::Egress,
    error::{EgressError, EgressErrorKind},
    request::EgressRequest,
    response::EgressResponse,
};
use crate::label::EgressScope;
use crate::policy::{Policy, Problem};
use crate::registry::Catalogue;
use crate::tool::groups;

/// The entries under `egress` that would not do what the operator meant.
pub(crate) fn problems(policy: &Policy, catalogue: &Catalogue) -> Vec<Problem> {
    let mut problems = Vec::new();
    #[cfg(any(feature = "http", feature = "policy-file"))]
    problems.extend(destination::problems(policy));
    for name in policy.endpoints.keys() {
        let group = catalogue.groups().iter().chain(groups::BUILT_IN).find(|group| group.name() == name);
        if let Some(scope) = group.map(|group| group.egress()).filter(|&it| it != EgressScope::ConfiguredEndpoint) {
            let message = format!(
                "the group `{name}` takes no endpoints: its egress scope, which is set in code, is `{scope}`; remove the entry"
            );
            problems.push(Problem::at_key(&["egress", "endpoints", name], message));
        }
    }
    problems
}
