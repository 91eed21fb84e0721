//! Whoever is sent data, and the one check of a label against any of them.

use super::Excess;
use crate::label::{EgressScope, Label, Sink, Tags, TrustZone};
use crate::policy::{Endpoint, Policy, Upstream};
use crate::tool::ToolInfo;

/// A provider, an upstream, an endpoint, an own site or a tool's sink, as far as the gate cares.
#[derive(Clone, Copy)]
pub(crate) struct Party<'a> {
    pub(crate) zone: TrustZone,
    accepts: Accepts<'a>,
}

/// The tags that a party may get.
#[derive(Clone, Copy)]
enum Accepts<'a> {
    InPolicy(&'a [String]),
    InCode(&'a Tags),
}

impl<'a> Party<'a> {
    pub(crate) fn new(zone: TrustZone, accepts: &'a [String]) -> Self {
        Self { zone, accepts: Accepts::InPolicy(accepts) }
    }

    /// The part of `label` that this party may not get. Taint is no part of the question.
    #[inline]
    pub(crate) fn excess<'label>(&self, label: &'label Label) -> Option<Excess<&'label str>> {
        let (class, zone) = (label.class(), self.zone);
        if !zone.permits(class) {
            return Some(Excess::Class { class, zone });
        }
        let tag = match self.accepts {
            Accepts::InPolicy(names) => label.tags.first_unaccepted(names),
            Accepts::InCode(tags) => label.tags.first_outside(tags),
        }?;
        Some(Excess::Tag { tag, class, zone })
    }
}

impl<'a> From<&'a Sink> for Party<'a> {
    fn from(sink: &'a Sink) -> Self {
        Self { zone: sink.zone, accepts: Accepts::InCode(&sink.accepts) }
    }
}

impl<'a> From<&'a Upstream> for Party<'a> {
    fn from(upstream: &'a Upstream) -> Self {
        Self::new(upstream.zone(), &upstream.accepts)
    }
}

impl<'a> From<&'a Endpoint> for Party<'a> {
    fn from(endpoint: &'a Endpoint) -> Self {
        Self::new(endpoint.zone, &endpoint.accepts)
    }
}

impl Policy {
    /// The parties that get the arguments of every call of `tool`: its sink, and its upstream.
    #[cfg(feature = "runtime")]
    pub(crate) fn recipients<'a>(&'a self, tool: &'a ToolInfo) -> impl Iterator<Item = Party<'a>> {
        tool.sends_to().map(Party::from).into_iter().chain(self.upstream_of(tool).map(Party::from))
    }

    /// The parties that `tool` may send requests to. Each is asked when a request is sent.
    pub(crate) fn endpoints_of(&self, tool: &ToolInfo) -> &[Endpoint] {
        match tool.group().egress() {
            EgressScope::None | EgressScope::OpenWeb => &[],
            EgressScope::OwnSite => &self.own_sites,
            EgressScope::ConfiguredEndpoint => self.endpoints.get(tool.group().name()).map_or(&[], Vec::as_slice),
        }
    }
}
