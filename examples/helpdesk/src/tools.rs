//! What the model can do. The attributes are all that stands between a ticket's text and the till.

use tool_core::prelude::*;
use tool_core::{Actor, tags, tool};

use crate::db::Db;

registry! { pub TOOLS for Db: [read_ticket, look_up_order, refund] }

/// A rule releases refunds until an order has had this many cents back.
const UNATTENDED: i64 = 2500;
/// Above this, an order's refunds take two people.
const ONE_PERSON: i64 = 5000;

/// The user's context: whose records a run may touch. It is no argument, so a model cannot choose it.
pub struct Shop(pub String);

impl Shop {
    pub fn of(user: &Actor) -> Self {
        Self(user.tenant().unwrap_or_default().to_owned())
    }
}

/// Anyone can send one, so the model gets handles for its words. If it reads them, no rule releases a write any more.
#[derive(Classified, serde::Serialize, schemars::JsonSchema)]
struct Ticket {
    subject: Untrusted<String>,
    body: Untrusted<String>,
}

/// Read a customer's ticket.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(Fields)]
#[holds(tags::Personal)]
async fn read_ticket(#[state] db: &Db, #[context] shop: &Shop, ticket: u32) -> Result<Ticket, ToolError> {
    let found = db.tickets(shop).await?.into_iter().find(|(id, ..)| *id == i64::from(ticket));
    let (_, subject, body) = found.ok_or(ToolError::for_model("There is no such ticket."))?;
    Ok(Ticket { subject: Untrusted::new(subject), body: Untrusted::new(body) })
}

/// Look up what an order cost, and how much of that has been refunded.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(Own)]
async fn look_up_order(#[state] db: &Db, #[context] shop: &Shop, order: u32) -> Result<String, ToolError> {
    let (item, paid, refunded) = db.order(shop, order).await?.ok_or(ToolError::for_model("There is no such order."))?;
    Ok(format!("Order {order}: {item}, {} paid, {} refunded.", euros(paid), euros(refunded)))
}

/// Refund part of an order, or all of it.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, permission = "refunds")]
#[tool(unattended_if = is_small, second_person_if = is_large, preview = describe)]
#[data_class(EditorContent)]
#[origin(Own)]
async fn refund(#[state] db: &Db, #[context] shop: &Shop, order: u32, cents: u32) -> Result<String, ToolError> {
    // A database that fails may have committed. An unknown outcome is never retried: a person looks into it.
    if db.refund(shop, order, cents).await.map_err(ToolError::outcome_unknown)? {
        Ok(format!("Refunded {} of order {order}.", euros(cents.into())))
    } else {
        Err(ToolError::for_model("Not refunded: there is no such order, or that amount cannot be refunded of it."))
    }
}

async fn is_small(call: &refund, review: Review<'_, refund>) -> bool {
    refunded_with(call, review).await.is_some_and(|cents| cents <= UNATTENDED)
}

async fn is_large(call: &refund, review: Review<'_, refund>) -> bool {
    refunded_with(call, review).await.is_none_or(|cents| cents > ONE_PERSON)
}

/// It counts earlier refunds, so that a large one cannot pass in pieces. Two chats at the same moment could still
/// pass a threshold together; the order's price is a limit that the database keeps.
async fn refunded_with(call: &refund, review: Review<'_, refund>) -> Option<i64> {
    let (_, _, refunded) = review.state().order(review.context(), call.order).await.ok()??;
    Some(refunded + i64::from(call.cents))
}

async fn describe(call: &refund, review: Review<'_, refund>) -> Option<String> {
    let (item, paid, refunded) = review.state().order(review.context(), call.order).await.ok()??;
    let [amount, paid, refunded] = [call.cents.into(), paid, refunded].map(euros);
    Some(format!("Pay back {amount} of order {} ({item}, {paid} paid, {refunded} refunded before).", call.order))
}

pub fn euros(cents: i64) -> String {
    format!("€{}.{:02}", cents / 100, cents % 100)
}
