//! NOT A SIGN-IN: a cookie says who you are, and anyone may set it. A real service replaces this file.

use axum::extract::Path;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect};
use tool_core::Actor;

pub const SHOPS: [&str; 2] = ["acme", "globex"];
/// Two of them approve, so that each has a second person for their own refunds.
pub const ROLES: [&str; 3] = ["clerk", "supervisor", "manager"];

/// The user who has an account such as `acme.clerk`, with their rights.
pub fn look_up(account: &str) -> Option<Actor> {
    let (shop, role) = account.split_once('.').filter(|(shop, role)| SHOPS.contains(shop) && ROLES.contains(role))?;
    let user = Actor::user(role).in_tenant(shop).with_permission("refunds");
    Some(if role == "clerk" { user } else { user.with_permission(Actor::APPROVER) })
}

pub fn account(user: &Actor) -> String {
    format!("{}.{}", user.tenant().unwrap_or_default(), user.id().unwrap_or_default())
}

pub fn actor(headers: &HeaderMap) -> Option<Actor> {
    let cookies = headers.get(COOKIE).and_then(|cookies| cookies.to_str().ok()).unwrap_or_default();
    look_up(cookies.split(';').find_map(|cookie| cookie.trim().strip_prefix("demo_user=")).unwrap_or("acme.clerk"))
}

pub async fn switch(Path(account): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    look_up(&account).ok_or(StatusCode::NOT_FOUND)?;
    Ok(([(SET_COOKIE, format!("demo_user={account}; Path=/; HttpOnly; SameSite=Lax"))], Redirect::to("/")))
}
