//! The two tools that send requests, against loopback servers of the test's own.

use axum::extract::RawQuery;
use axum::http::StatusCode;
use axum::response::{Html, Redirect};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tokio::net::TcpListener;
use tool_core::Policy;

use crate::{Site, output};

async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

async fn website() -> String {
    let router = Router::new().route("/new", get(Html("Hello"))).route("/old", get(Redirect::permanent("/new")));
    serve(router).await
}

/// Answers in Solr's shape, with one article whose title is the query string that it got.
async fn solr() -> String {
    let select = async |RawQuery(query)| Json(json!({ "response": { "docs": [{ "title": query, "url": "/a" }] } }));
    serve(Router::new().route("/solr/manual/select", get(select))).await
}

#[tokio::test]
async fn a_probe_reports_where_it_ended() {
    let (site, own) = (Site::new().await, website().await);
    let probe =
        async |url: &str| site.call(Policy::new().with_own_site(&own), "probe_url", json!({ "url": url })).await;
    let expected = json!({ "url": format!("{own}/new"), "status": 200, "content_type": "text/html; charset=utf-8" });
    assert_eq!(output(probe("/old").await), expected);
    assert_eq!(output(probe(&format!("{own}/missing")).await)["status"], 404);
}

#[tokio::test]
async fn a_probe_of_another_site_is_refused() {
    let (site, own, other) = (Site::new().await, website().await, website().await);
    let refused = site.call(Policy::new().with_own_site(own), "probe_url", json!({ "url": other })).await;
    assert_eq!(refused.text(), format!("The probe failed: {other} is not one of the own sites."));
}

#[tokio::test]
async fn a_search_sends_its_keywords_as_one_value() {
    let policy = Policy::new().with_endpoint("rag", solr().await);
    let found = Site::new().await.call(policy, "search_manual", json!({ "query": "brake pads&rows=99" })).await;
    let title = "defType=dismax&q=brake+pads%26rows%3D99&fl=title%2Curl&rows=5";
    assert_eq!(output(found), json!({ "status": "done", "articles": [{ "title": title, "url": "/a" }] }));
}

#[tokio::test]
async fn a_search_that_is_denied_is_skipped_as_unavailable() {
    let (site, solr) = (Site::new().await, solr().await);
    let search = async |policy| output(site.call(policy, "search_manual", json!({ "query": "brakes" })).await);
    assert_eq!(search(Policy::new()).await, json!({ "status": "unavailable" }));
    assert_eq!(search(Policy::new().with_own_site(&solr)).await, json!({ "status": "unavailable" }));

    let unlisted = Redirect::temporary(&format!("{}/solr/manual/select", self::solr().await));
    let moved = Policy::new().with_endpoint("rag", serve(Router::new().fallback(get(unlisted))).await);
    assert_eq!(search(moved.clone()).await, json!({ "status": "unavailable" }));
    assert_eq!(search(moved.with_endpoint("rag", solr)).await["status"], "done");
}

#[tokio::test]
async fn a_failed_search_tells_the_model_no_host() {
    let broken = serve(Router::new().fallback(get(StatusCode::BAD_GATEWAY))).await;
    let policy = Policy::new().with_endpoint("rag", &broken);
    let failed = Site::new().await.call(policy, "search_manual", json!({ "query": "brakes" })).await;
    assert_eq!(failed.text(), "The tool failed.");
    assert_eq!(failed.cause().unwrap().to_string(), format!("{broken} answered with status 502"));
}
