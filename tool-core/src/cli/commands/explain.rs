//! Shows the gate's own decisions. Nothing is decided here.

use clap::builder::styling::Style;
use serde::Serialize;

use super::check::show_warnings;
use super::flows::{self, FlowMap};
use crate::agent::Metadata;
use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{BAD, Cell, DOUBTFUL, FAINT, GOOD, Terminal, TextTable};
use crate::gate::{Access, Caller, Decision, Denial, Need};
use crate::label::{DataClass, Label, TrustZone};
use crate::policy::{Departure, Enforcement};
use crate::tool::ToolInfo;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Explain {
    /// Draw which sources reach which providers and sinks, as a Mermaid flowchart
    #[arg(long)]
    graph: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explanation<'a> {
    configuration: Option<&'a str>,
    enforcement: Enforcement,
    zone: TrustZone,
    ceiling: DataClass,
    zone_provider: Option<&'a str>,
    tools: Vec<ToolDecision>,
    flows: FlowMap<'a>,
}

#[derive(Serialize)]
struct ToolDecision {
    name: &'static str,
    #[serde(flatten)]
    decision: Decision,
    approval: bool,
}

#[derive(Serialize)]
struct Matrix<'a> {
    configurations: Vec<Explanation<'a>>,
}

impl Explain {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let Session { gate, options, terminal, .. } = session;
        if self.graph && options.json {
            return Err(Error::usage("`--graph` prints Mermaid; leave out `--json`"));
        }
        if let Some(file) = session.load_policy_or_say_so()? {
            show_warnings(session, &file);
        }
        let context = session.context(&Metadata::new()).await?;
        let declared = options.declared_caller(options.actor());
        let callers = declared.clone().map_or_else(|| every_caller(session), |caller| vec![caller]);
        let accesses = callers.into_iter().map(|caller| gate.access(caller.with_context(context.clone())));
        let mut accesses = accesses.collect::<Result<Vec<_>, _>>()?;
        for access in &mut accesses {
            *access = Access::clone(&*access.after_looking_upstream().await);
        }
        let maps = || accesses.iter().map(|access| FlowMap::of(label(access), access)).collect::<Vec<_>>();
        match (&accesses[..], declared) {
            _ if self.graph => {
                flows::draw(&maps(), terminal);
                return Ok(());
            }
            ([access], Some(_)) if options.json => return terminal.json(&explanation(access)),
            (all, _) if options.json => {
                return terminal.json(&Matrix { configurations: all.iter().map(explanation).collect() });
            }
            ([access], Some(_)) => show_one(access, terminal),
            (all, _) => show_matrix(session, all),
        }
        terminal.line("");
        maps().iter().for_each(|map| map.show(terminal));
        Ok(())
    }
}

/// One for each configuration or, if the policy has none, for each zone.
fn every_caller(session: &Session) -> Vec<Caller> {
    let (options, policy) = (&session.options, session.gate.policy());
    if policy.configurations().next().is_none() {
        return TrustZone::ALL.iter().map(|&zone| options.caller_in(zone, options.actor())).collect();
    }
    policy.configurations().map(|name| Caller::new(options.actor()).with_configuration(name)).collect()
}

fn explanation(access: &Access) -> Explanation<'_> {
    let decided = |(tool, decision): (&ToolInfo, _)| ToolDecision {
        name: tool.name(),
        decision,
        approval: release(access, tool).is_some(),
    };
    Explanation {
        configuration: access.caller().configuration(),
        enforcement: access.policy().enforcement(),
        zone: access.zone(),
        ceiling: access.zone().ceiling(),
        zone_provider: access.zone_provider(),
        tools: access.decisions().map(decided).collect(),
        flows: FlowMap::of(label(access), access),
    }
}

/// What every call of the tool needs, in whatever conversation.
fn release(access: &Access, tool: &ToolInfo) -> Option<String> {
    let release = match access.need(tool, &Label::LOWEST) {
        Need::SecondPerson => return Some("a second person".to_owned()),
        Need::Release { rule: true, .. } => "approval or its rule",
        Need::Release { rule: false, .. } | Need::Person(_) => "approval",
        Need::Nothing | Need::Refused(_) => return None,
    };
    let second = tool.second_person_if.map(|function| format!(", and a second person if `{function}`"));
    Some(format!("{release}{}", second.unwrap_or_default()))
}

fn show_one(access: &Access, terminal: &Terminal) {
    let mut facts = TextTable::default();
    if let Some(name) = access.caller().configuration() {
        facts.field("Configuration", Cell::new(name));
    }
    facts.field("Zone", Cell::new(format!("{}, set by {}", access.zone(), zone_source(access))));
    facts.field("Ceiling", Cell::new(access.zone().ceiling()));
    facts.field("Mode", Cell::new(access.policy().enforcement()));
    facts.field("Actor", Cell::new(actor(access)));
    terminal.table(&facts);

    let mut table = TextTable::with_headings(["TOOL", "DECISION", "REASON", "DETAIL"]);
    for (tool, decision) in access.decisions() {
        let (answer, objection) = match decision {
            Decision::Offered => ("offered", None),
            Decision::Observed(excess) => ("observed", Some(excess.denial())),
            Decision::Denied(denial) => ("withheld", Some(denial)),
        };
        let approval =
            release(access, tool).filter(|_| decision.is_offered()).map(|release| format!("needs {release}"));
        let details: Vec<String> =
            objection.map(|denial| access.explain(tool, denial)).into_iter().chain(approval).collect();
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
        let mut zones = TextTable::with_headings(["CONFIGURATION", "ZONE", "CEILING", "SET BY"]);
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
    let mut matrix = TextTable::with_headings(["TOOL"].into_iter().chain(accesses.iter().map(label)));
    for tool in session.gate.tools() {
        let cell = |access: &Access| {
            let decision = access.decide(tool.name());
            let word = match decision {
                Decision::Offered => "offered",
                Decision::Observed(_) => "observed",
                Decision::Denied(denial) => denial.as_str(),
            };
            let approval = release(access, tool).filter(|_| decision.is_offered());
            let approval = approval.map(|release| format!(" ({release})")).unwrap_or_default();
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
    source += &match weakest.departure() {
        Some(Departure::OutsideParties(key)) => format!(" with `{key}`, which reaches outside parties"),
        Some(Departure::CloudModel) => " with a cloud model, and no `confirmed_zone`".to_owned(),
        Some(Departure::AnyRegion(key)) => format!(" with `{key}`, which may use any region, and no `confirmed_zone`"),
        Some(Departure::GlobalEndpoint) => ", a global endpoint, with no `confirmed_zone`".to_owned(),
        None if weakest.zone() < weakest.provider.zone() => " with `confirmed_zone`".to_owned(),
        None => String::new(),
    };
    if weakest.name != own.name {
        let (provider, zone) = (own.configuration.provider(), own.provider.zone());
        source += &format!(" of the fallback `{}`; `{provider}` alone is {zone}", weakest.name);
    }
    source
}

fn style(decision: Decision) -> Style {
    match decision {
        Decision::Offered => GOOD,
        Decision::Observed(_) => DOUBTFUL,
        Decision::Denied(Denial::AboveCeiling(_) | Denial::NotAccepted(_)) => BAD,
        Decision::Denied(_) => FAINT,
    }
}
