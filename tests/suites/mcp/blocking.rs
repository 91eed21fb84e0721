//! A plain `fn` tool holds up no other request. The test's runtime has one thread, and the real clock.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::json;
use tool_core::mcp::Server;
use tool_core::prelude::*;
use tool_core::{Actor, Caller, Gate, Policy};

use crate::client::{Client, LEGACY, text};

struct Latch(Mutex<mpsc::Receiver<()>>);

/// Block until the test ends.
#[tool(group = groups::Content, effect = ReadOnly, timeout = "1s")]
#[data_class(PublicContent)]
fn block(#[state] latch: &Latch) -> &'static str {
    let _ = latch.0.lock().unwrap().recv_timeout(Duration::from_secs(60));
    "late"
}

registry! { TOOLS for Latch: [block] }

#[tokio::test]
async fn a_tool_that_blocks_times_out_and_the_server_answers_meanwhile() {
    let (_held, latch) = mpsc::channel();
    let gate = Gate::new(&TOOLS, Arc::new(Latch(Mutex::new(latch))), Policy::new()).unwrap();
    let server = Server::new(gate, Caller::new(Actor::user("ann"))).unwrap();
    let mut client = Client::open(&server, LEGACY, json!({})).await;
    assert_eq!(text(&client.call("block", json!({})).await), "The tool timed out.");
    assert!(client.list().await["result"]["tools"].is_array());
}
