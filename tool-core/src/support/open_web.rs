//! Names on the open web. The check sits in the client's resolver, so the addresses that were checked are the
//! only ones that it can connect to, and a name that changes its answer gains nothing.

use std::collections::HashMap;
use std::error::Error;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::{fmt, io};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::Url;

use super::address::Distance;

pub(crate) type Lookup = Box<dyn Fn(&str) -> Vec<IpAddr> + Send + Sync>;

pub(crate) enum Web {
    Real,
    /// A test's names, and for each address the loopback port of the server that plays it.
    Simulated {
        lookup: Lookup,
        servers: HashMap<IpAddr, u16>,
    },
}

impl Web {
    /// An address in a URL passes the resolver by, and a port in it overrides the resolver's. In a simulation
    /// either would reach something that the test did not list.
    pub(crate) fn has_route_to(&self, url: &Url) -> bool {
        matches!(self, Self::Real) || (url.domain().is_some() && url.port().is_none())
    }

    async fn look_up(&self, name: String) -> io::Result<Vec<IpAddr>> {
        match self {
            Self::Real => {
                let found = tokio::task::spawn_blocking(move || (name.as_str(), 0).to_socket_addrs()).await??;
                Ok(found.map(|socket| socket.ip()).collect())
            }
            Self::Simulated { lookup, .. } => Ok(lookup(&name)),
        }
    }

    fn socket(&self, address: IpAddr) -> Option<SocketAddr> {
        match self {
            // The client puts the URL's port in place of 0.
            Self::Real => Some((address, 0).into()),
            Self::Simulated { servers, .. } => Some((Ipv4Addr::LOCALHOST, *servers.get(&address)?).into()),
        }
    }
}

/// Whether `url` names a public address, or a name that may have one. [`PublicOnly`] judges a name by its addresses.
pub(crate) fn may_be_public(url: &Url) -> bool {
    url.host().is_some_and(|host| Distance::of(&host) == Distance::Public)
}

pub(crate) struct PublicOnly(pub(crate) Arc<Web>);

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let web = Arc::clone(&self.0);
        Box::pin(async move {
            let addresses = web.look_up(name.as_str().to_owned()).await?;
            // One private address is enough to refuse: no honest public name has a private address among its own.
            if addresses.iter().any(|&address| Distance::of_address(address) != Distance::Public) {
                return Err(NotPublic.into());
            }
            Ok(Box::new(addresses.into_iter().filter_map(move |address| web.socket(address))) as Addrs)
        })
    }
}

/// The resolver's refusal. It leaves the address out, which would tell a model about the network inside.
#[derive(Debug)]
pub(crate) struct NotPublic;

impl fmt::Display for NotPublic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("is not a public address")
    }
}

impl Error for NotPublic {}
