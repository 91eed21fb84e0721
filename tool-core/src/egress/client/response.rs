use std::borrow::Cow;
use std::fmt;

use reqwest::header::HeaderMap;
use reqwest::{Response, StatusCode};
use serde::Deserialize;
use url::Url;

use super::{EgressError, EgressErrorKind};

/// A server's answer to an [`EgressRequest`](crate::EgressRequest), with its whole body.
pub struct EgressResponse {
    url: Url,
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl EgressResponse {
    /// Counts the bytes as they come, because a declared length can be absent or false.
    pub(super) async fn read(url: Url, mut response: Response, limit: usize) -> Result<Self, EgressError> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| EgressError::transport(&url, error))? {
            if chunk.len() > limit - body.len() {
                let message = format!("the response is larger than {limit} bytes");
                return Err(EgressError::new(EgressErrorKind::TooLarge, message));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Self { url, status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }

    /// The URL that answered, after any redirects.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.status.as_u16()
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        self.status.is_success()
    }

    /// The first header of this name, in any letter case, if it is ASCII text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// The body as UTF-8, with `U+FFFD` for what is not.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The body as JSON.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, serde_json::Error> {
        serde_json::from_slice(&self.body)
    }
}

impl fmt::Debug for EgressResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EgressResponse").field("status", &self.status).finish_non_exhaustive()
    }
}
