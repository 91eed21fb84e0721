//! NOT A SIGN-IN: a cookie says who you are, and anyone may set it. A real service replaces this file.

use axum::extract::{FromRequestParts, Path};
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect};
use tool_core::Actor;

pub const PEOPLE: [(&str, &str); 4] =
    [("acme", "clerk"), ("acme", "supervisor"), ("globex", "clerk"), ("globex", "supervisor")];

/// A visitor with no cookie is the first of [`PEOPLE`].
pub fn actor(headers: &HeaderMap) -> Option<Actor> {
    let cookies = headers.get(COOKIE).and_then(|cookies| cookies.to_str().ok()).unwrap_or_default();
    let chosen = cookies.split(';').find_map(|cookie| cookie.trim().strip_prefix("demo_user="));
    let (tenant, role) = chosen.map_or(Some(PEOPLE[0]), |chosen| chosen.split_once('.'))?;
    let user = Actor::user(role).in_tenant(tenant).with_permission("refunds");
    let user = if role == "supervisor" { user.with_permission(Actor::APPROVER) } else { user };
    PEOPLE.contains(&(tenant, role)).then_some(user)
}

pub async fn switch(Path((tenant, role)): Path<(String, String)>) -> Result<impl IntoResponse, StatusCode> {
    if !PEOPLE.contains(&(&tenant, &role)) {
        return Err(StatusCode::NOT_FOUND);
    }
    Ok(([(SET_COOKIE, format!("demo_user={tenant}.{role}; Path=/; HttpOnly; SameSite=Lax"))], Redirect::to("/")))
}

pub struct User(pub Actor);

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        actor(&request.headers).map(Self).ok_or(StatusCode::FORBIDDEN)
    }
}
