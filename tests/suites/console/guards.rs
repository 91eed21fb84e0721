use axum::Router;
use tool_core::{Actor, Limits};

use crate::client::Client;
use crate::shop::{App, approver, owner};

const HOST: (&str, &str) = ("host", "app.test");

#[tokio::test]
async fn a_post_from_another_site_is_refused() {
    let app = App::new();
    let router = app.console().only_hosts(["app.test", "backend"]).router();
    let (client, run) = (Client::new(router), app.refund(7).await);
    for foreign in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "https://other.test"),
        ("origin", "https://app.test.other.test"),
        ("origin", "http://app.test:8080"),
        ("origin", "null"),
        ("referer", "https://other.test/app.test"),
    ] {
        let client = client.with_headers(&[HOST, foreign]);
        for form in ["decide", "edit", "settle", "stop", "open", "revoke"] {
            client.submit(&run, form, &[("call-0", "approve")]).await.says(403, &["another site"]);
        }
        client.open(&run).await.says(200, &["Pay back"]);
    }
    client.get(&format!("/runs/{}/decide?digest={}&call-0=approve", run.run(), run.digest())).await;
    assert!(app.ran().is_empty());

    let behind_a_proxy = [("host", "backend:3000"), ("origin", "https://app.test"), ("sec-fetch-site", "same-origin")];
    for own in [&[HOST, ("origin", "https://app.test")][..], &behind_a_proxy, &[HOST]] {
        client.with_headers(own).approve(&app.refund(1).await).await.says(200, &["1 call ran."]);
    }
    assert_eq!(app.ran().len(), 3);
}

#[tokio::test]
async fn no_page_can_be_framed_or_cached() {
    let app = App::new();
    let (client, run) = (Client::new(app.router()), app.refund(7).await);
    let (anonymous, missing) = (client.signed_in(None).get("/").await, client.get("/runs/none").await);
    for page in [client.get("/").await, client.open(&run).await, client.approve(&run).await, anonymous, missing] {
        let policy = page.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.contains("frame-ancestors 'none'") && policy.contains("default-src 'none'"));
        assert_eq!([&page.headers["x-frame-options"], &page.headers["cache-control"]], ["DENY", "no-store"]);
    }
}

#[tokio::test]
async fn only_loopback_hosts_are_served_by_default() {
    let app = App::new();
    let (client, run) = (Client::new(app.router()), app.refund(7).await);
    for host in ["other.test", "localhost.other.test", "other.test@localhost", ""] {
        let client = client.with_headers(&[("host", host), ("sec-fetch-site", "same-origin")]);
        client.get("/").await.says(403, &["host name"]);
        client.approve(&run).await.says(403, &["host name"]);
    }
    client.with_headers(&[]).get("/").await.says(403, &["host name"]);
    for host in ["localhost", "LocalHost:8080", "127.0.0.1:9", "[::1]:9"] {
        assert_eq!(client.with_headers(&[("host", host)]).get("/").await.runs(), [run.run()]);
    }
    assert!(app.ran().is_empty());
}

#[tokio::test]
async fn named_hosts_take_the_place_of_the_loopback_ones() {
    let client = Client::new(App::new().console().only_hosts(["app.test:80", "*.Tenants.test"]).router());
    for (host, status) in [
        ("app.test:8443", 200),
        ("acme.tenants.test", 200),
        ("tenants.test", 403),
        ("othertenants.test", 403),
        ("acme.tenants.test.other.test", 403),
        ("acme.app.test", 403),
        ("localhost", 403),
    ] {
        assert_eq!(client.with_headers(&[("host", host)]).get("/").await.status, status, "{host}");
    }
}

#[tokio::test]
async fn to_a_stranger_a_run_is_like_a_wrong_id() {
    let app = App::new();
    let (client, waiting, unsettled) = (Client::new(app.router()), app.refund(7).await, app.refund(500).await);
    client.approve(&unsettled).await;
    let settle = client.open(&unsettled).await.digest();

    for stranger in
        [Actor::admin("owner").in_tenant("globex"), Actor::admin("root"), Actor::user("u").in_tenant("acme")]
    {
        let client = client.signed_in(stranger);
        for list in ["/", "/unsettled", "/audit"] {
            let page = client.get(list).await.html;
            assert!(!page.contains(waiting.run()) && !page.contains(unsettled.run()), "{page}");
        }
        for (run, digest) in [(waiting.run(), waiting.digest()), (unsettled.run(), &settle)] {
            let form = [
                ("digest", digest),
                ("call-0", "approve"),
                ("call", "0"),
                ("field-0", "1"),
                ("finding", "applied"),
                ("grant", "1"),
            ];
            let mut answers = Vec::new();
            for id in [run, "no-such-run"] {
                let mut pages = vec![client.get(&format!("/runs/{id}")).await];
                pages.push(client.get(&format!("/runs/{id}/edit?call=0&digest={digest}")).await);
                pages.push(client.get(&format!("/runs/{id}/stamp")).await);
                pages.push(client.get(&format!("/runs/{id}/arguments?call=1.1")).await);
                for action in ["decide", "edit", "settle", "stop", "open", "revoke"] {
                    pages.push(client.post(&format!("/runs/{id}/{action}"), &form).await);
                }
                let statuses: Vec<_> = pages.iter().map(|page| page.status).collect();
                assert_eq!(statuses, [404, 303, 200, 404, 409, 409, 409, 409, 404, 404]);
                answers.push(pages.iter().map(|page| page.html.replace(id, "ID")).collect::<String>());
            }
            assert_eq!(answers[0], answers[1]);
        }
    }
    assert_eq!(app.ran(), ["refund 500 as owner"]);
    let across = client.signed_in(Actor::admin("root").across_tenants()).get("/").await;
    assert_eq!(across.says(200, &["owner in acme", "all tenants"]).runs(), [waiting.run()]);
}

