//! The only kind of URL that a request goes to.

use url::{ParseError, Url};

pub(crate) fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

#[cfg(feature = "http")]
pub(crate) fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// The error leaves the URL out, because people put credentials in them.
pub(crate) fn parse(url: &str) -> Result<Url, String> {
    match Url::parse(url) {
        Ok(url) if is_http(&url) => Ok(url),
        Ok(_) | Err(ParseError::RelativeUrlWithoutBase) => {
            Err("expected a URL that starts with http:// or https://".to_owned())
        }
        Err(error) => Err(format!("this is not a URL: {error}")),
    }
}
