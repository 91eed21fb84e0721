use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::ClientBuilder;
use tokio::time::timeout;

use super::clients::{Clients, late, setup};
use super::credentials::Credentials;
use super::keys::{Key, KeyRequest, KeySource};
use crate::agent::{Model, ModelError, ModelErrorKind, ModelRequest, Retry};
use crate::conversation::Reply;

/// Reaches every provider of a policy over HTTP, each in its own format.
///
/// It sends once and follows no redirect; retries and fallback are the [`Agent`](crate::Agent)'s.
/// Keys are read from the environment at each send, or [fetched](Self::with_keys). Clones share their connections.
///
/// ```
/// use std::time::Duration;
/// use tool_core::HttpModel;
///
/// let model = HttpModel::new().with_idle_timeout(Duration::from_secs(60));
/// ```
///
#[doc = include_str!("model.md")]
#[derive(Clone)]
#[must_use]
pub struct HttpModel {
    pub(super) idle_timeout: Option<Duration>,
    total_timeout: Duration,
    pub(super) max_reply_bytes: Option<usize>,
    pub(super) clients: Clients,
    /// By the provider's name.
    keys: BTreeMap<String, Arc<KeySource>>,
}

impl HttpModel {
    /// A client with the default limits.
    pub fn new() -> Self {
        Self {
            idle_timeout: None,
            total_timeout: Duration::from_secs(600),
            max_reply_bytes: None,
            clients: Clients::new(Duration::from_secs(10)),
            keys: BTreeMap::new(),
        }
    }

    /// Limits the time to connect, TLS included. The default is 10 seconds.
    pub fn with_connect_timeout(mut self, limit: Duration) -> Self {
        self.clients.settings_mut().connect_timeout = limit;
        self
    }

    /// Limits how long a provider may be silent. By default a stream may be for 5 minutes. A reply that is not
    /// streamed is silent until it is complete, so by default only the total limit bounds it.
    pub fn with_idle_timeout(mut self, limit: Duration) -> Self {
        self.idle_timeout = Some(limit);
        self
    }

    /// Limits one send from start to end. The default is 10 minutes.
    pub fn with_total_timeout(mut self, limit: Duration) -> Self {
        self.total_timeout = limit;
        self
    }

    /// Limits the body of a reply, a stream's framing included. By default a reply may say 32 MiB, and a stream
    /// may take 512 MiB with its framing.
    pub fn with_max_reply_bytes(mut self, bytes: usize) -> Self {
        self.max_reply_bytes = Some(bytes);
        self
    }

    /// Gets the keys of the provider with this name from `fetch`, in place of its environment variable.
    ///
    /// A key that says when it expires is kept for its tenant, and fetched anew a minute before then or when
    /// the provider answers 401. If `fetch` fails nothing is sent, and its error's text, which must hold no
    /// secret, goes into the run's.
    ///
    /// ```
    /// use std::time::Duration;
    /// use tool_core::HttpModel;
    /// use tool_core::http::Key;
    ///
    /// # async fn access_token(_: Option<&str>) -> std::io::Result<(String, Duration)> { unimplemented!() }
    /// let model = HttpModel::new().with_keys("vertex", async |request| {
    ///     let (token, lifetime) = access_token(request.tenant()).await?;
    ///     Ok(Key::new(token).expiring_in(lifetime))
    /// });
    /// ```
    pub fn with_keys<F>(
        mut self,
        provider: impl Into<String>,
        fetch: impl Fn(KeyRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Key, Box<dyn Error + Send + Sync>>> + Send + 'static,
    {
        self.keys.insert(provider.into(), Arc::new(KeySource::new(Box::new(move |request| Box::pin(fetch(request))))));
        self
    }

    /// Trusts these certificates, such as a private CA's, beside the platform's. If `pem` holds none, each
    /// send fails and says so.
    pub fn with_root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.clients.settings_mut().certificates.roots.push(pem.into());
        self
    }

    /// Shows this certificate to any provider that asks for one. `pem` holds the chain and its private key.
    pub fn with_client_certificate(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.clients.settings_mut().certificates.identity = Some(pem.into());
        self
    }

    /// Adjusts the [`reqwest`] client: its pool, resolver, local address or user agent, for example.
    ///
    /// Redirects, retries, the time to connect and the policy's rules on proxies are set afterwards, and so
    /// stay as they are. reqwest's own TLS settings have no effect; use the two methods above.
    pub fn with_client_settings(
        mut self,
        adjust: impl Fn(ClientBuilder) -> ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        self.clients.settings_mut().adjustments.push(Arc::new(adjust));
        self
    }

    async fn send_with_fetched_key(&self, request: ModelRequest<'_>, source: &KeySource) -> Result<Reply, ModelError> {
        let wanted = KeyRequest {
            tenant: request.owner().tenant().map(str::to_owned),
            host: request.provider().host().to_owned(),
        };
        let (key, was_kept) =
            source.key(&wanted).await.map_err(|error| setup(format!("its key could not be fetched: {error}")))?;
        match self.send_with(request, Credentials::fetched(key.clone())?).await {
            Err(error) if error.kind() == ModelErrorKind::Status(401) => {
                source.forget(&wanted, &key).await;
                // A kept key may have been revoked early. A fresh one would only be refused again.
                Err(if was_kept { error.with_retry(Retry::After(Duration::ZERO)) } else { error })
            }
            sent => sent,
        }
    }

    async fn send_with(&self, request: ModelRequest<'_>, credentials: Credentials) -> Result<Reply, ModelError> {
        let sent = self.exchange(request, credentials.key()).await;
        sent.map_err(|error| ModelError { message: credentials.hide_in(&request, &error.message), ..error })
    }
}

impl Model for HttpModel {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let send = async {
            match self.keys.get(request.configuration().provider()) {
                Some(source) => self.send_with_fetched_key(request, source).await,
                None => self.send_with(request, Credentials::from_environment(request.provider())?).await,
            }
        };
        let sent = timeout(self.total_timeout, send).await;
        sent.unwrap_or_else(|_| Err(late("its reply was not complete after", self.total_timeout)))
    }
}

impl Default for HttpModel {
    fn default() -> Self {
        Self::new()
    }
}

// The clients are left out because a proxy's URL can hold credentials.
impl fmt::Debug for HttpModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpModel")
            .field("connect_timeout", &self.clients.connect_timeout())
            .field("idle_timeout", &self.idle_timeout)
            .field("total_timeout", &self.total_timeout)
            .field("max_reply_bytes", &self.max_reply_bytes)
            .finish_non_exhaustive()
    }
}
