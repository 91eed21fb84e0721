//! Takes a decision or a finding, and says what came of it.

use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use super::form::Fields;
use super::layout::{Section, Tone, badge, notice};
use super::lists::summary;
use super::resume::{Ending, Report, carry_out, owner_named};
use super::run;
use super::value::line;
use super::visit::Visit;
use crate::agent::{PendingRun, RunStatus};
use crate::conversation::CallStatus;
use crate::store::Phase;
use crate::turn::{ApprovalError, Finding, Verdict};

/// A form names a call by its position, since a browser may change an id's text. The digest ties the two together.
pub(super) async fn decide(visit: Visit, form: Fields) -> Response {
    let pending = match as_seen(&visit, form.text("digest")).await {
        Ok(pending) => pending,
        Err(response) => return response,
    };
    let mut verdict = Verdict::approve(&visit.actor);
    for (index, call) in pending.calls().iter().enumerate() {
        match form.text(&format!("call-{index}")) {
            "approve" => {}
            "deny" => verdict = verdict.denying(call.id(), form.text(&format!("reason-{index}"))),
            _ => return incomplete(&visit, "Choose Approve or Deny for every call.", &form).await,
        }
    }
    let run = visit.agent().decide(&visit.run, pending.digest(), verdict);
    let owner = owner_named(pending.owner(), pending.tenant());
    let Report { ending, calls } = carry_out(&visit, run, owner, Some(pending.metadata().clone())).await;
    let results = html! {
        ul.results {
            @for (index, call) in pending.calls().iter().enumerate() {
                @let denied = form.text(&format!("call-{index}")) == "deny";
                li { (summary(call.tool(), call.preview().unwrap_or(call.arguments()))) (result(denied, calls.get(call.id()).copied())) }
            }
        }
    };
    tell(&visit, ending, results, &form).await
}

pub(super) async fn settle(visit: Visit, form: Fields) -> Response {
    let run = match visit.agent().unsettled_run(&visit.run, &visit.actor).await {
        Ok(Some(run)) => run,
        Ok(None) => return refused(&visit, &ApprovalError::NotPending, &form).await,
        Err(error) => return visit.store_failed(Section::Unsettled, &error),
    };
    let Ok(finding) = form.text("finding").parse::<Finding>() else {
        return incomplete(&visit, "Choose what you found.", &form).await;
    };
    if run.phase() == Phase::Running && run.digest() == form.text("digest") && form.filled("gone").is_none() {
        return incomplete(&visit, "Confirm that the run's process is gone.", &form).await;
    }
    let settling = visit.agent().settle(&visit.run, form.text("digest"), &visit.actor, finding);
    let owner = owner_named(run.owner(), run.tenant());
    let report = carry_out(&visit, settling, owner, Some(run.metadata().clone())).await;
    tell(&visit, report.ending, Markup::default(), &form).await
}

/// The run, if it still waits as the page with this digest showed it. The error says why not.
pub(super) async fn as_seen(visit: &Visit, digest: &str) -> Result<PendingRun, Response> {
    let refusal = match visit.agent().pending_run(&visit.run, &visit.actor).await {
        Ok(Some(pending)) if pending.digest() == digest => return Ok(pending),
        Ok(Some(_)) => ApprovalError::WrongDigest,
        Ok(None) => ApprovalError::NotPending,
        Err(error) => return Err(visit.store_failed(Section::Inbox, &error)),
    };
    Err(refused(visit, &refusal, &Fields::default()).await)
}

pub(super) async fn tell(visit: &Visit, ending: Ending, results: Markup, form: &Fields) -> Response {
    let taken = "Your decision was taken.";
    let (status, message) = match ending {
        Ending::Refused(refusal) => return refused(visit, &refusal, form).await,
        Ending::Unconfirmed => {
            let advice = "The store failed. If the run still waits, decide again: nothing runs twice.";
            let message = notice(Tone::Bad, "Your decision could not be confirmed.", advice);
            return run::page(visit, Some(StatusCode::SERVICE_UNAVAILABLE), Some(message), form).await;
        }
        Ending::StillGoing => {
            let advice = "It goes on if you leave this page.";
            (StatusCode::ACCEPTED, notice(Tone::Plain, "The run is still working.", advice))
        }
        Ending::Failed => {
            (StatusCode::OK, notice(Tone::Caution, taken, "The run then failed; the server's log says why."))
        }
        Ending::Stopped(RunStatus::Suspended) => {
            (StatusCode::OK, notice(Tone::Good, taken, "The run now waits for another decision, on the calls below."))
        }
        Ending::Stopped(RunStatus::Finished) => {
            (StatusCode::OK, notice(Tone::Good, taken, "The run has finished. Its answer is for its owner."))
        }
        Ending::Stopped(status) => (
            StatusCode::OK,
            notice(Tone::Good, taken, html! { "The run ended with the status " code { (status) } "." }),
        ),
    };
    run::page(visit, Some(status), Some(html! { (message) (results) }), &Fields::default()).await
}

fn result(denied: bool, status: Option<CallStatus>) -> Markup {
    match status {
        _ if denied => badge(Tone::Plain, "denied, did not run"),
        Some(CallStatus::Ok) => badge(Tone::Good, "ran"),
        Some(CallStatus::Failed) => badge(Tone::Bad, "ran, and failed"),
        Some(CallStatus::TimedOut | CallStatus::Interrupted) => badge(Tone::Bad, "started, and did not finish"),
        Some(CallStatus::OutcomeUnknown) => badge(Tone::Bad, "started, outcome unknown"),
        Some(_) => badge(Tone::Caution, "approved, but refused by the gate"),
        None => badge(Tone::Caution, "no result yet"),
    }
}

async fn incomplete(visit: &Visit, advice: &str, form: &Fields) -> Response {
    run::page(visit, Some(StatusCode::BAD_REQUEST), Some(notice(Tone::Bad, "Nothing was done.", advice)), form).await
}

async fn refused(visit: &Visit, refusal: &ApprovalError, form: &Fields) -> Response {
    let (status, why) = match refusal {
        ApprovalError::NotPending => (
            StatusCode::CONFLICT,
            "This run has already been decided, by you or by someone else, or it is not yours to decide. \
             No call runs twice."
                .to_owned(),
        ),
        ApprovalError::WrongDigest => {
            (StatusCode::CONFLICT, "The run has changed since you opened it. This is how it stands now.".to_owned())
        }
        // The cause is the application's text about the owner.
        ApprovalError::MissingContext { why } => {
            tracing::error!(why, "the review page could not resume a run for its owner");
            let why = "The owner's rights or context could not be had. Try again; the server's log has the cause.";
            (StatusCode::SERVICE_UNAVAILABLE, why.to_owned())
        }
        ApprovalError::NotPermitted { .. } | ApprovalError::SecondPersonNeeded { .. } => {
            (StatusCode::FORBIDDEN, format!("Refused: {refusal}."))
        }
        _ => (StatusCode::CONFLICT, format!("Refused: {refusal}.")),
    };
    run::page(visit, Some(status), Some(notice(Tone::Bad, "This request did nothing.", line(&why))), form).await
}
