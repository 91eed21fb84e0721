//! What goes over the wire.

use serde_json::{Value, json};
use tool_core::{EgressErrorKind, testing};

use crate::server::Server;
use crate::tools::App;

#[tokio::test]
async fn a_request_carries_its_query_headers_and_body() {
    let site = Server::start().await;
    let response = App::owning(&[&site.url])
        .send(site.at("/find?rows=5"), |egress, url| {
            egress.post(url).query("q", "a&b=c#d é").header("X-Api-Key", "key").json(&json!({ "n": 1 }))
        })
        .await
        .unwrap();

    let seen = &site.seen()[0];
    assert_eq!(seen.line, "POST /find?rows=5&q=a%26b%3Dc%23d+%C3%A9");
    assert_eq!(seen.headers["x-api-key"], "key");
    assert_eq!(seen.headers["content-type"], "application/json");
    assert_eq!(seen.body, r#"{"n":1}"#);
    assert!(response.is_success());
    assert_eq!(response.header("Content-Type"), Some("application/json"));
    assert_eq!(response.header("not a name"), None);
    assert_eq!(response.json::<Value>().unwrap(), json!({ "ok": true }));
    assert_eq!(format!("{response:?}"), "EgressResponse { status: 200, .. }");
}

#[tokio::test]
async fn every_method_is_sent_over_one_shared_connection() {
    let site = Server::start().await;
    let app = App::owning(&[&site.url]);
    app.get(site.at("/")).await.unwrap();
    app.send(site.at("/"), |egress, url| egress.head(url)).await.unwrap();
    app.write(site.at("/"), |egress, url| egress.put(url)).await.unwrap();
    app.write(site.at("/"), |egress, url| egress.patch(url)).await.unwrap();
    app.write(site.at("/"), |egress, url| egress.delete(url)).await.unwrap();
    assert_eq!(site.lines(), ["GET /", "HEAD /", "PUT /", "PATCH /", "DELETE /"]);
    assert_eq!(site.connections(), 1);
}

#[tokio::test]
async fn a_read_sends_no_method_that_only_writes() {
    let site = Server::start().await;
    let app = App::owning(&[&site.url]);
    for refused in [
        app.send(site.at("/"), |egress, url| egress.put(url)).await,
        app.send(site.at("/"), |egress, url| egress.patch(url)).await,
        app.send(site.at("/"), |egress, url| egress.delete(url)).await,
        app.send(site.at("/"), |egress, url| egress.post(url).header("X-HTTP-Method-Override", "delete")).await,
    ] {
        let error = refused.unwrap_err();
        assert_eq!(error.kind(), EgressErrorKind::Denied);
        assert!(error.to_string().starts_with("`probe` is `ReadOnly`, so it may send no "), "{error}");
    }
    assert_eq!(site.seen().len(), 0);
}

#[tokio::test]
async fn an_error_status_is_a_response_and_is_not_retried() {
    let site = Server::start().await;
    let response = App::owning(&[&site.url]).get(site.at("/status/503")).await.unwrap();
    assert_eq!((response.status(), response.is_success(), site.seen().len()), (503, false, 1));
}

#[tokio::test]
async fn a_body_that_is_not_utf8_is_still_readable() {
    let site = Server::start().await;
    let response = App::owning(&[&site.url]).get(site.at("/latin1")).await.unwrap();
    assert_eq!((response.bytes(), &*response.text()), (&b"caf\xe9"[..], "caf\u{fffd}"));
}

#[tokio::test]
async fn a_denied_server_hears_nothing() {
    let (site, other) = (Server::start().await, Server::start().await);
    let error = App::owning(&[&site.url]).get(other.at("/")).await.unwrap_err();
    assert_eq!((error.kind(), other.seen().len()), (EgressErrorKind::Denied, 0));
}

#[tokio::test]
async fn headers_that_route_or_frame_a_request_are_refused() {
    let site = Server::start().await;
    let app = App::owning(&[&site.url]);
    let reserved = [
        "Host",
        "HOST",
        "X-Forwarded-Host",
        "Forwarded",
        "Content-Length",
        "Transfer-Encoding",
        "Connection",
        "Upgrade",
    ];
    let malformed = [("host ", "1"), (":authority", "1"), ("x-note", "a\r\nhost: b")];
    for (name, value) in reserved.map(|name| (name, "1")).into_iter().chain(malformed) {
        let error = app.send(site.at("/"), move |egress, url| egress.get(url).header(name, value)).await.unwrap_err();
        assert_eq!(error.kind(), EgressErrorKind::InvalidRequest, "{name}");
    }
    assert_eq!(site.seen().len(), 0);
}

#[tokio::test]
async fn a_failed_connection_names_its_cause_but_no_path_or_query() {
    // Bound, so that the port stays ours, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let site = format!("http://{}", socket.local_addr().unwrap());

    let error = App::owning(&[&site]).get(format!("{site}/private?key=hunter2")).await.unwrap_err();
    assert_eq!(error.kind(), EgressErrorKind::Transport);
    assert_eq!(error.to_string(), format!("could not connect to {site}"));
    assert!(format!("{error:#}").contains("refused"), "{error:#}");
    assert!(!format!("{error:#} {error:?}").contains("hunter2"));
}

#[test]
fn without_tokio_a_request_fails_and_says_so() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let site = format!("http://{}", listener.local_addr().unwrap());
    let error = testing::block_on(App::owning(&[&site]).get(site.clone())).unwrap_err();
    assert_eq!(error.to_string(), "a request needs a tokio runtime");
}

/// The variables are the whole process's, so the request is made by a second run of this test.
#[tokio::test]
async fn proxy_variables_are_ignored() {
    const SITE: &str = "TOOL_CORE_TEST_SITE";
    if let Ok(site) = std::env::var(SITE) {
        App::owning(&[&site]).get(site.clone()).await.unwrap();
        return;
    }
    let (site, proxy) = (Server::start().await, Server::start().await);
    let child = tokio::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "client::proxy_variables_are_ignored"])
        .env(SITE, &site.url)
        .envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"].map(|name| (name, &proxy.url)))
        .env_remove("NO_PROXY")
        .env_remove("no_proxy")
        .output();
    assert!(child.await.unwrap().status.success());
    assert_eq!((site.seen().len(), proxy.seen().len()), (1, 0));
}
