//! Where one caller's tools' outputs can go. The gate judges each flow; nothing is decided here.

use serde::Serialize;

use super::need::Need;
use super::party::Party;
use super::{Access, Denial};
use crate::conversation::ConversationClass;
use crate::label::Label;
#[cfg(feature = "cli")]
use crate::label::TrustZone;
use crate::tool::ToolInfo;

/// What it takes for data to get into a sink's arguments.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Passage {
    Refused,
    /// Only a person who has read the arguments, since the label is more than the sink may get.
    Reviewed,
    /// A person, or a grant.
    Person,
    Rule,
    Free,
}

pub(crate) struct Flows<'a> {
    access: &'a Access,
    /// The offered tools, and those that lack only context, which the application brings.
    pub(crate) sources: Vec<&'static ToolInfo>,
    /// What a conversation holds before any tool has run.
    start: Label,
}

impl<'a> Flows<'a> {
    pub(crate) fn of(access: &'a Access) -> Self {
        let usable = access.decisions().filter(|(_, it)| matches!(it.denial(), None | Some(Denial::MissingContext(_))));
        let mut start = ConversationClass::new();
        access.taint_if_outside(&mut start);
        Self { access, sources: usable.map(|(tool, _)| tool).collect(), start: *start.label() }
    }

    /// The tools whose arguments can leave the application.
    #[cfg(feature = "cli")]
    pub(crate) fn sinks(&self) -> impl Iterator<Item = &'static ToolInfo> {
        self.sources.iter().copied().filter(|tool| self.zone_of(tool).is_some())
    }

    /// The least trusted zone that a tool's arguments can reach. An upstream or endpoint on the premises is no way out.
    #[cfg(feature = "cli")]
    pub(crate) fn zone_of(&self, tool: &ToolInfo) -> Option<TrustZone> {
        let policy = self.access.policy();
        let parties = policy.recipients(tool).chain(policy.endpoints_of(tool).iter().map(Party::from));
        let zone = parties.map(|party| party.zone).min()?;
        (tool.sends_to().is_some() || zone < TrustZone::Local).then_some(zone)
    }

    /// For a conversation that holds data with this label and nothing else.
    pub(crate) fn passage(&self, label: &Label, sink: &ToolInfo) -> Passage {
        let seen = self.start.join(label);
        let endpoints = self.access.policy().endpoints_of(sink);
        if !endpoints.is_empty() && endpoints.iter().all(|endpoint| Party::from(endpoint).excess(&seen).is_some()) {
            return Passage::Refused;
        }
        match self.access.need(sink, &seen) {
            Need::Refused(_) => Passage::Refused,
            _ if Access::needs_review(sink, &seen) => Passage::Reviewed,
            Need::Release { rule: true, .. } => Passage::Rule,
            Need::Release { rule: false, .. } | Need::Person(_) | Need::SecondPerson => Passage::Person,
            Need::Nothing => Passage::Free,
        }
    }

    /// In words, each way in which a third party's text could send private data out with no person asked.
    pub(crate) fn dangers(&self) -> Vec<String> {
        let private = || self.sources.iter().filter(|tool| !tool.label().is_public());
        let by_options = private().next().filter(|_| self.start.is_tainted()).map(|private| {
            format!(
                "it joins private data (`{}`), third-party text and a way out that needs no person: its model or \
                 options, or a fallback's, reach outside parties",
                private.name()
            )
        });
        let by_sink = |sink: &ToolInfo| {
            let is_open = |label: &Label| matches!(self.passage(label, sink), Passage::Rule | Passage::Free);
            // A sink that takes each of two labels takes their join too.
            let foreign = self.sources.iter().find(|tool| tool.label().is_tainted() && is_open(tool.label()));
            let foreign = match foreign {
                Some(tool) => format!("`{}`", tool.name()),
                None if self.start.is_tainted() => "its model or options".to_owned(),
                None => return None,
            };
            let private = private().find(|tool| is_open(tool.label()))?;
            Some(format!(
                "it joins private data (`{}`), third-party text ({foreign}) and a way out that needs no person \
                 (`{sink}`, whose rule is asked even then); leave one of them out, or add `{sink}` to `approvals.always`",
                private.name(),
                sink = sink.name(),
            ))
        };
        // A party that the operator chose is no way out for a stranger: only `sends_to` lets the model choose one.
        let sinks = self.sources.iter().copied().filter(|tool| tool.sends_to().is_some());
        by_options.into_iter().chain(sinks.filter_map(by_sink)).collect()
    }
}
