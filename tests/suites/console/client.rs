//! Requests to a router, and just enough reading of its pages.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use tool_core::{Actor, PendingRun};
use tower_service::Service;
use url::form_urlencoded::Serializer;

use crate::shop::{PRIVATE, approver};

#[derive(Clone)]
pub struct Client {
    router: Router,
    actor: Option<Actor>,
    headers: Vec<(&'static str, &'static str)>,
}

impl Client {
    /// An approver of the owner's tenant.
    pub fn new(router: Router) -> Self {
        Self { router, actor: Some(approver("ann")), headers: vec![("host", "localhost")] }
    }

    pub fn signed_in(&self, actor: impl Into<Option<Actor>>) -> Self {
        Self { actor: actor.into(), ..self.clone() }
    }

    pub fn with_headers(&self, headers: &[(&'static str, &'static str)]) -> Self {
        Self { headers: headers.to_vec(), ..self.clone() }
    }

    pub async fn get(&self, address: &str) -> Page {
        self.send("GET", address, String::new()).await
    }

    pub async fn open(&self, run: &PendingRun) -> Page {
        self.get(&format!("/runs/{}", run.run())).await
    }

    /// It follows a redirect, as a browser does.
    pub async fn post(&self, address: &str, fields: &[(&str, &str)]) -> Page {
        let form = Serializer::new(String::new()).extend_pairs(fields).finish();
        let page = self.send("POST", address, form).await;
        let Some(location) = page.headers.get("location").map(|it| it.to_str().unwrap().to_owned()) else {
            return page;
        };
        assert_eq!(page.status, 303);
        Page { redirected_to: Some(location.clone()), ..self.get(&location).await }
    }

    /// Posts to one of a run's forms, with the run's digest.
    pub async fn submit(&self, run: &PendingRun, form: &str, fields: &[(&str, &str)]) -> Page {
        self.post(&format!("/runs/{}/{form}", run.run()), &[&[("digest", run.digest())], fields].concat()).await
    }

    pub async fn approve(&self, run: &PendingRun) -> Page {
        self.submit(run, "decide", &[("call-0", "approve")]).await
    }

    async fn send(&self, method: &str, address: &str, body: String) -> Page {
        let request = Request::builder().method(method).uri(address);
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut request = request.body(Body::from(body)).unwrap();
        if let Some(actor) = &self.actor {
            request.extensions_mut().insert(actor.clone());
        }
        let (head, body) = self.router.clone().call(request).await.unwrap().into_parts();
        let html = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        assert!(!html.contains(PRIVATE), "{method} {address} shows what is the owner's: {html}");
        Page { status: head.status.as_u16(), headers: head.headers, html, redirected_to: None }
    }
}

pub struct Page {
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
    pub redirected_to: Option<String>,
}

impl Page {
    /// Without its tags.
    pub fn text(&self) -> String {
        unescape(&self.html.split('<').map(|part| part.split_once('>').map_or(part, |it| it.1)).collect::<String>())
    }

    #[track_caller]
    pub fn says(&self, status: u16, phrases: &[&str]) -> &Self {
        let text = self.text();
        assert_eq!(self.status, status, "{text}");
        phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in: {text}"));
        self
    }

    #[track_caller]
    pub fn lacks(&self, phrases: &[&str]) -> &Self {
        let text = self.text();
        phrases.iter().for_each(|phrase| assert!(!text.contains(phrase), "{phrase:?} is in: {text}"));
        self
    }

    /// Whether the button with this text can be pressed.
    #[track_caller]
    pub fn offers(&self, button: &str) -> bool {
        let (before, _) = self.html.split_once(&format!(">{button}</button>")).expect("there is such a button");
        !before.rsplit('<').next().unwrap().contains("disabled")
    }

    /// What stands between each `start` and the next quote.
    pub fn quoted_after(&self, start: &str) -> Vec<String> {
        self.html.split(start).skip(1).map(|rest| unescape(rest.split('"').next().unwrap())).collect()
    }

    pub fn digest(&self) -> String {
        self.quoted_after(r#"name="digest" value=""#).remove(0)
    }

    pub fn next(&self) -> Option<String> {
        self.quoted_after(r#"rel="next" href=""#).pop()
    }

    /// The ids in a list.
    pub fn runs(&self) -> Vec<String> {
        let links = self.quoted_after(r#"class="row" href="/runs/"#);
        links.iter().map(|link| link.split('?').next().unwrap().to_owned()).collect()
    }
}

fn unescape(html: &str) -> String {
    html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}
