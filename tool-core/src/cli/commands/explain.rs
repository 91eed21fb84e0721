//! Shows the gate's own decisions. Nothing is decided here.

use clap::builder::styling::Style;
use serde::Serialize;

use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Table, Terminal};
use crate::gate::{Access, Caller, Decision, Denial};
use crate::label::{DataClass, TrustZone};
use crate::policy::Enforcement;
use crate::tool::ToolInfo;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explanation<'a> {
    configuration: Option<&'a str>,
    enforcement: Enforcement,
    zone: TrustZone,
    ceiling: DataClass,
    zone_provider: Option<&'a str>,
    tools: Vec<Decided>,
}

#[derive(Serialize)]
struct Decided {
    name: &'static str,
    #[serde(flatten)]
    decision: Decision,
    approval: bool,
}

#[derive(Serialize)]
struct Matrix<'a> {
    configurations: Vec<Explanation<'a>>,
}

pub(super) fn run(session: &Session) -> Result<(), Error> {
    let Session { gate, options, terminal, .. } = session;
    session.load_policy_or_say_so()?;
    if let Some(caller) = options.declared_caller(options.actor()) {
        let access = gate.access(caller)?;
        if options.json {
            return terminal.json(&explanation(&access));
        }
        show_one(&access, terminal);
        return Ok(());
    }
    let anywhere = || Caller::new(options.actor());
    let mut callers: Vec<_> = gate.policy().configurations().map(|name| anywhere().with_configuration(name)).collect();
    if callers.is_empty() {
        callers.extend(TrustZone::ALL.iter().map(|&zone| anywhere().with_zone(zone)));
    }
    let accesses = callers.into_iter().map(|caller| gate.access(caller)).collect::<Result<Vec<_>, _>>()?;
    if options.json {
        return terminal.json(&Matrix { configurations: accesses.iter().map(explanation).collect() });
    }
    show_matrix(session, &accesses);
    Ok(())
}

fn explanation(access: &Access) -> Explanation<'_> {
    let decided =
        |(tool, decision): (&ToolInfo, _)| Decided { name: tool.name(), decision, approval: tool.needs_approval() };
    Explanation {
        configuration: access.caller().configuration(),
        enforcement: access.policy().enforcement(),
        zone: access.zone(),
        ceiling: access.zone().ceiling(),
        zone_provider: access.zone_provider(),
        tools: access.decisions().map(decided).collect(),
    }
}

fn show_one(access: &Access, terminal: &Terminal) {
    let mut facts = Table::default();
    if let Some(name) = access.caller().configuration() {
        facts.field("Configuration", Cell::new(name));
    }
    facts.field("Zone", Cell::new(format!("{}, set by {}", access.zone(), zone_source(access))));
    facts.field("Ceiling", Cell::new(access.zone().ceiling()));
    facts.field("Mode", Cell::new(access.policy().enforcement()));
    facts.field("Actor", Cell::new(actor(access)));
    terminal.table(&facts);

    let mut table = Table::with_headings(["TOOL", "DECISION", "REASON", "DETAIL"]);
    for (tool, decision) in access.decisions() {
        let (answer, objection) = match decision {
            Decision::Offered => ("offered", None),
            Decision::Observed(excess) => ("observed", Some(Denial::AboveCeiling(excess))),
            Decision::Denied(denial) => ("withheld", Some(denial)),
        };
        let approval = (decision.is_offered() && tool.needs_approval()).then(|| "needs approval".to_owned());
        let details: Vec<String> =
            objection.map(|denial| detail(access, tool, denial)).into_iter().chain(approval).collect();
        table.row([
            Cell::new(tool.name()),
            Cell::styled(style(decision), answer),
            Cell::new(objection.map_or("", Denial::as_str)),
            Cell::new(details.join("; ")),
        ]);
    }
    terminal.line("");
    terminal.table(&table);
}

fn show_matrix(session: &Session, accesses: &[Access]) {
    let Some(first) = accesses.first() else { return };
    let terminal = &session.terminal;
    if first.caller().configuration().is_some() {
        let mut zones = Table::with_headings(["CONFIGURATION", "ZONE", "CEILING", "SET BY"]);
        for access in accesses {
            let zone = access.zone();
            zones.row([
                Cell::new(label(access)),
                Cell::new(zone),
                Cell::new(zone.ceiling()),
                Cell::new(zone_source(access)),
            ]);
        }
        terminal.table(&zones);
        terminal.line("");
    }
    let mut matrix = Table::with_headings(["TOOL"].into_iter().chain(accesses.iter().map(label)));
    for tool in session.gate.tools() {
        let cell = |access: &Access| {
            let decision = access.decide(tool.name());
            let word = match decision {
                Decision::Offered => "offered",
                Decision::Observed(_) => "observed",
                Decision::Denied(denial) => denial.as_str(),
            };
            let approval = if decision.is_offered() && tool.needs_approval() { " (approval)" } else { "" };
            Cell::styled(style(decision), format!("{word}{approval}"))
        };
        matrix.row([Cell::new(tool.name())].into_iter().chain(accesses.iter().map(cell)));
    }
    terminal.table(&matrix);
    terminal.line("");
    terminal.line(format!("Mode: {}. Actor: {}.", first.policy().enforcement(), actor(first)));
}

fn label(access: &Access) -> &str {
    access.caller().configuration().unwrap_or(access.zone().as_str())
}

fn actor(access: &Access) -> &str {
    access.actor().id().unwrap_or("anonymous (choose another with --as)")
}

fn zone_source(access: &Access) -> String {
    let (Some(own), Some(weakest)) = (access.chain().first(), access.zone_route()) else { return "--zone".to_owned() };
    let mut source = format!("provider `{}`", weakest.configuration.provider());
    if weakest.provider.trust_zone.is_none() {
        source += " (which declares no zone)";
    }
    if weakest.name != own.name {
        let (provider, zone) = (own.configuration.provider(), own.provider.zone());
        source += &format!(" of the fallback `{}`; `{provider}` alone is {zone}", weakest.name);
    }
    source
}

/// Puts a denial in the terms of what an operator would change.
fn detail(access: &Access, tool: &ToolInfo, denial: Denial) -> String {
    let (policy, group) = (access.policy(), tool.group().name());
    match (denial, tool.permission()) {
        (Denial::Disabled, _) if policy.group_switches.get(group) == Some(&false) => {
            format!("its group `{group}` is switched off in [groups]")
        }
        (Denial::Disabled, _) if policy.tool_switches.contains_key(tool.name()) => "switched off in [tools]".to_owned(),
        (Denial::Disabled, _) => "off until it is switched on in [tools]".to_owned(),
        (Denial::NotPermitted, _) if tool.is_admin_only() => "for admins only".to_owned(),
        (Denial::NotPermitted, Some(permission)) => format!("needs the permission `{permission}`"),
        (Denial::OutsideConfiguration, _) => {
            let allowed = access.chain().first().and_then(|own| own.configuration.allowed_groups.as_ref());
            if allowed.is_some_and(|allowed| !allowed.iter().any(|name| name == group)) {
                format!("its group `{group}` is not in `allowed_groups`")
            } else {
                "none of the configuration's skills lists it".to_owned()
            }
        }
        _ => denial.to_string(),
    }
}

fn style(decision: Decision) -> Style {
    match decision {
        Decision::Offered => GOOD,
        Decision::Observed(_) => DOUBTFUL,
        Decision::Denied(Denial::AboveCeiling(_)) => BAD,
        Decision::Denied(_) => FAINT,
    }
}
