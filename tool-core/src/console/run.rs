//! One run: what waits, what is in doubt, and what has happened.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::form::Fields;
use super::layout::{self, Section, Tone, badge, notice, person, relative, time};
use super::trail;
use super::value::{self, line};
use super::visit::Visit;
use crate::agent::{Metadata, PendingRun, UnsettledRun};
use crate::gate::Reason;
use crate::store::Phase;
use crate::support::Timestamp;
use crate::tool::Effect;
use crate::turn::Finding;
use crate::turn::PendingCall;

pub(super) async fn show(visit: Visit) -> Response {
    let edited = visit.query.get("edited").map(|_| {
        notice(Tone::Good, "The edit was saved.", "Nothing has run yet: check the new arguments, and decide.")
    });
    page(&visit, None, edited, &Fields::default()).await
}

/// The run as it is now, under a `message`. `typed` is a form to fill in again, if its calls still wait.
pub(super) async fn page(
    visit: &Visit,
    status: Option<StatusCode>,
    message: Option<Markup>,
    typed: &Fields,
) -> Response {
    let (agent, id) = (visit.agent(), visit.run.as_str());
    let found =
        async { Ok((agent.pending_run(id, &visit.actor).await?, agent.unsettled_run(id, &visit.actor).await?)) };
    let (pending, unsettled) = match found.await {
        Ok(found) => found,
        Err(error) if message.is_none() => return visit.store_failed(Section::Inbox, &error),
        // What became of a decision is told even so.
        Err(_) => (None, None),
    };
    let history = trail::of_run(visit).await;
    let is_working = status == Some(StatusCode::ACCEPTED);
    let (section, title) = match (&pending, &unsettled, &history) {
        _ if is_working => (Section::Inbox, "Running"),
        (Some(_), ..) => (Section::Inbox, "Waiting for a decision"),
        (_, Some(run), _) if run.phase() == Phase::Running => (Section::Unsettled, "Running, or left midway"),
        (_, Some(_), _) => (Section::Unsettled, "Needs settling"),
        _ if status == Some(StatusCode::OK) => (Section::Inbox, "Decided"),
        _ if history.is_some() => (Section::Inbox, "Nothing waits in this run"),
        _ => (Section::Inbox, "No such run waits for you"),
    };
    let is_known = pending.is_some() || unsettled.is_some() || history.is_some();
    let state =
        [pending.as_ref().map_or("-", PendingRun::digest), unsettled.as_ref().map_or("-", UnsettledRun::digest)];
    let state = state.concat();
    // The calls never change under a reader's eyes. They are only told that there is something new.
    let changed = html! {
        @if visit.query.get("seen").is_some_and(|seen| seen != state) {
            (notice(Tone::Caution, "This run has changed since you opened it.", html! {
                a href=(visit.run_link(id, "", &[])) { "Show it as it is now" }
            }))
        }
    };
    let content = html! {
        .heading { h1 { (title) } p { "Run " code { (line(id)) } } }
        @if let Some(message) = message { (message) }
        (layout::live(&visit.run_link(id, "", &[("seen", &state)]), changed))
        // Someone who has just been told that the run is still working is not invited to take it over.
        @if let Some(run) = unsettled.as_ref().filter(|_| !is_working) { (settling(visit, run)) }
        @if let Some(run) = &pending { (waiting(visit, run, typed)) }
        @if !is_known && status.is_none() { p { "It may have been decided, withdrawn or deleted, or it is not yours to see." } }
        @if let Some(history) = history { (history) }
        @if pending.is_none() { nav.pages { a.button href=(visit.link("/inbox", &[])) { "Back to the inbox" } } }
    };
    let status = status.unwrap_or(if is_known { StatusCode::OK } else { StatusCode::NOT_FOUND });
    (status, layout::page(visit, section, title, content)).into_response()
}

