//! Where a tool may send requests, and the HTTP client that holds it to that.

#[cfg(feature = "http")]
pub(crate) mod client;
mod entry;

#[cfg(feature = "http")]
pub(crate) use self::client::Pool;
#[cfg(feature = "http")]
pub use self::client::{Egress, EgressError, EgressErrorKind, EgressRequest, EgressResponse};
use crate::label::EgressScope;
use crate::policy::{Policy, Problem};
use crate::registry::Catalogue;
use crate::tool::groups;

/// The entries under `egress` that would not do what the operator meant.
pub(crate) fn problems(policy: &Policy, catalogue: &Catalogue) -> Vec<Problem> {
    let mut problems = Vec::new();
    problems.extend(malformed(&["egress", "own_sites"], &policy.own_sites));
    for (name, endpoints) in &policy.endpoints {
        problems.extend(malformed(&["egress", "endpoints", name], endpoints));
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

/// Messages count entries and do not quote them, because people put credentials in URLs.
fn malformed(path: &[&str], entries: &[String]) -> impl Iterator<Item = Problem> {
    (1_usize..).zip(entries).filter_map(move |(number, text)| {
        Some(Problem::at_value(path, text, format!("entry {number} {}", entry::fault(text)?)))
    })
}
