//! Serves the page on loopback to tests/interop/console/check.js, and checks what that made the tools do.

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use tokio::net::TcpListener;
use tokio::process::Command;
use tool_core::console::Console;

use crate::shop::{App, PARCEL, approver, parcel_to};

async fn suspend(State(app): State<App>, Json(calls): Json<Vec<(String, String)>>) -> String {
    let calls: Vec<_> = calls.iter().map(|(tool, arguments)| (tool.as_str(), arguments.as_str())).collect();
    app.suspend(&[&[("read_mail", "{}")], &calls]).await.run().to_owned()
}

#[tokio::test]
#[ignore = "needs Chromium and Node; run .ci/steps/browser"]
async fn in_chromium() {
    let app = App::new();
    let console = Console::new(app.agent.clone(), |_| async { Some(approver("ann")) });
    let router = Router::new()
        .route("/suspend", post(suspend))
        .route("/parcel", get(PARCEL))
        .route("/blank", get(axum::response::Html("<!doctype html><title>Another page</title>")))
        .nest("/ops/review", console.router())
        .with_state(app.clone());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    tokio::spawn(axum::serve(listener, router).into_future());

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/interop/console/check.js");
    assert!(Command::new("node").args([script, &port]).kill_on_drop(true).status().await.unwrap().success());
    let refund = |cents| format!("refund {cents} as owner");
    assert_eq!(app.ran(), [refund(1), refund(3), refund(4), parcel_to("Berlin"), refund(60), refund(8), refund(500)]);
}
