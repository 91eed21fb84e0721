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
        .with_endpoint("rag", "search.internal:8983")
        .with_endpoint("billing", "https://pay.example")
}

#[tokio::test]
async fn each_scope_reaches_only_its_own_entries_in_either_mode() {
    let [site, search, pay] = ["https://www.example.org/a", "http://search.internal:8983/b", "https://pay.example/c"];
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
async fn an_entry_without_a_scheme_takes_both_on_a_private_network() {
    let app = App::owning(&["a.internal", "b.internal:8983", "c.internal:443", "d.internal:80"]);
    let allowed = [
        "http://a.internal",
        "https://a.internal:443",
        "http://b.internal:8983",
        "https://b.internal:8983",
        "https://c.internal",
        "http://d.internal",
    ];
    let denied = [
        "http://a.internal:443",
        "https://a.internal:80",
        "http://b.internal",
        "http://c.internal",
        "https://d.internal",
    ];
    assert_verdicts(&app, "probe", &allowed, &denied).await;
}

#[tokio::test]
async fn a_public_host_gets_plain_http_only_if_the_policy_names_it() {
    let entries = ["a.example", "b.example:8983", "http://c.example", "http://8.8.8.8"];
    let policy = entries.into_iter().fold(Policy::new(), Policy::with_own_site);
    let plain = ["http://a.example", "http://b.example:8983", "http://c.example", "http://134744072"];
    assert_verdicts(&App::new(policy.clone()), "probe", &["https://a.example", "https://b.example:8983"], &plain).await;
    let reason = denial(&App::new(policy.clone()), "probe", "http://c.example").await.unwrap();
    assert!(reason.ends_with("use https, or list the host in `egress.allow_plain_http`"), "{reason}");

    let naming_two = App::new(policy.with_plain_http("A.example").with_plain_http("b.example"));
    assert_verdicts(&naming_two, "probe", &plain[..2], &plain[2..]).await;
}

#[tokio::test]
async fn hosts_are_compared_in_their_normal_form() {
    let app = App::owning(&["https://Bücher.example/", " [fd00::1]:8080 "]);
    let allowed = ["https://xn--bcher-kva.example", "http://[FD00:0::1]:8080/"];
    assert_verdicts(&app, "probe", &allowed, &["https://bucher.example", "http://[fd00::2]:8080"]).await;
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
    let app = App::new(
        policy()
            .with_own_site("Shop.example")
            .with_own_site("a.example:443")
            .with_own_site("b.lan:80")
            .with_own_site("c.example:8983"),
    );
    let of = async |tool| app.inside(tool, |egress| Box::pin(async move { egress.destinations() })).await;
    assert_eq!(of("read").await, [""; 0]);
    assert_eq!(of("search").await, ["http://search.internal:8983"]);
    assert_eq!(
        of("probe").await,
        [
            "https://www.example.org",
            "https://shop.example",
            "https://a.example",
            "http://b.lan",
            "https://c.example:8983"
        ]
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
