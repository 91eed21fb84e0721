//! Warnings about parties that may not get what an offered tool holds. One call of that tool then has every later
//! call or request to the party refused, for the rest of the conversation.

use std::collections::{BTreeMap, BTreeSet};

use crate::gate::flows::Flows;
use crate::gate::party::Party;
use crate::gate::{Access, Excess};
use crate::label::EgressScope;
use crate::policy::{Policy, Problem};
use crate::tool::ToolInfo;

/// A way by which a tool's arguments leave.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outlet<'a> {
    Upstream(&'a str),
    /// A group's endpoints or, with no group, the own sites.
    Endpoints(Option<&'a str>),
    /// By its tool's name.
    Sink(&'a str),
}

/// For each outlet, the tools that are offered together with a tool that uses it: one for each label.
struct Sources<'a>(BTreeMap<Outlet<'a>, Vec<&'static ToolInfo>>);

pub(super) fn warnings<'a>(policy: &Policy, offers: impl Iterator<Item = Flows<'a>>) -> Vec<Problem> {
    let (mut sources, mut sinks) = (Sources(BTreeMap::new()), BTreeMap::new());
    for Flows { sources: offered, .. } in offers {
        sources.add(&offered);
        sinks.extend(offered.iter().filter_map(|tool| Some((tool.name(), tool.sends_to()?))));
    }
    let mut warnings = Vec::new();
    for (name, upstream) in &policy.upstreams {
        warnings.extend(sources.refused_by(Outlet::Upstream(name), upstream.into()).map(|(cause, excess)| {
            let message = format!("it {cause}, every call of its tools is refused; {}", excess.remedy());
            Problem::at_key(&["upstreams", name], message)
        }));
    }
    for entry in policy.all_endpoints() {
        warnings.extend(sources.refused_by(Outlet::Endpoints(entry.group), entry.endpoint.into()).map(
            |(cause, excess)| {
                entry.problem(format_args!("{cause}, every request to it is refused; {}", excess.remedy()))
            },
        ));
    }
    for (name, sink) in sinks {
        warnings.extend(sources.refused_by(Outlet::Sink(name), sink.into()).map(|(cause, _)| {
            let remedy = "if one conversation is not meant to use both, offer them in different configurations";
            Problem::at_key(&[], format!("the sink `{name}` {cause}, every call of it is refused; {remedy}"))
        }));
    }
    warnings
}

impl<'a> Sources<'a> {
    fn add(&mut self, offered: &[&'static ToolInfo]) {
        let mut distinct = Vec::new();
        add_new_labels(&mut distinct, offered);
        for outlet in offered.iter().flat_map(|tool| outlets(tool)).collect::<BTreeSet<_>>() {
            // What a person may send after reading it makes a sink's calls wait, and refuses none.
            let sink = offered.iter().find(|tool| outlet == Outlet::Sink(tool.name()));
            let is_reviewed = |source: &ToolInfo| sink.is_some_and(|sink| Access::needs_review(sink, source.label()));
            let sources: Vec<_> = distinct.iter().copied().filter(|source| !is_reviewed(source)).collect();
            add_new_labels(self.0.entry(outlet).or_default(), &sources);
        }
    }

    /// The highest class, or else a tag, that `party` may not get, with the start of a sentence about that.
    fn refused_by(&self, outlet: Outlet<'a>, party: Party<'_>) -> Option<(String, Excess)> {
        let refused = self.0.get(&outlet)?.iter().filter_map(|&tool| Some((tool.name(), party.excess(tool.label())?)));
        let (tool, excess) = refused.max_by_key(|(_, excess)| excess.class())?;
        let cause = format!("may not get {} of `{tool}`, so once a conversation holds that", excess.data());
        Some((cause, excess))
    }
}

fn add_new_labels(known: &mut Vec<&'static ToolInfo>, tools: &[&'static ToolInfo]) {
    for &tool in tools {
        if !known.iter().any(|other| other.label() == tool.label()) {
            known.push(tool);
        }
    }
}

fn outlets(tool: &'static ToolInfo) -> impl Iterator<Item = Outlet<'static>> {
    let endpoints = match tool.group().egress() {
        EgressScope::None | EgressScope::OpenWeb => None,
        EgressScope::OwnSite => Some(Outlet::Endpoints(None)),
        EgressScope::ConfiguredEndpoint => Some(Outlet::Endpoints(Some(tool.group().name()))),
    };
    let sink = tool.sends_to().map(|_| Outlet::Sink(tool.name()));
    [tool.upstream().map(Outlet::Upstream), endpoints, sink].into_iter().flatten()
}
