//! A policy, compiled to masks over one registry.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::caller::Destination;
use super::mask::Mask;
use crate::label::{DataClass, TrustZone};
use crate::policy::{Configuration, Enforcement, Policy, PolicyError, Provider};
use crate::registry::{Catalogue, Row};

pub(super) struct Rules {
    pub(super) policy: Policy,
    pub(super) enabled: Arc<[u64]>,
    everything: Arc<[u64]>,
    /// By zone: the tools within its ceiling or, in observe mode, all.
    passable: Vec<Arc<[u64]>>,
    grants: BTreeMap<String, Grant>,
    superseded: AtomicBool,
}

/// What a destination is granted, and where its requests can end up.
#[derive(Clone)]
pub(super) struct Grant {
    pub(super) tools: Arc<[u64]>,
    pub(super) zone: TrustZone,
    pub(super) chain: Arc<[Route]>,
}

/// A configuration that a run can reach, with its provider.
pub(crate) struct Route {
    #[cfg_attr(
        not(any(feature = "runtime", feature = "policy-file")),
        expect(dead_code, reason = "only the loop and the policy's warnings tell routes apart")
    )]
    pub(crate) name: String,
    pub(crate) configuration: Configuration,
    pub(crate) provider: Provider,
}

#[cfg(any(feature = "runtime", feature = "wire"))]
impl Route {
    pub(crate) fn dialect(&self) -> crate::schema::Dialect {
        let plain = self.provider.adapter.dialect();
        plain.strict().filter(|_| self.configuration.strict).unwrap_or(plain)
    }
}

impl Rules {
    pub(super) fn compile(policy: Policy, catalogue: &Catalogue) -> Result<Self, PolicyError> {
        let problems = policy.errors(catalogue);
        if !problems.is_empty() {
            return Err(PolicyError { problems });
        }
        let grants = policy.configurations.iter().map(|(name, configuration)| {
            let chain = chain(&policy, name, configuration);
            let zone = chain.iter().map(|route| route.provider.zone()).min().unwrap_or_default();
            (name.clone(), Grant { tools: granted(&policy, configuration, catalogue).freeze(), zone, chain })
        });
        Ok(Self {
            grants: grants.collect(),
            enabled: enabled(&policy, catalogue).freeze(),
            everything: Mask::full(catalogue).freeze(),
            passable: TrustZone::ALL.iter().map(|&zone| passable(&policy, zone, catalogue).freeze()).collect(),
            policy,
            superseded: AtomicBool::new(false),
        })
    }

    /// A configuration that the policy does not have is granted nothing.
    pub(super) fn grant(&self, destination: &Destination) -> Grant {
        let unrouted = |tools, zone| Grant { tools, zone, chain: Arc::default() };
        match destination {
            Destination::Zone(zone) => unrouted(self.everything.clone(), *zone),
            Destination::Configuration(name) => match self.grants.get(name) {
                Some(grant) => grant.clone(),
                None => unrouted(vec![0; self.everything.len()].into(), TrustZone::default()),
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

/// The second condition.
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

/// The fourth condition.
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

/// The fifth condition.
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
