use serde::Serialize;

use crate::cli::Error;
use crate::cli::session::Session;
use crate::cli::terminal::{Cell, DOUBTFUL, TextTable};
use crate::label::{DataClass, EgressScope, Origin, Sink, TrustZone};
use crate::support::is_default;
use crate::tool::{Effect, ToolInfo};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListedTool {
    name: &'static str,
    group: &'static str,
    class: DataClass,
    effect: Effect,
    approval: bool,
    admin: bool,
    permission: Option<&'static str>,
    enabled_by_default: bool,
    egress: EgressScope,
    description: &'static str,
    #[serde(skip_serializing_if = "is_default")]
    origin: Origin,
    #[serde(skip_serializing_if = "is_default")]
    tags: Vec<&'static str>,
    #[serde(skip_serializing_if = "is_default")]
    sends_to: Option<TrustZone>,
    #[serde(skip_serializing_if = "is_default")]
    rule: Option<&'static str>,
    #[serde(skip_serializing_if = "is_default")]
    second_person: bool,
    #[serde(skip_serializing_if = "is_default")]
    second_person_if: Option<&'static str>,
    #[serde(skip_serializing_if = "is_default")]
    needs: Vec<&'static str>,
}

pub(super) fn run(session: &Session) -> Result<(), Error> {
    session.load_any_policy()?;
    let tools = session.gate.tools().iter().copied();
    if session.options.json {
        return session.terminal.json(&tools.map(entry).collect::<Vec<_>>());
    }
    let mut table = TextTable::with_headings(["TOOL", "GROUP", "CLASS", "EFFECT", "NEEDS", "DESCRIPTION"]);
    for tool in tools {
        table.row([
            Cell::new(tool.name()),
            Cell::new(tool.group().name()),
            Cell::new(tool.class()),
            Cell::new(tool.effect()),
            Cell::styled(DOUBTFUL, needs(tool)),
            Cell::new(first_sentence(tool)),
        ]);
    }
    session.terminal.table(&table);
    Ok(())
}

fn entry(tool: &'static ToolInfo) -> ListedTool {
    ListedTool {
        name: tool.name(),
        group: tool.group().name(),
        class: tool.class(),
        effect: tool.effect(),
        approval: tool.needs_approval(),
        admin: tool.is_admin_only(),
        permission: tool.permission(),
        enabled_by_default: tool.is_enabled_by_default(),
        egress: tool.group().egress(),
        description: tool.description(),
        origin: tool.label().origin(),
        tags: tool.label().tags().collect(),
        sends_to: tool.sends_to().map(Sink::zone),
        rule: tool.rule(),
        second_person: tool.needs_second_person(),
        second_person_if: tool.second_person_if,
        needs: tool.needs().collect(),
    }
}

fn needs(tool: &ToolInfo) -> String {
    let needs = [
        (!tool.is_enabled_by_default()).then_some("switch"),
        tool.is_admin_only().then_some("admin"),
        tool.permission(),
        tool.needs().next().map(|_| "context"),
        tool.needs_approval().then_some(if tool.rule().is_some() { "approval or its rule" } else { "approval" }),
        tool.needs_second_person().then_some("a second person"),
        tool.second_person_if.map(|_| "for some calls a second person"),
    ];
    needs.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn first_sentence(tool: &ToolInfo) -> String {
    tool.first_paragraph().split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
}
