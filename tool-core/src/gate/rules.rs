//! A policy, checked against one registry, with where each configuration leads.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::caller::{Caller, Destination};
use super::party::Party;
use crate::label::TrustZone;
use crate::policy::{Configuration, Departure, Policy, PolicyError, Provider};
use crate::registry::Catalogue;
use crate::schema::Dialect;
use crate::tool::ToolInfo;

pub(super) struct Rules {
    pub(super) policy: Policy,
    routings: BTreeMap<String, Routing>,
    superseded: AtomicBool,
}

/// The tools that a destination is given, and where its requests can end up.
#[derive(Clone)]
pub(super) struct Routing {
    selection: Arc<ToolSelection>,
    pub(super) chain: Arc<[Route]>,
    /// The least trusted in the chain.
    pub(super) zone: TrustZone,
    /// The tags that the whole chain accepts.
    pub(super) accepts: Arc<[String]>,
    /// The first route that reaches outside parties, by its place in the chain.
    pub(super) outside: Option<usize>,
}

/// The tools that a configuration's groups and skills leave. `None` leaves all.
#[derive(Default)]
struct ToolSelection {
    groups: Option<Vec<String>>,
    tools: Option<HashSet<String>>,
}

impl ToolSelection {
    fn of(policy: &Policy, configuration: &Configuration) -> Self {
        let skills = configuration.skills.iter().filter_map(|name| policy.skills.get(name));
        let mut lists = skills.filter_map(|skill| skill.allowed_tools.as_ref()).peekable();
        let tools = lists.peek().is_some().then(|| lists.flatten().cloned().collect());
        Self { groups: configuration.allowed_groups.clone(), tools }
    }
}

/// A configuration that a run can reach, with its provider.
pub(crate) struct Route {
    pub(crate) name: String,
    pub(crate) configuration: Configuration,
    pub(crate) provider: Provider,
    zone: TrustZone,
}

impl Route {
    /// Its provider's zone, unless its model or an option takes the conversation further.
    pub(crate) fn zone(&self) -> TrustZone {
        self.zone
    }

    pub(crate) fn accepts(&self) -> &[String] {
        if self.departure().is_some() { &[] } else { &self.provider.accepts }
    }

    pub(crate) fn departure(&self) -> Option<Departure<'_>> {
        self.configuration.departure(&self.provider)
    }

    pub(crate) fn reaches_outside(&self) -> bool {
        self.configuration.outside_option().is_some()
    }

    pub(crate) fn dialect(&self) -> Dialect {
        let plain = self.provider.adapter.dialect();
        let is_taken = !self.provider.is_claude_on_bedrock();
        plain.strict().filter(|_| self.configuration.strict && is_taken).unwrap_or(plain)
    }
}

impl Routing {
    pub(super) fn includes(&self, tool: &ToolInfo) -> bool {
        let ToolSelection { groups, tools } = &*self.selection;
        groups.as_ref().is_none_or(|groups| groups.iter().any(|name| name == tool.group().name()))
            && tools.as_ref().is_none_or(|tools| tools.contains(tool.name()))
    }

    /// The whole chain as one party, which gets only what each of its providers may.
    pub(super) fn party(&self) -> Party<'_> {
        Party::new(self.zone, &self.accepts)
    }

    fn along(chain: Arc<[Route]>, selection: ToolSelection) -> Self {
        let by_all = |tag: &&String| chain.iter().all(|route| route.accepts().contains(tag));
        Self {
            selection: selection.into(),
            zone: chain.iter().map(Route::zone).min().unwrap_or_default(),
            accepts: chain.first().map_or(&[][..], Route::accepts).iter().filter(by_all).cloned().collect(),
            outside: chain.iter().position(Route::reaches_outside),
            chain,
        }
    }
}

impl Rules {
    pub(super) fn compile(policy: Policy, catalogue: &Catalogue) -> Result<Self, PolicyError> {
        let problems = policy.errors(catalogue);
        if !problems.is_empty() {
            return Err(PolicyError { problems });
        }
        let routings = policy.configurations.iter().map(|(name, configuration)| {
            (
                name.clone(),
                Routing::along(chain(&policy, name, configuration), ToolSelection::of(&policy, configuration)),
            )
        });
        Ok(Self { routings: routings.collect(), policy, superseded: AtomicBool::new(false) })
    }

    /// A configuration that the policy does not have is granted nothing.
    pub(super) fn routing(&self, caller: &Caller) -> Routing {
        match &caller.destination {
            Destination::Zone(zone) => Routing {
                selection: Arc::default(),
                chain: Arc::default(),
                zone: *zone,
                accepts: caller.accepts.as_slice().into(),
                outside: None,
            },
            Destination::Configuration(name) => match self.routings.get(name) {
                Some(routing) => routing.clone(),
                None => Routing::along(Arc::default(), ToolSelection { groups: Some(Vec::new()), tools: None }),
            },
        }
    }

    pub(super) fn supersede(&self) {
        self.superseded.store(true, Ordering::Release);
    }

    pub(super) fn is_superseded(&self) -> bool {
        self.superseded.load(Ordering::Acquire)
    }
}

/// The configuration, then its fallbacks, one level deep. The zone is taken from this very list, and
/// the loop sends to nothing else.
fn chain(policy: &Policy, name: &String, configuration: &Configuration) -> Arc<[Route]> {
    let routes = [name].into_iter().chain(&configuration.fallback).filter_map(|name| {
        let configuration = policy.configurations.get(name)?.clone();
        let provider = policy.providers.get(&configuration.provider)?.clone();
        Some(Route { name: name.clone(), zone: configuration.zone_at(&provider), configuration, provider })
    });
    routes.collect()
}
