//! What the model can do. The attributes are all that stands between a ticket's text and the till.

use tool_core::prelude::*;
use tool_core::{Actor, tags, tool};

use crate::db::Db;

registry! { pub TOOLS for Db: [read_ticket, look_up_order, refund, large_refund] }

/// A rule releases refunds until an order has had this many cents back.
const UNATTENDED: i64 = 2500;
/// Above this, an order's refunds take two people.
pub const ONE_PERSON: i64 = 5000;

/// The user's context: whose records a run may touch. It is no argument, so a model cannot choose it.
pub struct Shop(pub String);

impl Shop {
    pub fn of(user: &Actor) -> Self {
        Self(user.tenant().unwrap_or_default().to_owned())
    }
}

/// Read a customer's ticket.
#[tool(group = groups::Content)]
#[data_class(EditorContent)]
#[origin(ThirdParty)] // Anyone can send one, so no rule releases a write once the model has read it.
#[holds(tags::Personal)]
async fn read_ticket(#[state] db: &Db, #[context] shop: &Shop, ticket: u32) -> Result<String, ToolError> {
    let found = db.tickets(shop).await?.into_iter().find(|(id, ..)| *id == i64::from(ticket));
    let (_, subject, body) = found.ok_or(ToolError::for_model("There is no such ticket."))?;
    Ok(format!("{subject}\n{body}"))
}

/// Look up what an order cost, and how much of that has been refunded.
#[tool(group = groups::Content)]
#[data_class(EditorContent)]
#[origin(Own)]
async fn look_up_order(#[state] db: &Db, #[context] shop: &Shop, order: u32) -> Result<String, ToolError> {
    let (item, paid, refunded) = db.order(shop, order).await?.ok_or(ToolError::for_model("There is no such order."))?;
    Ok(format!("Order {order}: {item}, {} paid, {} refunded.", euros(paid), euros(refunded)))
}

/// Refund part of an order, up to 5000 cents for the order in all.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, permission = "refunds")]
#[tool(unattended_if = is_small, preview = describe_refund)]
#[data_class(EditorContent)]
#[origin(Own)]
async fn refund(#[state] db: &Db, #[context] shop: &Shop, order: u32, cents: u32) -> Result<String, ToolError> {
    pay_back(db, shop, order, cents, ONE_PERSON).await
}

/// Refund more than 5000 cents of an order. A supervisor must approve it.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, permission = "refunds")]
#[tool(second_person, preview = describe_large_refund)]
#[data_class(EditorContent)]
#[origin(Own)]
async fn large_refund(#[state] db: &Db, #[context] shop: &Shop, order: u32, cents: u32) -> Result<String, ToolError> {
    pay_back(db, shop, order, cents, i64::MAX).await
}

/// It counts earlier refunds, so that a large one cannot pass in pieces.
async fn is_small(call: &refund, review: Review<'_, refund>) -> bool {
    let order = review.state().order(review.context(), call.order).await;
    matches!(order, Ok(Some((_, _, refunded))) if refunded + i64::from(call.cents) <= UNATTENDED)
}

async fn describe_refund(call: &refund, review: Review<'_, refund>) -> Option<String> {
    describe(review.state(), review.context(), call.order, call.cents).await
}

async fn describe_large_refund(call: &large_refund, review: Review<'_, large_refund>) -> Option<String> {
    describe(review.state(), review.context(), call.order, call.cents).await
}

async fn describe(db: &Db, shop: &Shop, order: u32, cents: u32) -> Option<String> {
    let (item, paid, _) = db.order(shop, order).await.ok()??;
    Some(format!("Pay back {} of order {order} ({item}, {}).", euros(cents.into()), euros(paid)))
}

async fn pay_back(db: &Db, shop: &Shop, order: u32, cents: u32, limit: i64) -> Result<String, ToolError> {
    // A database that fails may have committed. An unknown outcome is never retried: a person looks into it.
    if db.refund(shop, order, cents, limit).await.map_err(ToolError::outcome_unknown)? {
        Ok(format!("Refunded {} of order {order}.", euros(cents.into())))
    } else {
        Err(ToolError::for_model(
            "Not refunded: there is no such order, or this tool may not refund that amount of it.",
        ))
    }
}

pub fn euros(cents: i64) -> String {
    format!("€{}.{:02}", cents / 100, cents % 100)
}
