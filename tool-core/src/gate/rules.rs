//! A policy, compiled to masks over one registry.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::caller::{Caller, Destination};
use super::mask::Mask;
use super::party::Party;
use crate::label::{DataClass, TrustZone};
use crate::policy::{Configuration, Departure, Enforcement, Policy, PolicyError, Provider};
use crate::registry::{Catalogue, Row};
use crate::schema::Dialect;

pub(super) struct Rules {
    pub(super) policy: Policy,
    pub(super) enabled: Arc<[u64]>,
    everything: Arc<[u64]>,
    /// One mask for each zone.
    passable: Vec<Arc<[u64]>>,
    routings: BTreeMap<String, Routing>,
    superseded: AtomicBool,
}

/// The tools that a destination is given, and where its requests can end up.
#[derive(Clone)]
pub(super) struct Routing {
    pub(super) tools: Arc<[u64]>,
    pub(super) chain: Arc<[Route]>,
    /// The least trusted in the chain.
    pub(super) zone: TrustZone,
    /// The tags that the whole chain accepts.
    pub(super) accepts: Arc<[String]>,
    /// The first route that reaches outside parties, by its place in the chain.
    pub(super) outside: Option<usize>,
}

/// A configuration that a run can reach, with its provider.
pub(crate) struct Route {
    pub(crate) name: String,
    pub(crate) configuration: Configuration,
    pub(crate) provider: Provider,
}

impl Route {
    /// Its provider's zone, unless its model or an option takes the conversation further.
    pub(crate) fn zone(&self) -> TrustZone {
        self.configuration.zone_at(&self.provider)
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
    /// The whole chain as one party, which gets only what each of its providers may.
    #[inline]
    pub(super) fn party(&self) -> Party<'_> {
        Party::new(self.zone, &self.accepts)
    }

    fn along(chain: Arc<[Route]>, tools: Arc<[u64]>) -> Self {
        let by_all = |tag: &&String| chain.iter().all(|route| route.accepts().contains(tag));
        Self {
            tools,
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
            let tools = granted(&policy, configuration, catalogue).freeze();
            (name.clone(), Routing::along(chain(&policy, name, configuration), tools))
        });
        Ok(Self {
            routings: routings.collect(),
            enabled: enabled(&policy, catalogue).freeze(),
            everything: Mask::full(catalogue).freeze(),
            passable: TrustZone::ALL.iter().map(|&zone| passable(&policy, zone, catalogue).freeze()).collect(),
            policy,
            superseded: AtomicBool::new(false),
        })
    }

    /// A configuration that the policy does not have is granted nothing.
    pub(super) fn routing(&self, caller: &Caller) -> Routing {
        match &caller.destination {
            Destination::Zone(zone) => Routing {
                tools: self.everything.clone(),
                chain: Arc::default(),
                zone: *zone,
                accepts: caller.accepts.as_slice().into(),
                outside: None,
            },
            Destination::Configuration(name) => match self.routings.get(name) {
                Some(routing) => routing.clone(),
                None => Routing::along(Arc::default(), vec![0; self.everything.len()].into()),
            },
        }
    }

    pub(super) fn passable(&self, zone: TrustZone) -> &[u64] {
        &self.passable[zone as usize]
    }

    pub(super) fn supersede(&self) {
        self.superseded.store(true, Ordering::Release);
    }

    #[inline]
    pub(super) fn is_superseded(&self) -> bool {
        self.superseded.load(Ordering::Acquire)
    }
}

/// The tools that are switched on, and whose groups are not off.
fn enabled(policy: &Policy, catalogue: &Catalogue) -> Mask {
    let mut enabled = Mask::empty(catalogue);
    enabled.add(catalogue.mask(Row::EnabledByDefault));
    for (name, on) in &policy.tool_switches {
        if let Some((index, _)) = catalogue.find(name) {
            enabled.set(index, *on);
        }
    }
    for (index, group) in catalogue.groups().iter().enumerate() {
        if policy.group_switches.get(group.name()) == Some(&false) {
            enabled.remove(catalogue.mask(Row::Group(index)));
        }
    }
    enabled
}

/// The tools that a configuration's groups and skills leave.
fn granted(policy: &Policy, configuration: &Configuration, catalogue: &Catalogue) -> Mask {
    let mut granted = Mask::full(catalogue);
    if let Some(allowed) = &configuration.allowed_groups {
        for (index, group) in catalogue.groups().iter().enumerate() {
            if !allowed.iter().any(|name| name == group.name()) {
                granted.remove(catalogue.mask(Row::Group(index)));
            }
        }
    }
    let skills = configuration.skills.iter().filter_map(|name| policy.skills.get(name));
    let mut lists = skills.filter_map(|skill| skill.allowed_tools.as_ref()).peekable();
    if lists.peek().is_some() {
        granted.keep(&Mask::named(catalogue, lists.flatten()));
    }
    granted
}

/// The tools within a zone's ceiling or, in observe mode, all.
fn passable(policy: &Policy, zone: TrustZone, catalogue: &Catalogue) -> Mask {
    let mut passable = Mask::empty(catalogue);
    for &class in DataClass::ALL {
        if zone.permits(class) || policy.enforcement == Enforcement::Observe {
            passable.add(catalogue.mask(Row::Class(class)));
        }
    }
    passable
}

/// The configuration, then its fallbacks, one level deep. The zone is taken from this very list, and
/// the loop sends to nothing else.
fn chain(policy: &Policy, name: &String, configuration: &Configuration) -> Arc<[Route]> {
    let routes = [name].into_iter().chain(&configuration.fallback).filter_map(|name| {
        let configuration = policy.configurations.get(name)?.clone();
        let provider = policy.providers.get(&configuration.provider)?.clone();
        Some(Route { name: name.clone(), configuration, provider })
    });
    routes.collect()
}
