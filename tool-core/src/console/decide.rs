//! Takes what a run's forms post. One that succeeds is answered with a redirect to the run, so it can be reloaded.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};

use super::form::Fields;
use super::layout::{Section, Tone, notice};
use super::resume::{Ending, RunOwner, carry_out};
use super::visit::Visit;
use super::{refusal, run, waiting};
use crate::agent::{Findings, PendingRun, Resume};
use crate::turn::{ApprovalError, Finding, Verdict};

/// A handler's answer, which is an error if it comes early.
pub(super) type Handled = Result<Response, Response>;

/// A form names a call by its position, since a browser may change an id's text. The digest ties the two together.
pub(super) async fn decide(visit: Visit, form: Fields) -> Handled {
    let pending = as_seen(&visit, &form).await?;
    let (mut verdict, mut grants) = (Verdict::approve(&visit.actor), Vec::new());
    for (index, (call, is_shown)) in pending.calls().iter().zip(waiting::shown_in_full(&pending)).enumerate() {
        match form.text(&format!("call-{index}")) {
            "approve" if is_shown || waiting::was_opened(&form, index) => {
                let grant =
                    form.filled(&format!("grant-{index}")).and_then(|_| visit.agent().obvious_grant(&pending, call));
                grants.extend(grant.filter(|grant| !grants.contains(grant)));
            }
            "approve" => return Err(incomplete(&visit, refusal::UNREAD, &form).await),
            "deny" => verdict = verdict.denying(call.id(), form.text(&format!("reason-{index}"))),
            _ => return Err(incomplete(&visit, "Choose Approve or Deny for every call.", &form).await),
        }
    }
    let verdict = grants.into_iter().fold(verdict, Verdict::and_grant);
    Ok(resume(&visit, visit.agent().decide(&visit.run, pending.digest(), verdict), &pending, &form).await)
}

/// Ends a waiting run without running even its released calls.
pub(super) async fn stop(visit: Visit, form: Fields) -> Handled {
    let pending = as_seen(&visit, &form).await?;
    Ok(resume(&visit, visit.agent().withdraw(&visit.run, &visit.actor), &pending, &form).await)
}

/// Shows a form again as it was filled in, with the large call that it names in full. It changes nothing.
pub(super) async fn open(visit: Visit, form: Fields) -> Response {
    run::page(&visit, None, &form).await
}

/// The field `finding` stands for each write that has none of its own, as a single finding does in code.
pub(super) async fn settle(visit: Visit, form: Fields) -> Handled {
    check_viewer(&visit, &form).await?;
    let run = match visit.agent().unsettled_run(&visit.run, &visit.actor).await {
        Ok(Some(run)) if run.digest() == form.text("digest") && !run.is_alive() => run,
        Ok(Some(_)) => return Err(refused(&visit, &ApprovalError::WrongDigest, &form).await),
        Ok(None) => return Err(refused(&visit, &ApprovalError::NotPending, &form).await),
        Err(error) => return Err(visit.store_failed(Section::Unsettled, &error)),
    };
    let mut findings = Findings::from(Finding::Unknown);
    for (index, write) in run.unknown_writes().iter().enumerate() {
        match form.get(&format!("finding-{index}")).unwrap_or(form.text("finding")).parse() {
            Ok(finding) => findings = findings.except(write.id(), finding),
            Err(_) => return Err(incomplete(&visit, "Choose what you found, for every write.", &form).await),
        }
    }
    let settling = visit.agent().settle(&visit.run, run.digest(), &visit.actor, findings);
    let settling = if form.get("give-up").is_some() { settling.cancel_on(async {}) } else { settling };
    let owner = RunOwner::new(run.owner(), run.tenant(), run.metadata());
    Ok(tell(&visit, carry_out(&visit, settling, Some(owner)).await, &form).await)
}

/// A grant that is gone already needs no message: the page shows those that are left.
pub(super) async fn revoke(visit: Visit, form: Fields) -> Handled {
    check_viewer(&visit, &form).await?;
    let Ok(grant) = form.text("grant").parse() else {
        return Err(incomplete(&visit, "Choose what to revoke.", &form).await);
    };
    match visit.agent().revoke(&visit.run, &visit.actor, grant).await {
        Ok(_was_held) => Ok(Redirect::to(&visit.here("", &[])).into_response()),
        Err(error) => Err(visit.store_failed(Section::Inbox, &error)),
    }
}

/// The run, if it still waits as `form` showed it. The error says why not.
pub(super) async fn as_seen(visit: &Visit, form: &Fields) -> Result<PendingRun, Response> {
    check_viewer(visit, form).await?;
    let refusal = match visit.agent().pending_run(&visit.run, &visit.actor).await {
        Ok(Some(pending)) if pending.digest() == form.text("digest") => return Ok(pending),
        Ok(Some(_)) => ApprovalError::WrongDigest,
        Ok(None) => ApprovalError::NotPending,
        Err(error) => return Err(visit.store_failed(Section::Inbox, &error)),
    };
    Err(refused(visit, &refusal, &Fields::default()).await)
}

/// A form that one person opened is not taken in the name of whoever has signed in since, as in another tab.
async fn check_viewer(visit: &Visit, form: &Fields) -> Result<(), Response> {
    if form.get("viewer").is_none_or(|viewer| viewer == visit.viewer()) {
        return Ok(());
    }
    let why = "You have signed in as someone else since you opened the page. This is how that person sees the run.";
    Err(did_nothing(visit, StatusCode::CONFLICT, why, &Fields::default()).await)
}

async fn resume(visit: &Visit, run: Resume, pending: &PendingRun, form: &Fields) -> Response {
    let owner = RunOwner::new(pending.owner(), pending.tenant(), pending.metadata());
    tell(visit, carry_out(visit, run, Some(owner)).await, form).await
}

pub(super) async fn tell(visit: &Visit, ending: Ending, form: &Fields) -> Response {
    let answer = match ending {
        Ending::Refused(refusal) => return refused(visit, &refusal, form).await,
        Ending::Unconfirmed => {
            let advice = "The store failed. If the run still waits, decide again: nothing runs twice.";
            (StatusCode::SERVICE_UNAVAILABLE, notice(Tone::Bad, "Your decision could not be confirmed.", advice))
        }
        Ending::StillGoing if as_seen(visit, form).await.is_ok() => {
            let advice = "It goes on if you leave this page, and nothing runs twice.";
            (StatusCode::ACCEPTED, notice(Tone::Caution, "Your decision is not stored yet.", advice))
        }
        Ending::Taken | Ending::StillGoing => return Redirect::to(&visit.here("", &[])).into_response(),
    };
    run::page(visit, Some(answer), form).await
}

pub(super) async fn incomplete(visit: &Visit, advice: &str, form: &Fields) -> Response {
    did_nothing(visit, StatusCode::BAD_REQUEST, advice, form).await
}

async fn refused(visit: &Visit, refusal: &ApprovalError, form: &Fields) -> Response {
    let (status, why) = refusal::explain(refusal);
    if status.is_server_error() {
        tracing::error!(%refusal, "the review page could not resume a run for its owner");
    }
    did_nothing(visit, status, why, form).await
}

async fn did_nothing(visit: &Visit, status: StatusCode, why: &str, form: &Fields) -> Response {
    run::page(visit, Some((status, notice(Tone::Bad, "This request did nothing.", why))), form).await
}
