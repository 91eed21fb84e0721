//! HTTP clients that are set up at their first request, and shared from then on.

use std::error::Error;
use std::sync::{Arc, OnceLock};

use reqwest::{Client, ClientBuilder};

use super::http_client;
use super::open_web::{PublicOnly, Web};

type SetupError = Box<dyn Error + Send + Sync>;

/// The open web has a client of its own, so that it never gets a connection to a host inside.
#[derive(Default)]
pub(crate) struct Connections {
    configured: OnceLock<Client>,
    open_web: OnceLock<Client>,
    web: OnceLock<Arc<Web>>,
}

impl Connections {
    /// The client for hosts that an operator has named.
    pub(crate) fn configured(&self) -> Result<&Client, SetupError> {
        client_in(&self.configured, |builder| builder)
    }

    /// The client that connects to public addresses only.
    pub(crate) fn open_web(&self) -> Result<&Client, SetupError> {
        client_in(&self.open_web, |builder| builder.dns_resolver(Arc::new(PublicOnly(Arc::clone(self.web())))))
    }

    pub(crate) fn web(&self) -> &Arc<Web> {
        self.web.get_or_init(|| Arc::new(Web::Real))
    }

    /// Puts `web` in the real web's place. It returns `false` if a web is in use already.
    pub(crate) fn simulate(&self, web: Arc<Web>) -> bool {
        self.web.set(web).is_ok()
    }
}

fn client_in(
    slot: &OnceLock<Client>,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<&Client, SetupError> {
    if let Some(client) = slot.get() {
        return Ok(client);
    }
    // A proxy named by the environment is a destination that the operator never listed.
    let client = adjust(http_client::builder()?).no_proxy().build()?;
    Ok(slot.get_or_init(|| client))
}
