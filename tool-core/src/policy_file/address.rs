//! What the text of a URL says about where it leads. Nothing is looked up.

use std::net::{IpAddr, Ipv4Addr};

use url::Host;

use crate::support::http_url;

/// Endings that are reserved for private networks, or that the public DNS does not hand out.
const PRIVATE_SUFFIXES: &[&str] =
    &[".corp", ".home", ".home.arpa", ".internal", ".intranet", ".lan", ".local", ".localdomain", ".svc"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Distance {
    ThisMachine,
    PrivateNetwork,
    Public,
}

/// The URL's host, and how far away it seems to be.
pub(super) fn host(url: &str) -> Option<(Host, Distance)> {
    let host = http_url::parse(url).ok()?.host()?.to_owned();
    let distance = match &host {
        Host::Domain(name) => of_name(name.trim_end_matches('.')),
        Host::Ipv4(address) => of_address((*address).into()),
        Host::Ipv6(address) => of_address(address.to_canonical()),
    };
    Some((host, distance))
}

fn of_name(name: &str) -> Distance {
    if name == "localhost" || name.ends_with(".localhost") {
        Distance::ThisMachine
    } else if !name.contains('.') || PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
        Distance::PrivateNetwork
    } else {
        Distance::Public
    }
}

fn of_address(address: IpAddr) -> Distance {
    match address {
        _ if address.is_loopback() || address.is_unspecified() => Distance::ThisMachine,
        IpAddr::V4(v4) if v4.is_private() || v4.is_link_local() || is_shared(v4) => Distance::PrivateNetwork,
        IpAddr::V6(v6) if v6.is_unique_local() || v6.is_unicast_link_local() => Distance::PrivateNetwork,
        _ => Distance::Public,
    }
}

/// 100.64.0.0/10, which mesh VPNs use.
fn is_shared(address: Ipv4Addr) -> bool {
    matches!(address.octets(), [100, 64..=127, ..])
}
