//! One run's page: what waits, what is in doubt, and what has happened. All of it is read from the store.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::form::Fields;
use super::layout::{self, Section, person, relative, time};
use super::value::{self, line};
use super::visit::Visit;
use super::waiting::Waiting;
use super::{lists, receipt, settling, trail};
use crate::agent::{CallReceipt, RunReview};
use crate::turn::HeldGrant;

/// How many grants are listed, and how much of each one's terms.
const MOST_GRANTS: usize = 50;
const GRANT_CHARACTERS: usize = 1000;

pub(super) async fn show(visit: Visit) -> Response {
    page(&visit, None, &Fields::default()).await
}

/// What an open page asks for, to learn whether the run has changed.
pub(super) async fn stamp(visit: Visit) -> Response {
    match visit.agent().stamp(&visit.run, &visit.actor).await {
        Ok(stamp) => stamp.into_response(),
        Err(error) => visit.store_failed(Section::Inbox, &error),
    }
}

/// The run as it is now, under the `answer` to a post that did not succeed. `typed` is a form to fill in again.
pub(super) async fn page(visit: &Visit, answer: Option<(StatusCode, Markup)>, typed: &Fields) -> Response {
    let review = match visit.agent().review(&visit.run, &visit.actor, visit.console.shows_requests).await {
        Ok(review) => review,
        Err(error) if answer.is_none() => return visit.store_failed(Section::Inbox, &error),
        // What became of the post is told even so.
        Err(_) => None,
    };
    let (status, message) = answer.unzip();
    let (message, records) = (message.unwrap_or_default(), trail::of_run(visit).await);
    let Some(review) = review else {
        let status = status.unwrap_or(if records.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND });
        return (status, absent(visit, message, records)).into_response();
    };
    let (section, title) = match &review {
        RunReview { pending: Some(_), .. } => (Section::Inbox, "Waiting for a decision"),
        RunReview { unsettled: Some(_), .. } => (Section::Unsettled, "Needs settling"),
        RunReview { is_working: true, .. } => (Section::Inbox, "Running"),
        _ => (Section::Inbox, "Receipt"),
    };
    let has_form = review.pending.is_some() || review.unsettled.is_some();
    let (past, owner, onward) = (past_calls(&review), &review.receipt.owner, lists::onward(visit, !has_form).await);
    let blank = Fields::default();
    let typed_for = |digest: &str| if typed.text("digest") == digest { typed } else { &blank };
    let content = html! {
        .heading { h1 { (title) } p { "For " (person(owner.id(), owner.tenant())) } }
        (message)
        (watcher(visit, &review))
        @if !has_form || !past.is_empty() { (receipt::banner(&past, review.receipt.status)) }
        @if !has_form { (onward) }
        .columns {
            .stack {
                @if let Some(run) = &review.unsettled { (settling::form(visit, &review, run, typed_for(run.digest()))) }
                @if let Some(run) = &review.pending {
                    (Waiting { visit, review: &review, run, typed: typed_for(run.digest()) }.form())
                }
                @if has_form && !past.is_empty() { h2.section { "Earlier in this run" } }
                (receipt::cards(visit, &past))
            }
            aside.stack aria-label="About this run" { (about(&review)) (grants(visit, &review.grants)) }
        }
        @if let Some(records) = records { details { summary { "Audit records" } (records) } }
        @if has_form { (onward) }
    };
    (status.unwrap_or(StatusCode::OK), layout::page(visit, section, title, content)).into_response()
}

/// The audit trail outlasts a purged run, and also tells of runs that were never stored.
fn absent(visit: &Visit, message: Markup, records: Option<Markup>) -> impl IntoResponse {
    let (title, why) = match records {
        Some(_) => ("This run has no receipt", "It has been deleted, or none of its calls needed a release."),
        None => ("No such run", "It may have been deleted, or it is not yours to see."),
    };
    let content = html! {
        .heading { h1 { (title) } p { (why) } }
        (message)
        (records.unwrap_or_default())
        nav.pages { a.button href=(visit.inbox()) { "Back to the inbox" } }
    };
    layout::page(visit, Section::Inbox, title, content)
}

