use std::fmt;

use crate::label::TrustZone;
use crate::schema::Adapter;

/// A service that runs models, and how far the operator trusts it.
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Provider {
    pub(crate) adapter: Adapter,
    pub(crate) url: String,
    pub(crate) trust_zone: Option<TrustZone>,
    pub(crate) accepts: Vec<String>,
    pub(crate) api_key_env: Option<String>,
    pub(crate) proxy: Option<String>,
}

impl Provider {
    /// A provider at the base URL that its own SDK takes, with no declared zone.
    pub fn new(adapter: Adapter, url: impl Into<String>) -> Self {
        Self { adapter, url: url.into(), trust_zone: None, accepts: Vec::new(), api_key_env: None, proxy: None }
    }

    /// Declares where it runs.
    pub fn with_trust_zone(mut self, zone: TrustZone) -> Self {
        self.trust_zone = Some(zone);
        self
    }

    /// Lists the [tags](crate::tags) that it may get. Without this it gets none, whatever its zone.
    pub fn with_accepts(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.accepts = super::owned(tags);
        self
    }

    /// Names the environment variable that holds its API key.
    pub fn with_api_key_env(mut self, variable: impl Into<String>) -> Self {
        self.api_key_env = Some(variable.into());
        self
    }

    /// Sends its requests through this proxy, which then sees what the provider sees.
    pub fn with_proxy(mut self, url: impl Into<String>) -> Self {
        self.proxy = Some(url.into());
        self
    }

    /// The format that it speaks.
    pub fn adapter(&self) -> Adapter {
        self.adapter
    }

    /// Its base URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Its zone: the declared one, else [`TrustZone::ExternalGlobal`].
    pub fn zone(&self) -> TrustZone {
        self.trust_zone.unwrap_or_default()
    }

    /// The environment variable that holds its API key.
    pub fn api_key_env(&self) -> Option<&str> {
        self.api_key_env.as_deref()
    }

    /// The proxy that it is reached through.
    pub fn proxy(&self) -> Option<&str> {
        self.proxy.as_deref()
    }
}

// URLs are left out because people put credentials in them.
impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("adapter", &self.adapter)
            .field("trust_zone", &self.trust_zone)
            .finish_non_exhaustive()
    }
}
