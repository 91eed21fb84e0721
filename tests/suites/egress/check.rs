//! The verdict on a URL. Nothing here sends.

use tool_core::{EgressErrorKind, Enforcement, Policy};

use crate::tools::App;

/// The reason, if `tool` may not reach `url`.
async fn denial(app: &App, tool: &str, url: &'static str) -> Option<String> {
    let error = app.inside(tool, move |egress| Box::pin(async move { egress.check(url) })).await.err()?;
    assert_eq!(error.kind(), EgressErrorKind::Denied);
    Some(error.to_string())
}

pub async fn assert_verdicts(app: &App, tool: &str, allowed: &[&'static str], denied: &[&'static str]) {
    for url in allowed {
        assert_eq!(denial(app, tool, url).await, None, "{url}");
    }
    for url in denied {
        assert!(denial(app, tool, url).await.is_some(), "{url}");
    }
}

fn policy() -> Policy {
    Policy::new()
        .with_own_site("https://www.example.org")
        .with_endpoint("rag", "search.example:8983")
        .with_endpoint("billing", "https://pay.example")
}

#[tokio::test]
async fn each_scope_reaches_only_its_own_entries_in_either_mode() {
    let [site, search, pay] = ["https://www.example.org/a", "http://search.example:8983/b", "https://pay.example/c"];
    for mode in [Enforcement::Enforce, Enforcement::Observe] {
        let app = App::new(policy().with_enforcement(mode));
        assert_verdicts(&app, "read", &[], &[site, search, pay]).await;
        assert_verdicts(&app, "probe", &[site], &[search, pay]).await;
        assert_verdicts(&app, "search", &[search], &[site, pay]).await;
        assert_verdicts(&app, "bill", &[pay], &[site, search]).await;
    }
}

#[tokio::test]
async fn an_empty_policy_allows_nothing() {
    for tool in ["read", "probe", "search"] {
        assert_verdicts(&App::new(Policy::new()), tool, &[], &["https://www.example.org"]).await;
    }
}

#[tokio::test]
async fn scheme_host_and_port_must_match_exactly() {
    let allowed = ["https://www.example.org", "HTTPS://WWW.Example.ORG:443/a?b#c", "https://www.example.org/@x"];
    let denied = [
        "http://www.example.org",
        "http://www.example.org:443",
        "https://www.example.org:8443",
        "https://example.org",
        "https://a.www.example.org",
        "https://www.example.org.",
        "https://www.example.org.other.example",
        "https://www.example.org@other.example",
        "https://other.example\\@www.example.org",
        "https://other.example#@www.example.org",
        "https://other.example/?https://www.example.org",
        "https://user@www.example.org",
        "https://:key@www.example.org",
        "blob:https://www.example.org/a",
        "wss://www.example.org",
        "ftp://www.example.org:443",
        "file://www.example.org/a",
        "www.example.org",
        "//www.example.org",
        "/a",
        "",
    ];
    assert_verdicts(&App::new(policy()), "probe", &allowed, &denied).await;
}

#[tokio::test]
async fn an_entry_without_a_scheme_takes_both() {
    let app = App::owning(&["a.example", "b.example:8983", "c.example:443", "d.example:80"]);
    let allowed = [
        "http://a.example",
        "https://a.example:443",
        "http://b.example:8983",
        "https://b.example:8983",
        "https://c.example",
        "http://d.example",
    ];
    let denied =
        ["http://a.example:443", "https://a.example:80", "http://b.example", "http://c.example", "https://d.example"];
    assert_verdicts(&app, "probe", &allowed, &denied).await;
}

#[tokio::test]
async fn hosts_are_compared_in_their_normal_form() {
    let app = App::owning(&["https://Bücher.example/", " [2001:db8::1]:8080 "]);
    let allowed = ["https://xn--bcher-kva.example", "http://[2001:DB8:0::1]:8080/"];
    assert_verdicts(&app, "probe", &allowed, &["https://bucher.example", "http://[2001:db8::2]:8080"]).await;
}

#[tokio::test]
async fn a_denial_says_why_and_quotes_only_the_origin() {
    let app = App::new(policy());
    let url = "https://other.example/private?key=1";
    for (tool, url, reason) in [
        ("read", url, "tools of the group `content` may send no requests"),
        ("probe", url, "https://other.example is not one of the own sites"),
        ("search", url, "https://other.example is not an endpoint of the group `rag`"),
        ("probe", "https://a:key@www.example.org", "a URL may not hold a user name or password"),
        ("probe", "ftp://www.example.org", "only http and https URLs are allowed"),
        ("probe", "/private", "the URL is malformed: relative URL without a base"),
    ] {
        assert_eq!(denial(&app, tool, url).await.as_deref(), Some(reason));
    }
}

#[tokio::test]
async fn a_tool_learns_its_own_destinations_only() {
    let app =
        App::new(policy().with_own_site("Shop.example").with_own_site("a.example:443").with_own_site("b.example:80"));
    let of = async |tool| app.inside(tool, |egress| Box::pin(async move { egress.destinations() })).await;
    assert_eq!(of("read").await, [""; 0]);
    assert_eq!(of("search").await, ["http://search.example:8983"]);
    assert_eq!(
        of("probe").await,
        ["https://www.example.org", "https://shop.example", "https://a.example", "http://b.example"]
    );
}

#[tokio::test]
async fn a_new_policy_binds_a_tool_that_is_already_running() {
    let app = App::new(policy());
    let gate = app.gate.clone();
    let verdicts = app.inside("probe", move |egress| {
        Box::pin(async move {
            let before = egress.check("https://www.example.org").is_ok();
            gate.replace_policy(Policy::new()).unwrap();
            (before, egress.check("https://www.example.org").is_ok())
        })
    });
    assert_eq!(verdicts.await, (true, false));
}
