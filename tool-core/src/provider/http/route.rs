//! Which way a provider's requests travel.

use std::time::Duration;

use reqwest::{Client, Proxy};
use url::Url;

use crate::agent::{ModelError, ModelErrorKind};
use crate::label::TrustZone;
use crate::policy::Provider;
use crate::support::{http_client, http_url};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Route {
    Direct,
    /// As the proxy variables say.
    Environment,
    Proxy(String),
}

impl Route {
    /// A proxy sees what the provider sees, so a variable alone cannot put one before a trusted provider.
    pub(super) fn to(provider: &Provider) -> Self {
        match (provider.proxy(), provider.zone()) {
            (Some(proxy), _) => Self::Proxy(proxy.to_owned()),
            (None, TrustZone::ExternalGlobal | TrustZone::ExternalEu) => Self::Environment,
            (None, _) => Self::Direct,
        }
    }

    pub(super) fn client(&self, connect_timeout: Duration) -> Result<Client, ModelError> {
        let builder = http_client::builder().map_err(|error| setup(format!("TLS cannot be set up: {error}")))?;
        let builder = match self {
            Self::Direct => builder.no_proxy(),
            Self::Environment => builder,
            Self::Proxy(url) => builder.proxy(Proxy::all(url_setting("proxy", url)?).map_err(unusable)?),
        };
        builder.connect_timeout(connect_timeout).build().map_err(unusable)
    }
}

pub(super) fn url_setting(name: &str, url: &str) -> Result<Url, ModelError> {
    http_url::parse(url).map_err(|fault| setup(format!("its `{name}`: {fault}")))
}

fn unusable(error: reqwest::Error) -> ModelError {
    setup(format!("no HTTP client can be built for it: {}", error.without_url()))
}

fn setup(message: String) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, message)
}
