//! Whether one tool is offered to one caller.

use super::caller::Caller;
use super::decision::{Decision, Denial};
use super::handle::Gate;
use super::rules::{Routing, Rules};
use crate::policy::{Enforcement, Policy};
use crate::tool::ToolInfo;

/// The gate's conditions, in order. `is_requested` says whether the caller's list, and the offer that a call
/// answers, have the tool.
pub(super) fn decide(
    tool: &'static ToolInfo,
    gate: &Gate,
    rules: &Rules,
    routing: &Routing,
    caller: &Caller,
    is_requested: bool,
) -> Decision {
    let policy = &rules.policy;
    let excess = routing.party().excess(tool.label());
    let denial = if !policy.is_switched_on(tool) {
        Denial::Disabled
    } else if !caller.actor.may_use(tool) {
        Denial::NotPermitted
    } else if !routing.includes(tool) {
        Denial::OutsideConfiguration
    } else if let Some(excess) = excess.filter(|_| policy.enforcement == Enforcement::Enforce) {
        excess.denial()
    } else if let Some(need) = caller.context.lacks(tool) {
        Denial::MissingContext(need)
    } else if let Some(denial) = gate.upstream_denial(tool, policy, caller) {
        denial
    } else if !is_requested {
        Denial::NotRequested
    } else {
        return excess.map_or(Decision::Offered, Decision::Observed);
    };
    Decision::Denied(denial)
}

impl Policy {
    /// A group that is off beats its tools' switches.
    fn is_switched_on(&self, tool: &ToolInfo) -> bool {
        let own = self.tool_switches.get(tool.name()).copied().unwrap_or(tool.is_enabled_by_default());
        own && self.group_switches.get(tool.group().name()) != Some(&false)
    }
}
