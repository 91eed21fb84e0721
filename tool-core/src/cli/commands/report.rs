//! What the ceiling withholds, or would, set against what the audit trail says was called.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, DOUBTFUL, Terminal, TextTable, count};
use crate::gate::audit::AuditKind;
use crate::gate::{Access, Actor, Caller, Decision, Denial};
use crate::label::{DataClass, TrustZone};
use crate::policy::Enforcement;
use crate::store::{AuditQuery, Store};
use crate::support::Timestamp;
use crate::tool::ToolInfo;

#[derive(Debug, Clone, clap::Args)]
pub(in crate::cli) struct Report {
    /// Count only the records of this last span, such as 30d or 12h
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
}

#[derive(Serialize)]
struct LossReport {
    enforcement: Enforcement,
    configurations: Vec<Losses>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Losses {
    /// `None` for callers that declared a zone instead, as an MCP server may.
    configuration: Option<String>,
    zone: TrustZone,
    ceiling: DataClass,
    tools: Vec<Loss>,
    observed_sends: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Loss {
    name: &'static str,
    class: DataClass,
    /// The tag that is not accepted, if the class is within the ceiling.
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<&'static str>,
    calls: u64,
    last_call: Option<Timestamp>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ReportedDestination {
    Configuration(String),
    Zone(TrustZone),
}

impl ReportedDestination {
    fn new(configuration: Option<String>, zone: TrustZone) -> Self {
        configuration.map_or(Self::Zone(zone), Self::Configuration)
    }
}

#[derive(Default)]
struct CallHistory {
    /// By tool: how often, and when last.
    calls: BTreeMap<String, (u64, Timestamp)>,
    observed_sends: u64,
}

impl Report {
    pub(super) async fn run(self, session: &Session) -> Result<(), Error> {
        let Session { gate, options, terminal, .. } = session;
        session.load_policy()?;
        let histories = self.histories(session).await?;

        // An admin is offered the most, and so has the most to lose.
        let admin = || Actor::admin("report");
        let policy = gate.policy();
        let configured = policy.configurations().map(|name| Caller::new(admin()).with_configuration(name));
        let zones = TrustZone::ALL.iter().filter(|&&zone| histories.contains_key(&ReportedDestination::Zone(zone)));
        let everyone = configured.chain(zones.map(|&zone| options.caller_in(zone, admin())));
        let callers = options.declared_caller(admin()).map_or_else(|| everyone.collect(), |caller| vec![caller]);

        let configurations = callers.into_iter().map(|caller| Ok(losses(&gate.access(caller)?, &histories)));
        let findings = LossReport {
            enforcement: policy.enforcement(),
            configurations: configurations.collect::<Result<_, Error>>()?,
        };
        if options.json {
            return terminal.json(&findings);
        }
        show(&findings, terminal);
        Ok(())
    }

    async fn histories(&self, session: &Session) -> Result<BTreeMap<ReportedDestination, CallHistory>, Error> {
        let store = session.store.open_existing().await?;
        let since = self.since.map(|span| Timestamp::now().minus(span));
        let mut histories = BTreeMap::<_, CallHistory>::new();
        for kind in [AuditKind::Called, AuditKind::SendObserved] {
            let mut query = AuditQuery { tenants: session.tenants(), kind: Some(kind), ..AuditQuery::default() };
            loop {
                let page = store.audit(&query).await?;
                let Some(&(last, _)) = page.last() else { break };
                query.after = last;
                for (_, record) in page.into_iter().filter(|(_, record)| Some(record.time) >= since) {
                    let history =
                        histories.entry(ReportedDestination::new(record.configuration, record.zone)).or_default();
                    if kind == AuditKind::SendObserved {
                        history.observed_sends += 1;
                    } else if let Some(tool) = record.tool {
                        let (calls, last) = history.calls.entry(tool).or_insert((0, record.time));
                        (*calls, *last) = (*calls + 1, record.time.max(*last));
                    }
                }
            }
        }
        Ok(histories)
    }
}

fn losses(access: &Access, histories: &BTreeMap<ReportedDestination, CallHistory>) -> Losses {
    let (configuration, zone) = (access.caller().configuration().map(str::to_owned), access.zone());
    let history = histories.get(&ReportedDestination::new(configuration.clone(), zone));
    let loss = |(tool, decision): (&'static ToolInfo, Decision)| {
        let called = history.and_then(|history| history.calls.get(tool.name()));
        let is_granted = matches!(
            decision.denial(),
            None | Some(Denial::AboveCeiling(_) | Denial::NotAccepted(_) | Denial::MissingContext(_))
        );
        access.excess(tool.label()).filter(|_| is_granted).map(|excess| Loss {
            tag: excess.tag(),
            name: tool.name(),
            class: tool.class(),
            calls: called.map_or(0, |&(calls, _)| calls),
            last_call: called.map(|&(_, last)| last),
        })
    };
    let (tools, observed_sends) =
        (access.decisions().filter_map(loss).collect(), history.map_or(0, |history| history.observed_sends));
    Losses { configuration, zone, ceiling: zone.ceiling(), tools, observed_sends }
}

fn show(findings: &LossReport, terminal: &Terminal) {
    let (summary, loses) = match findings.enforcement {
        Enforcement::Observe => ("The policy only observes. This is what `enforce` would withhold.", "would lose"),
        Enforcement::Enforce => ("The policy enforces. This is what its ceilings withhold.", "loses"),
    };
    terminal.line(summary);
    for Losses { configuration, zone, ceiling, tools, observed_sends } in &findings.configurations {
        let who =
            configuration.as_ref().map_or("A caller without a configuration".to_owned(), |name| format!("`{name}`"));
        let lost = if tools.is_empty() { "nothing.".to_owned() } else { format!("{}:", count(tools.len(), "tool")) };
        terminal.line("");
        terminal.line(format!("{who} ({zone}, up to {ceiling}) {loses} {lost}"));
        let mut table = TextTable::with_headings(["TOOL", "CLASS", "CALLS", "LAST CALL"]);
        for Loss { name, class, tag, calls, last_call } in tools {
            let class = tag.map_or(class.to_string(), |tag| format!("{class}, tagged {tag}"));
            let calls = if *calls == 0 { Cell::new(calls) } else { Cell::styled(DOUBTFUL, calls) };
            let last_call = last_call.map(Timestamp::to_rfc3339).unwrap_or_default();
            table.row([Cell::new(name), Cell::new(class), calls, Cell::new(last_call)]);
        }
        if !tools.is_empty() {
            terminal.table(&table);
        }
        if *observed_sends > 0 {
            terminal.line(format!("Observe mode let {} above the ceiling through.", count(observed_sends, "send")));
        }
    }
}
