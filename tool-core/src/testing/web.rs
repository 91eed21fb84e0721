//! A stand-in for the open web.

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use crate::gate::Gate;
use crate::support::open_web::{Lookup, Web};

/// The open web for a test: names that the test resolves, and its own loopback servers behind their addresses.
///
/// It relaxes no check. What the resolver answers is judged as in production, and only then is a public address
/// played by a server. Nothing else can be reached, the real web included, so a gate that was given one by
/// mistake fails at its first request. It serves the scope [`OpenWeb`](crate::EgressScope::OpenWeb) and the
/// [`Servers`](crate::upstream::Servers) that a caller brings, and only URLs with a name and no port.
///
/// ```
/// use std::net::IpAddr;
/// use tool_core::testing::SimulatedWeb;
///
/// # tool_core::registry! { TOOLS for (): [] }
/// # let (gate, port) = (tool_core::Gate::new(&TOOLS, (), tool_core::Policy::new())?, 8080);
/// let public = IpAddr::from([11, 0, 0, 1]);
/// let resolve = move |name: &str| if name == "news.example" { vec![public] } else { Vec::new() };
/// SimulatedWeb::new(resolve).with_server(public, port).install(&gate);
/// # Ok::<(), tool_core::PolicyError>(())
/// ```
#[must_use]
pub struct SimulatedWeb {
    lookup: Lookup,
    servers: HashMap<IpAddr, u16>,
}

impl SimulatedWeb {
    /// A web with no server, whose names have the addresses that `resolve` gives.
    pub fn new(resolve: impl Fn(&str) -> Vec<IpAddr> + Send + Sync + 'static) -> Self {
        Self { lookup: Box::new(resolve), servers: HashMap::new() }
    }

    /// Has the server on this port of 127.0.0.1 answer for `address`.
    pub fn with_server(mut self, address: IpAddr, loopback_port: u16) -> Self {
        // The client would read port 0 as the scheme's own.
        self.servers.extend((loopback_port != 0).then_some((address, loopback_port)));
        self
    }

    /// Puts it in the real web's place for `gate` and its clones, for good.
    ///
    /// # Panics
    /// If the gate has one already, or has sent a request to the open web.
    #[track_caller]
    pub fn install(self, gate: &Gate) {
        let web = Arc::new(Web::Simulated { lookup: self.lookup, servers: self.servers });
        assert!(gate.connections().simulate(web), "this gate has its web already; simulate one for a new gate");
    }
}

impl fmt::Debug for SimulatedWeb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimulatedWeb").field("servers", &self.servers).finish_non_exhaustive()
    }
}
