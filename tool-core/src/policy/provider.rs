use std::collections::BTreeMap;
use std::fmt;

use crate::label::TrustZone;
use crate::schema::Adapter;
use crate::support::address::Location;

/// A service that runs models, and how far the operator trusts it.
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Provider {
    pub(crate) adapter: Adapter,
    pub(crate) url: String,
    /// What `url` leads to, which each send asks several times. Only [`new`](Self::new) sets the two.
    pub(crate) location: Location,
    pub(crate) trust_zone: Option<TrustZone>,
    pub(crate) accepts: Vec<String>,
    pub(crate) api_key_env: Option<String>,
    pub(crate) proxy: Option<String>,
    pub(crate) path: Option<String>,
    /// In lower case, as are the names in `headers`.
    pub(crate) key_header: Option<String>,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) max_tokens_field: Option<String>,
    pub(crate) max_request_bytes: Option<usize>,
    pub(crate) local_suffix: bool,
}

impl Provider {
    /// A provider at the base URL that its own SDK takes, with no declared zone.
    pub fn new(adapter: Adapter, url: impl Into<String>) -> Self {
        let url = url.into();
        let location = Location::of(&url);
        Self {
            adapter,
            url,
            location,
            trust_zone: None,
            accepts: Vec::new(),
            api_key_env: None,
            proxy: None,
            path: None,
            key_header: None,
            headers: BTreeMap::new(),
            max_tokens_field: None,
            max_request_bytes: None,
            local_suffix: true,
        }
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

    /// Sets what follows the base URL, in place of the format's own path. It may end in a query.
    ///
    /// `{model}` stands for the configuration's model. `{method}` stands for the name that Google gives the
    /// call, streamed or not: `generateContent` for Gemini and `rawPredict` for any other format.
    pub fn with_path(mut self, path: impl Into<String>) -> Self {
        self.path = Some(path.into());
        self
    }

    /// Names the header for its key, in place of the format's own. In `authorization` it goes as a bearer token.
    pub fn with_key_header(mut self, name: &str) -> Self {
        self.key_header = Some(name.to_ascii_lowercase());
        self
    }

    /// Adds a header, such as `anthropic-beta`, to each request. This is no place for a key.
    pub fn with_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.insert(name.to_ascii_lowercase(), value.into());
        self
    }

    /// Names the field of a Chat request that limits the reply, such as `max_completion_tokens` for a
    /// gateway in front of OpenAI.
    pub fn with_max_tokens_field(mut self, field: impl Into<String>) -> Self {
        self.max_tokens_field = Some(field.into());
        self
    }

    /// Limits the body of a request, in place of what the provider is known to take.
    pub fn with_max_request_bytes(mut self, bytes: usize) -> Self {
        self.max_request_bytes = Some(bytes);
        self
    }

    /// Says whether an Ollama server above `externalGlobal` gets `:local` after the model's name, which makes it
    /// refuse to forward the request to its cloud. That is the default; servers before 0.18 need it switched off.
    pub fn with_local_suffix(mut self, appended: bool) -> Self {
        self.local_suffix = appended;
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