fn waiting(visit: &Visit, run: &PendingRun, typed: &Fields) -> Markup {
    let blank = Fields::default();
    let typed = if typed.text("digest") == run.digest() { typed } else { &blank };
    html! {
        @if run.label().is_tainted() {
            (notice(Tone::Caution, "A third party may have steered this.", html! {
                "The model has read text from "
                @if let Some(source) = run.tainted_by() { code { (line(source)) } } @else { "an earlier history" }
                " that anyone could have written. Check that "
                (line(run.owner().unwrap_or("its owner"))) " wants what follows."
            }))
        }
        .columns {
            form method="post" action=(visit.run_link(run.run(), "/decide", &[])) autocomplete="off" {
                input type="hidden" name="digest" value=(run.digest());
                @for (index, call) in run.calls().iter().enumerate() {
                    section.card aria-labelledby={ "call-" (index) } {
                        (describe(visit, call, index, run.calls().len()))
                        (choice(visit, run, index, call, typed))
                    }
                }
                @if run.calls().len() > 1 {
                    .actions {
                        button.primary { "Send the decision" }
                        span.soft { "It covers the " (run.calls().len()) " calls at once." }
                    }
                }
            }
            aside.card aria-label="About this run" {
                dl.facts {
                    dt { "Runs as" } dd { (person(run.owner(), run.tenant())) }
                    dt { "Expires" } dd { (relative(run.expires())) br; span.soft { (time(run.expires())) } }
                    dt { "Label" }
                    dd {
                        (layout::label(run.label()))
                        @if !run.label().is_public() { p.soft { "Of the conversation, from which the model may have copied." } }
                    }
                    dt { "Configuration" } dd { (line(run.configuration())) }
                    (metadata(run.metadata()))
                }
            }
        }
    }
}

fn describe(visit: &Visit, call: &PendingCall, index: usize, count: usize) -> Markup {
    let found = visit.tool(call.tool());
    let effect = match call.effect() {
        Effect::ReadOnly => badge(Tone::Plain, "read"),
        Effect::IdempotentWrite => badge(Tone::Plain, "write, safe to repeat"),
        _ => badge(Tone::Plain, "write"),
    };
    html! {
        header {
            h2 id={ "call-" (index) } { code.tool { (line(call.tool())) } }
            (effect)
            @if count > 1 { span.soft.count { (index + 1) " of " (count) } }
        }
        @if let Some((tool, _)) = found { (layout::purpose(tool)) }
        @if let Some(preview) = call.preview() { h3 { "Preview" } p.preview { (value::prose(preview)) } }
        h3 { "Arguments" }
        (value::arguments(call.arguments()))
        @if let Some((_, schema)) = found { (value::defaults(call.arguments(), schema)) }
        dl.terms {
            div { dt { "Waits because" } dd { (call.reason()) } }
            div {
                dt { "Sends to" }
                dd {
                    @if let Some(zone) = call.sends_to() {
                        "an outside party in " (badge(Tone::Caution, zone.as_str())) ", which gets the arguments"
                    } @else { "no outside party, as the tool declares" }
                }
            }
            div { dt { "Returns" } dd { (layout::label(&call.label())) } }
        }
    }
}

/// Nothing is chosen in advance, and the reason is a text area, in which Enter presses no button.
fn choice(visit: &Visit, run: &PendingRun, index: usize, call: &PendingCall, typed: &Fields) -> Markup {
    let (name, reason) = (format!("call-{index}"), format!("reason-{index}"));
    let obstacle = obstacle(visit, run, call);
    html! {
        footer {
            @if let Some(obstacle) = obstacle { p.obstacle { (obstacle) } }
            label { "Reason, if you deny. The model is told." textarea name=(reason) rows="1" { (typed.text(&reason)) } }
            .actions {
                @if run.calls().len() == 1 {
                    button.primary name=(name) value="approve" disabled[obstacle.is_some()] { "Approve" }
                    button.danger name=(name) value="deny" { "Deny" }
                } @else {
                    .choice role="radiogroup" aria-labelledby=(name) {
                        @for (value, text) in [("approve", "Approve"), ("deny", "Deny")] {
                            label class=(value) {
                                input type="radio" name=(name) value=(value) required checked[typed.text(&name) == value]
                                    disabled[value == "approve" && obstacle.is_some()];
                                (text)
                            }
                        }
                    }
                }
                @if run.expires() > Timestamp::now() && may_use(visit, call) {
                    a.button.quiet href=(visit.run_link(run.run(), "/edit", &[("call", &index.to_string()), ("digest", run.digest())])) {
                        "Edit"
                    }
                }
            }
        }
    }
}

