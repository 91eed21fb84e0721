//! What is valid in a policy's `[upstreams]`, but may not be what its operator means.

use super::addresses::public_addresses;
use crate::policy::{Policy, Problem, Upstream};

pub(super) fn warnings(policy: &Policy) -> impl Iterator<Item = Problem> {
    policy.upstreams.iter().flat_map(|(name, upstream)| {
        let (url, proxy) = (upstream.address.url.as_deref(), upstream.address.proxy.as_deref());
        let public = public_addresses(["upstreams", name], upstream.zone(), url, proxy);
        let others = [undeclared_zone, unsplit_command].map(|warning| warning(name, upstream));
        public.into_iter().chain(in_clear(name, upstream, policy)).chain(others.into_iter().flatten())
    })
}

fn undeclared_zone(name: &str, upstream: &Upstream) -> Option<Problem> {
    let (zone, ceiling) = (upstream.zone(), upstream.zone().ceiling());
    let message =
        format!("it has no `trust_zone`, so it counts as {zone}, and gets no call from a conversation above {ceiling}");
    upstream.trust_zone.is_none().then(|| Problem::at_key(&["upstreams", name], message))
}

fn in_clear(name: &str, upstream: &Upstream, policy: &Policy) -> Option<Problem> {
    let message = format!("its tools are withheld: {}", policy.upstream_in_clear(upstream)?);
    Some(Problem::at_value(&["upstreams", name, "url"], "", message))
}

/// A space in a program's path is common, and one after a bare name hardly ever meant.
fn unsplit_command(name: &str, upstream: &Upstream) -> Option<Problem> {
    let (first_word, _) = upstream.address.command.as_ref()?.first()?.split_once(' ')?;
    let message = "the program's name has a space, and no shell splits it; give each argument an entry of its own";
    (!first_word.contains(['/', '\\'])).then(|| Problem::at_value(&["upstreams", name, "command"], "", message))
}
