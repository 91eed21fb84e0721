//! Tools by configurations. It shows the gate's own decisions, and makes none.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::layout::{self, Section, Tone, badge, notice};
use super::value::{self, line};
use super::visit::Visit;
use crate::gate::{Access, Caller, Decision, Denial, Need};
use crate::label::{DataClass, Label, TrustZone};
use crate::tool::ToolInfo;

pub(super) async fn show(visit: Visit) -> Response {
    if !visit.is_approver() {
        return visit.for_approvers_only(Section::Tools);
    }
    let (gate, anywhere) = (visit.agent().gate(), || Caller::new(visit.actor.clone()));
    let mut callers: Vec<_> = gate.policy().configurations().map(|name| anywhere().with_configuration(name)).collect();
    if callers.is_empty() {
        callers.extend(TrustZone::ALL.iter().map(|&zone| anywhere().with_zone(zone)));
    }
    // The policy may have been replaced since, and have lost a configuration.
    let columns: Vec<Access> = callers.into_iter().filter_map(|caller| gate.access(caller).ok()).collect();
    let content = html! {
        .heading { h1 { "Tools" } p { "What a model is offered in a run of yours, and why not the rest." } }
        @if columns.iter().any(|access| !access.enforces()) {
            (notice(Tone::Caution, "The policy only observes.", "A tool above a ceiling is offered, and recorded."))
        }
        .card.flush.scrolls tabindex="0" role="region" aria-label="Tools by configurations" {
            table.matrix {
                thead {
                    tr {
                        th scope="col" { "Tool" }
                        @for access in &columns {
                            th scope="col" {
                                b { (line(name(access))) }
                                p.soft { (access.zone()) ", up to " (access.zone().ceiling().in_plain_words()) }
                            }
                        }
                    }
                }
                tbody {
                    @for tool in gate.tools() {
                        tr {
                            th scope="row" {
                                code.tool { (tool.name()) }
                                (layout::purpose(tool))
                                (layout::label(tool.label()))
                            }
                            @for access in &columns { td data-column=(name(access)) { (cell(access, tool)) } }
                        }
                    }
                }
            }
        }
    };
    layout::page(&visit, Section::Tools, "Tools", content).into_response()
}

fn name(access: &Access) -> &str {
    access.caller().configuration().unwrap_or(access.zone().as_str())
}

fn cell(access: &Access, tool: &'static ToolInfo) -> Markup {
    let (tone, word, reason) = match access.decide(tool.name()) {
        Decision::Offered => (Tone::Good, "offered", None),
        Decision::Observed(excess) => (Tone::Caution, "observed", Some(excess.to_string())),
        // Context belongs to a run, and this page has none. The gate asks for it last.
        Decision::Denied(Denial::MissingContext(need)) => match access.excess(tool.label()) {
            Some(excess) => (Tone::Caution, "observed", Some(excess.to_string())),
            None => (Tone::Good, "offered", Some(format!("if the run's context has a {need}"))),
        },
        Decision::Denied(denial) => {
            return html! { (badge(Tone::Bad, "withheld")) p.soft { (value::message(&access.explain(tool, denial))) } };
        }
    };
    html! {
        (badge(tone, word))
        @if let Some(reason) = reason { p.soft { (value::message(&reason)) } }
        @if let Some(release) = release(access, tool) { p { (release) } }
        @if let Some(function) = tool.second_person_if.filter(|_| !access.needs_second_person(tool)) {
            p { "needs a second person if " code { (function) } }
        }
    }
}

fn release(access: &Access, tool: &ToolInfo) -> Option<Markup> {
    let by_rule = html! { "released by the rule " code { (tool.rule().unwrap_or_default()) } ", or by a person" };
    let (clean, tainted) = (Label::LOWEST, Label::new(DataClass::PublicContent));
    Some(match (access.need(tool, &clean), access.need(tool, &tainted)) {
        (Need::SecondPerson, _) => html! { "needs a second person" },
        (Need::Person(_), _) => html! { "needs a person, by policy" },
        (Need::Release { rule: false, .. }, _) => html! { "needs a person" },
        (Need::Release { .. }, Need::Release { rule: true, .. }) => by_rule,
        (Need::Release { .. }, _) => html! { (by_rule) "; after third-party text, only by a person" },
        (_, Need::Release { rule: true, .. }) => html! { "after third-party text, " (by_rule) },
        (_, Need::Release { .. }) => html! { "needs a person after third-party text" },
        _ => return None,
    })
}
