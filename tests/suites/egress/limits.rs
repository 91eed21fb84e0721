//! The bounds on a request, and what a write's result says when its request got no answer.

use std::time::Duration;

use tool_core::prelude::*;
use tool_core::{Actor, CallStatus, Caller, ConversationClass, EgressErrorKind, Gate, Limits, Policy, ToolCall, Turn};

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

/// Send a request, and then fail whatever came of it.
#[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
#[tool(group = groups::System, effect = NonIdempotentWrite)]
#[data_class(PublicContent)]
struct Order {
    url: String,
    post: bool,
    /// Drop the request after this many milliseconds.
    patience: u64,
}

impl Run for Order {
    type State = NoState;
    type Output = ();

    async fn call(self, cx: Cx<'_, Self>) -> Result<(), ToolError> {
        let request = if self.post { cx.egress().post(&self.url) } else { cx.egress().get(&self.url) };
        tokio::time::timeout(Duration::from_millis(self.patience), request.send()).await??;
        Err("the shop said no".into())
    }
}

#[tokio::test]
async fn a_write_whose_post_got_no_answer_has_an_unknown_outcome() {
    registry! { TOOLS for (): [Order] }
    let (site, other) = (Server::start().await, Server::start().await);
    let gate = Gate::new(&TOOLS, (), Policy::new().with_own_site(&site.url)).unwrap();
    for (url, post, status) in [
        (site.at("/stalled"), true, CallStatus::OutcomeUnknown),
        (site.at("/stalled?dropped"), true, CallStatus::OutcomeUnknown),
        (site.at("/stalled"), false, CallStatus::Failed),
        (site.at("/bytes/1"), true, CallStatus::Failed),
        (other.at("/bytes/1"), true, CallStatus::Failed),
    ] {
        let (mut limits, mut class) = (Limits::default(), ConversationClass::new());
        if url.ends_with("stalled") {
            limits.egress_timeout = Duration::from_millis(100);
        }
        let offer = gate.clone().with_limits(limits).access(Caller::default()).unwrap().offer(&class).await.unwrap();
        let patience = if url.ends_with("dropped") { 100 } else { 60_000 };
        let arguments = serde_json::json!({"url": url, "post": post, "patience": patience});
        let call = ToolCall::new("", "order", arguments.to_string());
        let Turn::NeedsApproval(pending) = offer.accept([call]).await else { panic!("a write needs approval") };
        assert_eq!(pending.approve(&Actor::admin("a")).unwrap().run(&mut class).await[0].status(), status, "{url}");
    }
}
