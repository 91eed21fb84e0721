//! What an address or a name says about where it leads. Nothing is looked up.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Endings that are reserved for private networks, or that the public DNS does not hand out.
const PRIVATE_SUFFIXES: &[&str] =
    &[".corp", ".home", ".home.arpa", ".internal", ".intranet", ".lan", ".local", ".localdomain", ".svc"];

/// Where a URL that an operator wrote leads.
///
/// The gate must judge it in every build, and the default build lacks the `url` crate. So this reads the plain
/// spellings only, and takes any other for a public host.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) is_https: bool,
    /// In lower case, with no trailing dot. An IPv6 address keeps its brackets.
    pub(crate) host: String,
    pub(crate) port: Option<u16>,
}

impl Location {
    pub(crate) fn of(url: &str) -> Self {
        let url = url.trim().to_ascii_lowercase();
        // A URL parser takes any number of slashes after these two schemes, none included.
        let after_scheme = url.strip_prefix("https:").or_else(|| url.strip_prefix("http:")).unwrap_or(&url);
        let address = after_scheme.trim_start_matches(['/', '\\']);
        let authority = address.split(['/', '\\', '?', '#']).next().unwrap_or_default();
        let host_and_port = authority.rsplit('@').next().unwrap_or_default();
        let split = host_and_port.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
        let (host, port) = split.unwrap_or((host_and_port, ""));
        Self {
            is_https: url.starts_with("https:"),
            host: host.trim_end_matches('.').to_owned(),
            port: port.parse().ok(),
        }
    }

    #[cfg(feature = "runtime")]
    pub(crate) fn port_or_usual(&self) -> u16 {
        self.port.unwrap_or(if self.is_https { 443 } else { 80 })
    }

    pub(crate) fn distance(&self) -> Distance {
        let host = self.host.as_str();
        if let Ok(address) = host.trim_start_matches('[').trim_end_matches(']').parse() {
            return Distance::of_address(address);
        }
        // `134744072` is 8.8.8.8, and an escape or a wide dot can hide a domain's dots.
        let is_number = host.starts_with("0x") || (!host.is_empty() && host.bytes().all(|byte| byte.is_ascii_digit()));
        let is_plain = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        if is_plain && !is_number { Distance::of_name(host) } else { Distance::Public }
    }

    /// Whether the way there may cross the internet. No name under `.test` or `.invalid` is ever handed out.
    pub(crate) fn is_public(&self) -> bool {
        self.distance() > Distance::PrivateNetwork && ![".test", ".invalid"].iter().any(|end| self.host.ends_with(end))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Distance {
    ThisMachine,
    PrivateNetwork,
    /// Neither a private network's nor routed on the internet: multicast, documentation, tunnels and the like.
    Reserved,
    Public,
}

impl Distance {
    #[cfg(feature = "http")]
    pub(crate) fn of(host: &url::Host<impl AsRef<str>>) -> Self {
        match host {
            url::Host::Domain(name) => Self::of_name(name.as_ref().trim_end_matches('.')),
            url::Host::Ipv4(address) => Self::of_address((*address).into()),
            url::Host::Ipv6(address) => Self::of_address((*address).into()),
        }
    }

    pub(crate) fn of_address(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    fn of_name(name: &str) -> Self {
        if name == "localhost" || name.ends_with(".localhost") {
            Self::ThisMachine
        } else if !name.contains('.') || PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            Self::PrivateNetwork
        } else {
            Self::Public
        }
    }

    /// By IANA's registry of special-purpose addresses.
    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            [0 | 127, ..] => Self::ThisMachine,
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [169, 254, ..] => Self::PrivateNetwork,
            // Carriers' and mesh VPNs' shared space, and the host that Azure shows its guests.
            [100, 64..=127, ..] | [168, 63, 129, 16] => Self::PrivateNetwork,
            // Protocols and relays, documentation, benchmarks, then multicast and all above it.
            [192, 0, 0, _] | [192, 88, 99, _] => Self::Reserved,
            [192, 0, 2, _] | [198, 51, 100, _] | [203, 0, 113, _] => Self::Reserved,
            [198, 18 | 19, ..] | [224..=255, ..] => Self::Reserved,
            _ => Self::Public,
        }
    }

    /// An address that carries an IPv4 address leads where that one does.
    fn of_v6(address: Ipv6Addr) -> Self {
        let carried = |high: u16, low: u16| Self::of_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
        match address.segments() {
            [0, 0, 0, 0, 0, 0, 0, 0 | 1] => Self::ThisMachine,
            [0xfc00..=0xfeff, ..] => Self::PrivateNetwork,
            // Mapped, and NAT64.
            [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] => carried(high, low),
            // Protocols such as Teredo, then documentation.
            [0x2001, 0..=0x1ff, ..] | [0x2001, 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => Self::Reserved,
            // 6to4, ISATAP, and both at once.
            [0x2002, a, b, _, 0 | 0x200, 0x5efe, c, d] => carried(a, b).min(carried(c, d)),
            [0x2002, high, low, ..] | [0x2000..=0x3fff, _, _, _, 0 | 0x200, 0x5efe, high, low] => carried(high, low),
            [0x2000..=0x3fff, ..] => Self::Public,
            _ => Self::Reserved,
        }
    }
}
