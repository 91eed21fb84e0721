//! String formats, checked for their outline. A type such as `Url` or `NaiveDate` checks the rest.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// A format that is not listed here admits any text.
pub(crate) fn admits(format: &str, text: &str) -> bool {
    match format {
        "date" => is_date(text),
        "time" => is_time(text),
        "date-time" => text.split_once(['T', 't', ' ']).is_some_and(|(date, time)| is_date(date) && is_time(time)),
        "email" => text
            .rsplit_once('@')
            .is_some_and(|(user, host)| !user.is_empty() && !user.contains(char::is_whitespace) && is_hostname(host)),
        "hostname" => text.is_ascii() && is_hostname(text),
        "ip" => text.parse::<IpAddr>().is_ok(),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "uri" => text.split_once(':').is_some_and(|(scheme, _)| {
            let allowed = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
            scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && scheme.chars().all(allowed)
        }),
        "uuid" => {
            let lengths = || text.split('-').map(str::len);
            (lengths().eq([8, 4, 4, 4, 12]) || lengths().eq([32]))
                && text.bytes().all(|b| b == b'-' || b.is_ascii_hexdigit())
        }
        _ => true,
    }
}

pub(crate) fn phrase(format: &str) -> String {
    let phrase = match format {
        "date" => "a date such as 2030-01-31",
        "time" => "a time such as 14:30:00Z",
        "date-time" => "a date and time such as 2030-01-31T14:30:00Z",
        "partial-time" => "a time without an offset, such as 14:30:00",
        "partial-date-time" => "a date and time without an offset, such as 2030-01-31T14:30:00",
        "duration" => "an ISO 8601 duration such as PT90S",
        "email" => "an email address",
        "hostname" => "a host name",
        "ip" => "an IP address",
        "ipv4" => "an IPv4 address",
        "ipv6" => "an IPv6 address",
        "uri" => "an absolute URI",
        "uuid" => "a UUID",
        _ => return format!("in the format `{format}`"),
    };
    phrase.to_owned()
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the text is two-digit numbers between colons, each within its limit.
fn is_clock(text: &str, limits: &[u8]) -> bool {
    let within = |(part, limit): (&str, &u8)| two_digits(part).is_some_and(|n| n <= *limit);
    text.split(':').count() == limits.len() && text.split(':').zip(limits).all(within)
}

fn two_digits(text: &str) -> Option<u8> {
    (text.len() == 2 && is_digits(text)).then(|| text.parse().ok())?
}

fn is_date(text: &str) -> bool {
    let check = || {
        let mut parts = text.rsplitn(3, '-');
        let (day, month) = (two_digits(parts.next()?)?, two_digits(parts.next()?)?);
        let year = parts.next().filter(|year| year.len() >= 4)?;
        let year = year.parse::<i32>().ok()?;
        let days = match month {
            2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
            2 => 28,
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => 0,
        };
        Some((1..=days).contains(&day))
    };
    check().unwrap_or(false)
}

fn is_time(text: &str) -> bool {
    let local = text.strip_suffix(['Z', 'z']).or_else(|| {
        let (local, offset) = text.rsplit_once(['+', '-'])?;
        is_clock(offset, &[23, 59]).then_some(local)
    });
    local.is_some_and(|local| {
        let (clock, fraction) = local.split_once('.').unwrap_or((local, "0"));
        is_clock(clock, &[23, 59, 60]) && is_digits(fraction)
    })
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.chars().all(|c| c == '-' || c.is_alphanumeric())
    };
    text.len() <= 253 && text.split('.').all(is_label)
}
