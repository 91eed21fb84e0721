//! One entry of `own_sites` or `endpoints`.
//!
//! Its form is checked without the `url` crate, which the default build lacks, so that a policy is valid in every
//! build or in none. The check admits nothing by itself: the client compares parsed URLs.

use std::net::{Ipv4Addr, Ipv6Addr};

/// Why `entry` would not do what its author meant. It completes a sentence about the entry.
pub(crate) fn fault(entry: &str) -> Option<&'static str> {
    let entry = entry.trim();
    let (scheme, rest) = entry.split_once("://").unwrap_or(("https", entry));
    let (authority, tail) = rest.split_at(rest.find(['/', '\\', '?', '#']).unwrap_or(rest.len()));
    if !["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) {
        Some("is neither http nor https; use one of them")
    } else if authority.contains('@') {
        Some("holds a user name or password; remove it")
    } else if authority.contains(['*', ',']) {
        Some("is not one host; there are no wildcards, so give each host an entry of its own")
    } else if !is_host_and_port(authority) {
        Some("is not an address; write `https://host`, or `host:port`")
    } else if !matches!(tail, "" | "/") {
        Some("has a path, query or fragment, which would restrict nothing; end it after the host and port")
    } else {
        None
    }
}

fn is_host_and_port(authority: &str) -> bool {
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (host, port) = authority.rsplit_once(':').filter(|(_, port)| is_number(port)).unwrap_or((authority, ""));
    let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None if host.split('.').count() == 4 && host.split('.').all(is_number) => host.parse::<Ipv4Addr>().is_ok(),
        None => {
            !host.is_empty() && !host.contains(|c: char| c.is_whitespace() || c.is_control() || ":<>[]^|%".contains(c))
        }
    };
    is_host && (port.is_empty() || port.parse::<u16>().is_ok())
}
