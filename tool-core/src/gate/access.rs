use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::mask::Mask;
use super::rules::{Grant, Route, Rules};
use super::{Actor, Caller, Decision, Denial, Excess, Gate};
use crate::label::{DataClass, TrustZone};
use crate::policy::{Enforcement, Policy};
use crate::registry::{Catalogue, Row};
use crate::schema::{Declarations, Dialect, TooManyTools};
use crate::support::{UnknownName, bits};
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
    catalogue: &'static Catalogue,
    caller: Arc<Caller>,
    rules: Arc<Rules>,
    grant: Grant,
    words: Arc<[Word]>,
}

/// One word of each mask, side by side, so that a decision reads one place.
#[derive(Clone, Copy)]
struct Word {
    enabled: u64,
    permitted: u64,
    granted: u64,
    passable: u64,
    requested: u64,
}

impl Word {
    /// Joins each `(permitted, requested)` word of a caller with what the policy says.
    fn all(rules: &Rules, grant: &Grant, of_caller: impl Iterator<Item = (u64, u64)>) -> Arc<[Self]> {
        let passable = rules.passable(grant.zone);
        let words = of_caller.enumerate().map(|(word, (permitted, requested))| Self {
            enabled: rules.enabled[word],
            permitted,
            granted: grant.tools[word],
            passable: passable[word],
            requested,
        });
        words.collect()
    }

    /// The same conditions as [`Access::decide_registered`], for 64 tools at a time.
    #[inline]
    fn offered(&self) -> u64 {
        self.enabled & self.permitted & self.granted & self.passable & self.requested
    }
}

impl Access {
    pub(crate) fn new(gate: Gate, caller: Caller) -> Self {
        let catalogue = gate.toolbox().catalogue();
        let mut permitted = Mask::full(catalogue);
        for index in bits::members(catalogue.mask(Row::Restricted).iter().copied()) {
            permitted.set(index, caller.actor.may_use(catalogue.tools()[index]));
        }
        let requested =
            caller.tools.as_ref().map_or_else(|| Mask::full(catalogue), |names| Mask::named(catalogue, names));
        let rules = gate.rules();
        let grant = rules.grant(&caller.destination);
        let words = Word::all(&rules, &grant, permitted.words().zip(requested.words()));
        Self { gate, run: None, catalogue, caller: Arc::new(caller), rules, grant, words }
    }

    /// The decision on one name.
    #[inline]
    pub fn decide(&self, name: &str) -> Decision {
        match self.catalogue.find(name) {
            Some((index, tool)) => self.decide_registered(index, tool),
            None => Decision::Denied(Denial::NotRegistered),
        }
    }

    /// The decision on every registered tool.
    pub fn decisions(&self) -> impl Iterator<Item = (&'static ToolInfo, Decision)> {
        self.catalogue.tools().iter().enumerate().map(|(index, &tool)| (tool, self.decide_registered(index, tool)))
    }

    /// The tools that the model is offered, in the registry's order.
    #[inline]
    pub fn offered(&self) -> impl Iterator<Item = &'static ToolInfo> + Clone {
        let tools = self.catalogue.tools();
        bits::members(self.offered_words()).map(|index| tools[index])
    }

    /// The offered tools as a request's `tools` array.
    pub fn declarations(&self, dialect: Dialect) -> Result<Declarations, TooManyTools> {
        self.gate.toolbox().declarations(dialect, self.offered_words())
    }

    /// The least trusted zone that this caller can reach. Its ceiling is the one that counts.
    #[inline]
    pub fn zone(&self) -> TrustZone {
        self.grant.zone
    }

    /// The first reachable provider that is in that zone, if the caller has a configuration.
    pub fn zone_provider(&self) -> Option<&str> {
        Some(self.zone_route()?.configuration.provider())
    }

    pub(crate) fn zone_route(&self) -> Option<&Route> {
        self.chain().iter().find(|route| route.provider.zone() == self.zone())
    }

    /// Who asks.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Conditions two to five in order, then the request.
    #[inline]
    pub(crate) fn decide_registered(&self, index: usize, tool: &ToolInfo) -> Decision {
        let (word, bit) = (&self.words[index / 64], 1 << (index % 64));
        let denial = if word.enabled & bit == 0 {
            Denial::Disabled
        } else if word.permitted & bit == 0 {
            Denial::NotPermitted
        } else if word.granted & bit == 0 {
            Denial::OutsideConfiguration
        } else {
            let decision = self.decide_class(tool.class());
            if word.requested & bit != 0 || !decision.is_offered() {
                return decision;
            }
            Denial::NotRequested
        };
        Decision::Denied(denial)
    }

    /// The fifth condition, for a tool's class or a conversation's.
    #[inline]
    pub(crate) fn decide_class(&self, class: DataClass) -> Decision {
        let excess = Excess { class, zone: self.zone() };
        match self.policy().enforcement {
            _ if self.zone().permits(class) => Decision::Offered,
            Enforcement::Observe => Decision::Observed(excess),
            Enforcement::Enforce => Decision::Denied(Denial::AboveCeiling(excess)),
        }
    }

    #[inline]
    fn offered_words(&self) -> impl Iterator<Item = u64> + Clone {
        self.words.iter().map(Word::offered)
    }

    /// This caller under the policy that is in force now.
    #[inline]
    pub(crate) fn current(&self) -> Cow<'_, Self> {
        if !self.rules.is_superseded() {
            return Cow::Borrowed(self);
        }
        Cow::Owned(self.under(self.gate.rules()))
    }

    #[cold]
    fn under(&self, rules: Arc<Rules>) -> Self {
        let grant = rules.grant(&self.caller.destination);
        let of_caller = self.words.iter().map(|word| (word.permitted, word.requested));
        Self { words: Word::all(&rules, &grant, of_caller), grant, rules, ..self.clone() }
    }

    /// An access that no later policy can widen beyond what this one offers.
    pub(crate) fn pinned_to_offer(&self) -> Self {
        let words = self.words.iter().map(|word| Word { requested: word.offered(), ..*word });
        Self { words: words.collect(), ..self.clone() }
    }

    pub(crate) fn unknown_configuration(&self) -> Option<UnknownName> {
        let name = self.caller.configuration().filter(|_| self.chain().is_empty())?;
        Some(UnknownName::new("configuration", name, self.policy().configurations()))
    }

    pub(crate) fn chain(&self) -> &[Route] {
        &self.grant.chain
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

    #[inline]
    pub(crate) fn find(&self, name: &str) -> Option<(usize, &'static ToolInfo)> {
        self.catalogue.find(name)
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access").field("caller", &self.caller).field("zone", &self.zone()).finish_non_exhaustive()
    }
}
