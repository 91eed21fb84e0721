//! The gate's decisions for one caller.

use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::actor::Actor;
use super::caller::Caller;
use super::decide::decide;
use super::decision::{Decision, Denial, Excess};
use super::handle::Gate;
use super::rules::{Route, Routing, Rules};
use crate::conversation::ConversationClass;
use crate::label::{DataClass, Label, TrustZone};
use crate::policy::{Enforcement, InClear, Policy};
use crate::schema::{Declarable, Declarations, Dialect, TooManyTools};
use crate::support::UnknownName;
use crate::tool::ToolInfo;

/// The gate as one [`Caller`] meets it. [`Gate::access`] makes one.
///
/// Its decisions describe the policy at the time it was made, and allocate nothing. Whatever acts,
/// such as [`call`](Self::call) and [`offer`](Self::offer), asks the policy that is in force then.
#[derive(Clone)]
pub struct Access {
    pub(crate) gate: Gate,
    /// For audit records.
    pub(crate) run: Option<Arc<str>>,
    caller: Arc<Caller>,
    rules: Arc<Rules>,
    routing: Routing,
    /// One for each registered tool.
    decisions: Arc<[Decision]>,
    /// The decisions that went with the request whose reply this access judges.
    offer: Option<Arc<[Decision]>>,
}

impl Gate {
    /// What this caller may do. It fails if the policy lacks the caller's configuration, or the registry a tool that
    /// the caller requests.
    pub fn access(&self, caller: Caller) -> Result<Access, UnknownName> {
        let access = Access::new(self.clone(), caller);
        access.unknown_configuration().or_else(|| access.unknown_tool()).map_or(Ok(access), Err)
    }
}

impl Access {
    pub(crate) fn new(gate: Gate, caller: Caller) -> Self {
        Self::decided(gate, Arc::new(caller), None, None)
    }

    /// Decides on every tool, under the policy that is in force.
    fn decided(gate: Gate, caller: Arc<Caller>, offer: Option<Arc<[Decision]>>, run: Option<Arc<str>>) -> Self {
        let rules = gate.rules();
        let routing = rules.routing(&caller);
        let requested: Option<HashSet<&str>> =
            caller.tools.as_ref().map(|names| names.iter().map(String::as_str).collect());
        let decisions = gate.tools().iter().enumerate().map(|(index, &tool)| {
            let is_requested = requested.as_ref().is_none_or(|names| names.contains(tool.name()));
            let was_offered = offer.as_ref().is_none_or(|offer| offer[index].is_offered());
            decide(tool, &gate, &rules, &routing, &caller, is_requested && was_offered)
        });
        let decisions = decisions.collect();
        Self { gate, run, caller, rules, routing, decisions, offer }
    }

    /// The decision on one name.
    pub fn decide(&self, name: &str) -> Decision {
        self.find(name).map_or(Decision::Denied(Denial::NotRegistered), |(index, _)| self.decision_at(index))
    }

    /// The decision on every registered tool.
    pub fn decisions(&self) -> impl Iterator<Item = (&'static ToolInfo, Decision)> + Clone {
        self.gate.tools().iter().copied().zip(self.decisions.iter().copied())
    }

