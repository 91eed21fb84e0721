//! Each bound, at its edge and just past it.

use std::time::Duration;

use tool_core::EgressErrorKind;

use crate::server::Server;
use crate::tools::App;

#[tokio::test]
async fn five_redirects_are_followed_and_a_sixth_is_not() {
    let site = Server::start().await;
    let app = App::owning(&[&site.url]);
    assert_eq!(app.get(site.at("/hops/5")).await.unwrap().url(), site.at("/hops/0"));
    assert_eq!(app.get(site.at("/hops/6")).await.unwrap_err().kind(), EgressErrorKind::TooManyRedirects);
    assert_eq!(site.lines().pop().unwrap(), "GET /hops/1");

    let app = app.limited(|limits| limits.egress_redirects = 0);
    assert_eq!(app.get(site.at("/hops/1")).await.unwrap_err().kind(), EgressErrorKind::TooManyRedirects);
}

#[tokio::test]
async fn a_body_may_have_four_mebibytes() {
    let site = Server::start().await;
    let app = App::owning(&[&site.url]);
    assert_eq!(app.get(site.at("/bytes/4194304")).await.unwrap().bytes().len(), 4 << 20);
    assert_eq!(app.get(site.at("/bytes/4194305")).await.unwrap_err().kind(), EgressErrorKind::TooLarge);
}

#[tokio::test]
async fn a_body_without_an_end_is_given_up() {
    let site = Server::start().await;
    let app = App::owning(&[&site.url]).limited(|limits| limits.egress_body_bytes = 1000);
    assert_eq!(app.get(site.at("/endless")).await.unwrap_err().to_string(), "the response is larger than 1000 bytes");
    // The length that a `HEAD` response declares is no body.
    app.send(site.at("/bytes/1001"), |egress, url| egress.head(url)).await.unwrap();
}

#[tokio::test]
async fn a_server_that_stalls_is_given_up() {
    let site = Server::start().await;
    let app = App::owning(&[&site.url]).limited(|limits| limits.egress_timeout = Duration::from_millis(100));
    for path in ["/stalled", "/stalled-body", "/redirect/302?/stalled"] {
        assert_eq!(app.get(site.at(path)).await.unwrap_err().kind(), EgressErrorKind::TimedOut, "{path}");
    }
}
