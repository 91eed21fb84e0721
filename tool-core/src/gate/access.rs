use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::mask::Mask;
use super::rules::{Route, Routing, Rules};
use super::{Actor, Caller, Decision, Denial, Excess, Gate};
use crate::conversation::ConversationClass;
use crate::label::{DataClass, Label, TrustZone};
use crate::policy::{Enforcement, InClear, Policy};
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
    routing: Routing,
    words: Arc<[Word]>,
}

/// One word of each condition's mask, side by side, so that a decision reads one place.
#[derive(Clone, Copy)]
struct Word {
    enabled: u64,
    permitted: u64,
    granted: u64,
    /// Within the ceiling, and with accepted tags.
    passable: u64,
    /// With the context that it needs and, if it has an upstream, as that was pinned.
    supplied: u64,
    requested: u64,
}

impl Word {
    /// Asks each condition of every tool. `requested` is what the caller, or an offer, narrowed them to.
    fn all(
        gate: &Gate,
        rules: &Rules,
        routing: &Routing,
        caller: &Caller,
        requested: impl Iterator<Item = u64>,
    ) -> Arc<[Self]> {
        let catalogue = gate.toolbox().catalogue();
        let observes = rules.policy.enforcement == Enforcement::Observe;
        let words = requested.enumerate().map(|(position, requested)| {
            let mut word = Self {
                enabled: rules.enabled[position],
                permitted: u64::MAX,
                granted: routing.tools[position],
                passable: rules.passable(routing.zone)[position],
                supplied: u64::MAX,
                requested,
            };
            for bit in bits::members(std::iter::once(catalogue.mask(Row::Restricted)[position])) {
                let tool = catalogue.tools()[position * 64 + bit];
                let unless = |holds: bool| !(u64::from(!holds) << bit);
                word.permitted &= unless(caller.actor.may_use(tool));
                word.passable &= unless(observes || routing.party().excess(tool.label()).is_none());
                word.supplied &= unless(lack(gate, rules, caller, tool).is_none());
            }
            word
        });
        words.collect()
    }

    /// The same conditions as [`Access::decide_registered`], for 64 tools at a time.
    #[inline]
    fn offered(&self) -> u64 {
        self.enabled & self.permitted & self.granted & self.passable & self.supplied & self.requested
    }
}

/// What a tool cannot run without, and does not have.
fn lack(gate: &Gate, rules: &Rules, caller: &Caller, tool: &ToolInfo) -> Option<Denial> {
    let context = &caller.context;
    let unencrypted = || {
        rules.policy.upstream_in_clear(rules.policy.upstream_of(tool)?)?;
        tool.upstream().map(Denial::UnencryptedUpstream)
    };
    context
        .lacks(tool)
        .map(Denial::MissingContext)
        .or_else(unencrypted)
        .or_else(|| gate.upstream_denial(tool, &rules.policy, caller))
}

impl Access {
    pub(crate) fn new(gate: Gate, caller: Caller) -> Self {
        let (catalogue, rules) = (gate.toolbox().catalogue(), gate.rules());
        let requested =
            caller.tools.as_ref().map_or_else(|| Mask::full(catalogue), |names| Mask::named(catalogue, names));
        let routing = rules.routing(&caller);
        let words = Word::all(&gate, &rules, &routing, &caller, requested.words());
        Self { gate, run: None, catalogue, caller: Arc::new(caller), rules, routing, words }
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
    ///
    /// A decision makes no schema, so this includes a tool that has one of the [`Gate::schema_faults`]. Such a tool
    /// is left out of the [declarations](Self::declarations), and refuses every call.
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

    /// The conditions in order, for a tool that is known to be registered.
    #[inline]
    pub(crate) fn decide_registered(&self, index: usize, tool: &'static ToolInfo) -> Decision {
        let (word, bit) = (&self.words[index / 64], 1 << (index % 64));
        let denial = if word.enabled & bit == 0 {
            Denial::Disabled
        } else if word.permitted & bit == 0 {
            Denial::NotPermitted
        } else if word.granted & bit == 0 {
            Denial::OutsideConfiguration
        } else {
            match self.excess(tool.label()) {
                Some(excess) if self.enforces() => excess.denial(),
                _ if word.supplied & bit == 0 => self.unsupplied(tool),
                _ if word.requested & bit == 0 => Denial::NotRequested,
                Some(excess) => return Decision::Observed(excess),
                None => return Decision::Offered,
            }
        };
        Decision::Denied(denial)
    }

    /// The part of a tool's label, or a conversation's, that this caller's providers may not get, whether or not
    /// that is enforced.
    #[inline]
    pub(crate) fn excess<'a>(&self, label: &'a Label) -> Option<Excess<&'a str>> {
        self.routing.party().excess(label)
    }

    #[inline]
    pub(crate) fn enforces(&self) -> bool {
        self.policy().enforcement == Enforcement::Enforce
    }

    /// Records that a provider which reaches outside parties brings their text along.
    #[inline]
    pub(crate) fn taint_if_outside(&self, class: &mut ConversationClass) {
        if let Some(route) = self.routing.outside.and_then(|place| self.chain().get(place)) {
            class.raise(&route.name, DataClass::PublicContent);
        }
    }

    /// Finds the reason again. If there is none any more, it was an upstream's change that has since been undone.
    #[cold]
    fn unsupplied(&self, tool: &ToolInfo) -> Denial {
        lack(&self.gate, &self.rules, &self.caller, tool).unwrap_or(Denial::ChangedUpstream)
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
        let routing = rules.routing(&self.caller);
        let requested = self.words.iter().map(|word| word.requested);
        let words = Word::all(&self.gate, &rules, &routing, &self.caller, requested);
        Self { words, routing, rules, ..self.clone() }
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

    /// The first name in the caller's request that no tool has. Ask it of a new caller only: a stored one may name a
    /// tool that has since been removed, and its run must still resume.
    pub(crate) fn unknown_tool(&self) -> Option<UnknownName> {
        let name = self.caller.tools.iter().flatten().find(|name| self.find(name).is_none())?;
        Some(UnknownName::new("tool", name, self.catalogue.tools().iter().map(|tool| tool.name())))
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
