//! Warnings about the tools that each configuration is offered.

use crate::gate::flows::Flows;
use crate::gate::{Access, Denial};
use crate::policy::{Policy, Problem};
use crate::support::escape;
use crate::tool::ToolInfo;

pub(super) fn warnings(policy: &Policy, tools: &[&ToolInfo], accesses: &[Access]) -> Vec<Problem> {
    if policy.configurations.is_empty() {
        let unused = Problem::at_key(&[], "there is no configuration, so no run can reach any provider");
        return Vec::from_iter((!policy.providers.is_empty()).then_some(unused));
    }
    let mut warnings = Vec::new();
    for access in accesses {
        let (flows, path) =
            (Flows::of(access), ["configurations", access.caller().configuration().unwrap_or_default()]);
        warnings.extend(lowering_fallback(access));
        warnings.extend(flows.dangers().into_iter().map(|message| Problem::at_key(&path, message)));
    }
    warnings.extend(tools.iter().filter_map(|tool| unreachable_tool(tool, accesses, policy)));
    warnings
}

fn lowering_fallback(access: &Access) -> Option<Problem> {
    let own = access.chain().first()?;
    let (before, after) = (own.zone(), access.zone());
    let weakest = access.zone_route().filter(|_| after < before)?;
    let message = format!(
        "the fallback `{}` reaches `{}` in {after}, which lowers the ceiling from {} to {}",
        escape::line(&weakest.name),
        escape::line(&weakest.configuration.provider),
        before.ceiling(),
        after.ceiling(),
    );
    Some(Problem::at_value(&["configurations", &own.name, "fallback"], &weakest.name, message))
}

fn unreachable_tool(tool: &ToolInfo, accesses: &[Access], policy: &Policy) -> Option<Problem> {
    let name = tool.name();
    let denials: Vec<Denial> = accesses.iter().map(|access| access.decide(name).denial()).collect::<Option<_>>()?;
    // Any other reason is the application's to mend, or has a warning of its own.
    let is_policys_doing = |denial: &Denial| {
        matches!(
            denial,
            Denial::Disabled | Denial::OutsideConfiguration | Denial::AboveCeiling(_) | Denial::NotAccepted(_)
        )
    };
    if !denials.iter().all(is_policys_doing) {
        return None;
    }
    let switched_on = policy.tool_switches.get(name) == Some(&true);
    let why = match denials
        .iter()
        .find(|denial| matches!(denial, Denial::AboveCeiling(_) | Denial::NotAccepted(_)))
        .or(denials.first())?
    {
        Denial::Disabled if switched_on => format!("its group `{}` is switched off", tool.group().name()),
        // Off is what somebody chose.
        Denial::Disabled => return None,
        Denial::AboveCeiling(_) => format!("{} is above the ceiling of each one that grants it", tool.class()),
        Denial::NotAccepted(tag) => format!("it holds `{tag}`, which their providers do not all list in `accepts`"),
        _ => "their groups or skills all leave it out".to_owned(),
    };
    let path: &[&str] = if switched_on { &["tools", name] } else { &[] };
    Some(Problem::at_key(path, format!("no configuration can reach `{name}`: {why}")))
}
