//! The HTTP clients, one for each way that requests travel.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Proxy};
use url::Url;

use crate::agent::{ModelError, ModelErrorKind};
use crate::label::TrustZone;
use crate::policy::Provider;
use crate::support::http_client::{self, Certificates};
use crate::support::http_url;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Way {
    Direct,
    /// As the proxy variables say.
    Environment,
    Proxy(String),
}

impl Way {
    /// A proxy sees what the provider sees, so a variable alone cannot put one before a trusted provider.
    fn to(provider: &Provider) -> Self {
        match (provider.proxy(), provider.zone()) {
            (Some(proxy), _) => Self::Proxy(proxy.to_owned()),
            (None, TrustZone::ExternalGlobal | TrustZone::ExternalEu) => Self::Environment,
            (None, _) => Self::Direct,
        }
    }
}

#[derive(Clone)]
pub(super) struct ClientSettings {
    pub(super) connect_timeout: Duration,
    pub(super) certificates: Certificates,
    pub(super) adjustments: Vec<Arc<dyn Fn(ClientBuilder) -> ClientBuilder + Send + Sync>>,
}

/// Clones share their connections.
#[derive(Clone)]
pub(super) struct Clients {
    settings: ClientSettings,
    built: Arc<Mutex<HashMap<Way, Client>>>,
}

impl Clients {
    pub(super) fn new(connect_timeout: Duration) -> Self {
        let settings =
            ClientSettings { connect_timeout, certificates: Certificates::default(), adjustments: Vec::new() };
        Self { settings, built: Arc::default() }
    }

    pub(super) fn connect_timeout(&self) -> Duration {
        self.settings.connect_timeout
    }

    pub(super) fn settings_mut(&mut self) -> &mut ClientSettings {
        self.built = Arc::default();
        &mut self.settings
    }

    pub(super) fn to(&self, provider: &Provider) -> Result<Client, ModelError> {
        let way = Way::to(provider);
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = built.get(&way) {
            return Ok(client.clone());
        }
        let client = self.build(&way)?;
        built.insert(way, client.clone());
        Ok(client)
    }

    fn build(&self, way: &Way) -> Result<Client, ModelError> {
        let ClientSettings { connect_timeout, certificates, adjustments } = &self.settings;
        let builder =
            http_client::builder_with(certificates).map_err(|error| setup(format!("TLS cannot be set up: {error}")))?;
        let builder = adjustments.iter().fold(builder, |builder, adjust| adjust(builder));
        // After the application's settings, so that they cannot change where a conversation goes.
        let builder = http_client::sending_once(builder);
        let builder = match way {
            Way::Direct => builder.no_proxy(),
            Way::Environment => builder,
            Way::Proxy(url) => builder.no_proxy().proxy(Proxy::all(url_setting("proxy", url)?).map_err(unusable)?),
        };
        builder.connect_timeout(*connect_timeout).build().map_err(unusable)
    }
}

pub(super) fn url_setting(name: &str, url: &str) -> Result<Url, ModelError> {
    http_url::parse(url).map_err(|fault| setup(format!("its `{name}`: {fault}")))
}

fn unusable(error: reqwest::Error) -> ModelError {
    setup(format!("no HTTP client can be built for it: {}", error.without_url()))
}

pub(super) fn setup(message: String) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, message)
}

pub(super) fn late(what: &str, limit: Duration) -> ModelError {
    ModelError::new(ModelErrorKind::TimedOut, format!("{what} {limit:?}"))
}
