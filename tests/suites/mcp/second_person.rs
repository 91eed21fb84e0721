//! A tool of which only some calls need a second person.

use serde_json::json;
use tool_core::mcp::Server;
use tool_core::prelude::*;
use tool_core::{Actor, Caller, Gate, Policy};

use crate::client::{Client, LEGACY, STATELESS, can_ask, names, text};

/// Pay an amount.
#[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite, second_person_if = is_large)]
#[data_class(PublicContent)]
fn pay(amount: u32) -> u32 {
    amount
}

fn is_large(call: &pay, _: Review<'_, pay>) -> bool {
    call.amount > 100
}

registry! { TOOLS for (): [pay] }

#[tokio::test(start_paused = true)]
async fn it_is_listed_and_nobody_is_asked_for_a_yes_that_would_not_count() {
    let server = Server::new(Gate::new(&TOOLS, (), Policy::new()).unwrap(), Caller::new(Actor::user("ann"))).unwrap();
    for revision in [LEGACY, STATELESS] {
        let mut client = Client::open(&server, revision, can_ask()).await;
        assert_eq!(names(&client.list().await), ["pay"]);
        let large = client.call("pay", json!({ "amount": 101 })).await;
        assert!(text(&large).contains("needs a second person") && large["result"]["isError"] == true, "{large}");
        let small = client.call("pay", json!({ "amount": 100 })).await;
        assert!(small.to_string().contains("Run pay?"), "{small}");
    }
}
