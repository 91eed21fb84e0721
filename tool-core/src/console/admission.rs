//! Makes a visit of a request, and the pages that turn someone away.

use std::sync::Arc;

use axum::extract::{FromRequestParts, OriginalUri, RawPathParams};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use maud::html;

use super::Console;
use super::form::Fields;
use super::layout::{self, Section};
use super::visit::Visit;
use crate::gate::Actor;
use crate::store::StoreError;

impl Visit {
    /// The error may name the database, so it goes to the log.
    pub(super) fn store_failed(&self, section: Section, error: &StoreError) -> Response {
        tracing::error!(%error, "the review page could not read the store");
        let advice = "Nothing was done. Try again in a moment; the server's log has the cause.";
        self.dead_end(StatusCode::SERVICE_UNAVAILABLE, section, "The store could not be read", advice)
    }

    pub(super) fn for_approvers_only(&self, section: Section) -> Response {
        let advice = format!("This page needs an admin, or the permission “{}”.", Actor::APPROVER);
        self.dead_end(StatusCode::FORBIDDEN, section, "For approvers only", &advice)
    }

    pub(super) fn dead_end(&self, status: StatusCode, section: Section, title: &str, advice: &str) -> Response {
        (status, layout::page(self, section, title, html! { .empty { h1 { (title) } p { (advice) } } })).into_response()
    }
}

impl FromRequestParts<Arc<Console>> for Visit {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, console: &Arc<Console>) -> Result<Self, Response> {
        let parameters = RawPathParams::from_request_parts(request, console).await;
        let parameters = parameters.map_err(IntoResponse::into_response)?;
        let run = parameters.iter().find(|(name, _)| *name == "tool_core_run").map(|(_, run)| run.to_owned());
        let visit = Self {
            query: Fields::of_query(request.uri.query().unwrap_or_default()).map_err(IntoResponse::into_response)?,
            actor: (console.sign_in)(request.clone()).await.unwrap_or_default(),
            run: run.unwrap_or_default(),
            base: base_of(request, &console.prefix),
            console: console.clone(),
        };
        if visit.actor.id().is_none() {
            let advice = "Runs are shown only to someone who is signed in. Sign in, and come back.";
            return Err(visit.dead_end(StatusCode::FORBIDDEN, Section::Inbox, "You are not signed in", advice));
        }
        Ok(visit)
    }
}

/// What nesting took off the path. It may hold a parameter's value, so it must not be able to name another host.
fn base_of(request: &Parts, prefix: &str) -> String {
    let own = request.uri.path();
    let whole = request.extensions.get::<OriginalUri>().map_or(own, |uri| uri.path());
    let mount = whole.strip_suffix(own).unwrap_or(whole);
    let segments = prefix.split('/').chain(mount.split('/')).filter(|segment| !segment.is_empty());
    segments.map(|segment| format!("/{}", segment.replace('\\', "%5C"))).collect()
}
