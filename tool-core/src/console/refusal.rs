//! Why a button is off, or a request did nothing, in a reviewer's words.

use axum::http::StatusCode;

use crate::agent::Obstacle;
use crate::turn::ApprovalError;

pub(super) const UNREAD: &str = "This call is too long to show here. Open it in full before you approve it.";

pub(super) fn of_approving(obstacle: &Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Refused(refusal) => explain(refusal).1,
        Obstacle::Withheld => "The policy no longer allows this tool here, so the call can only be denied.",
    }
}

pub(super) fn of_settling(obstacle: &Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Refused(ApprovalError::SecondPersonNeeded { .. }) => {
            "You started this run, so a second person must settle it."
        }
        other => of_approving(other),
    }
}

/// The status to answer with, and the reason. No reason quotes the error, which may hold the application's own text.
pub(super) fn explain(refusal: &ApprovalError) -> (StatusCode, &'static str) {
    let status = match refusal {
        ApprovalError::NotPermitted { .. } | ApprovalError::SecondPersonNeeded { .. } => StatusCode::FORBIDDEN,
        ApprovalError::MissingContext { .. } | ApprovalError::NotTheOwner => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::CONFLICT,
    };
    let reason = match refusal {
        ApprovalError::NotPending | ApprovalError::DecidedMeanwhile => {
            "This run has already been decided, by you or by someone else, or it is not yours to decide. \
             No call runs twice."
        }
        ApprovalError::WrongDigest | ApprovalError::UnknownCall { .. } => {
            "The run has changed since you opened it. This is how it stands now."
        }
        ApprovalError::NotPermitted { .. } => {
            "You may not use this tool yourself, or one that it includes, so you cannot approve or edit the call."
        }
        ApprovalError::SecondPersonNeeded { .. } => {
            "You started this run or edited this call, so it needs a second person."
        }
        ApprovalError::Expired => "This request has expired, and can only be denied.",
        ApprovalError::ToolChanged { .. } => {
            "The tool has been changed or removed since it was called, so the call can only be denied."
        }
        ApprovalError::UnknownConfiguration(_) => {
            "The policy no longer has the configuration that this run began with, so the run cannot go on."
        }
        ApprovalError::MissingContext { .. } | ApprovalError::NotTheOwner => {
            "The application could not sign the run in as its owner, so the run cannot go on for now."
        }
        ApprovalError::InvalidEdit { .. } => "The tool would refuse these arguments.",
        ApprovalError::InvalidGrant { .. } => "Calls like this one cannot be allowed in advance. Decide without that.",
    };
    (status, reason)
}
