//! The connections that all tools of one gate share, set up at the first request.

use std::sync::{Arc, OnceLock};

use reqwest::{Client, ClientBuilder};
use url::Url;

use super::web::{PublicOnly, Web};
use super::{EgressError, EgressErrorKind};
use crate::label::EgressScope;
use crate::support::http_client;

/// The open web has a client of its own, so that it never gets a connection that another scope opened.
#[derive(Default)]
pub(crate) struct Pool {
    configured: OnceLock<Client>,
    open_web: OnceLock<Client>,
    /// Fixed by the first request to the open web, if a test has not set it by then.
    pub(crate) web: OnceLock<Arc<Web>>,
}

impl Pool {
    pub(super) fn client(&self, scope: EgressScope, url: &Url) -> Result<&Client, EgressError> {
        if scope != EgressScope::OpenWeb {
            return client_in(&self.configured, |builder| builder);
        }
        let web = self.web.get_or_init(|| Arc::new(Web::Real));
        web.has_route_to(url)?;
        client_in(&self.open_web, |builder| builder.dns_resolver(Arc::new(PublicOnly(Arc::clone(web)))))
    }
}

fn client_in(
    slot: &OnceLock<Client>,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<&Client, EgressError> {
    if let Some(client) = slot.get() {
        return Ok(client);
    }
    let failed = || EgressError::new(EgressErrorKind::Transport, "the HTTP client could not be set up");
    let builder = http_client::builder().map_err(|error| failed().caused_by(error))?;
    // A proxy named by the environment is a destination that the policy never saw.
    let client = adjust(builder).no_proxy().build().map_err(|error| failed().caused_by(error))?;
    Ok(slot.get_or_init(|| client))
}