/// The calls of the receipt that no form on the page shows.
fn past_calls(review: &RunReview) -> Vec<&CallReceipt> {
    let mut shown = Vec::new();
    if let Some(run) = &review.pending {
        shown.extend(run.calls().iter().map(|call| call.id()).chain(run.released().iter().map(|call| &*call.id)));
    }
    if let Some(run) = &review.unsettled {
        shown.extend(run.unknown_writes().iter().map(|it| it.id()).chain(run.released().iter().map(|it| &*it.id)));
    }
    // Compaction lets a model use an id again, so only the latest call with an id is the one that a form shows.
    let mut is_shown = |call: &CallReceipt| shown.iter().position(|id| *id == call.id).map(|at| shown.swap_remove(at));
    let mut past: Vec<_> = review.receipt.calls.iter().rev().filter(|call| is_shown(call).is_none()).collect();
    past.reverse();
    past
}

/// A form never changes under a reader's eyes: the script only reveals this notice. A running run's page is reloaded.
fn watcher(visit: &Visit, review: &RunReview) -> Markup {
    html! {
        @if !review.stamp.is_empty() {
            p #changed .notice.caution role="alert" hidden data-source=(visit.here("/stamp", &[]))
                data-stamp=(review.stamp) data-reloads[review.is_working] {
                b { "This run has changed since you opened it." } " " a href=(visit.here("", &[])) { "Show it as it is now" }
            }
        }
        @if review.is_working {
            p.soft { "It goes on if you leave. This page follows it." noscript { " That needs JavaScript: reload it instead." } }
        }
    }
}

fn about(review: &RunReview) -> Markup {
    html! {
        dl.card.facts {
            @if let Some(run) = &review.pending {
                dt { "Expires" } dd { (relative(run.expires())) br; span.soft { (time(run.expires())) } }
                dt { "The model has seen" }
                dd {
                    (line(&run.label().in_plain_words()))
                    @if !run.label().is_public() { p.soft { "It may have copied from that." } }
                }
                dt { "Configuration" } dd { (line(run.configuration())) }
            }
            @if let Some(run) = &review.unsettled { dt { "Last step" } dd { (relative(run.saved())) } }
            @if let Some(thread) = &review.receipt.thread { dt { "Conversation" } dd { (line(thread)) } }
            dt { "Run" } dd { code { (line(&review.receipt.run)) } }
            // Under one heading, so that an entry cannot pass for one of the facts above it.
            @if !review.receipt.metadata.is_empty() { dt { "Noted by the application" } }
            @for (key, value) in &review.receipt.metadata { dd { span.soft { (line(key)) ": " } (line(value)) } }
        }
    }
}

fn grants(visit: &Visit, grants: &[HeldGrant]) -> Markup {
    html! {
        @for held in grants.iter().take(MOST_GRANTS) {
            form.card.grant method="post" action=(visit.here("/revoke", &[])) {
                (visit.seen_as(""))
                h2.eyebrow { "Allowed in advance" }
                p {
                    code.tool { (line(held.grant().tool())) } " can run "
                    @if held.left() == 1 { "once more" } @else { (held.left()) " more times" } " without asking."
                }
                p.soft {
                    "Given by " (line(held.given_by().and_then(|by| by.id()).unwrap_or("the application")))
                    ". It ends " (relative(held.expires())) "."
                }
                details {
                    summary { "Its exact terms" }
                    pre { (value::start_of(&serde_json::to_string(held.grant()).unwrap_or_default(), GRANT_CHARACTERS)) }
                }
                button.danger name="grant" value=(held.id()) { "Revoke" }
            }
        }
        @if grants.len() > MOST_GRANTS { p.soft { (grants.len() - MOST_GRANTS) " more are allowed in advance." } }
    }
}
