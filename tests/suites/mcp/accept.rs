//! `Accept` means what HTTP says it means.

use axum::body::to_bytes;
use serde_json::{Value, json};

use crate::client::{LEGACY, names, opening, text};
use crate::tools::Setup;
use crate::web::{Web, first};

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

#[tokio::test(start_paused = true)]
async fn a_reply_comes_in_a_form_that_the_header_allows() {
    let web = Web::new(Setup::new().server.http());
    let (both, json, events) = (&[JSON, EVENTS][..], &[JSON][..], &[EVENTS][..]);
    for (accept, allowed) in [
        (None, both),
        (Some(""), both),
        (Some("*/*"), both),
        (Some("application/*, text/*"), both),
        (Some("text/html, image/gif, *; q=.2, */*; q=.2"), both),
        (Some("Application/JSON ; charset=utf-8"), json),
        (Some("application/*"), json),
        (Some("text/event-stream;Q=0.000, */*"), json),
        (Some("*/*;q=0, application/json;q=0.1"), json),
        (Some("text/*"), events),
        (Some("*/*, application/*;q=0"), events),
        (Some("text/html"), &[]),
        (Some("*/*;q=0"), &[]),
        (Some("application/json-seq, text/event-streaming"), &[]),
        (Some(r#"text/html;note="a\", */*, b""#), &[]),
    ] {
        let web = accept.map_or(web.without("accept"), |accept| web.with("accept", accept));
        for response in [web.post("initialize", opening(LEGACY, &json!({}))).await, web.list().await] {
            assert_eq!(response.status(), if allowed.is_empty() { 406 } else { 200 }, "{accept:?}");
            let form = response.headers()["content-type"].to_str().unwrap().to_owned();
            if !allowed.is_empty() {
                assert!(allowed.contains(&form.as_str()), "{form} for {accept:?}");
                assert!(first(response).await["result"].is_object(), "{accept:?}");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_that_takes_only_json_gets_replies_and_nothing_that_needs_a_stream() {
    let web = Web::new(Setup::new().server.http()).with("accept", JSON);
    let session = web.open_session().await;
    let work =
        json!({ "name": "work", "arguments": { "steps": [1, 2], "hang": false }, "_meta": { "progressToken": 1 } });
    for response in [session.post("tools/call", work.clone()).await, web.stateless("tools/call", work).await] {
        let reply: Value = serde_json::from_slice(&to_bytes(response.into_body(), 1 << 16).await.unwrap()).unwrap();
        assert_eq!(reply["result"]["isError"], false);
    }
    assert!(!names(&first(session.post("tools/list", json!({})).await).await).contains(&"append"));
    let export = session.post("tools/call", json!({ "name": "export", "arguments": { "rows": 11 } })).await;
    assert!(text(&first(export).await).contains("cannot ask"));
    assert_eq!(session.send("GET", String::new()).await.status(), 406);
    assert_eq!(web.stateless("subscriptions/listen", json!({ "notifications": {} })).await.status(), 406);
}
