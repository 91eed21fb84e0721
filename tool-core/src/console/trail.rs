//! The audit trail, whole and for one run.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::layout::{self, Section, Tone, badge, notice, person, time};
use super::value::{self, line};
use super::visit::Visit;
use crate::gate::audit::{AuditKind, AuditRecord};
use crate::store::{AuditQuery, StoreError};

const RECORDS_PER_PAGE: usize = 50;

type Records = Vec<(u64, AuditRecord)>;

pub(super) async fn show(visit: Visit) -> Response {
    if !visit.is_approver() {
        return visit.for_approvers_only(Section::Audit);
    }
    let (run, kind) = (visit.query.text("run").trim(), visit.query.text("kind").parse::<AuditKind>().ok());
    let before = visit.query.text("before").parse().ok();
    let (records, has_more) = match newest(&visit, run, kind, before).await {
        Ok(page) => page,
        Err(error) => return visit.store_failed(Section::Audit, &error),
    };
    let link = |before: &str| {
        visit.link("/audit", &[("kind", kind.map_or("", AuditKind::as_str)), ("run", run), ("before", before)])
    };
    let content = html! {
        .heading { h1 { "Audit trail" } p { "Newest first. It holds no arguments and no outputs: a run's receipt shows what was decided." } }
        form.filter method="get" action=(visit.link("/audit", &[])) role="search" {
            label {
                "Event"
                select name="kind" {
                    option value="" { "any" }
                    @for &each in AuditKind::ALL { option value=(each) selected[kind == Some(each)] { (words(each).1) } }
                }
            }
            label { "Run" input name="run" value=(run) autocapitalize="off"; }
            button { "Filter" }
            @if kind.is_some() || !run.is_empty() { a.button.quiet href=(visit.link("/audit", &[])) { "Clear" } }
        }
        @if records.is_empty() { .empty { h2 { "No records." } } } @else { (table(&visit, records.iter(), true)) }
        nav.pages aria-label="Pages" {
            @if before.is_some() { a.button href=(link("")) { "Newest" } }
            @if let Some((last, _)) = records.last().filter(|_| has_more) {
                a.button rel="next" href=(link(&last.to_string())) { "Older" }
            }
        }
    };
    layout::page(&visit, Section::Audit, "Audit trail", content).into_response()
}

/// What has happened in the visit's run, if this person may know of anything.
pub(super) async fn of_run(visit: &Visit) -> Option<Markup> {
    let (records, has_more) = match newest(visit, &visit.run, None, None).await {
        Ok((records, _)) if records.is_empty() => return None,
        Ok(page) => page,
        Err(error) => {
            tracing::error!(%error, "the review page could not read the audit trail");
            return Some(notice(
                Tone::Caution,
                "The audit trail could not be read.",
                "The server's log has the cause.",
            ));
        }
    };
    Some(html! {
        @if has_more { p { a href=(visit.link("/audit", &[("run", &visit.run)])) { "Earlier records" } } }
        (table(visit, records.iter().rev(), false))
    })
}

/// One page, newest first, and whether there is an older one.
async fn newest(
    visit: &Visit,
    run: &str,
    kind: Option<AuditKind>,
    before: Option<u64>,
) -> Result<(Records, bool), StoreError> {
    let before = before.unwrap_or(u64::MAX);
    let run = Some(run.to_owned()).filter(|run| !run.is_empty());
    let query =
        AuditQuery { kind, run, before: Some(before), limit: RECORDS_PER_PAGE as u32 + 1, ..AuditQuery::default() };
    let mut records = visit.agent().audit(&visit.actor, &query).await?;
    let has_more = records.len() > RECORDS_PER_PAGE;
    records.truncate(RECORDS_PER_PAGE);
    Ok((records, has_more))
}

fn table<'a>(visit: &Visit, records: impl Iterator<Item = &'a (u64, AuditRecord)>, with_runs: bool) -> Markup {
    html! {
        .card.flush {
            table.records {
                thead { tr { th { "Event" } th { "Tool" } th { "By" } th { "Time" } @if with_runs { th { "Run" } } } }
                tbody {
                    @for (_, record) in records {
                        @let (tone, event) = words(record.kind);
                        tr {
                            td {
                                (badge(tone, event))
                                @if let Some(detail) = &record.detail { " " span.soft { (value::words_of(detail)) } }
                            }
                            td { code { (line(record.tool.as_deref().unwrap_or_default())) } }
                            td { (person(record.actor.as_deref(), None)) (tenant(visit, record)) }
                            td.soft { (time(record.time)) }
                            @if with_runs {
                                td { (receipt_link(visit, record)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn receipt_link(visit: &Visit, record: &AuditRecord) -> Markup {
    let Some(run) = &record.run else { return Markup::default() };
    let anchor = record.call.as_ref().map_or_else(String::new, |place| format!("#receipt-{place}"));
    html! { a href={ (visit.run_link(run, "", &[])) (anchor) } { "Receipt " code { (line(run)) } } }
}

/// The record's tenant is the run's, which an approver who reaches across need not belong to.
fn tenant(visit: &Visit, record: &AuditRecord) -> Markup {
    let tenant = record.tenant.as_deref().filter(|_| visit.actor.spans_tenants());
    html! { @if let Some(tenant) = tenant { span.soft { " for " (line(tenant)) } } }
}

fn words(kind: AuditKind) -> (Tone, &'static str) {
    match kind {
        AuditKind::ApprovalRequested => (Tone::Plain, "Approval requested"),
        AuditKind::Approved => (Tone::Good, "Approved"),
        AuditKind::ApprovalDenied => (Tone::Bad, "Denied"),
        AuditKind::Released => (Tone::Good, "Released without a person"),
        AuditKind::Edited => (Tone::Caution, "Edited"),
        AuditKind::Withdrawn => (Tone::Plain, "Withdrawn"),
        AuditKind::Lapsed => (Tone::Caution, "Release lapsed"),
        AuditKind::CalledOff => (Tone::Caution, "Called off"),
        AuditKind::NotBegun => (Tone::Caution, "Did not begin"),
        AuditKind::Granted => (Tone::Good, "Grant given"),
        AuditKind::Revoked => (Tone::Plain, "Grant revoked"),
        AuditKind::GivenUp => (Tone::Bad, "Given up"),
        AuditKind::Called => (Tone::Plain, "Called"),
        AuditKind::WriteEnded => (Tone::Plain, "Write ended"),
        AuditKind::Settled => (Tone::Caution, "Settled"),
        AuditKind::Denied => (Tone::Bad, "Refused by the gate"),
        AuditKind::SendBlocked => (Tone::Bad, "Send blocked"),
        AuditKind::EgressDenied => (Tone::Bad, "Request blocked"),
        AuditKind::OfferObserved => (Tone::Caution, "Offer observed"),
        AuditKind::CallObserved => (Tone::Caution, "Call observed"),
        AuditKind::SendObserved => (Tone::Caution, "Send observed"),
    }
}
