use std::fmt;
use std::sync::atomic::Ordering;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, Response, StatusCode};
use serde::Serialize;
use url::{ParseError, Url};

use super::{Egress, EgressError, EgressErrorKind, EgressResponse};
use crate::gate::audit::{AuditEntry, AuditKind};
use crate::label::EgressScope;
use crate::support::http_client::RESERVED_HEADERS;

const WRITING_METHODS: &[&str] = &["PUT", "PATCH", "DELETE"];

/// Many servers take the method from one of these headers.
const METHOD_OVERRIDES: &[&str] = &["x-http-method-override", "x-http-method", "x-method-override"];

/// A request that an [`Egress`] has started. Any mistake in it is reported by [`send`](Self::send).
#[must_use = "a request does nothing until it is sent"]
pub struct EgressRequest<'a> {
    egress: Egress<'a>,
    url: Result<Url, ParseError>,
    method: Method,
    headers: HeaderMap,
    body: Option<Vec<u8>>,
    mistake: Option<EgressError>,
}

impl<'a> EgressRequest<'a> {
    pub(super) fn new(egress: Egress<'a>, method: Method, url: &str) -> Self {
        Self { egress, url: Url::parse(url), method, headers: HeaderMap::new(), body: None, mistake: None }
    }

    /// Adds a query parameter, encoded so that any text stays one value.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        if let Ok(url) = &mut self.url {
            url.query_pairs_mut().append_pair(name, value);
        }
        self
    }

    /// Sets a header. Those that route or frame a request, such as `Host`, are refused.
    ///
    /// Only `Accept` and `Content-Type` follow a redirect to another origin.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let Ok(name) = HeaderName::try_from(name) else {
            return self.invalid("a header's name is malformed".to_owned());
        };
        if RESERVED_HEADERS.contains(&name.as_str()) {
            return self.invalid(format!("a tool may not set the header `{name}`"));
        }
        let Ok(mut value) = HeaderValue::try_from(value) else {
            return self.invalid(format!("the header `{name}` holds a control character"));
        };
        value.set_sensitive(true);
        match self.headers.try_insert(name, value) {
            Ok(_) => self,
            Err(_) => self.invalid("the request has too many headers".to_owned()),
        }
    }

    /// Sets the body and its type.
    pub fn body(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..self }.header(CONTENT_TYPE.as_str(), content_type)
    }

    /// Sets a JSON body.
    pub fn json(self, body: &impl Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(body) => self.body("application/json", body),
            Err(error) => self.invalid(format!("the body cannot be written as JSON: {error}")),
        }
    }

    /// Sends it once, follows the redirects that the policy allows, and reads the whole body, all
    /// within the gate's [`Limits`](crate::Limits). Any status is a response, not an error.
    ///
    /// If a request other than `GET` or `HEAD` is attempted and fails or is dropped, the server may have
    /// acted on it. A non-idempotent write that then fails is reported as having an unknown outcome.
    ///
    /// It needs a tokio runtime with I/O and time enabled.
    pub async fn send(self) -> Result<EgressResponse, EgressError> {
        let Egress { access, tool, .. } = self.egress;
        let ended = self.attempt().await;
        if let Some(denial) = ended.as_ref().err().filter(|error| error.kind() == EgressErrorKind::Denied) {
            let entry = AuditEntry::about(AuditKind::EgressDenied, tool);
            access.audit(denial.audit_detail.map_or(entry, |detail| entry.detail(detail))).await;
        }
        ended
    }

    /// A read runs unreleased, so it may not use a method that only ever writes. `POST` also serves searches.
    fn check_method(&self) -> Result<(), EgressError> {
        let overrides = METHOD_OVERRIDES.iter().filter_map(|&name| self.headers.get(name)?.to_str().ok());
        let mut methods = [self.method.as_str()].into_iter().chain(overrides).map(str::trim);
        let as_write = |method: &str| WRITING_METHODS.iter().find(|write| write.eq_ignore_ascii_case(method));
        match methods.find_map(as_write).filter(|_| !self.egress.tool.effect().is_write()) {
            None => Ok(()),
            Some(method) => {
                let tool = self.egress.tool.name();
                let message = format!("`{tool}` is `ReadOnly`, so it may send no {method}; give it a write's `effect`");
                Err(EgressError::denied(message).audited_as("readOnly"))
            }
        }
    }

    async fn attempt(mut self) -> Result<EgressResponse, EgressError> {
        if let Some(mistake) = self.mistake.take() {
            return Err(mistake);
        }
        self.check_method()?;
        let url = self.egress.admit(self.url.clone())?;
        if tokio::runtime::Handle::try_current().is_err() {
            return Err(EgressError::new(EgressErrorKind::Transport, "a request needs a tokio runtime"));
        }
        let timeout = self.egress.access.gate.limits().egress_timeout;
        tokio::time::timeout(timeout, self.follow(url)).await.unwrap_or_else(|_| {
            Err(EgressError::new(EgressErrorKind::TimedOut, format!("the request took longer than {timeout:?}")))
        })
    }

    async fn follow(mut self, mut url: Url) -> Result<EgressResponse, EgressError> {
        let limits = self.egress.access.gate.limits();
        let (unanswered, writes) = (&self.egress.traffic.unanswered, usize::from(!self.method.is_safe()));
        // Counted first, because the tool may drop this future midway.
        unanswered.fetch_add(writes, Ordering::Relaxed);
        let settle = || unanswered.fetch_sub(writes, Ordering::Relaxed);
        for hop in 0..=limits.egress_redirects {
            let response = match self.send_to(&url).await {
                Err(error) if error.kind() == EgressErrorKind::Denied && hop == 0 => {
                    // It was denied for its addresses, before anything was sent.
                    settle();
                    return Err(error);
                }
                Err(error) if error.kind() == EgressErrorKind::Denied => return Err(error.after_redirect()),
                response => response?,
            };
            let Some(location) = redirect_location(&response) else {
                let response = EgressResponse::read(url, response, limits.egress_body_bytes).await?;
                settle();
                return Ok(response);
            };
            let next = self.egress.admit(url.join(&location)).map_err(EgressError::after_redirect)?;
            self.redirect(response.status(), next.origin() == url.origin());
            url = next;
        }
        let message = format!("the request was redirected more than {} times", limits.egress_redirects);
        Err(EgressError::new(EgressErrorKind::TooManyRedirects, message))
    }

    async fn send_to(&self, url: &Url) -> Result<Response, EgressError> {
        let failed = |message| EgressError::new(EgressErrorKind::Transport, message);
        let connections = self.egress.access.gate.connections();
        let client = match self.egress.tool.group().egress() {
            EgressScope::OpenWeb if !connections.web().has_route_to(url) => {
                return Err(failed("the simulated web has only names, and only on their default ports"));
            }
            EgressScope::OpenWeb => connections.open_web(),
            _ => connections.configured(),
        };
        let client = client.map_err(|error| failed("the HTTP client could not be set up").caused_by(error))?;
        let mut request = client.request(self.method.clone(), url.clone()).headers(self.headers.clone());
        if let Some(body) = &self.body {
            request = request.body(body.clone());
        }
        request.send().await.map_err(|error| EgressError::transport(url, error))
    }

    /// Changes the method as browsers do, and keeps one origin's credentials from another.
    fn redirect(&mut self, status: StatusCode, same_origin: bool) {
        let becomes_get = match status {
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(CONTENT_TYPE);
        }
        if !same_origin {
            let kept =
                [ACCEPT, CONTENT_TYPE].into_iter().filter_map(|name| Some((name.clone(), self.headers.remove(name)?)));
            self.headers = kept.collect();
        }
    }

    fn invalid(mut self, message: String) -> Self {
        self.mistake.get_or_insert(EgressError::new(EgressErrorKind::InvalidRequest, message));
        self
    }
}

fn redirect_location(response: &Response) -> Option<String> {
    let redirects = matches!(response.status().as_u16(), 301 | 302 | 303 | 307 | 308);
    let location = response.headers().get(LOCATION).filter(|_| redirects)?;
    Some(String::from_utf8_lossy(location.as_bytes()).into_owned())
}

// The URL, headers and body may hold arguments or keys.
impl fmt::Debug for EgressRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EgressRequest").field("method", &self.method).finish_non_exhaustive()
    }
}
