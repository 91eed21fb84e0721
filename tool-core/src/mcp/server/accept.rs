//! The `Accept` header, matched as RFC 9110 says, and a reply in the form that it allows.
//!
//! rmcp serves only a client that names both JSON and event streams, and picks the form itself.

use std::convert::Infallible;
use std::num::NonZeroUsize;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use serde::Deserialize;
use serde::de::IgnoredAny;
use sse_core::{SseDecoder, SseEvent};

pub(super) const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

pub(super) type Body = BoxBody<Bytes, Infallible>;

/// The forms of reply that a client takes.
#[derive(Clone, Copy)]
pub(super) struct Accepted {
    pub(super) json: bool,
    pub(super) events: bool,
}

impl Accepted {
    /// Reads the header, and leaves in its place the one that rmcp wants.
    pub(super) fn take_from(headers: &mut HeaderMap) -> Self {
        let lines: Vec<_> =
            headers.get_all(ACCEPT).iter().map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
        let ranges: Vec<_> = lines.iter().flat_map(|line| split_unquoted(line, ',')).collect();
        let accepted = Self { json: allows(&ranges, JSON), events: allows(&ranges, EVENTS) };
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        accepted
    }

    /// Puts a successful reply into the other form, if the client takes only that.
    pub(super) async fn fit(self, response: Response<Body>) -> Response<Body> {
        let is = |form: &str| {
            let media_type = response.headers().get(CONTENT_TYPE);
            response.status().is_success()
                && media_type.is_some_and(|sent| sent.as_bytes().starts_with(form.as_bytes()))
        };
        if (self.json || !is(JSON)) && (self.events || !is(EVENTS)) {
            return response;
        }
        let (mut head, body) = response.into_parts();
        let (form, text) = match self.json {
            true => (JSON, reply_among_events(body).await.unwrap_or_default()),
            false => (EVENTS, as_event(body).await),
        };
        // A request that the client has cancelled gets no reply.
        if text.is_empty() {
            head.status = StatusCode::NO_CONTENT;
        }
        head.headers.remove(CONTENT_LENGTH);
        head.headers.insert(CONTENT_TYPE, HeaderValue::from_static(form));
        Response::from_parts(head, Full::from(text).boxed())
    }
}

/// The most specific range that matches decides. A client that names none takes everything.
fn allows(ranges: &[&str], media_type: &str) -> bool {
    let family = media_type.split_once('/').map(|(family, _)| format!("{family}/*")).unwrap_or_default();
    let verdict = |range: &&str| {
        let mut parts = split_unquoted(range, ';');
        let name = parts.next()?;
        let specificity = ["*/*", &family, media_type].iter().position(|known| known.eq_ignore_ascii_case(name))?;
        let weight =
            parts.filter_map(|part| part.split_once('=')).find(|(key, _)| key.trim().eq_ignore_ascii_case("q"));
        Some((specificity, weight.is_none_or(|(_, weight)| weight.trim().parse() != Ok(0.0_f32))))
    };
    ranges.is_empty() || ranges.iter().filter_map(verdict).max().is_some_and(|(_, allowed)| allowed)
}

/// The trimmed parts that are not empty. A separator within a quoted string does not count.
fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    let separates = move |c| {
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
        c == separator && !quoted
    };
    text.split(separates).map(str::trim).filter(|part| !part.is_empty())
}

/// rmcp writes JSON on one line.
async fn as_event(json: Body) -> String {
    let Ok(json) = json.collect().await;
    format!("data: {}\n\n", String::from_utf8_lossy(&json.to_bytes()))
}

/// Passes over the notifications that come before the reply.
async fn reply_among_events(mut events: Body) -> Option<String> {
    #[derive(Deserialize)]
    struct Message {
        method: Option<IgnoredAny>,
    }

    let mut decoder = SseDecoder::with_limit(NonZeroUsize::MAX);
    loop {
        let Ok(frame) = events.frame().await?;
        let mut bytes = frame.into_data().unwrap_or_default();
        while let Some(event) = decoder.next(&mut bytes) {
            if let Ok(SseEvent::Message(event)) = event
                && let Ok(Message { method: None }) = serde_json::from_str(&event.data)
            {
                return Some(event.data);
            }
        }
    }
}