#[tokio::test]
async fn nobody_sees_anything_and_an_owner_only_their_runs() {
    let app = App::new();
    let (client, run) = (Client::new(app.router()), app.refund(7).await);
    app.suspend_for(approver("bob"), "T-2", &[&[("slow_write", "{}")]]).await;
    for nobody in [None, Some(Actor::anonymous().in_tenant("acme"))] {
        let client = client.signed_in(nobody);
        for address in ["/", "/unsettled", "/audit", "/tools", &format!("/runs/{}", run.run())] {
            client.get(address).await.says(403, &["not signed in"]);
        }
        client.approve(&run).await.says(403, &["not signed in"]);
    }
    let client = client.signed_in(owner());
    assert_eq!(client.get("/").await.runs(), [run.run()]);
    client.get("/audit").await.says(403, &["For approvers only"]);
    client.get("/tools").await.says(403, &["For approvers only"]);
    client.approve(&run).await.says(200, &["1 call ran."]);
}

#[tokio::test]
async fn every_address_is_root_relative_under_any_mount_path() {
    let app = App::new();
    let nested = |path| Router::new().nest(path, app.router());
    for (router, start, base) in [
        (app.router(), "/", ""),
        (Router::new().fallback(async || "the application's").merge(app.router()), "/", ""),
        (nested("/review"), "/review", "/review"),
        (nested("/review/"), "/review/", "/review"),
        (nested("/inbox"), "/inbox", "/inbox"),
        (Router::new().nest("/t/{tenant}", nested("/review")), "/t/a%20b/review", "/t/a%20b/review"),
        (Router::new().nest_service("/ops", app.router()), "/ops", "/ops"),
        (Router::new().nest_service("/review", app.router()), "/review/", "/review"),
        (Router::new().nest_service("/t/{tenant}", app.router()), "/t/a/", "/t/a"),
    ] {
        let (client, run) = (Client::new(router), app.refund(7).await);
        let (mut found, mut visited) = (vec![start.to_owned()], 0);
        while let Some(address) = found.get(visited) {
            let page = client.get(address).await;
            assert_eq!(page.status, 200, "{address}");
            for address in [r#" href=""#, r#" src=""#, r#" action=""#].into_iter().flat_map(|it| page.quoted_after(it))
            {
                let is_local = address.starts_with('#') || address.starts_with("data:");
                assert!(
                    is_local || (address.starts_with(&format!("{base}/")) && !address.starts_with("//")),
                    "{address}"
                );
                // An edit form's own address needs its hidden fields.
                if !is_local && (!address.contains("/edit") || address.contains("digest=")) && !found.contains(&address)
                {
                    found.push(address);
                }
            }
            visited += 1;
        }
        let at = format!("{base}/runs/{}", run.run());
        assert!(found.contains(&format!("{at}/decide")) && found.contains(&format!("{base}/console.js")));
        let edited =
            client.post(&format!("{at}/edit"), &[("digest", run.digest()), ("call", "0"), ("field-0", "8")]).await;
        assert_eq!(edited.redirected_to, Some(at));
    }
    let proxied = Router::new().nest("/review", app.console().with_proxy_prefix("/ops/").router());
    assert!(Client::new(proxied).get("/review").await.html.contains(r#"href="/ops/review/audit""#));
}

#[tokio::test]
async fn an_oversized_form_is_refused() {
    let mut limits = Limits::default();
    limits.argument_bytes = 100;
    let app = App::with_limits(limits);
    let (client, run) = (Client::new(app.router()), app.refund(7).await);
    let reason = "x".repeat(70_000);
    client.submit(&run, "decide", &[("call-0", "approve"), ("reason-0", &reason)]).await.says(413, &["66336 bytes"]);
    let names: Vec<_> = (0..2000).map(|number| number.to_string()).collect();
    let fields: Vec<_> = names.iter().map(|name| (name.as_str(), "")).chain([("call-0", "approve")]).collect();
    client.submit(&run, "decide", &fields).await.says(400, &["too many fields"]);
    assert!(app.ran().is_empty());
}

#[tokio::test]
async fn a_form_is_not_taken_in_the_name_of_someone_who_signed_in_after_it_was_opened() {
    let app = App::new();
    let (client, run) = (Client::new(app.router()), app.refund(7).await);
    let viewer = client.open(&run).await.quoted_after(r#"name="viewer" value=""#).remove(0);
    let form = [("viewer", viewer.as_str()), ("call-0", "approve")];
    client.signed_in(approver("bob")).submit(&run, "decide", &form).await.says(409, &["signed in as someone else"]);
    assert!(app.ran().is_empty());
    client.submit(&run, "decide", &form).await.says(200, &["Approved by ann"]);
}

#[tokio::test]
async fn no_message_comes_from_an_address() {
    let app = App::new();
    let (client, run) = (Client::new(app.router()), app.refund(7).await);
    let plain = client.open(&run).await.html;
    for rest in ["?edited=1", "?seen=x", "?open=0&opened-0=yes", "/decide?call-0=approve", "/stop", "/open"] {
        assert_eq!(client.get(&format!("/runs/{}{rest}", run.run())).await.html, plain, "{rest}");
    }
}
