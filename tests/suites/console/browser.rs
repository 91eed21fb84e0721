//! Serves the page on loopback to the scripts in tests/interop/console, and checks what they made the tools do.

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::process::Command;
use tool_core::Conversation;
use tool_core::console::Console;

use crate::shop::{App, PARCEL, approver, owner, parcel_to};

#[derive(Deserialize)]
struct Start {
    replies: serde_json::Value,
    request: Option<String>,
    thread: Option<String>,
    #[serde(default)]
    killed: bool,
}

async fn start(State(app): State<App>, Json(start): Json<Start>) -> String {
    let conversation =
        Conversation::from(start.request.as_deref().unwrap_or("Go.")).with_system(start.replies.to_string());
    let run = match &start.thread {
        Some(name) => app.suspend_thread(name, conversation).await,
        None => app.suspend_in(conversation).await,
    };
    if start.killed {
        app.approve_and_die(&run).await;
    }
    run.run().to_owned()
}

/// Gives what the tools did while `script` used the page.
async fn in_chromium(script: &str) -> Vec<String> {
    let app = App::new();
    let console = Console::new(app.agent.clone(), |request| async move {
        Some(if request.headers.contains_key("x-owner") { owner() } else { approver("ann") })
    });
    let router = Router::new()
        .route("/start", post(start))
        .route("/finish", post(async |State(app): State<App>| app.shop.latch.add_permits(1)))
        .route("/parcel", get(PARCEL))
        .route("/blank", get(axum::response::Html("<!doctype html><title>Another page</title>")))
        .nest_service("/ops/review", console.showing_requests().router())
        .with_state(app.clone());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    tokio::spawn(axum::serve(listener, router).into_future());

    let script = format!("{}/interop/console/{script}", env!("CARGO_MANIFEST_DIR"));
    assert!(Command::new("node").args([script, port]).kill_on_drop(true).status().await.unwrap().success());
    app.ran()
}

#[tokio::test]
#[ignore = "needs Chromium and Node; run .ci/steps/browser"]
async fn the_page_works_for_everyone_and_for_no_other_site() {
    let refund = |cents| format!("refund {cents} as owner");
    let refunds = [refund(1), refund(3), refund(4), parcel_to("Berlin"), refund(60), refund(8), refund(500)];
    let others = ["pay 6000 for 1060", "write 1 bytes to src/a, None"].map(str::to_owned);
    assert_eq!(in_chromium("check.js").await, [&refunds[..], &others].concat());
}

#[tokio::test]
#[ignore = "needs Chromium and Node; run .ci/steps/browser"]
async fn a_reviewer_can_tell_what_will_happen_who_wanted_it_and_what_happened() {
    let paid =
        ["pay 2500 for 2001", "pay 2000 for 3001", "pay 6000 for 1060", "pay 60000 for 1060", "pay 3000 for 404"];
    assert_eq!(in_chromium("reviewer.js").await, [&paid[..], &["plot 10000", "began", "ended"]].concat());
}