/// Why this approval would be refused, as far as that shows beforehand. The agent has the last word.
fn obstacle(visit: &Visit, run: &PendingRun, call: &PendingCall) -> Option<&'static str> {
    let acts = call.effect().is_write() || call.sends_to().is_some();
    if run.expires() <= Timestamp::now() {
        Some("This request has expired, and can only be denied.")
    } else if visit.tool(call.tool()).is_none() {
        Some("This tool no longer exists, so the call can only be denied.")
    } else if acts && !may_use(visit, call) {
        Some("You may not use this tool yourself, so you cannot approve it.")
    } else if call.reason() == Reason::SecondPerson && visit.actor.identity() == (run.tenant(), run.owner()) {
        Some("You started this run, so a second person must approve it.")
    } else {
        None
    }
}

fn may_use(visit: &Visit, call: &PendingCall) -> bool {
    visit.tool(call.tool()).is_some_and(|(tool, _)| visit.actor.may_use(tool))
}

fn settling(visit: &Visit, run: &UnsettledRun) -> Markup {
    const FINDINGS: [(Finding, &str); 3] =
        [(Finding::Applied, "Took effect"), (Finding::NotApplied, "Had no effect"), (Finding::Unknown, "Cannot tell")];
    let writes = run.unknown_writes();
    html! {
        .columns {
            form.card method="post" action=(visit.run_link(run.run(), "/settle", &[])) autocomplete="off" {
                input type="hidden" name="digest" value=(run.digest());
                @for write in writes {
                    header { h2 { code.tool { (line(write.tool())) } } (badge(Tone::Bad, "outcome unknown")) }
                    h3 { "Arguments" }
                    (value::arguments(write.arguments()))
                }
                @if writes.is_empty() {
                    header { h2 { "No write is in doubt" } }
                    p { "The run has not ended. Settling takes it over, and continues it." }
                    input type="hidden" name="finding" value=(Finding::Unknown);
                }
                footer {
                    @if !writes.is_empty() {
                        p #finding {
                            "What is shown here started, and never reported back. It is not repeated. "
                            "Look in the system that it writes to, and record what you find."
                        }
                        .choice role="radiogroup" aria-labelledby="finding" {
                            @for (finding, text) in FINDINGS {
                                label { input type="radio" name="finding" value=(finding) required; (text) }
                            }
                        }
                    }
                    @if run.phase() == Phase::Running {
                        label.confirm {
                            input type="checkbox" name="gone" value="yes" required;
                            "This run may well be alive. I have made sure that its process is gone."
                        }
                    }
                    .actions { button.primary { "Settle" } }
                }
            }
            aside.card aria-label="About this run" {
                dl.facts {
                    dt { "Runs as" } dd { (person(run.owner(), run.tenant())) }
                    dt { "Last sign of life" } dd { (relative(run.saved())) br; span.soft { (time(run.saved())) } }
                    (metadata(run.metadata()))
                }
            }
        }
    }
}

/// Under one heading, so that an entry cannot pass for one of the facts above it.
fn metadata(metadata: &Metadata) -> Markup {
    html! {
        @if !metadata.is_empty() {
            dt { "Metadata" }
            @for (key, value) in metadata { dd { span.soft { (line(key)) ": " } (line(value)) } }
        }
    }
}
