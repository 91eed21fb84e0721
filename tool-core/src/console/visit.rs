//! One request of a signed-in person, and the addresses that their pages link to.

use std::sync::Arc;

use axum::extract::{FromRequestParts, OriginalUri, RawPathParams};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use maud::html;

use super::Console;
use super::form::Fields;
use super::layout::{self, Section};
use crate::agent::Agent;
use crate::gate::Actor;
use crate::schema::ToolSchema;
use crate::store::StoreError;
use crate::tool::ToolInfo;

pub(super) struct Visit {
    pub(super) console: Arc<Console>,
    pub(super) actor: Actor,
    pub(super) query: Fields,
    /// The id in the path of a run's page.
    pub(super) run: String,
    /// Where the router is mounted, with no slash at its end.
    base: String,
}

impl Visit {
    pub(super) fn agent(&self) -> &Agent {
        &self.console.agent
    }

    /// A run may wait for a tool that has since been removed.
    pub(super) fn tool(&self, name: &str) -> Option<(&'static ToolInfo, &ToolSchema)> {
        let gate = self.agent().gate();
        let index = gate.tools().iter().position(|tool| tool.name() == name)?;
        Some((gate.tools()[index], gate.toolbox().schema(index)))
    }

    /// Whether they may see more than their own runs.
    pub(super) fn is_approver(&self) -> bool {
        self.actor.has_permission(Actor::APPROVER)
    }

    /// A root-relative address. Fields that are empty are left out.
    pub(super) fn link(&self, path: &str, query: &[(&str, &str)]) -> String {
        let filled = query.iter().filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(filled).finish();
        format!("{}{path}{}{query}", self.base, if query.is_empty() { "" } else { "?" })
    }

    pub(super) fn run_link(&self, run: &str, action: &str, query: &[(&str, &str)]) -> String {
        let run: String = form_urlencoded::byte_serialize(run.as_bytes()).collect();
        self.link(&format!("/runs/{}{action}", run.replace('+', "%20")), query)
    }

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

    fn dead_end(&self, status: StatusCode, section: Section, title: &str, advice: &str) -> Response {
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