    /// The tools that the model is offered, in the registry's order.
    ///
    /// A decision makes no schema, so this includes a tool that has one of the [`Gate::schema_faults`]. Such a tool
    /// is left out of the [declarations](Self::declarations), and refuses every call.
    pub fn offered(&self) -> impl Iterator<Item = &'static ToolInfo> + Clone {
        self.decisions().filter(|(_, decision)| decision.is_offered()).map(|(tool, _)| tool)
    }

    /// All the offered tools as a request's `tools` array. An [`Offer`](crate::Offer) can defer some.
    pub fn declarations(&self, dialect: Dialect) -> Result<Declarations, TooManyTools> {
        let offered = self.decisions.iter().enumerate().filter(|(_, decision)| decision.is_offered());
        self.gate.toolbox().declare(dialect, offered.map(|(index, _)| Declarable::Registered(index)).collect())
    }

    /// The least trusted zone that this caller can reach. Its ceiling is the one that counts.
    pub fn zone(&self) -> TrustZone {
        self.routing.zone
    }

    /// The first reachable provider that is in that zone, if the caller has a configuration.
    pub fn zone_provider(&self) -> Option<&str> {
        Some(self.zone_route()?.configuration.provider())
    }

    pub(crate) fn zone_route(&self) -> Option<&Route> {
        self.chain().iter().find(|route| route.zone() == self.zone())
    }

    /// Who asks.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// `index` is the catalogue's.
    pub(crate) fn decision_at(&self, index: usize) -> Decision {
        self.decisions[index]
    }

    /// The part of a tool's label, or a conversation's, that this caller's providers may not get, whether or not
    /// that is enforced.
    pub(crate) fn excess<'a>(&self, label: &'a Label) -> Option<Excess<&'a str>> {
        self.routing.party().excess(label)
    }

    pub(crate) fn enforces(&self) -> bool {
        self.policy().enforcement == Enforcement::Enforce
    }

    /// Records that a provider which reaches outside parties brings their text along.
    pub(crate) fn taint_if_outside(&self, class: &mut ConversationClass) {
        if let Some(route) = self.routing.outside.and_then(|place| self.chain().get(place)) {
            class.join(&route.name, DataClass::PublicContent);
        }
    }

    /// Whether data with this label may go to this caller's providers.
    #[cfg(any(feature = "runtime", feature = "wire"))]
    pub(crate) fn may_send(&self, label: &Label) -> bool {
        !self.enforces() || self.excess(label).is_none()
    }

    /// The context that `tool` needs and this caller lacks, if that is why it is withheld.
    #[cfg(feature = "runtime")]
    pub(crate) fn missing_context(&self, tool: &ToolInfo) -> Option<&'static str> {
        match self.current().decide(tool.name()).denial()? {
            Denial::MissingContext(need) => Some(need),
            _ => None,
        }
    }

    /// This caller under the policy that is in force now.
    pub(crate) fn current(&self) -> Current<'_> {
        if !self.rules.is_superseded() {
            return Current::Same(self);
        }
        Current::Renewed(
            Self::decided(self.gate.clone(), self.caller.clone(), self.offer.clone(), self.run.clone()).into(),
        )
    }

    /// An access that no later policy can widen beyond what this one offers.
    pub(crate) fn pinned_to_offer(&self) -> Self {
        Self { offer: Some(self.decisions.clone()), ..self.clone() }
    }

    pub(crate) fn unknown_configuration(&self) -> Option<UnknownName> {
        let name = self.caller.configuration().filter(|_| self.chain().is_empty())?;
        Some(UnknownName::new("configuration", name, self.policy().configurations()))
    }

    /// The first name in the caller's request that no tool has. Ask it of a new caller only: a stored one may name a
    /// tool that has since been removed, and its run must still resume.
    pub(crate) fn unknown_tool(&self) -> Option<UnknownName> {
        let name = self.caller.tools.iter().flatten().find(|name| self.find(name).is_none())?;
        Some(UnknownName::new("tool", name, self.gate.tools().iter().map(|tool| tool.name())))
    }

    /// The first reachable provider that would be sent the conversation unencrypted, by its name.
    pub(crate) fn provider_in_clear(&self) -> Option<(&str, InClear)> {
        self.chain()
            .iter()
            .find_map(|route| Some((route.configuration.provider(), self.policy().provider_in_clear(&route.provider)?)))
    }

    pub(crate) fn chain(&self) -> &[Route] {
        &self.routing.chain
    }

    pub(crate) fn policy(&self) -> &Policy {
        &self.rules.policy
    }

    /// A value that an admitted tool needs.
    pub(crate) fn needed<Value: 'static>(&self) -> &Value {
        self.caller.context.get().unwrap_or_else(|| unreachable!("the gate withholds a tool whose need is missing"))
    }

    pub(crate) fn actor(&self) -> &Actor {
        &self.caller.actor
    }

    pub(crate) fn find(&self, name: &str) -> Option<(usize, &'static ToolInfo)> {
        self.gate.toolbox().catalogue().find(name)
    }
}

/// An [`Access`] under the policy that was in force when this was made. Unlike a `Cow`, it takes little room in a
/// call's futures.
#[derive(Clone)]
pub(crate) enum Current<'a> {
    Same(&'a Access),
    Renewed(Box<Access>),
}

impl Deref for Current<'_> {
    type Target = Access;

    fn deref(&self) -> &Access {
        match self {
            Self::Same(access) => access,
            Self::Renewed(access) => access,
        }
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access").field("caller", &self.caller).field("zone", &self.zone()).finish_non_exhaustive()
    }
}
