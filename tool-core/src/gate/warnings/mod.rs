//! What is valid in a policy, but may not be what its operator means. Every view of that asks here.

mod addresses;
mod models;
mod offers;
mod refusals;
mod upstreams;

use std::collections::BTreeSet;

use super::flows::Flows;
use super::{Access, Actor, Caller, Gate};
use crate::label::TrustZone;
use crate::policy::{Enforcement, Policy, Problem};

impl Gate {
    /// What is valid in the policy in force, but may not be what its operator means: a zone that does not hold, a party
    /// that may not get what an offered tool holds, a name that the code does not know.
    ///
    /// The commands `check` and `explain` print the same. With the `runtime` feature they are also logged, through
    /// `tracing`, whenever a policy takes force. Addresses are judged by their text, and no connection is made.
    ///
    /// Each says what to change. They are given where:
    ///
    /// - a zone is missing, is lowered by a fallback, model or option, or is `local` at a public address, or the mode
    ///   is `observe`;
    /// - a party may not get what an offered tool holds, and so can be refused in mid-conversation;
    /// - a configuration offers private data, a third party's text, and a sink whose rule is asked `even_if_tainted`,
    ///   so that a stranger's text can send data out unasked;
    /// - requests will fail or lose text, as with plain http to a public host or `max_tokens` within a thinking budget;
    /// - no configuration reaches a tool, or a skill, `accepts` or egress entry matches nothing.
    pub fn warnings(&self) -> Vec<Problem> {
        let rules = self.rules();
        let policy = &rules.policy;
        let accesses: Vec<Access> = self.widest_callers(policy).map(|it| Access::new(self.clone(), it)).collect();

        let mut warnings = policy.stale_names(self.toolbox().catalogue());
        warnings.extend(observe_mode(policy));
        warnings.extend(addresses::warnings(policy));
        warnings.extend(upstreams::warnings(policy));
        warnings.extend(models::warnings(policy));
        warnings.extend(offers::warnings(policy, self.tools(), &accesses));
        warnings.extend(refusals::warnings(policy, accesses.iter().map(Flows::of)));
        warnings
    }

    pub(super) fn log_warnings(&self) {
        #[cfg(feature = "runtime")]
        if tracing::enabled!(tracing::Level::WARN) {
            self.warnings().iter().for_each(|warning| tracing::warn!(%warning, "the policy has a warning"));
        }
    }

    /// An admin for each configuration, so that what is withheld is the policy's doing. A policy without one serves
    /// MCP clients or a client of the application's own, and the most trusted of those stands for them all.
    fn widest_callers<'a>(&self, policy: &'a Policy) -> impl Iterator<Item = Caller> + use<'a> {
        let admin = || Caller::new(Actor::admin("check"));
        let own_client = policy.configurations.is_empty().then(|| {
            let tags: BTreeSet<&str> = self.tools().iter().flat_map(|tool| tool.label().tags()).collect();
            admin().with_zone(TrustZone::Local).accepting(tags)
        });
        policy.configurations().map(move |name| admin().with_configuration(name)).chain(own_client)
    }
}

fn observe_mode(policy: &Policy) -> Option<Problem> {
    let message = "observe mode lets data above a provider's ceiling through, and only records it; \
        see `report` for what `enforce` would withhold";
    (policy.enforcement == Enforcement::Observe).then(|| Problem::at_value(&["enforcement"], "", message))
}
