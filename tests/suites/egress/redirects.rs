//! Every hop meets the same check.

use tool_core::EgressErrorKind;

use crate::server::Server;
use crate::tools::App;

#[tokio::test]
async fn a_later_hop_off_the_policy_is_never_sent() {
    let (site, other) = (Server::start().await, Server::start().await);
    let app = App::owning(&[&site.url]);
    for status in [301, 302, 303, 307, 308] {
        let error = app.get(site.at(&format!("/redirect/302?/redirect/{status}?{}", other.url))).await.unwrap_err();
        assert_eq!(error.kind(), EgressErrorKind::Denied);
        assert_eq!(
            error.to_string(),
            format!("a redirect was not followed: {} is not one of the own sites", other.url)
        );
    }
    assert_eq!((site.seen().len(), other.seen().len()), (10, 0));
}

#[tokio::test]
async fn a_location_is_held_to_every_rule() {
    let (site, other) = (Server::start().await, Server::start().await);
    let app = App::owning(&[&site.url]);
    let locations = [
        other.url.replace("http:", ""),
        site.url.replace("//", "//user:key@"),
        site.url.replace("http:", "ftp:"),
        "http://".to_owned(),
    ];
    for location in &locations {
        let error = app.get(site.at(&format!("/redirect/302?{location}"))).await.unwrap_err();
        assert_eq!(error.kind(), EgressErrorKind::Denied, "{location}");
    }
    assert_eq!((site.seen().len(), other.seen().len()), (locations.len(), 0));
}

#[tokio::test]
async fn credentials_stay_with_the_origin_they_were_meant_for() {
    let (first, second) = (Server::start().await, Server::start().await);
    let response = App::owning(&[&first.url, &second.url])
        .send(first.at(&format!("/redirect/307?/redirect/307?{}", second.at("/end"))), |egress, url| {
            let request = egress.post(url).header("Authorization", "Bearer key").header("X-Api-Key", "key");
            request.header("Accept", "text/csv").body("text/plain", "hello")
        })
        .await
        .unwrap();

    assert_eq!(response.url(), second.at("/end"));
    assert_eq!(first.seen()[1].headers["x-api-key"], "key");
    let arrived = &second.seen()[0];
    assert!(!arrived.headers.contains_key("authorization") && !arrived.headers.contains_key("x-api-key"));
    assert_eq!([&arrived.headers["accept"], &arrived.headers["content-type"]], ["text/csv", "text/plain"]);
}

#[tokio::test]
async fn the_method_changes_as_in_a_browser() {
    let site = Server::start().await;
    let app = App::owning(&[&site.url]);
    for (method, status, then) in [
        ("POST", 301, "GET"),
        ("POST", 302, "GET"),
        ("POST", 303, "GET"),
        ("POST", 307, "POST"),
        ("POST", 308, "POST"),
        ("PUT", 302, "PUT"),
        ("PUT", 303, "GET"),
    ] {
        let sent = app.write(site.at(&format!("/redirect/{status}?/end")), move |egress, url| {
            if method == "PUT" { egress.put(url) } else { egress.post(url) }.body("text/plain", "hello")
        });
        sent.await.unwrap();
        let last = site.seen().pop().unwrap();
        assert_eq!(last.line, format!("{then} /end"), "{method} {status}");
        assert_eq!([last.body == "hello", last.headers.contains_key("content-type")], [then == method; 2]);
    }
    app.send(site.at("/redirect/303?/end"), |egress, url| egress.head(url)).await.unwrap();
    assert_eq!(site.lines().pop().unwrap(), "HEAD /end");
}

#[tokio::test]
async fn what_is_no_redirect_is_returned() {
    let site = Server::start().await;
    let app = App::owning(&[&site.url]);
    assert_eq!(app.get(site.at("/status/302")).await.unwrap().status(), 302);
    assert_eq!(app.get(site.at("/redirect/201?/new")).await.unwrap().header("location"), Some("/new"));
    assert_eq!(site.seen().len(), 2);
}

#[tokio::test]
async fn a_denied_request_or_redirect_is_recorded_without_its_url() {
    use tool_core::store::{AuditQuery, MemoryStore, Store};

    let (site, other, log) = (Server::start().await, Server::start().await, MemoryStore::new());
    let mut app = App::owning(&[&site.url]);
    app.gate = app.gate.with_audit(tool_core_tests::stores::TrailOf(log.clone()));
    for url in [other.at("/"), site.at(&format!("/redirect/302?{}", other.url)), site.at("/hops/6")] {
        app.get(url).await.unwrap_err();
    }
    let trail = log.audit(&AuditQuery::default()).await.unwrap();
    let kinds: Vec<_> = trail.iter().map(|(_, record)| record.kind.as_str()).collect();
    assert_eq!(kinds, ["called", "egressDenied", "called", "egressDenied", "called"]);
    assert_eq!((trail[1].1.tool.as_deref(), &trail[1].1.detail), (Some("probe"), &None));
}
