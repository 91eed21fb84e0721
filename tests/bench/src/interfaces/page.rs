//! The review page. Its router is called in this process, and timed from a request to the last byte of the page.

use axum::body::{Body, to_bytes};
use axum::http::header::{HOST, LOCATION};
use axum::http::{Method, Request, StatusCode};
use tool_core::console::Console;
use tower_service::Service;

use super::desk::WORD;
use super::site::{FIRST_TICKET, Site, admin, caller};
use super::{Answer, FLAT, LINEAR, row};
use crate::Figure;

const LISTED_RUN: &str = r#"class="row""#;

pub async fn figures(sites: &mut [Site; 2]) -> Vec<Figure> {
    vec![
        row("The inbox with its count, of 10,000 and 100,000 waiting runs", FLAT, sites, async |site| {
            get(site, "/inbox").await.says("More than <b>1000</b> runs wait.").repeats(LISTED_RUN, 25)
        })
        .await,
        row("A search that one of them matches", LINEAR, sites, async |site| {
            let ticket = FIRST_TICKET + site.waiting / 3;
            let found = get(site, &format!("/inbox?q=close+:{ticket}")).await;
            found.says("<b>1</b> run matches.").says(&format!(":{ticket}}}"))
        })
        .await,
        row("A search that all but two match", FLAT, sites, async |site| {
            get(site, "/inbox?q=Ticket").await.says("More than <b>1000</b> runs match.").repeats(LISTED_RUN, 25)
        })
        .await,
        row("The trail's newest page, beside them", FLAT, sites, async |site| {
            get(site, "/audit").await.repeats("Approval requested</span>", 50)
        })
        .await,
        row("The page of a call with 100 and 1,000 hidden values", LINEAR, sites, async |site| {
            let (page, count) = (get(site, &format!("/runs/{}", site.forwarding.run())).await, 100 * site.scale);
            page.says(&format!(">Subject {count}<")).says(&format!("A third party wrote {} more parts.", count - 8))
        })
        .await,
        row("Opening a call of 90 and 900 KB in full", LINEAR, sites, async |site| {
            let run = site.thanking.pending().expect("a waiting call");
            let form = format!("digest={}&open=0", run.digest());
            post(site, &format!("/runs/{}/open", run.run()), form).await.says(&WORD.repeat(6000 * site.scale))
        })
        .await,
        row("The page of a run with 100 and 1,000 grants", LINEAR, sites, async |site| {
            let page = get(site, &format!("/runs/{}", site.granted.run())).await;
            page.repeats(">Revoke<", 50).says(&format!(">{} more are allowed", 100 * site.scale - 50))
        })
        .await,
        row("The page of a receipt of 30 and 300 writes", LINEAR, sites, async |site| {
            get(site, &format!("/runs/{}", site.ended.run())).await.says(&format!(">{} calls ran.", 30 * site.scale))
        })
        .await,
        row("Approve, up to the receipt, among 10,000 and 100,000", FLAT, sites, async |site| {
            let (run, digest, ticket) = site.take_waiting().await;
            approve(site, &run, &digest, &format!("Closed {ticket}.")).await
        })
        .await,
        row("The same for `connected_call`, on a server of 50 and 500 tools", LINEAR, sites, async |site| {
            let (tool, version) = site.last_search().await;
            let run = site.agent.run(caller(), format!("connect {tool} {version}")).await.expect("a run");
            let receipt = approve(site, run.run(), run.pending().expect("a waiting call").digest(), "true").await;
            receipt.says(&format!("Calls `{tool}` on the server `crm`"))
        })
        .await,
    ]
}

async fn approve(site: &Site, run: &str, digest: &str, result: &str) -> Answer {
    let receipt = post(site, &format!("/runs/{run}/decide"), format!("digest={digest}&call-0=approve")).await;
    let (answer, _) = site.agent.take_answer(run, &admin()).await.expect("a store").expect("an answer");
    assert!(answer.contains(result), "{answer}");
    receipt.says(">1 call ran.")
}

async fn get(site: &Site, address: &str) -> Answer {
    visit(site, Method::GET, address, String::new()).await
}

async fn post(site: &Site, address: &str, form: String) -> Answer {
    visit(site, Method::POST, address, form).await
}

/// It follows a redirect, as a browser does.
async fn visit(site: &Site, method: Method, address: &str, form: String) -> Answer {
    let mut router = Console::new(site.agent.clone(), |_| async { Some(admin()) }).router::<()>();
    let mut send = async |method, address: &str, form: String| {
        let request = Request::builder().method(method).uri(address).header(HOST, "localhost").body(Body::from(form));
        let Ok(response) = router.call(request.expect("a request")).await;
        response
    };
    Answer::of(async {
        let mut response = send(method, address, form).await;
        if let Some(next) = response.headers_mut().remove(LOCATION) {
            response = send(Method::GET, next.to_str().expect("an address"), String::new()).await;
        }
        assert_eq!(response.status(), StatusCode::OK, "{address}");
        String::from_utf8(to_bytes(response.into_body(), usize::MAX).await.expect("a page").into()).expect("UTF-8")
    })
    .await
}
